/* All blocks are found before any is applied, because a later command can roll an earlier block back. */
#include "hudi/changes.h"

#include "base/runtime.h"
#include "hudi/log.h"

typedef struct found_block {
    tarn_hudi_block block;
    size_t log;
} found_block;

typedef struct loader {
    tarn_hudi_changes *changes;
    const tarn_hudi_reading *reading;
    found_block *blocks;
    size_t block_count, block_capacity;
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
    tarn_hudi_changes *changes = self->changes;
    for (size_t row = 0; row < batch->length; row++) {
        tarn_bytes key;
        tarn_hudi_change change = {.batch = changes->batch_count,
                                   .row = (uint32_t)row,
                                   .is_delete = is_marked_deleted(self->reading, batch, row)};
        tarn_hudi_row_rank(self->reading, batch, row, &self->rank);
        if (tarn_hudi_row_key(self->reading, batch, row, &key, err) != TARN_OK ||
            add_change(self, key, change, err) != TARN_OK)
            return tarn_error_status(err);
    }
    if (!TARN_RESERVE(changes->batches, changes->batch_capacity, changes->batch_count + 1))
        return tarn_nomem(err);
    changes->batches[changes->batch_count++] = *batch;
    *batch = (tarn_column){0};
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
    return add_change(self, key, (tarn_hudi_change){.is_delete = true}, err);
}

static void roll_back(loader *self, tarn_bytes instant)
{
    size_t kept = 0;
    for (size_t i = 0; i < self->block_count; i++)
        if (!tarn_bytes_equal(self->blocks[i].block.header[TARN_HUDI_HEADER_INSTANT], instant))
            self->blocks[kept++] = self->blocks[i];
    self->block_count = kept;
}

static tarn_status consider(loader *self, const tarn_hudi_block *block, size_t log, tarn_error *err)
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
    self->blocks[self->block_count++] = (found_block){*block, log};
    return TARN_OK;
}

static bool is_in_spans(const tarn_hudi_file *file, uint64_t begin, uint64_t end)
{
    for (const tarn_hudi_span *span = file->spans; span; span = span->next)
        if (begin < span->end && span->begin < end)
            return true;
    return false;
}

static tarn_status find_blocks(loader *self, const tarn_hudi_file *file, size_t log, tarn_buf *bytes,
                               tarn_error *err)
{
    char *uri = tarn_sprintf("%s/%s", self->reading->location, file->path);
    tarn_status rc =
        uri ? tarn_storage_get(self->reading->timeline->storage, uri, bytes, err) : tarn_nomem(err);
    tarn_free(uri);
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
    return rc;
}

static tarn_status apply(loader *self, const tarn_hudi_block *block, tarn_error *err)
{
    tarn_status rc = block->type == TARN_HUDI_DELETE_BLOCK
                         ? tarn_hudi_block_deletes(block, add_delete, self, err)
                         : tarn_hudi_block_rows(block, &self->reading->shape, add_rows, self, err);
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, "the block at byte %zu", block->offset);
}

tarn_status tarn_hudi_changes_load(tarn_hudi_changes *changes, const tarn_hudi_reading *reading,
                                   const tarn_hudi_slice *slice, tarn_error *err)
{
    loader self = {changes, reading, .blocks = NULL};
    tarn_buf *files = tarn_alloc(slice->log_count, sizeof *files);
    if (!files)
        return tarn_nomem(err);
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < slice->log_count; i++)
        if (find_blocks(&self, &slice->logs[i], i, &files[i], err) != TARN_OK)
            rc = tarn_wrap(err, "read the log %s", slice->logs[i].path);
    for (size_t i = 0, done = 0; rc == TARN_OK && i < self.block_count; i++) {
        for (; done < self.blocks[i].log; done++)
            tarn_buf_dispose(&files[done]);
        if (apply(&self, &self.blocks[i].block, err) != TARN_OK)
            rc = tarn_wrap(err, "read the log %s", slice->logs[done].path);
    }
    for (size_t i = 0; i < slice->log_count; i++)
        tarn_buf_dispose(&files[i]);
    tarn_free(files);
    tarn_free(self.blocks);
    tarn_buf_dispose(&self.rank);
    tarn_buf_dispose(&self.scratch);
    return rc;
}

void tarn_hudi_changes_dispose(tarn_hudi_changes *changes)
{
    for (size_t i = 0; i < changes->batch_count; i++)
        tarn_column_dispose(&changes->batches[i]);
    tarn_free(changes->batches);
    tarn_free(changes->items);
    tarn_map_dispose(&changes->newest);
    tarn_arena_dispose(&changes->arena);
    *changes = (tarn_hudi_changes){0};
}
