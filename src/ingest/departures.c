/* The rows that were deleted last, of which an insert may yet say that they only changed their keys. */
#include <stdio.h>

#include "base/runtime.h"
#include "ingest/sink.h"
#include "parquet/reader.h"
#include "parquet/writer.h"

enum {
    MOST_DEPARTURES = 8192,
    /* In one partition the insert comes next. Among several that are not read in step, others come between.
     */
    SPREAD_CHANGES = 256,
};

static tarn_departure *list_of(const tarn_heirs *heirs, size_t *count)
{
    *count = heirs->departures.size / sizeof(tarn_departure);
    return (void *)heirs->departures.data;
}

static void forget(tarn_heirs *heirs, size_t first, size_t end)
{
    size_t count;
    tarn_departure *list = list_of(heirs, &count);
    if (end > first)
        memmove(list + first, list + end, (count - end) * sizeof *list);
    heirs->departures.size -= (end - first) * sizeof *list;
}

bool tarn_departures_add(tarn_heirs *heirs, tarn_departure departure)
{
    size_t count;
    tarn_departure *list = list_of(heirs, &count);
    /* A delete comes twice if its tombstone counts too, or if the connector crashed just after it. */
    if (departure.row.kind == TARN_NO_ROW && count > 0 && list[count - 1].serial == departure.serial - 1 &&
        list[count - 1].key_hash == departure.key_hash) {
        list[count - 1].serial = departure.serial;
        return true;
    }
    if (heirs->departures.size >= MOST_DEPARTURES * sizeof departure)
        forget(heirs, 0, MOST_DEPARTURES / 2);
    return tarn_buf_append(&heirs->departures, &departure, sizeof departure);
}

bool tarn_departures_take(tarn_heirs *heirs, uint64_t mark, tarn_whereabouts *out)
{
    size_t count;
    const tarn_departure *list = list_of(heirs, &count);
    for (size_t i = count; i-- > 0 && (mark || list[i].serial == heirs->change_count);) {
        if (list[i].mark != mark)
            continue;
        *out = list[i].row;
        forget(heirs, i, i + 1);
        return true;
    }
    return false;
}

/* Partitions that are read in step have nothing after the delete until the insert has come. */
void tarn_departures_age(tarn_sink *sink)
{
    tarn_heirs *heirs = &sink->heirs;
    size_t count, kept = 0;
    tarn_departure *list = list_of(heirs, &count);
    for (size_t i = 0; i < count; i++)
        if (heirs->change_count - list[i].serial <= (heirs->is_spread ? SPREAD_CHANGES : 0) ||
            tarn_repeats_ends_at(&heirs->repeats, &sink->run->streams, list[i].step))
            list[kept++] = list[i];
    heirs->departures.size = kept * sizeof *list;
}

static tarn_status read_rows(tarn_sink *sink, const char *name, tarn_error *err)
{
    const tarn_table *table = sink->table;
    tarn_parquet_reader *reader = NULL;
    tarn_column batch = {0};
    char *uri = tarn_sprintf("%s/%s", table->state_folder, name);

    tarn_status rc = uri && tarn_column_init(&batch, &table->schema.root) &&
                             tarn_column_init(&sink->heirs.spare, &table->schema.root)
                         ? tarn_parquet_reader_new(table->storage, uri, &reader, err)
                         : tarn_nomem(err);
    while (rc == TARN_OK && (rc = tarn_parquet_read(reader, &batch, err)) == TARN_OK && batch.length > 0)
        rc = tarn_column_gather(&sink->heirs.spare, tarn_slice_all(&batch), err);
    if (uri && rc == TARN_NOT_FOUND)
        rc = tarn_state_explain_missing(sink->table, uri, "which rows were deleted last", err);
    tarn_parquet_reader_free(reader);
    tarn_column_dispose(&batch);
    tarn_free(uri);
    return rc;
}

tarn_status tarn_departures_load(tarn_sink *sink, tarn_error *err)
{
    tarn_heirs *heirs = &sink->heirs;
    const json_t *stored = heirs->is_loaded ? NULL : sink->state.departures;
    const json_t *list = json_object_get(stored, "list");
    const char *name = json_string_value(json_object_get(stored, "file"));

    heirs->is_loaded = true;
    heirs->is_spread |= json_is_true(json_object_get(stored, "spread"));
    tarn_status rc = name ? read_rows(sink, name, err) : TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < json_array_size(list); i++) {
        json_int_t mark = 0, key = 0, step = 0, age = 0, row = 0;
        if (json_unpack(json_array_get(list, i), "{s:I, s:I, s:I, s:I, s:I}", "mark", &mark, "key", &key,
                        "step", &step, "age", &age, "row", &row) != 0 ||
            age < 0 || row >= (json_int_t)heirs->spare.length)
            return tarn_fail(err, TARN_CORRUPT, "its list of the rows that were deleted last is malformed");
        tarn_departure departure = {(uint64_t)mark,
                                    (uint32_t)key,
                                    step,
                                    -age,
                                    {row < 0 ? TARN_NO_ROW : TARN_SPARE_ROW, (uint64_t)row}};
        rc = tarn_allocated(tarn_departures_add(heirs, departure), err);
    }
    return rc;
}

static tarn_status write_rows(const tarn_sink *sink, const char *name, tarn_error *err)
{
    const tarn_table *table = sink->table;
    const tarn_slice rows = tarn_slice_all(&sink->heirs.spare);
    tarn_parquet_writer *writer = NULL;
    tarn_parquet_summary summary;
    char *uri = tarn_sprintf("%s/%s", table->state_folder, name);

    tarn_status rc = uri ? tarn_parquet_writer_new(table->storage, uri, &table->schema.root,
                                                   &(tarn_parquet_options){0}, &writer, err)
                         : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = tarn_parquet_write(writer, &rows, 1, err);
    if (rc == TARN_OK)
        rc = tarn_parquet_finish(writer, &summary, err);
    tarn_parquet_writer_free(writer);
    tarn_free(uri);
    return rc;
}

tarn_status tarn_departures_store(const tarn_sink *sink, json_t **out, tarn_error *err)
{
    const tarn_heirs *heirs = &sink->heirs;
    char uuid[TARN_UUID_TEXT_SIZE], name[64];
    size_t count;
    const tarn_departure *list = list_of(heirs, &count);

    *out = NULL;
    if (count == 0)
        return TARN_OK;
    tarn_random_uuid(uuid);
    snprintf(name, sizeof name, "deletes-%s.parquet", uuid); /* By which cleaning knows it. */
    *out = json_pack("{s:s*, s:b, s:[]}", "file", heirs->spare.length > 0 ? name : NULL, "spread",
                     heirs->is_spread, "list");
    for (size_t i = 0; i < count; i++) {
        json_int_t row = list[i].row.kind == TARN_SPARE_ROW ? (json_int_t)list[i].row.number : -1;
        if (json_array_append_new(
                json_object_get(*out, "list"),
                json_pack("{s:I, s:I, s:I, s:I, s:I}", "mark", (json_int_t)list[i].mark, "key",
                          (json_int_t)list[i].key_hash, "step", (json_int_t)list[i].step, "age",
                          (json_int_t)(heirs->change_count - list[i].serial), "row", row)) != 0)
            return tarn_nomem(err);
    }
    return heirs->spare.length > 0 ? write_rows(sink, name, err) : TARN_OK;
}
