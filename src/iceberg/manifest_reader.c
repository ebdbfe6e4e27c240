/* Fields are found by id, whatever the writer called them and in whatever order it put them. */
#include <strings.h>

#include "base/runtime.h"
#include "iceberg/manifest.h"
#include "iceberg/partition_avro.h"

enum {
    STATUS,
    SNAPSHOT_ID,
    SEQUENCE,
    FILE_SEQUENCE,
    DATA_FILE,
    ENTRY_FIELD_COUNT,
};

static const tarn_avro_wanted entry_fields[ENTRY_FIELD_COUNT] = {
    {0, "status", TARN_AVRO_INT, true},
    {1, "snapshot_id", TARN_AVRO_LONG, false},
    {3, "sequence_number", TARN_AVRO_LONG, false},
    {4, "file_sequence_number", TARN_AVRO_LONG, false},
    {2, "data_file", TARN_AVRO_RECORD, true},
};

enum {
    CONTENT,
    PATH,
    FORMAT,
    PARTITION,
    RECORD_COUNT,
    SIZE,
    DETAILS,
    METRICS = DETAILS + 2,
    EQUALITY_IDS = DETAILS + 8,
    REFERENCED_FILE = DETAILS + 10,
    FIRST_ROW_ID, /* The first that is not among the details. */
    CONTENT_OFFSET,
    CONTENT_SIZE,
};

static const tarn_avro_wanted file_fields[] = {
    {134, "content", TARN_AVRO_INT, false},
    {100, "file_path", TARN_AVRO_STRING, true},
    {101, "file_format", TARN_AVRO_STRING, true},
    {102, "partition", TARN_AVRO_RECORD, false},
    {103, "record_count", TARN_AVRO_LONG, true},
    {104, "file_size_in_bytes", TARN_AVRO_LONG, true},
    {108, "column_sizes", TARN_AVRO_ARRAY, false},
    {109, "value_counts", TARN_AVRO_ARRAY, false},
    {110, "null_value_counts", TARN_AVRO_ARRAY, false},
    {137, "nan_value_counts", TARN_AVRO_ARRAY, false},
    {125, "lower_bounds", TARN_AVRO_ARRAY, false},
    {128, "upper_bounds", TARN_AVRO_ARRAY, false},
    {131, "key_metadata", TARN_AVRO_BYTES, false},
    {132, "split_offsets", TARN_AVRO_ARRAY, false},
    {135, "equality_ids", TARN_AVRO_ARRAY, false},
    {140, "sort_order_id", TARN_AVRO_INT, false},
    {143, "referenced_data_file", TARN_AVRO_STRING, false},
    {142, "first_row_id", TARN_AVRO_LONG, false},
    {144, "content_offset", TARN_AVRO_LONG, false},
    {145, "content_size_in_bytes", TARN_AVRO_LONG, false},
};

/* The first details are maps. Each value's id follows its key's. */
static const struct {
    int32_t key_id;
    tarn_avro_kind value_kind;
} maps[] = {{117, TARN_AVRO_LONG}, {119, TARN_AVRO_LONG},  {121, TARN_AVRO_LONG},
            {138, TARN_AVRO_LONG}, {126, TARN_AVRO_BYTES}, {129, TARN_AVRO_BYTES}};

typedef struct reader {
    const tarn_manifest_file *manifest;
    const tarn_partitioning *partitioning;
    tarn_manifest_visitor visitor;
    tarn_avro_datum entry_values[ENTRY_FIELD_COUNT], file_values[TARN_COUNT(file_fields)];
    tarn_content_file file; /* Its path lies in `path`. */
    tarn_buf path, equality_ids;
    tarn_bytes referenced_file;
    int64_t next_row_id; /* Every live entry must be counted towards it, even one that nobody wants. */
} reader;

bool tarn_manifest_entry_metric(const tarn_manifest_entry *entry, tarn_metric metric, int32_t field_id,
                                tarn_avro_datum *out)
{
    return tarn_avro_look_up(&entry->metrics[metric], field_id, maps[METRICS - DETAILS + metric].value_kind,
                             out);
}

