/* hoodie.properties, as a writer makes, checks and changes it. */
#pragma once

#include "hudi/config.h"
#include "model/schema.h"
#include "model/table_name.h"

#define TARN_HUDI_PRECOMBINE "hoodie.table.precombine.field"
#define TARN_HUDI_PAYLOAD "hoodie.compaction.payload.class"
#define TARN_HUDI_EVENT_PAYLOAD "org.apache.hudi.common.model.DefaultHoodieRecordPayload"
#define TARN_HUDI_COMMIT_PAYLOAD "org.apache.hudi.common.model.OverwriteWithLatestAvroPayload"

enum {
    TARN_HUDI_DESCRIBED_VERSION = 3, /* The first that says how its keys and paths are made. */
    TARN_HUDI_NEW_VERSION = 6        /* The last that Hudi 0.15 and Athena read. */
};

/* Fills `out`, which is empty, for a table with no key and no partitions. */
TARN_NODISCARD bool tarn_hudi_describe(const tarn_table_name *name, bool merges_on_read,
                                       tarn_hudi_properties *out);
/* Sets the key with its ordering column, which may be 0. `stored` has them all. */
TARN_NODISCARD bool tarn_hudi_describe_key(tarn_hudi_properties *properties, const tarn_field *stored,
                                           const int32_t *ids, size_t count, int32_t order_id);
/* Sets the generator that suits the key and the partition columns. */
TARN_NODISCARD bool tarn_hudi_choose_generator(tarn_hudi_properties *properties);
/* The columns by which some reader may choose among a key's versions, with commas between. */
const char *tarn_hudi_ordering_fields(const tarn_hudi_properties *properties);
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
