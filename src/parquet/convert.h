/* What stored values mean in tarn's types (LogicalTypes.md). Every form has a type: an annotation that is
 * unknown, or that does not suit its physical type, is ignored. Nanoseconds round down to microseconds,
 * unless they are read as text. */
#pragma once

#include "model/column.h"
#include "parquet/format.h"

tarn_type tarn_pq_type_of(const tarn_pq_form *form);
/* A type whose columns hold the form's values just as they are stored. */
tarn_type tarn_pq_stored_type(const tarn_pq_form *form);
/* Whether a column of tarn_pq_type_of is not laid out like one of tarn_pq_stored_type. */
bool tarn_pq_needs_converting(const tarn_pq_form *form);
bool tarn_pq_has_nanoseconds(const tarn_pq_form *form);
/* Whether the form is a decimal of more digits than a column holds, whose type is therefore bytes. */
bool tarn_pq_is_wide_decimal(const tarn_pq_form *form);
/* Appends the values of `stored`, which has no nulls, to a column of tarn_pq_type_of. Those with nanoseconds
 * may go to a string column instead. */
TARN_NODISCARD tarn_status tarn_pq_convert(const tarn_pq_form *form, const tarn_column *stored,
                                           tarn_column *out, tarn_error *err);
/* Whether all the values of a string column are UTF-8. */
bool tarn_pq_strings_valid(const tarn_column *column);
