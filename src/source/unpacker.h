/* Reads the text in a gzip or zstd file, block by block. */
#pragma once

#include "base/error.h"

typedef struct tarn_unpacker tarn_unpacker;

/* Borrows `fd`, and leaves its offset alone. `*out` is NULL if the file is not compressed. */
TARN_NODISCARD tarn_status tarn_unpacker_new(int fd, size_t block_bytes, tarn_unpacker **out,
                                             tarn_error *err);
void tarn_unpacker_free(tarn_unpacker *unpacker);
/* `*out` lasts until the next call, and is short only at the end of the text. Going back to an earlier block
 * than the last one given starts from the beginning. */
TARN_NODISCARD tarn_status tarn_unpacker_block(tarn_unpacker *unpacker, size_t index, tarn_bytes *out,
                                               tarn_error *err);
