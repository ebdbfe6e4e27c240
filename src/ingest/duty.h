/* Which of the copies that write to a table does its upkeep: the one that holds a lock in the warehouse.
 *
 * Two at once would be safe, but one's work would be thrown away. So no failure here is reported. */
#pragma once

#include "ingest/pipeline.h"

/* A zeroed one is not held. */
typedef struct tarn_duty {
    tarn_lock *lock;
    int64_t next_ms; /* When to ask the storage again. */
} tarn_duty;

/* Takes it if it is free, or sees whether it is still held; neither more often than every few seconds. */
void tarn_duty_claim(tarn_duty *duty, const tarn_warehouse *warehouse, const char *table);
void tarn_duty_release(tarn_duty *duty);
