/* A hash table from whole keys to a place and an ordering value. A zeroed tarn_index is empty.
 *
 * Records lie one after another in one block, and slots point into it, so an entry costs no allocation. */
#pragma once

#include "base/buf.h"
#include "base/hash.h"

/* Names a record until the next tarn_index_retain. 0 is none. */
typedef uint32_t tarn_ref;

typedef struct tarn_record {
    uint64_t place; /* The caller's, but never TARN_ABANDONED. */
    uint32_t epoch; /* The caller's. */
    uint32_t key_size, order_size;
    uint8_t bytes[]; /* The key, then the ordering value. */
} tarn_record;

/* The place of a record whose key has moved to a larger one. */
#define TARN_ABANDONED UINT64_MAX

typedef struct tarn_index_slot {
    uint32_t hash;
    tarn_ref ref;
} tarn_index_slot;

typedef struct tarn_index {
    tarn_index_slot *slots;
    size_t capacity, count;
    tarn_buf records;
} tarn_index;

static inline uint32_t tarn_index_hash(tarn_bytes key)
{
    return (uint32_t)tarn_hash(key);
}

static inline tarn_record *tarn_index_record(const tarn_index *index, tarn_ref ref)
{
    return (tarn_record *)(void *)(index->records.data + (size_t)(ref - 1) * sizeof(uint64_t));
}

static inline tarn_bytes tarn_record_key(const tarn_record *record)
{
    return tarn_bytes_over(record->bytes, record->key_size);
}

static inline tarn_bytes tarn_record_order(const tarn_record *record)
{
    return tarn_bytes_over(record->bytes + record->key_size, record->order_size);
}

/* Start the two loads of a later seek: first of the slot, and when that has come, of its record. */
static inline void tarn_index_prefetch_slot(const tarn_index *index, uint32_t hash)
{
    __builtin_prefetch(&index->slots[hash & (index->capacity - 1)]);
}

static inline void tarn_index_prefetch_record(const tarn_index *index, uint32_t hash)
{
    tarn_index_slot slot = index->slots[hash & (index->capacity - 1)];
    if (slot.ref && slot.hash == hash)
        __builtin_prefetch(tarn_index_record(index, slot.ref));
}

void tarn_index_dispose(tarn_index *index);
/* Makes room for `extra` more keys. Seek and prefetch only after it. */
TARN_NODISCARD bool tarn_index_reserve(tarn_index *index, size_t extra);
/* The key's slot. Its `ref` is 0 if the key is new. */
tarn_index_slot *tarn_index_seek(tarn_index *index, uint32_t hash, tarn_bytes key);
/* Gives the key of the slot just sought this ordering value, and returns its record or NULL. A new key's
 * place and epoch are 0. Pointers to records go stale, and the slot's `ref` may change. */
tarn_record *tarn_index_store(tarn_index *index, tarn_index_slot *slot, tarn_bytes key, tarn_bytes order);
/* Drops the records that `keep` does not want, and closes the gaps. */
void tarn_index_retain(tarn_index *index, bool (*keep)(const void *context, const tarn_record *record),
                       const void *context);
