#include "ingest/upserts.h"

#include "base/runtime.h"

/* A record's place is one of these in its top bits, and a number in the rest. */
typedef enum place_kind {
    WRITTEN,  /* The row's locator. */
    BUFFERED, /* Its index among the buffered rows. */
    DELETED,  /* When, in milliseconds. */
    TWINNED,  /* The index of a `twin`. */
} place_kind;

typedef struct twin {
    tarn_locator row;
    uint64_t others; /* A place. */
} twin;

enum {
    NUMBER_BITS = 64 - TARN_LOCATOR_SPARE_BITS,
    LOOK_AHEAD = 8,
    LEAST_SWEPT = 4096,
};

static uint64_t place_of(place_kind kind, uint64_t number)
{
    return (uint64_t)kind << NUMBER_BITS | number;
}

static place_kind kind_of(uint64_t place)
{
    return (place_kind)(place >> NUMBER_BITS);
}

static uint64_t number_of(uint64_t place)
{
    return place & ((UINT64_C(1) << NUMBER_BITS) - 1);
}

static bool has_changed(const void *upserts, const tarn_record *record)
{
    return record->epoch == ((const tarn_upserts *)upserts)->commits + 1;
}

/* Whether the record still says anything about its key. */
static bool matters(const void *clock, const tarn_record *record)
{
    return kind_of(record->place) != DELETED ||
           (record->order_size > 0 &&
            (int64_t)number_of(record->place) >= ((const tarn_upsert_clock *)clock)->forget_before_ms);
}

static bool is_dead(tarn_table *table, const tarn_record *record)
{
    return kind_of(record->place) == WRITTEN && !tarn_table_is_live(table, record->place);
}

void tarn_upserts_dispose(tarn_upserts *upserts)
{
    tarn_index_dispose(&upserts->index);
    tarn_free(upserts->buffered);
    tarn_buf_dispose(&upserts->twins);
    tarn_buf_dispose(&upserts->deleted);
    *upserts = (tarn_upserts){0};
}

typedef struct loader {
    tarn_upserts *upserts;
    tarn_table *table;
    const tarn_shape *shape;
    int32_t ids[TARN_MAX_INDEXED_COLUMNS + 1]; /* The indexed columns, then the ordering column. */
    size_t indexed_count;
    tarn_buf encoded;
} loader;

