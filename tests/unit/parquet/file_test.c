/* The writer and the reader together. tests/interop shows that other engines agree with them. */
#include <unistd.h>

#include "unit/parquet/fixture.h"

/* Reading the test's file as `root`, which this takes over, must give what gathering the slices gives. */
static void assert_file_holds(const scratch *place, tarn_field root, const tarn_slice *slices, size_t count)
{
    table read = table_of(root);
    tarn_column expected;
    require(tarn_column_init(&expected, &read.root));
    for (size_t i = 0; i < count; i++)
        assert_ok(tarn_column_gather(&expected, slices[i], &err));
    assert_ok(read_table(place, &read, &err));
    assert_same_rows(&read.rows, &expected);
    tarn_column_dispose(&expected);
    table_dispose(&read);
}

static void every_type_round_trips(void **state)
{
    static const struct {
        size_t rows;
        uint32_t kinds;
        tarn_parquet_options options;
    } cases[] = {
        {0, 1, {0}},
        {1, 1, {0}},
        {500, 1, {.codec = TARN_UNCOMPRESSED}},
        {1000, 7, {.codec = TARN_SNAPPY, .row_group_rows = 99}},
        {1000, 1000000, {.codec = TARN_GZIP, .level = 1}},
        {1000, 1000000, {.codec = TARN_ZSTD, .level = 7}},
        {70000, 300, {0}},
        {70000, 1000000, {0}},
        {70000, 1000000, {.fixed_decimals = true, .uses_deltas = true}},
    };
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        table source = made_up_table(EVERY_TYPE, cases[i].rows, cases[i].kinds);
        tarn_slice all = tarn_slice_all(&source.rows);
        assert_ok(write_table(*state, &source, cases[i].options, &err));
        assert_file_holds(*state, fields_of(EVERY_TYPE), &all, 1);
        table_dispose(&source);
    }
}

static void the_schema_round_trips(void **state)
{
    const scratch *place = *state;
    table source = made_up_table(EVERY_TYPE, 3, 3);
    tarn_parquet_reader *reader = NULL;
    assert_ok(write_table(place, &source, (tarn_parquet_options){0}, &err));
    assert_ok(tarn_parquet_reader_new(place->storage, file_in(place).text, &reader, &err));
    assert_true(tarn_parquet_has_ids(reader));
    assert_true(tarn_field_equal(tarn_parquet_schema(reader), &source.root));
    assert_int_equal(tarn_parquet_row_count(reader), 3);
    tarn_parquet_reader_free(reader);
    table_dispose(&source);
}

static void slices_are_written_in_order(void **state)
{
    table source = made_up_table(EVERY_TYPE, 300, 20);
    uint32_t picked[150];
    for (uint32_t i = 0; i < TARN_COUNT(picked); i++)
        picked[i] = i * 77 % 300;
    const tarn_slice slices[] = {
        {&source.rows, NULL, 0, 0},
        {&source.rows, NULL, 101, 130},
        {&source.rows, picked, 0, TARN_COUNT(picked)},
        {&source.rows, NULL, 7, 0},
        {&source.rows, NULL, 299, 1},
    };
    for (size_t per_call = 1; per_call <= TARN_COUNT(slices); per_call++) {
        tarn_parquet_options options = {.row_group_rows = 35 * per_call};
        assert_ok(write_slices(*state, &source.root, options, slices, TARN_COUNT(slices), per_call, &err));
        assert_file_holds(*state, fields_of(EVERY_TYPE), slices, TARN_COUNT(slices));
    }
    table_dispose(&source);
}

#define OLD_COLUMNS "n int, price decimal(9,2), code long, xs array<float>, s struct<a: int>"
#define NEW_COLUMNS                                                                                          \
    "n long, price decimal(20,2), code string, xs array<double>, s struct<a: long, b: string>, more "        \
    "array<int>"

static void batches_of_older_schemas_are_widened(void **state)
{
    table old = made_up_table(OLD_COLUMNS, 200, 50), new = made_up_table(NEW_COLUMNS, 100, 50);
    const tarn_slice slices[] = {tarn_slice_all(&old.rows), tarn_slice_all(&new.rows),
                                 tarn_slice_all(&old.rows)};
    assert_ok(write_slices(*state, &new.root, (tarn_parquet_options){0}, slices, 3, 3, &err));
    assert_file_holds(*state, fields_of(NEW_COLUMNS), slices, 3);
    table_dispose(&old);
    table_dispose(&new);
}

static void files_of_older_schemas_are_widened(void **state)
{
    table old = made_up_table(OLD_COLUMNS, 20000, 50);
    tarn_slice all = tarn_slice_all(&old.rows);
    assert_ok(write_table(*state, &old, (tarn_parquet_options){0}, &err));
    assert_file_holds(*state, fields_of(NEW_COLUMNS), &all, 1);
    table_dispose(&old);
}

