/* Writes a compaction's files. It reads only the job's own copies, so it may run on any thread. */
#include <stdlib.h>

#include "base/budget.h"
#include "iceberg/compact_job.h"
#include "iceberg/deletes.h"
#include "iceberg/files.h"
#include "iceberg/lineage.h"
#include "iceberg/metrics.h"
#include "iceberg/paths.h"
#include "iceberg/scan.h"
#include "iceberg/sort_order.h"
#include "table/sorter.h"

enum {
    /* Of upkeep's memory. The rest is for reading and encoding. */
    SORTER_SHARE = 2,
    ROW_GROUP_SHARE = 4,
    KEPT_ORIGIN_BYTES = 64 << 10,
};

/* Takes one group's rows to its new files. */
typedef struct merger {
    tarn_iceberg_job *job;
    tarn_rewrite *rewrite;
    const tarn_field *shape;
    const atomic_bool *cancelled;
    tarn_sorter *sorter; /* NULL if the table has no order. */
    tarn_column rows;    /* Of the next row group. */
    size_t group_bytes;
    tarn_parquet_writer *writer; /* Of the last output, until that is finished. */
} merger;

static tarn_content_file *add_output(tarn_rewrite *rewrite)
{
    return TARN_RESERVE(rewrite->outputs, rewrite->output_capacity, rewrite->output_count + 1)
               ? &rewrite->outputs[rewrite->output_count++]
               : NULL;
}

static tarn_status begin_output(merger *self, tarn_error *err)
{
    const tarn_iceberg_table *view = self->job->view;
    const tarn_content_file *first = &self->rewrite->inputs.files[0]->stored;
    const tarn_content_file model = {TARN_DATA, .spec_id = first->spec_id, .tuple = first->tuple};
    tarn_content_file *output = add_output(self->rewrite);
    if (!output || !tarn_content_file_copy(&model, tarn_iceberg_tuple_size(view, first), output))
        return tarn_nomem(err);
    return tarn_iceberg_begin_file(view, output, self->shape, &self->writer, err);
}

static tarn_status finish_output(merger *self, tarn_error *err)
{
    const tarn_iceberg_table *view = self->job->view;
    tarn_content_file *output = &self->rewrite->outputs[self->rewrite->output_count - 1];
    tarn_status rc = tarn_iceberg_finish_file(view, self->writer, output, err);
    tarn_parquet_writer_free(self->writer);
    self->writer = NULL;
    if (rc != TARN_OK || !self->sorter ||
        view->base.order.count < json_array_size(tarn_iceberg_order_fields(&view->metadata)))
        return rc;
    tarn_metrics_set_order(&output->details, (int32_t)json_integer_value(tarn_iceberg_member(
                                                 &view->metadata, "default-sort-order-id")));
    return tarn_buf_status(&output->details, err);
}

static tarn_status write_row_group(merger *self, tarn_error *err)
{
    tarn_slice all = tarn_slice_all(&self->rows);
    if (all.count == 0)
        return TARN_OK;
    tarn_status rc = self->writer ? TARN_OK : begin_output(self, err);
    if (rc == TARN_OK)
        rc = tarn_parquet_write(self->writer, &all, 1, err);
    tarn_column_dispose(&self->rows);
    if (rc == TARN_OK && tarn_parquet_writer_size(self->writer) >=
                             tarn_iceberg_settings_of(self->job->view->properties).file_bytes)
        rc = finish_output(self, err);
    return rc == TARN_OK ? tarn_allocated(tarn_column_init(&self->rows, self->shape), err) : rc;
}

static tarn_status take_rows(merger *self, tarn_slice rows, tarn_error *err)
{
    tarn_status rc = tarn_column_gather(&self->rows, rows, err);
    return rc == TARN_OK && tarn_column_memory(&self->rows) >= self->group_bytes ? write_row_group(self, err)
                                                                                 : rc;
}

static tarn_status take_sorted(void *context, tarn_slice rows, tarn_error *err)
{
    merger *self = context;
    tarn_buf *origins = &self->job->last_origins;
    const uint8_t *ordinals = tarn_column_child(rows.batch, TARN_ORDINAL_ID)->values.data;
    for (size_t i = 0; i < rows.count; i++)
        tarn_buf_append(origins, ordinals + tarn_slice_row(&rows, i) * sizeof(uint64_t), sizeof(uint64_t));
    tarn_status rc = tarn_buf_status(origins, err);
    if (rc == TARN_OK && origins->size >= KEPT_ORIGIN_BYTES) {
        rc = tarn_scratch_append(&self->job->origins, tarn_buf_bytes(origins), err);
        origins->size = 0;
    }
    return rc == TARN_OK ? take_rows(self, rows, err) : rc;
}

