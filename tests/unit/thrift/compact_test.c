#include "support/test.h"
#include "thrift/reader.h"
#include "thrift/writer.h"

/* Worked out by hand from the protocol's specification. */
static const uint8_t sample[] = {
    0x15, 0x01,                   /* 1: i32 -1 */
    0x11,                         /* 2: true */
    0x28, 0x02, 'h',  'i',        /* 4: binary */
    0x06, 0xC8, 0x01, 0x80, 0x01, /* 100: i64 64, with its id in full */
    0x1C, 0x32, 0x00,             /* 101: struct {3: false} */
    0x19, 0x21, 0x01, 0x02, 0x00, /* 102: [true, false], and the end */
};

static void writes_the_specified_bytes(void **state)
{
    tarn_buf bytes = {0};
    tarn_thrift_writer out = {.out = &bytes};
    (void)state;
    tarn_thrift_begin(&out, TARN_THRIFT_ITEM);
    tarn_thrift_put_i32(&out, 1, -1);
    tarn_thrift_put_bool(&out, 2, true);
    tarn_thrift_put_bytes(&out, 4, tarn_bytes_of("hi"));
    tarn_thrift_put_i64(&out, 100, 64);
    tarn_thrift_begin(&out, 101);
    tarn_thrift_put_bool(&out, 3, false);
    tarn_thrift_end(&out);
    tarn_thrift_put_list(&out, 102, TARN_THRIFT_TRUE, 2);
    tarn_thrift_put_bool(&out, TARN_THRIFT_ITEM, true);
    tarn_thrift_put_bool(&out, TARN_THRIFT_ITEM, false);
    tarn_thrift_end(&out);
    assert_int_equal(bytes.size, sizeof sample);
    assert_memory_equal(bytes.data, sample, sizeof sample);
    tarn_buf_dispose(&bytes);
}

static void expect_field(tarn_thrift_reader *in, tarn_thrift_field *field, int32_t id)
{
    assert_true(tarn_thrift_next_field(in, field));
    assert_int_equal(field->id, id);
}

static void reads_the_specified_bytes(void **state)
{
    tarn_thrift_reader in = tarn_thrift_reader_over(tarn_bytes_over(sample, sizeof sample));
    tarn_thrift_field field = {0};
    (void)state;
    expect_field(&in, &field, 1);
    assert_int_equal(tarn_thrift_i32(&in), -1);
    expect_field(&in, &field, 2);
    assert_true(tarn_thrift_bool(&in));
    expect_field(&in, &field, 4);
    assert_true(tarn_bytes_is(tarn_thrift_bytes(&in), "hi"));
    expect_field(&in, &field, 100);
    assert_int_equal(tarn_thrift_i64(&in), 64);
    expect_field(&in, &field, 101);
    expect_field(&in, &field, 102);
    tarn_thrift_list list = tarn_thrift_enter_list(&in);
    assert_true(tarn_thrift_next_item(&in, &list) && tarn_thrift_bool(&in));
    assert_true(tarn_thrift_next_item(&in, &list) && !tarn_thrift_bool(&in));
    assert_false(tarn_thrift_next_item(&in, &list));
    assert_false(tarn_thrift_next_field(&in, &field));
    assert_false(in.failed);
}

static void long_lists_round_trip(void **state)
{
    (void)state;
    for (int64_t count = 14; count <= 16; count++) {
        tarn_buf bytes = {0};
        tarn_thrift_writer out = {.out = &bytes};
        tarn_thrift_begin(&out, TARN_THRIFT_ITEM);
        tarn_thrift_put_list(&out, 1, TARN_THRIFT_I64, (size_t)count);
        for (int64_t i = 0; i < count; i++)
            tarn_thrift_put_i64(&out, TARN_THRIFT_ITEM, INT64_MIN + i);
        tarn_thrift_end(&out);

        tarn_thrift_reader in = tarn_thrift_reader_over(tarn_buf_bytes(&bytes));
        int64_t seen = 0;
        expect_field(&in, &(tarn_thrift_field){0}, 1);
        for (tarn_thrift_list list = tarn_thrift_enter_list(&in); tarn_thrift_next_item(&in, &list); seen++)
            assert_int_equal(tarn_thrift_i64(&in), INT64_MIN + seen);
        assert_int_equal(seen, count);
        tarn_buf_dispose(&bytes);
    }
}

static bool can_be_skipped(const void *bytes, size_t size)
{
    tarn_thrift_reader in = tarn_thrift_reader_over(tarn_bytes_over(bytes, size));
    for (tarn_thrift_field field = {0}; tarn_thrift_next_field(&in, &field);)
        continue;
    return !in.failed && in.in.left == 0;
}

static void skips_unknown_fields_or_refuses(void **state)
{
    static const struct {
        const char *name, *bytes;
        size_t size;
        bool ok;
    } cases[] = {
        {"a double", "\x17ghijklmn\x00", 10, true},
        {"a byte", "\x13\xFF\x00", 3, true},
        {"an empty map", "\x1B\x00\x00", 3, true},
        {"a map of i32 to binary", "\x1B\x01\x58\x02\x01x\x00", 7, true},
        {"a set of structs", "\x1A\x2C\x11\x00\x00\x00", 6, true},
        {"no such type", "\x1E\x00\x00", 3, false},
        {"binary beyond the end", "\x18\x7Fx\x00", 4, false},
        {"more items than bytes", "\x19\xF5\xFF\xFF\xFF\x7F\x00", 7, false},
        {"items without a type", "\x19\x10\x00\x00", 4, false},
        {"an id above 16 bits", "\x01\x80\x80\x08\x00", 5, false},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++)
        if (can_be_skipped(cases[i].bytes, cases[i].size) != cases[i].ok)
            fail_msg("%s", cases[i].name);
    for (size_t size = 0; size <= sizeof sample; size++)
        assert_int_equal(can_be_skipped(sample, size), size == sizeof sample);
}

static void nesting_is_limited(void **state)
{
    uint8_t bytes[4 * TARN_THRIFT_MAX_DEPTH + 1] = {0};
    (void)state;
    memset(bytes, 0x1C, TARN_THRIFT_MAX_DEPTH);
    assert_true(can_be_skipped(bytes, 2 * TARN_THRIFT_MAX_DEPTH + 1));
    memset(bytes, 0x1C, 2 * TARN_THRIFT_MAX_DEPTH);
    assert_false(can_be_skipped(bytes, sizeof bytes));
}

static void a_value_of_another_type_or_size_fails(void **state)
{
    static const char *const structs[] = {"\x18\x01x", "\x16\x80\x80\x80\x80\x10"};
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(structs); i++) {
        tarn_thrift_reader in = tarn_thrift_reader_over(tarn_bytes_of(structs[i]));
        expect_field(&in, &(tarn_thrift_field){0}, 1);
        assert_int_equal(tarn_thrift_i32(&in), 0);
        assert_true(in.failed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_the_specified_bytes), cmocka_unit_test(reads_the_specified_bytes),
        cmocka_unit_test(long_lists_round_trip),      cmocka_unit_test(skips_unknown_fields_or_refuses),
        cmocka_unit_test(nesting_is_limited),         cmocka_unit_test(a_value_of_another_type_or_size_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
