/* A warehouse in a scratch folder, and a table db.t(id long, part int, amount long) whose rows follow from
 * their ids: `part` is the id modulo PARTS, and `amount` ten times the id. */
#pragma once

#include "catalog/hadoop.h"
#include "iceberg/iceberg.h"
#include "support/no_sync.h"
#include "support/scratch.h"

enum {
    ID,
    PART,
    AMOUNT,
    PARTS = 3,
    MAX_ID = 4096,
};

typedef struct warehouse {
    tarn_catalog *catalog;
    tarn_format *format;
    tarn_table_name name;
} warehouse;

/* Which ids a table holds, and where. */
typedef struct rows {
    bool live[MAX_ID];
    tarn_locator at[MAX_ID];
    size_t count;
} rows;

static inline tarn_status warehouse_init(warehouse *out, tarn_storage *storage, const char *folder,
                                         tarn_error *err)
{
    *out = (warehouse){0};
    tarn_status rc = tarn_table_name_parse("db.t", &out->name, err);
    if (rc == TARN_OK)
        rc = tarn_hadoop_catalog_new(storage, folder, &out->catalog, err);
    return rc == TARN_OK ? tarn_iceberg_new(storage, out->catalog, &out->format, err) : rc;
}

static inline void warehouse_dispose(warehouse *place)
{
    tarn_format_free(place->format);
    tarn_catalog_free(place->catalog);
}

static inline tarn_status try_create(warehouse *place, const char *partition_by, tarn_write_mode mode,
                                     tarn_table **out, tarn_error *err)
{
    tarn_field columns[] = {{1, "id", .type = {.kind = TARN_LONG}},
                            {2, "part", .type = {.kind = TARN_INT}},
                            {3, "amount", .type = {.kind = TARN_LONG}, .typing = TARN_INFERRED}};
    const tarn_schema schema = {{.type = {.kind = TARN_STRUCT}, .children = columns, .child_count = 3}, 3};
    tarn_partition_spec unbound = {0}, spec = {0};
    tarn_status rc = tarn_partition_spec_parse(partition_by, &unbound, err);
    if (rc == TARN_OK)
        rc = tarn_partition_spec_bind(&unbound, &schema, &spec, err);
    if (rc == TARN_OK)
        rc = tarn_format_create(place->format, &place->name, &(tarn_table_definition){&schema, &spec}, mode,
                                out, err);
    tarn_partition_spec_dispose(&unbound);
    tarn_partition_spec_dispose(&spec);
    return rc;
}

static inline tarn_table *create_table(warehouse *place, const char *partition_by, tarn_write_mode mode)
{
    tarn_table *table = NULL;
    assert_ok(try_create(place, partition_by, mode, &table, &err));
    return table;
}

static inline tarn_table *open_table(warehouse *place)
{
    tarn_table *table = NULL;
    assert_ok(tarn_format_open(place->format, &place->name, TARN_MODE_DEFAULT, &table, &err));
    return table;
}

/* Writes the ids from `first`, as two slices of the table's first schema. `known` may be NULL. */
static inline tarn_status try_write(tarn_table *table, size_t first, size_t count, rows *known,
                                    tarn_error *err)
{
    tarn_field columns[] = {
        {1, .type = {.kind = TARN_LONG}}, {2, .type = {.kind = TARN_INT}}, {3, .type = {.kind = TARN_LONG}}};
    tarn_column batch;
    require(first + count <= MAX_ID);
    bool ok = tarn_column_init(
        &batch, &(tarn_field){.type = {.kind = TARN_STRUCT}, .children = columns, .child_count = 3});
    for (size_t id = first; ok && id < first + count; id++, batch.length++) {
        const int64_t values[] = {(int64_t)id, (int64_t)id % PARTS, (int64_t)id * 10};
        for (size_t i = 0; ok && i < TARN_COUNT(values); i++)
            ok = tarn_column_add_fixed(&batch.children[i], &values[i], batch.children[i].width);
    }
    const tarn_slice halves[] = {{&batch, NULL, 0, count / 2}, {&batch, NULL, count / 2, count - count / 2}};
    tarn_status rc =
        ok ? tarn_table_write(table, halves, 2, known ? known->at + first : NULL, err) : tarn_nomem(err);
    for (size_t id = first; known && id < first + count; id++, known->count++)
        known->live[id] = true;
    tarn_column_dispose(&batch);
    return rc;
}

