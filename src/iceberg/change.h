/* Puts what a handle has staged as a catalog's requirements and updates. NULL or false: memory ran out. */
#pragma once

#include "iceberg/handle.h"

/* The updates that make an empty table. */
json_t *tarn_iceberg_creation(const char *location, const tarn_schema *schema,
                              const tarn_partition_spec *spec, json_t *properties);
/* The JSON of the schema that the next snapshot has, under the id that it has or will get. */
json_t *tarn_iceberg_next_schema(const tarn_iceberg_table *table);
json_t *tarn_iceberg_requirements(const tarn_iceberg_table *table);
/* These two append updates. The branch keeps its retention settings. */
TARN_NODISCARD bool tarn_iceberg_add_schema(json_t *updates, json_t *schema, int32_t last_id);
TARN_NODISCARD bool tarn_iceberg_move_main(json_t *updates, const tarn_iceberg_metadata *metadata,
                                           int64_t snapshot_id);
/* `state` may be NULL. Dispose `out` even after a failure. */
TARN_NODISCARD bool tarn_iceberg_change_init(tarn_change *out, const tarn_iceberg_table *table,
                                             json_t *schema, const char *state);
TARN_NODISCARD bool tarn_iceberg_change_add_snapshot(tarn_change *change, const tarn_iceberg_table *table,
                                                     json_t *snapshot);
void tarn_iceberg_change_dispose(tarn_change *change);
