#include "iceberg/scan.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/runtime.h"
#include "iceberg/append.h"
#include "iceberg/projection.h"

/* Goes through one file's rows. */
typedef struct walker {
    const tarn_data_file *file;
    uint64_t physical, logical; /* Of the next row. */
    uint32_t *rows;
    tarn_locator *locators;
    size_t row_capacity, locator_capacity;
} walker;

static bool select_live(walker *self, const tarn_column *batch, tarn_slice *out)
{
    const tarn_data_file *file = self->file;
    size_t count = 0;
    if (!TARN_RESERVE(self->rows, self->row_capacity, batch->length) ||
        !TARN_RESERVE(self->locators, self->locator_capacity, batch->length))
        return false;
    for (size_t row = 0; row < batch->length; row++, self->physical++, self->logical++) {
        while (tarn_bitset_has(&file->gone, self->logical))
            self->logical++;
        if (tarn_bitset_has(&file->deleted, self->physical) || tarn_bitset_has(&file->removed, self->logical))
            continue;
        self->rows[count] = (uint32_t)row;
        self->locators[count++] = tarn_locator_of(file, self->logical);
    }
    *out = (tarn_slice){batch, count == batch->length ? NULL : self->rows, 0, count};
    return true;
}

tarn_status tarn_iceberg_scan_file(const tarn_iceberg_table *table, const tarn_data_file *file,
                                   const tarn_scan *scan, bool *stop, tarn_error *err)
{
    walker self = {.file = file};
    tarn_projection projection;
    tarn_status rc = tarn_projection_init(&projection, table, &file->stored, scan->columns, err);
    /* A commit trusts the count to tell when no row of a file is left. */
    if (rc == TARN_OK && !table->read_only &&
        tarn_parquet_row_count(projection.reader) != file->stored.record_count)
        rc = tarn_fail(err, TARN_CORRUPT, "%s has %" PRId64 " rows, but its manifest says %" PRId64,
                       file->stored.path, tarn_parquet_row_count(projection.reader),
                       file->stored.record_count);
    while (rc == TARN_OK && !*stop && (rc = tarn_projection_read(&projection, err)) == TARN_OK &&
           projection.batch.length > 0) {
        tarn_slice live;
        if (!select_live(&self, &projection.batch, &live))
            rc = tarn_nomem(err);
        else if (live.count > 0)
            rc = scan->visit(scan->context, live, self.locators, stop, err);
    }
    tarn_projection_dispose(&projection);
    tarn_free(self.rows);
    tarn_free(self.locators);
    return rc;
}

static int oldest_first(const void *left, const void *right)
{
    const tarn_data_file *a = *(const tarn_data_file *const *)left,
                         *b = *(const tarn_data_file *const *)right;
    if (a->stored.sequence != b->stored.sequence)
        return a->stored.sequence < b->stored.sequence ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

tarn_status tarn_iceberg_scan(tarn_iceberg_table *table, const tarn_scan *scan, tarn_error *err)
{
    const tarn_inventory *inventory = &table->inventory;
    bool with_staged = scan->view == TARN_VIEW_STAGED, stop = false;
    tarn_status rc = with_staged ? tarn_append_finish(table, err) : TARN_OK;
    if (rc == TARN_OK)
        rc = tarn_iceberg_load_files(table, err);
    if (rc != TARN_OK)
        return rc;
    const tarn_data_file **files = tarn_alloc(inventory->count, sizeof *files);
    size_t count = 0;
    if (!files)
        return tarn_nomem(err);
    for (size_t i = 0; i < inventory->count; i++) {
        tarn_data_file *file = inventory->files[i];
        if (file && (with_staged || !file->staged)) {
            file->located = true;
            files[count++] = file;
        }
    }
    qsort(files, count, sizeof *files, oldest_first);
    for (size_t i = 0; rc == TARN_OK && !stop && i < count; i++)
        rc = tarn_iceberg_scan_file(table, files[i], scan, &stop, err);
    tarn_free(files);
    return rc;
}
