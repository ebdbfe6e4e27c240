/* Damaged files and failed allocations end in an error, never in a crash or a leak. */
#include "support/no_sync.h"
#include "unit/parquet/fixture.h"

#define COLUMNS                                                                                              \
    "flag boolean, n long, price decimal(30,2), text string, m map<string, struct<xs: array<int>>>"

static void put_file(const scratch *place, tarn_bytes bytes)
{
    remove(file_in(place).text);
    FILE *file = fopen(file_in(place).text, "wb");
    require(file);
    assert_int_equal(fwrite(bytes.data, 1, bytes.size, file), bytes.size);
    assert_int_equal(fclose(file), 0);
}

static tarn_buf make_file(const scratch *place, const table *source, tarn_codec codec)
{
    tarn_buf bytes = {0};
    assert_ok(write_table(place, source, (tarn_parquet_options){.codec = codec}, &err));
    assert_ok(tarn_storage_get(place->storage, file_in(place).text, &bytes, &err));
    require(bytes.data);
    return bytes;
}

static void a_file_cut_short_is_corrupt(void **state)
{
    table rows = made_up_table(COLUMNS, 10, 5);
    tarn_buf bytes = make_file(*state, &rows, TARN_ZSTD);
    for (size_t size = 0; size < bytes.size; size++) {
        put_file(*state, tarn_bytes_over(bytes.data, size));
        assert_fails(read_table(*state, &rows, &err), TARN_CORRUPT, "rows.parquet: not a Parquet file");
    }
    tarn_buf_dispose(&bytes);
    table_dispose(&rows);
}

/* The footer has no checksum, so a change there can also give a sound file that holds something else. */
static void a_changed_page_never_gives_other_values(void **state)
{
    table source = made_up_table(COLUMNS, 70, 5), read = table_of(fields_of(COLUMNS));
    tarn_buf bytes = make_file(*state, &source, TARN_UNCOMPRESSED);
    uint32_t footer_size = 0;
    memcpy(&footer_size, bytes.data + bytes.size - 8, sizeof footer_size);
    for (size_t i = 0; i < 2 * bytes.size; i++) {
        size_t at = i / 2;
        uint8_t change = i % 2 ? 0xFF : 1 << at % 7;
        tarn_error err = {0};
        bytes.data[at] ^= change;
        put_file(*state, tarn_buf_bytes(&bytes));
        bytes.data[at] ^= change;
        tarn_column_truncate(&read.rows, 0);
        tarn_status rc = read_table(*state, &read, &err);
        bool in_footer = at >= bytes.size - 8 - footer_size;
        if (rc == TARN_OK && !in_footer)
            assert_same_rows(&read.rows, &source.rows);
        else if (rc != TARN_OK && rc != TARN_CORRUPT && rc != TARN_UNSUPPORTED &&
                 !(in_footer && rc == TARN_INVALID))
            fail_msg("byte %zu: %s", at, err.message);
    }
    tarn_buf_dispose(&bytes);
    table_dispose(&source);
    table_dispose(&read);
}

static size_t allocations_left;

static void *fail_once(void *block, size_t size)
{
    return allocations_left-- == 0 ? NULL : tarn_system_runtime.reallocate(block, size);
}

static void any_allocation_may_fail(void **state)
{
    table source = made_up_table(COLUMNS, 70, 5), read = table_of(fields_of(COLUMNS));
    tarn_runtime runtime = tarn_system_runtime;
    runtime.reallocate = fail_once;
    tarn_runtime_limit(1, tarn_memory_limit());
    for (size_t allowed = 0, reached = true; reached; allowed++) {
        tarn_error err = {0};
        tarn_column_truncate(&read.rows, 0);
        allocations_left = allowed;
        tarn_runtime_install(&runtime);
        tarn_status rc = write_table(*state, &source, (tarn_parquet_options){0}, &err);
        if (rc == TARN_OK)
            rc = read_table(*state, &read, &err);
        tarn_runtime_install(&tarn_system_runtime);
        reached = allocations_left > allowed;
        if (rc == TARN_OK)
            assert_same_rows(&read.rows, &source.rows);
        else if (rc != TARN_NOMEM || !reached)
            fail_msg("allocation %zu: %s", allowed, err.message);
    }
    table_dispose(&source);
    table_dispose(&read);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_cut_short_is_corrupt),
        cmocka_unit_test(a_changed_page_never_gives_other_values),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
