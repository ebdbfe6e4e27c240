/* Avro's binary encoding (specification, "Binary Encoding"). Decoding builds no tree and allocates nothing:
 * a record, array or map is a view of its bytes, which the caller opens only if it wants what is inside. */
#pragma once

#include "avro/schema.h"
#include "base/buf.h"
#include "base/cursor.h"

/* A zeroed datum is null. */
typedef struct tarn_avro_datum {
    tarn_avro_kind kind;        /* Never a union: this is the branch that was taken. */
    const tarn_avro_type *type; /* Of that branch. */
    tarn_bytes encoded;         /* Without the union's index. */
    int64_t integer;            /* boolean, int, long, enum */
    double real;                /* float, double */
    tarn_bytes bytes;           /* bytes, string, fixed */
} tarn_avro_datum;

/* False if the bytes are no value of `type`. */
TARN_NODISCARD bool tarn_avro_decode(tarn_cursor *in, const tarn_avro_type *type, tarn_avro_datum *out);

/* A field that a reader wants from a record, whatever else the writer put there, and in whatever order. */
typedef struct tarn_avro_wanted {
    int32_t id;
    const char *name; /* Finds the field if the writer gave it no id. */
    /* int and long stand for each other; so do float and double, and all byte strings. */
    tarn_avro_kind kind;
    bool required;
} tarn_avro_wanted;

/* Sets `out[i]` to the record's value for `wanted[i]`, or to null if it has none. */
TARN_NODISCARD tarn_status tarn_avro_pick(const tarn_avro_datum *record, const tarn_avro_wanted *wanted,
                                          size_t count, tarn_avro_datum *out, tarn_error *err);

enum {
    TARN_AVRO_USUAL_FIELDS = 32
};

/* Does the same for many records, in one pass over each. The caller sets the first members. */
typedef struct tarn_avro_picker {
    const tarn_avro_wanted *wanted;
    size_t count; /* Below 256. */
    tarn_avro_datum *out;
    struct tarn_avro_picker *inner; /* May be NULL. It picks from the record `wanted[inner_at]`. */
    size_t inner_at;

    const tarn_avro_type *type;             /* Of the last record. */
    uint8_t places[TARN_AVRO_USUAL_FIELDS]; /* In `wanted`, of its first fields. */
} tarn_avro_picker;

/* Decodes a record, and sets the picker's `out`. */
TARN_NODISCARD tarn_status tarn_avro_decode_fields(tarn_cursor *in, const tarn_avro_type *type,
                                                   tarn_avro_picker *picker, tarn_avro_datum *out,
                                                   tarn_error *err);
/* Finds a key in an array of records of an int and a value, which is how a map with such keys is stored.
 * False if it is not there, or if the array is of another shape. */
bool tarn_avro_look_up(const tarn_avro_datum *pairs, int32_t key, tarn_avro_kind kind, tarn_avro_datum *out);

/* Walks an array or a map that tarn_avro_decode gave. A null has no items. */
typedef struct tarn_avro_items {
    const tarn_avro_type *type;
    tarn_cursor in;
    uint64_t left_in_block;
} tarn_avro_items;

tarn_avro_items tarn_avro_items_of(const tarn_avro_datum *array);
/* False at the end. */
bool tarn_avro_next_item(tarn_avro_items *items, tarn_avro_datum *out);
/* The same two for a map. */
tarn_avro_items tarn_avro_entries_of(const tarn_avro_datum *map);
bool tarn_avro_next_entry(tarn_avro_items *entries, tarn_bytes *key, tarn_avro_datum *out);
size_t tarn_avro_count_items(const tarn_avro_datum *array);

/* Encodes a boolean, an integer or a byte string again. A fixed becomes a bytes. */
void tarn_avro_put_primitive(tarn_buf *out, const tarn_avro_datum *datum);

/* Encodes a bytes or a string. An int or a long is tarn_buf_zigzag. */
static inline void tarn_avro_put_bytes(tarn_buf *out, tarn_bytes bytes)
{
    tarn_buf_zigzag(out, (int64_t)bytes.size);
    tarn_buf_add(out, bytes);
}

/* Starts a value of the union ["null", T]. If `present`, the caller goes on to encode the T. */
static inline bool tarn_avro_put_optional(tarn_buf *out, bool present)
{
    tarn_buf_zigzag(out, present);
    return present;
}

/* An array is its count, its items, and then this end. */
static inline void tarn_avro_end_array(tarn_buf *out, size_t count)
{
    if (count > 0)
        tarn_buf_byte(out, 0);
}
