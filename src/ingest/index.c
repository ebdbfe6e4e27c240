#include "ingest/index.h"

#include "base/runtime.h"

enum {
    LEAST_CAPACITY = 64,
    UNIT = sizeof(uint64_t),
};

void tarn_index_dispose(tarn_index *index)
{
    tarn_free(index->slots);
    tarn_buf_dispose(&index->records);
    *index = (tarn_index){0};
}

static size_t record_bytes(size_t key_size, size_t order_size)
{
    return (offsetof(tarn_record, bytes) + key_size + order_size + UNIT - 1) / UNIT * UNIT;
}

static void insert(tarn_index *index, tarn_index_slot slot)
{
    size_t at = slot.hash & (index->capacity - 1);
    while (index->slots[at].ref)
        at = (at + 1) & (index->capacity - 1);
    index->slots[at] = slot;
}

bool tarn_index_reserve(tarn_index *index, size_t extra)
{
    tarn_index grown = *index;
    grown.capacity = TARN_MAX(index->capacity, LEAST_CAPACITY);
    while (index->count + extra > grown.capacity / 4 * 3)
        grown.capacity *= 2;
    if (grown.capacity == index->capacity)
        return true;
    if (!(grown.slots = tarn_alloc(grown.capacity, sizeof *grown.slots)))
        return false;
    for (size_t i = 0; i < index->capacity; i++)
        if (index->slots[i].ref)
            insert(&grown, index->slots[i]);
    tarn_free(index->slots);
    *index = grown;
    return true;
}

tarn_index_slot *tarn_index_seek(tarn_index *index, uint32_t hash, tarn_bytes key)
{
    for (size_t at = hash;; at++) {
        tarn_index_slot *slot = &index->slots[at & (index->capacity - 1)];
        if (!slot->ref) {
            slot->hash = hash;
            return slot;
        }
        if (slot->hash == hash && tarn_bytes_equal(tarn_record_key(tarn_index_record(index, slot->ref)), key))
            return slot;
    }
}

static tarn_record *append(tarn_index *index, tarn_index_slot *slot, tarn_bytes key, size_t order_size)
{
    size_t ref = index->records.size / UNIT + 1;
    tarn_record *record = ref > UINT32_MAX
                              ? NULL
                              : (void *)tarn_buf_extend(&index->records, record_bytes(key.size, order_size));
    if (!record)
        return NULL;
    tarn_record *old = slot->ref ? tarn_index_record(index, slot->ref) : NULL;
    record->place = old ? old->place : 0;
    record->epoch = old ? old->epoch : 0;
    record->key_size = (uint32_t)key.size;
    memcpy(record->bytes, key.data, key.size);
    if (old)
        old->place = TARN_ABANDONED;
    index->count += !old;
    slot->ref = (tarn_ref)ref;
    return record;
}

tarn_record *tarn_index_store(tarn_index *index, tarn_index_slot *slot, tarn_bytes key, tarn_bytes order)
{
    tarn_record *record = slot->ref ? tarn_index_record(index, slot->ref) : NULL;
    if (!record || record_bytes(key.size, record->order_size) != record_bytes(key.size, order.size))
        record = append(index, slot, key, order.size);
    if (!record)
        return NULL;
    record->order_size = (uint32_t)order.size;
    if (order.size > 0)
        memcpy(record->bytes + key.size, order.data, order.size);
    return record;
}

void tarn_index_retain(tarn_index *index, bool (*keep)(const void *context, const tarn_record *record),
                       const void *context)
{
    size_t end = index->records.size;
    if (end == 0)
        return;
    memset(index->slots, 0, index->capacity * sizeof *index->slots);
    index->count = index->records.size = 0;
    for (size_t at = 0, size; at < end; at += size) {
        const tarn_record *record = tarn_index_record(index, (tarn_ref)(at / UNIT + 1));
        size = record_bytes(record->key_size, record->order_size);
        if (record->place == TARN_ABANDONED || !keep(context, record))
            continue;
        insert(index, (tarn_index_slot){tarn_index_hash(tarn_record_key(record)),
                                        (tarn_ref)(index->records.size / UNIT + 1)});
        memmove(index->records.data + index->records.size, record, size);
        index->records.size += size;
        index->count++;
    }
}
