/* How types relate, and how values convert, sort and become keys. */
#include "unit/model/values.h"

static void type_names_are_icebergs(void **state)
{
    static const struct {
        const char *text, *want;
    } cases[] = {
        {"timestamptz", "timestamptz"},
        {"decimal(9,2)", "decimal(9, 2)"},
        {"fixed[16]", "fixed[16]"},
        {"decimal(39,0)", ""},
        {"decimal(2,3)", ""},
        {"decimal(9,2", ""},
        {"decimal", ""},
        {"fixed[0]", ""},
        {"struct", ""},
        {"bigint", ""},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_type type;
        assert_text(cases[i].text, tarn_type_parse(cases[i].text, &type) ? tarn_type_name(type).text : "",
                    cases[i].want);
    }
}

static void two_types_meet_in_the_narrowest_that_holds_both(void **state)
{
    static const struct {
        const char *a, *b, *want;
        bool promotes;
    } cases[] = {
        {"int", "long", "long", true},
        {"float", "double", "double", true},
        {"decimal(5,2)", "decimal(9,2)", "decimal(9, 2)", true},
        {"decimal(9,2)", "decimal(5,2)", "decimal(9, 2)", false},
        {"decimal(9,2)", "decimal(9,4)", "decimal(11, 4)", false},
        {"long", "decimal(5,2)", "decimal(21, 2)", false},
        {"long", "decimal(38,30)", "string", false},
        {"boolean", "int", "int", false},
        {"int", "float", "double", false},
        {"long", "double", "string", false},
        {"date", "timestamp", "timestamp", false},
        {"int", "string", "string", false},
        {"fixed[2]", "fixed[3]", "binary", false},
        {"string", "binary", "binary", false},
        {"int", "binary", "", false},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_type a = type_named(cases[i].a), b = type_named(cases[i].b), got;
        assert_text(cases[i].a, tarn_type_union(a, b, &got) ? tarn_type_name(got).text : "", cases[i].want);
        assert_text(cases[i].b, tarn_type_union(b, a, &got) ? tarn_type_name(got).text : "", cases[i].want);
        if (tarn_type_promotes(a, b) != cases[i].promotes)
            fail_msg("promoting %s to %s", cases[i].a, cases[i].b);
    }
}

static void casts_are_exact_or_change_nothing(void **state)
{
    static const struct {
        const char *from, *text, *to, *want;
    } cases[] = {
        {"long", "null", "date", "null"},
        {"boolean", "true", "int", "1"},
        {"int", "2", "boolean", NULL},
        {"long", "-2147483648", "int", "-2147483648"},
        {"long", "2147483648", "int", NULL},
        {"long", "9007199254740992", "double", "9007199254740992.0"},
        {"long", "9007199254740993", "double", NULL},
        {"int", "16777217", "float", NULL},
        {"double", "3.0", "long", "3"},
        {"double", "3.5", "long", NULL},
        {"double", "1e+19", "long", NULL},
        {"double", "NaN", "long", NULL},
        {"double", "0.1", "float", NULL},
        {"double", "1e+300", "float", NULL},
        {"double", "NaN", "float", "NaN"},
        {"float", "0.1", "double", "0.10000000149011612"},
        {"int", "-99", "decimal(4,2)", "-99.00"},
        {"int", "100", "decimal(4,2)", NULL},
        {"int", "0", "decimal(38,38)", "0.00000000000000000000000000000000000000"},
        {"decimal(6,3)", "1.250", "decimal(3,2)", "1.25"},
        {"decimal(6,3)", "1.251", "decimal(6,2)", NULL},
        {"decimal(6,2)", "12.00", "int", "12"},
        {"date", "1969-12-31", "timestamp", "1969-12-31T00:00:00.000000"},
        {"timestamp", "1969-12-31T00:00:00.000000", "date", "1969-12-31"},
        {"timestamp", "1969-12-31T00:00:01.000000", "date", NULL},
        {"long", "5", "timestamp", NULL},
        {"date", "2024-05-06", "int", NULL},
        {"decimal(6,2)", "1.50", "string", "1.50"},
        {"string", "12", "long", "12"},
        {"string", "twelve", "long", NULL},
        {"string", "hi", "binary", "6869"},
        {"string", "hi", "fixed[3]", NULL},
        {"binary", "6869", "string", "hi"},
        {"binary", "ff", "string", NULL},
        {"binary", "f79c3e09677c4bbda4793f349cb785e7", "uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7"},
    };
    tarn_buf held = {0}, scratch = {0};
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_value value = value_of(cases[i].from, cases[i].text, &held);
        bool ok = tarn_value_cast(&value, type_named(cases[i].to), &scratch);
        assert_value(cases[i].text, ok, &value, cases[i].want);
        assert_true(tarn_type_equal(value.type, type_named(ok ? cases[i].to : cases[i].from)));
        if (!ok)
            assert_value(cases[i].text, true, &value, cases[i].text);
    }
    tarn_buf_dispose(&held);
    tarn_buf_dispose(&scratch);
}

