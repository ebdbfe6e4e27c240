/* Reads a lower or an upper bound (spec, Appendix D). */
#pragma once

#include "model/value.h"

/* False if the bytes are no bound of `type`, or of one that promotes to it. `out` may borrow from them. */
bool tarn_bound_deserialize(tarn_type type, tarn_bytes bytes, tarn_value *out);
