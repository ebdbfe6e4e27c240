/* All blocks are found before any is applied, because a later command can roll an earlier block back. */
#include "hudi/changes.h"

#include "base/runtime.h"

enum {
    HELD_BYTES = 4 << 20
};

typedef struct tarn_hudi_found_block {
    size_t log, offset;
    tarn_hudi_time time;
    bool is_delete;
} found_block;

typedef struct loader {
    tarn_hudi_changes *changes;
    const tarn_hudi_reading *reading; /* Of only the columns that merging needs. */
    uint64_t row_count;
    tarn_buf rank, scratch;
} loader;

tarn_hudi_change *tarn_hudi_changes_find(const tarn_hudi_changes *changes, tarn_bytes key)
{
    size_t index;
    return tarn_map_get(&changes->newest, key, &index) ? &changes->items[index] : NULL;
}

/* The change's rank is in `self->rank`. */
static tarn_status add_change(loader *self, tarn_bytes key, tarn_hudi_change change, tarn_error *err)
{
    tarn_hudi_changes *changes = self->changes;
    if (self->rank.failed || !TARN_RESERVE(changes->items, changes->capacity, changes->count + 1))
        return tarn_nomem(err);
    tarn_bytes rank = tarn_buf_bytes(&self->rank);
    TARN_ASSERT(changes->items);
    tarn_hudi_change *earlier = tarn_hudi_changes_find(changes, key);
    if (earlier && !tarn_hudi_outranks(rank, earlier->rank))
        return TARN_OK;
    if (earlier && change.is_delete && earlier->is_delete && earlier->rank.size == 0)
        return TARN_OK; /* A delete with a rank could lose to the base file's row, which is gone for good. */
    if (earlier)
        earlier->superseded = true;
    if (rank.size > 0 && !(rank.data = (const uint8_t *)tarn_arena_copy(&changes->arena, rank)))
        return tarn_nomem(err);
    if (change.is_delete && !(key.data = (const uint8_t *)tarn_arena_copy(&changes->arena, key)))
        return tarn_nomem(err);
    change.rank = rank;
    change.deleted_key = change.is_delete ? key : (tarn_bytes){0};
    changes->items[changes->count] = change;
    return tarn_allocated(tarn_map_put(&changes->newest, key, changes->count++), err);
}

static bool is_marked_deleted(const tarn_hudi_reading *reading, const tarn_column *batch, size_t row)
{
    return reading->deleted_at != SIZE_MAX &&
           tarn_column_value(&batch->children[reading->deleted_at], row).integer != 0;
}

static tarn_status add_rows(void *context, tarn_column *batch, tarn_error *err)
{
    loader *self = context;
    for (size_t row = 0; row < batch->length; row++) {
        tarn_bytes key;
        tarn_hudi_change change = {.row = self->row_count++,
                                   .is_delete = is_marked_deleted(self->reading, batch, row)};
        tarn_hudi_row_rank(self->reading, batch, row, &self->rank);
        if (tarn_hudi_row_key(self->reading, batch, row, &key, err) != TARN_OK ||
            add_change(self, key, change, err) != TARN_OK)
            return tarn_error_status(err);
    }
    return TARN_OK;
}

static bool is_counted(tarn_kind kind)
{
    return kind == TARN_INT || kind == TARN_LONG || (kind >= TARN_DATE && kind <= TARN_TIMESTAMPTZ);
}

/* Makes a delete's ordering value one that ranks among those of `type`. False if it has no such rank. */
static bool make_comparable(tarn_value *value, tarn_type type, tarn_buf *scratch)
{
    tarn_kind kind = value->type.kind;
    if (value->null || (kind == TARN_INT && value->integer == 0))
        return false;
    if (is_counted(kind))
        return is_counted(type.kind);
    return (kind == type.kind || (kind == TARN_FLOAT && type.kind == TARN_DOUBLE)) &&
           tarn_value_cast(value, type, scratch);
}

