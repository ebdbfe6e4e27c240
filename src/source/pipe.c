/* Every read follows a poll(2), so none blocks, and the flags of standard input, which other processes share,
 * stay as they are. */
#include "source/pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/runtime.h"
#include "source/window.h"

enum {
    BLOCK_BYTES = TARN_WINDOW_BLOCK_BYTES,
    KERNEL_BUFFER_BYTES = 1 << 20, /* The most that Linux grants by default. */
    /* An unfinished message is measured again only after a millisecond for each so many of its bytes. A huge
     * one that trickles in then costs a fraction of a core, instead of time that grows with its square. */
    MEASURED_BYTES_PER_MS = 128 << 10,
};

typedef struct pipe_source {
    tarn_source base;
    const char *path;
    tarn_streams *streams;
    int fd;
    tarn_window window;
    size_t goal;       /* While the window is starved: how far to fill it. Otherwise 0. */
    bool has_new_text; /* Read since the window starved. */
    int64_t frame_after_ms, heard_ms;
    char id[sizeof "pipe:" + TARN_UUID_TEXT_SIZE];
} pipe_source;

static tarn_status open_pipe(pipe_source *pipe, tarn_error *err)
{
    /* O_NONBLOCK, since opening a FIFO would wait for its writer. */
    pipe->fd = pipe->path ? open(pipe->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
                          : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (pipe->fd < 0)
        return tarn_fail(err, TARN_IO, "open %s: %s", pipe->window.name, strerror(errno));
    fcntl(pipe->fd, F_SETPIPE_SZ, KERNEL_BUFFER_BYTES); /* Larger deliveries, where it works. */
    return TARN_OK;
}

static void close_pipe(pipe_source *pipe)
{
    if (pipe->fd >= 0)
        close(pipe->fd);
    pipe->fd = -1;
}

/* Waits for text, and reads all that is there, up to the goal. */
static tarn_status gather(pipe_source *pipe, int64_t wait_ms, bool *interrupted, tarn_error *err)
{
    tarn_window *window = &pipe->window;
    for (; window->ending == TARN_ENDING_NONE && window->text.size < pipe->goal; wait_ms = 0) {
        struct pollfd wanted = {.fd = pipe->fd, .events = POLLIN};
        ssize_t count = poll(&wanted, 1, (int)TARN_MIN(TARN_MAX(wait_ms, 0), INT_MAX));
        if (count == 0)
            break;
        if (count > 0)
            count = read(pipe->fd, window->text.data + window->text.size, pipe->goal - window->text.size);
        if (count < 0) {
            *interrupted = errno == EINTR;
            if (errno == EINTR || errno == EAGAIN)
                break;
            return tarn_fail(err, TARN_IO, "read %s: %s", window->name, strerror(errno));
        }
        if (count == 0)
            window->ending = TARN_ENDING_FOR_GOOD;
        window->text.size += (size_t)count;
        pipe->has_new_text = true;
        pipe->heard_ms = tarn_monotonic_ms();
        window->is_quiet = false;
    }
    return TARN_OK;
}

static tarn_status index_block(void *context, size_t block, tarn_error *err)
{
    tarn_window *window = context;
    size_t size = TARN_MIN(window->text.size - block * BLOCK_BYTES, BLOCK_BYTES);
    return tarn_allocated(tarn_window_index(window, block, size), err);
}

static bool worth_framing(const pipe_source *pipe)
{
    return pipe->has_new_text &&
           (pipe->window.ending != TARN_ENDING_NONE || pipe->window.text.size == pipe->goal ||
            tarn_monotonic_ms() >= pipe->frame_after_ms);
}

/* Leaves the window starved if the deadline or a signal comes first. */
static tarn_status refill(pipe_source *pipe, const tarn_poll *poll, int64_t deadline_ms, tarn_error *err)
{
    tarn_window *window = &pipe->window;
    if (pipe->goal == 0) {
        tarn_window_discard(window, window->taken);
        pipe->goal = tarn_window_goal(window, poll);
        pipe->frame_after_ms = tarn_monotonic_ms() + (int64_t)(window->text.size / MEASURED_BYTES_PER_MS);
        if (!tarn_window_reserve(window, pipe->goal))
            return tarn_nomem(err);
    }
    for (bool interrupted = false;;) {
        int64_t until_ms = pipe->has_new_text ? TARN_MIN(deadline_ms, pipe->frame_after_ms) : deadline_ms;
        tarn_status rc = gather(pipe, until_ms - tarn_monotonic_ms(), &interrupted, err);
        if (rc != TARN_OK)
            return rc;
        if ((window->held.id || window->open.id) && !window->is_quiet &&
            tarn_monotonic_ms() - pipe->heard_ms >= TARN_QUIET_MS)
            window->is_quiet = pipe->has_new_text = true;
        if (worth_framing(pipe))
            break;
        if (interrupted || tarn_monotonic_ms() >= deadline_ms)
            return TARN_OK;
    }
    pipe->goal = 0;
    pipe->has_new_text = false;
    tarn_window_filled(window, window->text.size);
    return tarn_parallel(window->block_count, index_block, window, err);
}

static tarn_status pipe_poll(tarn_source *self, const tarn_poll *poll, tarn_delivery *out, tarn_error *err)
{
    pipe_source *pipe = (pipe_source *)self;
    tarn_window *window = &pipe->window;
    int64_t deadline_ms = tarn_monotonic_ms() + poll->timeout_ms;
    tarn_status rc = pipe->fd < 0 && !window->stream.finished ? open_pipe(pipe, err) : TARN_OK;

    for (bool first = true; rc == TARN_OK && !window->stream.finished; first = false) {
        rc = tarn_window_take(window, poll, out, err);
        if (rc != TARN_OK || out->count > 0 || out->has_deferred)
            break;
        if (window->ending != TARN_ENDING_NONE) {
            tarn_window_finish(window);
            close_pipe(pipe);
            break;
        }
        if (!first && tarn_monotonic_ms() >= deadline_ms)
            break;
        rc = refill(pipe, poll, deadline_ms, err);
        if (window->starved)
            break;
    }
    out->ended = window->stream.finished;
    if (rc != TARN_OK || out->count == 0 || window->stream.id)
        return rc;
    char uuid[TARN_UUID_TEXT_SIZE];
    tarn_random_uuid(uuid);
    snprintf(pipe->id, sizeof pipe->id, "pipe:%s", uuid);
    return tarn_allocated(tarn_window_announce(window, pipe->streams, pipe->id), err);
}

static void pipe_locate(tarn_source *self, const tarn_message *message, char *out, size_t size)
{
    tarn_window_locate(&((pipe_source *)self)->window, message->offset, out, size);
}

static void pipe_destroy(tarn_source *self)
{
    pipe_source *pipe = (pipe_source *)self;
    close_pipe(pipe);
    tarn_window_dispose(&pipe->window);
    tarn_free(pipe);
}

tarn_status tarn_pipe_source_new(const char *path, const tarn_source_options *options, tarn_source **out,
                                 tarn_error *err)
{
    static const tarn_source_ops ops = {.poll = pipe_poll, .locate = pipe_locate, .destroy = pipe_destroy};
    pipe_source *pipe = tarn_alloc(1, sizeof *pipe);
    if (!pipe)
        return tarn_nomem(err);
    *pipe = (pipe_source){.base.ops = &ops, .path = path, .streams = options->streams, .fd = -1};
    if (!tarn_window_init(&pipe->window, &pipe->base, TARN_STREAM_PIPE, path ? path : "stdin", options)) {
        tarn_free(pipe);
        return tarn_nomem(err);
    }
    *out = &pipe->base;
    return TARN_OK;
}
