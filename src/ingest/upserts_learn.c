/* Learning what is committed. The files are not consulted: a lookup gathers a key's entries wherever they
 * are. */
#include "base/runtime.h"
#include "ingest/upserts_records.h"

enum {
    LOOK_AHEAD = 8,
    GROUP_ROWS = 512,
    LEAST_RUN_BYTES = 4096,
    LEAST_SPILL_SHARE = 32, /* Less than this fraction of the memory is not yet worth a run. */
};

tarn_status tarn_upserts_open(tarn_upserts *upserts, tarn_key_store *store, tarn_table *table,
                              const tarn_shape *shape, tarn_error *err)
{
    int32_t ids[TARN_MAX_INDEXED_COLUMNS + 1];
    size_t count = tarn_shape_indexed_ids(shape, ids);
    tarn_buf signature = {0};

    tarn_upserts_dispose(upserts);
    upserts->is_ordered = shape->identity.order_id != 0;
    ids[count] = shape->identity.order_id;
    tarn_shape_signature(shape, &signature);
    /* Where a table stores no ids, a column's may pass to another. */
    for (size_t i = 0; i < count + (ids[count] != 0); i++) {
        const tarn_field *field = tarn_field_find(&shape->schema.root, ids[i]);
        tarn_buf_printf(&signature, "%s;", field ? field->name : "");
    }
    tarn_status rc = signature.failed ? tarn_nomem(err)
                                      : tarn_key_files_open(&upserts->files, store, table,
                                                            tarn_buf_bytes(&signature), err);
    tarn_buf_dispose(&signature);
    return rc;
}

/* Spills if the memory is short, and at least `least_bytes` have been learnt. */
static tarn_status make_room(tarn_upserts *upserts, size_t extra, size_t least_bytes, tarn_upsert_clock clock,
                             tarn_error *err)
{
    tarn_upserts_account(upserts);
    if (!tarn_key_store_fits(upserts->files.store, 0) &&
        upserts->index.records.size > upserts->kept_bytes + least_bytes &&
        tarn_upserts_spill(upserts, clock, err) != TARN_OK)
        return tarn_error_status(err);
    return tarn_allocated(tarn_upserts_reserve(upserts, extra), err);
}

static bool add_twin(tarn_upserts *upserts, tarn_record *record, tarn_locator row, tarn_bytes order)
{
    size_t at = upserts->twins.size;
    tarn_twin twin = {row, tarn_place_kind_of(record) == TARN_TWINNED ? tarn_place_number(record->place) : at,
                      order.size};
    record->place = tarn_place(TARN_TWINNED, at);
    return tarn_buf_append(&upserts->twins, &twin, sizeof twin) && tarn_buf_add(&upserts->twins, order);
}

typedef struct row_search {
    tarn_table *table;
    bool found;
} row_search;

static inline void look_for_row(void *context, const tarn_key_entry *entry)
{
    row_search *search = context;
    search->found = search->found || (!entry->is_grave && tarn_table_is_live(search->table, entry->number));
}

/* Not for a buffered row. */
static bool has_row(const tarn_upserts *upserts, const tarn_record *record)
{
    row_search search = {upserts->files.table, false};
    tarn_record_visit(upserts, record, 0, look_for_row, &search);
    return search.found;
}

static tarn_status learn_row(tarn_upserts *upserts, const tarn_key_entry *row, tarn_error *err)
{
    tarn_index_slot *slot = tarn_index_seek(&upserts->index, row->hash, row->key);
    tarn_record *record = slot->ref ? tarn_index_record(&upserts->index, slot->ref) : NULL;

    if (record && tarn_record_has_changed(upserts, record))
        return record->place == row->number ? TARN_OK
                                            : tarn_table_remove(upserts->files.table, row->number, err);
    /* Twins are not checked here, since there may be very many. */
    bool has_twins = record && tarn_place_kind_of(record) == TARN_TWINNED;
    if (has_twins || (record && has_row(upserts, record))) {
        record->is_saved = false;
        return tarn_allocated(
            (has_twins || add_twin(upserts, record, record->place, tarn_record_order(record))) &&
                add_twin(upserts, record, row->number, row->order),
            err);
    }
    if (!(record = tarn_index_store(&upserts->index, slot, row->key, row->order)))
        return tarn_nomem(err);
    record->place = row->number;
    record->is_saved = false;
    return TARN_OK;
}

typedef struct loader {
    tarn_upserts *upserts;
    const tarn_shape *shape;
    tarn_upsert_clock clock;
    int32_t ids[TARN_MAX_INDEXED_COLUMNS + 1]; /* The indexed columns, then the ordering column. */
    const tarn_column *columns[TARN_MAX_INDEXED_COLUMNS + 1];
    size_t indexed_count, count;
    uint64_t row_count;
    tarn_buf encoded;
    tarn_key_entry group[GROUP_ROWS];
} loader;

