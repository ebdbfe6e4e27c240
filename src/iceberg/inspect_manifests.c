/* The metadata table `manifests`. */
#include "iceberg/bound.h"
#include "iceberg/inspect.h"
#include "iceberg/paths.h"

/* The list has recoded what is read here, so it is whole. */
static int64_t take_integer(tarn_cursor *in)
{
    int64_t integer = 0;
    return tarn_cursor_zigzag(in, &integer) ? integer : 0;
}

static void put_bound(tarn_cells *cells, const tarn_partitioning *partitioning, size_t index, tarn_cursor *in)
{
    tarn_bytes bytes = {0};
    tarn_value value = {.null = true};
    tarn_buf text = {0};
    bool is_present = take_integer(in) && tarn_cursor_bytes(in, (size_t)take_integer(in), &bytes);
    const tarn_field *source = tarn_field_find(&cells->inspection->metadata->schema.root,
                                               partitioning->spec.fields[index].source_id);
    if (is_present && source && !tarn_bound_deserialize(partitioning->types[index], bytes, &value))
        value.null = true;
    tarn_iceberg_partition_text(partitioning->spec.fields[index].transform.kind, &value, &text);
    tarn_cells_text(cells, tarn_buf_string(&text));
    cells->inspection->failed |= text.failed;
    tarn_buf_dispose(&text);
}

static void put_summaries(tarn_cells *row, const tarn_partitioning *partitioning, tarn_bytes encoded)
{
    tarn_cursor in = tarn_cursor_over(encoded.data, encoded.size);
    tarn_cells list = tarn_cells_enter(row);
    size_t count = take_integer(&in) ? (size_t)take_integer(&in) : 0;
    for (size_t i = 0; i < TARN_MIN(count, partitioning->spec.count); i++) {
        tarn_cells summary = tarn_cells_enter(&list);
        tarn_cells_integer(&summary, true, take_integer(&in) != 0);
        bool knows_nan = take_integer(&in);
        tarn_cells_integer(&summary, knows_nan, knows_nan && take_integer(&in));
        put_bound(&summary, partitioning, i, &in);
        put_bound(&summary, partitioning, i, &in);
        tarn_cells_leave(&summary);
    }
    tarn_cells_leave(&list);
}

static tarn_status put_manifest(tarn_inspection *self, const tarn_manifest_file *manifest, tarn_error *err)
{
    static const tarn_entry_status order[] = {TARN_ADDED, TARN_EXISTING, TARN_DELETED};
    const tarn_partitioning *partitioning = NULL;
    tarn_status rc = tarn_iceberg_find_spec(self->metadata, manifest->spec_id, &partitioning, err);
    if (rc != TARN_OK)
        return rc;
    tarn_cells row = tarn_inspection_row(self);
    tarn_cells_integer(&row, true, manifest->has_deletes);
    tarn_cells_text(&row, manifest->path);
    tarn_cells_integer(&row, true, manifest->length);
    tarn_cells_integer(&row, true, manifest->spec_id);
    tarn_cells_integer(&row, true, manifest->snapshot_id);
    for (int deletes = 0; deletes < 2; deletes++)
        for (size_t i = 0; i < TARN_COUNT(order); i++)
            tarn_cells_integer(&row, manifest->counted || deletes,
                               deletes == manifest->has_deletes ? manifest->files[order[i]] : 0);
    put_summaries(&row, partitioning, manifest->partitions);
    return tarn_inspection_end_row(self, err);
}

tarn_status tarn_inspect_manifests(tarn_inspection *self, tarn_error *err)
{
    tarn_manifest_list list = {0};
    tarn_status rc = tarn_manifest_list_load(self->storage, self->metadata, &list, err);
    for (size_t i = 0; rc == TARN_OK && i < list.count; i++)
        rc = put_manifest(self, &list.items[i], err);
    tarn_manifest_list_dispose(&list);
    return rc;
}
