#include "audit/sack.h"

#include <stdlib.h>

#include "base/runtime.h"
#include "ingest/causes.h"
#include "table/retry.h"

enum {
    RANKS_PER_MS = 1 << 20,
    LETTER_BYTES = 768, /* About what a letter takes in all of a replay's lists, beside its message. */
};

typedef struct filling {
    tarn_sack *sack;
    size_t end_rank, bytes, most_bytes;
} filling;

/* Letters of one millisecond are stored in the order of their rejects. */
static tarn_status enqueue(void *context, const tarn_letter_entry *letter, tarn_error *err)
{
    tarn_letter_list *queue = context;
    int64_t number = TARN_MIN(TARN_MAX(letter->number, 0), INT64_MAX / RANKS_PER_MS - 1) * RANKS_PER_MS;
    int64_t last = queue->count > 0 ? queue->items[queue->count - 1].number : -1;
    if (last >= number && last < number + RANKS_PER_MS)
        number = TARN_MIN(last + 1, number + RANKS_PER_MS - 1);
    return tarn_allocated(tarn_letter_list_add(queue, letter->id, number), err);
}

static int by_number(const void *left, const void *right)
{
    const tarn_letter_entry *a = left, *b = right;
    int order = (a->number > b->number) - (a->number < b->number);
    order = order ? order : (a->id.stream_hash > b->id.stream_hash) - (a->id.stream_hash < b->id.stream_hash);
    return order ? order : (a->id.offset > b->id.offset) - (a->id.offset < b->id.offset);
}

/* By the time of the reject. Within a stream the offset counts, even if the clock has stepped back. */
static tarn_status rank_letters(tarn_sack *sack, tarn_error *err)
{
    tarn_letter_list *queue = &sack->queue;
    tarn_status rc = tarn_letters_scan(sack->table, enqueue, queue, err);
    if (rc != TARN_OK || queue->count == 0)
        return rc;
    tarn_letter_list_sort(queue);
    for (tarn_letter_entry *at = queue->items + 1; at < queue->items + queue->count; at++)
        if (at->id.stream_hash == at[-1].id.stream_hash)
            at->number = TARN_MAX(at->number, at[-1].number);
    qsort(queue->items, queue->count, sizeof *queue->items, by_number);
    for (size_t i = 0; i < queue->count; i++)
        queue->items[i].number = (int64_t)i;
    queue->sorted_count = 0;
    tarn_letter_list_sort(queue);
    return TARN_OK;
}

static bool keep_bytes(tarn_sack *sack, tarn_bytes *bytes)
{
    return !bytes->data || (bytes->data = (const uint8_t *)tarn_arena_copy(&sack->arena, *bytes));
}

static tarn_status take_letter(void *context, const tarn_letter *letter, tarn_locator row, tarn_error *err)
{
    filling *self = context;
    tarn_sack *sack = self->sack;
    const tarn_letter_entry *entry = tarn_letter_list_find(&sack->queue, letter->id);
    size_t rank = entry ? (size_t)entry->number : SIZE_MAX;
    (void)row;
    if (rank < sack->next_rank || rank >= self->end_rank)
        return TARN_OK;
    self->bytes += LETTER_BYTES + letter->key.size + letter->value.size + letter->reason.size;
    if (self->bytes > self->most_bytes && sack->count > 0)
        return TARN_OK;
    if (!TARN_RESERVE(sack->items, sack->capacity, sack->count + 1))
        return tarn_nomem(err);
    tarn_sacked *added = &sack->items[sack->count++];
    *added = (tarn_sacked){*letter, .rank = rank};
    tarn_letter *copy = &added->letter;
    if (!keep_bytes(sack, &copy->source) || !keep_bytes(sack, &copy->source_id) ||
        !keep_bytes(sack, &copy->target) || !keep_bytes(sack, &copy->reason) ||
        !keep_bytes(sack, &copy->key) || !keep_bytes(sack, &copy->value))
        return tarn_nomem(err);
    added->is_whole = copy->target.size == 0 || tarn_reason_is_of_message((const char *)copy->reason.data);
    return TARN_OK;
}

static void empty(tarn_sack *sack)
{
    sack->count = 0;
    tarn_map_dispose(&sack->by_place);
    tarn_arena_dispose(&sack->arena);
}

