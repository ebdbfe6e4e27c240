/* A partition's tuple as the Avro record that a manifest has (spec, Appendix A). */
#pragma once

#include "avro/datum.h"
#include "iceberg/partitioning.h"

/* Appends the fields of the tuple's Avro record, as JSON text with commas between them. */
void tarn_partitioning_avro_fields(const tarn_partitioning *partitioning, tarn_buf *out);
/* The values may be of the types before a promotion. */
void tarn_partitioning_encode(const tarn_partitioning *partitioning, const tarn_value *tuple, tarn_buf *out);
/* `tuple` borrows from the record. */
TARN_NODISCARD tarn_status tarn_partitioning_decode(const tarn_partitioning *partitioning,
                                                    const tarn_avro_datum *record, tarn_value *tuple,
                                                    tarn_error *err);
