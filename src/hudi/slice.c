/* As in Hudi's own readers, the logs are folded first, and only each key's winner meets the base file's row.
 */
#include "hudi/slice.h"

#include "base/runtime.h"
#include "hudi/base_file.h"
#include "hudi/changes.h"

typedef struct walker {
    const tarn_hudi_reading *reading;
    tarn_hudi_changes changes;
    tarn_rows_fn visit;
    void *context;
    bool *stop;
    tarn_locator next;
    uint32_t *rows; /* Those chosen from the current batch. */
    tarn_locator *locators;
    size_t count, row_capacity, locator_capacity;
    tarn_buf rank;
    uint64_t log_rows; /* So far. */
    size_t change;     /* The next. */
} walker;

static tarn_status begin_batch(walker *self, const tarn_column *batch, tarn_error *err)
{
    self->count = 0;
    return tarn_allocated(TARN_RESERVE(self->rows, self->row_capacity, batch->length) &&
                              TARN_RESERVE(self->locators, self->locator_capacity, batch->length),
                          err);
}

static void choose(walker *self, const tarn_column *batch, size_t row)
{
    const tarn_hudi_reading *reading = self->reading;
    if (reading->time_at != SIZE_MAX) {
        tarn_value time = tarn_column_value(&batch->children[reading->time_at], row);
        if (time.null || tarn_bytes_compare(time.bytes, tarn_bytes_of(reading->since.text)) <= 0)
            return;
    }
    self->rows[self->count] = (uint32_t)row;
    self->locators[self->count++] = self->next;
}

static tarn_status end_batch(walker *self, const tarn_column *batch, tarn_error *err)
{
    tarn_column wanted = *batch;
    wanted.child_count = self->reading->wanted->child_count;
    tarn_slice rows = {&wanted, self->count == batch->length ? NULL : self->rows, 0, self->count};
    return self->count > 0 ? self->visit(self->context, rows, self->locators, self->stop, err) : TARN_OK;
}

static tarn_status is_changed(walker *self, const tarn_column *batch, size_t row, bool *out, tarn_error *err)
{
    tarn_bytes key;
    tarn_status rc = tarn_hudi_row_key(self->reading, batch, row, &key, err);
    tarn_hudi_change *change = rc == TARN_OK ? tarn_hudi_changes_find(&self->changes, key) : NULL;
    if (!change)
        return rc;
    tarn_hudi_row_rank(self->reading, batch, row, &self->rank);
    *out = tarn_hudi_outranks(change->rank, tarn_buf_bytes(&self->rank));
    change->won |= *out;
    change->lost |= !*out;
    return tarn_buf_status(&self->rank, err);
}

static tarn_status visit_base_batch(walker *self, const tarn_column *batch, tarn_error *err)
{
    tarn_status rc = begin_batch(self, batch, err);
    for (size_t row = 0; rc == TARN_OK && row < batch->length; row++, self->next++) {
        bool changed = false;
        if (self->changes.count > 0)
            rc = is_changed(self, batch, row, &changed, err);
        if (!changed)
            choose(self, batch, row);
    }
    return rc == TARN_OK ? end_batch(self, batch, err) : rc;
}

static tarn_status visit_base(walker *self, const tarn_hudi_file *base, tarn_error *err)
{
    const tarn_hudi_reading *reading = self->reading;
    tarn_hudi_base_file file;
    if (self->changes.count == 0 && tarn_hudi_time_compare(&base->time, &reading->since) <= 0)
        return TARN_OK;
    tarn_status rc = tarn_hudi_base_file_open(&file, reading->timeline->storage, reading->location,
                                              base->path, &reading->shape, err);
    /* A row that does not match may still be what keeps an older version in a log from counting. */
    if (rc == TARN_OK && reading->sieve && self->changes.count == 0)
        rc = tarn_allocated(tarn_parquet_prune(file.reader, reading->sieve, reading->wanted, reading->tally),
                            err);
    for (tarn_locator first = self->next; rc == TARN_OK && !*self->stop &&
                                          (rc = tarn_hudi_base_file_read(&file, err)) == TARN_OK &&
                                          file.batch.length > 0;) {
        self->next = first + tarn_parquet_position(file.reader);
        rc = visit_base_batch(self, &file.batch, err);
    }
    tarn_hudi_base_file_dispose(&file);
    return rc;
}

static bool is_live_row(const tarn_hudi_change *change)
{
    return !change->is_delete && !change->superseded && (change->won || !change->lost);
}

static tarn_status visit_log_batch(void *context, tarn_column *batch, tarn_error *err)
{
    walker *self = context;
    const tarn_hudi_changes *changes = &self->changes;
    uint64_t first = self->log_rows;
    self->log_rows += batch->length;
    if (*self->stop)
        return TARN_OK;
    tarn_status rc = begin_batch(self, batch, err);
    for (;
         rc == TARN_OK && self->change < changes->count && changes->items[self->change].row < self->log_rows;
         self->change++, self->next++)
        if (is_live_row(&changes->items[self->change]))
            choose(self, batch, changes->items[self->change].row - first);
    return rc == TARN_OK ? end_batch(self, batch, err) : rc;
}

tarn_status tarn_hudi_slice_scan(const tarn_hudi_reading *reading, const tarn_hudi_slice *slice,
                                 tarn_locator first, tarn_rows_fn visit, void *context, bool *stop,
                                 tarn_error *err)
{
    walker self = {reading, .visit = visit, .context = context, .stop = stop, .next = first};
    tarn_status rc =
        reading->with_logs ? tarn_hudi_changes_load(&self.changes, reading, slice, err) : TARN_OK;
    if (rc == TARN_OK && slice->base)
        rc = visit_base(&self, slice->base, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_changes_read(&self.changes, visit_log_batch, &self, stop, err);
    tarn_hudi_changes_dispose(&self.changes);
    tarn_free(self.rows);
    tarn_free(self.locators);
    tarn_buf_dispose(&self.rank);
    return rc;
}
