/* Puts what a handle has staged as a catalog's requirements and updates. NULL or false: memory ran out. */
#pragma once

#include "iceberg/handle.h"

/* The updates that make an empty table. */
json_t *tarn_iceberg_creation(const char *location, const tarn_schema *schema,
                              const tarn_partition_spec *spec, json_t *properties);
/* The JSON of the schema that the next snapshot has, under the id that it has or will get. */
json_t *tarn_iceberg_next_schema(const tarn_iceberg_table *table);
/* Takes over `snapshot`. `state` may be NULL. Dispose `out` even after a failure. */
TARN_NODISCARD bool tarn_iceberg_change_init(tarn_change *out, const tarn_iceberg_table *table,
                                             json_t *schema, json_t *snapshot, const char *state);
void tarn_iceberg_change_dispose(tarn_change *change);
