#include "source/fingerprint.h"

#include <xxhash.h>
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h> /* The same hashes, with the widest vectors that the processor has. */
#endif

#include "base/runtime.h"

void tarn_fingerprint_dispose(tarn_fingerprint *chain)
{
    tarn_free(chain->links);
    *chain = (tarn_fingerprint){0};
}

tarn_uint128 tarn_fingerprint_digest(tarn_bytes bytes)
{
    XXH128_hash_t hash = XXH3_128bits(bytes.data, bytes.size);
    return (tarn_uint128)hash.high64 << 64 | hash.low64;
}

static tarn_uint128 link_after(const tarn_fingerprint *chain, size_t blocks, tarn_uint128 digest)
{
    TARN_ASSERT(blocks <= chain->count);
    const tarn_uint128 pair[2] = {blocks ? chain->links[blocks - 1] : 0, digest};
    return tarn_fingerprint_digest(tarn_bytes_over(pair, sizeof pair));
}

tarn_status tarn_fingerprint_add(tarn_fingerprint *chain, size_t block, tarn_uint128 digest, tarn_error *err)
{
    tarn_uint128 link = link_after(chain, block, digest);
    if (block < chain->count)
        return chain->links[block] == link ? TARN_OK : tarn_fail(err, TARN_IO, "it was rewritten meanwhile");
    if (!TARN_RESERVE(chain->links, chain->capacity, chain->count + 1))
        return tarn_nomem(err);
    chain->links[chain->count++] = link;
    return TARN_OK;
}

tarn_uint128 tarn_fingerprint_at(const tarn_fingerprint *chain, size_t blocks, tarn_bytes tail)
{
    return link_after(chain, blocks, tarn_fingerprint_digest(tail));
}
