/* Avro values as JSON, for metadata that comes in either form. */
#pragma once

#include <jansson.h>

#include "avro/datum.h"

/* Records and maps become objects, and a union is just its branch. What JSON cannot hold becomes null: bytes,
 * fixeds, NaN and infinities. TARN_CORRUPT for text that is not UTF-8. */
TARN_NODISCARD tarn_status tarn_avro_to_json(const tarn_avro_datum *datum, json_t **out, tarn_error *err);
/* Appends a file whose one record is `json`. A union takes its null branch for a missing value, and else its
 * other one. TARN_MISUSE unless the schema has only what tarn_avro_to_json gives back, and `json` suits it.
 */
TARN_NODISCARD tarn_status tarn_avro_from_json(const char *schema, const json_t *json, tarn_buf *out,
                                               tarn_error *err);
