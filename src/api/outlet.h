/* Text on its way to the caller's output function. */
#pragma once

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
