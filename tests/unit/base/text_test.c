/* UTF-8, and the lines that errors are made of. */
#include "base/utf8.h"
#include "support/test.h"

static void every_character_survives_and_no_surrogate_does(void **state)
{
    (void)state;
    for (uint32_t code = 0; code <= 0x10FFFF; code++) {
        uint8_t bytes[4];
        uint32_t got = 0;
        size_t size = tarn_utf8_encode(code, bytes),
               read = tarn_utf8_decode(tarn_bytes_over(bytes, size), &got);
        bool surrogate = code >= 0xD800 && code <= 0xDFFF;
        if ((surrogate ? read != 0 : read != size || got != code) ||
            tarn_utf8_decode(tarn_bytes_over(bytes, size - 1), &got))
            fail_msg("U+%04X", code);
    }
}

static void malformed_text_is_not_valid(void **state)
{
    static const struct {
        const char *name, *text;
    } cases[] = {
        {"a stray continuation", "a\x80"},
        {"overlong in two bytes", "\xC1\xBF"},
        {"overlong in three", "\xE0\x9F\xBF"},
        {"overlong in four", "\xF0\x8F\xBF\xBF"},
        {"past the last plane", "\xF4\x90\x80\x80"},
        {"five bytes", "\xF8\x88\x80\x80\x80"},
        {"Latin-1", "caf\xE9 noir"},
    };
    (void)state;
    assert_true(tarn_utf8_valid((tarn_bytes)LITERAL("a\0é苏😀")));
    for (size_t i = 0; i < TARN_COUNT(cases); i++)
        if (tarn_utf8_valid(tarn_bytes_of(cases[i].text)))
            fail_msg("%s", cases[i].name);
}

static void prefixes_count_characters(void **state)
{
    static const char *const prefixes[] = {"", "a", "aé", "aé苏", "aé苏😀", "aé苏😀"};
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(prefixes); i++)
        assert_true(tarn_bytes_is(tarn_utf8_prefix(tarn_bytes_of("aé苏😀"), i), prefixes[i]));
}

static void names_are_compared_without_case(void **state)
{
    static const struct {
        const char *a, *b;
        bool same;
    } cases[] = {
        {"userId", "USERID", true}, {"État", "éTAT", true}, {"Имя", "имя", true}, {"", "", true},
        {"id", "ids", false},       {"é", "e", false},      {"[", "{", false},    {"a\xFF", "a\xFE", false},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++)
        if (tarn_utf8_same_name(tarn_bytes_of(cases[i].a), tarn_bytes_of(cases[i].b)) != cases[i].same)
            fail_msg("%s and %s", cases[i].a, cases[i].b);
}

static void an_error_is_one_printable_line_with_its_context_first(void **state)
{
    tarn_error err;
    (void)state;
    tarn_error_set(&err, TARN_INVALID, "bad value %s", "a\nb\x1B[0m\xFF é");
    assert_int_equal(tarn_wrap(&err, "line %d", 3), TARN_INVALID);
    assert_string_equal(err.message, "line 3: bad value a b?[0m? é");
}

static void long_text_is_cut_between_characters(void **state)
{
    tarn_buf text = {0};
    tarn_error err;
    (void)state;
    for (int i = 0; i < 1000; i++)
        tarn_buf_text(&text, "苏");
    assert_int_equal(tarn_bytes_shown_size(tarn_buf_bytes(&text)), 78);
    tarn_error_set(&err, TARN_IO, "x%s", tarn_buf_string(&text));
    assert_true(tarn_utf8_valid(tarn_bytes_of(err.message)));
    tarn_buf_dispose(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_character_survives_and_no_surrogate_does),
        cmocka_unit_test(malformed_text_is_not_valid),
        cmocka_unit_test(prefixes_count_characters),
        cmocka_unit_test(names_are_compared_without_case),
        cmocka_unit_test(an_error_is_one_printable_line_with_its_context_first),
        cmocka_unit_test(long_text_is_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
