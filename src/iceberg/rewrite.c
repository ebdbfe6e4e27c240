#include "iceberg/rewrite.h"

#include "base/runtime.h"
#include "iceberg/files.h"
#include "iceberg/lineage.h"
#include "iceberg/scan.h"
#include "parquet/writer.h"

/* Collects the reader's small batches into row groups. */
typedef struct copier {
    const tarn_field *root;
    tarn_parquet_writer *writer;
    tarn_column rows;
    size_t group_bytes;
} copier;

static tarn_status flush(copier *self, tarn_error *err)
{
    tarn_slice all = tarn_slice_all(&self->rows);
    tarn_status rc = all.count > 0 ? tarn_parquet_write(self->writer, &all, 1, err) : TARN_OK;
    tarn_column_dispose(&self->rows);
    return rc == TARN_OK ? tarn_allocated(tarn_column_init(&self->rows, self->root), err) : rc;
}

static tarn_status copy_rows(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                             tarn_error *err)
{
    copier *self = context;
    (void)locators;
    (void)stop;
    tarn_status rc = tarn_column_gather(&self->rows, rows, err);
    return rc == TARN_OK && tarn_column_memory(&self->rows) >= self->group_bytes ? flush(self, err) : rc;
}

tarn_status tarn_iceberg_rewrite(const tarn_iceberg_table *table, const tarn_data_file *file,
                                 tarn_content_file *out, tarn_error *err)
{
    const tarn_content_file model = {TARN_DATA, .spec_id = file->stored.spec_id, .tuple = file->stored.tuple};
    const tarn_partitioning *partitioning = NULL;
    size_t kept_hidden = tarn_iceberg_format_version(table) >= 3 ? tarn_lineage_fields.child_count : 0;
    tarn_field shape = {0};
    copier self = {&shape, .group_bytes = tarn_parquet_group_bytes()};
    const tarn_scan scan = {
        .view = TARN_VIEW_STAGED, .columns = self.root, .visit = copy_rows, .context = &self};

    tarn_status rc = tarn_iceberg_find_spec(&table->metadata, model.spec_id, &partitioning, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_content_file_copy(&model, partitioning->spec.count, out) &&
                                tarn_lineage_shape(&table->base.schema.root, kept_hidden, &shape) &&
                                tarn_column_init(&self.rows, self.root),
                            err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_begin_file(table, out, self.root, &self.writer, err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_scan_file(table, file, &scan, &(bool){false}, err);
    if (rc == TARN_OK)
        rc = flush(&self, err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_finish_file(table, self.writer, out, err);
    tarn_parquet_writer_free(self.writer);
    tarn_column_dispose(&self.rows);
    tarn_field_dispose(&shape);
    return rc;
}
