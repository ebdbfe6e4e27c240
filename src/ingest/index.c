#include "ingest/index.h"

#include "base/runtime.h"

enum {
    LEAST_CAPACITY = 64,
    LOOK_AHEAD = 32,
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
    size_t at = tarn_index_home(index, slot.hash);
    while (index->slots[at].ref)
        at = (at + 1) & (index->capacity - 1);
    index->slots[at] = slot;
}

bool tarn_index_reserve(tarn_index *index, size_t extra, bool is_tight)
{
    if (is_tight && index->count + extra < index->capacity / 16 * 15)
        return true;
    tarn_index grown = *index;
    grown.capacity = TARN_MAX(index->capacity, LEAST_CAPACITY);
    while (tarn_index_is_full(&grown, extra))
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
    for (size_t at = tarn_index_home(index, hash);; at++) {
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
    record->is_final = old && old->is_final;
    record->is_saved = old && old->is_saved;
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

static size_t size_at(const tarn_index *index, size_t ref)
{
    const tarn_record *record = tarn_index_record(index, (tarn_ref)ref);
    return record_bytes(record->key_size, record->order_size);
}

bool tarn_index_next(const tarn_index *index, tarn_ref *ref)
{
    for (size_t at = *ref; (at += at ? size_at(index, at) / UNIT : 1) <= index->records.size / UNIT;) {
        if (tarn_index_record(index, (tarn_ref)at)->place != TARN_ABANDONED) {
            *ref = (tarn_ref)at;
            return true;
        }
    }
    return false;
}

static bool add_sorted(tarn_buf *slots, tarn_index_slot slot)
{
    size_t at = slots->size / sizeof slot;
    if (!tarn_buf_extend(slots, sizeof slot))
        return false;
    tarn_index_slot *items = (void *)slots->data;
    for (; at > 0 && items[at - 1].hash > slot.hash; at--)
        items[at] = items[at - 1];
    items[at] = slot;
    return true;
}

/* The slots between two free ones have their homes there too, so sorting each such stretch sorts all. The
 * last stretch may go on at the start. */
bool tarn_index_walk(const tarn_index *index,
                     void (*visit)(void *context, uint32_t hash, const tarn_record *record), void *context)
{
    tarn_buf stretch = {0};
    size_t mask = index->capacity - 1;
    bool ok = true;
    for (size_t at = 0; ok && index->count > 0; at++) {
        tarn_index_slot slot = index->slots[at & mask], later = index->slots[(at + LOOK_AHEAD) & mask];
        if (later.ref)
            __builtin_prefetch(tarn_index_record(index, later.ref));
        if (slot.ref) {
            if ((tarn_index_home(index, slot.hash) > (at & mask)) == (at > mask))
                ok = add_sorted(&stretch, slot);
            continue;
        }
        const tarn_index_slot *items = (const void *)stretch.data;
        for (size_t i = 0; i < stretch.size / sizeof *items; i++)
            visit(context, items[i].hash, tarn_index_record(index, items[i].ref));
        stretch.size = 0;
        if (at > mask)
            break;
    }
    tarn_buf_dispose(&stretch);
    return ok;
}

/* A block that cannot be made smaller serves as it is. */
static void shrink(tarn_index *index)
{
    size_t capacity = index->capacity;
    while (capacity > LEAST_CAPACITY && index->count < capacity / 4)
        capacity /= 2;
    void *slots = tarn_realloc(index->slots, capacity * sizeof *index->slots);
    void *records = tarn_realloc(index->records.data, index->records.size + 1);
    index->capacity = capacity;
    index->slots = slots ? slots : index->slots;
    index->records.data = records ? records : index->records.data;
    index->records.capacity = index->records.size + 1;
}

void tarn_index_retain(tarn_index *index, bool (*keep)(const void *context, const tarn_record *record),
                       const void *context)
{
    size_t end = index->records.size;
    if (end == 0)
        return;
    index->count = index->records.size = 0;
    for (size_t at = 0, size; at < end; at += size) {
        const tarn_record *record = tarn_index_record(index, (tarn_ref)(at / UNIT + 1));
        size = record_bytes(record->key_size, record->order_size);
        if (record->place == TARN_ABANDONED || !keep(context, record))
            continue;
        memmove(index->records.data + index->records.size, record, size);
        index->records.size += size;
        index->count++;
    }
    if (index->records.size == end)
        return;
    shrink(index);
    memset(index->slots, 0, index->capacity * sizeof *index->slots);
    for (tarn_ref ref = 0; tarn_index_next(index, &ref);)
        insert(index,
               (tarn_index_slot){tarn_index_hash(tarn_record_key(tarn_index_record(index, ref))), ref});
}
