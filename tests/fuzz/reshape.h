/* Mutations that change one value and keep the syntax around it, so that an input gets past the codec. */
#pragma once

#include "fuzz/fuzz.h"

/* Each appends the changed input to `out`, or gives false if it is not of that form. */
bool fuzz_reshape_json(tarn_bytes text, tarn_buf *out);
/* Of an Avro file whose blocks are not compressed. */
bool fuzz_reshape_avro(tarn_bytes file, tarn_buf *out);
/* An integer at the edge of some range. */
int64_t fuzz_edge_integer(void);
