/* What an ArrowSchema says: the field that holds its values, and how they lie in an array's buffers. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "model/schema.h"
#include "tarn/arrow.h"

typedef enum tarn_arrow_form {
    TARN_ARROW_BITS,
    TARN_ARROW_SIGNED, /* Also times and decimals. */
    TARN_ARROW_UNSIGNED,
    TARN_ARROW_REAL,
    TARN_ARROW_FIXED,
    TARN_ARROW_BYTES,
    TARN_ARROW_VIEW,
    TARN_ARROW_STRUCT,
    TARN_ARROW_LIST, /* Also a map. */
    TARN_ARROW_FIXED_LIST,
} tarn_arrow_form;

typedef struct tarn_arrow_layout {
    const char *name;
    tarn_arrow_form form;
    int64_t width;      /* The bytes of a value or of an offset, or the items of a fixed list. */
    int64_t times, per; /* An integer times the one, and divided by the other, is the field's. */
    size_t position;    /* Among the children of its parent's array. */
    struct tarn_arrow_layout *children;   /* One for each of the field's. */
    struct tarn_arrow_layout *dictionary; /* If there is one, the array holds indexes into it. */
} tarn_arrow_layout;

/* `field` starts zeroed, and is disposed of after a failure too. Members of a struct whose type is null are
 * left out, since they say nothing of a column's type. */
TARN_NODISCARD tarn_status tarn_arrow_read_schema(const struct ArrowSchema *schema, tarn_arena *arena,
                                                  tarn_arrow_layout *out, tarn_field *field, tarn_error *err);
