/* Values read from text and written back: numbers, dates and times, bytes. */
#include "unit/model/values.h"

#define NINES "99999999999999999999999999999999999999"

/* `want` is NULL if the text must be refused. */
typedef struct text_case {
    const char *type, *text, *want;
} text_case;

static void check(const text_case *cases, size_t count)
{
    tarn_buf scratch = {0};
    for (size_t i = 0; i < count; i++) {
        tarn_type type = type_named(cases[i].type);
        const char *want = cases[i].want;
        tarn_value value;
        assert_value(cases[i].text, tarn_value_parse(tarn_bytes_of(cases[i].text), type, &scratch, &value),
                     &value, want);
        if (want)
            assert_value(want, tarn_value_parse(tarn_bytes_of(want), type, &scratch, &value), &value, want);
    }
    tarn_buf_dispose(&scratch);
}

static void exact_numbers_are_never_rounded(void **state)
{
    static const text_case cases[] = {
        {"boolean", "TRUE", "true"},
        {"boolean", "0", "false"},
        {"boolean", "2", NULL},
        {"int", "+007", "7"},
        {"int", "-2147483648", "-2147483648"},
        {"int", "2147483648", NULL},
        {"int", "5.00", "5"},
        {"int", "1e3", "1000"},
        {"int", "5.5", NULL},
        {"int", "", NULL},
        {"int", "-", NULL},
        {"int", " 1", NULL},
        {"long", "9223372036854775807", "9223372036854775807"},
        {"long", "-9223372036854775808", "-9223372036854775808"},
        {"long", "9223372036854775808", NULL},
        {"long", "18446744073709551617", NULL},
        {"decimal(6,2)", "12.3", "12.30"},
        {"decimal(6,2)", "-.05", "-0.05"},
        {"decimal(6,2)", "-0", "0.00"},
        {"decimal(6,2)", "0009999.990000", "9999.99"},
        {"decimal(6,2)", "1200E-4", "0.12"},
        {"decimal(6,2)", "0e999999999999", "0.00"},
        {"decimal(6,2)", "10000", NULL},
        {"decimal(6,2)", "0.001", NULL},
        {"decimal(6,2)", "1e9223372036854775807", NULL},
        {"decimal(6,2)", "1.2.3", NULL},
        {"decimal(6,2)", ".", NULL},
        {"decimal(6,2)", "1e", NULL},
        {"decimal(6,2)", "NaN", NULL},
        {"decimal(38,0)", "-" NINES, "-" NINES},
        {"decimal(38,0)", NINES "9", NULL},
        {"decimal(38,38)", "0." NINES, "0." NINES},
    };
    (void)state;
    check(cases, TARN_COUNT(cases));
}

static void reals_take_the_fewest_digits_that_read_back(void **state)
{
    static const text_case cases[] = {
        {"double", "1", "1.0"},
        {"double", "-0", "-0.0"},
        {"double", "0.1", "0.1"},
        {"double", "0.30000000000000004", "0.30000000000000004"},
        {"double", "1E22", "1e+22"},
        {"double", "1.7976931348623157e308", "1.7976931348623157e+308"},
        {"double", "1e309", NULL},
        {"double", "1e-400", NULL},
        {"double", "nan", "NaN"},
        {"double", "-inf", "-Infinity"},
        {"double", "0x10", NULL},
        {"double", "1,5", NULL},
        {"float", "0.1", "0.1"},
        {"float", "16777217", "16777216.0"},
        {"float", "3.4028235e38", "3.4028235e+38"},
        {"float", "1e39", NULL},
    };
    (void)state;
    check(cases, TARN_COUNT(cases));
}

static void dates_and_times_must_exist_and_lose_nothing(void **state)
{
    static const text_case cases[] = {
        {"date", "2000-02-29", "2000-02-29"},
        {"date", "1900-02-29", NULL},
        {"date", "2023-04-31", NULL},
        {"date", "0000-00-00", NULL},
        {"date", "2024-5-6", NULL},
        {"date", "-0044-03-15", "-0044-03-15"},
        {"date", "+10000-01-01", "+10000-01-01"},
        {"date", "1969-12-31 00:00:00", "1969-12-31"},
        {"date", "2024-05-06 00:00:01", NULL},
        {"time", "07:08", "07:08:00.000000"},
        {"time", "23:59:59.999999000Z", "23:59:59.999999"},
        {"time", "24:00:00", NULL},
        {"time", "07:08:09.", NULL},
        {"timestamp", "2024-05-06", "2024-05-06T00:00:00.000000"},
        {"timestamp", "1969-12-31 23:59:59.5", "1969-12-31T23:59:59.500000"},
        {"timestamp", "2024-05-06T07:08:09Z", "2024-05-06T07:08:09.000000"},
        {"timestamp", "2024-05-06T07:08:09+08:00", NULL},
        {"timestamp", "2024-05-06T07:08:09.1234567", NULL},
        {"timestamp", "2024-05-06T07:08:60", NULL},
        {"timestamptz", "2024-05-06 07:08:09", "2024-05-06T07:08:09.000000+00:00"},
        {"timestamptz", "2024-05-06 07:08:09 UTC", "2024-05-06T07:08:09.000000+00:00"},
        {"timestamptz", "2024-05-06T07:08:09+08", "2024-05-05T23:08:09.000000+00:00"},
        {"timestamptz", "2024-05-06T07:08-0330", "2024-05-06T10:38:00.000000+00:00"},
        {"timestamptz", "1900-01-01 00:00:00+08:05:43", "1899-12-31T15:54:17.000000+00:00"},
        {"timestamptz", "2024-05-06T07:08:09+19:00", NULL},
        {"timestamptz", "2024-05-06T07:08:09 CST", NULL},
    };
    (void)state;
    check(cases, TARN_COUNT(cases));
}

static void bytes_are_hexadecimal_and_strings_are_utf8(void **state)
{
    static const text_case cases[] = {
        {"string", "苏州", "苏州"},
        {"string", "caf\xE9", NULL},
        {"binary", "00FFa0", "00ffa0"},
        {"binary", "", ""},
        {"binary", "abc", NULL},
        {"binary", "0g", NULL},
        {"fixed[2]", "0102", "0102"},
        {"fixed[2]", "01", NULL},
        {"uuid", "F79C3E09677C4BBDA4793F349CB785E7", "f79c3e09-677c-4bbd-a479-3f349cb785e7"},
        {"uuid", "f79c3e09-677c-4bbd-a479+3f349cb785e7", NULL},
        {"uuid", "f79c3e09", NULL},
    };
    (void)state;
    check(cases, TARN_COUNT(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exact_numbers_are_never_rounded),
        cmocka_unit_test(reals_take_the_fewest_digits_that_read_back),
        cmocka_unit_test(dates_and_times_must_exist_and_lose_nothing),
        cmocka_unit_test(bytes_are_hexadecimal_and_strings_are_utf8),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
