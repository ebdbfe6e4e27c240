/* Fields and columns as the structs of Arrow's C data interface. A child may be moved out, and outlive its
 * parent. After a failure, which is one of allocation, `out` is released. */
#pragma once

#include "model/column.h"
#include "tarn/arrow.h"

/* In the metadata of a field that holds UUIDs. */
#define TARN_ARROW_EXTENSION_KEY "ARROW:extension:name"
#define TARN_ARROW_UUID "arrow.uuid"

TARN_NODISCARD bool tarn_arrow_export_field(const tarn_field *field, struct ArrowSchema *out);
/* Takes the column's buffers, without a copy. It can then only be disposed of. */
TARN_NODISCARD bool tarn_arrow_export_column(tarn_column *column, struct ArrowArray *out);
