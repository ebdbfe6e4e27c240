/* Applying changes. */
#include <stdlib.h>

#include "base/runtime.h"
#include "ingest/upserts_records.h"

enum {
    LOOK_AHEAD = 8,
    MOST_GAP_BYTES = 8 << 10, /* Reading past this much costs about what a second read does. */
    MOST_WINDOW_BYTES = 64 << 10,
};

/* Gathers a key's live rows in `found`, and in `order` the greatest of their versions; or, if it has no row,
 * the greatest at which it was deleted. */
typedef struct lookup {
    tarn_upserts *upserts;
    const tarn_upsert_clock *clock;
    bool skips_graves;
    bool is_settled; /* Older runs have nothing to add. */
} lookup;

static void take_order(tarn_buf *best, tarn_bytes order, bool is_first)
{
    if (is_first || tarn_bytes_compare(order, tarn_buf_bytes(best)) > 0) {
        best->size = 0;
        tarn_buf_add(best, order);
    }
}

static inline void note_entry(void *context, const tarn_key_entry *entry)
{
    lookup *self = context;
    tarn_upserts *upserts = self->upserts;
    if (entry->is_grave ? self->skips_graves : !tarn_table_is_live(upserts->files.table, entry->number))
        return;
    self->is_settled |= entry->is_final;
    if (!entry->is_grave) {
        take_order(&upserts->order, entry->order, upserts->found.size == 0);
        tarn_buf_append(&upserts->found, &entry->number, sizeof entry->number);
    } else if (upserts->found.size == 0 && (int64_t)entry->number >= self->clock->forget_before_ms) {
        take_order(&upserts->order, entry->order, false);
    }
}

/* With no `is_put_off`, the files are asked at once. */
static tarn_status look_up(tarn_upserts *upserts, const tarn_record *record, uint32_t hash, tarn_bytes key,
                           const tarn_upsert_clock *clock, bool *is_put_off, tarn_error *err)
{
    tarn_key_files *files = &upserts->files;
    lookup self = {.upserts = upserts, .clock = clock};

    upserts->found.size = upserts->order.size = 0;
    if (record && tarn_place_kind_of(record) == TARN_BUFFERED) {
        take_order(&upserts->order, tarn_record_order(record), true);
        self.is_settled = true;
    } else if (record) {
        tarn_record_visit(upserts, record, hash, note_entry, &self);
    }
    for (size_t i = files->count; !self.is_settled && i-- > 0;) {
        if (!tarn_key_run_may_hold(&files->runs[i], hash))
            continue;
        if (is_put_off && (*is_put_off = !upserts->is_ordered))
            break;
        self.skips_graves = files->runs[i].has_void_graves;
        tarn_status rc = tarn_key_run_fetch(&files->runs[i], hash, hash, &upserts->window, err);
        if (rc == TARN_OK)
            rc = tarn_key_run_find(&files->runs[i], &upserts->window, hash, key, note_entry, &self, err);
        files->is_damaged |= rc == TARN_CORRUPT;
        if (rc != TARN_OK)
            return rc;
    }
    return tarn_allocated(!upserts->found.failed && !upserts->order.failed, err);
}

static tarn_status remove_rows(tarn_upserts *upserts, const tarn_record *record, tarn_error *err)
{
    const tarn_locator *rows = (const void *)upserts->found.data;
    tarn_status rc = TARN_OK;
    if (record && tarn_place_kind_of(record) == TARN_BUFFERED)
        upserts->buffered[tarn_place_number(record->place)] = 0;
    upserts->files.dead_count += !record && upserts->found.size > 0;
    for (size_t i = 0; rc == TARN_OK && i < upserts->found.size / sizeof *rows; i++)
        rc = tarn_table_remove(upserts->files.table, rows[i], err);
    return rc;
}

/* Of a change whose key has just been looked up. */
TARN_INLINE bool is_too_old(const tarn_upserts *upserts, const tarn_record *record, tarn_bytes order,
                            const tarn_upsert_clock *clock)
{
    return order.size > 0 &&
           (!clock->forgets_at_commit || (record && tarn_record_has_changed(upserts, record))) &&
           tarn_bytes_compare(order, tarn_buf_bytes(&upserts->order)) < 0;
}

