#include "audit/ledger.h"

typedef struct piece {
    uint64_t offset;
    size_t size;
} piece;

void tarn_ledger_dispose(tarn_ledger *ledger)
{
    for (size_t i = 0; i < TARN_LEDGER_BUCKETS; i++) {
        tarn_buf_dispose(&ledger->buckets[i].records);
        tarn_buf_dispose(&ledger->buckets[i].pieces);
    }
    tarn_scratch_dispose(&ledger->file);
}

static tarn_status spill(tarn_ledger *ledger, struct tarn_ledger_bucket *bucket, tarn_error *err)
{
    const piece spilled = {ledger->file.size, bucket->records.size};
    tarn_status rc = tarn_scratch_append(&ledger->file, tarn_buf_bytes(&bucket->records), err);
    bucket->records.size = 0;
    return rc == TARN_OK ? tarn_allocated(tarn_buf_append(&bucket->pieces, &spilled, sizeof spilled), err)
                         : rc;
}

tarn_status tarn_ledger_add(tarn_ledger *ledger, uint64_t hash, size_t size, void **out, tarn_error *err)
{
    struct tarn_ledger_bucket *bucket = &ledger->buckets[hash >> 56];
    tarn_buf *records = &bucket->records;
    /* A buffer grows by doubling. */
    bool is_full = records->size + size >= records->capacity && records->size > 0 &&
                   records->capacity * 2 > ledger->memory_bytes / TARN_LEDGER_BUCKETS;
    tarn_status rc = TARN_UNLIKELY(is_full) ? spill(ledger, bucket, err) : TARN_OK;
    return rc == TARN_OK ? tarn_allocated((*out = tarn_buf_extend(records, size)), err) : rc;
}

tarn_status tarn_ledger_read(const tarn_ledger *ledger, size_t bucket, tarn_ledger_fn take, void *context,
                             tarn_error *err)
{
    const struct tarn_ledger_bucket *from = &ledger->buckets[bucket];
    const piece *pieces = (const void *)from->pieces.data;
    tarn_buf records = {0};
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < from->pieces.size / sizeof *pieces; i++) {
        records.size = 0;
        rc = tarn_buf_extend(&records, pieces[i].size)
                 ? tarn_scratch_read(&ledger->file, pieces[i].offset, records.size, records.data, err)
                 : tarn_nomem(err);
        if (rc == TARN_OK)
            rc = take(context, tarn_buf_bytes(&records), err);
    }
    tarn_buf_dispose(&records);
    return rc == TARN_OK ? take(context, tarn_buf_bytes(&from->records), err) : rc;
}
