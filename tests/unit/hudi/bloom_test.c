/* Hudi's hash, against values that Java gave. */
#include "hudi/bloom.h"

#include <stdlib.h>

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

static void set_bits_of(tarn_bytes key, tarn_buf *bits)
{
    for (int32_t round = 0, hash = 0; round < 7; round++) {
        size_t bit = (size_t)llabs(hash = tarn_hudi_murmur(key, hash)) % (bits->size * 8);
        bits->data[bit / 8] |= (uint8_t)(1 << bit % 8);
    }
}

/* Neighbours of one size are hashed side by side, and all others one at a time. */
static void keys_of_every_size_set_their_own_bits(void **state)
{
    tarn_column keys;
    tarn_hudi_bloom bloom = {0};
    tarn_buf want = {0};
    uint8_t text[200];
    (void)state;
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = (uint8_t)(i * 37);
    require(tarn_column_init(&keys, &(tarn_field){.type.kind = TARN_STRING}));
    for (size_t size = 0; size < 70; size++)
        for (size_t start = 0; start < 37; start++)
            require(tarn_column_add_bytes(&keys, tarn_bytes_over(text + start, size)));
    require(tarn_buf_fill(&want, 0, keys.length * 3));
    for (size_t row = 0; row < keys.length; row++)
        set_bits_of(tarn_column_value(&keys, row).bytes, &want);

    tarn_hudi_bloom_add(&bloom, &keys);
    assert_memory_equal(bloom.filters.data + bloom.filters.size - want.size, want.data, want.size);
    tarn_hudi_bloom_dispose(&bloom);
    tarn_buf_dispose(&want);
    tarn_column_dispose(&keys);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(murmur_is_javas),
                                       cmocka_unit_test(keys_of_every_size_set_their_own_bits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
