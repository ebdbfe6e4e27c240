/* A table's columns, from the Avro schema that Hudi keeps them in. */
#pragma once

#include "avro/schema.h"
#include "model/schema.h"

/* The columns that come first in every file. */
typedef enum tarn_hudi_meta_column {
    TARN_HUDI_COMMIT_TIME,
    TARN_HUDI_COMMIT_SEQNO,
    TARN_HUDI_RECORD_KEY,
    TARN_HUDI_PARTITION_PATH,
    TARN_HUDI_FILE_NAME,
    TARN_HUDI_META_COUNT,
} tarn_hudi_meta_column;

/* A struct of those, with ids that no other column gets. */
extern const tarn_field tarn_hudi_meta_fields;

/* Leaves out the meta columns, and numbers the other fields from 1, depth first. TARN_UNSUPPORTED for a union
 * of several types, or a type that holds itself. Dispose `out` after a failure too. */
TARN_NODISCARD tarn_status tarn_hudi_schema_parse(tarn_bytes json, tarn_schema *out, tarn_error *err);
/* The type of the values of `avro`, which is neither null nor a union. An unknown logical type is ignored. */
tarn_type tarn_hudi_type_of(const tarn_avro_type *avro);
/* Turns a number of that type into tarn's unit for it. False if it overflows. */
bool tarn_hudi_rescale_time(const tarn_avro_type *avro, int64_t *value);
