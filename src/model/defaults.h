/* What a field holds where nothing gave it a value (Iceberg spec, "Default values"). */
#pragma once

#include "model/column.h"

/* Appends one row: the field's default of that kind, or null if it has none. A struct whose default is not
 * null takes those of its fields. `column` is of the field's shape, or of a part of it. */
TARN_NODISCARD tarn_status tarn_column_add_default(tarn_column *column, const tarn_field *field,
                                                   tarn_default_kind kind, tarn_error *err);
/* Gives a field that has none the defaults of `from`. False if memory ran out. */
TARN_NODISCARD bool tarn_field_copy_defaults(const tarn_field *from, tarn_field *to);
void tarn_field_clear_defaults(tarn_field *field);
/* Looks at these two fields, and not at their children. */
bool tarn_field_same_defaults(const tarn_field *a, const tarn_field *b);
