/* Landings whose moment an ingest cannot be made to meet. */
#include <glob.h>
#include <inttypes.h>

#include "contract/iceberg/fixture.h"
#include "hudi/hudi.h"
#include "table/compaction.h"

enum {
    FIRST_ROWS = 10,
    UPDATES = 400,
    ROUNDS = 4,
    SMALL_MEMORY = 1 << 20, /* Holds the keys of one round, but not of all. */
};

static tarn_table *start(warehouse *place, const scratch *disk, tarn_write_mode mode, rows *known)
{
    assert_ok(tarn_table_name_parse("db.t", &place->name, &err));
    assert_ok(tarn_hudi_new(disk->storage, disk->folder, true, &place->format, &err));
    tarn_table *table = create_table(place, "", mode);
    assert_ok(tarn_table_identify(table, &(tarn_identity){{1}, .key_count = 1}, &err));
    assert_ok(try_write(table, 0, FIRST_ROWS, known, &err));
    commit(table, NULL);
    assert_ok(try_remove(table, known, 0, &err));
    commit(table, NULL);
    return table;
}

static tarn_compaction *compact_last_group(tarn_table *table)
{
    static const atomic_bool never;
    tarn_survey survey = {0};
    tarn_compaction *job = NULL;
    assert_ok(tarn_table_survey(table, &survey, &err));
    require(survey.count > 0);
    assert_ok(tarn_table_plan_compaction(table, &(tarn_file_group){&survey.files[survey.count - 1], 1}, 1,
                                         &job, &err));
    tarn_survey_dispose(&survey);
    assert_ok(tarn_compaction_run(job, &never, &err));
    return job;
}

static void a_deleted_key_goes_back_to_its_group_after_a_landing_that_is_short_of_memory(void **state)
{
    warehouse place = {0};
    rows known = {0};
    tarn_compaction_report report;
    tarn_survey survey = {0};
    size_t memory = tarn_memory_limit();
    tarn_table *table = start(&place, *state, TARN_MERGE_ON_READ, &known);
    assert_ok(try_write(table, FIRST_ROWS, (size_t)ROUNDS * UPDATES, &known, &err));
    commit(table, NULL);
    tarn_compaction *job = compact_last_group(table);
    tarn_runtime_limit(0, SMALL_MEMORY);
    for (size_t round = 0, first = FIRST_ROWS; round < ROUNDS; round++, first += UPDATES) {
        for (size_t id = first; id < first + UPDATES; id++)
            assert_ok(try_remove(table, &known, id, &err));
        assert_ok(try_write(table, first, UPDATES, &known, &err));
        commit(table, NULL);
    }
    assert_ok(tarn_table_land(table, job, &report, &err));
    tarn_runtime_limit(0, memory);
    assert_int_equal(report.groups, 1);
    assert_int_equal(report.change_files_added, 0);

    assert_ok(try_write(table, 0, 1, &known, &err));
    commit(table, NULL);
    assert_ok(tarn_table_survey(table, &survey, &err));
    require(survey.count == 2);
    assert_int_equal(survey.files[0].log_files, 2);
    tarn_survey_dispose(&survey);
    tarn_compaction_free(job);
    tarn_table_free(table);
    tarn_format_free(place.format);
}

static void backdate_text(char *text, const char *time)
{
    while ((text = strstr(text, time)))
        *text = '1';
}

