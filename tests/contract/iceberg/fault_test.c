/* Fails each storage call, and allocations, of a writer's run. The table must then be as it was or as the run
 * meant it to be, and what the writer was told must be true. */
#include "contract/iceberg/faulty_storage.h"
#include "contract/iceberg/fixture.h"

enum {
    ROWS_BEFORE = 11,
    ROWS_AFTER = 15,
    ALLOCATION_STRIDE = 23, /* Most allocations are of JSON values, and fail alike. */
};

typedef struct writing {
    tarn_write_mode mode;
    const char *version_before, *version_after;
} writing;

static const writing writings[] = {
    {TARN_MERGE_ON_READ, "2", "2"}, {TARN_COPY_ON_WRITE, "2", "2"}, {TARN_MERGE_ON_READ, "3", "3"},
    {TARN_COPY_ON_WRITE, "3", "3"}, {TARN_MERGE_ON_READ, "2", "3"},
};

typedef struct trial {
    const scratch *disk;
    char *folder;
    warehouse sound;
    writing how;
    size_t files_before;
} trial;

static void trial_init(trial *self, const scratch *disk, writing how)
{
    static int count;
    rows known = {0};
    *self = (trial){disk, tarn_sprintf("%s/%d", disk->folder, count++), .how = how};
    require(self->folder);
    assert_ok(warehouse_init(&self->sound, disk->storage, self->folder, &err));
    tarn_table *table = create_table(&self->sound, "bucket(2, id)", TARN_MERGE_ON_READ);
    assert_ok(tarn_table_set_property(table, "format-version", how.version_before, &err));
    assert_ok(try_write(table, 0, ROWS_BEFORE + 1, &known, &err));
    assert_ok(try_remove(table, &known, 0, &err));
    commit(table, "before");
    tarn_table_free(table);
    self->files_before = count_files(disk->storage, self->folder, "");
}

static void trial_dispose(trial *self)
{
    warehouse_dispose(&self->sound);
    tarn_free(self->folder);
    self->folder = NULL;
}

static tarn_status stage_changes(tarn_table *table, tarn_write_mode mode, tarn_error *err)
{
    rows known = {0};
    const tarn_value one = tarn_value_integer(TARN_LONG, 1);
    const tarn_predicate filter = {TARN_IN, table->schema.root.children[ID].id, .literals = &one, .count = 1};
    const tarn_scan scan = {TARN_VIEW_COMMITTED, &table->schema.root, note_rows, &known, .filter = &filter};
    tarn_status rc = tarn_table_scan(table, &scan, err);
    if (rc == TARN_OK)
        rc = try_write(table, 20, 6, &known, err);
    if (rc == TARN_OK)
        rc = try_remove(table, &known, 1, err);
    if (rc == TARN_OK)
        rc = try_remove(table, &known, 20, err);
    return rc == TARN_OK && mode == TARN_COPY_ON_WRITE ? try_retype(table, AMOUNT, TARN_DOUBLE, err) : rc;
}

static tarn_status run_writer(const trial *self, tarn_storage *storage, tarn_error *err)
{
    warehouse place;
    tarn_table *table = NULL;
    tarn_status rc = warehouse_init(&place, storage, self->folder, err);
    if (rc == TARN_OK)
        rc = tarn_format_open(place.format, &place.name, self->how.mode, &table, err);
    if (rc == TARN_OK)
        rc = tarn_table_set_property(table, "format-version", self->how.version_after, err);
    if (rc == TARN_OK)
        rc = stage_changes(table, self->how.mode, err);
    if (rc == TARN_OK)
        rc = tarn_table_commit(table, "after", &(tarn_commit_report){0}, err);
    tarn_table_free(table);
    warehouse_dispose(&place);
    return rc;
}

/* Returns whether the commit landed. */
static bool check_table(trial *self, tarn_status reported)
{
    const char *state = NULL;
    tarn_table *table = open_table(&self->sound);
    assert_ok(tarn_table_state(table, &state, &err));
    bool landed = strcmp(state, "after") == 0;
    assert_int_equal(count_rows(table, TARN_VIEW_COMMITTED), landed ? ROWS_AFTER : ROWS_BEFORE);
    assert_true(reported == TARN_COMMIT_UNKNOWN || landed == (reported == TARN_OK));
    tarn_table_free(table);
    return landed;
}

