#include "iceberg/manifest_list.h"

#include <inttypes.h>
#include <stdio.h>

#include "avro/container.h"
#include "base/runtime.h"
#include "iceberg/avro_text.h"
#include "iceberg/paths.h"

// clang-format off
#define FIELDS(since_v2)                                                \
    AVRO_REQUIRED(500, "manifest_path", AVRO_STRING) ","                \
    AVRO_REQUIRED(501, "manifest_length", AVRO_LONG) ","                \
    AVRO_REQUIRED(502, "partition_spec_id", AVRO_INT) ","               \
    since_v2                                                            \
    AVRO_REQUIRED(503, "added_snapshot_id", AVRO_LONG) ","              \
    AVRO_REQUIRED(504, "added_files_count", AVRO_INT) ","               \
    AVRO_REQUIRED(505, "existing_files_count", AVRO_INT) ","            \
    AVRO_REQUIRED(506, "deleted_files_count", AVRO_INT) ","             \
    AVRO_REQUIRED(512, "added_rows_count", AVRO_LONG) ","               \
    AVRO_REQUIRED(513, "existing_rows_count", AVRO_LONG) ","            \
    AVRO_REQUIRED(514, "deleted_rows_count", AVRO_LONG) ","             \
    AVRO_OPTIONAL(507, "partitions", AVRO_LIST(508, AVRO_RECORD("r508", \
        AVRO_REQUIRED(509, "contains_null", AVRO_BOOLEAN) ","           \
        AVRO_OPTIONAL(518, "contains_nan", AVRO_BOOLEAN) ","            \
        AVRO_OPTIONAL(510, "lower_bound", AVRO_BYTES) ","               \
        AVRO_OPTIONAL(511, "upper_bound", AVRO_BYTES)))) ","            \
    AVRO_OPTIONAL(519, "key_metadata", AVRO_BYTES)
#define V2_FIELDS                                                       \
    AVRO_REQUIRED(517, "content", AVRO_INT) ","                         \
    AVRO_REQUIRED(515, "sequence_number", AVRO_LONG) ","                \
    AVRO_REQUIRED(516, "min_sequence_number", AVRO_LONG) ","
#define V3_FIELD AVRO_OPTIONAL(520, "first_row_id", AVRO_LONG)

static const struct {
    const char *number, *avro_schema;
    size_t header_size; /* How many of the header's properties it has. */
} versions[] = {
    [1] = {"1", AVRO_RECORD("manifest_file", FIELDS("")), 3},
    [2] = {"2", AVRO_RECORD("manifest_file", FIELDS(V2_FIELDS)), 4},
    [3] = {"3", AVRO_RECORD("manifest_file", FIELDS(V2_FIELDS) "," V3_FIELD), 5},
};
// clang-format on

/* The order in which the record gives its counts. */
static const tarn_entry_status counted[] = {TARN_ADDED, TARN_EXISTING, TARN_DELETED};

enum {
    PATH,
    LENGTH,
    SPEC_ID,
    CONTENT,
    SEQUENCE,
    MIN_SEQUENCE,
    SNAPSHOT_ID,
    FILES,
    ROWS = FILES + TARN_ENTRY_STATUS_COUNT,
    PARTITIONS = ROWS + TARN_ENTRY_STATUS_COUNT,
    FIRST_ROW_ID,
    FIELD_COUNT,
};

static const tarn_avro_wanted manifest_fields[FIELD_COUNT] = {
    {500, "manifest_path", TARN_AVRO_STRING, true},      {501, "manifest_length", TARN_AVRO_LONG, true},
    {502, "partition_spec_id", TARN_AVRO_INT, true},     {517, "content", TARN_AVRO_INT, false},
    {515, "sequence_number", TARN_AVRO_LONG, false},     {516, "min_sequence_number", TARN_AVRO_LONG, false},
    {503, "added_snapshot_id", TARN_AVRO_LONG, false},   {504, "added_files_count", TARN_AVRO_INT, false},
    {505, "existing_files_count", TARN_AVRO_INT, false}, {506, "deleted_files_count", TARN_AVRO_INT, false},
    {512, "added_rows_count", TARN_AVRO_LONG, false},    {513, "existing_rows_count", TARN_AVRO_LONG, false},
    {514, "deleted_rows_count", TARN_AVRO_LONG, false},  {507, "partitions", TARN_AVRO_ARRAY, false},
    {520, "first_row_id", TARN_AVRO_LONG, false},
};

static const tarn_avro_wanted summary_fields[] = {
    {509, "contains_null", TARN_AVRO_BOOLEAN, true},
    {518, "contains_nan", TARN_AVRO_BOOLEAN, false},
    {510, "lower_bound", TARN_AVRO_BYTES, false},
    {511, "upper_bound", TARN_AVRO_BYTES, false},
};

