/* Cleaning under a clock that the test moves, and with storage that fails or dies at each call. */
#include <stdio.h>

#include "contract/iceberg/faulty_storage.h"
#include "contract/iceberg/fixture.h"
#include "iceberg/handle.h"

enum {
    COMMITS = 4,
    MINUTE_MS = 60 * 1000,
    ALLOCATION_STRIDE = 97,
};

static int64_t ahead_ms, allocations_left = -1;

static int64_t moved_now(void)
{
    return tarn_system_runtime.now_ms() + ahead_ms;
}

static int64_t moved_monotonic(void)
{
    return tarn_system_runtime.monotonic_ms() + ahead_ms;
}

static void *fail_once(void *block, size_t size)
{
    return allocations_left >= 0 && allocations_left-- == 0 ? NULL
                                                            : tarn_system_runtime.reallocate(block, size);
}

typedef struct trial {
    warehouse sound;
    tarn_storage *storage;
    char folder[512];
    tarn_table *table;
    rows known;
    size_t next_id;
} trial;

/* In copy-on-write mode, so that each commit but the first replaces the table's one data file. */
static void trial_init(trial *self, const scratch *disk)
{
    static int count;
    *self = (trial){.storage = disk->storage};
    ahead_ms = 0;
    snprintf(self->folder, sizeof self->folder, "%s/%d", disk->folder, count++);
    assert_ok(warehouse_init(&self->sound, disk->storage, self->folder, &err));
    self->table = create_table(&self->sound, "", TARN_COPY_ON_WRITE);
    assert_ok(try_write(self->table, 0, 500, &self->known, &err));
    commit(self->table, "state");
}

static void change(trial *self)
{
    assert_ok(try_remove(self->table, &self->known, self->next_id++, &err));
    commit(self->table, "state");
}

static void trial_dispose(trial *self)
{
    tarn_table_free(self->table);
    warehouse_dispose(&self->sound);
}

static size_t files(const trial *self, const char *suffix)
{
    return count_files(self->storage, self->folder, suffix);
}

/* Reads every snapshot, and returns how many there are. */
static size_t read_history(trial *self)
{
    tarn_table *table = open_table(&self->sound);
    const json_t *snapshots = tarn_iceberg_member(&((tarn_iceberg_table *)table)->metadata, "snapshots");
    size_t count = json_array_size(snapshots);
    assert_int_equal(count_rows(table, TARN_VIEW_COMMITTED), self->known.count);
    for (size_t i = 0; i < count; i++) {
        const json_t *snapshot = json_array_get(snapshots, i);
        assert_ok(tarn_table_travel(table, (tarn_version){.id_or_ms = tarn_snapshot_id(snapshot)}, &err));
        assert_int_equal(count_rows(table, TARN_VIEW_PAST),
                         501 - tarn_json_integer(snapshot, "sequence-number", 0));
    }
    tarn_table_free(table);
    return count;
}

/* As a new process would, keeping two snapshots. */
static tarn_status try_clean(const trial *self, tarn_storage *storage)
{
    tarn_cleaning cleaning = tarn_cleaning_defaults(TARN_CLEAN_ALL);
    warehouse place;
    tarn_table *table = NULL;
    tarn_error err;
    cleaning.keep_versions = 2;
    tarn_status rc = warehouse_init(&place, storage, self->folder, &err);
    if (rc == TARN_OK)
        rc = tarn_format_open(place.format, &place.name, TARN_MODE_DEFAULT, &table, &err);
    if (rc == TARN_OK)
        rc = tarn_table_clean(table, &cleaning, NULL, &err);
    tarn_table_free(table);
    warehouse_dispose(&place);
    return rc;
}

static void clean_after(trial *self, int64_t wait_ms)
{
    ahead_ms += wait_ms;
    assert_int_equal(try_clean(self, self->storage), TARN_OK);
}

static void prepare(trial *self, const scratch *disk, bool is_due)
{
    trial_init(self, disk);
    for (int i = 1; i < COMMITS; i++)
        change(self);
    if (is_due) {
        clean_after(self, 0);
        ahead_ms += 61 * MINUTE_MS;
    }
}

/* Whatever happened, data files get their hour, and are gone after it without having to become orphans. */
static void finish(trial *self, bool was_due)
{
    read_history(self);
    clean_after(self, 0);
    assert_int_equal(files(self, ".parquet"), was_due ? 2 : COMMITS);
    clean_after(self, 59 * MINUTE_MS);
    assert_int_equal(files(self, ".parquet"), was_due ? 2 : COMMITS);
    clean_after(self, 2 * MINUTE_MS);
    assert_int_equal(read_history(self), 2);
    assert_int_equal(files(self, ".parquet"), 2);
    assert_int_equal(files(self, ".avro"), 4);
    assert_int_equal(files(self, ".json"), files(self, ".metadata.json"));
    trial_dispose(self);
}

