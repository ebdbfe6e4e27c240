/* Counts and bounds of a leaf's values (parquet.thrift, "Statistics" and "ColumnOrder"). */
#pragma once

#include "model/value.h"
#include "parquet/layout.h"

/* A value that owns its bytes. */
typedef struct tarn_pq_bound {
    bool known;
    tarn_value value;
    tarn_buf bytes;
} tarn_pq_bound;

/* A zeroed one has seen nothing. */
typedef struct tarn_pq_statistics {
    int64_t entry_count, null_count, nan_count;
    tarn_pq_bound lower, upper; /* Exact, and never NaN. */
} tarn_pq_statistics;

void tarn_pq_statistics_dispose(tarn_pq_statistics *statistics);
/* Widens the bounds by the values in `plain`, padded as in a draft, and counts its NaNs. False if memory ran
 * out. */
TARN_NODISCARD bool tarn_pq_statistics_scan(tarn_pq_statistics *statistics, const tarn_pq_leaf *leaf,
                                            tarn_bytes plain);
/* Adds `part`, which afterwards is fit only to be disposed. */
void tarn_pq_statistics_absorb(tarn_pq_statistics *statistics, tarn_pq_statistics *part);
/* Writes a bound, empty if it is unknown. A zero is written as `zero`: the specification wants -0.0 below and
 * 0.0 above. */
void tarn_pq_put_bound(tarn_thrift_writer *out, int16_t id, const tarn_pq_leaf *leaf,
                       const tarn_pq_bound *bound, double zero);
/* Writes a Statistics struct as field `id`. */
void tarn_pq_put_statistics(tarn_thrift_writer *out, int16_t id, const tarn_pq_leaf *leaf,
                            const tarn_pq_statistics *statistics);
