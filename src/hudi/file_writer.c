#include "hudi/file_writer.h"

#include "base/budget.h"
#include "hudi/bloom.h"
#include "hudi/schema.h"

#define BLOOM_KEY "org.apache.hudi.bloomfilter"

enum {
    /* A smaller row group is decoded and joins its neighbours, or packing would add one with each commit. */
    LEAST_COPIED_ROWS = 16384,
    LEAST_COPIED_BYTES = 1 << 20,
    MOST_GROUP_ROWS = 64 * 1024,
    IDLE_BYTES = 128 << 10,    /* Of a file that waits for more rows, without its bloom filter. */
    FOOTER_BYTES_PER_ROW = 12, /* The filter, and its copies on the way to the file. */
    LEAST_FILE_ROWS = 256 * 1024,
};

static _Atomic size_t idle_bytes; /* Of all tables' files. */

struct tarn_hudi_file_writer {
    tarn_hudi_file_spec spec;
    char *name;
    tarn_field carried;
    tarn_parquet_writer *parquet;
    tarn_column batch;     /* The next row group. */
    tarn_hudi_bloom bloom; /* With one filter for each row group, so that the two can be copied together. */
    tarn_buf seqno;        /* The start that all new rows' have. Empty unless it takes those. */
    tarn_strings derived;
    int64_t row_count;
    size_t idle_bytes;
};

int64_t tarn_hudi_most_file_rows(void)
{
    return (int64_t)TARN_MIN(TARN_MAX(tarn_share_bytes(TARN_SHARE_WRITERS) / 16, LEAST_FILE_ROWS),
                             INT32_MAX / 8);
}

size_t tarn_hudi_footer_memory(int64_t rows)
{
    return (size_t)rows * FOOTER_BYTES_PER_ROW;
}

size_t tarn_hudi_file_memory(int64_t rows)
{
    return tarn_hudi_footer_memory(rows) +
           (rows < LEAST_COPIED_ROWS ? IDLE_BYTES : 2 * tarn_parquet_group_bytes());
}

bool tarn_hudi_file_may_wait(tarn_hudi_file_writer *writer)
{
    size_t own = IDLE_BYTES + writer->bloom.filters.capacity;
    idle_bytes += own - writer->idle_bytes;
    writer->idle_bytes = own;
    return idle_bytes <= tarn_share_bytes(TARN_SHARE_WRITERS) / 2 &&
           writer->row_count < tarn_hudi_most_file_rows();
}

tarn_field tarn_hudi_join_columns(size_t meta_count, const tarn_field *root, const tarn_field *derived)
{
    const tarn_field parts[] = {
        {.children = tarn_hudi_meta_fields.children, .child_count = meta_count}, *root, *derived};
    tarn_field whole = {.type.kind = TARN_STRUCT};
    whole.children =
        tarn_alloc(meta_count + root->child_count + derived->child_count, sizeof *whole.children);
    for (size_t p = 0; whole.children && p < TARN_COUNT(parts); p++)
        for (size_t i = 0; i < parts[p].child_count; i++)
            whole.children[whole.child_count++] = parts[p].children[i];
    return whole;
}

tarn_field tarn_hudi_carried_columns(const tarn_field *root, const tarn_field *derived)
{
    return tarn_hudi_join_columns(TARN_HUDI_PARTITION_PATH, root, derived);
}

static void set_meta(tarn_hudi_file_writer *self, tarn_hudi_meta_column column, const char *text)
{
    tarn_parquet_set_constant(self->parquet, tarn_hudi_meta_fields.children[column].id, text);
}

tarn_status tarn_hudi_file_writer_new(const tarn_hudi_file_spec *spec, tarn_hudi_file_writer **out,
                                      tarn_error *err)
{
    tarn_hudi_file_writer *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    *self = (tarn_hudi_file_writer){*spec, tarn_strdup(spec->name),
                                    tarn_hudi_carried_columns(spec->stored, spec->derived), .row_count = 0};
    self->spec.parquet.row_group_rows = SIZE_MAX;
    tarn_field root = tarn_hudi_join_columns(TARN_HUDI_META_COUNT, spec->stored, spec->derived);
    char *uri = tarn_sprintf("%s/%s", spec->location, spec->path);
    tarn_status rc =
        uri && self->name && root.children && self->carried.children
            ? tarn_parquet_writer_new(spec->storage, uri, &root, &self->spec.parquet, &self->parquet, err)
            : tarn_nomem(err);
    tarn_free(uri);
    tarn_free(root.children);
    if (rc != TARN_OK) {
        tarn_hudi_file_writer_free(self);
        return rc;
    }
    set_meta(self, TARN_HUDI_PARTITION_PATH, spec->partition);
    set_meta(self, TARN_HUDI_FILE_NAME, self->name);
    if (spec->restamps)
        set_meta(self, TARN_HUDI_COMMIT_TIME, self->spec.time.text);
    *out = self;
    return TARN_OK;
}

