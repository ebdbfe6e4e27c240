/* Judges a partition by the values in its path, as Hudi's own readers do. */
#pragma once

#include "hudi/properties.h"
#include "model/sieve.h"

/* A zeroed one may be disposed. */
typedef struct tarn_hudi_partition_filter {
    const tarn_sieve *sieve;
    tarn_strings names; /* Of the partition columns. None if paths cannot be trusted to spell their values. */
    const tarn_field *root;
    bool hive_style;
    tarn_value_summary *summaries;
} tarn_hudi_partition_filter;

/* Borrows `sieve` and `root`, the table's columns. False if memory ran out; dispose `out` even then. */
TARN_NODISCARD bool tarn_hudi_partition_filter_init(tarn_hudi_partition_filter *out, const tarn_sieve *sieve,
                                                    const tarn_hudi_properties *properties,
                                                    const tarn_field *root);
bool tarn_hudi_partition_passes(const tarn_hudi_partition_filter *filter, const char *path);
void tarn_hudi_partition_filter_dispose(tarn_hudi_partition_filter *filter);