static tarn_status add_delete(void *context, tarn_bytes key, tarn_value ordering, tarn_error *err)
{
    loader *self = context;
    self->rank.size = 0;
    if (self->reading->ordering_count == 1 &&
        make_comparable(&ordering, self->reading->ordering[0].field->type, &self->scratch))
        tarn_value_encode(&ordering, &self->rank);
    return add_change(self, key, (tarn_hudi_change){.row = self->row_count, .is_delete = true}, err);
}

static void roll_back(tarn_hudi_changes *self, tarn_bytes instant)
{
    size_t kept = 0;
    for (size_t i = 0; i < self->block_count; i++)
        if (!tarn_bytes_is(instant, self->blocks[i].time.text))
            self->blocks[kept++] = self->blocks[i];
    self->block_count = kept;
}

static tarn_status consider(tarn_hudi_changes *self, const tarn_hudi_block *block, size_t log,
                            tarn_error *err)
{
    tarn_hudi_time time;
    if (block->type == TARN_HUDI_COMMAND_BLOCK) {
        if (!tarn_bytes_is(block->header[TARN_HUDI_HEADER_COMMAND], "0"))
            return tarn_fail(err, TARN_UNSUPPORTED, "command blocks other than rollbacks are not supported");
        roll_back(self, block->header[TARN_HUDI_HEADER_TARGET]);
        return TARN_OK;
    }
    if (!tarn_hudi_time_parse(block->header[TARN_HUDI_HEADER_INSTANT], &time))
        return tarn_fail(err, TARN_CORRUPT, "the block at byte %zu has no instant", block->offset);
    /* A block from a log compaction only repeats earlier ones, which stay as long as the slice does. */
    if (block->type == TARN_HUDI_CDC_BLOCK || block->header[TARN_HUDI_HEADER_COMPACTED].size > 0 ||
        !tarn_hudi_timeline_committed(self->reading->timeline, &time) ||
        tarn_hudi_time_exceeds(&time, &self->reading->as_of))
        return TARN_OK;
    if (!TARN_RESERVE(self->blocks, self->block_capacity, self->block_count + 1))
        return tarn_nomem(err);
    self->blocks[self->block_count++] =
        (found_block){log, block->offset, time, block->type == TARN_HUDI_DELETE_BLOCK};
    return TARN_OK;
}

static bool is_in_spans(const tarn_hudi_file *file, uint64_t begin, uint64_t end)
{
    for (const tarn_hudi_span *span = file->spans; span; span = span->next)
        if (begin < span->end && span->begin < end)
            return true;
    return false;
}

static tarn_status hold(tarn_hudi_changes *self, size_t log, tarn_error *err)
{
    if (self->files[log].size > 0)
        return TARN_OK;
    char *uri = tarn_sprintf("%s/%s", self->reading->location, self->slice->logs[log].path);
    tarn_status rc = uri ? tarn_storage_get(self->reading->timeline->storage, uri, &self->files[log], err)
                         : tarn_nomem(err);
    tarn_free(uri);
    return rc;
}

static void release(tarn_hudi_changes *self, size_t log)
{
    if (log >= self->held_count)
        tarn_buf_dispose(&self->files[log]);
}

static tarn_status find_blocks(tarn_hudi_changes *self, size_t log, tarn_error *err)
{
    const tarn_hudi_file *file = &self->slice->logs[log];
    const tarn_buf *bytes = &self->files[log];
    tarn_status rc = hold(self, log, err);
    if (rc == TARN_OK && is_in_spans(file, bytes->size, UINT64_MAX))
        return tarn_fail(err, TARN_CORRUPT, "it ends at byte %zu, before what was committed does",
                         bytes->size);
    for (size_t offset = 0; rc == TARN_OK && offset < bytes->size;) {
        tarn_hudi_block block = tarn_hudi_block_at(tarn_buf_bytes(bytes), offset);
        if (block.type != TARN_HUDI_CORRUPT_BLOCK)
            rc = consider(self, &block, log, err);
        else if (is_in_spans(file, offset, offset + block.size))
            rc = tarn_fail(err, TARN_CORRUPT, "the committed block at byte %zu is damaged", offset);
        offset += block.size;
    }
    release(self, log);
    return rc;
}