static void a_later_cleaning_finishes_a_failed_one(void **state)
{
    static const struct {
        const char *name;
        bool is_due, after_effect, lasts;
    } cases[] = {
        {"expiry dies", false, true, true},
        {"a call of expiry fails", false, false, false},
        {"expiry loses a reply", false, true, false},
        {"removal dies", true, true, true},
        {"a call of removal fails", true, false, false},
    };
    const scratch *disk = *state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        size_t failures = 0;
        for (int64_t call = 0, left = -1; left < 0; call++) {
            faulty_storage storage = faulty_storage_over(disk->storage);
            trial self;
            prepare(&self, disk, cases[i].is_due);
            storage.calls_left = call;
            storage.after_effect = cases[i].after_effect;
            storage.lasts = cases[i].lasts;
            failures += try_clean(&self, &storage.base) != TARN_OK;
            left = storage.calls_left;
            finish(&self, cases[i].is_due);
        }
        if (failures < 20)
            fail_msg("%s: only %zu calls failed it", cases[i].name, failures);
    }
}

static void a_failed_allocation_loses_nothing(void **state)
{
    const scratch *disk = *state;
    bool has_failed = true;
    for (int64_t allocation = 0; has_failed; allocation += ALLOCATION_STRIDE) {
        trial self;
        prepare(&self, disk, false);
        allocations_left = allocation;
        try_clean(&self, disk->storage);
        has_failed = allocations_left < 0;
        allocations_left = -1;
        finish(&self, false);
    }
}

static void follow_routine(trial *self, tarn_cleaning_pace pace)
{
    const tarn_cleaning cleaning = tarn_cleaning_defaults(pace);
    assert_ok(tarn_table_clean(self->table, &cleaning, NULL, &err));
}

static void the_routine_keeps_200_snapshots_and_a_tag_for_each_day_of_a_week(void **state)
{
    trial self;
    trial_init(&self, *state);
    /* From noon, so that no day ends while the test runs. */
    ahead_ms = TARN_DAY_MS * 3 / 2 - tarn_now_ms() % TARN_DAY_MS;
    for (int day = 0; day < 10; day++) {
        ahead_ms += TARN_DAY_MS;
        for (int i = 0; i < (day < 9 ? 3 : 230); i++) {
            change(&self);
            follow_routine(&self, TARN_CLEAN_ROUTINE);
        }
    }
    ahead_ms += MINUTE_MS;
    follow_routine(&self, TARN_CLEAN_PARTING);
    assert_int_equal(read_history(&self), 200 + 7);
    assert_int_equal(files(&self, ".parquet"), 1 + 9 * 3 + 230);

    /* The table is idle from here on. */
    ahead_ms += 61 * MINUTE_MS;
    follow_routine(&self, TARN_CLEAN_ROUTINE);
    assert_int_equal(files(&self, ".parquet"), 200 + 7);
    assert_int_equal(files(&self, ".avro"), 2 * (200 + 7));
    ahead_ms += 7 * TARN_DAY_MS;
    follow_routine(&self, TARN_CLEAN_ROUTINE);
    assert_int_equal(read_history(&self), 200);
    trial_dispose(&self);
}

static struct {
    trial *trial;
    tarn_storage *inner;
    int64_t snapshot_id;
} rival;

/* The note is the last thing that a cleaning writes before it commits. */
static tarn_status tag_then_replace(tarn_storage *storage, const char *uri, tarn_bytes data, tarn_error *err)
{
    (void)storage;
    if (rival.trial) {
        const tarn_ref_change tag = {"late", .creates = true, .has_version = true,
                                     .version = rival.snapshot_id};
        tarn_table *table = rival.trial->table;
        rival.trial = NULL;
        require(tarn_table_amend(table, &(tarn_amendment){TARN_AMEND_REF, .ref = tag}, err) == TARN_OK);
        require(tarn_table_commit_metadata(table, err) == TARN_OK);
    }
    return tarn_storage_replace(rival.inner, uri, data, err);
}

static void a_tag_that_comes_during_expiry_keeps_its_snapshot(void **state)
{
    const scratch *disk = *state;
    faulty_storage storage = faulty_storage_over(disk->storage);
    tarn_storage_ops ops = *storage.base.ops;
    trial self;
    trial_init(&self, disk);
    rival.snapshot_id = tarn_snapshot_id(((tarn_iceberg_table *)self.table)->metadata.snapshot);
    for (int i = 1; i < COMMITS; i++)
        change(&self);
    rival.trial = &self;
    rival.inner = disk->storage;
    ops.replace = tag_then_replace;
    storage.base.ops = &ops;
    assert_int_equal(try_clean(&self, &storage.base), TARN_OK);
    clean_after(&self, 61 * MINUTE_MS);
    assert_int_equal(read_history(&self), 3);
    assert_int_equal(files(&self, ".parquet"), 3);
    trial_dispose(&self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_later_cleaning_finishes_a_failed_one),
        cmocka_unit_test(a_failed_allocation_loses_nothing),
        cmocka_unit_test(the_routine_keeps_200_snapshots_and_a_tag_for_each_day_of_a_week),
        cmocka_unit_test(a_tag_that_comes_during_expiry_keeps_its_snapshot),
    };
    static tarn_runtime runtime;
    runtime = tarn_system_runtime;
    runtime.now_ms = moved_now;
    runtime.monotonic_ms = moved_monotonic;
    runtime.reallocate = fail_once;
    tarn_runtime_install(&runtime);
    tarn_runtime_limit(1, tarn_memory_limit());
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
