#include "ingest/batches.h"

#include "base/budget.h"
#include "table/split.h"

enum {
    FEW_BYTES = 32 << 10, /* In a smaller batch the columns' own records may outweigh the values. */
    COLLECTED_BYTES = 256 << 10,
    WRITING_BYTES = 24,  /* For each row: its locator, and its place in the lists of partitions. */
    SCATTERED_ROWS = 16, /* In one partition of one batch. */
    PROBES = 4,
    JOINED_BATCHES = 16, /* That fill the rows' share of memory. */
};

static bool have_one_shape(const tarn_column *a, const tarn_column *b)
{
    bool same = a->id == b->id && tarn_type_equal(a->type, b->type) && a->child_count == b->child_count;
    for (size_t i = 0; same && i < a->child_count; i++)
        same = have_one_shape(&a->children[i], &b->children[i]);
    return same;
}

/* Puts `rows` after the batches: within the last, unless that has `most_bytes` already. */
static tarn_status put(tarn_batches *batches, tarn_column *rows, size_t most_bytes, tarn_error *err)
{
    tarn_column *last = batches->count > 0 && most_bytes > 0 ? &batches->items[batches->count - 1] : NULL;
    size_t before = last ? tarn_column_memory(last) : 0;
    batches->bytes += rows->length * WRITING_BYTES;
    if (last && before < most_bytes && have_one_shape(last, rows)) {
        tarn_status rc = tarn_column_gather(last, tarn_slice_all(rows), err);
        batches->bytes += tarn_column_memory(last) - before;
        tarn_column_dispose(rows);
        return rc;
    }
    if (!TARN_RESERVE(batches->items, batches->capacity, batches->count + 1))
        return tarn_nomem(err);
    batches->bytes += tarn_column_memory(rows);
    batches->items[batches->count++] = *rows;
    *rows = (tarn_column){0};
    return TARN_OK;
}

tarn_status tarn_batches_add(tarn_batches *batches, tarn_column *rows, tarn_error *err)
{
    return put(batches, rows, tarn_column_memory(rows) < FEW_BYTES ? COLLECTED_BYTES : 0, err);
}

static tarn_status are_scattered(const tarn_batches *batches, const tarn_table *table, bool *out,
                                 tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 1; rc == TARN_OK && !*out && i <= PROBES; i++) {
        tarn_slice rows = tarn_slice_all(&batches->items[batches->count * i / (PROBES + 1)]);
        tarn_split split;
        rc = tarn_split_rows(&table->schema, &table->spec, &rows, 1, &split, err);
        *out = split.count * SCATTERED_ROWS > rows.count;
        tarn_split_dispose(&split);
    }
    return rc;
}

tarn_status tarn_batches_prepare(tarn_batches *batches, const tarn_table *table, tarn_error *err)
{
    tarn_batches joined = {0};
    bool joins = false;
    tarn_status rc = table->spec.count > 0 && batches->count > PROBES
                         ? are_scattered(batches, table, &joins, err)
                         : TARN_OK;
    if (rc != TARN_OK || !joins)
        return rc;
    for (size_t i = 0; rc == TARN_OK && i < batches->count; i++)
        rc = put(&joined, &batches->items[i], tarn_share_bytes(TARN_SHARE_ROWS) / JOINED_BATCHES, err);
    tarn_batches_dispose(batches);
    *batches = joined;
    return rc;
}

void tarn_batches_dispose(tarn_batches *batches)
{
    for (size_t i = 0; i < batches->count; i++)
        tarn_column_dispose(&batches->items[i]);
    tarn_free(batches->items);
    *batches = (tarn_batches){0};
}
