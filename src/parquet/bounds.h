/* Reads what a file says of the values in a chunk or a page (parquet.thrift, "Statistics"). */
#pragma once

#include "model/value.h"
#include "parquet/footer.h"

/* As the file has it. A count that it lacks is -1, and a bound that it lacks has no data. */
typedef struct tarn_pq_stated {
    int64_t null_count;
    tarn_bytes lower, upper;
} tarn_pq_stated;

tarn_pq_stated tarn_pq_stated_of(const tarn_pq_extent *chunk);
/* False unless both are there, and in the order of the leaf's type. They borrow from `stated`. */
bool tarn_pq_decode_bounds(const tarn_pq_node *leaf, const tarn_pq_stated *stated, tarn_value *lower,
                           tarn_value *upper);
