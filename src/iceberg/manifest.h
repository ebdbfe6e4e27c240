/* Manifests (spec, "Manifests"). */
#pragma once

#include "avro/container.h"
#include "iceberg/content_file.h"
#include "iceberg/manifest_list.h"

enum {
    TARN_NO_SEQUENCE = -1,
};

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
