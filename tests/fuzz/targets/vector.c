/* The body of a deletion vector, which gets the right length and checksum around it. */
#include "iceberg/vector.h"

#include <endian.h>
#include <libdeflate.h>

#include "fuzz/fuzz.h"

enum {
    ROWS = 1 << 18
};

/* Roaring stores these as an array, a run and a bitmap. */
static void start(fuzz_seed_fn seed)
{
    static const struct {
        uint64_t step, count;
    } shapes[] = {{30000, 8}, {1, 100}, {2, 4100}};
    for (size_t i = 0; i < TARN_COUNT(shapes); i++) {
        tarn_bitset positions = {0};
        tarn_buf blob = {0};
        for (uint64_t n = 0; n < shapes[i].count; n++)
            TARN_ASSERT(tarn_bitset_add(&positions, n * shapes[i].step));
        tarn_vector_encode(&positions, &blob);
        seed(tarn_bytes_over(blob.data + sizeof(uint32_t), blob.size - 2 * sizeof(uint32_t)));
        tarn_buf_dispose(&blob);
        tarn_bitset_dispose(&positions);
    }
}

static void take(tarn_bytes body)
{
    tarn_buf blob = {0};
    tarn_bitset positions = {0}, again = {0};
    tarn_error why = {0};
    int64_t count, recount;
    tarn_buf_append(&blob, &(uint32_t){htobe32((uint32_t)body.size)}, sizeof(uint32_t));
    tarn_buf_add(&blob, body);
    tarn_buf_append(&blob, &(uint32_t){htobe32(libdeflate_crc32(0, body.data, body.size))}, sizeof(uint32_t));
    if (fuzz_worked(tarn_vector_decode(tarn_buf_bytes(&blob), ROWS, &positions, &count, &why), &why)) {
        TARN_ASSERT(tarn_bitset_count_between(&positions, 0, ROWS) == (uint64_t)count);
        tarn_buf_clear(&blob);
        tarn_vector_encode(&positions, &blob);
        FUZZ_OK(tarn_vector_decode(tarn_buf_bytes(&blob), ROWS, &again, &recount, &err));
        TARN_ASSERT(count == recount && tarn_bitset_includes(&again, &positions));
    }
    tarn_bitset_dispose(&positions);
    tarn_bitset_dispose(&again);
    tarn_buf_dispose(&blob);
}

const fuzz_target fuzz_vector = {"vector", start, take, .mutations = 500};
