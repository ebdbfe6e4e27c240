/* A table's partition specs (spec, "Partitioning" and Appendix C). */
#pragma once

#include "catalog/json.h"
#include "model/partition.h"

typedef struct tarn_partitioning {
    int32_t id;
    tarn_partition_spec spec; /* A transform that tarn lacks is here as void. */
    tarn_type *types;         /* Of each field's values. */
    const char *unknown;      /* The name of such a transform, borrowed from the JSON, or NULL. */
} tarn_partitioning;

/* `fields` is the spec's array. The types are int until tarn_partitioning_follow finds their sources.
 * Dispose `out` even after a failure. */
TARN_NODISCARD tarn_status tarn_partitioning_parse(const json_t *fields, int32_t id, tarn_partitioning *out,
                                                   tarn_error *err);
void tarn_partitioning_dispose(tarn_partitioning *partitioning);
/* Sets the types of the fields whose sources `root` has. Returns whether it has all. */
bool tarn_partitioning_follow(tarn_partitioning *partitioning, const tarn_field *root);
/* TARN_UNSUPPORTED unless tarn can write files of this spec. */
TARN_NODISCARD tarn_status tarn_partitioning_check(const tarn_partitioning *partitioning, tarn_error *err);
/* Refuses, for a new table, a bound spec whose values other engines would misread. */
TARN_NODISCARD tarn_status tarn_partitioning_check_new(const tarn_partition_spec *spec,
                                                       const tarn_field *root, tarn_error *err);

/* The array of the spec's fields, or NULL if memory ran out. */
json_t *tarn_partitioning_json(const tarn_partition_spec *spec);
bool tarn_partitioning_same(const tarn_partition_spec *a, const tarn_partition_spec *b);
