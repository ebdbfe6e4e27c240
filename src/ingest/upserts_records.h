/* What the records of a tarn_upserts mean, for its own files. */
#pragma once

#include "ingest/upserts.h"

/* A record's place is one of these in its top bits, and a number in the rest. */
typedef enum tarn_place_kind {
    TARN_WRITTEN,  /* The row's locator. The row may have died since. */
    TARN_BUFFERED, /* Its index among the buffered rows. */
    TARN_DELETED,  /* When, in milliseconds. */
    TARN_TWINNED,  /* The offset of the newest of its tarn_twins. */
} tarn_place_kind;

/* Its ordering value follows it. */
typedef struct tarn_twin {
    tarn_locator row;
    size_t older; /* Its own offset, if it is the oldest. */
    size_t order_size;
} tarn_twin;

enum {
    TARN_PLACE_BITS = 64 - TARN_LOCATOR_SPARE_BITS,
};

static inline uint64_t tarn_place(tarn_place_kind kind, uint64_t number)
{
    return (uint64_t)kind << TARN_PLACE_BITS | number;
}

static inline tarn_place_kind tarn_place_kind_of(const tarn_record *record)
{
    return (tarn_place_kind)(record->place >> TARN_PLACE_BITS);
}

static inline uint64_t tarn_place_number(uint64_t place)
{
    return place & ((UINT64_C(1) << TARN_PLACE_BITS) - 1);
}

static inline uint32_t tarn_upserts_epoch(const tarn_upserts *upserts)
{
    return (upserts->commits + 1) % (1U << TARN_EPOCH_BITS);
}

static inline bool tarn_record_has_changed(const tarn_upserts *upserts, const tarn_record *record)
{
    return record->epoch == tarn_upserts_epoch(upserts);
}

/* Visits the record as entries of a run: one, or one for each twin. Not for a buffered row. */
TARN_INLINE void tarn_record_visit(const tarn_upserts *upserts, const tarn_record *record, uint32_t hash,
                                   tarn_key_entry_fn visit, void *context)
{
    tarn_key_entry entry = {hash,
                            tarn_place_kind_of(record) == TARN_DELETED,
                            record->is_final,
                            tarn_place_number(record->place),
                            tarn_record_key(record),
                            tarn_record_order(record)};
    if (TARN_LIKELY(tarn_place_kind_of(record) != TARN_TWINNED)) {
        visit(context, &entry);
        return;
    }
    tarn_twin twin = {.older = entry.number};
    for (size_t at = SIZE_MAX; at != twin.older;) {
        memcpy(&twin, upserts->twins.data + (at = twin.older), sizeof twin);
        entry.number = twin.row;
        entry.order = tarn_bytes_over(upserts->twins.data + at + sizeof twin, twin.order_size);
        visit(context, &entry);
    }
}

/* Makes room for `extra` more keys. */
TARN_NODISCARD bool tarn_upserts_reserve(tarn_upserts *upserts, size_t extra);
/* Tells the store how much memory it now has. */
void tarn_upserts_account(tarn_upserts *upserts);