static int sign(int number)
{
    return (number > 0) - (number < 0);
}

static void check_order(const char *type, const char *first, const char *second, int want)
{
    tarn_buf held[2] = {0}, keys[2] = {0};
    tarn_value a = value_of(type, first, &held[0]), b = value_of(type, second, &held[1]);
    tarn_value_encode(&a, &keys[0]);
    tarn_value_encode(&b, &keys[1]);
    if ((!a.null && !b.null && sign(tarn_value_compare(&a, &b)) != want) ||
        sign(tarn_bytes_compare(tarn_buf_bytes(&keys[0]), tarn_buf_bytes(&keys[1]))) != want ||
        tarn_bytes_starts(tarn_buf_bytes(&keys[0]), tarn_buf_bytes(&keys[1])) != (want == 0))
        fail_msg("%s: %s and %s", type, first, second);
    for (size_t i = 0; i < 2; i++) {
        tarn_buf_dispose(&held[i]);
        tarn_buf_dispose(&keys[i]);
    }
}

static void keys_sort_as_values_do_and_none_starts_another(void **state)
{
    static const struct {
        const char *type, *ascending[14];
    } cases[] = {
        {"boolean", {"null", "false", "true"}},
        {"long",
         {"null", "-9223372036854775808", "-257", "-256", "-255", "-2", "-1", "0", "1", "255", "256",
          "9223372036854775807"}},
        {"double",
         {"null", "-Infinity", "-1e300", "-1", "-5e-324", "-0", "0", "5e-324", "1", "Infinity", "NaN"}},
        {"decimal(38,2)", {"null", "-9e35", "-0.01", "0", "0.01", "1e20", "9e35"}},
        {"timestamp", {"null", "0001-01-01", "1969-12-31 23:59:59.999999", "1970-01-01", "9999-12-31"}},
        {"string", {"null", "", "A", "a", "ab", "é", "\xEF\xBF\xBD", "😀"}},
        {"binary", {"null", "", "00", "0000", "0001", "00ff", "01", "ff", "ff00"}},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++)
        for (int a = 0; cases[i].ascending[a]; a++)
            for (int b = 0; cases[i].ascending[b]; b++)
                check_order(cases[i].type, cases[i].ascending[a], cases[i].ascending[b], sign(a - b));
}

static void a_key_outlasts_the_promotion_of_its_type(void **state)
{
    static const struct {
        const char *from, *text, *to;
    } cases[] = {
        {"int", "-70000", "long"}, {"float", "0.1", "double"}, {"decimal(4,2)", "-1.5", "decimal(38,2)"}};
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_buf scratch = {0}, before = {0}, after = {0};
        tarn_value value = value_of(cases[i].from, cases[i].text, &scratch);
        tarn_value_encode(&value, &before);
        assert_true(tarn_value_cast(&value, type_named(cases[i].to), &scratch));
        tarn_value_encode(&value, &after);
        assert_true(tarn_bytes_equal(tarn_buf_bytes(&before), tarn_buf_bytes(&after)));
        tarn_buf_dispose(&before);
        tarn_buf_dispose(&after);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(type_names_are_icebergs),
        cmocka_unit_test(two_types_meet_in_the_narrowest_that_holds_both),
        cmocka_unit_test(casts_are_exact_or_change_nothing),
        cmocka_unit_test(keys_sort_as_values_do_and_none_starts_another),
        cmocka_unit_test(a_key_outlasts_the_promotion_of_its_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
