#include "base/repeat.h"

#include "support/test.h"

static void copies_stop_past_the_limit(void **state)
{
    static const struct {
        const char *name;
        size_t size;
        uint64_t count;
        size_t limit;
        const char *want;
    } cases[] = {
        {"no copy", 2, 0, 99, "abc"},
        {"nothing to copy", 0, 5, 99, "abc"},
        {"no power of two", 2, 4, 99, "abcbcbcbcbc"},
        {"endless", 2, UINT64_MAX, 7, "abcbcbcbc"},
        {"past it already", 1, 5, 2, "abc"},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_buf buf = {0};
        tarn_buf_text(&buf, "abc");
        tarn_buf_repeat(&buf, cases[i].size, cases[i].count, cases[i].limit);
        assert_text(cases[i].name, tarn_buf_string(&buf), cases[i].want);
        tarn_buf_dispose(&buf);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(copies_stop_past_the_limit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