static tarn_status take_scanned(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                                tarn_error *err)
{
    merger *self = context;
    (void)locators;
    (void)stop;
    tarn_status rc = tarn_check_cancelled(self->cancelled, err);
    if (rc != TARN_OK)
        return rc;
    return self->sorter ? tarn_sorter_add(self->sorter, rows, err) : take_rows(self, rows, err);
}

static tarn_status merge_rows(tarn_iceberg_job *job, tarn_rewrite *rewrite, const tarn_field *shape,
                              const atomic_bool *cancelled, tarn_error *err)
{
    const tarn_sort_order order = job->view->base.order;
    size_t memory_bytes = tarn_share_bytes(TARN_SHARE_UPKEEP);
    merger self = {job,
                   rewrite,
                   shape,
                   cancelled,
                   order.count > 0 ? tarn_sorter_new(shape, order, memory_bytes / SORTER_SHARE, cancelled)
                                   : NULL,
                   .group_bytes = memory_bytes / ROW_GROUP_SHARE};
    const tarn_scan scan = {.columns = shape, .visit = take_scanned, .context = &self};
    rewrite->first_origin = (job->origins.size + job->last_origins.size) / sizeof(uint64_t);

    tarn_status rc =
        tarn_allocated((self.sorter || order.count == 0) && tarn_column_init(&self.rows, shape), err);
    for (size_t i = 0; rc == TARN_OK && i < rewrite->inputs.count; i++)
        rc = tarn_iceberg_scan_file(job->view, rewrite->inputs.files[i], &scan, &(bool){false}, err);
    if (rc == TARN_OK && self.sorter)
        rc = tarn_sorter_drain(self.sorter, take_sorted, &self, err);
    if (rc == TARN_OK)
        rc = write_row_group(&self, err);
    if (rc == TARN_OK && self.writer)
        rc = finish_output(&self, err);
    tarn_parquet_writer_free(self.writer);
    tarn_column_dispose(&self.rows);
    tarn_sorter_free(self.sorter);
    return rc;
}

static tarn_status read_deletes(const tarn_iceberg_table *view, tarn_inventory *inputs,
                                const atomic_bool *cancelled, tarn_error *err)
{
    tarn_map numbers = {0};
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < inputs->count; i++)
        rc = tarn_allocated(
            tarn_map_put(&numbers, tarn_iceberg_path_key(tarn_bytes_of(inputs->files[i]->stored.path)), i),
            err);
    for (tarn_delete_file *file = inputs->deletes;
         rc == TARN_OK && file < inputs->deletes + inputs->delete_count; file++)
        if ((rc = tarn_check_cancelled(cancelled, err)) == TARN_OK && file->stored.record_count > 0)
            rc = tarn_deletes_read(view->base.storage, &view->metadata, file, &numbers, inputs->files, err);
    tarn_map_dispose(&numbers);
    return rc;
}

static int by_path(const void *left, const void *right)
{
    return strcmp(((const tarn_deletion *)left)->file->stored.path,
                  ((const tarn_deletion *)right)->file->stored.path);
}

static tarn_status merge_deletes(const tarn_iceberg_table *view, tarn_rewrite *rewrite,
                                 const atomic_bool *cancelled, tarn_error *err)
{
    tarn_inventory *inputs = &rewrite->inputs;
    if (inputs->count == 0)
        return TARN_OK;
    tarn_deletion *deletions = tarn_alloc(inputs->count, sizeof *deletions);
    tarn_content_file *output = deletions ? add_output(rewrite) : NULL;
    tarn_delete_file merged = {0};
    tarn_status rc = output ? read_deletes(view, inputs, cancelled, err) : tarn_nomem(err);
    if (rc == TARN_OK) {
        for (size_t i = 0; i < inputs->count; i++)
            deletions[i] = (tarn_deletion){inputs->files[i], &inputs->files[i]->deleted};
        qsort(deletions, inputs->count, sizeof *deletions, by_path);
        rc = tarn_deletes_write(view, deletions, inputs->count, &merged, err);
        TARN_SWAP(tarn_content_file, *output, merged.stored);
    }
    tarn_delete_file_dispose(&merged);
    tarn_free(deletions);
    return rc;
}

tarn_status tarn_iceberg_run_job(tarn_compaction *base, const atomic_bool *cancelled, tarn_error *err)
{
    tarn_iceberg_job *job = (tarn_iceberg_job *)base;
    const tarn_table *view = &job->view->base;
    tarn_field shape = {0};
    tarn_status rc = tarn_allocated(
        tarn_lineage_shape(&view->schema.root, view->hidden ? view->hidden->child_count : 0, &shape), err);
    for (tarn_rewrite *at = job->rewrites; rc == TARN_OK && at < job->rewrites + job->count; at++) {
        if (at->kind == TARN_MERGE_ROWS)
            rc = merge_rows(job, at, &shape, cancelled, err);
        else if (at->kind == TARN_MERGE_DELETES)
            rc = merge_deletes(job->view, at, cancelled, err);
    }
    tarn_field_dispose(&shape);
    return rc;
}
