/* The changes that edited letters have made. A source does not show them, so a table's receipt does, for as
 * long as an older letter may be left. They are a JSON object, with the last change to each version: a key
 * and its ordering value, as lanes encode them. */
#pragma once

#include "catalog/json.h"

typedef struct tarn_mended {
    int64_t rejected_ms;
    uint64_t stream_hash;
    int64_t offset, row;
    bool is_whole; /* It kept no value of the row before it. */
} tarn_mended;

TARN_NODISCARD bool tarn_mended_add(json_t *all, tarn_bytes version, const tarn_mended *change);
/* `all` may be NULL. */
bool tarn_mended_find(const json_t *all, tarn_bytes version, tarn_mended *out);
