/* Chooses the rows of a row group that may match, by its statistics and then by those of its pages. */
#pragma once

#include "parquet/page_index.h"
#include "parquet/reader.h"

typedef struct tarn_pq_run {
    size_t first, end;
} tarn_pq_run;

/* What is known of one of the sieve's fields. */
typedef struct tarn_pq_tested {
    const tarn_pq_node *leaf; /* The caller sets it; NULL if the file does not hold the field's values. */
    tarn_pq_page_index index;
    size_t page;
    bool keeps_page;
} tarn_pq_tested;

/* A zeroed one chooses all rows. */
typedef struct tarn_pq_selection {
    const tarn_sieve *sieve;
    tarn_parquet_tally *tally;
    tarn_pq_tested *tested;
    tarn_value_summary *summaries;
    tarn_pq_run *runs; /* The chosen rows, in order. */
    size_t run_count, run_capacity;
} tarn_pq_selection;

/* Borrows its arguments. False if memory ran out; dispose `out` even then. */
TARN_NODISCARD bool tarn_pq_selection_init(tarn_pq_selection *out, const tarn_sieve *sieve,
                                           tarn_parquet_tally *tally);
void tarn_pq_selection_dispose(tarn_pq_selection *selection);
/* Sets `runs` for a row group of that footer. */
TARN_NODISCARD tarn_status tarn_pq_select(tarn_pq_selection *selection, tarn_reader *file,
                                          const tarn_pq_footer *footer, const tarn_pq_row_group *group,
                                          tarn_error *err);
