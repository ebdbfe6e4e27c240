/* The bloom filter in a base file's footer, by which Hudi's BLOOM index finds a key's file. It is of the kind
 * DYNAMIC_V0: a list of simple filters, each of which is here sized for one batch of keys. */
#pragma once

#include "model/column.h"

#define TARN_HUDI_BLOOM_TYPE "DYNAMIC_V0"

/* A zeroed one has no key. */
typedef struct tarn_hudi_bloom {
    tarn_buf filters;
    uint32_t filter_count;
} tarn_hudi_bloom;

/* Hudi's MurmurHash2, whose tail differs from the usual one. */
int32_t tarn_hudi_murmur(tarn_bytes key, int32_t seed);

/* Adds a filter for the strings of a column. A failed allocation shows in tarn_hudi_bloom_spell. */
void tarn_hudi_bloom_add(tarn_hudi_bloom *bloom, const tarn_column *keys);
/* The number of filters in a footer's value, if tarn wrote it; else 0. */
size_t tarn_hudi_bloom_count(tarn_bytes text);
/* Adds one of those. False, with nothing added, if the text is damaged. */
bool tarn_hudi_bloom_copy(tarn_hudi_bloom *bloom, tarn_bytes text, size_t index);
/* Appends the footer's value. */
void tarn_hudi_bloom_spell(tarn_hudi_bloom *bloom, tarn_buf *out);
void tarn_hudi_bloom_dispose(tarn_hudi_bloom *bloom);