static tarn_status learn_row(loader *self, tarn_bytes key, tarn_bytes order, tarn_locator row,
                             tarn_error *err)
{
    tarn_upserts *upserts = self->upserts;
    tarn_index_slot *slot = tarn_index_seek(&upserts->index, tarn_index_hash(key), key);
    tarn_record *record = slot->ref ? tarn_index_record(&upserts->index, slot->ref) : NULL;
    uint64_t place = row;

    if (record && has_changed(upserts, record))
        return tarn_table_remove(self->table, row, err);
    if (record && (kind_of(record->place) == DELETED || is_dead(self->table, record)))
        record = NULL;
    if (record) {
        place = place_of(TWINNED, upserts->twins.size / sizeof(twin));
        if (!tarn_buf_append(&upserts->twins, &(twin){row, record->place}, sizeof(twin)))
            return tarn_nomem(err);
    }
    if (!record || tarn_bytes_compare(order, tarn_record_order(record)) > 0)
        record = tarn_index_store(&upserts->index, slot, key, order);
    if (record)
        record->place = place;
    return tarn_allocated(record != NULL, err);
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is a tarn_rows_fn.
static tarn_status learn_rows(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                              tarn_error *err)
{
    loader *self = context;
    const tarn_shape *shape = self->shape;
    const tarn_column *columns[TARN_MAX_INDEXED_COLUMNS + 1];
    size_t key_count = shape->identity.key_count,
           count = self->indexed_count + (shape->identity.order_id != 0);

    (void)stop;
    for (size_t c = 0; c < count; c++)
        columns[c] = tarn_column_find(rows.batch, self->ids[c]);
    tarn_status rc = tarn_allocated(tarn_index_reserve(&self->upserts->index, rows.count), err);
    for (size_t i = 0; rc == TARN_OK && i < rows.count; i++) {
        size_t key_size = self->encoded.size = 0;
        for (size_t c = 0; c < count; c++) {
            tarn_value value = tarn_column_value(columns[c], tarn_slice_row(&rows, i));
            if (c >= key_count && c < self->indexed_count)
                tarn_key_scope_encode(&shape->scope, c - key_count, &value, &self->encoded);
            else
                tarn_value_encode(&value, &self->encoded);
            key_size = c < self->indexed_count ? self->encoded.size : key_size;
        }
        tarn_bytes both = tarn_buf_bytes(&self->encoded);
        rc = self->encoded.failed ? tarn_nomem(err)
                                  : learn_row(self, tarn_bytes_over(both.data, key_size),
                                              tarn_bytes_after(both, key_size), locators[i], err);
    }
    return rc;
}

static tarn_status scan_keys(tarn_upserts *upserts, tarn_table *table, const tarn_shape *shape,
                             tarn_scan_view view, tarn_error *err)
{
    loader self = {.upserts = upserts, .table = table, .shape = shape};
    tarn_field columns;

    self.indexed_count = tarn_shape_indexed_ids(shape, self.ids);
    self.ids[self.indexed_count] = shape->identity.order_id;
    if (!tarn_field_project(&shape->schema.root, self.ids, self.indexed_count + 1, &columns))
        return tarn_nomem(err);
    tarn_status rc = tarn_table_scan(
        table, &(tarn_scan){.view = view, .columns = &columns, .visit = learn_rows, .context = &self}, err);
    tarn_field_dispose(&columns);
    tarn_buf_dispose(&self.encoded);
    return rc;
}

tarn_status tarn_upserts_load(tarn_upserts *upserts, tarn_table *table, const tarn_shape *shape,
                              tarn_error *err)
{
    tarn_upserts_dispose(upserts);
    tarn_status rc = tarn_table_reclaim(table, (tarn_bytes){0}, &(bool){false}, err);
    return rc == TARN_OK ? scan_keys(upserts, table, shape, TARN_VIEW_UNCLAIMED, err) : rc;
}

tarn_status tarn_upserts_rebase(tarn_upserts *upserts, tarn_table *table, const tarn_shape *shape,
                                tarn_error *err)
{
    return scan_keys(upserts, table, shape, TARN_VIEW_UNCLAIMED, err);
}

tarn_status tarn_upserts_remember(void *upserts, const tarn_grave *grave, tarn_error *err)
{
    tarn_index *index = &((tarn_upserts *)upserts)->index;
    if (!tarn_index_reserve(index, 1))
        return tarn_nomem(err);
    tarn_index_slot *slot = tarn_index_seek(index, tarn_index_hash(grave->key), grave->key);
    tarn_record *record = slot->ref ? tarn_index_record(index, slot->ref) : NULL;
    if (record && (kind_of(record->place) != DELETED || has_changed(upserts, record) ||
                   tarn_bytes_compare(grave->order, tarn_record_order(record)) < 0))
        return TARN_OK;
    if (!(record = tarn_index_store(index, slot, grave->key, grave->order)))
        return tarn_nomem(err);
    record->place = place_of(DELETED, number_of((uint64_t)grave->deleted_ms));
    return TARN_OK;
}

static tarn_status remove_rows(tarn_upserts *upserts, tarn_table *table, uint64_t place, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    while (rc == TARN_OK && kind_of(place) == TWINNED) {
        const twin *first = (const twin *)(const void *)upserts->twins.data + number_of(place);
        rc = tarn_table_is_live(table, first->row) ? tarn_table_remove(table, first->row, err) : TARN_OK;
        place = first->others;
    }
    if (kind_of(place) == BUFFERED)
        upserts->buffered[number_of(place)] = 0;
    return rc == TARN_OK && kind_of(place) == WRITTEN && tarn_table_is_live(table, place)
               ? tarn_table_remove(table, place, err)
               : rc;
}

static tarn_status apply_change(tarn_upserts *upserts, tarn_table *table, const tarn_change *change,
                                const uint8_t *encoded, const tarn_upsert_clock *clock, tarn_error *err)
{
    tarn_bytes key = {encoded, change->key_size}, order = {encoded + change->key_size, change->order_size};
    tarn_index_slot *slot = tarn_index_seek(&upserts->index, change->hash, key);
    tarn_record *record = slot->ref ? tarn_index_record(&upserts->index, slot->ref) : NULL;

    if (record && is_dead(table, record))
        record = NULL;
    if (record && order.size > 0 && matters(clock, record) &&
        (!clock->forgets_at_commit || has_changed(upserts, record)) &&
        tarn_bytes_compare(order, tarn_record_order(record)) < 0) {
        if (!change->is_delete)
            upserts->buffered[upserts->buffered_count++] = 0;
        return TARN_OK;
    }
    tarn_status rc = record ? remove_rows(upserts, table, record->place, err) : TARN_OK;
    if (rc != TARN_OK)
        return rc;
    /* A delete with no ordering value is remembered at the version that it removed. */
    if ((!record || order.size > 0) && !(record = tarn_index_store(&upserts->index, slot, key, order)))
        return tarn_nomem(err);
    record->epoch = upserts->commits + 1;
    if (!change->is_delete) {
        record->place = place_of(BUFFERED, upserts->buffered_count);
        upserts->buffered[upserts->buffered_count++] = slot->ref;
        return TARN_OK;
    }
    record->place = place_of(DELETED, (uint64_t)clock->now_ms);
    upserts->stale_count++;
    return tarn_allocated(
        record->order_size == 0 || tarn_buf_append(&upserts->deleted, &slot->ref, sizeof slot->ref), err);
}

tarn_status tarn_upserts_apply(tarn_upserts *upserts, tarn_table *table, const tarn_changes *changes,
                               tarn_upsert_clock clock, tarn_error *err)
{
    const tarn_change *list = (const void *)changes->list.data;
    const uint8_t *encoded = changes->keys.data;
    size_t count = changes->list.size / sizeof *list;

    if (!tarn_index_reserve(&upserts->index, count) ||
        !TARN_RESERVE(upserts->buffered, upserts->buffered_capacity, upserts->buffered_count + count))
        return tarn_nomem(err);
    for (size_t i = 0; i < count; i++) {
        if (i + LOOK_AHEAD + LOOK_AHEAD < count) {
            tarn_index_prefetch_slot(&upserts->index, list[i + LOOK_AHEAD + LOOK_AHEAD].hash);
            tarn_index_prefetch_record(&upserts->index, list[i + LOOK_AHEAD].hash);
        }
        tarn_status rc = apply_change(upserts, table, &list[i], encoded, &clock, err);
        if (rc != TARN_OK)
            return rc;
        encoded += (size_t)list[i].key_size + list[i].order_size;
    }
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
                            (int64_t)number_of(record->place)};
        if (kind_of(record->place) == DELETED && record->order_size > 0)
            rc = visit(context, &grave, err);
    }
    return rc;
}

void tarn_upserts_committed(tarn_upserts *upserts, tarn_upsert_clock clock)
{
    upserts->commits++;
    upserts->deleted.size = 0;
    if (upserts->stale_count < LEAST_SWEPT + upserts->index.count / 4)
        return;
    tarn_index_retain(&upserts->index, matters, &clock);
    upserts->stale_count = 0;
}
