/* Messages repeat their description of the table, byte for byte. This cache passes over a known one with one
 * comparison, and reads each only once. One thread at a time; a zeroed cache is empty. */
#pragma once

#include "base/map.h"
#include "event/wire.h"
#include "json/reader.h"

typedef struct tarn_layout {
    tarn_bytes text;
    uint64_t serial; /* Above 0, and never given twice by one cache. */
    bool is_read;
    tarn_wire row; /* Once it is read. */
} tarn_layout;

typedef struct tarn_layouts {
    tarn_layout **all, *last;
    size_t capacity, bytes;
    uint64_t serial;
    tarn_map by_text;
    tarn_arena arena;
} tarn_layouts;

typedef tarn_status (*tarn_wire_fn)(tarn_bytes json, tarn_arena *arena, tarn_wire *out, tarn_error *err);

void tarn_layouts_dispose(tarn_layouts *cache);
/* Takes the JSON object at `in->at`. The layout is valid until the next call. NULL leaves a fault in `in`. */
tarn_layout *tarn_layouts_take(tarn_layouts *cache, tarn_json *in);
/* Fills the layout's `row`, unless that is done. */
TARN_NODISCARD tarn_status tarn_layouts_read(tarn_layouts *cache, tarn_layout *layout, tarn_wire_fn read,
                                             tarn_error *err);
