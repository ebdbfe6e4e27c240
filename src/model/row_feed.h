/* Typed rows that can be read once. An implementation embeds this first. */
#pragma once

#include "model/column.h"

typedef struct tarn_row_feed {
    tarn_field columns; /* A struct. No map in it has binary or nested keys. */
    /* Appends some rows to `batch`, which is empty and has that shape. None is the end. */
    tarn_status (*read)(struct tarn_row_feed *self, tarn_column *batch, tarn_error *err);
} tarn_row_feed;
