/* Numbers and the calendar against the C library, and the bytes of decimals. */
#include "model/number.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/hash.h"
#include "model/calendar.h"
#include "support/test.h"

static uint64_t scramble(uint64_t number)
{
    return tarn_hash(tarn_bytes_over(&number, sizeof number));
}

static void reals_round_as_strtod_does_and_survive_their_text(void **state)
{
    tarn_buf again = {0};
    (void)state;
    for (uint64_t i = 0; i < 50000; i++) {
        char text[64];
        double got = 0, back = 0;
        snprintf(text, sizeof text, "%" PRIu64 ".%de%d", scramble(i) >> i % 64, (int)(i % 1000),
                 (int)(scramble(~i) % 60) - 30);
        if (!tarn_parse_real(tarn_bytes_of(text), false, &got) || got != strtod(text, NULL))
            fail_msg("%s: got %.17g", text, got);
        tarn_buf_clear(&again);
        tarn_format_real(got, false, &again);
        if (!tarn_parse_real(tarn_buf_bytes(&again), false, &back) || back != got)
            fail_msg("%s: wrote %s", text, tarn_buf_string(&again));
    }
    tarn_buf_dispose(&again);
}

/* Short numerals take a path of their own, which an exponent avoids. */
static void an_exponent_of_zero_changes_nothing(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < 100000; i++) {
        char text[32] = "";
        size_t size = i % 22;
        for (size_t at = 0; at < size; at++)
            text[at] = "0000123456789.-"[scramble(i * 32 + at) % (at == 0 ? 15 : 14)];
        memcpy(text + size, "e0", sizeof "e0");
        tarn_bytes bare = tarn_bytes_over(text, size), spelt = tarn_bytes_over(text, size + 2);
        tarn_int128 decimals[2] = {0};
        double reals[2] = {0};
        if (tarn_decimal_parse(bare, 18, 6, &decimals[0]) != tarn_decimal_parse(spelt, 18, 6, &decimals[1]) ||
            tarn_parse_real(bare, false, &reals[0]) != tarn_parse_real(spelt, false, &reals[1]) ||
            decimals[0] != decimals[1] || reals[0] != reals[1] ||
            tarn_significant_digits(bare) != tarn_significant_digits(spelt))
            fail_msg("%s", text);
    }
}

static void days_and_dates_agree_with_gmtime(void **state)
{
    (void)state;
    for (int64_t days = -800000; days<3000000; days += days> - 40000 && days < 60000 ? 1 : 97) {
        struct tm want;
        require(gmtime_r(&(time_t){days * 86400}, &want));
        tarn_date got = tarn_date_from_days(days);
        if (got.year != want.tm_year + 1900 || got.month != want.tm_mon + 1 || got.day != want.tm_mday ||
            tarn_date_to_days(got) != days)
            fail_msg("day %" PRId64 ": got %d-%d-%d", days, got.year, got.month, got.day);
    }
}

static void decimals_take_the_shortest_bytes_that_keep_the_sign(void **state)
{
    static const struct {
        int64_t unscaled;
        tarn_bytes bytes;
    } cases[] = {
        {0, LITERAL("\0")},          {-1, LITERAL("\xFF")},
        {127, LITERAL("\x7F")},      {128, LITERAL("\0\x80")},
        {-128, LITERAL("\x80")},     {-129, LITERAL("\xFF\x7F")},
        {1420, LITERAL("\x05\x8C")}, {INT64_MIN, LITERAL("\x80\0\0\0\0\0\0\0")},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        uint8_t room[16];
        tarn_int128 shortest = 0, padded = 0;
        if (!tarn_bytes_equal(tarn_decimal_to_bytes(cases[i].unscaled, room), cases[i].bytes) ||
            !tarn_decimal_from_bytes(cases[i].bytes, &shortest) || shortest != cases[i].unscaled ||
            !tarn_decimal_from_bytes(tarn_bytes_over(room, sizeof room), &padded) || padded != shortest)
            fail_msg("%" PRId64, cases[i].unscaled);
    }
}

static void more_than_16_bytes_are_taken_only_as_padding(void **state)
{
    uint8_t bytes[17] = {0, 0x7F};
    tarn_int128 got = 0;
    (void)state;
    assert_true(tarn_decimal_from_bytes(tarn_bytes_over(bytes, sizeof bytes), &got) && got >> 120 == 0x7F);
    bytes[1] = 0x80;
    assert_false(tarn_decimal_from_bytes(tarn_bytes_over(bytes, sizeof bytes), &got));
    assert_false(tarn_decimal_from_bytes((tarn_bytes){0}, &got));
}

static void widths_and_digit_counts(void **state)
{
    static const struct {
        int32_t precision;
        size_t width;
    } widths[] = {{1, 1}, {2, 1}, {3, 2}, {7, 4}, {9, 4}, {10, 5}, {18, 8}, {19, 9}, {38, 16}};
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(widths); i++)
        assert_int_equal(tarn_decimal_width(widths[i].precision), widths[i].width);
    assert_int_equal(tarn_significant_digits(tarn_bytes_of("-0.0010200e5")), 3);
    assert_int_equal(tarn_significant_digits(tarn_bytes_of("0.00")), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reals_round_as_strtod_does_and_survive_their_text),
        cmocka_unit_test(an_exponent_of_zero_changes_nothing),
        cmocka_unit_test(days_and_dates_agree_with_gmtime),
        cmocka_unit_test(decimals_take_the_shortest_bytes_that_keep_the_sign),
        cmocka_unit_test(more_than_16_bytes_are_taken_only_as_padding),
        cmocka_unit_test(widths_and_digit_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