static tarn_status recode_item(const tarn_avro_datum *item, size_t detail, tarn_buf *out, tarn_error *err)
{
    if (detail >= TARN_COUNT(maps)) {
        if (item->kind != TARN_AVRO_INT && item->kind != TARN_AVRO_LONG)
            return tarn_fail(err, TARN_CORRUPT, "%s holds more than integers",
                             file_fields[DETAILS + detail].name);
        tarn_avro_put_primitive(out, item);
        return TARN_OK;
    }
    const tarn_avro_wanted wanted[] = {{maps[detail].key_id, "key", TARN_AVRO_INT, true},
                                       {maps[detail].key_id + 1, "value", maps[detail].value_kind, true}};
    tarn_avro_datum pair[TARN_COUNT(wanted)];
    tarn_status rc = tarn_avro_pick(item, wanted, TARN_COUNT(wanted), pair, err);
    for (size_t i = 0; rc == TARN_OK && i < TARN_COUNT(pair); i++)
        tarn_avro_put_primitive(out, &pair[i]);
    return rc;
}

static tarn_status recode_details(const tarn_avro_datum *details, tarn_buf *out, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    out->size = 0;
    for (size_t i = 0; rc == TARN_OK && DETAILS + i < FIRST_ROW_ID; i++) {
        if (!tarn_avro_put_optional(out, details[i].kind != TARN_AVRO_NULL))
            continue;
        if (details[i].kind != TARN_AVRO_ARRAY) {
            tarn_avro_put_primitive(out, &details[i]);
            continue;
        }
        size_t count = tarn_avro_count_items(&details[i]);
        tarn_avro_items items = tarn_avro_items_of(&details[i]);
        tarn_buf_zigzag(out, (int64_t)count);
        for (tarn_avro_datum item; rc == TARN_OK && tarn_avro_next_item(&items, &item);)
            rc = recode_item(&item, i, out, err);
        tarn_avro_end_array(out, count);
    }
    return rc == TARN_OK ? tarn_buf_status(out, err) : rc;
}

static tarn_status read_equality_ids(const tarn_avro_datum *array, tarn_buf *out, tarn_error *err)
{
    tarn_avro_items items = tarn_avro_items_of(array);
    for (tarn_avro_datum item; tarn_avro_next_item(&items, &item);)
        tarn_buf_append(out, &(int32_t){(int32_t)item.integer}, sizeof(int32_t));
    return tarn_buf_status(out, err);
}

/* Spec, "First Row ID Inheritance". */
static tarn_status read_first_row_id(reader *self, const tarn_avro_datum *stored, tarn_error *err)
{
    tarn_content_file *file = &self->file;
    bool inherits = stored->kind == TARN_AVRO_NULL;
    int64_t end;
    if (!(file->has_row_ids = self->manifest->has_row_ids))
        return TARN_OK;
    file->first_row_id = inherits ? self->next_row_id : stored->integer;
    if (file->first_row_id < 0 || __builtin_add_overflow(file->first_row_id, file->record_count, &end))
        return tarn_fail(err, TARN_CORRUPT, "the entry of %s has impossible row ids", file->path);
    if (inherits)
        self->next_row_id = end;
    return TARN_OK;
}

static tarn_status read_delete_fields(reader *self, const tarn_avro_datum *got, tarn_error *err)
{
    tarn_content_file *file = &self->file;
    bool is_vector = file->content == TARN_POSITION_DELETES && strcasecmp(file->format, "PUFFIN") == 0;
    self->referenced_file = got[REFERENCED_FILE].bytes;
    file->content_offset = is_vector ? got[CONTENT_OFFSET].integer : 0;
    file->content_size = is_vector ? got[CONTENT_SIZE].integer : 0;
    if (is_vector &&
        (file->content_offset <= 0 || file->content_size <= 0 || self->referenced_file.size == 0))
        return tarn_fail(err, TARN_CORRUPT, "a deletion vector in %s lacks its place or its data file",
                         file->path);
    self->equality_ids.size = 0;
    return file->content == TARN_EQUALITY_DELETES
               ? read_equality_ids(&got[EQUALITY_IDS], &self->equality_ids, err)
               : TARN_OK;
}

