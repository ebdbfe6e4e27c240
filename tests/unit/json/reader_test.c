/* What the reader accepts, and what it makes of it. jansson is the second opinion. */
#include "json/reader.h"

#include <jansson.h>

#include "support/test.h"
#include "json/tree.h"
#include "json/validate.h"

static const char *const documents[] = {
    "{\"id\":-12,\"price\":10.50e+2,\"ok\":true,\"no\":false,\"gone\":null,\"zero\":0}",
    " [ [] , {} , [ { \"a\" : [ 1 , 0.5 ] } ] ]\r\n\t",
    "\"plain text that is longer than one block of sixteen bytes\"",
    "{\"\\u00e9\\n\":\"\\\"\\\\\\/\\b\\f\\r\\t \\uD83D\\ude00\"}",
    "[\"é苏州😀 and then some more plain text\",\"\xED\x9F\xBF\xF4\x8F\xBF\xBF\"]",
};

/* In a block of exactly its size, so that a sanitizer sees any overrun. */
static tarn_bytes exact_copy(tarn_bytes text)
{
    uint8_t *copy = malloc(text.size + !text.size);
    require(copy);
    return tarn_bytes_over(memcpy(copy, text.data, text.size), text.size);
}

static const char *fault_in(tarn_bytes text)
{
    tarn_bytes copy = exact_copy(text);
    tarn_json in = tarn_json_over(copy);
    tarn_json_token token;
    bool ok = tarn_json_value(&in, &token) && tarn_json_finish(&in);
    assert_true(ok == !in.fault);
    free((void *)copy.data);
    return in.fault ? in.fault : "";
}

static void values_have_their_kind_and_text(void **state)
{
    static const struct {
        const char *text;
        tarn_json_kind kind;
    } cases[] = {
        {"null", TARN_JSON_NULL},         {"false", TARN_JSON_BOOLEAN},
        {"-0", TARN_JSON_INTEGER},        {"123456789012345678901234567890", TARN_JSON_INTEGER},
        {"1.0", TARN_JSON_REAL},          {"1E-2", TARN_JSON_REAL},
        {"NaN", TARN_JSON_REAL},          {"-Infinity", TARN_JSON_REAL},
        {"\"\"", TARN_JSON_STRING},       {"{\"a\": [1]}", TARN_JSON_OBJECT},
        {"[{}, \"]\"]", TARN_JSON_ARRAY},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_json in = tarn_json_over(tarn_bytes_of(cases[i].text));
        tarn_json_token token = {0};
        if (!tarn_json_value(&in, &token) || token.kind != cases[i].kind ||
            !tarn_bytes_is(tarn_json_source(&token), cases[i].text))
            fail_msg("%s", cases[i].text);
    }
}

static void faults_name_their_cause(void **state)
{
    static const struct {
        const char *text, *fault;
    } cases[] = {
        {"", "expected a value"},
        {"[1,]", "expected a value"},
        {"tru", "expected a value"},
        {"+1", "expected a value"},
        {"01", "more text follows the value"},
        {"1.", "a number lacks a digit"},
        {"-", "a number lacks a digit"},
        {"[1 2]", "expected ',' or ']'"},
        {"{\"a\":1]", "expected ',' or '}'"},
        {"{\"a\":1,}", "expected a name in double quotes"},
        {"{'a':1}", "expected a name in double quotes"},
        {"{\"a\" 1}", "expected ':'"},
        {"\"a", "a string has no closing quote"},
        {"\"a\tb\"", "a string holds a raw control character"},
        {"\"\\x41\"", "a string has an unknown escape"},
        {"\"\\u12g4\"", "a \\u escape needs four hex digits"},
        {"\"\\ud83d\"", "a string has half of a surrogate pair"},
        {"\"\\ude00\"", "a string has half of a surrogate pair"},
        {"\"\\ud83d\\u0041\"", "a string has half of a surrogate pair"},
        {"\"caf\xE9\"", "a string is not UTF-8"},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++)
        assert_text(cases[i].text, fault_in(tarn_bytes_of(cases[i].text)), cases[i].fault);
}

static void nesting_has_a_limit(void **state)
{
    (void)state;
    for (size_t depth = TARN_JSON_MAX_DEPTH; depth <= TARN_JSON_MAX_DEPTH + 1; depth++) {
        tarn_buf text = {0};
        tarn_buf_fill(&text, '[', depth);
        tarn_buf_fill(&text, ']', depth);
        assert_string_equal(fault_in(tarn_buf_bytes(&text)),
                            depth > TARN_JSON_MAX_DEPTH ? "it is nested more than 256 deep" : "");
        tarn_buf_dispose(&text);
    }
}

