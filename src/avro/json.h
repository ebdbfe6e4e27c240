/* Avro values as JSON, for metadata that comes in either form. */
#pragma once

#include <jansson.h>

#include "avro/datum.h"

/* Records and maps become objects, and a union is just its branch. What JSON cannot hold becomes null: bytes,
 * fixeds, NaN and infinities. TARN_CORRUPT for text that is not UTF-8. */
TARN_NODISCARD tarn_status tarn_avro_to_json(const tarn_avro_datum *datum, json_t **out, tarn_error *err);
