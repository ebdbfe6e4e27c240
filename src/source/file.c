/* Blocks are read, hashed and indexed by one task each, while they are in cache. The hash is of the very
 * bytes that were framed, so a position stays true whatever happens to the file meanwhile. */
#include "source/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/hash.h"
#include "base/runtime.h"
#include "source/fingerprint.h"
#include "source/unpacker.h"
#include "source/window.h"

enum {
    BLOCK_BYTES = TARN_FINGERPRINT_BLOCK_BYTES,
    READ_AHEAD_BLOCKS = 32,
};
_Static_assert((int)TARN_WINDOW_BLOCK_BYTES == BLOCK_BYTES, "one task hashes and indexes a block");

typedef struct file_source {
    tarn_source base;
    const char *path;
    tarn_streams *streams;
    int fd;
    /* Of a compressed file, whose offsets are those of its text. `probe` looks for positions. */
    tarn_unpacker *unpacker, *probe;
    int64_t size_at_open; /* 0 if it is compressed. */
    tarn_window window;   /* It starts at a block. */
    tarn_fingerprint chain;
    int64_t hashed_offset; /* `hash` is the position's at this offset. */
    tarn_uint128 hash;
    int64_t *resumed; /* The offsets that `contains` has confirmed, and reading has not passed. */
    size_t resumed_count, resumed_capacity;
    char id[32];
} file_source;

typedef struct block_result {
    size_t size;
    tarn_uint128 digest;
} block_result;

/* Consecutive blocks, of which the first `kept` are in memory already. */
typedef struct block_run {
    int fd;
    tarn_unpacker *unpacker;
    uint8_t *data;
    size_t first, kept, count;
    tarn_window *window; /* To index them in, or NULL. */
    block_result *results;
} block_run;

/* Reads fewer than `size` bytes only at the end of the file. */
static tarn_status read_at(int fd, int64_t offset, uint8_t *data, size_t size, size_t *got, tarn_error *err)
{
    return tarn_read_at(fd, (uint64_t)offset, data, size, got)
               ? TARN_OK
               : tarn_fail(err, TARN_IO, "%s", strerror(errno));
}

static tarn_status unpack(tarn_unpacker *unpacker, size_t block, uint8_t *data, size_t size, size_t *got,
                          tarn_error *err)
{
    tarn_bytes text;
    tarn_status rc = tarn_unpacker_block(unpacker, block, &text, err);
    memcpy(data, text.data, *got = TARN_MIN(size, text.size));
    return rc;
}

static tarn_status read_block(void *context, size_t index, tarn_error *err)
{
    const block_run *run = context;
    uint8_t *data = run->data + index * BLOCK_BYTES;
    size_t size = BLOCK_BYTES;

    if (index >= run->kept) {
        size = run->results[index].size;
        tarn_status rc = run->unpacker ? TARN_OK
                                       : read_at(run->fd, (int64_t)(run->first + index) * BLOCK_BYTES, data,
                                                 BLOCK_BYTES, &size, err);
        if (rc != TARN_OK)
            return rc;
        run->results[index] = (block_result){size, tarn_fingerprint_digest(tarn_bytes_over(data, size))};
    }
    return tarn_allocated(!run->window || tarn_window_index(run->window, index, size), err);
}

/* `*size` counts the bytes up to the first short block, which is the end of the file. */
static tarn_status read_run(file_source *file, block_run run, size_t *size, tarn_error *err)
{
    run.fd = file->fd;
    run.results = tarn_alloc(run.count, sizeof *run.results);
    if (!run.results)
        return tarn_nomem(err);

    tarn_status rc = TARN_OK;
    for (size_t i = run.kept; rc == TARN_OK && run.unpacker && i < run.count; i++)
        rc = unpack(run.unpacker, run.first + i, run.data + i * BLOCK_BYTES, BLOCK_BYTES,
                    &run.results[i].size, err);
    if (rc == TARN_OK)
        rc = tarn_parallel(run.count, read_block, &run, err);
    *size = run.kept * BLOCK_BYTES;
    for (size_t i = run.kept; rc == TARN_OK && i < run.count; i++) {
        *size += run.results[i].size;
        if (run.results[i].size < BLOCK_BYTES)
            break;
        rc = tarn_fingerprint_add(&file->chain, run.first + i, run.results[i].digest, err);
    }
    tarn_free(run.results);
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, "read %s", file->window.name);
}

static bool in_window(const tarn_window *window, int64_t offset)
{
    return offset >= window->text_offset && offset <= window->text_offset + (int64_t)window->text.size;
}

