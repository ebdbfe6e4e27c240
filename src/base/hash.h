/* Hashes. Both are stable across releases and machines, so they may be stored. */
#pragma once

#include "base/core.h"

/* XXH3, 64 bits. */
uint64_t tarn_hash(tarn_bytes bytes);
/* MurmurHash3, x86, 32 bits, with seed 0: the hash of Iceberg's bucket transform. */
uint32_t tarn_murmur3(tarn_bytes bytes);
