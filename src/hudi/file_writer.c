#include "hudi/file_writer.h"

#include "base/runtime.h"
#include "hudi/bloom.h"
#include "hudi/schema.h"

struct tarn_hudi_file_writer {
    tarn_hudi_file_spec spec;
    tarn_field root;
    tarn_parquet_writer *parquet;
    tarn_column batch;
    tarn_hudi_bloom bloom;
    tarn_buf seqno; /* The start that all new rows' have. */
    int64_t row_count;
};

tarn_field tarn_hudi_with_meta(const tarn_field *root)
{
    tarn_field whole = {.type.kind = TARN_STRUCT, .child_count = TARN_HUDI_META_COUNT + root->child_count};
    whole.children = tarn_alloc(whole.child_count, sizeof *whole.children);
    for (size_t i = 0; whole.children && i < whole.child_count; i++)
        whole.children[i] = i < TARN_HUDI_META_COUNT ? tarn_hudi_meta_fields.children[i]
                                                     : root->children[i - TARN_HUDI_META_COUNT];
    return whole;
}

tarn_status tarn_hudi_file_writer_new(const tarn_hudi_file_spec *spec, tarn_hudi_file_writer **out,
                                      tarn_error *err)
{
    tarn_hudi_file_writer *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    *self = (tarn_hudi_file_writer){.spec = *spec, .root = tarn_hudi_with_meta(spec->stored)};
    char *uri = tarn_sprintf("%s/%s", spec->location, spec->path);
    tarn_status rc =
        uri && self->root.children && tarn_buf_printf(&self->seqno, "%s_%zu_", spec->time.text, spec->serial)
            ? tarn_parquet_writer_new(spec->storage, uri, &self->root, &spec->parquet, &self->parquet, err)
            : tarn_nomem(err);
    tarn_free(uri);
    if (rc == TARN_OK)
        *out = self;
    else
        tarn_hudi_file_writer_free(self);
    return rc;
}

void tarn_hudi_file_writer_free(tarn_hudi_file_writer *writer)
{
    if (!writer)
        return;
    tarn_parquet_writer_free(writer->parquet);
    tarn_column_dispose(&writer->batch);
    tarn_hudi_bloom_dispose(&writer->bloom);
    tarn_buf_dispose(&writer->seqno);
    tarn_free(writer->root.children);
    tarn_free(writer);
}

static bool repeat(tarn_column *column, const char *text, size_t length)
{
    tarn_bytes bytes = tarn_bytes_of(text);
    bool ok = true;
    while (ok && column->length < length)
        ok = tarn_column_add_bytes(column, bytes);
    return ok;
}

static bool number_rows(const tarn_hudi_file_writer *self, tarn_column *column, size_t length)
{
    bool ok = true;
    for (int64_t row = self->row_count; ok && column->length < length; row++) {
        tarn_value number = tarn_value_integer(TARN_LONG, row);
        tarn_buf_add(&column->values, tarn_buf_bytes(&self->seqno));
        tarn_value_format(&number, &column->values);
        ok = !column->values.failed && tarn_column_end_row(column, column->values.size);
    }
    return ok;
}

/* Fills the meta columns of the new rows from `first` on, in place of the nulls that gathering gave them. */
static bool stamp(tarn_hudi_file_writer *self, size_t first)
{
    tarn_column *meta = self->batch.children, *keys = &meta[TARN_HUDI_RECORD_KEY];
    size_t length = self->batch.length;
    for (size_t i = 0; i < TARN_HUDI_FILE_NAME; i++)
        tarn_column_truncate(&meta[i], first);
    return repeat(&meta[TARN_HUDI_COMMIT_TIME], self->spec.time.text, length) &&
           number_rows(self, &meta[TARN_HUDI_COMMIT_SEQNO], length) &&
           repeat(&meta[TARN_HUDI_PARTITION_PATH], self->spec.partition, length) &&
           (self->spec.keying->key.names.count > 0
                ? tarn_hudi_add_keys(self->spec.keying, &self->batch, first, keys)
                : number_rows(self, keys, length));
}

