/* What a row's image, its JSON, tells of a column beyond the value that was decoded from it. */
#pragma once

#include "event/decoder.h"
#include "ingest/shape.h"

/* These two look for the column under any of its names. */
bool tarn_image_find(tarn_bytes image, const tarn_field *column, tarn_json_token *out);
bool tarn_image_has(const tarn_shape *shape, tarn_bytes image, int32_t id);
/* Whether `value`, which an earlier row's image gave the column `id`, is what Debezium puts in a NOT NULL
 * column with no default, where Postgres did not log the old value. */
bool tarn_image_has_filler(const tarn_shape *shape, tarn_bytes image, int32_t id, const tarn_value *value);
/* The same, or the column's default, which stands for such a value too. `layout` may be NULL. */
bool tarn_image_may_be_unlogged(const tarn_shape *shape, const tarn_layout *layout, tarn_bytes image,
                                int32_t id, const tarn_value *value);
