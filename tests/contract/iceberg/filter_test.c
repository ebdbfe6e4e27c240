/* Filtered scans know only some of a table's files. Their locators, and the commits after them, must hold. */
#include "contract/iceberg/fixture.h"

enum {
    FILES = 6,
    FILE_ROWS = 120,
    ROWS = FILES * FILE_ROWS,
    STEPS = 40,
};

static uint32_t draw(uint64_t *random, uint32_t limit)
{
    *random = *random * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(*random >> 33) % limit;
}

static tarn_scan_report scan_between(tarn_table *table, size_t first, size_t last, rows *out)
{
    char text[64];
    tarn_arena arena = {0};
    tarn_predicate filter;
    tarn_scan_report report = {0};
    snprintf(text, sizeof text, "id BETWEEN %zu AND %zu", first, last);
    assert_ok(tarn_predicate_parse(text, &table->schema.root, &arena, &filter, &err));
    *out = (rows){0};
    const tarn_scan scan = {TARN_VIEW_STAGED, &table->schema.root, note_rows, out,
                            &filter,          .report = &report};
    assert_ok(tarn_table_scan(table, &scan, &err));
    tarn_arena_dispose(&arena);
    return report;
}

static tarn_table *fill_table(warehouse *place, const char *partition_by, const char *version, rows *model)
{
    tarn_table *table = create_table(place, partition_by, TARN_MERGE_ON_READ);
    assert_ok(tarn_table_set_property(table, "format-version", version, &err));
    assert_ok(tarn_table_set_property(table, "write.parquet.row-group-limit", "10", &err));
    for (size_t i = 0; i < FILES; i++) {
        assert_ok(try_write(table, i * FILE_ROWS, FILE_ROWS, model, &err));
        commit(table, NULL);
    }
    /* These delete files each reach into every data file of their partition. */
    for (size_t id = 0; id < ROWS; id += 7)
        assert_ok(try_remove(table, model, id, &err));
    commit(table, NULL);
    return table;
}

/* Removes a few rows, or a whole file's. Returns the number of row groups that it passed over. */
static int64_t remove_some(tarn_table *table, rows *model, uint64_t *random)
{
    bool whole = draw(random, 15) == 0;
    size_t first = whole ? (size_t)draw(random, FILES) * FILE_ROWS : draw(random, ROWS);
    size_t last = first + (whole ? FILE_ROWS - 1 : draw(random, 12));
    rows found;
    tarn_scan_report report = scan_between(table, first, last, &found);
    for (size_t id = 0; id < ROWS; id++) {
        bool matches = id >= first && id <= last;
        require(matches ? found.live[id] == model->live[id] : model->live[id] || !found.live[id]);
        model->at[id] = found.at[id];
        if (matches && model->live[id])
            assert_ok(try_remove(table, model, id, &err));
    }
    return report.parquet.row_groups_dropped;
}

static void removals_after_filtered_scans_hit_their_rows(void **state)
{
    static const struct {
        const char *name, *partition_by, *version;
        tarn_write_mode mode;
    } cases[] = {
        {"position deletes", "", "2", TARN_MERGE_ON_READ},
        {"partitioned position deletes", "part", "2", TARN_MERGE_ON_READ},
        {"rewrites beside position deletes", "", "2", TARN_COPY_ON_WRITE},
        {"vectors", "part", "3", TARN_MERGE_ON_READ},
        {"rewrites beside vectors", "", "3", TARN_COPY_ON_WRITE},
    };
    const scratch *disk = *state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        char *folder = tarn_sprintf("%s/%zu", disk->folder, i);
        warehouse place;
        rows model = {0}, stored;
        uint64_t random = i;
        int64_t dropped = 0;
        assert_ok(warehouse_init(&place, disk->storage, folder, &err));
        tarn_table *table = fill_table(&place, cases[i].partition_by, cases[i].version, &model);
        for (size_t step = 0; step < STEPS; step++) {
            if (step % 10 == 0) {
                tarn_table_free(table);
                assert_ok(tarn_format_open(place.format, &place.name, cases[i].mode, &table, &err));
            }
            dropped += remove_some(table, &model, &random);
            if (step % 20 == 6)
                assert_int_equal(count_rows(table, TARN_VIEW_STAGED), model.count);
            if (step % 2 == 0)
                continue;
            commit(table, NULL);
            read_afresh(&place, &stored);
            if (memcmp(stored.live, model.live, sizeof model.live) != 0)
                fail_msg("%s: wrong rows after step %zu", cases[i].name, step);
        }
        assert_true(dropped > STEPS);
        tarn_table_free(table);
        warehouse_dispose(&place);
        tarn_free(folder);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(removals_after_filtered_scans_hit_their_rows)};
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