static int by_rank(const void *left, const void *right)
{
    const tarn_sacked *a = left, *b = right;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

static bool index_letters(tarn_sack *sack)
{
    bool ok = true;
    if (sack->count > 0)
        qsort(sack->items, sack->count, sizeof *sack->items, by_rank);
    for (size_t i = 0; ok && i < sack->count; i++) {
        tarn_letter *letter = &sack->items[i].letter;
        const uint64_t place[] = {letter->id.stream_hash, (uint64_t)letter->id.offset};
        size_t first = 0;
        if (!tarn_map_get(&sack->by_place, tarn_bytes_over(place, sizeof place), &first))
            ok = tarn_map_put(&sack->by_place, tarn_bytes_over(place, sizeof place), i);
        else if (tarn_bytes_equal(letter->value, sack->items[i - 1].letter.value))
            letter->value = sack->items[i - 1].letter.value;
    }
    return ok;
}

tarn_status tarn_sack_fill(tarn_sack *sack, size_t memory_bytes, tarn_error *err)
{
    tarn_status rc = sack->next_rank == 0 ? rank_letters(sack, err) : TARN_OK;
    size_t wanted = TARN_MIN(sack->queue.count - sack->next_rank, memory_bytes / LETTER_BYTES);
    for (empty(sack); rc == TARN_OK && wanted > 0; empty(sack)) {
        filling self = {sack, sack->next_rank + wanted, 0, memory_bytes};
        rc = tarn_letters_read(sack->table, true, take_letter, &self, err);
        if (rc == TARN_OK && (self.bytes <= memory_bytes || wanted == 1)) {
            sack->next_rank += wanted;
            return tarn_allocated(index_letters(sack), err);
        }
        wanted = wanted / (self.bytes / memory_bytes + 2) + (wanted > 2);
        wanted += wanted == 0;
    }
    return rc;
}

void tarn_sack_dispose(tarn_sack *sack)
{
    empty(sack);
    tarn_free(sack->items);
    tarn_letter_list_dispose(&sack->queue);
}

tarn_sacked *tarn_sack_at(const tarn_sack *sack, const tarn_stream *stream, int64_t offset)
{
    const uint64_t place[] = {tarn_letter_stream_hash(tarn_bytes_of(stream->id), stream->partition),
                              (uint64_t)offset};
    size_t first = 0;
    return tarn_map_get(&sack->by_place, tarn_bytes_over(place, sizeof place), &first) ? &sack->items[first]
                                                                                       : NULL;
}

tarn_sacked *tarn_sack_find(const tarn_sack *sack, const tarn_stream *stream, const tarn_message *message,
                            size_t row)
{
    for (tarn_sacked *at = tarn_sack_at(sack, stream, message->offset);
         at && at < sack->items + sack->count && at->letter.id.offset == message->offset; at++)
        if (at->letter.value.data == message->value.data && (at->is_whole || (size_t)at->letter.row == row))
            return at;
    return NULL;
}

bool tarn_sack_leave(tarn_sack *sack, tarn_sacked *letter, const char *why)
{
    if (letter->fate != TARN_LETTER_OPEN)
        return true;
    letter->fate = TARN_LETTER_LEFT;
    return (letter->why = tarn_arena_copy(&sack->arena, tarn_bytes_of(why)));
}

typedef struct removal {
    tarn_letter_list settled;
    tarn_buf rows;
} removal;

static tarn_status note_settled(void *context, const tarn_letter *letter, tarn_locator row, tarn_error *err)
{
    removal *self = context;
    return tarn_allocated(!tarn_letter_list_find(&self->settled, letter->id) ||
                              tarn_buf_append(&self->rows, &row, sizeof row),
                          err);
}

static tarn_status try_removal(removal *self, tarn_format *format, tarn_error *err)
{
    tarn_table_name name;
    tarn_table *table = NULL;
    tarn_status rc = tarn_table_name_parse(TARN_REJECTS_TABLE, &name, err);
    self->rows.size = 0;
    if (rc == TARN_OK)
        rc = tarn_format_open(format, &name, TARN_MODE_DEFAULT, &table, err);
    if (rc == TARN_OK)
        rc = tarn_letters_read(table, false, note_settled, self, err);
    const tarn_locator *rows = (const void *)self->rows.data;
    for (size_t i = 0; rc == TARN_OK && i < self->rows.size / sizeof *rows; i++)
        rc = tarn_table_remove(table, rows[i], err);
    if (rc == TARN_OK && self->rows.size > 0)
        rc = tarn_table_commit(table, NULL, &(tarn_commit_report){0}, err);
    tarn_table_free(table);
    return rc;
}

tarn_status tarn_sack_remove_settled(const tarn_sack *sack, tarn_format *format, tarn_error *err)
{
    removal self = {0};
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < sack->count; i++)
        if (sack->items[i].fate >= TARN_LETTER_STORED)
            rc = tarn_allocated(tarn_letter_list_add(&self.settled, sack->items[i].letter.id, 0), err);
    tarn_letter_list_sort(&self.settled);
    for (int tries = 0;
         rc == TARN_OK && self.settled.count > 0 && (rc = tarn_pause_before_try(tries, err)) == TARN_OK;
         tries++) {
        if ((rc = try_removal(&self, format, err)) != TARN_CONFLICT)
            break;
        rc = TARN_OK;
    }
    tarn_letter_list_dispose(&self.settled);
    tarn_buf_dispose(&self.rows);
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, TARN_REJECTS_TABLE);
}