/* Sets only the sizes, since the bytes may still move. */
static void encode_row(loader *self, size_t row, tarn_key_entry *out)
{
    size_t start = self->encoded.size, key_count = self->shape->identity.key_count;
    for (size_t c = 0; c < self->count; c++) {
        tarn_value value = tarn_column_value(self->columns[c], row);
        if (c >= key_count && c < self->indexed_count)
            tarn_key_scope_encode(&self->shape->scope, c - key_count, &value, &self->encoded);
        else
            tarn_value_encode(&value, &self->encoded);
        if (c < self->indexed_count)
            out->key.size = self->encoded.size - start;
    }
    out->order.size = self->encoded.size - start - out->key.size;
}

static tarn_status learn_group(loader *self, size_t count, tarn_error *err)
{
    tarn_upserts *upserts = self->upserts;
    const uint8_t *at = self->encoded.data;
    tarn_status rc =
        self->encoded.failed
            ? tarn_nomem(err)
            : make_room(upserts, count, upserts->files.store->share / LEAST_SPILL_SHARE, self->clock, err);
    for (size_t i = 0; rc == TARN_OK && i < count; i++) {
        tarn_key_entry *row = &self->group[i];
        row->key.data = at;
        row->order.data = at + row->key.size;
        row->hash = tarn_index_hash(row->key);
        tarn_index_prefetch_slot(&upserts->index, row->hash);
        at += row->key.size + row->order.size;
    }
    for (size_t i = 0; rc == TARN_OK && i < count; i++) {
        if (i + LOOK_AHEAD < count)
            tarn_index_prefetch_record(&upserts->index, self->group[i + LOOK_AHEAD].hash);
        rc = learn_row(upserts, &self->group[i], err);
    }
    upserts->is_ahead = true;
    return rc;
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is a tarn_rows_fn.
static tarn_status learn_rows(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                              tarn_error *err)
{
    loader *self = context;
    tarn_status rc = TARN_OK;
    (void)stop;
    self->row_count += rows.count;
    for (size_t c = 0; c < self->count; c++)
        self->columns[c] = tarn_column_find(rows.batch, self->ids[c]);
    for (size_t first = 0; rc == TARN_OK && first < rows.count; first += GROUP_ROWS) {
        size_t count = TARN_MIN(rows.count - first, GROUP_ROWS);
        self->encoded.size = 0;
        for (size_t i = 0; i < count; i++) {
            encode_row(self, tarn_slice_row(&rows, first + i), &self->group[i]);
            self->group[i].number = locators[first + i];
        }
        rc = learn_group(self, count, err);
    }
    return rc;
}

tarn_status tarn_upserts_follow(tarn_upserts *upserts, const tarn_shape *shape, tarn_upsert_clock clock,
                                tarn_error *err)
{
    loader self = {.upserts = upserts, .shape = shape, .clock = clock};
    bool had_runs = upserts->files.count > 0;
    tarn_field columns;

    self.indexed_count = tarn_shape_indexed_ids(shape, self.ids);
    self.ids[self.indexed_count] = shape->identity.order_id;
    self.count = self.indexed_count + (shape->identity.order_id != 0);
    if (!tarn_field_project(&shape->schema.root, self.ids, self.indexed_count + 1, &columns))
        return tarn_nomem(err);
    const tarn_scan scan = {
        .view = TARN_VIEW_UNCLAIMED, .columns = &columns, .visit = learn_rows, .context = &self};
    tarn_status rc = tarn_table_scan(upserts->files.table, &scan, err);
    /* Most such rows have been moved, and have left a dead entry behind. */
    upserts->files.dead_count += had_runs ? self.row_count : 0;
    tarn_field_dispose(&columns);
    tarn_buf_dispose(&self.encoded);
    /* However little it is, since hundreds of tables may do the same before the next commit. */
    return rc == TARN_OK ? make_room(upserts, 0, LEAST_RUN_BYTES, clock, err) : rc;
}

tarn_status tarn_upserts_remember(tarn_upserts *upserts, const tarn_grave *grave, tarn_upsert_clock clock,
                                  tarn_error *err)
{
    tarn_index *index = &upserts->index;
    tarn_status rc = make_room(upserts, 1, upserts->files.store->share / LEAST_SPILL_SHARE, clock, err);
    if (rc != TARN_OK)
        return rc;
    tarn_index_slot *slot = tarn_index_seek(index, tarn_index_hash(grave->key), grave->key);
    tarn_record *record = slot->ref ? tarn_index_record(index, slot->ref) : NULL;
    if (record && (tarn_record_has_changed(upserts, record) || has_row(upserts, record) ||
                   (tarn_place_kind_of(record) == TARN_DELETED &&
                    tarn_bytes_compare(grave->order, tarn_record_order(record)) < 0)))
        return TARN_OK;
    if (!(record = tarn_index_store(index, slot, grave->key, grave->order)))
        return tarn_nomem(err);
    record->place = tarn_place(TARN_DELETED, tarn_place_number((uint64_t)grave->deleted_ms));
    record->is_saved = record->is_final = false;
    return TARN_OK;
}
