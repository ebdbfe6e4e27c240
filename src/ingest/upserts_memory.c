/* Keeping the hash table within its memory. */
#include "base/runtime.h"
#include "ingest/upserts_records.h"

enum {
    LEAST_SWEPT = 4096,
};

void tarn_upserts_account(tarn_upserts *upserts)
{
    size_t bytes = tarn_index_memory(&upserts->index) + upserts->twins.size + 2 * upserts->unresolved.size +
                   upserts->deleted.size + upserts->buffered_capacity * sizeof *upserts->buffered;
    if (upserts->files.store && bytes != upserts->bytes)
        upserts->files.store->table_bytes += bytes - upserts->bytes;
    upserts->bytes = bytes;
}

bool tarn_upserts_reserve(tarn_upserts *upserts, size_t extra)
{
    tarn_index *index = &upserts->index;
    size_t growth = tarn_index_is_full(index, 0) ? 0 : 2 * index->capacity * sizeof *index->slots;
    return !tarn_index_is_full(index, extra) ||
           tarn_index_reserve(index, extra, !tarn_key_store_fits(upserts->files.store, growth));
}

static void empty_table(tarn_upserts *upserts)
{
    tarn_index_dispose(&upserts->index);
    tarn_free(upserts->buffered);
    upserts->buffered = NULL;
    upserts->buffered_count = upserts->buffered_capacity = upserts->stale_count = upserts->kept_bytes = 0;
    tarn_buf_dispose(&upserts->twins);
    tarn_buf_dispose(&upserts->deleted);
    tarn_buf_dispose(&upserts->found);
    tarn_buf_dispose(&upserts->order);
    tarn_buf_dispose(&upserts->window.data);
    tarn_buf_dispose(&upserts->unresolved);
    tarn_upserts_account(upserts);
}

void tarn_upserts_dispose(tarn_upserts *upserts)
{
    empty_table(upserts);
    tarn_key_files_dispose(&upserts->files);
    *upserts = (tarn_upserts){0};
}

void tarn_upserts_clear(tarn_upserts *upserts)
{
    empty_table(upserts);
    tarn_key_files_clear(&upserts->files);
}

typedef struct sweep {
    tarn_upserts *upserts;
    int64_t forget_before_ms;
} sweep;

/* Keeps the records that `keep` wants, which include the changed ones, and names those anew. */
static void retain(sweep *self, bool (*keep)(const void *sweep, const tarn_record *record))
{
    tarn_upserts *upserts = self->upserts;
    tarn_index *index = &upserts->index;
    bool has_refs = upserts->buffered_count > 0 || upserts->deleted.size > 0 || upserts->unresolved.size > 0;
    tarn_index_retain(index, keep, self);
    upserts->deleted.size = upserts->unresolved.size = 0;
    for (tarn_ref ref = 0; has_refs && tarn_index_next(index, &ref);) {
        const tarn_record *record = tarn_index_record(index, ref);
        if (tarn_place_kind_of(record) == TARN_BUFFERED)
            upserts->buffered[tarn_place_number(record->place)] = ref;
        /* They were all in the lists before, so there is room. */
        if (!record->is_final && tarn_record_has_changed(upserts, record))
            tarn_buf_append(&upserts->unresolved,
                            &(tarn_index_slot){tarn_index_hash(tarn_record_key(record)), ref},
                            sizeof(tarn_index_slot));
        if (tarn_place_kind_of(record) == TARN_DELETED && record->order_size > 0 &&
            tarn_record_has_changed(upserts, record))
            tarn_buf_append(&upserts->deleted, &ref, sizeof ref);
    }
    upserts->kept_bytes = TARN_MIN(upserts->kept_bytes, index->records.size);
    tarn_upserts_account(upserts);
}

static bool has_changed(const void *context, const tarn_record *record)
{
    return tarn_record_has_changed(((const sweep *)context)->upserts, record);
}

static void keep_only_changes(tarn_upserts *upserts)
{
    tarn_buf_dispose(&upserts->twins);
    retain(&(sweep){.upserts = upserts}, has_changed);
    upserts->stale_count = 0;
    upserts->kept_bytes = upserts->index.records.size;
    if (upserts->index.count == 0 && upserts->buffered_count == 0)
        empty_table(upserts);
}

tarn_status tarn_upserts_restart(tarn_upserts *upserts, tarn_error *err)
{
    tarn_key_files_clear(&upserts->files);
    keep_only_changes(upserts);
    return tarn_table_reclaim(upserts->files.table, (tarn_bytes){0}, &(bool){false}, err);
}