static void columns_are_picked_by_id(void **state)
{
    static const struct {
        const char *columns;
        int32_t ids[3]; /* Depth first. */
    } cases[] = {
        {"items array<struct<x: int>>", {5, 6, 7}},
        {"absent string, renamed long", {99, 1}},
        {"absent long", {99}},
        {"s struct<b: string>", {2, 4}},
        {"s struct<added: int>", {2, 99}},
        {"items array<struct<y: long>>", {5, 6, 8}},
        {"items array<struct<added: string>>", {5, 6, 99}},
    };
    table source =
        made_up_table("id long, s struct<a: int, b: string>, items array<struct<x: int, y: long>>", 500, 50);
    tarn_slice all = tarn_slice_all(&source.rows);
    assert_ok(write_table(*state, &source, (tarn_parquet_options){.row_group_rows = 200}, &err));
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_field root = fields_of(cases[i].columns), *fields[3] = {0};
        for (int32_t id = 1; id <= 3; id++)
            fields[id - 1] = tarn_field_find(&root, id);
        for (size_t at = 0; at < 3 && fields[at]; at++)
            fields[at]->id = cases[i].ids[at];
        assert_file_holds(*state, root, &all, 1);
    }
    assert_file_holds(*state, TARN_EMPTY_SCHEMA.root, &all, 1);
    table_dispose(&source);
}

static void batches_stay_small_when_values_are_large(void **state)
{
    const scratch *place = *state;
    table source = table_of(fields_of("b binary"));
    tarn_buf value = {0};
    tarn_parquet_reader *reader = NULL;
    static const uint32_t first_row[400];
    require(source.rows.children && tarn_buf_fill(&value, 'x', 100000) &&
            tarn_column_add_bytes(source.rows.children, tarn_buf_bytes(&value)));
    source.rows.length = 1;
    tarn_slice repeated = {&source.rows, first_row, 0, TARN_COUNT(first_row)};
    assert_ok(write_slices(place, &source.root, (tarn_parquet_options){0}, &repeated, 1, 1, &err));

    assert_ok(tarn_parquet_reader_new(place->storage, file_in(place).text, &reader, &err));
    assert_ok(tarn_parquet_read(reader, &source.rows, &err));
    assert_in_range(source.rows.length, 1, 100);
    tarn_parquet_reader_free(reader);
    tarn_buf_dispose(&value);
    table_dispose(&source);
}

static void what_cannot_be_stored_is_refused_and_leaves_no_file(void **state)
{
    table source = made_up_table("n long, text string", 50, 50);
    tarn_field *columns = source.root.children;
    assert_fails(write_table(*state, &source, (tarn_parquet_options){.level = 99}, &err), TARN_MISUSE,
                 "zstd has no level 99");
    columns[0].required = true;
    assert_fails(write_table(*state, &source, (tarn_parquet_options){0}, &err), TARN_INVALID,
                 "\"n\" is required");
    columns[0].required = false;
    columns[1].type = tarn_type_of(TARN_DATE);
    assert_fails(write_table(*state, &source, (tarn_parquet_options){0}, &err), TARN_INVALID,
                 "date cannot hold");
    columns[1].type = tarn_type_of(TARN_STRUCT);
    assert_fails(write_table(*state, &source, (tarn_parquet_options){0}, &err), TARN_UNSUPPORTED,
                 "\"text\" has no fields");
    assert_int_equal(access(file_in(*state).text, F_OK), -1);
    table_dispose(&source);
}

static void the_file_does_not_depend_on_the_threads(void **state)
{
    const scratch *place = *state;
    table source = made_up_table(EVERY_TYPE, 20000, 5000);
    tarn_buf files[2] = {0};
    for (size_t i = 0; i < 2; i++) {
        tarn_runtime_limit(i ? 5 : 1, tarn_memory_limit());
        assert_ok(write_table(place, &source, (tarn_parquet_options){.row_group_rows = 7000}, &err));
        assert_ok(tarn_storage_get(place->storage, file_in(place).text, &files[i], &err));
    }
    assert_true(tarn_bytes_equal(tarn_buf_bytes(&files[0]), tarn_buf_bytes(&files[1])));
    tarn_buf_dispose(&files[0]);
    tarn_buf_dispose(&files[1]);
    table_dispose(&source);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_round_trips),
        cmocka_unit_test(the_schema_round_trips),
        cmocka_unit_test(slices_are_written_in_order),
        cmocka_unit_test(batches_of_older_schemas_are_widened),
        cmocka_unit_test(files_of_older_schemas_are_widened),
        cmocka_unit_test(columns_are_picked_by_id),
        cmocka_unit_test(batches_stay_small_when_values_are_large),
        cmocka_unit_test(what_cannot_be_stored_is_refused_and_leaves_no_file),
        cmocka_unit_test(the_file_does_not_depend_on_the_threads),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
