/* Reading a pipe while its writer is still at work. */
#include <fcntl.h>
#include <sys/stat.h>

#include "unit/source/reading.h"

static const tarn_poll at_once = {100, 1 << 20, .timeout_ms = 0};

/* Returns the writing end. */
static int open_fifo(reading *run)
{
    assert_int_equal(mkfifo(run->path, 0600), 0);
    reading_open(run);
    assert_ok(reading_poll(run, at_once, &err));
    assert_false(run->ended); /* No writer yet is not the end. */
    int fd = open(run->path, O_WRONLY);
    require(fd >= 0);
    return fd;
}

static void send_text(int fd, const char *text)
{
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
}

static void messages_come_as_soon_as_they_are_whole(void **state)
{
    static const struct {
        const char *name, *sent, *delivered;
    } steps[] = {
        {"half a line", "{\"a\":", ""},
        {"its rest", "1}\n", "{\"a\":1}|"},
        {"silence", "", ""},
        {"two lines and a start", "{}\r\n{}\n{\n", "{}|{}|"},
        {"the rest of a pretty-printed value", " \"b\": 2\n}\n", "{\n \"b\": 2\n}|"},
    };
    reading *run = *state;
    int fd = open_fifo(run);
    for (size_t i = 0; i < TARN_COUNT(steps); i++) {
        tarn_buf_clear(&run->messages);
        send_text(fd, steps[i].sent);
        assert_ok(reading_poll(run, at_once, &err));
        assert_text(steps[i].name, tarn_buf_string(&run->messages), steps[i].delivered);
        assert_false(run->ended);
    }
    assert_holds(run->last_place, "input line 4");
    close(fd);
}

static void a_broken_last_line_is_delivered_because_no_run_follows(void **state)
{
    reading *run = *state;
    int fd = open_fifo(run);
    send_text(fd, "{}\n{\"a\":");
    close(fd);
    assert_ok(reading_finish(run, at_once, &err));
    assert_string_equal(tarn_buf_string(&run->messages), "{}|{\"a\":|");

    const tarn_stream *stream = run->streams.items[0];
    tarn_position position;
    bool found = true;
    assert_true(stream->kind == TARN_STREAM_PIPE && stream->finished);
    assert_ok(tarn_stream_position(stream, &position, &err));
    assert_ok(tarn_stream_contains(stream, &position, &found, &err));
    assert_false(found);
}

static void gzip_is_refused_here_too(void **state)
{
    reading *run = *state;
    int fd = open_fifo(run);
    send_text(fd, "\x1F\x8B\x08");
    close(fd);
    assert_fails(reading_finish(run, at_once, &err), TARN_INVALID, "compressed with gzip");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        reading_test(messages_come_as_soon_as_they_are_whole),
        reading_test(a_broken_last_line_is_delivered_because_no_run_follows),
        reading_test(gzip_is_refused_here_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
