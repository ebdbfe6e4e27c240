/* Turns Avro records into rows of the wanted columns, matching fields by name. */
#pragma once

#include "avro/datum.h"
#include "model/column.h"

/* A zeroed one may be disposed. */
typedef struct tarn_hudi_records {
    const tarn_avro_type *type; /* The records' own. */
    const tarn_field *wanted;
    struct tarn_hudi_binding *root;
    tarn_arena arena;
    tarn_buf scratch;
} tarn_hudi_records;

/* `schema` is the writer's, as JSON. Borrows `wanted`, a struct. Dispose `out` after a failure too. */
TARN_NODISCARD tarn_status tarn_hudi_records_init(tarn_hudi_records *out, tarn_bytes schema,
                                                  const tarn_field *wanted, tarn_error *err);
/* Appends one encoded record to `batch`, which has the wanted shape. After a failure, dispose the batch. */
TARN_NODISCARD tarn_status tarn_hudi_records_add(tarn_hudi_records *records, tarn_bytes encoded,
                                                 tarn_column *batch, tarn_error *err);
void tarn_hudi_records_dispose(tarn_hudi_records *records);
/* The value of a datum, in the type that tarn_hudi_type_of gives. False if it is nested, or no such value. */
bool tarn_hudi_value_of(const tarn_avro_datum *datum, tarn_value *out);
