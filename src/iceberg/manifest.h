/* Manifests (spec, "Manifests"). */
#pragma once

#include "avro/container.h"
#include "iceberg/manifest_list.h"

enum {
    TARN_NO_SEQUENCE = -1,
    TARN_DETAIL_COUNT = 11, /* The fields in a file's `details`. */
};

typedef enum tarn_content {
    TARN_DATA,
    TARN_POSITION_DELETES,
    TARN_EQUALITY_DELETES,
    TARN_CONTENT_COUNT,
} tarn_content;

/* A data file or a delete file. Owns its members. */
typedef struct tarn_content_file {
    tarn_content content;
    char *path;
    char format[12]; /* "PARQUET" */
    int32_t spec_id;
    tarn_value *tuple;
    int64_t record_count, size_bytes;
    int64_t sequence; /* Of its data. */
    bool has_row_ids; /* A data file, from version 3 on, once a snapshot has given them out. */
    int64_t first_row_id;
    int64_t content_offset, content_size; /* Of a deletion vector within its file. Otherwise 0. */
    /* The fields from `column_sizes` to `referenced_data_file`, which tarn only carries, encoded as it writes
     * them. Empty if all are null, or if they were not read. */
    tarn_buf details;
} tarn_content_file;

void tarn_content_file_dispose(tarn_content_file *file);

static inline bool tarn_content_file_is_vector(const tarn_content_file *file)
{
    return file->content_size > 0;
}

/* A vector counts only with its own part of its file. */
static inline int64_t tarn_content_file_size(const tarn_content_file *file)
{
    return file->content_size > 0 ? file->content_size : file->size_bytes;
}

/* Replaces `out` with what tells the file from the table's others, since vectors share paths. False if memory
 * ran out. */
TARN_NODISCARD bool tarn_content_file_key(const tarn_content_file *file, tarn_buf *out);

/* The maps of an entry that tell what its file's columns hold. */
typedef enum tarn_metric {
    TARN_NULL_COUNTS,
    TARN_NAN_COUNTS,
    TARN_LOWER_BOUNDS,
    TARN_UPPER_BOUNDS,
} tarn_metric;

/* What was inherited from the list is filled in. */
typedef struct tarn_manifest_entry {
    tarn_entry_status status;
    int64_t snapshot_id, file_sequence;
    const tarn_content_file *file;
    /* These are only read: a writer takes them from the file's details. */
    tarn_bytes equality_ids;        /* int32_t each. */
    tarn_bytes referenced_file;     /* The path of the one data file that it deletes from, or empty. */
    const tarn_avro_datum *metrics; /* By tarn_metric, and not yet decoded. */
} tarn_manifest_entry;

/* Looks up a column in an entry that was read. False if the map says nothing of it. */
bool tarn_manifest_entry_metric(const tarn_manifest_entry *entry, tarn_metric metric, int32_t field_id,
                                tarn_avro_datum *out);

/* The entry is borrowed for the call. */
typedef tarn_status (*tarn_manifest_fn)(void *context, const tarn_manifest_entry *entry, tarn_error *err);

typedef struct tarn_manifest_visitor {
    tarn_manifest_fn visit;
    void *context;
    bool wants_details;
} tarn_manifest_visitor;

/* Visits the live entries. `contents` is the file that `manifest` describes. */
TARN_NODISCARD tarn_status tarn_manifest_read(const tarn_iceberg_metadata *metadata,
                                              const tarn_manifest_file *manifest, tarn_bytes contents,
                                              tarn_manifest_visitor visitor, tarn_error *err);

/* Builds one manifest in memory. A zeroed one may be disposed. */
typedef struct tarn_manifest_writer {
    int format_version;
    const tarn_partitioning *partitioning;
    tarn_manifest_file manifest;
    struct tarn_field_summary *summaries;
    tarn_avro_writer avro;
    tarn_buf partitions;
} tarn_manifest_writer;

/* `schema` is the table's as of the new snapshot. Dispose the writer even after a failure. */
TARN_NODISCARD tarn_status tarn_manifest_writer_init(tarn_manifest_writer *writer, const json_t *schema,
                                                     const tarn_partitioning *partitioning, bool has_deletes,
                                                     const tarn_snapshot_header *snapshot, tarn_error *err);
TARN_NODISCARD tarn_status tarn_manifest_add(tarn_manifest_writer *writer, const tarn_manifest_entry *entry,
                                             tarn_error *err);
/* Writes a durable file. `out` borrows from the writer and from `uri`. */
TARN_NODISCARD tarn_status tarn_manifest_store(tarn_manifest_writer *writer, tarn_storage *storage,
                                               const char *uri, tarn_manifest_file *out, tarn_error *err);
void tarn_manifest_writer_dispose(tarn_manifest_writer *writer);
