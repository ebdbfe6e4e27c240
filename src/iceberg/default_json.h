/* Fields' defaults in a schema's JSON (spec, Appendix D, "JSON single-value serialization"). */
#pragma once

#include "catalog/json.h"
#include "model/schema.h"

/* `item` is the JSON of `field`, whose type has been read. */
TARN_NODISCARD tarn_status tarn_iceberg_defaults_parse(const json_t *item, tarn_field *field,
                                                       tarn_error *err);
/* Adds them to `item`, as values of the type that the field now has. False if memory ran out. */
TARN_NODISCARD bool tarn_iceberg_defaults_json(const tarn_field *field, json_t *item);