static bool has_meta(const tarn_column *batch)
{
    return tarn_column_child(batch, tarn_hudi_meta_fields.children[TARN_HUDI_COMMIT_TIME].id) != NULL;
}

/* A key's text follows its columns' types, so a copied row gets it afresh if one of those has changed. */
static bool renew_keys(tarn_hudi_file_writer *self, const tarn_column *from, size_t first)
{
    const tarn_hudi_columns *key = &self->spec.keying->key;
    tarn_column *keys = &self->batch.children[TARN_HUDI_RECORD_KEY];
    for (size_t i = 0; i < key->names.count; i++) {
        if (!tarn_type_equal(tarn_column_find(from, key->ids[i])->type,
                             tarn_column_find(&self->batch, key->ids[i])->type)) {
            tarn_column_truncate(keys, first);
            return tarn_hudi_add_keys(self->spec.keying, &self->batch, first, keys);
        }
    }
    return true;
}

tarn_status tarn_hudi_file_add(tarn_hudi_file_writer *writer, tarn_slice rows, tarn_error *err)
{
    tarn_column *batch = &writer->batch;
    size_t first = batch->length;
    const char *slash = strrchr(writer->spec.path, '/');

    tarn_status rc = batch->children || tarn_column_init(batch, &writer->root)
                         ? tarn_column_gather(batch, rows, err)
                         : tarn_nomem(err);
    if (rc != TARN_OK)
        return rc;
    tarn_column *names = &batch->children[TARN_HUDI_FILE_NAME];
    tarn_column_truncate(names, first);
    if (!repeat(names, slash ? slash + 1 : writer->spec.path, batch->length) ||
        !(has_meta(rows.batch) ? renew_keys(writer, rows.batch, first) : stamp(writer, first)))
        return tarn_nomem(err);
    writer->row_count += (int64_t)rows.count;
    return tarn_column_memory(batch) >= tarn_parquet_group_bytes() ? tarn_hudi_file_flush(writer, err)
                                                                   : TARN_OK;
}

static tarn_status flush_part(void *context, size_t part, tarn_error *err)
{
    tarn_hudi_file_writer *self = context;
    tarn_slice rows = tarn_slice_all(&self->batch);
    if (part == 0)
        return tarn_parquet_write(self->parquet, &rows, 1, err);
    tarn_hudi_bloom_add(&self->bloom, &self->batch.children[TARN_HUDI_RECORD_KEY]);
    return TARN_OK;
}

tarn_status tarn_hudi_file_flush(tarn_hudi_file_writer *writer, tarn_error *err)
{
    tarn_status rc = writer->batch.length > 0 ? tarn_parallel(2, flush_part, writer, err) : TARN_OK;
    tarn_column_dispose(&writer->batch);
    return rc;
}

int64_t tarn_hudi_file_size(const tarn_hudi_file_writer *writer)
{
    return tarn_parquet_writer_size(writer->parquet) + (int64_t)writer->bloom.filters.size;
}

tarn_status tarn_hudi_file_finish(tarn_hudi_file_writer *writer, int64_t *size_bytes, tarn_error *err)
{
    tarn_parquet_summary summary = {0};
    tarn_buf filter = {0};
    tarn_status rc = tarn_hudi_file_flush(writer, err);
    tarn_hudi_bloom_spell(&writer->bloom, &filter);
    tarn_parquet_annotate(writer->parquet, "org.apache.hudi.bloomfilter", tarn_buf_bytes(&filter));
    tarn_parquet_annotate(writer->parquet, "hoodie_bloom_filter_type_code",
                          tarn_bytes_of(TARN_HUDI_BLOOM_TYPE));
    /* Without this Spark refuses days before 1582, since its own older releases wrote them in another
     * calendar. */
    tarn_parquet_annotate(writer->parquet, "org.apache.spark.version", tarn_bytes_of("3.0.0"));
    if (rc == TARN_OK)
        rc = filter.failed ? tarn_nomem(err) : tarn_parquet_finish(writer->parquet, &summary, err);
    tarn_buf_dispose(&filter);
    *size_bytes = summary.size_bytes;
    return rc;
}