tarn_status tarn_upserts_find(tarn_upserts *upserts, const tarn_changes *changes, tarn_upsert_clock clock,
                              tarn_whereabouts *out, bool *loses, tarn_error *err)
{
    const tarn_key_change *change = (const void *)changes->list.data;
    tarn_bytes key = {changes->keys.data, change->key_size},
               order = {key.data + key.size, change->order_size};
    if (!tarn_upserts_reserve(upserts, 1))
        return tarn_nomem(err);
    tarn_ref ref = tarn_index_seek(&upserts->index, change->hash, key)->ref;
    const tarn_record *record = ref ? tarn_index_record(&upserts->index, ref) : NULL;
    /* What the files still have of a changed key is about to be removed. */
    bool is_put_off, has_changed = record && tarn_record_has_changed(upserts, record);

    tarn_status rc =
        look_up(upserts, record, change->hash, key, &clock, has_changed ? &is_put_off : NULL, err);
    *out = (tarn_whereabouts){TARN_NO_ROW, 0};
    *loses = is_too_old(upserts, record, order, &clock);
    if (record && tarn_place_kind_of(record) == TARN_BUFFERED)
        *out = (tarn_whereabouts){TARN_BUFFERED_ROW, tarn_place_number(record->place)};
    else if (upserts->found.size > 0)
        *out = (tarn_whereabouts){TARN_STORED_ROW, *(const tarn_locator *)(const void *)upserts->found.data};
    return rc;
}

bool tarn_upserts_pass_row(tarn_upserts *upserts)
{
    if (!TARN_RESERVE(upserts->buffered, upserts->buffered_capacity, upserts->buffered_count + 1))
        return false;
    upserts->buffered[upserts->buffered_count++] = 0;
    return true;
}

void tarn_upserts_written_apart(tarn_upserts *upserts, size_t row, tarn_locator locator)
{
    tarn_index_record(&upserts->index, upserts->buffered[row])->place = locator;
    upserts->buffered[row] = 0;
}

static tarn_status apply_change(tarn_upserts *upserts, const tarn_key_change *change, const uint8_t *encoded,
                                const tarn_upsert_clock *clock, tarn_error *err)
{
    tarn_bytes key = {encoded, change->key_size}, order = {encoded + change->key_size, change->order_size};
    tarn_index_slot *slot = tarn_index_seek(&upserts->index, change->hash, key);
    tarn_record *record = slot->ref ? tarn_index_record(&upserts->index, slot->ref) : NULL;

    bool is_put_off = false,
         is_unresolved = record && !record->is_final && tarn_record_has_changed(upserts, record);

    tarn_status rc = look_up(upserts, record, change->hash, key, clock, &is_put_off, err);
    if (rc != TARN_OK)
        return rc;
    tarn_bytes stored = tarn_buf_bytes(&upserts->order);
    if (is_too_old(upserts, record, order, clock)) {
        if (!change->is_delete)
            upserts->buffered[upserts->buffered_count++] = 0;
        return TARN_OK;
    }
    if ((rc = remove_rows(upserts, record, err)) != TARN_OK)
        return rc;
    /* A delete with no ordering value is remembered at the version that it removed. */
    if (!(record = tarn_index_store(&upserts->index, slot, key, order.size > 0 ? order : stored)))
        return tarn_nomem(err);
    record->epoch = tarn_upserts_epoch(upserts);
    record->is_final = !is_put_off && !is_unresolved;
    record->is_saved = false;
    if (is_put_off && !is_unresolved && !tarn_buf_append(&upserts->unresolved, slot, sizeof *slot))
        return tarn_nomem(err);
    if (!change->is_delete) {
        record->place = tarn_place(TARN_BUFFERED, upserts->buffered_count);
        upserts->buffered[upserts->buffered_count++] = slot->ref;
        return TARN_OK;
    }
    record->place = tarn_place(TARN_DELETED, (uint64_t)clock->now_ms);
    upserts->stale_count++;
    return tarn_allocated(
        record->order_size == 0 || tarn_buf_append(&upserts->deleted, &slot->ref, sizeof slot->ref), err);
}

static void prefetch(const tarn_upserts *upserts, uint32_t later, uint32_t sooner)
{
    tarn_index_prefetch_slot(&upserts->index, later);
    tarn_index_prefetch_record(&upserts->index, sooner);
    for (size_t i = 0; i < upserts->files.count; i++) {
        const tarn_key_run *run = &upserts->files.runs[i];
        __builtin_prefetch(&run->filter[tarn_key_range(later, run->word_count)]);
        if (upserts->is_ordered && tarn_key_run_may_hold(run, sooner))
            __builtin_prefetch(&run->offsets[tarn_key_range(sooner, run->bucket_count)]);
    }
}

tarn_status tarn_upserts_apply(tarn_upserts *upserts, const tarn_changes *changes, size_t *done,
                               tarn_upsert_clock clock, tarn_error *err)
{
    const tarn_key_change *list = (const void *)changes->list.data;
    const uint8_t *encoded = changes->keys.data;
    size_t count = changes->list.size / sizeof *list;

    tarn_status rc = tarn_allocated(
        tarn_upserts_reserve(upserts, count) &&
            TARN_RESERVE(upserts->buffered, upserts->buffered_capacity, upserts->buffered_count + count),
        err);
    for (size_t i = 0; rc == TARN_OK && i < count; i++) {
        if (i + LOOK_AHEAD + LOOK_AHEAD < count)
            prefetch(upserts, list[i + LOOK_AHEAD + LOOK_AHEAD].hash, list[i + LOOK_AHEAD].hash);
        if (i == *done && (rc = apply_change(upserts, &list[i], encoded, &clock, err)) == TARN_OK)
            ++*done;
        encoded += (size_t)list[i].key_size + list[i].order_size;
    }
    upserts->is_ahead = true;
    tarn_upserts_account(upserts);
    return rc;
}