static inline tarn_status try_remove(tarn_table *table, rows *known, size_t id, tarn_error *err)
{
    require(known->live[id]);
    known->live[id] = false;
    known->count--;
    return tarn_table_remove(table, known->at[id], err);
}

static inline tarn_status try_retype(tarn_table *table, size_t column, tarn_kind kind, tarn_error *err)
{
    tarn_schema schema;
    if (!tarn_schema_copy(&table->schema, &schema))
        return tarn_nomem(err);
    schema.root.children[column].type = tarn_type_of(kind);
    tarn_status rc = tarn_table_alter(table, &schema, err);
    tarn_schema_dispose(&schema);
    return rc;
}

static inline tarn_status note_rows(void *context, tarn_slice slice, const tarn_locator *locators, bool *stop,
                                    tarn_error *err)
{
    rows *found = context;
    const tarn_column *columns = slice.batch->children;
    (void)stop;
    (void)err;
    for (size_t i = 0; i < slice.count; i++, found->count++) {
        size_t row = tarn_slice_row(&slice, i);
        int64_t id = tarn_column_value(&columns[ID], row).integer;
        tarn_value amount = tarn_column_value(&columns[AMOUNT], row);
        require(id >= 0 && id < MAX_ID && !found->live[id]);
        require(tarn_value_cast(&amount, tarn_type_of(TARN_LONG), &(tarn_buf){0}) &&
                amount.integer == id * 10);
        require(tarn_column_value(&columns[PART], row).integer == id % PARTS);
        require(locators[i] >> (64 - TARN_LOCATOR_SPARE_BITS) == 0);
        found->live[id] = true;
        found->at[id] = locators[i];
    }
    return TARN_OK;
}

/* Fails the test on a doubled or an altered row. */
static inline tarn_status try_scan(tarn_table *table, tarn_scan_view view, rows *out, tarn_error *err)
{
    *out = (rows){0};
    return tarn_table_scan(
        table, &(tarn_scan){.view = view, .columns = &table->schema.root, .visit = note_rows, .context = out},
        err);
}

static inline size_t count_rows(tarn_table *table, tarn_scan_view view)
{
    rows found;
    assert_ok(try_scan(table, view, &found, &err));
    return found.count;
}

static inline tarn_commit_report commit(tarn_table *table, const char *state)
{
    tarn_commit_report report;
    assert_ok(tarn_table_commit(table, state, &report, &err));
    return report;
}

/* What a new handle reads. */
static inline void read_afresh(warehouse *place, rows *out)
{
    tarn_table *table = open_table(place);
    assert_ok(try_scan(table, TARN_VIEW_COMMITTED, out, &err));
    tarn_table_free(table);
}

typedef struct file_counter {
    tarn_storage *storage;
    const char *folder, *suffix;
    size_t count;
} file_counter;

static inline size_t count_files(tarn_storage *storage, const char *folder, const char *suffix);

static inline tarn_status count_entry(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    file_counter *counter = context;
    char *path = tarn_sprintf("%s/%s", counter->folder, entry->name);
    (void)err;
    require(path);
    if (entry->is_folder)
        counter->count += count_files(counter->storage, path, counter->suffix);
    else
        counter->count += strcmp(path + strlen(path) - strlen(counter->suffix), counter->suffix) == 0;
    tarn_free(path);
    return TARN_OK;
}

/* At any depth. */
static inline size_t count_files(tarn_storage *storage, const char *folder, const char *suffix)
{
    file_counter counter = {storage, folder, suffix, 0};
    assert_ok(tarn_storage_list(storage, folder, count_entry, &counter, &err));
    return counter.count;
}