/* A new row of a table with no key takes its sequence number as one. */
static bool makes_up_keys(const tarn_hudi_file_writer *self)
{
    return self->seqno.size > 0 && self->spec.keying->key.names.count == 0;
}

bool tarn_hudi_file_take_new_rows(tarn_hudi_file_writer *writer, const tarn_strings *derived)
{
    if (!tarn_buf_printf(&writer->seqno, "%s_%zu_", writer->spec.time.text, writer->spec.serial))
        return false;
    set_meta(writer, TARN_HUDI_COMMIT_TIME, writer->spec.time.text);
    if (makes_up_keys(writer))
        tarn_parquet_set_echo(writer->parquet, tarn_hudi_meta_fields.children[TARN_HUDI_RECORD_KEY].id);
    for (size_t i = 0; i < derived->count; i++) {
        if (!tarn_strings_add(&writer->derived, tarn_bytes_of(derived->items[i])))
            return false;
        if (derived->items[i][0])
            tarn_parquet_set_constant(writer->parquet, writer->spec.derived->children[i].id,
                                      writer->derived.items[i]);
    }
    return true;
}

void tarn_hudi_file_writer_free(tarn_hudi_file_writer *writer)
{
    if (!writer)
        return;
    idle_bytes -= writer->idle_bytes;
    tarn_parquet_writer_free(writer->parquet);
    tarn_column_dispose(&writer->batch);
    tarn_hudi_bloom_dispose(&writer->bloom);
    tarn_buf_dispose(&writer->seqno);
    tarn_strings_dispose(&writer->derived);
    tarn_free(writer->carried.children);
    tarn_free(writer->name);
    tarn_free(writer);
}

static bool number_rows(const tarn_hudi_file_writer *self, tarn_column *column, size_t count)
{
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        tarn_value number = tarn_value_integer(TARN_LONG, self->row_count + (int64_t)i);
        tarn_buf_add(&column->values, tarn_buf_bytes(&self->seqno));
        tarn_value_format(&number, &column->values);
        ok = !column->values.failed && tarn_column_end_row(column, column->values.size);
    }
    return ok;
}

/* These two fill meta columns of the batch's last rows, in place of what gathering gave them. */

static bool make_keys(tarn_hudi_file_writer *self, size_t count)
{
    tarn_slice rows = {&self->batch, NULL, self->batch.length - count, count};
    tarn_column *keys = &self->batch.children[TARN_HUDI_RECORD_KEY];
    tarn_column_truncate(keys, rows.first);
    return tarn_hudi_add_keys(self->spec.keying, rows, keys);
}

static bool make_seqnos(tarn_hudi_file_writer *self, size_t count)
{
    tarn_column *seqnos = &self->batch.children[TARN_HUDI_COMMIT_SEQNO];
    tarn_column_truncate(seqnos, self->batch.length - count);
    return number_rows(self, seqnos, count);
}

/* A key's text follows its columns' types, so a carried row gets it afresh if one of those has changed. */
static bool is_key_retyped(const tarn_hudi_file_writer *self, const tarn_column *from)
{
    const tarn_hudi_columns *key = &self->spec.keying->key;
    for (size_t i = 0; i < key->names.count; i++)
        if (!tarn_type_equal(tarn_column_find(from, key->ids[i])->type,
                             tarn_column_find(&self->batch, key->ids[i])->type))
            return true;
    return false;
}

static tarn_status flush_part(void *context, size_t part, tarn_error *err)
{
    tarn_hudi_file_writer *self = context;
    tarn_slice rows = tarn_slice_all(&self->batch);
    if (part == 0)
        return tarn_parquet_write(self->parquet, &rows, 1, err);
    tarn_hudi_bloom_add(
        &self->bloom,
        &self->batch.children[makes_up_keys(self) ? TARN_HUDI_COMMIT_SEQNO : TARN_HUDI_RECORD_KEY]);
    return TARN_OK;
}

