/* Writing bytes to a buffer, reading them through a cursor, and hashing them. */
#include <inttypes.h>

#include "base/cursor.h"
#include "base/hash.h"
#include "support/test.h"

static void zigzag_integers_have_the_bytes_that_avro_gives(void **state)
{
    static const struct {
        int64_t value;
        tarn_bytes bytes;
    } cases[] = {
        {0, LITERAL("\0")},
        {-1, LITERAL("\x01")},
        {-64, LITERAL("\x7F")},
        {64, LITERAL("\x80\x01")},
        {INT64_MAX, LITERAL("\xFE\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x01")},
        {INT64_MIN, LITERAL("\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x01")},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_buf buf = {0};
        tarn_cursor in = tarn_cursor_over(cases[i].bytes.data, cases[i].bytes.size);
        int64_t got = 0;
        tarn_buf_zigzag(&buf, cases[i].value);
        if (!tarn_bytes_equal(tarn_buf_bytes(&buf), cases[i].bytes) || !tarn_cursor_zigzag(&in, &got) ||
            got != cases[i].value || in.left != 0)
            fail_msg("%" PRId64 ": read %" PRId64, cases[i].value, got);
        tarn_buf_dispose(&buf);
    }
}

static void a_bad_varint_leaves_the_cursor_where_it_was(void **state)
{
    static const struct {
        const char *name;
        tarn_bytes bytes;
    } cases[] = {
        {"empty", LITERAL("")},
        {"cut short", LITERAL("\x80")},
        {"eleven bytes", LITERAL("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x00")},
        {"more than 64 bits", LITERAL("\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x02")},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_cursor in = tarn_cursor_over(cases[i].bytes.data, cases[i].bytes.size);
        uint64_t got = 7;
        if (tarn_cursor_varint(&in, &got) || got != 7 || in.left != cases[i].bytes.size)
            fail_msg("%s: read %" PRIu64, cases[i].name, got);
    }
}

static void a_cursor_reads_all_or_nothing(void **state)
{
    tarn_cursor in = tarn_cursor_over("PAR1\x01\x02\x03", 7);
    uint32_t four = 0;
    uint16_t two = 0;
    (void)state;
    assert_false(tarn_cursor_match(&in, "PAR2", 4));
    assert_true(tarn_cursor_match(&in, "PAR1", 4));
    assert_false(tarn_cursor_read(&in, &four, sizeof four));
    assert_false(tarn_cursor_skip(&in, SIZE_MAX));
    assert_true(tarn_cursor_read(&in, &two, sizeof two));
    assert_int_equal(two, 0x0201);
    assert_int_equal(in.left, 1);
}

static void printing_fits_text_of_any_length(void **state)
{
    (void)state;
    for (int width = 1; width < 300; width++) {
        tarn_buf buf = {0};
        assert_true(tarn_buf_text(&buf, "<") && tarn_buf_printf(&buf, "%*s", width, ">"));
        assert_int_equal(strlen(tarn_buf_string(&buf)), width + 1);
        assert_int_equal(tarn_buf_string(&buf)[width], '>');
        tarn_buf_dispose(&buf);
    }
}

static void a_failure_sticks_until_the_buffer_is_cleared(void **state)
{
    tarn_buf buf = {0};
    (void)state;
    assert_true(tarn_buf_text(&buf, "kept"));
    assert_false(tarn_buf_reserve(&buf, SIZE_MAX));
    assert_false(tarn_buf_fill(&buf, 0, 1000));
    assert_true(tarn_bytes_is(tarn_buf_bytes(&buf), "kept"));
    assert_fails(tarn_buf_status(&buf, &err), TARN_NOMEM, "out of memory");
    tarn_buf_clear(&buf);
    assert_true(tarn_buf_fill(&buf, 0, 1000));
    assert_ok(tarn_buf_status(&buf, &err));
    tarn_buf_dispose(&buf);
}

/* Both hashes are stored in tables. The values are those of the reference implementations. */
static void hashes_are_the_standard_ones(void **state)
{
    static const struct {
        const char *text;
        uint32_t murmur3;
    } cases[] = {
        {"", 0},
        {"\xFF", 0xFD6CF10D},
        {"\x21\x43", 0xA0F7B07A},
        {"\x21\x43\x65", 0x7E4A8634},
        {"\xFF\xFF\xFF\xFF", 0x76293B50},
        {"The quick brown fox jumps over the lazy dog", 0x2E4FF723},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++)
        assert_int_equal(tarn_murmur3(tarn_bytes_of(cases[i].text)), cases[i].murmur3);
    assert_int_equal(tarn_hash((tarn_bytes){0}), 0x2D06800538D394C2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zigzag_integers_have_the_bytes_that_avro_gives),
        cmocka_unit_test(a_bad_varint_leaves_the_cursor_where_it_was),
        cmocka_unit_test(a_cursor_reads_all_or_nothing),
        cmocka_unit_test(printing_fits_text_of_any_length),
        cmocka_unit_test(a_failure_sticks_until_the_buffer_is_cleared),
        cmocka_unit_test(hashes_are_the_standard_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
