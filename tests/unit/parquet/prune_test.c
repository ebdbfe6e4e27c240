/* Skipping row groups and pages: every match is read, at its true position, with its own row's values. */
#include "unit/parquet/fixture.h"

/* `n` is the row's position. The other columns break their pages at other rows. */
#define COLUMNS "n long, text string, flag boolean, m map<string, struct<xs: array<int>>>"

enum {
    ROWS = 150000,
    GROUP_ROWS = 75000,
};

static table source;

static int setup(void **state)
{
    scratch_setup(state);
    source = made_up_table(COLUMNS, ROWS, 1000);
    tarn_column_truncate(&source.rows.children[0], 0);
    for (int64_t n = 0; n < ROWS; n++)
        require(tarn_column_add_fixed(&source.rows.children[0], &n, sizeof n));
    assert_ok(write_table(*state, &source, (tarn_parquet_options){.row_group_rows = GROUP_ROWS}, &err));
    return 0;
}

static int teardown(void **state)
{
    table_dispose(&source);
    return scratch_teardown(state);
}

typedef struct outcome {
    size_t matches, rows;
    tarn_parquet_tally tally;
} outcome;

static outcome read_where(const scratch *place, const char *path, const char *condition)
{
    static uint32_t matches[ROWS];
    table read = table_of(fields_of(COLUMNS)), wanted = table_of(fields_of(COLUMNS)),
          got = table_of(fields_of(COLUMNS));
    tarn_parquet_reader *reader = NULL;
    tarn_arena arena = {0};
    tarn_predicate predicate;
    tarn_sieve sieve;
    outcome result = {0};
    assert_ok(tarn_predicate_parse(condition, &source.root, &arena, &predicate, &err));
    assert_ok(tarn_parquet_reader_new(place->storage, path, &reader, &err));
    require(tarn_sieve_init(&sieve, &predicate, &source.root, &arena));
    require(tarn_parquet_prune(reader, &sieve, &source.root, &result.tally));
    do {
        assert_ok(tarn_parquet_read(reader, &read.rows, &err));
        tarn_slice stored = {&source.rows, NULL, tarn_parquet_position(reader), read.rows.length};
        assert_ok(tarn_column_gather(&wanted.rows, stored, &err));
        assert_ok(tarn_column_gather(&got.rows, tarn_slice_all(&read.rows), &err));
    } while (read.rows.length > 0);
    assert_same_rows(&got.rows, &wanted.rows);
    result.rows = got.rows.length;
    result.matches = tarn_predicate_filter(&predicate, tarn_slice_all(&got.rows), matches);
    tarn_parquet_reader_free(reader);
    tarn_arena_dispose(&arena);
    table_dispose(&read);
    table_dispose(&wanted);
    table_dispose(&got);
    return result;
}

static void check_cases(const scratch *place, const char *path)
{
    static const struct {
        const char *condition;
        size_t matches, most_rows;
        int64_t row_groups_dropped;
    } cases[] = {
        {"n < 0", 0, 0, 2},
        {"n = 0", 1, 32768, 1},
        {"n = 40000", 1, 32768, 1},
        {"n = 149999", 1, 32768, 1},
        {"n IN (5, 74999, 110000)", 3, 90000, 0},
        {"n BETWEEN 70000 AND 79999", 10000, 65536, 0},
        {"n >= 140000 AND (text IS NULL OR text >= '')", 10000, 65536, 1},
        {"n = 40000 OR text > 'z'", 1, 32768, 1},
    };
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        outcome got = read_where(place, path, cases[i].condition);
        if (got.matches != cases[i].matches || got.rows > cases[i].most_rows ||
            got.tally.row_groups_dropped != cases[i].row_groups_dropped ||
            (got.rows > 0 && got.tally.pages_dropped == 0))
            fail_msg("%s: %zu matches in %zu rows", cases[i].condition, got.matches, got.rows);
    }
}

static void only_pages_that_may_match_are_read(void **state)
{
    check_cases(*state, file_in(*state).text);
}

static void copied_row_groups_keep_their_index(void **state)
{
    const scratch *place = *state;
    tarn_parquet_reader *reader = NULL;
    tarn_parquet_writer *writer = NULL;
    file_name copy;
    snprintf(copy.text, sizeof copy.text, "%s/copy.parquet", place->folder);
    assert_ok(tarn_parquet_reader_new(place->storage, file_in(place).text, &reader, &err));
    assert_ok(tarn_parquet_writer_new(place->storage, copy.text, &source.root, NULL, &writer, &err));
    require(tarn_parquet_can_copy(writer, reader));
    /* In two row groups instead of one, so that the copy lies elsewhere than its original. */
    assert_ok(tarn_parquet_write(writer, &(tarn_slice){&source.rows, NULL, 0, 1000}, 1, &err));
    assert_ok(
        tarn_parquet_write(writer, &(tarn_slice){&source.rows, NULL, 1000, GROUP_ROWS - 1000}, 1, &err));
    assert_ok(tarn_parquet_copy(writer, reader, 1, &err));
    assert_ok(tarn_parquet_finish(writer, &(tarn_parquet_summary){0}, &err));
    outcome got = read_where(place, copy.text, "n = 120000");
    assert_int_equal(got.matches, 1);
    assert_in_range(got.rows, 1, 32768);
    tarn_parquet_writer_free(writer);
    tarn_parquet_reader_free(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_pages_that_may_match_are_read),
        cmocka_unit_test(copied_row_groups_keep_their_index),
    };
    return cmocka_run_group_tests(tests, setup, teardown);
}