static void fail_each_call(const scratch *disk, writing how, bool after_effect, bool lasts)
{
    trial self = {0};
    size_t failures = 0, doubts = 0;
    for (int64_t call = 0, left = -1; left < 0; call++) {
        faulty_storage storage = faulty_storage_over(disk->storage);
        tarn_error err = {0};
        if (!self.folder)
            trial_init(&self, disk, how);
        storage.calls_left = call;
        storage.after_effect = after_effect;
        storage.lasts = lasts;
        tarn_status rc = run_writer(&self, &storage.base, &err);
        left = storage.calls_left;
        failures += rc != TARN_OK;
        doubts += rc == TARN_COMMIT_UNKNOWN;
        if (rc != TARN_OK && !strstr(err.message, FAULT_CAUSE))
            fail_msg("call %d: \"%s\" does not name the cause", (int)call, err.message);
        if (check_table(&self, rc))
            trial_dispose(&self);
        else if (!lasts)
            assert_int_equal(count_files(disk->storage, self.folder, ""), self.files_before);
    }
    assert_true(failures > 15);
    /* Doubt is left only if storage dies at the look that confirms a version, or just after creating it. */
    assert_int_equal(doubts, lasts ? 1 + after_effect : 0);
    assert_null(self.folder);
}

static void storage_faults_leave_the_table_whole(void **state)
{
    for (size_t i = 0; i < TARN_COUNT(writings); i++)
        for (int kind = 0; kind < 4; kind++)
            fail_each_call(*state, writings[i], kind % 2, kind / 2);
}

static int64_t allocations_left;

static void *fail_once(void *block, size_t size)
{
    return allocations_left-- == 0 ? NULL : tarn_system_runtime.reallocate(block, size);
}

static void failed_allocations_leave_the_table_whole(void **state)
{
    const scratch *disk = *state;
    tarn_runtime failing = tarn_system_runtime;
    failing.reallocate = fail_once;
    for (size_t i = 0; i < TARN_COUNT(writings); i++) {
        trial self = {0};
        allocations_left = -1;
        for (int64_t allocation = (int64_t)i; allocations_left < 0; allocation += ALLOCATION_STRIDE) {
            if (!self.folder)
                trial_init(&self, disk, writings[i]);
            allocations_left = allocation;
            tarn_runtime_install(&failing);
            tarn_status rc = run_writer(&self, disk->storage, &(tarn_error){0});
            tarn_runtime_install(&tarn_system_runtime);
            if (check_table(&self, rc))
                trial_dispose(&self);
        }
        assert_null(self.folder);
    }
}

static trial *overtaken;

static void commit_on_top(void)
{
    tarn_table *rival = open_table(&overtaken->sound);
    assert_ok(try_write(rival, 100, 1, NULL, &err));
    commit(rival, "rival");
    tarn_table_free(rival);
}

static tarn_status create_and_lose_the_reply(tarn_storage *storage, const char *uri, tarn_bytes data,
                                             tarn_error *err)
{
    faulty_storage *self = (faulty_storage *)storage;
    if (self->on_fault && self->calls_left > 0)
        self->calls_left = 0;
    return faulty_create(storage, uri, data, err);
}

static void a_lost_reply_is_found_behind_a_later_commit(void **state)
{
    const scratch *disk = *state;
    faulty_storage storage = faulty_storage_over(disk->storage);
    tarn_storage_ops ops = *storage.base.ops;
    warehouse place;
    trial self;
    bool changed = false;
    trial_init(overtaken = &self, disk, writings[0]);
    ops.create = create_and_lose_the_reply;
    storage.base.ops = &ops;
    storage.after_effect = true;
    storage.on_fault = commit_on_top;
    assert_ok(warehouse_init(&place, &storage.base, self.folder, &err));
    tarn_table *table = open_table(&place);
    assert_ok(stage_changes(table, TARN_MERGE_ON_READ, &err));
    commit(table, "after");
    assert_int_equal(count_rows(table, TARN_VIEW_COMMITTED), ROWS_AFTER);
    assert_fails(tarn_table_commit(table, "next", &(tarn_commit_report){0}, &err), TARN_CONFLICT, "");
    assert_ok(tarn_table_refresh(table, &changed, &err));
    assert_true(changed);
    assert_int_equal(count_rows(table, TARN_VIEW_COMMITTED), ROWS_AFTER + 1);
    tarn_table_free(table);
    warehouse_dispose(&place);
    trial_dispose(&self);
    overtaken = NULL;
}