static tarn_uint128 hash_in_window(const file_source *file, int64_t offset)
{
    size_t tail = (size_t)(offset % BLOCK_BYTES), end = (size_t)(offset - file->window.text_offset);
    return tarn_fingerprint_at(&file->chain, (size_t)(offset / BLOCK_BYTES),
                               tarn_bytes_over(file->window.text.data + end - tail, tail));
}

/* Put off until the position is asked for or its bytes leave the window, since polls may be tiny. */
static void hash_position(file_source *file)
{
    if (file->hashed_offset == file->window.stream.next_offset)
        return;
    file->hashed_offset = file->window.stream.next_offset;
    file->hash = hash_in_window(file, file->hashed_offset);
}

static tarn_status refill(file_source *file, const tarn_poll *poll, tarn_error *err)
{
    tarn_window *window = &file->window;
    hash_position(file);
    tarn_window_discard(window, window->taken / BLOCK_BYTES * BLOCK_BYTES);

    block_run run = {.unpacker = file->unpacker,
                     .first = (size_t)(window->text_offset / BLOCK_BYTES),
                     .kept = window->text.size / BLOCK_BYTES,
                     .count = tarn_window_goal(window, poll) / BLOCK_BYTES,
                     .window = window};
    size_t last = (size_t)(file->size_at_open / BLOCK_BYTES), size = 0;
    if (run.first + run.kept <= last) /* A small file needs no large buffer. */
        run.count = TARN_MIN(run.count, last + 1 - run.first);
    if (!tarn_window_reserve(window, run.count * BLOCK_BYTES))
        return tarn_nomem(err);
    run.data = window->text.data;

    tarn_status rc = read_run(file, run, &size, err);
    if (rc != TARN_OK)
        return rc;
    tarn_window_filled(window, size);
    if (size < run.count * BLOCK_BYTES) {
        window->ending = TARN_ENDING_FOR_NOW;
        if (window->text_offset + (int64_t)size < file->size_at_open)
            tarn_warn(&window->warnings, "%s was truncated while it was being read", window->name);
    }
    return TARN_OK;
}

static tarn_status open_file(file_source *file, tarn_error *err)
{
    struct stat about;
    file->fd = open(file->path, O_RDONLY | O_CLOEXEC);
    if (file->fd < 0 || fstat(file->fd, &about) != 0)
        return tarn_fail(err, TARN_IO, "open %s: %s", file->window.name, strerror(errno));
    if (tarn_unpacker_new(file->fd, BLOCK_BYTES, &file->unpacker, err) != TARN_OK ||
        (file->unpacker && tarn_unpacker_new(file->fd, BLOCK_BYTES, &file->probe, err) != TARN_OK))
        return tarn_wrap(err, "open %s", file->window.name);
    file->size_at_open = file->unpacker ? 0 : about.st_size;
    posix_fadvise(file->fd, 0, 0, POSIX_FADV_SEQUENTIAL);
    return TARN_OK;
}

static void release(file_source *file)
{
    if (file->fd >= 0)
        close(file->fd);
    file->fd = -1;
    tarn_unpacker_free(file->unpacker);
    tarn_unpacker_free(file->probe);
    file->unpacker = file->probe = NULL;
    tarn_fingerprint_dispose(&file->chain);
    tarn_free(file->resumed);
    file->resumed = NULL;
}

/* A table skips each message that starts before its position. If the message that ended there has since been
 * continued, as when text is appended to a last line that had no newline, its new part is skipped with it. */
static void warn_if_continued(const tarn_window *window, int64_t offset)
{
    for (size_t i = 0; i < window->message_count && window->messages[i].offset < offset; i++) {
        const tarn_message *message = &window->messages[i];
        if (message->offset + (int64_t)message->value.size > offset) {
            char place[512];
            tarn_window_locate(window, message->offset, place, sizeof place);
            tarn_warn(&window->warnings,
                      "%s: text was added to this message after a run took it, and is skipped", place);
        }
    }
}

static void check_resumed(file_source *file)
{
    size_t kept = 0;
    for (size_t i = 0; i < file->resumed_count; i++) {
        if (file->resumed[i] > file->window.stream.next_offset)
            file->resumed[kept++] = file->resumed[i];
        else
            warn_if_continued(&file->window, file->resumed[i]);
    }
    file->resumed_count = kept;
}

