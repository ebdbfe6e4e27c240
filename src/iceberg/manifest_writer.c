#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/runtime.h"
#include "iceberg/avro_text.h"
#include "iceberg/bound.h"
#include "iceberg/manifest.h"
#include "iceberg/partition_avro.h"
#include "iceberg/paths.h"
#include "table/tuple.h"

enum {
    BLOCK_BYTES = 64 << 20 /* Version 1 requires a block size, which means nothing. */
};

/* The partition's fields take the place of %s. */
// clang-format off
#define FILE_FIELDS                                                            \
    AVRO_REQUIRED(100, "file_path", AVRO_STRING) ","                           \
    AVRO_REQUIRED(101, "file_format", AVRO_STRING) ","                         \
    AVRO_REQUIRED(102, "partition", AVRO_RECORD("r102", "%s")) ","             \
    AVRO_REQUIRED(103, "record_count", AVRO_LONG) ","                          \
    AVRO_REQUIRED(104, "file_size_in_bytes", AVRO_LONG)
#define DETAILS                                                                \
    AVRO_OPTIONAL(108, "column_sizes", AVRO_MAP(117, 118, AVRO_LONG)) ","      \
    AVRO_OPTIONAL(109, "value_counts", AVRO_MAP(119, 120, AVRO_LONG)) ","      \
    AVRO_OPTIONAL(110, "null_value_counts", AVRO_MAP(121, 122, AVRO_LONG)) "," \
    AVRO_OPTIONAL(137, "nan_value_counts", AVRO_MAP(138, 139, AVRO_LONG)) ","  \
    AVRO_OPTIONAL(125, "lower_bounds", AVRO_MAP(126, 127, AVRO_BYTES)) ","     \
    AVRO_OPTIONAL(128, "upper_bounds", AVRO_MAP(129, 130, AVRO_BYTES)) ","     \
    AVRO_OPTIONAL(131, "key_metadata", AVRO_BYTES) ","                         \
    AVRO_OPTIONAL(132, "split_offsets", AVRO_LIST(133, AVRO_LONG)) ","         \
    AVRO_OPTIONAL(135, "equality_ids", AVRO_LIST(136, AVRO_INT)) ","           \
    AVRO_OPTIONAL(140, "sort_order_id", AVRO_INT) ","                          \
    AVRO_OPTIONAL(143, "referenced_data_file", AVRO_STRING)
#define V1_SCHEMA AVRO_RECORD("manifest_entry",                                \
    AVRO_REQUIRED(0, "status", AVRO_INT) ","                                   \
    AVRO_REQUIRED(1, "snapshot_id", AVRO_LONG) ","                             \
    AVRO_REQUIRED(2, "data_file", AVRO_RECORD("r2", FILE_FIELDS ","            \
        AVRO_REQUIRED(105, "block_size_in_bytes", AVRO_LONG) "," DETAILS)))
/* From version 3 on, V3_FIELDS take the place of the second %s. */
#define V2_SCHEMA AVRO_RECORD("manifest_entry",                                \
    AVRO_REQUIRED(0, "status", AVRO_INT) ","                                   \
    AVRO_OPTIONAL(1, "snapshot_id", AVRO_LONG) ","                             \
    AVRO_OPTIONAL(3, "sequence_number", AVRO_LONG) ","                         \
    AVRO_OPTIONAL(4, "file_sequence_number", AVRO_LONG) ","                    \
    AVRO_REQUIRED(2, "data_file", AVRO_RECORD("r2",                            \
        AVRO_REQUIRED(134, "content", AVRO_INT) "," FILE_FIELDS "," DETAILS "%s")))
#define V3_FIELDS ","                                                          \
    AVRO_OPTIONAL(142, "first_row_id", AVRO_LONG) ","                          \
    AVRO_OPTIONAL(144, "content_offset", AVRO_LONG) ","                        \
    AVRO_OPTIONAL(145, "content_size_in_bytes", AVRO_LONG)
// clang-format on

/* What the manifest's files have in one partition field. */
typedef struct tarn_field_summary {
    bool has_null, has_nan;
    tarn_value *lower, *upper; /* Owned. NULL until there is a value. */
} field_summary;

