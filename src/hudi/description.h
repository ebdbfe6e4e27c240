/* hoodie.properties, as a writer makes, checks and changes it. */
#pragma once

#include "hudi/config.h"
#include "model/schema.h"
#include "model/table_name.h"

enum {
    TARN_HUDI_NEW_VERSION = 6 /* The last that Hudi 0.15 and Athena read. */
};

/* Fills `out`, which is empty, for a copy-on-write table with no key and no partitions. */
TARN_NODISCARD bool tarn_hudi_describe(const tarn_table_name *name, tarn_hudi_properties *out);
/* Set the key with its ordering column, which may be 0, and the partition columns. `stored` has them all. */
TARN_NODISCARD bool tarn_hudi_describe_key(tarn_hudi_properties *properties, const tarn_field *stored,
                                           const int32_t *ids, size_t count, int32_t order_id);
TARN_NODISCARD bool tarn_hudi_describe_partitions(tarn_hudi_properties *properties, const tarn_field *stored,
                                                  const int32_t *ids, size_t count);
/* TARN_UNSUPPORTED names what keeps tarn from writing a table that it can read. `avro` is its schema, or
 * NULL. */
TARN_NODISCARD tarn_status tarn_hudi_check_writable(const tarn_hudi_properties *properties,
                                                    const tarn_hudi_config *config, const char *avro,
                                                    tarn_error *err);
TARN_NODISCARD tarn_status tarn_hudi_store_description(tarn_storage *storage, const char *location,
                                                       const tarn_hudi_properties *properties,
                                                       tarn_error *err);
/* Readers that use a metadata table would not see new files, so this switches it off as Java does. */
TARN_NODISCARD tarn_status tarn_hudi_drop_metadata_table(tarn_storage *storage, const char *location,
                                                         tarn_hudi_properties *properties, tarn_error *err);
