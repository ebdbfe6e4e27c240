#include "event/wide_number.h"

#include "support/test.h"

#define REFUSED "(refused)"
#define ZEROS_15 "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"

static void spells_unscaled_bytes(void **state)
{
    static const struct {
        const char *name;
        tarn_bytes bytes;
        int64_t scale;
        const char *want;
    } cases[] = {
        {"zero", LITERAL("\0"), 0, "0"},
        {"zero with a scale", LITERAL("\0"), 2, "0.00"},
        {"zero with a negative scale", LITERAL("\0"), -2, "0"},
        {"minus one", LITERAL("\xFF"), 0, "-1"},
        {"a sign byte", LITERAL("\0\x80"), 1, "12.8"},
        {"only a fraction", LITERAL("\x80"), 3, "-0.128"},
        {"zeros after the point", LITERAL("\x05"), 3, "0.005"},
        {"a negative scale", LITERAL("\x0C"), -3, "12000"},
        {"the least of 128 bits", LITERAL("\x80" ZEROS_15), 0, "-170141183460469231731687303715884105728"},
        {"beyond 128 bits", LITERAL("\x01\0" ZEROS_15), 38, "3.40282366920938463463374607431768211456"},
        {"negative beyond them", LITERAL("\xFF\0" ZEROS_15), 0, "-340282366920938463463374607431768211456"},
        {"a long zero", LITERAL(ZEROS_15 ZEROS_15), 1, "0.0"},
        {"no bytes", LITERAL(""), 0, REFUSED},
        {"the greatest scale", LITERAL("\x01"), INT64_MAX, REFUSED},
        {"the least scale", LITERAL("\x01"), INT64_MIN, REFUSED},
    };
    tarn_buf scratch = {0}, out = {0};
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        bool ok = tarn_wide_from_bytes(cases[i].bytes, cases[i].scale, &scratch, &out);
        assert_text(cases[i].name, ok ? tarn_buf_string(&out) : REFUSED, cases[i].want);
    }
    tarn_buf_dispose(&scratch);
    tarn_buf_dispose(&out);
}

static void spells_text_without_an_exponent(void **state)
{
    static const struct {
        const char *name, *text;
        int64_t scale;
        const char *want;
    } cases[] = {
        {"padded", "1.1", 3, "1.100"},
        {"a whole number padded", "-7", 2, "-7.00"},
        {"never rounded", "1.23456", 2, "1.23456"},
        {"leading zeros", "000.50", 0, "0.50"},
        {"negative zero", "-0.0", 1, "0.0"},
        {"no whole part", ".5", 0, "0.5"},
        {"an exponent", "1E+3", 1, "1000.0"},
        {"an exponent within the digits", "1.2345e2", 0, "123.45"},
        {"a negative exponent", "-12e-4", 0, "-0.0012"},
        {"zero with an exponent", "0E+5", 0, "0"},
        {"nothing", "", 0, REFUSED},
        {"only a sign", "-", 0, REFUSED},
        {"only a point", ".", 0, REFUSED},
        {"two points", "1.2.3", 0, REFUSED},
        {"a word", "NaN", 0, REFUSED},
        {"an empty exponent", "1e", 0, REFUSED},
        {"a huge exponent", "1e9223372036854775807", 0, REFUSED},
        {"a tiny exponent", "1.0e-9223372036854775808", 0, REFUSED},
        {"a huge scale", "1", INT32_MAX, REFUSED},
    };
    tarn_buf scratch = {0}, out = {0};
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        bool ok = tarn_wide_from_text(tarn_bytes_of(cases[i].text), cases[i].scale, &scratch, &out);
        assert_text(cases[i].name, ok ? tarn_buf_string(&out) : REFUSED, cases[i].want);
    }
    tarn_buf_dispose(&scratch);
    tarn_buf_dispose(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spells_unscaled_bytes),
        cmocka_unit_test(spells_text_without_an_exponent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
