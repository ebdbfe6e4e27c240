/* Storage dies at each call of a rename, or an allocation fails. The table must then be whole under one of
 * its names, and the same call must finish the job. */
#include "contract/iceberg/faulty_storage.h"
#include "contract/iceberg/fixture.h"

enum {
    ROW_COUNT = 7,
    ALLOCATION_STRIDE = 61,
};

typedef struct trial {
    warehouse sound;
    tarn_table_name to;
    char *folder;
} trial;

static void trial_init(trial *self, const scratch *disk, const char *version)
{
    static int count;
    rows known = {0};
    require(self->folder = tarn_sprintf("%s/%d", disk->folder, count++));
    assert_ok(warehouse_init(&self->sound, disk->storage, self->folder, &err));
    assert_ok(tarn_table_name_parse("other.name", &self->to, &err));
    tarn_table *table = create_table(&self->sound, "", TARN_MERGE_ON_READ);
    assert_ok(tarn_table_set_property(table, "format-version", version, &err));
    assert_ok(try_write(table, 0, ROW_COUNT + 1, &known, &err));
    assert_ok(try_remove(table, &known, 0, &err));
    commit(table, NULL);
    tarn_table_free(table);
}

static tarn_status try_rename(const trial *self, tarn_storage *storage)
{
    warehouse place;
    tarn_error err;
    tarn_status rc = warehouse_init(&place, storage, self->folder, &err);
    if (rc == TARN_OK)
        rc = tarn_format_rename(place.format, &place.name, &self->to, &err);
    warehouse_dispose(&place);
    return rc;
}

/* A table that is there must have all its rows. */
static bool is_there(trial *self, const tarn_table_name *name)
{
    tarn_table *table = NULL;
    tarn_status rc = tarn_format_open(self->sound.format, name, TARN_MODE_DEFAULT, &table, &(tarn_error){0});
    if (rc == TARN_NOT_FOUND)
        return false;
    require(table);
    assert_int_equal(count_rows(table, TARN_VIEW_COMMITTED), ROW_COUNT);
    tarn_table_free(table);
    return true;
}

static void trial_finish(trial *self, const scratch *disk, tarn_status reported)
{
    bool is_left = is_there(self, &self->sound.name);
    assert_true(is_there(self, &self->to) || is_left);
    assert_false(reported == TARN_OK && is_left);
    if (is_left)
        assert_int_equal(try_rename(self, disk->storage), TARN_OK);
    assert_false(is_there(self, &self->sound.name));
    assert_true(is_there(self, &self->to));
    warehouse_dispose(&self->sound);
    tarn_free(self->folder);
}

static void a_crash_loses_nothing(void **state)
{
    const scratch *disk = *state;
    size_t failures = 0;
    for (int64_t call = 0, left = -1; left < 0; call++) {
        faulty_storage storage = faulty_storage_over(disk->storage);
        trial self;
        trial_init(&self, disk, "2");
        storage.calls_left = call;
        storage.after_effect = storage.lasts = true;
        tarn_status rc = try_rename(&self, &storage.base);
        failures += rc != TARN_OK;
        left = storage.calls_left;
        trial_finish(&self, disk, rc);
    }
    assert_true(failures > 40);
}

static int64_t allocations_left = -1;

static void *fail_once(void *block, size_t size)
{
    return allocations_left-- == 0 ? NULL : tarn_system_runtime.reallocate(block, size);
}

static void a_failed_allocation_loses_nothing(void **state)
{
    const scratch *disk = *state;
    tarn_runtime failing = tarn_system_runtime;
    failing.reallocate = fail_once;
    for (int64_t allocation = 0; allocations_left < 0; allocation += ALLOCATION_STRIDE) {
        trial self;
        trial_init(&self, disk, allocation % 2 ? "2" : "3");
        allocations_left = allocation;
        tarn_runtime_install(&failing);
        tarn_status rc = try_rename(&self, disk->storage);
        tarn_runtime_install(&tarn_system_runtime);
        trial_finish(&self, disk, rc);
    }
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, scratch_setup, scratch_teardown)
    const struct CMUnitTest tests[] = {
        TEST(a_crash_loses_nothing),
        TEST(a_failed_allocation_loses_nothing),
    };
    tarn_runtime_limit(1, tarn_memory_limit());
    return cmocka_run_group_tests(tests, NULL, NULL);
}
