/* Compactions that other commits overtake, and that meet faults. The rows must be those of a table that was
 * never compacted. */
#include "contract/iceberg/faulty_storage.h"
#include "contract/iceberg/fixture.h"
#include "table/compaction.h"

enum {
    FILES = 4,
    FILE_ROWS = 30,
    ROWS = FILES * FILE_ROWS,
};

typedef struct writing {
    const char *name, *version;
    tarn_write_mode mode;
    bool is_sorted;
} writing;

static const writing writings[] = {
    {"delete files", "2", TARN_MERGE_ON_READ, false}, {"sorted", "2", TARN_MERGE_ON_READ, true},
    {"vectors", "3", TARN_MERGE_ON_READ, false},      {"copy on write", "2", TARN_COPY_ON_WRITE, false},
    {"both sorted", "3", TARN_COPY_ON_WRITE, true},
};

static const atomic_bool never, at_once = true; /* When a job is cancelled. */

typedef struct trial {
    const scratch *disk;
    char *folder;
    warehouse place;
    tarn_table *table;
    rows known;
    int64_t before_deletes; /* A snapshot. */
} trial;

static void remove_every(tarn_table *table, rows *model, size_t first, size_t end, size_t step)
{
    rows found;
    assert_ok(try_scan(table, TARN_VIEW_STAGED, &found, &err));
    memcpy(model->at, found.at, sizeof found.at);
    for (size_t id = first; id < end; id += step)
        if (model->live[id])
            assert_ok(try_remove(table, model, id, &err));
    commit(table, NULL);
}

static void trial_init(trial *self, const scratch *disk, writing how)
{
    static int count;
    *self = (trial){disk, .folder = tarn_sprintf("%s/%d", disk->folder, count++)};
    assert_ok(warehouse_init(&self->place, disk->storage, self->folder, &err));
    self->table = create_table(&self->place, "", how.mode);
    assert_ok(tarn_table_set_property(self->table, "format-version", how.version, &err));
    for (size_t i = 0; i < FILES; i++) {
        assert_ok(try_write(self->table, i * FILE_ROWS, FILE_ROWS, &self->known, &err));
        self->before_deletes = commit(self->table, "state").version;
    }
    remove_every(self->table, &self->known, 1, ROWS, 7);
    remove_every(self->table, &self->known, 2, ROWS, 11);
    if (!how.is_sorted)
        return;
    tarn_sort_field by_part = {.source_id = 2, .descending = true};
    assert_ok(
        tarn_table_amend(self->table, &(tarn_amendment){TARN_AMEND_ORDER, .order = {&by_part, 1}}, &err));
    assert_ok(tarn_table_commit_metadata(self->table, &err));
}

static void trial_dispose(trial *self)
{
    tarn_table_free(self->table);
    warehouse_dispose(&self->place);
    tarn_free(self->folder);
    self->folder = NULL;
}

/* Of the first data files, and of all delete files. */
static tarn_status try_plan(tarn_table *table, size_t data_files, tarn_compaction **out, tarn_error *err)
{
    tarn_survey survey = {0};
    tarn_status rc = tarn_table_survey(table, &survey, err);
    if (rc == TARN_OK) {
        const tarn_file_group groups[] = {{survey.files, data_files},
                                          {survey.files + FILES, survey.count - FILES}};
        rc = tarn_table_plan_compaction(table, groups + (data_files == 0),
                                        (data_files > 0) + (groups[1].count > 0), out, err);
    }
    tarn_survey_dispose(&survey);
    return rc;
}

static void expect_rows(const char *name, tarn_table *table, const rows *model)
{
    rows found;
    const char *state = NULL;
    assert_ok(try_scan(table, TARN_VIEW_COMMITTED, &found, &err));
    if (memcmp(found.live, model->live, sizeof found.live) != 0)
        fail_msg("%s: %zu rows, where %zu others were wanted", name, found.count, model->count);
    assert_ok(tarn_table_state(table, &state, &err));
    assert_string_equal(state, "state");
}

static void expect_stored_rows(const char *name, trial *self)
{
    tarn_table *table = open_table(&self->place);
    expect_rows(name, table, &self->known);
    tarn_table_free(table);
}

static void nothing(trial *self)
{
    (void)self;
}

static void own_deletes(trial *self)
{
    remove_every(self->table, &self->known, 0, ROWS, 5);
    remove_every(self->table, &self->known, 3, ROWS, 4);
}

