/* What Debezium writes for a value that the database did not log because it did not change: Postgres's TOAST
 * values, and MySQL's blobs under binlog_row_image=NOBLOB. */
#pragma once

#include "json/reader.h"

/* Text, binary, and MySQL's binary with binary.handling.mode=hex. */
#define TARN_PLACEHOLDER_TEXT "__debezium_unavailable_value"
#define TARN_PLACEHOLDER_BASE64 "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="
#define TARN_PLACEHOLDER_HEX "5f5f646562657a69756d5f756e617661696c61626c655f76616c7565"

bool tarn_spells_placeholder(const tarn_json_token *value);

/* Only a whole value counts. */
TARN_INLINE bool tarn_is_placeholder(const tarn_json_token *value)
{
    if (TARN_LIKELY(value->text.size < sizeof TARN_PLACEHOLDER_TEXT - 1))
        return false;
    uint8_t first = value->text.data[0];
    return (first == '_' || first == 'X' || first == '5' || first == '[' || first == '{') &&
           tarn_spells_placeholder(value);
}
