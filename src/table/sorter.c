#include "table/sorter.h"

#include <stdlib.h>

#include "base/runtime.h"
#include "table/compaction.h"
#include "table/pile.h"

enum {
    MOST_RUNS = 128, /* A merge holds one block of each. */
    SLICE_ROWS = 256,
};

/* Sorted rows in the cache folder, and the place that a merge has reached in them. */
typedef struct run {
    tarn_pile *blocks;
    size_t count, capacity, next;
    tarn_column block;
    size_t row;
    tarn_buf key;
} run;

typedef struct entry {
    uint32_t key_start, key_size, row;
} entry;

struct tarn_sorter {
    tarn_field shape;
    tarn_sort_order order;
    size_t chunk_bytes, block_bytes;
    const atomic_bool *cancelled;

    tarn_column chunk; /* The rows that are in no run. */
    tarn_buf keys, entries;
    uint64_t added;

    run runs[MOST_RUNS], spilling;
    size_t run_count;
};

static bool renew(const tarn_sorter *self, tarn_column *batch)
{
    tarn_column_dispose(batch);
    return tarn_column_init(batch, &self->shape);
}

tarn_sorter *tarn_sorter_new(const tarn_field *shape, tarn_sort_order order, size_t memory_bytes,
                             const atomic_bool *cancelled)
{
    tarn_sorter *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->order = order;
    self->chunk_bytes = TARN_MIN(memory_bytes / 2, (size_t)1 << 30); /* Its buffers grow by doubling. */
    self->block_bytes = memory_bytes / 2 / MOST_RUNS;
    self->cancelled = cancelled;
    if (tarn_field_copy(shape, &self->shape) &&
        tarn_field_add(&self->shape, TARN_ORDINAL_ID, tarn_bytes_of(""), tarn_type_of(TARN_LONG)) &&
        renew(self, &self->chunk))
        return self;
    tarn_sorter_free(self);
    return NULL;
}

static void run_dispose(run *self)
{
    for (size_t i = 0; i < self->count; i++)
        tarn_pile_dispose(&self->blocks[i]);
    tarn_free(self->blocks);
    tarn_column_dispose(&self->block);
    tarn_buf_dispose(&self->key);
    *self = (run){0};
}

void tarn_sorter_free(tarn_sorter *sorter)
{
    if (!sorter)
        return;
    for (size_t i = 0; i < sorter->run_count; i++)
        run_dispose(&sorter->runs[i]);
    run_dispose(&sorter->spilling);
    tarn_column_dispose(&sorter->chunk);
    tarn_buf_dispose(&sorter->keys);
    tarn_buf_dispose(&sorter->entries);
    tarn_field_dispose(&sorter->shape);
    tarn_free(sorter);
}

/* Appends bytes whose order is the rows'. */
static void encode_key(tarn_sort_order order, const tarn_column *batch, size_t row, tarn_buf *out)
{
    for (const tarn_sort_field *by = order.fields; by < order.fields + order.count; by++) {
        const tarn_column *column = tarn_column_find(batch, by->source_id);
        tarn_value value = column ? tarn_column_value(column, row) : (tarn_value){.null = true};
        if (!value.null)
            value = tarn_transform_apply(by->transform, &value);
        tarn_buf_byte(out, value.null != by->nulls_first);
        size_t start = out->size;
        if (!value.null)
            tarn_value_encode(&value, out);
        for (size_t i = start; by->descending && i < out->size; i++)
            out->data[i] = (uint8_t)~out->data[i];
    }
}

static int by_key(const void *left, const void *right, void *keys)
{
    const entry *a = left, *b = right;
    int order = tarn_bytes_compare(tarn_bytes_over((uint8_t *)keys + a->key_start, a->key_size),
                                   tarn_bytes_over((uint8_t *)keys + b->key_start, b->key_size));
    return order ? order : (a->row > b->row) - (a->row < b->row);
}

static tarn_status drain_chunk(tarn_sorter *self, tarn_sorted_fn take, void *context, tarn_error *err)
{
    entry *entries = (void *)self->entries.data;
    size_t count = self->chunk.length;
    tarn_status rc = TARN_OK;
    if (count > 0)
        qsort_r(entries, count, sizeof *entries, by_key, self->keys.data);
    for (size_t first = 0; rc == TARN_OK && first < count; first += SLICE_ROWS) {
        uint32_t rows[SLICE_ROWS];
        tarn_slice slice = {&self->chunk, rows, 0, TARN_MIN(count - first, SLICE_ROWS)};
        for (size_t i = 0; i < slice.count; i++)
            rows[i] = entries[first + i].row;
        if ((rc = tarn_check_cancelled(self->cancelled, err)) == TARN_OK)
            rc = take(context, slice, err);
    }
    tarn_buf_dispose(&self->keys);
    tarn_buf_dispose(&self->entries);
    return rc == TARN_OK ? tarn_allocated(renew(self, &self->chunk), err) : rc;
}

static tarn_status end_block(tarn_sorter *self, tarn_error *err)
{
    run *to = &self->spilling;
    tarn_slice rows = tarn_slice_all(&to->block);
    if (rows.count == 0)
        return TARN_OK;
    if (!TARN_RESERVE(to->blocks, to->capacity, to->count + 1))
        return tarn_nomem(err);
    tarn_status rc = tarn_pile_add(&to->blocks[to->count++], &self->shape, &rows, 1, err);
    return rc == TARN_OK ? tarn_allocated(renew(self, &to->block), err) : rc;
}