static void own_emptying(trial *self)
{
    remove_every(self->table, &self->known, FILE_ROWS, ROWS, 3);
    remove_every(self->table, &self->known, FILE_ROWS, (size_t)2 * FILE_ROWS, 1);
}

static void own_truncate(trial *self)
{
    assert_ok(tarn_table_truncate(self->table, &err));
    commit(self->table, NULL);
    self->known = (rows){0};
}

static void own_retyping(trial *self)
{
    assert_ok(try_retype(self->table, AMOUNT, TARN_DOUBLE, &err));
    commit(self->table, NULL);
}

static void rival_rows(trial *self)
{
    tarn_table *rival = open_table(&self->place);
    assert_ok(try_write(rival, ROWS, 5, &self->known, &err));
    commit(rival, NULL);
    tarn_table_free(rival);
}

static void rival_deletes(trial *self)
{
    tarn_table *rival = open_table(&self->place);
    remove_every(rival, &self->known, 0, ROWS, 6);
    tarn_table_free(rival);
}

static void rival_compaction(trial *self)
{
    tarn_table *rival = open_table(&self->place);
    tarn_compaction *job = NULL;
    assert_ok(try_plan(rival, 2, &job, &err));
    assert_ok(tarn_compaction_run(job, &never, &err));
    assert_ok(tarn_table_land(rival, job, &(tarn_compaction_report){0}, &err));
    tarn_compaction_free(job);
    tarn_table_free(rival);
}

static void rival_rollback(trial *self)
{
    tarn_table *rival = open_table(&self->place);
    const tarn_amendment back = {TARN_AMEND_ROLL_BACK, .version = {.id_or_ms = self->before_deletes}};
    assert_ok(tarn_table_amend(rival, &back, &err));
    assert_ok(tarn_table_commit_metadata(rival, &err));
    tarn_table_free(rival);
    memset(self->known.live, true, ROWS);
}

typedef struct race {
    const char *name;
    void (*meanwhile)(trial *self);
    bool lands_beside_deletes, lands_beside_rewrites;
} race;

static void run_race(const scratch *disk, writing how, race with, size_t data_files)
{
    trial self;
    tarn_compaction *job = NULL;
    tarn_compaction_report report;
    tarn_error why;
    char *name = tarn_sprintf("%s, %s, %zu data files", how.name, with.name, data_files);
    trial_init(&self, disk, how);
    assert_ok(try_plan(self.table, data_files, &job, &err));
    with.meanwhile(&self);
    size_t files_before = count_files(disk->storage, self.folder, "");
    assert_ok(tarn_compaction_run(job, &never, &err));
    if (tarn_table_land(self.table, job, &report, &why) != TARN_OK) {
        assert_int_equal(why.status, TARN_CONFLICT);
        assert_ok(tarn_table_refresh(self.table, &(bool){false}, &err));
        assert_ok(tarn_table_land(self.table, job, &report, &err));
    }
    tarn_compaction_free(job);
    bool lands = how.mode == TARN_COPY_ON_WRITE ? with.lands_beside_rewrites : with.lands_beside_deletes;
    if ((data_files > 0 ? report.data_files_added : report.change_files_added) != lands)
        fail_msg("%s: %d groups landed", name, (int)report.groups);
    if (report.groups == 0)
        assert_int_equal(count_files(disk->storage, self.folder, ""), files_before);
    if (how.mode == TARN_COPY_ON_WRITE)
        assert_int_equal(report.change_files_added, 0);
    expect_rows(name, self.table, &self.known);
    expect_stored_rows(name, &self);
    remove_every(self.table, &self.known, 0, ROWS, 2);
    expect_stored_rows(name, &self);
    trial_dispose(&self);
    tarn_free(name);
}

static void what_happens_meanwhile_is_kept(void **state)
{
    static const race races[] = {
        {"nothing", nothing, true, true},
        {"own deletes", own_deletes, true, true},
        {"a file emptied", own_emptying, true, true},
        {"truncate", own_truncate, false, false},
        {"retyping", own_retyping, false, false},
        {"another's rows", rival_rows, true, true},
        {"another's deletes", rival_deletes, true, false},
        {"another's compaction", rival_compaction, false, false},
        {"rollback", rival_rollback, false, false},
    };
    for (size_t r = 0; r < TARN_COUNT(races); r++) {
        for (size_t w = 0; w < TARN_COUNT(writings); w++)
            run_race(*state, writings[w], races[r], FILES - 1);
        run_race(*state, writings[0], races[r], 0);
    }
}

