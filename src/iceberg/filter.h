/* A scan's filter, made ready for a table's manifests and their entries (spec, "Scan Planning"). */
#pragma once

#include "iceberg/manifest.h"
#include "model/sieve.h"

/* Any number of threads may use it. A zeroed one may be disposed. */
typedef struct tarn_iceberg_filter {
    const tarn_iceberg_metadata *metadata;
    tarn_sieve rows;        /* For what a data file says of itself, since it gives its own types. */
    tarn_sieve metrics;     /* For manifests, which do not. */
    bool *is_column;        /* For each field of that one: whether it is at the top level. */
    tarn_sieve *partitions; /* For each of the metadata's specs. */
    size_t summary_count;   /* The room that the functions below need. */
    tarn_arena arena;
} tarn_iceberg_filter;

typedef enum tarn_verdict {
    TARN_KEPT,
    TARN_DROPPED_BY_PARTITION,
    TARN_DROPPED_BY_METRICS,
} tarn_verdict;

/* Borrows `metadata` and the scan's filter. Dispose `out` even after a failure. */
TARN_NODISCARD tarn_status tarn_iceberg_filter_init(tarn_iceberg_filter *out,
                                                    const tarn_iceberg_metadata *metadata,
                                                    const tarn_scan *scan, tarn_error *err);
void tarn_iceberg_filter_dispose(tarn_iceberg_filter *filter);

/* `partitioning` is the manifest's, among the metadata's specs. */
bool tarn_iceberg_filter_passes(const tarn_iceberg_filter *filter, const tarn_partitioning *partitioning,
                                const tarn_manifest_file *manifest, tarn_value_summary *room);
/* A delete file is judged by its partition alone. */
tarn_verdict tarn_iceberg_filter_judge(const tarn_iceberg_filter *filter,
                                       const tarn_partitioning *partitioning,
                                       const tarn_manifest_entry *entry, tarn_value_summary *room);
