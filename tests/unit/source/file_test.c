/* Reading files, and telling from a position whether a file is one that was read before. */
#include <xxhash.h>

#include "source/fingerprint.h"
#include "unit/source/reading.h"

enum {
    BLOCK = TARN_FINGERPRINT_BLOCK_BYTES
};

static const tarn_poll large = {SIZE_MAX, 1 << 20, .timeout_ms = 0}, single = {1, 1, .timeout_ms = 0};

static void write_file(const reading *run, const char *mode, tarn_bytes content)
{
    FILE *file = fopen(run->path, mode);
    require(file);
    assert_int_equal(fwrite(content.data, 1, content.size, file), content.size);
    assert_int_equal(fclose(file), 0);
}

static void add_lines(tarn_buf *text, size_t count, const char *line_end)
{
    for (size_t i = 0; i < count; i++)
        tarn_buf_printf(text, "{\"n\":%zu,\"pad\":\"%*s\"}%s", i, (int)(i % 41), "", line_end);
}

static tarn_position read_whole(reading *run, char id[64])
{
    tarn_position position;
    reading_open(run);
    assert_ok(reading_finish(run, large, &err));
    assert_ok(tarn_stream_position(run->streams.items[0], &position, &err));
    snprintf(id, 64, "%s", position.source_id);
    position.source_id = id;
    return position;
}

static bool contains(reading *run, const tarn_position *position)
{
    bool found = false;
    reading_open(run);
    assert_ok(reading_poll(run, single, &err));
    assert_ok(tarn_stream_contains(run->streams.items[0], position, &found, &err));
    return found;
}

static void every_layout_gives_the_same_messages_across_blocks(void **state)
{
    enum {
        COUNT = 20000
    };
    static const struct {
        const char *name, *opening, *line_end, *last_place;
    } layouts[] = {
        {"LF", "", "\n", "input line 20000"},
        {"CRLF and a byte order mark", "\xEF\xBB\xBF", "\r\n", "input line 20000"},
        {"blank lines", "\n", "\n\n", "input line 40000"},
        {"an array on one line", "[", ",", "input line 1"},
        {"an array of lines", "[\n", ",\n", "input line 20001"},
    };
    static const tarn_poll polls[] = {{SIZE_MAX, 8 << 20, .timeout_ms = 0},
                                      {777, 1 << 20, .timeout_ms = 0},
                                      {SIZE_MAX, 5000, .timeout_ms = 0}};
    reading *run = *state;
    tarn_buf want = {0}, text = {0};
    add_lines(&want, COUNT, "|");
    for (size_t i = 0; i < TARN_COUNT(layouts); i++) {
        tarn_buf_clear(&text);
        tarn_buf_text(&text, layouts[i].opening);
        add_lines(&text, COUNT, layouts[i].line_end);
        tarn_buf_text(&text, layouts[i].opening[0] == '[' ? "]" : "");
        write_file(run, "w", tarn_buf_bytes(&text));
        for (size_t p = 0; p < TARN_COUNT(polls); p++) {
            reading_open(run);
            assert_ok(reading_finish(run, polls[p], &err));
            if (!tarn_bytes_equal(tarn_buf_bytes(&run->messages), tarn_buf_bytes(&want)))
                fail_msg("%s: poll %zu gives other messages", layouts[i].name, p);
            assert_text(layouts[i].name, strrchr(run->last_place, '/') + 1, layouts[i].last_place);
            assert_text(layouts[i].name, tarn_buf_string(&run->warnings), "");
        }
    }
    tarn_buf_dispose(&want);
    tarn_buf_dispose(&text);
}

static void an_empty_file_has_no_stream(void **state)
{
    reading *run = *state;
    write_file(run, "w", tarn_bytes_of(""));
    reading_open(run);
    assert_ok(reading_finish(run, large, &err));
    assert_int_equal(run->streams.count, 0);
}

static void a_position_fits_only_the_bytes_that_were_read(void **state)
{
    static const size_t line_counts[] = {3, 30000}; /* Within the first poll's window, and far beyond it. */
    reading *run = *state;
    for (size_t i = 0; i < TARN_COUNT(line_counts); i++) {
        char id[64];
        tarn_buf text = {0};
        add_lines(&text, line_counts[i], "\n");
        write_file(run, "w", tarn_buf_bytes(&text));
        tarn_position position = read_whole(run, id);
        assert_int_equal(position.offset, text.size - 1);
        assert_true(contains(run, &position));

        write_file(run, "a", tarn_bytes_of("{\"grown\":true}\n"));
        assert_true(contains(run, &position));
        write_file(run, "w", tarn_bytes_over(text.data, text.size - 2));
        assert_false(contains(run, &position));
        text.data[text.size / 2] ^= 1; /* Rotated, with the same first line and the same size. */
        write_file(run, "w", tarn_buf_bytes(&text));
        assert_false(contains(run, &position));
        write_file(run, "w", tarn_bytes_of("{\"another\":\"first line\"}\n"));
        assert_false(contains(run, &position));
        tarn_buf_dispose(&text);
    }
}