typedef struct replay {
    const tarn_field *columns;
    tarn_hudi_batch_fn visit_rows;
    tarn_hudi_delete_fn visit_delete; /* May be NULL. */
    void *context;
    const bool *stop;
} replay;

static tarn_status replay_block(const tarn_hudi_changes *self, const found_block *found, const replay *how,
                                tarn_error *err)
{
    tarn_bytes file = tarn_buf_bytes(&self->files[found->log]);
    tarn_hudi_block block = {.type = TARN_HUDI_CORRUPT_BLOCK};
    if (found->offset < file.size)
        block = tarn_hudi_block_at(file, found->offset);
    if (!tarn_bytes_is(block.header[TARN_HUDI_HEADER_INSTANT], found->time.text))
        return tarn_fail(err, TARN_CONFLICT, "another writer has changed it");
    tarn_status rc = found->is_delete
                         ? tarn_hudi_block_deletes(&block, how->visit_delete, how->context, err)
                         : tarn_hudi_block_rows(&block, how->columns, how->visit_rows, how->context, err);
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, "the block at byte %zu", block.offset);
}

static tarn_status replay_blocks(tarn_hudi_changes *self, const replay *how, tarn_error *err)
{
    for (size_t i = 0; i < self->block_count && !*how->stop; i++) {
        const found_block *found = &self->blocks[i];
        if ((!found->is_delete || how->visit_delete) &&
            (hold(self, found->log, err) != TARN_OK || replay_block(self, found, how, err) != TARN_OK))
            return tarn_wrap(err, "read the log %s", self->slice->logs[found->log].path);
        if (i + 1 == self->block_count || found[1].log != found->log)
            release(self, found->log);
    }
    return TARN_OK;
}

tarn_status tarn_hudi_changes_load(tarn_hudi_changes *changes, const tarn_hudi_reading *reading,
                                   const tarn_hudi_slice *slice, tarn_error *err)
{
    const tarn_field nothing = TARN_EMPTY_SCHEMA.root;
    tarn_hudi_reading keys = {reading->location, reading->config, reading->timeline,
                              reading->schema,   &nothing,        .with_logs = true};
    loader self = {changes, &keys, .row_count = 0};
    *changes = (tarn_hudi_changes){.reading = reading, .slice = slice};
    if (slice->log_count == 0)
        return TARN_OK;
    if (!(changes->files = tarn_alloc(slice->log_count, sizeof *changes->files)))
        return tarn_nomem(err);
    for (uint64_t bytes = 0; changes->held_count < slice->log_count &&
                             (bytes += slice->logs[changes->held_count].size) <= HELD_BYTES;)
        changes->held_count++;
    tarn_status rc = tarn_hudi_reading_prepare(&keys, err);
    for (size_t i = 0; rc == TARN_OK && i < slice->log_count; i++)
        if (find_blocks(changes, i, err) != TARN_OK)
            rc = tarn_wrap(err, "read the log %s", slice->logs[i].path);
    if (rc == TARN_OK)
        rc = replay_blocks(changes, &(replay){&keys.shape, add_rows, add_delete, &self, &(bool){false}}, err);
    tarn_hudi_reading_dispose(&keys);
    tarn_buf_dispose(&self.rank);
    tarn_buf_dispose(&self.scratch);
    return rc;
}

tarn_status tarn_hudi_changes_read(tarn_hudi_changes *changes, tarn_hudi_batch_fn visit, void *context,
                                   const bool *stop, tarn_error *err)
{
    return changes->count > 0
               ? replay_blocks(changes, &(replay){&changes->reading->shape, visit, NULL, context, stop}, err)
               : TARN_OK;
}

void tarn_hudi_changes_dispose(tarn_hudi_changes *changes)
{
    for (size_t i = 0; changes->files && i < changes->slice->log_count; i++)
        tarn_buf_dispose(&changes->files[i]);
    tarn_free(changes->files);
    tarn_free(changes->blocks);
    tarn_free(changes->items);
    tarn_map_dispose(&changes->newest);
    tarn_arena_dispose(&changes->arena);
    *changes = (tarn_hudi_changes){0};
}
