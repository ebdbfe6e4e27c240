/* Any number of records, sorted into buckets by a hash, in the cache folder once they outgrow their memory.
 * A bucket gives its records back in the order in which they came. Set `memory_bytes` and zero the rest. */
#pragma once

#include "storage/scratch.h"

enum {
    TARN_LEDGER_BUCKETS = 256
};

typedef struct tarn_ledger {
    size_t memory_bytes;
    struct tarn_ledger_bucket {
        tarn_buf records;
        tarn_buf pieces; /* Where its earlier records are in the file. */
    } buckets[TARN_LEDGER_BUCKETS];
    tarn_scratch_file file;
} tarn_ledger;

/* Takes whole records, one after another. They are aligned for any number. */
typedef tarn_status (*tarn_ledger_fn)(void *context, tarn_bytes records, tarn_error *err);

void tarn_ledger_dispose(tarn_ledger *ledger);
/* Gives room for a record, which must be filled before the next call. `size` is a multiple of 8. The top bits
 * of the hash choose the bucket. */
TARN_NODISCARD tarn_status tarn_ledger_add(tarn_ledger *ledger, uint64_t hash, size_t size, void **out,
                                           tarn_error *err);
TARN_NODISCARD tarn_status tarn_ledger_read(const tarn_ledger *ledger, size_t bucket, tarn_ledger_fn take,
                                            void *context, tarn_error *err);