tarn_status tarn_manifest_writer_init(tarn_manifest_writer *writer, const json_t *schema,
                                      const tarn_partitioning *partitioning, bool has_deletes,
                                      const tarn_snapshot_header *snapshot, tarn_error *err)
{
    *writer = (tarn_manifest_writer){
        .format_version = snapshot->format_version,
        .partitioning = partitioning,
        .manifest = {.spec_id = partitioning->id,
                     .has_deletes = has_deletes,
                     .sequence = snapshot->sequence,
                     .min_sequence = snapshot->sequence,
                     .snapshot_id = snapshot->id,
                     .counted = true},
        .summaries = tarn_alloc(partitioning->spec.count, sizeof *writer->summaries),
    };
    tarn_buf fields = {0}, avro_schema = {0}, schema_text = {0}, spec_text = {0};
    char schema_id[24], spec_id[24];
    json_t *spec = tarn_partitioning_json(&partitioning->spec);
    tarn_partitioning_avro_fields(partitioning, &fields);
    if (snapshot->format_version == 1)
        tarn_buf_printf(&avro_schema, V1_SCHEMA, tarn_buf_string(&fields));
    else
        tarn_buf_printf(&avro_schema, V2_SCHEMA, tarn_buf_string(&fields),
                        snapshot->format_version >= 3 ? V3_FIELDS : "");
    tarn_json_dump(schema, &schema_text);
    tarn_json_dump(spec, &spec_text);
    snprintf(schema_id, sizeof schema_id, "%" PRId64, tarn_json_integer(schema, "schema-id", 0));
    snprintf(spec_id, sizeof spec_id, "%d", partitioning->id);
    const tarn_avro_property header[] = {
        {"schema", tarn_buf_string(&schema_text)},
        {"schema-id", schema_id},
        {"partition-spec", tarn_buf_string(&spec_text)},
        {"partition-spec-id", spec_id},
        {"format-version", (char[]){(char)('0' + snapshot->format_version), 0}},
        {"content", has_deletes ? "deletes" : "data"},
    };
    tarn_avro_writer_init(&writer->avro, tarn_buf_string(&avro_schema), header, TARN_COUNT(header));
    bool failed = fields.failed || avro_schema.failed || schema_text.failed || spec_text.failed;
    json_decref(spec);
    tarn_buf_dispose(&fields);
    tarn_buf_dispose(&avro_schema);
    tarn_buf_dispose(&schema_text);
    tarn_buf_dispose(&spec_text);
    return failed || !writer->summaries ? tarn_nomem(err) : tarn_partitioning_check(partitioning, err);
}

/* `sign` is -1 for a lower bound and 1 for an upper one. */
static bool widen(tarn_value **bound, const tarn_value *value, int sign)
{
    if (*bound && tarn_value_compare(value, *bound) * (int64_t)sign <= 0)
        return true;
    tarn_free(*bound);
    *bound = tarn_tuple_copy(value, 1);
    return *bound != NULL;
}

static bool summarize(field_summary *summary, const tarn_value *value)
{
    bool real = value->type.kind == TARN_FLOAT || value->type.kind == TARN_DOUBLE;
    if (value->null)
        summary->has_null = true;
    else if (real && isnan(value->real))
        summary->has_nan = true;
    else
        return widen(&summary->lower, value, -1) && widen(&summary->upper, value, 1);
    return true;
}

static void put_optional_long(tarn_buf *out, bool present, int64_t value)
{
    if (tarn_avro_put_optional(out, present))
        tarn_buf_zigzag(out, value);
}

static void encode_file(const tarn_manifest_writer *writer, const tarn_content_file *file, bool with_details,
                        tarn_buf *out)
{
    if (writer->format_version >= 2)
        tarn_buf_zigzag(out, file->content);
    tarn_avro_put_bytes(out, tarn_bytes_of(file->path));
    tarn_avro_put_bytes(out, tarn_bytes_of(file->format));
    tarn_partitioning_encode(writer->partitioning, file->tuple, out);
    tarn_buf_zigzag(out, file->record_count);
    tarn_buf_zigzag(out, file->size_bytes);
    if (writer->format_version == 1)
        tarn_buf_zigzag(out, BLOCK_BYTES);
    if (with_details && file->details.size > 0)
        tarn_buf_add(out, tarn_buf_bytes(&file->details));
    else
        tarn_buf_fill(out, 0, TARN_DETAIL_COUNT);
    if (writer->format_version < 3)
        return;
    put_optional_long(out, file->has_row_ids, file->first_row_id);
    put_optional_long(out, tarn_content_file_is_vector(file), file->content_offset);
    put_optional_long(out, tarn_content_file_is_vector(file), file->content_size);
}

