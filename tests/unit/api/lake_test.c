/* Arrow streams out of a lake and into it, where the sanitizers see them. tests/interop has other programs'.
 */
#include "tarn/lake.h"

#include "base/runtime.h"
#include "support/no_sync.h"
#include "support/scratch.h"

#define ROWS                                                                                                 \
    "SELECT * FROM VALUES (1, true, 'a', 1.5, array(1, NULL), map('k', 2D), named_struct('x', X'FF')), "     \
    "(2, NULL, NULL, NULL, NULL, NULL, NULL) AS t(id, flag, text, price, list, pairs, record)"

static tarn_lake *lake_in(const scratch *place)
{
    tarn_lake *lake;
    const char *const settings[] = {"warehouse", place->folder, "cache-dir", place->folder,
                                    "threads",   "1",           NULL};
    assert_ok(tarn_lake_open(settings, &lake, &err));
    return lake;
}

/* Releases the stream. -1 if it fails. */
static int64_t count_rows(struct ArrowArrayStream *rows)
{
    struct ArrowSchema schema;
    struct ArrowArray batch;
    int64_t count = 0;
    int code = rows->get_schema(rows, &schema);
    if (code == 0)
        schema.release(&schema);
    for (; code == 0 && (code = rows->get_next(rows, &batch)) == 0 && batch.release; batch.release(&batch))
        count += batch.length;
    rows->release(rows);
    return code == 0 ? count : -1;
}

static void fill_table(const tarn_lake *lake)
{
    struct ArrowArrayStream rows;
    tarn_progress totals;
    assert_ok(tarn_lake_query(lake, ROWS, &rows, &err));
    assert_ok(tarn_lake_upsert(lake, "db.t", "id", &rows, NULL, &totals, &err));
    assert_true(!rows.release && totals.changes == 2 && totals.commits == 1);
}

static void a_column_may_be_moved_out_and_outlive_all_else(void **state)
{
    tarn_lake *lake = lake_in(*state);
    struct ArrowArrayStream rows;
    struct ArrowArray batch;
    fill_table(lake);
    size_t used = tarn_memory_used();
    assert_ok(tarn_lake_scan(lake, "db.t", (const char *[]){"columns", "id,list", NULL}, &rows, &err));
    tarn_lake_free(lake);
    require(rows.get_next(&rows, &batch) == 0 && batch.release);
    rows.release(&rows);

    struct ArrowArray ids = *batch.children[0];
    batch.children[0]->release = NULL;
    batch.release(&batch);
    assert_true(ids.length == 2 && ((const int32_t *)ids.buffers[1])[1] == 2 && tarn_memory_used() <= used);
    ids.release(&ids);
}

static void a_stream_may_be_released_unread(void **state)
{
    tarn_lake *lake = lake_in(*state);
    struct ArrowArrayStream rows;
    fill_table(lake);
    assert_ok(tarn_lake_plan(lake, "db.t", NULL, &rows, &err));
    rows.release(&rows);
    assert_ok(tarn_lake_query(lake, "SELECT * FROM db.t", &rows, &err));
    rows.release(&rows);
    assert_fails(tarn_lake_append(lake, "db.t", &rows, NULL, NULL, &err), TARN_MISUSE, "has been released");
    assert_fails(tarn_lake_scan(lake, "db.t", (const char *[]){"where", NULL}, &rows, &err), TARN_MISUSE,
                 "needs a value");
    assert_ok(tarn_lake_scan(lake, "db.t", NULL, &rows, &err));
    assert_int_equal(count_rows(&rows), 2);
    tarn_lake_free(lake);
}

static _Atomic int64_t allocations_left;

static void *fail_once(void *block, size_t size)
{
    return allocations_left-- == 0 ? NULL : tarn_system_runtime.reallocate(block, size);
}

/* The rows of db.t, or -1. */
static int64_t scan_and_upsert(const tarn_lake *lake)
{
    struct ArrowArrayStream rows;
    tarn_error err;
    /* With a key that no column has, it ends before the files, whose failures others test. */
    if (tarn_lake_scan(lake, "db.t", NULL, &rows, &err) != TARN_OK ||
        tarn_lake_upsert(lake, "db.u", "nothing", &rows, NULL, NULL, &err) != TARN_INVALID ||
        tarn_lake_scan(lake, "db.t", NULL, &rows, &err) != TARN_OK)
        return -1;
    return count_rows(&rows);
}

static void any_allocation_may_fail(void **state)
{
    tarn_lake *lake = lake_in(*state);
    tarn_runtime failing = tarn_system_runtime;
    failing.reallocate = fail_once;
    fill_table(lake);
    for (int64_t spared = 0;; spared++) {
        allocations_left = spared;
        tarn_runtime_install(&failing);
        int64_t count = scan_and_upsert(lake);
        tarn_runtime_install(&tarn_system_runtime);
        assert_true(count == 2 || (count == -1 && allocations_left < 0));
        if (allocations_left >= 0)
            break;
    }
    tarn_lake_free(lake);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_column_may_be_moved_out_and_outlive_all_else, scratch_setup,
                                        scratch_teardown),
        cmocka_unit_test_setup_teardown(a_stream_may_be_released_unread, scratch_setup, scratch_teardown),
        cmocka_unit_test_setup_teardown(any_allocation_may_fail, scratch_setup, scratch_teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
