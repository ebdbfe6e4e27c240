/* A hash table from whole keys to a place and an ordering value. A zeroed tarn_index is empty.
 *
 * Records lie one after another in one block, and slots point into it, so an entry costs no allocation.
 * A hash's top bits choose its slot, which keeps the slots nearly in the order of their hashes. */
#pragma once

#include "base/buf.h"
#include "base/hash.h"

/* Names a record until the next tarn_index_retain. 0 is none. */
typedef uint32_t tarn_ref;

enum {
    TARN_EPOCH_BITS = 30,
};

typedef struct tarn_record {
    uint64_t place; /* The caller's, but never TARN_ABANDONED. */
    uint32_t epoch : TARN_EPOCH_BITS, is_final : 1, is_saved : 1; /* The caller's. */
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

static inline size_t tarn_index_home(const tarn_index *index, uint32_t hash)
{
    return (size_t)((uint64_t)hash * index->capacity >> 32);
}

/* Whether it should grow before it takes `extra` more keys. */
static inline bool tarn_index_is_full(const tarn_index *index, size_t extra)
{
    return index->count + extra > index->capacity / 4 * 3;
}

/* With the slots that a full one is about to need. */
static inline size_t tarn_index_memory(const tarn_index *index)
{
    return index->records.size +
           index->capacity * sizeof *index->slots * (tarn_index_is_full(index, 0) ? 3 : 1);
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
    __builtin_prefetch(&index->slots[tarn_index_home(index, hash)]);
}

static inline void tarn_index_prefetch_record(const tarn_index *index, uint32_t hash)
{
    tarn_index_slot slot = index->slots[tarn_index_home(index, hash)];
    if (slot.ref && slot.hash == hash)
        __builtin_prefetch(tarn_index_record(index, slot.ref));
}

void tarn_index_dispose(tarn_index *index);
/* Makes room for `extra` more keys. Seek and prefetch only after it. If `is_tight`, it grows only when it
 * has hardly a slot left. */
TARN_NODISCARD bool tarn_index_reserve(tarn_index *index, size_t extra, bool is_tight);
/* The key's slot. Its `ref` is 0 if the key is new. */
tarn_index_slot *tarn_index_seek(tarn_index *index, uint32_t hash, tarn_bytes key);
/* Gives the key of the slot just sought this ordering value, and returns its record or NULL. A new key's
 * members are 0. Pointers to records go stale, and the slot's `ref` may change. */
tarn_record *tarn_index_store(tarn_index *index, tarn_index_slot *slot, tarn_bytes key, tarn_bytes order);
/* Moves `*ref`, which starts as 0, through the records in the order in which they lie. */
bool tarn_index_next(const tarn_index *index, tarn_ref *ref);
/* Visits the records in the order of their hashes. False if memory ran out. */
TARN_NODISCARD bool tarn_index_walk(const tarn_index *index,
                                    void (*visit)(void *context, uint32_t hash, const tarn_record *record),
                                    void *context);
/* Drops the records that `keep` does not want, and gives back the memory. */
void tarn_index_retain(tarn_index *index, bool (*keep)(const void *context, const tarn_record *record),
                       const void *context);
