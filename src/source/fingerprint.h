/* The hash in a file's position, which identifies the file's first N bytes. Tables store it: never change it.
 *
 * H is XXH3 with 128 bits and no seed. link(a, b) is H of the 32 bytes of a and b, each little-endian. The N
 * bytes are cut into whole blocks of 131,072 bytes and a tail, which may be empty. Then:
 *
 *     chain[0] = 0,  chain[k + 1] = link(chain[k], H(block k)),  hash = link(chain[whole blocks], H(tail))
 *
 * So blocks can be hashed in parallel, and the hash at any offset costs one block once the chain is known. */
#pragma once

#include "base/error.h"

enum {
    TARN_FINGERPRINT_BLOCK_BYTES = 131072
};

/* The chain over a file's first `count` blocks. A zeroed one is empty. */
typedef struct tarn_fingerprint {
    tarn_uint128 *links; /* chain[1] and on. */
    size_t count, capacity;
} tarn_fingerprint;

void tarn_fingerprint_dispose(tarn_fingerprint *chain);
/* H, above. */
tarn_uint128 tarn_fingerprint_digest(tarn_bytes bytes);
/* Records the digest of the next block, or checks that of an earlier one, which fails if it has changed. */
TARN_NODISCARD tarn_status tarn_fingerprint_add(tarn_fingerprint *chain, size_t block, tarn_uint128 digest,
                                                tarn_error *err);
/* The hash of the first `blocks` blocks, which must be recorded, and then `tail`. */
tarn_uint128 tarn_fingerprint_at(const tarn_fingerprint *chain, size_t blocks, tarn_bytes tail);
