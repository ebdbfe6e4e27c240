/* Lower and upper bounds as bytes (spec, Appendix D, "Binary single-value serialization"). */
#pragma once

#include "model/value.h"

/* Appends a value that is not null as `type`, its own or one that it promotes to. */
void tarn_bound_serialize(tarn_type type, const tarn_value *value, tarn_buf *out);
/* Appends a bound of `value` that has at most `length` characters or bytes if it is a string or a binary.
 * False if there is none, as for an upper bound whose every character is the greatest. */
bool tarn_bound_truncate(const tarn_value *value, size_t length, bool upper, tarn_buf *out);
/* False if the bytes are no bound of `type`, or of one that promotes to it. `out` may borrow from them. */
bool tarn_bound_deserialize(tarn_type type, tarn_bytes bytes, tarn_value *out);
