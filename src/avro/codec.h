/* Compression of a container file's blocks (Avro specification, "Required Codecs" and "Optional Codecs"). */
#pragma once

#include "base/buf.h"

/* Appends `block` to `out` as the codec "deflate" stores it. Running out of memory sets `out->failed`. */
void tarn_avro_deflate(tarn_bytes block, tarn_buf *out);
/* Replaces the contents of `out`. `codec` is the header's "avro.codec". */
TARN_NODISCARD tarn_status tarn_avro_decompress(tarn_bytes codec, tarn_bytes block, tarn_buf *out,
                                                tarn_error *err);
