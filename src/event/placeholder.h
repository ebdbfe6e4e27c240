/* What Debezium writes for a value that the database did not log because it did not change: Postgres's TOAST
 * values, and MySQL's blobs under binlog_row_image=NOBLOB. */
#pragma once

#include "json/reader.h"

enum {
    TARN_SHORTEST_PLACEHOLDER = sizeof "__debezium_unavailable_value" - 1
};

bool tarn_spells_placeholder(const tarn_json_token *value);

/* Only a whole value counts. */
TARN_INLINE bool tarn_is_placeholder(const tarn_json_token *value)
{
    if (TARN_LIKELY(value->text.size < TARN_SHORTEST_PLACEHOLDER))
        return false;
    uint8_t first = value->text.data[0];
    return (first == '_' || first == 'X' || first == '5' || first == '[' || first == '{') &&
           tarn_spells_placeholder(value);
}
