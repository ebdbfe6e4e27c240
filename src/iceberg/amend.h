/* Amendments: see tarn_table_ops. Each becomes updates, which are applied at once to the handle's copy of the
 * metadata, and kept for the commit. */
#pragma once

#include "iceberg/handle.h"

TARN_NODISCARD tarn_status tarn_iceberg_amend(tarn_table *base, const tarn_amendment *amendment,
                                              tarn_error *err);
void tarn_iceberg_amendments_clear(tarn_iceberg_table *table);

/* The rest append to `updates`. Those that return false have run out of memory. */

/* A NULL `value` removes the property. */
TARN_NODISCARD bool tarn_iceberg_put_property(json_t *updates, const char *key, const char *value);
/* `root` is the schema that the spec goes with. */
TARN_NODISCARD tarn_status tarn_iceberg_amend_spec(const tarn_iceberg_metadata *metadata,
                                                   const tarn_field *root, const tarn_partition_spec *spec,
                                                   json_t *updates, tarn_error *err);
TARN_NODISCARD tarn_status tarn_iceberg_amend_schema(const tarn_iceberg_table *table,
                                                     const tarn_schema *schema, json_t *updates,
                                                     tarn_error *err);
TARN_NODISCARD tarn_status tarn_iceberg_amend_definition(const tarn_iceberg_table *table,
                                                         tarn_table_definition definition, json_t *updates,
                                                         tarn_error *err);
/* This one adds to the table's requirements too. */
TARN_NODISCARD tarn_status tarn_iceberg_amend_ref(const tarn_iceberg_table *table,
                                                  const tarn_ref_change *change, json_t *updates,
                                                  tarn_error *err);
TARN_NODISCARD tarn_status tarn_iceberg_amend_current(const tarn_iceberg_metadata *metadata,
                                                      tarn_version version, bool only_ancestors,
                                                      json_t *updates, tarn_error *err);