/* What another writer does between a commit's look at the table and the creation of its version. */
typedef struct race {
    const char *name;
    bool table_exists;
    const char *our_codec;
    size_t rival_commits; /* Each removes all but the two newest versions. */
    tarn_status want;
} race;

typedef struct stalling_storage {
    faulty_storage base;
    warehouse *rivals;
    const race *race;
} stalling_storage;

static tarn_table *open_or_create(warehouse *place, bool exists)
{
    return exists ? open_table(place) : create_table(place, "", TARN_MODE_DEFAULT);
}

static tarn_status create_late(tarn_storage *storage, const char *uri, tarn_bytes data, tarn_error *outcome)
{
    const stalling_storage *self = (stalling_storage *)storage;
    tarn_table *rival = open_or_create(self->rivals, self->race->table_exists);
    assert_ok(tarn_table_set_property(rival, "write.metadata.delete-after-commit.enabled", "true", &err));
    assert_ok(tarn_table_set_property(rival, "write.metadata.previous-versions-max", "1", &err));
    for (size_t id = 0; id < self->race->rival_commits; id++) {
        assert_ok(try_write(rival, id, 1, NULL, &err));
        commit(rival, "rival");
    }
    tarn_table_free(rival);
    return faulty_create(storage, uri, data, outcome);
}

static void run_race(const scratch *disk, const race *which)
{
    char *folder = tarn_sprintf("%s/%s", disk->folder, which->name);
    warehouse sound, slow;
    stalling_storage storage = {faulty_storage_over(disk->storage), &sound, which};
    tarn_storage_ops ops = *storage.base.base.ops;
    rows found;
    ops.create = create_late;
    storage.base.base.ops = &ops;
    require(folder);
    assert_ok(warehouse_init(&sound, disk->storage, folder, &err));
    assert_ok(warehouse_init(&slow, &storage.base.base, folder, &err));
    if (which->table_exists) {
        tarn_table *empty = create_table(&sound, "", TARN_MODE_DEFAULT);
        commit(empty, NULL);
        tarn_table_free(empty);
    }
    tarn_table *table = open_or_create(&slow, which->table_exists);
    assert_ok(tarn_table_set_property(table, "write.metadata.compression-codec", which->our_codec, &err));
    assert_ok(try_write(table, 100, 1, NULL, &err));
    tarn_status rc = tarn_table_commit(table, "ours", &(tarn_commit_report){0}, &(tarn_error){0});
    read_afresh(&sound, &found);
    if (rc != which->want || found.count != which->rival_commits || found.live[100])
        fail_msg("%s: status %d, and %zu rows", which->name, rc, found.count);
    tarn_table_free(table);
    warehouse_dispose(&slow);
    warehouse_dispose(&sound);
    tarn_free(folder);
}

static void a_stalled_commit_never_wins_too(void **state)
{
    static const race cases[] = {
        {"same name", true, "none", 1, TARN_CONFLICT},
        {"change of codec", true, "gzip", 1, TARN_CONFLICT},
        {"creation with another codec", false, "gzip", 1, TARN_CONFLICT},
        {"version cleaned up", true, "none", 4, TARN_COMMIT_UNKNOWN},
        {"first version cleaned up", false, "none", 4, TARN_COMMIT_UNKNOWN},
    };
    for (size_t i = 0; i < TARN_COUNT(cases); i++)
        run_race(*state, &cases[i]);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, scratch_setup, scratch_teardown)
    const struct CMUnitTest tests[] = {
        TEST(storage_faults_leave_the_table_whole),
        TEST(failed_allocations_leave_the_table_whole),
        TEST(a_lost_reply_is_found_behind_a_later_commit),
        TEST(a_stalled_commit_never_wins_too),
    };
    tarn_runtime_limit(1, tarn_memory_limit());
    return cmocka_run_group_tests(tests, NULL, NULL);
}