void tarn_manifest_list_dispose(tarn_manifest_list *list)
{
    tarn_free(list->items);
    tarn_arena_dispose(&list->arena);
    *list = (tarn_manifest_list){0};
}

bool tarn_manifest_list_add(tarn_manifest_list *list, const tarn_manifest_file *manifest)
{
    tarn_manifest_file copy = *manifest;
    copy.path = tarn_arena_copy(&list->arena, tarn_bytes_of(manifest->path));
    copy.partitions.data = (const uint8_t *)tarn_arena_copy(&list->arena, manifest->partitions);
    if (!copy.path || !copy.partitions.data || !TARN_RESERVE(list->items, list->capacity, list->count + 1))
        return false;
    list->items[list->count++] = copy;
    return true;
}

typedef struct loader {
    tarn_manifest_list *list;
    tarn_buf path, partitions;
} loader;

static tarn_status recode_summaries(const tarn_avro_datum *array, tarn_buf *out, tarn_error *err)
{
    tarn_avro_datum item, got[TARN_COUNT(summary_fields)];
    size_t count = tarn_avro_count_items(array);
    if (!tarn_avro_put_optional(out, array->kind != TARN_AVRO_NULL))
        return TARN_OK;
    tarn_buf_zigzag(out, (int64_t)count);
    for (tarn_avro_items items = tarn_avro_items_of(array); tarn_avro_next_item(&items, &item);) {
        tarn_status rc = tarn_avro_pick(&item, summary_fields, TARN_COUNT(got), got, err);
        if (rc != TARN_OK)
            return rc;
        for (size_t i = 0; i < TARN_COUNT(got); i++)
            if (summary_fields[i].required || tarn_avro_put_optional(out, got[i].kind != TARN_AVRO_NULL))
                tarn_avro_put_primitive(out, &got[i]);
    }
    tarn_avro_end_array(out, count);
    return TARN_OK;
}

static tarn_status load_record(void *context, const tarn_avro_datum *record, tarn_error *err)
{
    loader *self = context;
    tarn_avro_datum got[FIELD_COUNT];
    self->path.size = self->partitions.size = 0;
    tarn_status rc = tarn_avro_pick(record, manifest_fields, FIELD_COUNT, got, err);
    if (rc == TARN_OK)
        rc = recode_summaries(&got[PARTITIONS], &self->partitions, err);
    if (rc != TARN_OK)
        return rc;
    tarn_buf_add(&self->path, got[PATH].bytes);
    tarn_manifest_file manifest = {
        .path = tarn_buf_string(&self->path),
        .length = got[LENGTH].integer,
        .spec_id = (int32_t)got[SPEC_ID].integer,
        .has_deletes = got[CONTENT].integer != 0,
        .sequence = got[SEQUENCE].integer,
        .min_sequence = got[MIN_SEQUENCE].integer,
        .snapshot_id = got[SNAPSHOT_ID].integer,
        .counted = true,
        .has_row_ids = got[FIRST_ROW_ID].kind != TARN_AVRO_NULL,
        .first_row_id = got[FIRST_ROW_ID].integer,
        .partitions = tarn_buf_bytes(&self->partitions),
    };
    for (size_t i = 0; i < TARN_COUNT(counted); i++) {
        manifest.files[counted[i]] = got[FILES + i].integer;
        manifest.rows[counted[i]] = got[ROWS + i].integer;
        manifest.counted &= got[FILES + i].kind != TARN_AVRO_NULL && got[ROWS + i].kind != TARN_AVRO_NULL;
    }
    return tarn_allocated(
        !self->path.failed && !self->partitions.failed && tarn_manifest_list_add(self->list, &manifest), err);
}

/* The first snapshots of version 1 named their manifests in the table's metadata. */
static tarn_status load_inline(const tarn_iceberg_metadata *metadata, tarn_manifest_list *out,
                               tarn_error *err)
{
    const json_t *paths = json_object_get(metadata->snapshot, "manifests");
    if (!json_is_array(paths))
        return tarn_fail(err, TARN_CORRUPT, "the snapshot names no manifest list");
    if (metadata->spec_count > 1)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "a snapshot without a manifest list is not supported with several partition specs");
    for (size_t i = 0; i < json_array_size(paths); i++) {
        tarn_manifest_file manifest = {.path = json_string_value(json_array_get(paths, i)),
                                       .spec_id = metadata->default_spec->id,
                                       .snapshot_id = tarn_snapshot_id(metadata->snapshot)};
        if (!manifest.path)
            return tarn_fail(err, TARN_CORRUPT, "a manifest of the snapshot is not a path");
        if (!tarn_manifest_list_add(out, &manifest))
            return tarn_nomem(err);
    }
    return TARN_OK;
}

