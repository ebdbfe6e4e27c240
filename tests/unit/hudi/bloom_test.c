/* Hudi's hash, against values that Java gave. */
#include "hudi/bloom.h"

#include "support/test.h"

static void murmur_is_javas(void **state)
{
    static const struct {
        const char *name, *key;
        int32_t want;
    } cases[] = {
        {"one word", "id:1", 502315614},
        {"a tail", "id:12", 599406925},
        {"a tail of signed bytes", "\xC3\xA9", -384040333},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++)
        if (tarn_hudi_murmur(tarn_bytes_of(cases[i].key), 0) != cases[i].want)
            fail_msg("%s", cases[i].name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(murmur_is_javas)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