static tarn_status file_poll(tarn_source *self, const tarn_poll *poll, tarn_delivery *out, tarn_error *err)
{
    file_source *file = (file_source *)self;
    tarn_window *window = &file->window;
    tarn_status rc = file->fd < 0 && !window->stream.finished ? open_file(file, err) : TARN_OK;

    while (rc == TARN_OK && !window->stream.finished) {
        rc = tarn_window_take(window, poll, out, err);
        if (rc != TARN_OK || out->count > 0 || out->has_deferred)
            break;
        if (window->ending == TARN_ENDING_NONE) {
            rc = refill(file, poll, err);
        } else {
            hash_position(file);
            tarn_window_finish(window);
            release(file);
        }
    }
    out->ended = window->stream.finished;
    if (rc != TARN_OK || out->count == 0)
        return rc;
    check_resumed(file);
    if (window->stream.id)
        return TARN_OK;
    snprintf(file->id, sizeof file->id, "file:%016" PRIx64, tarn_hash(out->messages[0].value));
    return tarn_allocated(tarn_window_announce(window, file->streams, file->id), err);
}

static tarn_status file_position(tarn_source *self, const tarn_stream *stream, tarn_position *out,
                                 tarn_error *err)
{
    file_source *file = (file_source *)self;
    (void)stream, (void)err;
    hash_position(file);
    out->hash = file->hash;
    return TARN_OK;
}

/* Whether the file has the position's bytes, which end outside the window. This extends the chain, so polls
 * that come to those blocks later notice if they have changed. */
static tarn_status match_on_disk(file_source *file, const tarn_position *position, bool *out, tarn_error *err)
{
    size_t blocks = (size_t)(position->offset / BLOCK_BYTES), tail = (size_t)(position->offset % BLOCK_BYTES);
    size_t got = 0;
    uint8_t *data = tarn_realloc(NULL, (size_t)READ_AHEAD_BLOCKS * BLOCK_BYTES);
    tarn_status rc = tarn_allocated(data != NULL, err);

    for (bool more = true; rc == TARN_OK && more && file->chain.count < blocks;) {
        block_run run = {.unpacker = file->probe,
                         .data = data,
                         .first = file->chain.count,
                         .count = TARN_MIN(blocks - file->chain.count, READ_AHEAD_BLOCKS)};
        rc = read_run(file, run, &got, err);
        more = got == run.count * BLOCK_BYTES;
    }
    if (rc == TARN_OK && file->chain.count >= blocks) {
        rc = file->probe ? unpack(file->probe, blocks, data, tail, &got, err)
                         : read_at(file->fd, position->offset - (int64_t)tail, data, tail, &got, err);
        if (rc != TARN_OK)
            rc = tarn_wrap(err, "read %s", file->window.name);
        else if (got == tail)
            *out = tarn_fingerprint_at(&file->chain, blocks, tarn_bytes_over(data, tail)) == position->hash;
    }
    tarn_free(data);
    return rc;
}

static tarn_status file_contains(tarn_source *self, const tarn_stream *stream, const tarn_position *position,
                                 bool *out, tarn_error *err)
{
    file_source *file = (file_source *)self;
    tarn_status rc = TARN_OK;

    TARN_ASSERT(!stream->finished);
    if (in_window(&file->window, position->offset))
        *out = hash_in_window(file, position->offset) == position->hash;
    else if (position->offset >= 0)
        rc = match_on_disk(file, position, out, err);
    if (rc != TARN_OK || !*out)
        return rc;
    if (!TARN_RESERVE(file->resumed, file->resumed_capacity, file->resumed_count + 1))
        return tarn_nomem(err);
    file->resumed[file->resumed_count++] = position->offset;
    check_resumed(file);
    return TARN_OK;
}

static void file_locate(tarn_source *self, const tarn_message *message, char *out, size_t size)
{
    tarn_window_locate(&((file_source *)self)->window, message->offset, out, size);
}

static void file_destroy(tarn_source *self)
{
    file_source *file = (file_source *)self;
    release(file);
    tarn_window_dispose(&file->window);
    tarn_free(file);
}

tarn_status tarn_file_source_new(const char *path, const tarn_source_options *options, tarn_source **out,
                                 tarn_error *err)
{
    static const tarn_source_ops ops = {.poll = file_poll,
                                        .position = file_position,
                                        .contains = file_contains,
                                        .locate = file_locate,
                                        .destroy = file_destroy};
    file_source *file = tarn_alloc(1, sizeof *file);
    if (!file)
        return tarn_nomem(err);
    *file = (file_source){.base.ops = &ops, .path = path, .streams = options->streams, .fd = -1};
    if (!tarn_window_init(&file->window, &file->base, TARN_STREAM_FILE, path, options)) {
        tarn_free(file);
        return tarn_nomem(err);
    }
    *out = &file->base;
    return TARN_OK;
}