/* Keeps the batch's memory for the next. */
static tarn_status write_row_group(tarn_hudi_file_writer *self, tarn_error *err)
{
    tarn_status rc = tarn_parallel(1 + self->spec.has_bloom, flush_part, self, err);
    tarn_column_truncate(&self->batch, 0);
    return rc;
}

tarn_status tarn_hudi_file_add(tarn_hudi_file_writer *writer, tarn_slice rows, tarn_error *err)
{
    tarn_column *batch = &writer->batch;
    bool is_new = writer->seqno.size > 0;
    tarn_status rc = batch->children || tarn_column_init(batch, &writer->carried)
                         ? tarn_column_gather(batch, rows, err)
                         : tarn_nomem(err);
    if (rc != TARN_OK)
        return rc;
    if ((is_new && !make_seqnos(writer, rows.count)) ||
        (!makes_up_keys(writer) && (is_new || is_key_retyped(writer, rows.batch)) &&
         !make_keys(writer, rows.count)))
        return tarn_nomem(err);
    writer->row_count += (int64_t)rows.count;
    if (tarn_column_memory(batch) >= tarn_parquet_group_bytes())
        return tarn_hudi_file_flush(writer, err);
    return batch->length >= MOST_GROUP_ROWS ? write_row_group(writer, err) : TARN_OK;
}

tarn_status tarn_hudi_file_copy(tarn_hudi_file_writer *writer, const tarn_parquet_reader *from,
                                const tarn_parquet_row_group *group, bool *copied, tarn_error *err)
{
    tarn_bytes filters = tarn_parquet_annotation(from, BLOOM_KEY);
    *copied =
        (writer->spec.restamps || group->row_count >= LEAST_COPIED_ROWS ||
         group->size_bytes >= LEAST_COPIED_BYTES) &&
        tarn_parquet_can_copy(writer->parquet, from) &&
        (!writer->spec.has_bloom || tarn_hudi_bloom_count(filters) == tarn_parquet_row_group_count(from));
    if (!*copied)
        return TARN_OK;
    tarn_status rc = tarn_hudi_file_flush(writer, err);
    if (rc == TARN_OK && writer->spec.has_bloom &&
        !tarn_hudi_bloom_copy(&writer->bloom, filters, group->index)) {
        *copied = false;
        return TARN_OK;
    }
    writer->row_count += (int64_t)group->row_count;
    return rc == TARN_OK ? tarn_parquet_copy(writer->parquet, from, group->index, err) : rc;
}

tarn_status tarn_hudi_file_flush(tarn_hudi_file_writer *writer, tarn_error *err)
{
    tarn_status rc = writer->batch.length > 0 ? write_row_group(writer, err) : TARN_OK;
    tarn_column_dispose(&writer->batch);
    return rc;
}

int64_t tarn_hudi_file_size(const tarn_hudi_file_writer *writer)
{
    return tarn_parquet_writer_size(writer->parquet) + (int64_t)writer->bloom.filters.size;
}

static bool annotate_bloom(tarn_hudi_file_writer *self)
{
    tarn_buf filter = {0};
    tarn_hudi_bloom_spell(&self->bloom, &filter);
    tarn_hudi_bloom_dispose(&self->bloom);
    tarn_parquet_annotate(self->parquet, BLOOM_KEY, tarn_buf_bytes(&filter));
    tarn_parquet_annotate(self->parquet, "hoodie_bloom_filter_type_code",
                          tarn_bytes_of(TARN_HUDI_BLOOM_TYPE));
    bool ok = !filter.failed;
    tarn_buf_dispose(&filter);
    return ok;
}

tarn_status tarn_hudi_file_finish(tarn_hudi_file_writer *writer, int64_t *size_bytes, int64_t *row_count,
                                  tarn_error *err)
{
    tarn_parquet_summary summary = {0};
    tarn_status rc = tarn_hudi_file_flush(writer, err);
    if (rc == TARN_OK && writer->spec.has_bloom)
        rc = tarn_allocated(annotate_bloom(writer), err);
    /* Without this Spark refuses days before 1582, since its own older releases wrote them in another
     * calendar. */
    tarn_parquet_annotate(writer->parquet, "org.apache.spark.version", tarn_bytes_of("3.0.0"));
    if (rc == TARN_OK)
        rc = tarn_parquet_finish(writer->parquet, &summary, err);
    if (writer->spec.may_come_late && tarn_parquet_may_come_late(writer->parquet))
        *writer->spec.may_come_late = true;
    *size_bytes = summary.size_bytes;
    *row_count = summary.row_count;
    return rc;
}