static bool is_no_old_grave(const void *context, const tarn_record *record)
{
    return tarn_place_kind_of(record) != TARN_DELETED || has_changed(context, record);
}

void tarn_upserts_forget_graves(tarn_upserts *upserts)
{
    for (size_t i = 0; i < upserts->files.count; i++)
        upserts->files.runs[i].has_void_graves = true;
    retain(&(sweep){.upserts = upserts}, is_no_old_grave);
}

static bool counts(const sweep *self, bool is_grave, uint64_t number, size_t order_size)
{
    return is_grave ? order_size > 0 && (int64_t)number >= self->forget_before_ms
                    : tarn_table_is_live(self->upserts->files.table, number);
}

static bool matters(const void *context, const tarn_record *record)
{
    return tarn_place_kind_of(record) == TARN_TWINNED ||
           counts(context, tarn_place_kind_of(record) == TARN_DELETED, tarn_place_number(record->place),
                  record->order_size);
}

void tarn_upserts_committed(tarn_upserts *upserts, tarn_upsert_clock clock)
{
    TARN_ASSERT(upserts->unresolved.size == 0);
    upserts->commits++;
    upserts->deleted.size = upserts->kept_bytes = 0;
    if (upserts->stale_count < LEAST_SWEPT + upserts->index.count / 4)
        return;
    retain(&(sweep){upserts, clock.forget_before_ms}, matters);
    upserts->stale_count = 0;
}

typedef struct saver {
    sweep sweep;
    tarn_key_run_writer writer;
    uint64_t count;
    tarn_status status;
    tarn_error *err;
} saver;

static bool is_unsaved(const tarn_upserts *upserts, const tarn_record *record)
{
    return !record->is_saved && !tarn_record_has_changed(upserts, record);
}

static inline void count_entry(void *context, const tarn_key_entry *entry)
{
    (void)entry;
    ((saver *)context)->count++;
}

static inline void save_entry(void *context, const tarn_key_entry *entry)
{
    saver *self = context;
    /* Few of the rows are dead, so finding those is left to a merge. */
    if (self->status == TARN_OK &&
        (!entry->is_grave || counts(&self->sweep, true, entry->number, entry->order.size)))
        self->status = tarn_key_run_add(&self->writer, entry, self->err);
}

static void save_record(void *context, uint32_t hash, const tarn_record *record)
{
    const tarn_upserts *upserts = ((saver *)context)->sweep.upserts;
    if (is_unsaved(upserts, record))
        tarn_record_visit(upserts, record, hash, save_entry, context);
}

/* Writes a run of the committed records that none has yet. */
static tarn_status save(tarn_upserts *upserts, tarn_upsert_clock clock, tarn_error *err)
{
    saver self = {{upserts, clock.forget_before_ms}, .err = err};
    tarn_index *index = &upserts->index;
    for (tarn_ref ref = 0; tarn_index_next(index, &ref);)
        if (is_unsaved(upserts, tarn_index_record(index, ref)))
            tarn_record_visit(upserts, tarn_index_record(index, ref), 0, count_entry, &self);
    if (self.count == 0)
        return TARN_OK;
    tarn_status rc = tarn_key_files_begin(&upserts->files, self.count, &self.writer, err);
    if (rc == TARN_OK)
        rc = tarn_index_walk(index, save_record, &self) ? self.status : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = tarn_key_files_add(&upserts->files, &self.writer, err);
    tarn_key_run_writer_dispose(&self.writer);
    return rc;
}

tarn_status tarn_upserts_spill(tarn_upserts *upserts, tarn_upsert_clock clock, tarn_error *err)
{
    tarn_status rc = save(upserts, clock, err);
    if (rc == TARN_IO)
        return tarn_wrap(
            err, "the key index has outgrown its quarter of --memory; give more, or another --cache-dir");
    if (rc != TARN_OK)
        return rc;
    keep_only_changes(upserts);
    upserts->is_ahead = true;
    return tarn_key_files_merge(&upserts->files, clock.forget_before_ms, err);
}

tarn_status tarn_upserts_publish(tarn_upserts *upserts, tarn_upsert_clock clock, tarn_error *err)
{
    tarn_status rc = save(upserts, clock, err);
    if (rc != TARN_OK)
        return rc;
    for (tarn_ref ref = 0; tarn_index_next(&upserts->index, &ref);)
        tarn_index_record(&upserts->index, ref)->is_saved = true;
    if ((rc = tarn_key_files_merge(&upserts->files, clock.forget_before_ms, err)) == TARN_OK)
        rc = tarn_key_files_publish(&upserts->files, err);
    upserts->is_ahead = rc != TARN_OK;
    return rc;
}