static void encode_entry(const tarn_manifest_writer *writer, const tarn_manifest_entry *entry, tarn_buf *out)
{
    const tarn_content_file *file = entry->file;
    bool inherits = entry->status == TARN_ADDED;
    tarn_buf_zigzag(out, entry->status);
    if (writer->format_version == 1) {
        tarn_buf_zigzag(out, entry->snapshot_id);
    } else {
        put_optional_long(out, true, entry->snapshot_id);
        put_optional_long(out, !inherits, file->sequence);
        put_optional_long(out, !inherits && entry->file_sequence != TARN_NO_SEQUENCE, entry->file_sequence);
    }
    /* A deleted data file's bounds may be of a type that its columns no longer have. */
    encode_file(writer, file, entry->status != TARN_DELETED || file->content != TARN_DATA, out);
}

tarn_status tarn_manifest_add(tarn_manifest_writer *writer, const tarn_manifest_entry *entry, tarn_error *err)
{
    tarn_manifest_file *manifest = &writer->manifest;
    if (__builtin_add_overflow(manifest->rows[entry->status], entry->file->record_count,
                               &manifest->rows[entry->status]))
        return tarn_fail(err, TARN_CORRUPT, "%s has an impossible number of rows", entry->file->path);
    manifest->files[entry->status]++;
    if (entry->status == TARN_EXISTING)
        manifest->min_sequence = TARN_MIN(manifest->min_sequence, entry->file->sequence);
    for (size_t i = 0; i < writer->partitioning->spec.count; i++)
        if (!summarize(&writer->summaries[i], &entry->file->tuple[i]))
            return tarn_nomem(err);
    encode_entry(writer, entry, &writer->avro.record);
    tarn_avro_end_record(&writer->avro);
    return TARN_OK;
}

static void encode_bound(tarn_type type, const tarn_value *bound, tarn_buf *out)
{
    tarn_buf bytes = {0};
    tarn_avro_put_optional(out, bound != NULL);
    if (!bound)
        return;
    tarn_bound_serialize(type, bound, &bytes);
    tarn_avro_put_bytes(out, tarn_buf_bytes(&bytes));
    out->failed |= bytes.failed;
    tarn_buf_dispose(&bytes);
}

static void encode_summaries(const tarn_manifest_writer *writer, tarn_buf *out)
{
    size_t count = writer->partitioning->spec.count;
    tarn_avro_put_optional(out, true);
    tarn_buf_zigzag(out, (int64_t)count);
    for (size_t i = 0; i < count; i++) {
        const field_summary *summary = &writer->summaries[i];
        tarn_buf_byte(out, summary->has_null);
        tarn_avro_put_optional(out, true);
        tarn_buf_byte(out, summary->has_nan);
        encode_bound(writer->partitioning->types[i], summary->lower, out);
        encode_bound(writer->partitioning->types[i], summary->upper, out);
    }
    tarn_avro_end_array(out, count);
}

tarn_status tarn_manifest_store(tarn_manifest_writer *writer, tarn_storage *storage, const char *uri,
                                tarn_manifest_file *out, tarn_error *err)
{
    tarn_bytes file;
    encode_summaries(writer, &writer->partitions);
    tarn_status rc =
        writer->partitions.failed ? tarn_nomem(err) : tarn_avro_finish(&writer->avro, &file, err);
    if (rc != TARN_OK)
        return rc;
    *out = writer->manifest;
    out->path = uri;
    out->length = (int64_t)file.size;
    out->partitions = tarn_buf_bytes(&writer->partitions);
    return tarn_iceberg_store(storage, uri, file, err);
}

void tarn_manifest_writer_dispose(tarn_manifest_writer *writer)
{
    for (size_t i = 0; writer->summaries && i < writer->partitioning->spec.count; i++) {
        tarn_free(writer->summaries[i].lower);
        tarn_free(writer->summaries[i].upper);
    }
    tarn_free(writer->summaries);
    tarn_avro_writer_dispose(&writer->avro);
    tarn_buf_dispose(&writer->partitions);
    *writer = (tarn_manifest_writer){0};
}
