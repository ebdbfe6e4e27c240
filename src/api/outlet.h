/* Text on its way to the caller's output function. */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "tarn/tarn.h"

typedef struct tarn_outlet {
    tarn_buf text;
    tarn_output_fn write;
    void *context;
    bool refused; /* The function wants no more. */
} tarn_outlet;

TARN_NODISCARD static inline tarn_status tarn_outlet_flush(tarn_outlet *outlet, tarn_error *err)
{
    if (outlet->text.failed)
        return tarn_nomem(err);
    if (outlet->text.size > 0 && !outlet->refused)
        outlet->refused = !outlet->write(outlet->context, outlet->text.data, outlet->text.size);
    tarn_buf_clear(&outlet->text);
    return TARN_OK;
}

static inline int tarn_outlet_take(const char *text, size_t size, void *outlet)
{
    return tarn_buf_append(&((tarn_outlet *)outlet)->text, text, size) ? 0 : -1;
}

/* Appends what --json prints. `json` may be NULL after a failed allocation. */
static inline void tarn_outlet_json(tarn_outlet *outlet, const json_t *json)
{
    outlet->text.failed |=
        json_dump_callback(json, tarn_outlet_take, outlet, JSON_INDENT(2) | JSON_REAL_PRECISION(4)) != 0;
    tarn_buf_byte(&outlet->text, '\n');
}
