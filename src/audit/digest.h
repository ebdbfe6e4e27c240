/* Hashes of values, which are the same for a value as the source sent it and as a table holds it. */
#pragma once

#include "model/column.h"

/* No value has one of these. */
enum {
    TARN_DIGEST_NULL,
    TARN_DIGEST_KEPT,    /* The message leaves the value as it was. */
    TARN_DIGEST_MOVED,   /* The same, in a row that may have had another key. */
    TARN_DIGEST_UNKNOWN, /* Any value will do. */
};

typedef struct tarn_digesting {
    const tarn_field *field;  /* The column's own. */
    const tarn_field *stored; /* The one whose types count. Fields within them are matched by name. */
    bool is_lenient;          /* Text that may have been a number or a time counts without its padding. */
} tarn_digesting;

/* Hashes each row of a column, into `out` at steps of `stride`. False if memory ran out. */
TARN_NODISCARD bool tarn_digest_column(const tarn_column *column, tarn_digesting how, uint64_t *out,
                                       size_t stride);
/* One hash for a row's, in their order. */
uint64_t tarn_digest_row(const uint64_t *digests, size_t count);
