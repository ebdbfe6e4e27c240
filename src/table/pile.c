/* All piles share one file, and so one descriptor. It goes when the last is empty, as at every commit.
 * A piece is a batch's buffers as they lie in memory. */
#include "table/pile.h"

#include <pthread.h>

#include "base/budget.h"
#include "base/cursor.h"
#include "storage/scratch.h"

enum {
    RIPE_BYTES = 4 << 20
};

typedef struct piece {
    uint64_t offset, size;
} piece;

static struct {
    pthread_mutex_t lock;
    tarn_scratch_file file;
    size_t piece_count;
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER};

static size_t drained_at_once(void)
{
    return tarn_share_bytes(TARN_SHARE_WRITERS) / tarn_thread_limit();
}

bool tarn_pile_is_ripe(const tarn_pile *pile, const tarn_slice *slices, size_t count)
{
    size_t rows = 0;
    for (size_t i = 0; i < count; i++)
        rows += slices[i].count;
    const tarn_column *sample = rows > 0 ? slices[count / 2].batch : NULL;
    size_t bytes = sample && sample->length > 0 ? rows * tarn_column_memory(sample) / sample->length : 0;
    return pile->bytes + bytes >= TARN_MIN(drained_at_once() / 2, RIPE_BYTES);
}

static void put_column(const tarn_column *column, tarn_buf *out)
{
    const tarn_buf *buffers[] = {&column->validity, &column->values, &column->offsets};
    tarn_buf_varint(out, column->length);
    for (size_t i = 0; i < TARN_COUNT(buffers); i++) {
        tarn_buf_varint(out, buffers[i]->size);
        tarn_buf_add(out, tarn_buf_bytes(buffers[i]));
    }
    for (size_t i = 0; i < column->child_count; i++)
        put_column(&column->children[i], out);
}

static bool get_column(tarn_cursor *in, tarn_column *column)
{
    tarn_buf *buffers[] = {&column->validity, &column->values, &column->offsets};
    uint64_t number = 0;
    tarn_bytes bytes;
    bool ok = tarn_cursor_varint(in, &number);
    column->length = number;
    for (size_t i = 0; ok && i < TARN_COUNT(buffers); i++) {
        buffers[i]->size = 0;
        ok = tarn_cursor_varint(in, &number) && tarn_cursor_bytes(in, number, &bytes) &&
             (bytes.size == 0 || tarn_buf_add(buffers[i], bytes));
    }
    for (size_t i = 0; ok && i < column->child_count; i++)
        ok = get_column(in, &column->children[i]);
    return ok;
}

static tarn_status store_piece(tarn_pile *pile, tarn_bytes bytes, tarn_error *err)
{
    if (!tarn_buf_reserve(&pile->pieces, sizeof(piece)))
        return tarn_nomem(err);
    pthread_mutex_lock(&shared.lock);
    piece added = {shared.file.size, bytes.size};
    tarn_status rc = tarn_scratch_append(&shared.file, bytes, err);
    shared.piece_count += rc == TARN_OK;
    pthread_mutex_unlock(&shared.lock);
    if (rc == TARN_OK && tarn_buf_append(&pile->pieces, &added, sizeof added))
        pile->bytes += bytes.size;
    if (pile->pieces.size == 0)
        tarn_buf_dispose(&pile->pieces);
    return rc;
}

tarn_status tarn_pile_add(tarn_pile *pile, const tarn_field *root, const tarn_slice *slices, size_t count,
                          tarn_error *err)
{
    tarn_column batch;
    tarn_buf bytes = {0};
    tarn_status rc = tarn_allocated(tarn_column_init(&batch, root), err);
    for (size_t i = 0; rc == TARN_OK && i < count; i++)
        rc = tarn_column_gather(&batch, slices[i], err);
    if (rc == TARN_OK) {
        put_column(&batch, &bytes);
        rc = bytes.failed ? tarn_nomem(err) : store_piece(pile, tarn_buf_bytes(&bytes), err);
    }
    tarn_buf_dispose(&bytes);
    tarn_column_dispose(&batch);
    return rc;
}

static tarn_status load_piece(piece wanted, const tarn_field *root, tarn_column *out, tarn_error *err)
{
    pthread_mutex_lock(&shared.lock);
    tarn_scratch_file file = shared.file;
    pthread_mutex_unlock(&shared.lock);
    uint8_t *bytes = tarn_realloc(NULL, wanted.size);
    tarn_cursor in = tarn_cursor_over(bytes, wanted.size);
    tarn_status rc =
        bytes ? tarn_scratch_read(&file, wanted.offset, wanted.size, bytes, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_column_init(out, root) && get_column(&in, out), err);
    tarn_free(bytes);
    return rc;
}

tarn_status tarn_pile_drain(tarn_pile *pile, const tarn_field *root, const tarn_slice *slices, size_t count,
                            tarn_slices_fn take, void *context, tarn_error *err)
{
    const piece *pieces = (const void *)pile->pieces.data;
    size_t piece_count = pile->pieces.size / sizeof *pieces;
    if (piece_count == 0)
        return count > 0 ? take(context, slices, count, err) : TARN_OK;
    tarn_column *batches = tarn_alloc(piece_count, sizeof *batches);
    tarn_slice *all = tarn_alloc(piece_count + count, sizeof *all);
    tarn_status rc = tarn_allocated(batches && all, err);
    if (rc == TARN_OK && count > 0)
        memcpy(all + piece_count, slices, count * sizeof *slices);
    for (size_t first = 0, end = 0; rc == TARN_OK && first < piece_count; first = end) {
        for (size_t bytes = 0; rc == TARN_OK && end < piece_count && bytes < drained_at_once(); end++) {
            rc = load_piece(pieces[end], root, &batches[end], err);
            all[end] = tarn_slice_all(&batches[end]);
            bytes += tarn_column_memory(&batches[end]);
        }
        if (rc == TARN_OK)
            rc = take(context, all + first, end - first + (end == piece_count ? count : 0), err);
        for (size_t i = first; i < end; i++)
            tarn_column_dispose(&batches[i]);
    }
    tarn_free(batches);
    tarn_free(all);
    tarn_pile_dispose(pile);
    return rc;
}

void tarn_pile_dispose(tarn_pile *pile)
{
    const piece *pieces = (const void *)pile->pieces.data;
    size_t count = pile->pieces.size / sizeof *pieces;
    pthread_mutex_lock(&shared.lock);
    shared.piece_count -= count;
    if (shared.piece_count == 0)
        tarn_scratch_dispose(&shared.file);
    /* An ingest and a sort beside it may never leave the file empty. */
    for (size_t i = 0; shared.piece_count > 0 && i < count; i++)
        tarn_scratch_release(&shared.file, pieces[i].offset, pieces[i].size);
    pthread_mutex_unlock(&shared.lock);
    tarn_buf_dispose(&pile->pieces);
    pile->bytes = 0;
}
