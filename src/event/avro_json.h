/* Spells Avro's schemas and values as Kafka Connect's JSON converter would, so that one decoder reads both.
 */
#pragma once

#include "avro/datum.h"

/* A logical type that has no name in Connect is named by this and its own name. */
#define TARN_AVRO_LOGICAL "avro."

/* Each appends to `out`. TARN_INVALID says what is wrong with the input. */
TARN_NODISCARD tarn_status tarn_connect_schema_of(const tarn_avro_type *type, tarn_buf *out, tarn_error *err);
TARN_NODISCARD tarn_status tarn_connect_value_of(const tarn_avro_type *type, tarn_cursor *in, tarn_buf *out,
                                                 tarn_error *err);