/* Moves a commit back by a thousand years, which hides its files behind those that it built on. */
static void backdate(const scratch *disk, int64_t version)
{
    char *time = tarn_sprintf("%" PRId64, version);
    char *data = tarn_sprintf("%s/db/t/*%s*", disk->folder, time);
    char *instants = tarn_sprintf("%s/db/t/.hoodie/%s.*", disk->folder, time);
    glob_t found;
    require(time && data && instants && glob(data, 0, NULL, &found) == 0);
    size_t data_count = found.gl_pathc;
    require(glob(instants, GLOB_APPEND, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *path = found.gl_pathv[i];
        tarn_buf contents = {0};
        assert_ok(tarn_storage_get(disk->storage, path, &contents, &err));
        assert_ok(tarn_storage_remove(disk->storage, path, &err));
        backdate_text(path, time);
        if (i >= data_count && contents.size > 0)
            backdate_text((char *)tarn_buf_string(&contents), time);
        assert_ok(tarn_storage_create(disk->storage, path, tarn_buf_bytes(&contents), &err));
        tarn_buf_dispose(&contents);
    }
    globfree(&found);
    tarn_free(instants);
    tarn_free(data);
    tarn_free(time);
}

static void a_write_that_its_early_time_hides_wins_over_a_compaction(void **state)
{
    warehouse place = {0};
    rows known = {0}, found;
    tarn_compaction_report report;
    bool rows_changed;
    tarn_table *table = start(&place, *state, TARN_COPY_ON_WRITE, &known), *other = open_table(&place);
    tarn_compaction *job = compact_last_group(table);
    assert_ok(try_scan(other, TARN_VIEW_COMMITTED, &known, &err));
    assert_ok(try_remove(other, &known, 1, &err));
    backdate(*state, commit(other, NULL).version);
    tarn_table_free(other);

    assert_fails(tarn_table_land(table, job, &report, &err), TARN_CONFLICT, "another writer");
    assert_ok(tarn_table_refresh(table, &rows_changed, &err));
    assert_ok(tarn_table_land(table, job, &report, &err));
    assert_ok(try_scan(table, TARN_VIEW_COMMITTED, &found, &err));
    assert_memory_equal(found.live, known.live, sizeof found.live);
    tarn_compaction_free(job);
    tarn_table_free(table);
    tarn_format_free(place.format);
}

static void a_survey_that_fails_leaves_the_handle_its_rows(void **state)
{
    const scratch *disk = *state;
    warehouse place = {0};
    rows known = {0}, found;
    tarn_survey survey = {0};
    tarn_table_free(start(&place, disk, TARN_COPY_ON_WRITE, &known));
    tarn_table *table = open_table(&place);
    char *obstacle = tarn_sprintf("%s/db/t/f0-0_0-0-0_20240506090000000.orc", disk->folder);
    require(obstacle);

    assert_ok(tarn_storage_create(disk->storage, obstacle, tarn_bytes_of("x"), &err));
    assert_fails(tarn_table_survey(table, &survey, &err), TARN_UNSUPPORTED, "other than Parquet");
    assert_ok(tarn_storage_remove(disk->storage, obstacle, &err));
    assert_ok(try_scan(table, TARN_VIEW_COMMITTED, &found, &err));
    assert_memory_equal(found.live, known.live, sizeof found.live);
    tarn_free(obstacle);
    tarn_survey_dispose(&survey);
    tarn_table_free(table);
    tarn_format_free(place.format);
}

static void a_group_that_was_truncated_after_a_delete_can_be_compacted(void **state)
{
    warehouse place = {0};
    rows known = {0}, found;
    tarn_compaction_report report;
    tarn_table *table = start(&place, *state, TARN_COPY_ON_WRITE, &known);
    assert_ok(tarn_table_truncate(table, &err));
    memset(known.live, 0, sizeof known.live);
    assert_ok(try_write(table, FIRST_ROWS, FIRST_ROWS, &known, &err));
    commit(table, NULL);
    tarn_compaction *job = compact_last_group(table);

    assert_ok(tarn_table_land(table, job, &report, &err));
    assert_int_equal(report.groups, 1);
    assert_ok(try_scan(table, TARN_VIEW_COMMITTED, &found, &err));
    assert_memory_equal(found.live, known.live, sizeof found.live);
    tarn_compaction_free(job);
    tarn_table_free(table);
    tarn_format_free(place.format);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(
            a_deleted_key_goes_back_to_its_group_after_a_landing_that_is_short_of_memory, scratch_setup,
            scratch_teardown),
        cmocka_unit_test_setup_teardown(a_write_that_its_early_time_hides_wins_over_a_compaction,
                                        scratch_setup, scratch_teardown),
        cmocka_unit_test_setup_teardown(a_survey_that_fails_leaves_the_handle_its_rows, scratch_setup,
                                        scratch_teardown),
        cmocka_unit_test_setup_teardown(a_group_that_was_truncated_after_a_delete_can_be_compacted,
                                        scratch_setup, scratch_teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