static XXH128_hash_t link_hashes(XXH128_hash_t chain, XXH128_hash_t digest)
{
    const uint64_t halves[] = {chain.low64, chain.high64, digest.low64, digest.high64};
    return XXH3_128bits(halves, sizeof halves);
}

/* Tables store this hash, so it must stay what fingerprint.h says. */
static void the_hash_is_the_documented_chain(void **state)
{
    static const size_t sizes[] = {10, BLOCK - 1, BLOCK, BLOCK + 1, 20 * BLOCK + 5};
    reading *run = *state;
    for (size_t i = 0; i < TARN_COUNT(sizes); i++) {
        char id[64];
        tarn_buf text = {0};
        tarn_buf_printf(&text, "{}\n{%*s}", (int)sizes[i] - 5, "");
        write_file(run, "w", tarn_buf_bytes(&text));
        XXH128_hash_t want = {0};
        for (size_t at = 0; at <= text.size; at += BLOCK)
            want = link_hashes(want, XXH3_128bits(text.data + at, TARN_MIN(text.size - at, BLOCK)));
        tarn_position got = read_whole(run, id);
        assert_int_equal(got.offset, sizes[i]);
        assert_true(got.hash == ((tarn_uint128)want.high64 << 64 | want.low64));
        tarn_buf_dispose(&text);
    }
}

static void a_broken_last_line_waits_for_the_next_run(void **state)
{
    reading *run = *state;
    char id[64];
    write_file(run, "w", tarn_bytes_of("{\"a\":1}\n{\"a\":"));
    tarn_position position = read_whole(run, id);
    assert_string_equal(tarn_buf_string(&run->messages), "{\"a\":1}|");
    assert_holds(tarn_buf_string(&run->warnings), "input line 2: the last message is incomplete");

    write_file(run, "a", tarn_bytes_of("2}\n"));
    assert_true(contains(run, &position));
    assert_ok(reading_finish(run, large, &err));
    assert_string_equal(tarn_buf_string(&run->messages), "{\"a\":1}|{\"a\":2}|");
    assert_string_equal(tarn_buf_string(&run->warnings), "");
}

static void text_added_to_a_message_that_was_taken_is_reported(void **state)
{
    reading *run = *state;
    char id[64];
    write_file(run, "w", tarn_bytes_of("{}\n{\"a\":1}"));
    tarn_position position = read_whole(run, id);
    write_file(run, "a", tarn_bytes_of("{\"a\":2}\n"));
    assert_true(contains(run, &position));
    assert_ok(reading_finish(run, large, &err));
    assert_holds(tarn_buf_string(&run->warnings), "input line 2: text was added to this message");
}

static void other_encodings_are_refused_with_a_way_out(void **state)
{
    static const struct {
        tarn_bytes content;
        const char *advice;
    } cases[] = {
        {LITERAL("BZh9\n"), "bzip2 -d"},
        {LITERAL("\xFD"
                 "7zXZ\0"),
         "xz -d"},
        {LITERAL("PK\3\4\n"), "unzip"},
        {LITERAL("\xFF\xFE{\0}\0\n\0"), "iconv -f UTF-16"},
        {LITERAL("\xFE\xFF\0{\0}"), "iconv -f UTF-16"},
        {LITERAL("{\0}\0"), "iconv -f UTF-16"},
    };
    reading *run = *state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        write_file(run, "w", cases[i].content);
        reading_open(run);
        assert_fails(reading_finish(run, large, &err), TARN_INVALID, cases[i].advice);
    }
}

static void a_message_over_the_limit_fails_after_those_before_it(void **state)
{
    reading *run = *state;
    write_file(run, "w", tarn_bytes_of("{}\n{\"a\":\""));
    assert_int_equal(truncate(run->path, TARN_MAX_MESSAGE_BYTES + (1 << 20)), 0);
    reading_open(run);
    assert_fails(reading_finish(run, large, &err), TARN_INVALID,
                 "line 2: the message is larger than the limit");
    assert_string_equal(tarn_buf_string(&run->messages), "{}|");
}

static void what_is_not_a_file_is_named(void **state)
{
    reading *run = *state;
    assert_fails(tarn_source_open(run->path, &run->options, &run->source, &err), TARN_NOT_FOUND,
                 "input: No such file");
    assert_fails(tarn_source_open("amqp://queue", &run->options, &run->source, &err), TARN_MISUSE,
                 "cannot read from amqp://");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        reading_test(every_layout_gives_the_same_messages_across_blocks),
        reading_test(an_empty_file_has_no_stream),
        reading_test(a_position_fits_only_the_bytes_that_were_read),
        reading_test(the_hash_is_the_documented_chain),
        reading_test(a_broken_last_line_waits_for_the_next_run),
        reading_test(text_added_to_a_message_that_was_taken_is_reported),
        reading_test(other_encodings_are_refused_with_a_way_out),
        reading_test(a_message_over_the_limit_fails_after_those_before_it),
        reading_test(what_is_not_a_file_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