static tarn_status spill_rows(void *context, tarn_slice rows, tarn_error *err)
{
    tarn_sorter *self = context;
    tarn_column *block = &self->spilling.block;
    tarn_status rc = tarn_allocated(block->children || renew(self, block), err);
    if (rc == TARN_OK)
        rc = tarn_column_gather(block, rows, err);
    return rc == TARN_OK && tarn_column_memory(block) >= self->block_bytes ? end_block(self, err) : rc;
}

static tarn_status end_run(tarn_sorter *self, tarn_error *err)
{
    tarn_status rc = end_block(self, err);
    self->runs[self->run_count++] = self->spilling;
    self->spilling = (run){0};
    return rc;
}

static tarn_status load_block(void *context, const tarn_slice *slices, size_t count, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < count; i++)
        rc = tarn_column_gather(context, slices[i], err);
    return rc;
}

static bool has_row(const run *at)
{
    return at->row < at->block.length;
}

/* Makes `key` that of the run's row, which may be the first of its next block. */
static tarn_status read_key(const tarn_sorter *self, run *at, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    if (!has_row(at) && at->next < at->count) {
        at->row = 0;
        tarn_column_truncate(&at->block, 0);
        if ((rc = tarn_check_cancelled(self->cancelled, err)) == TARN_OK)
            rc = tarn_pile_drain(&at->blocks[at->next++], &self->shape, NULL, 0, load_block, &at->block, err);
    }
    at->key.size = 0;
    if (rc == TARN_OK && has_row(at))
        encode_key(self->order, &at->block, at->row, &at->key);
    return rc == TARN_OK ? tarn_buf_status(&at->key, err) : rc;
}

/* Earlier runs hold earlier rows. One that has ended comes last. */
static bool precedes(const run *a, const run *b)
{
    if (!has_row(a) || !has_row(b))
        return has_row(a);
    int order = tarn_bytes_compare(tarn_buf_bytes(&a->key), tarn_buf_bytes(&b->key));
    return order ? order < 0 : a < b;
}

static void sift_down(run **heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(heap[child + 1], heap[child]);
        if (!precedes(heap[child], heap[at]))
            return;
        TARN_SWAP(run *, heap[at], heap[child]);
    }
}

static tarn_status merge_runs(tarn_sorter *self, tarn_sorted_fn take, void *context, tarn_error *err)
{
    run *heap[MOST_RUNS] = {self->runs};
    size_t count = self->run_count;
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < count; i++)
        rc = read_key(self, heap[i] = &self->runs[i], err);
    for (size_t i = count / 2; rc == TARN_OK && i-- > 0;)
        sift_down(heap, count, i);
    while (rc == TARN_OK && has_row(heap[0])) {
        run *least = heap[0];
        size_t first = least->row;
        /* Rows that were in order already pass as one slice. */
        while (rc == TARN_OK && heap[0] == least && ++least->row < least->block.length)
            if ((rc = read_key(self, least, err)) == TARN_OK)
                sift_down(heap, count, 0);
        if (rc == TARN_OK)
            rc = take(context, (tarn_slice){&least->block, NULL, first, least->row - first}, err);
        if (rc == TARN_OK && !has_row(least) && (rc = read_key(self, least, err)) == TARN_OK)
            sift_down(heap, count, 0);
    }
    while (self->run_count > 0)
        run_dispose(&self->runs[--self->run_count]);
    return rc;
}

static tarn_status spill_chunk(tarn_sorter *self, tarn_error *err)
{
    tarn_status rc = drain_chunk(self, spill_rows, self, err);
    if (rc == TARN_OK)
        rc = end_run(self, err);
    if (rc != TARN_OK || self->run_count < MOST_RUNS)
        return rc;
    rc = merge_runs(self, spill_rows, self, err);
    return rc == TARN_OK ? end_run(self, err) : rc;
}

tarn_status tarn_sorter_add(tarn_sorter *sorter, tarn_slice rows, tarn_error *err)
{
    tarn_column *chunk = &sorter->chunk, *ordinals = &chunk->children[chunk->child_count - 1];
    size_t first = chunk->length;
    tarn_status rc = tarn_column_gather(chunk, rows, err);
    if (rc != TARN_OK)
        return rc;
    ordinals->validity.size = 0;
    for (size_t row = first; row < chunk->length; row++, sorter->added++) {
        size_t start = sorter->keys.size;
        memcpy(ordinals->values.data + row * sizeof sorter->added, &sorter->added, sizeof sorter->added);
        encode_key(sorter->order, chunk, row, &sorter->keys);
        const entry added = {(uint32_t)start, (uint32_t)(sorter->keys.size - start), (uint32_t)row};
        tarn_buf_append(&sorter->entries, &added, sizeof added);
    }
    if (sorter->keys.failed || sorter->entries.failed || sorter->keys.size > UINT32_MAX)
        return tarn_nomem(err);
    return tarn_column_memory(chunk) + sorter->keys.capacity + sorter->entries.capacity >= sorter->chunk_bytes
               ? spill_chunk(sorter, err)
               : TARN_OK;
}

tarn_status tarn_sorter_drain(tarn_sorter *sorter, tarn_sorted_fn take, void *context, tarn_error *err)
{
    if (sorter->run_count == 0)
        return drain_chunk(sorter, take, context, err);
    tarn_status rc = spill_chunk(sorter, err);
    return rc == TARN_OK ? merge_runs(sorter, take, context, err) : rc;
}
