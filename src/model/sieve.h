/* Tells from a summary of some rows that a predicate is true for none of them. Manifests, files, row groups
 * and pages are all judged here; each format only says what it knows of them. */
#pragma once

#include "model/partition.h"
#include "model/predicate.h"

/* What is known of one field in some rows. A zeroed one knows nothing. */
typedef struct tarn_value_summary {
    bool no_nulls, no_nans;
    bool no_values; /* Each row is null or NaN. */
    bool has_lower, has_upper;
    tarn_value lower, upper; /* Of the other values. They need not be tight, and a NaN counts as none. */
} tarn_value_summary;

tarn_value_summary tarn_value_summary_of(const tarn_value *only);
/* Makes it hold for the values once they are cast to `type`. Bounds go if that may change their order. */
void tarn_value_summary_cast(tarn_value_summary *summary, tarn_type type);

typedef struct tarn_sieve_field {
    int32_t id;
    tarn_type type;
} tarn_sieve_field;

/* A predicate made ready for that. Any number of threads may use it. A zeroed one lets all pass. */
typedef struct tarn_sieve {
    const struct tarn_sieve_node *root; /* NULL if all passes. */
    tarn_sieve_field *fields;           /* Those that it needs summaries of. */
    size_t field_count;
} tarn_sieve;

/* Tests of fields that `root` lacks let all pass, and so does a NULL predicate. `out` lives in `arena`, and
 * borrows the literals' bytes. False if memory ran out. */
TARN_NODISCARD bool tarn_sieve_init(tarn_sieve *out, const tarn_predicate *predicate, const tarn_field *root,
                                    tarn_arena *arena);
/* Makes a sieve whose fields are those of `spec`, in their order, and which passes each partition that may
 * hold a row that `sieve` passes (Iceberg spec, "Scan Planning": the inclusive projection). */
TARN_NODISCARD bool tarn_sieve_project(const tarn_sieve *sieve, const tarn_partition_spec *spec,
                                       tarn_arena *arena, tarn_sieve *out);
/* False only if no row can match. `summaries` has one for each of the sieve's fields, in its type. */
bool tarn_sieve_passes(const tarn_sieve *sieve, const tarn_value_summary *summaries);
