/* Rendezvous hashing with bounded loads. */
#include "ingest/division.h"

#include "base/hash.h"
#include "base/runtime.h"

bool tarn_divide(const uint64_t *topics, size_t topic_count, const uint64_t *copies, size_t copy_count,
                 size_t *owners)
{
    size_t takers = TARN_MIN(copy_count, topic_count);
    size_t *loads = tarn_alloc(takers, sizeof *loads);
    for (size_t t = 0; loads && t < topic_count; t++) {
        uint64_t best = 0;
        for (size_t c = 0; c < takers; c++) {
            const uint64_t pair[] = {topics[t], copies[c]};
            uint64_t weight = tarn_hash(tarn_bytes_over(pair, sizeof pair));
            if (loads[c] * takers < topic_count && weight >= best) {
                best = weight;
                owners[t] = c;
            }
        }
        loads[owners[t]]++;
    }
    tarn_free(loads);
    return loads != NULL;
}