static tarn_status read_file(reader *self, tarn_error *err)
{
    tarn_content_file *file = &self->file;
    const tarn_avro_datum *got = self->file_values;
    if ((uint64_t)got[CONTENT].integer >= TARN_CONTENT_COUNT ||
        (got[CONTENT].integer != TARN_DATA) != self->manifest->has_deletes || got[RECORD_COUNT].integer < 0 ||
        got[SIZE].integer < 0)
        return tarn_fail(err, TARN_CORRUPT, "the entry of %.*s has an impossible content, count or size",
                         TARN_SHOW(got[PATH].bytes));
    self->path.size = 0;
    if (!tarn_buf_add(&self->path, got[PATH].bytes) || !tarn_buf_byte(&self->path, 0))
        return tarn_nomem(err);
    file->path = (char *)self->path.data;
    memset(file->format, 0, sizeof file->format);
    memcpy(file->format, got[FORMAT].bytes.data, TARN_MIN(got[FORMAT].bytes.size, sizeof file->format - 1));
    file->content = (tarn_content)got[CONTENT].integer;
    file->record_count = got[RECORD_COUNT].integer;
    file->size_bytes = got[SIZE].integer;
    tarn_status rc = tarn_partitioning_decode(self->partitioning, &got[PARTITION], file->tuple, err);
    if (rc == TARN_OK)
        rc = file->content == TARN_DATA ? read_first_row_id(self, &got[FIRST_ROW_ID], err)
                                        : read_delete_fields(self, got, err);
    return rc == TARN_OK && self->visitor.wants_details ? recode_details(&got[DETAILS], &file->details, err)
                                                        : rc;
}

static int64_t integer_or(const tarn_avro_datum *datum, int64_t otherwise)
{
    return datum->kind == TARN_AVRO_NULL ? otherwise : datum->integer;
}

static tarn_status read_entry(void *context, const tarn_avro_datum *record, tarn_error *err)
{
    reader *self = context;
    const tarn_avro_datum *got = self->entry_values;
    (void)record;
    if (got[STATUS].integer == TARN_DELETED)
        return TARN_OK;
    if ((uint64_t)got[STATUS].integer >= TARN_ENTRY_STATUS_COUNT)
        return tarn_fail(err, TARN_CORRUPT, "an entry has an unknown status");
    tarn_status rc = read_file(self, err);
    if (rc != TARN_OK)
        return rc;
    int64_t sequence = self->manifest->sequence;
    bool inherits = got[STATUS].integer == TARN_ADDED || sequence == 0;
    self->file.sequence = integer_or(&got[SEQUENCE], sequence);
    tarn_manifest_entry entry = {(tarn_entry_status)got[STATUS].integer,
                                 integer_or(&got[SNAPSHOT_ID], self->manifest->snapshot_id),
                                 integer_or(&got[FILE_SEQUENCE], inherits ? sequence : TARN_NO_SEQUENCE),
                                 &self->file,
                                 tarn_buf_bytes(&self->equality_ids),
                                 self->referenced_file,
                                 &self->file_values[METRICS]};
    return self->visitor.visit(self->visitor.context, &entry, err);
}

tarn_status tarn_manifest_read(const tarn_iceberg_metadata *metadata, const tarn_manifest_file *manifest,
                               tarn_bytes contents, tarn_manifest_visitor visitor, tarn_error *err)
{
    reader self = {manifest, NULL, visitor, .file = {.spec_id = manifest->spec_id},
                   .next_row_id = manifest->first_row_id};
    tarn_avro_picker files = {file_fields, TARN_COUNT(file_fields), .out = self.file_values};
    tarn_avro_picker entries = {entry_fields, ENTRY_FIELD_COUNT, self.entry_values, &files,
                                .inner_at = DATA_FILE};
    tarn_status rc = tarn_iceberg_find_spec(metadata, manifest->spec_id, &self.partitioning, err);
    if (rc == TARN_OK) {
        self.file.tuple = tarn_alloc(self.partitioning->spec.count, sizeof *self.file.tuple);
        rc = self.file.tuple ? tarn_avro_read_fields(contents, &entries, read_entry, &self, err)
                             : tarn_nomem(err);
    }
    self.file.path = NULL;
    tarn_content_file_dispose(&self.file);
    tarn_buf_dispose(&self.path);
    tarn_buf_dispose(&self.equality_ids);
    return rc == TARN_CORRUPT ? tarn_wrap(err, "read the manifest %s", manifest->path) : rc;
}
