/* What one attempt to commit does with files. Making a plan writes the delete files and the rewritten files
 * that it needs, but changes nothing that is staged: after a conflict it is thrown away and made again. */
#pragma once

#include "iceberg/handle.h"

/* The files that a compaction takes out of the table. Its new data files are staged. A zeroed one is empty.
 */
typedef struct tarn_replacement {
    tarn_bitset data_files;   /* By their numbers. */
    tarn_bitset delete_files; /* By their places. */
    tarn_bitset restated;     /* The data files whose deletes are all written again. */
    tarn_delete_file *merged; /* Written already. The inventory takes them when the commit lands. */
    size_t merged_count;
    bool has_landed;
} tarn_replacement;

void tarn_replacement_dispose(tarn_replacement *replacement);

/* A zeroed plan may be disposed. */
typedef struct tarn_iceberg_plan {
    tarn_file_list added, dropped; /* Data files and delete files. A truncate drops others too. */
    int64_t rows_written, rows_removed;
    struct tarn_file_step *steps;
    size_t step_count, step_capacity;
    tarn_delete_file *deletes;
    size_t delete_count;
    tarn_bitset leaving;           /* The numbers of the data files that are dropped or rewritten. */
    tarn_bitset vectored;          /* Those of the data files that get a new deletion vector. */
    bool has_vectors;              /* Its deletes are vectors, all in one file. */
    tarn_replacement *replacement; /* Set by the caller, for a compaction. */
    bool is_replace;               /* Other writers may take it that no row has changed. */
} tarn_iceberg_plan;

/* The staged files must be finished. `out` starts zeroed but for `replacement`, and is disposed even after a
 * failure. */
TARN_NODISCARD tarn_status tarn_iceberg_plan_make(tarn_iceberg_table *table, tarn_iceberg_plan *out,
                                                  tarn_error *err);
/* Brings the inventory to the version that the plan was committed as. */
void tarn_iceberg_plan_apply(tarn_iceberg_plan *plan, tarn_iceberg_table *table, int64_t sequence);
/* Removes the files of a plan that surely did not land. */
void tarn_iceberg_plan_discard(const tarn_iceberg_plan *plan, const tarn_iceberg_table *table);
void tarn_iceberg_plan_dispose(tarn_iceberg_plan *plan);