static int by_hash(const void *left, const void *right)
{
    uint32_t a = ((const tarn_index_slot *)left)->hash, b = ((const tarn_index_slot *)right)->hash;
    return (a > b) - (a < b);
}

/* A slot's `ref` is cleared once its key is settled. */
static bool is_wanted(const tarn_key_run *run, tarn_index_slot slot)
{
    return slot.ref && tarn_key_run_may_hold(run, slot.hash);
}

/* The last of the keys from `first` on that one read should serve. */
static size_t reach(const tarn_key_run *run, const tarn_index_slot *keys, size_t first, size_t count)
{
    uint64_t hashes_per_kb = ((uint64_t)1024 << 32) / run->stored.data_size;
    size_t last = first;
    for (size_t i = first + 1;
         i < count && keys[i].hash - keys[last].hash <= hashes_per_kb * (MOST_GAP_BYTES >> 10) &&
         keys[i].hash - keys[first].hash <= hashes_per_kb * (MOST_WINDOW_BYTES >> 10);
         i++)
        last = is_wanted(run, keys[i]) ? i : last;
    return last;
}

static tarn_status resolve_key(tarn_upserts *upserts, const tarn_key_run *run, tarn_index_slot *key,
                               tarn_error *err)
{
    lookup self = {.upserts = upserts, .skips_graves = true};
    tarn_record *record = tarn_index_record(&upserts->index, key->ref);
    upserts->found.size = 0;
    tarn_status rc =
        tarn_key_run_find(run, &upserts->window, key->hash, tarn_record_key(record), note_entry, &self, err);
    if (rc == TARN_OK)
        rc = upserts->found.failed ? tarn_nomem(err) : remove_rows(upserts, NULL, err);
    if (rc == TARN_OK && self.is_settled) {
        record->is_final = true;
        key->ref = 0;
    }
    return rc;
}

static tarn_status resolve_in(tarn_upserts *upserts, tarn_key_run *run, tarn_index_slot *keys, size_t count,
                              tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 0, fetched = 0; rc == TARN_OK && i < count; i++) {
        if (i + LOOK_AHEAD < count && is_wanted(run, keys[i + LOOK_AHEAD]))
            __builtin_prefetch(tarn_index_record(&upserts->index, keys[i + LOOK_AHEAD].ref));
        if (!is_wanted(run, keys[i]))
            continue;
        if (i >= fetched) {
            fetched = reach(run, keys, i, count) + 1;
            rc = tarn_key_run_fetch(run, keys[i].hash, keys[fetched - 1].hash, &upserts->window, err);
        }
        if (rc == TARN_OK)
            rc = resolve_key(upserts, run, &keys[i], err);
    }
    return rc;
}

tarn_status tarn_upserts_resolve(tarn_upserts *upserts, tarn_error *err)
{
    tarn_index_slot *keys = (void *)upserts->unresolved.data;
    size_t count = upserts->unresolved.size / sizeof *keys;
    tarn_status rc = TARN_OK;
    if (count == 0)
        return TARN_OK;
    qsort(keys, count, sizeof *keys, by_hash);
    for (size_t i = upserts->files.count; rc == TARN_OK && i-- > 0;)
        rc = resolve_in(upserts, &upserts->files.runs[i], keys, count, err);
    upserts->files.is_damaged |= rc == TARN_CORRUPT;
    if (rc != TARN_OK)
        return rc;
    for (size_t i = 0; i < count; i++)
        if (keys[i].ref)
            tarn_index_record(&upserts->index, keys[i].ref)->is_final = true;
    tarn_buf_dispose(&upserts->unresolved);
    tarn_buf_dispose(&upserts->window.data);
    tarn_upserts_account(upserts);
    return TARN_OK;
}

void tarn_upserts_written(tarn_upserts *upserts, const tarn_locator *locators)
{
    for (size_t i = 0; i < upserts->buffered_count; i++)
        if (upserts->buffered[i])
            tarn_index_record(&upserts->index, upserts->buffered[i])->place = *locators++;
    upserts->buffered_count = 0;
}

tarn_status tarn_upserts_graves(const tarn_upserts *upserts, tarn_grave_fn visit, void *context,
                                tarn_error *err)
{
    const tarn_ref *refs = (const void *)upserts->deleted.data;
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < upserts->deleted.size / sizeof *refs; i++) {
        const tarn_record *record = tarn_index_record(&upserts->index, refs[i]);
        tarn_grave grave = {tarn_record_key(record), tarn_record_order(record),
                            (int64_t)tarn_place_number(record->place)};
        if (tarn_place_kind_of(record) == TARN_DELETED && record->order_size > 0)
            rc = visit(context, &grave, err);
    }
    return rc;
}
