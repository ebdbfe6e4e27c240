#include "parquet/rle.h"
#include "support/test.h"

static void encodes_the_specified_bytes(void **state)
{
    static const uint16_t values[] = {0, 1, 2, 3, 4, 5, 6, 7, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5};
    tarn_buf bytes = {0};
    (void)state;
    tarn_pq_rle_encode(values, TARN_COUNT(values), 3, &bytes);
    assert_int_equal(bytes.size, 6);
    assert_memory_equal(bytes.data, "\x03\x88\xC6\xFA\x14\x05", 6);
    tarn_buf_dispose(&bytes);
}

static void round_trip(unsigned width, size_t count, size_t run)
{
    uint16_t values[200] = {0};
    uint32_t decoded[TARN_COUNT(values)] = {0};
    tarn_buf bytes = {0};
    for (size_t i = 0; i < count; i++)
        values[i] = (uint16_t)((i % 50 < 30 ? i / run : i) * 40503 % (1U << width));
    tarn_pq_rle_encode(values, count, width, &bytes);

    tarn_pq_rle_decoder decoder = {.in = tarn_cursor_over(bytes.data, bytes.size), .width = width};
    for (size_t at = 0; at < count; at += 13)
        assert_true(tarn_pq_rle_decode(&decoder, decoded + at, TARN_MIN(count - at, 13)));
    for (size_t i = 0; i < count; i++)
        if (decoded[i] != values[i])
            fail_msg("value %zu of %zu, in %u bits with runs of %zu", i, count, width, run);
    assert_int_equal(decoder.in.left, 0);
    tarn_buf_dispose(&bytes);
}

static void every_width_and_length_round_trips(void **state)
{
    (void)state;
    for (unsigned width = 1; width <= 16; width++)
        for (size_t count = 0; count <= 200; count++)
            for (size_t run = 1; run < 40; run += 7)
                round_trip(width, count, run);
}

static void decodes_or_refuses(void **state)
{
    static const struct {
        const char *name, *bytes;
        size_t size;
        unsigned width;
        size_t count;
        bool ok;
        uint32_t last;
    } cases[] = {
        {"a run of no bits", "\x08", 1, 0, 4, true, 0},
        {"a group of no bits", "\x03", 1, 0, 8, true, 0},
        {"a run of 32 bits", "\x04\xFF\xFF\xFF\xFF", 5, 32, 2, true, UINT32_MAX},
        {"a group without its padding", "\x03\x01\x02", 3, 8, 2, true, 2},
        {"more than a short group holds", "\x03\x01\x02", 3, 8, 3, false, 0},
        {"an empty run first", "\x00\x01\x02\x07", 4, 3, 1, true, 7},
        {"a run without its value", "\x04", 1, 3, 1, false, 0},
        {"nothing", "", 0, 1, 1, false, 0},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_pq_rle_decoder decoder = {.in = tarn_cursor_over(cases[i].bytes, cases[i].size),
                                       .width = cases[i].width};
        uint32_t decoded[8] = {0};
        bool ok = tarn_pq_rle_decode(&decoder, decoded, cases[i].count);
        if (ok != cases[i].ok || (ok && decoded[cases[i].count - 1] != cases[i].last))
            fail_msg("%s", cases[i].name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(encodes_the_specified_bytes),
        cmocka_unit_test(every_width_and_length_round_trips),
        cmocka_unit_test(decodes_or_refuses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