tarn_status tarn_manifest_list_load(tarn_storage *storage, const tarn_iceberg_metadata *metadata,
                                    tarn_manifest_list *out, tarn_error *err)
{
    const char *uri = tarn_json_member_text(metadata->snapshot, "manifest-list");
    if (!uri)
        return metadata->snapshot ? load_inline(metadata, out, err) : TARN_OK;
    loader self = {.list = out};
    tarn_buf file = {0};
    tarn_status rc = tarn_iceberg_fetch(storage, metadata, uri, &file, err);
    if (rc == TARN_OK && tarn_avro_read(tarn_buf_bytes(&file), load_record, &self, err) != TARN_OK)
        rc = tarn_wrap(err, "read the manifest list %s", uri);
    tarn_buf_dispose(&file);
    tarn_buf_dispose(&self.path);
    tarn_buf_dispose(&self.partitions);
    return rc;
}

tarn_status tarn_manifest_list_assign_row_ids(tarn_manifest_list *list, int64_t *next, tarn_error *err)
{
    for (size_t i = 0; i < list->count; i++) {
        tarn_manifest_file *manifest = &list->items[i];
        if (manifest->has_deletes || manifest->has_row_ids)
            continue;
        manifest->has_row_ids = true;
        manifest->first_row_id = *next;
        for (tarn_entry_status status = TARN_EXISTING; status <= TARN_ADDED; status++)
            if (manifest->rows[status] < 0 || __builtin_add_overflow(*next, manifest->rows[status], next))
                return tarn_fail(err, TARN_CORRUPT, "there are no row ids left for the rows of %s",
                                 manifest->path);
    }
    return TARN_OK;
}

static void encode_record(const tarn_manifest_file *manifest, int format_version, tarn_buf *out)
{
    TARN_ASSERT(manifest->counted);
    tarn_avro_put_bytes(out, tarn_bytes_of(manifest->path));
    tarn_buf_zigzag(out, manifest->length);
    tarn_buf_zigzag(out, manifest->spec_id);
    if (format_version >= 2) {
        tarn_buf_zigzag(out, manifest->has_deletes);
        tarn_buf_zigzag(out, manifest->sequence);
        tarn_buf_zigzag(out, manifest->min_sequence);
    }
    tarn_buf_zigzag(out, manifest->snapshot_id);
    for (size_t i = 0; i < TARN_COUNT(counted); i++)
        tarn_buf_zigzag(out, manifest->files[counted[i]]);
    for (size_t i = 0; i < TARN_COUNT(counted); i++)
        tarn_buf_zigzag(out, manifest->rows[counted[i]]);
    tarn_buf_add(out, manifest->partitions);
    tarn_avro_put_optional(out, false); /* key_metadata */
    if (format_version >= 3 && tarn_avro_put_optional(out, manifest->has_row_ids))
        tarn_buf_zigzag(out, manifest->first_row_id);
}

tarn_status tarn_manifest_list_store(tarn_storage *storage, const char *uri,
                                     const tarn_snapshot_header *snapshot, const tarn_manifest_list *list,
                                     tarn_error *err)
{
    char id[24], parent[24] = "null", sequence[24], first_row_id[24];
    int version = snapshot->format_version;
    snprintf(id, sizeof id, "%" PRId64, snapshot->id);
    snprintf(sequence, sizeof sequence, "%" PRId64, snapshot->sequence);
    snprintf(first_row_id, sizeof first_row_id, "%" PRId64, snapshot->first_row_id);
    if (snapshot->parent_id != TARN_NO_SNAPSHOT)
        snprintf(parent, sizeof parent, "%" PRId64, snapshot->parent_id);
    const tarn_avro_property header[] = {{"format-version", versions[version].number},
                                         {"snapshot-id", id},
                                         {"parent-snapshot-id", parent},
                                         {"sequence-number", sequence},
                                         {"first-row-id", first_row_id}};

    tarn_avro_writer writer;
    tarn_bytes file;
    tarn_avro_writer_init(&writer, versions[version].avro_schema, header, versions[version].header_size);
    for (size_t i = 0; i < list->count; i++) {
        encode_record(&list->items[i], version, &writer.record);
        tarn_avro_end_record(&writer);
    }
    tarn_status rc = tarn_avro_finish(&writer, &file, err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_store(storage, uri, file, err);
    tarn_avro_writer_dispose(&writer);
    return rc;
}