static void a_cancelled_job_leaves_no_file(void **state)
{
    trial self;
    tarn_compaction *job = NULL;
    trial_init(&self, *state, writings[0]);
    size_t files_before = count_files(self.disk->storage, self.folder, "");
    assert_ok(try_plan(self.table, FILES, &job, &err));
    assert_int_equal(tarn_compaction_run(job, &at_once, &(tarn_error){0}), TARN_INVALID);
    tarn_compaction_free(job);
    assert_int_equal(count_files(self.disk->storage, self.folder, ""), files_before);
    trial_dispose(&self);
}

static tarn_status try_compact(tarn_table *table, tarn_error *err)
{
    tarn_compaction *job = NULL;
    tarn_status rc = try_plan(table, FILES - 1, &job, err);
    if (rc == TARN_OK)
        rc = tarn_compaction_run(job, &never, err);
    if (rc == TARN_OK)
        rc = tarn_table_land(table, job, &(tarn_compaction_report){0}, err);
    tarn_compaction_free(job);
    return rc;
}

static void fail_each_call(const scratch *disk, writing how, bool after_effect)
{
    trial self;
    size_t failures = 0;
    trial_init(&self, disk, how);
    size_t files_before = count_files(disk->storage, self.folder, "");
    for (tarn_status rc = TARN_IO; rc != TARN_OK; failures++) {
        faulty_storage storage = faulty_storage_over(disk->storage);
        warehouse place;
        tarn_error why;
        assert_ok(warehouse_init(&place, &storage.base, self.folder, &err));
        tarn_table *table = open_table(&place);
        storage.calls_left = (int64_t)failures;
        storage.after_effect = after_effect;
        if ((rc = try_compact(table, &why)) != TARN_OK) {
            assert_non_null(strstr(why.message, FAULT_CAUSE));
            assert_int_equal(count_files(disk->storage, self.folder, ""), files_before);
        }
        storage.calls_left = INT64_MAX;
        expect_rows(how.name, table, &self.known);
        expect_stored_rows(how.name, &self);
        tarn_table_free(table);
        warehouse_dispose(&place);
    }
    assert_true(failures > 15);
    trial_dispose(&self);
}

static void storage_faults_leave_the_table_and_the_handle_whole(void **state)
{
    for (size_t i = 0; i < TARN_COUNT(writings); i++)
        fail_each_call(*state, writings[i], i % 2);
}

static int64_t allocations_left;

static void *fail_once(void *block, size_t size)
{
    return allocations_left-- == 0 ? NULL : tarn_system_runtime.reallocate(block, size);
}

/* The later ones are mostly of JSON values, and fail alike. */
static void failed_allocations_leave_the_table_whole(void **state)
{
    tarn_runtime failing = tarn_system_runtime;
    failing.reallocate = fail_once;
    for (size_t i = 0; i < 3; i++) {
        trial self = {0};
        allocations_left = -1;
        for (int64_t allocation = (int64_t)i; allocations_left < 0; allocation += 3 + allocation / 16) {
            if (!self.folder)
                trial_init(&self, *state, writings[i]);
            tarn_table *table = open_table(&self.place);
            size_t files_before = count_files(self.disk->storage, self.folder, "");
            allocations_left = allocation;
            tarn_runtime_install(&failing);
            tarn_status rc = try_compact(table, &(tarn_error){0});
            tarn_runtime_install(&tarn_system_runtime);
            tarn_table_free(table);
            expect_stored_rows(writings[i].name, &self);
            if (rc == TARN_OK || count_files(self.disk->storage, self.folder, "") != files_before)
                trial_dispose(&self);
        }
        assert_null(self.folder);
    }
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, scratch_setup, scratch_teardown)
    const struct CMUnitTest tests[] = {
        TEST(what_happens_meanwhile_is_kept),
        TEST(a_cancelled_job_leaves_no_file),
        TEST(storage_faults_leave_the_table_and_the_handle_whole),
        TEST(failed_allocations_leave_the_table_whole),
    };
    tarn_runtime_limit(1, tarn_memory_limit());
    return cmocka_run_group_tests(tests, NULL, NULL);
}
