/* A compaction, as the files that plan, run and land it share it. */
#pragma once

#include "iceberg/compact.h"
#include "iceberg/handle.h"
#include "iceberg/trail.h"
#include "storage/scratch.h"

typedef enum tarn_rewrite_kind {
    TARN_MERGE_ROWS,
    TARN_MERGE_DELETES,
    /* The delete files go, and landing writes all the deletes of their data files anew, as a commit would. */
    TARN_RESTATE_DELETES,
} tarn_rewrite_kind;

/* One group. A row's ordinal is its place among the live rows of `inputs.files`. */
typedef struct tarn_rewrite {
    tarn_rewrite_kind kind;
    /* Copies. To merge deletes, the data files are those that the result is for. */
    tarn_inventory inputs;
    tarn_content_file *outputs;
    size_t output_count, output_capacity;
    uint64_t first_origin; /* If the rows were sorted: where their ordinals start among the job's. */
    bool is_named;         /* A version may name its outputs. */
} tarn_rewrite;

typedef struct tarn_iceberg_job {
    tarn_compaction base;
    tarn_iceberg_table *view; /* A handle of its own, on the version that it was planned for. */
    tarn_trail *trail;
    tarn_rewrite *rewrites;
    size_t count;
    /* The ordinal of each sorted row, as a uint64_t. The last ones are still in memory. */
    tarn_scratch_file origins;
    tarn_buf last_origins;
} tarn_iceberg_job;

/* See tarn_compaction_ops.run. */
TARN_NODISCARD tarn_status tarn_iceberg_run_job(tarn_compaction *base, const atomic_bool *cancelled,
                                                tarn_error *err);
/* As tarn_iceberg_load_files, but a failure leaves the inventory as it was. */
TARN_NODISCARD tarn_status tarn_iceberg_load_for_upkeep(tarn_iceberg_table *table, tarn_error *err);
