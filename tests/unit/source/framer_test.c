/* Where text is cut into messages. */
#include "source/framer.h"

#include "support/test.h"

#define BOM "\xEF\xBB\xBF"

/* `want` has a bar after each message. `left` is what a file that may still grow keeps for the next run. */
static const struct {
    const char *name, *text, *want, *left;
} cases[] = {
    {"nothing", "", "", ""},
    {"only white space", " \n\r\n\t\n", "", ""},
    {"lines", "{\"a\":1}\n{\"a\":2}\n", "{\"a\":1}|{\"a\":2}|", ""},
    {"CRLF", "{\"a\":1}\r\n{\"a\":2}\r\n", "{\"a\":1}|{\"a\":2}|", ""},
    {"blank lines and padding", "\n\n  {} \t\n\r\n{}\n\n", "{}|{}|", ""},
    {"byte order marks", BOM "{}\n" BOM "{}\n", "{}|{}|", ""},
    {"a whole last line with no newline", "{}\n{\"a\":1}", "{}|{\"a\":1}|", ""},
    {"a broken last line", "{}\n{\"a\":", "{}|", "{\"a\":"},
    {"a number may gain digits", "{}\n12", "{}|", "12"},
    {"a broken line spares the next", "{\"a\":\n{\"a\":2}\n{}\n", "{\"a\":|{\"a\":2}|{}|", ""},
    {"an open string spares the next", "{\"a\":\"x\n{}\n", "{\"a\":\"x|{}|", ""},
    {"two values on a line are one message", "{} {}\n{}\n", "{} {}|{}|", ""},
    {"other text", "[INFO] up\n[1,2]\nnull\n", "[INFO] up|[1,2]|null|", ""},
    {"pretty-printed", "{\n  \"a\": {\n    \"b\": 1\n  }\n}\n{\n  \"a\": 2\n}",
     "{\n  \"a\": {\n    \"b\": 1\n  }\n}|{\n  \"a\": 2\n}|", ""},
    {"pretty-printed with CRLF", "{\r\n \"a\": 1\r\n}\r\n", "{\r\n \"a\": 1\r\n}|", ""},
    {"pretty-printed and broken", "{\n  \"a\": oops,\n  \"b\": 1\n}\n{}\n",
     "{\n  \"a\": oops,\n  \"b\": 1\n}|{}|", ""},
    {"pretty-printed and half written", "{}\n{\n  \"a\": 1,\n", "{}|", "{\n  \"a\": 1,\n"},
    {"an array", "[{\"a\":\"],\"},{\"a\":[2]}]", "{\"a\":\"],\"}|{\"a\":[2]}|", ""},
    {"an empty array", "[ ]\n", "", ""},
    {"a pretty-printed array", BOM "[\n  {\n    \"a\": 1\n  },\n  {}\n]\n", "{\n    \"a\": 1\n  }|{}|", ""},
    {"elements of any kind", "[{},1,\"a,b\",[2,3]]\n", "{}|1|\"a,b\"|[2,3]|", ""},
    {"a broken element", "[{\"a\":oops},{}]\n", "{\"a\":oops}|{}|", ""},
    {"an array on each line", "[{\"a\":1}]\n[{\"a\":2}]\n{}\n", "{\"a\":1}|{\"a\":2}|{}|", ""},
    {"an array that breaks off on its line", "[{},{\"a\n{} x\n", "{}|{\"a|{} x|", ""},
    {"a half-written array", "[{},{\"a\":", "{}|", "{\"a\":"},
};

/* Frames the first `size` bytes from a copy of exactly that size, so that a sanitizer sees any overrun. */
static void frame(tarn_framer *framer, const char *text, size_t size, tarn_ending ending, size_t *at,
                  tarn_buf *out)
{
    uint8_t *copy = malloc(size + !size);
    require(copy);
    memcpy(copy, text, size);
    for (tarn_bytes found; (found = tarn_framer_next(framer, tarn_bytes_over(copy, size), at, ending)).size;)
        tarn_buf_printf(out, "%.*s|", (int)found.size, found.data);
    free(copy);
}

static void a_file_is_cut_the_same_however_it_arrives(void **state)
{
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        const char *text = cases[i].text;
        for (size_t size = strlen(text), step = 1; step <= size + 1; step++) {
            tarn_framer framer = {0};
            tarn_buf got = {0};
            size_t at = 0;
            for (size_t arrived = step; arrived <= size; arrived += step)
                frame(&framer, text, arrived, TARN_ENDING_NONE, &at, &got);
            frame(&framer, text, size, TARN_ENDING_FOR_NOW, &at, &got);
            if (strcmp(tarn_buf_string(&got), cases[i].want) != 0 || strcmp(text + at, cases[i].left) != 0)
                fail_msg("%s, %zu bytes at a time: got %s, left %s", cases[i].name, step,
                         tarn_buf_string(&got), text + at);
            tarn_buf_dispose(&got);
        }
    }
}

static void the_end_of_a_pipe_leaves_nothing_behind(void **state)
{
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_framer framer = {0};
        tarn_buf got = {0}, want = {0};
        size_t at = 0, left = strlen(cases[i].left);
        left -= left > 0 && cases[i].left[left - 1] == '\n';
        tarn_buf_printf(&want, "%s%.*s%s", cases[i].want, (int)left, cases[i].left, left ? "|" : "");
        frame(&framer, cases[i].text, strlen(cases[i].text), TARN_ENDING_FOR_GOOD, &at, &got);
        assert_text(cases[i].name, tarn_buf_string(&got), tarn_buf_string(&want));
        assert_int_equal(at, strlen(cases[i].text));
        tarn_buf_dispose(&got);
        tarn_buf_dispose(&want);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_is_cut_the_same_however_it_arrives),
        cmocka_unit_test(the_end_of_a_pipe_leaves_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