static void agree_with_jansson(tarn_bytes text)
{
    json_error_t error;
    json_t *parsed = json_loadb((const char *)text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    /* These two are limits of jansson's own, not of JSON. */
    bool comparable = parsed || (json_error_code(&error) != json_error_numeric_overflow &&
                                 json_error_code(&error) != json_error_null_byte_in_key);
    const char *fault = fault_in(text);
    if (comparable && !parsed != !!fault[0])
        fail_msg("%.*s: we say \"%s\", and jansson \"%s\"", TARN_SHOW(text), fault, parsed ? "" : error.text);
    json_t *built = tarn_json_tree(text, JSON_DECODE_ANY, &error);
    if ((parsed || built) && !json_equal(parsed, built))
        fail_msg("%.*s: our tree is not jansson's", TARN_SHOW(text));
    json_decref(built);
    json_decref(parsed);
}

static void every_change_of_one_byte_is_judged_as_jansson_does(void **state)
{
    tarn_buf text = {0};
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(documents); i++) {
        tarn_bytes whole = tarn_bytes_of(documents[i]);
        assert_string_equal(fault_in(whole), "");
        for (size_t at = 0; at < whole.size; at++) {
            for (int byte = 0; byte <= UINT8_MAX; byte++) {
                tarn_buf_clear(&text);
                tarn_buf_append(&text, whole.data, at);
                if (byte > 0) /* jansson passes over a NUL in some places, so 0 stands for a deletion. */
                    tarn_buf_byte(&text, (uint8_t)byte);
                tarn_buf_add(&text, tarn_bytes_after(whole, at + 1));
                agree_with_jansson(tarn_buf_bytes(&text));
            }
        }
    }
    tarn_buf_dispose(&text);
}

static void every_prefix_is_cut_short_and_not_broken(void **state)
{
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(documents); i++) {
        size_t end = 0, size = 0;
        assert_int_equal(tarn_json_measure(tarn_bytes_of(documents[i]), &end), TARN_JSON_WHOLE);
        for (size_t cut = 0; cut < end; cut++) {
            tarn_bytes prefix = exact_copy(tarn_bytes_over(documents[i], cut));
            if (tarn_json_measure(prefix, &size) != TARN_JSON_CUT_SHORT)
                fail_msg("%.*s", TARN_SHOW(prefix));
            free((void *)prefix.data);
        }
    }
    size_t size = 0;
    assert_int_equal(tarn_json_measure(tarn_bytes_of("[1,x]"), &size), TARN_JSON_BROKEN);
    assert_int_equal(size, 3);
}

static void escapes_are_undone(void **state)
{
    static const struct {
        const char *text;
        tarn_bytes want;
    } cases[] = {
        {"\"苏州\"", LITERAL("苏州")},
        {"\"\\\"\\\\\\/\\b\\f\\n\\r\\t\"", LITERAL("\"\\/\b\f\n\r\t")},
        {"\"a\\u0000b\"", LITERAL("a\0b")},
        {"\"\\u00E9\\u82cf\\uD83D\\ude00!\"", LITERAL("é苏😀!")},
        {"\"sixteen plain bytes first\\\\u0041\"", LITERAL("sixteen plain bytes first\\u0041")},
    };
    tarn_buf scratch = {0};
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_json in = tarn_json_over(tarn_bytes_of(cases[i].text));
        tarn_json_token token;
        if (!tarn_json_value(&in, &token) ||
            !tarn_bytes_equal(tarn_json_text(&token, &scratch), cases[i].want))
            fail_msg("%s", cases[i].text);
    }
    tarn_buf_dispose(&scratch);
}

static void small_integers_are_read_and_the_rest_left_alone(void **state)
{
    static const struct {
        const char *text;
        bool taken;
        int64_t want;
    } cases[] = {
        {"0,", true, 0},    {"-7}", true, -7},  {"999999999999999999 ", true, 999999999999999999},
        {"01,", false, 0},  {"1.5,", false, 0}, {"1000000000000000000,", false, 0},
        {"1E3,", false, 0}, {"-,", false, 0},   {"12", false, 0},
        {"", false, 0},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_buf text = {0};
        tarn_buf_printf(&text, ":%s", cases[i].text);
        tarn_bytes copy = exact_copy(tarn_buf_bytes(&text));
        tarn_json in = tarn_json_over(tarn_bytes_after(copy, 1));
        int64_t got = 0;
        if (tarn_json_small_integer(&in, &got) != cases[i].taken || got != cases[i].want || in.fault ||
            in.at != (cases[i].taken ? in.end - 1 : copy.data + 1))
            fail_msg("%s", cases[i].text);
        free((void *)copy.data);
        tarn_buf_dispose(&text);
    }
}

static void members_are_found_at_the_top_level_only(void **state)
{
    tarn_bytes object = tarn_bytes_of("{\"a\":{\"b\":1,\"c\":2}, \"b\" : \"x\"}");
    tarn_json_token token = {0};
    (void)state;
    assert_false(tarn_json_find(object, "c", &token));
    assert_true(tarn_json_find(object, "b", &token));
    assert_true(tarn_bytes_is(token.text, "x"));
    assert_false(tarn_json_find(tarn_bytes_of("[\"b\"]"), "b", &token));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_have_their_kind_and_text),
        cmocka_unit_test(faults_name_their_cause),
        cmocka_unit_test(nesting_has_a_limit),
        cmocka_unit_test(every_change_of_one_byte_is_judged_as_jansson_does),
        cmocka_unit_test(every_prefix_is_cut_short_and_not_broken),
        cmocka_unit_test(escapes_are_undone),
        cmocka_unit_test(small_integers_are_read_and_the_rest_left_alone),
        cmocka_unit_test(members_are_found_at_the_top_level_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
