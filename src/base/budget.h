/* How the memory limit is divided. Each part keeps within its share; what is left over is for the program
 * itself, the tables' metadata and the allocator's waste. */
#pragma once

#include "base/runtime.h"

/* In sixteenths. */
typedef enum tarn_share {
    TARN_SHARE_ROWS = 4,     /* Buffered, for all tables together. */
    TARN_SHARE_KEYS = 4,     /* The key indexes of all tables together. */
    TARN_SHARE_KAFKA = 2,    /* Fetched messages that wait. */
    TARN_SHARE_UPKEEP = 2,   /* Compaction and cleaning. */
    TARN_SHARE_DELIVERY = 1, /* The messages that are being decoded. */
    TARN_SHARE_WRITERS = 1,  /* Files that are being written. */
} tarn_share;

static inline size_t tarn_share_bytes(tarn_share share)
{
    return tarn_memory_limit() / 16 * share;
}

/* The most that tarn_memory_used may reach. It does not count Kafka's share, the program and its libraries,
 * or the allocator's waste. */
static inline size_t tarn_allocation_limit(void)
{
    size_t uncounted = tarn_share_bytes(TARN_SHARE_KAFKA) + ((size_t)16 << 20) + tarn_memory_limit() / 8;
    return tarn_memory_limit() - TARN_MIN(uncounted, tarn_memory_limit() / 2);
}
