/* Thrift's binary protocol, which Hive's servers speak (thrift-binary-protocol.md in Thrift's doc/specs).
 *
 * A value is a view of its bytes. Asking one for what it is not, or a missing one for anything, gives a
 * missing value, zero or no items, so that a path of fields needs one check at most. */
#pragma once

#include "base/buf.h"

typedef enum tarn_binary_type {
    TARN_BINARY_STOP = 0,
    TARN_BINARY_BOOL = 2,
    TARN_BINARY_BYTE = 3,
    TARN_BINARY_DOUBLE = 4,
    TARN_BINARY_I16 = 6,
    TARN_BINARY_I32 = 8,
    TARN_BINARY_I64 = 10,
    TARN_BINARY_TEXT = 11,
    TARN_BINARY_STRUCT = 12,
    TARN_BINARY_MAP = 13,
    TARN_BINARY_SET = 14,
    TARN_BINARY_LIST = 15,
} tarn_binary_type;

/* A zeroed one is missing. */
typedef struct tarn_binary {
    tarn_binary_type type;
    tarn_bytes bytes;
} tarn_binary;

/* Untrusted bytes that may still be arriving. */
typedef struct tarn_binary_input {
    tarn_bytes bytes;
    size_t at;
    /* Makes `bytes` at least `size` long, or gives false. NULL if there are no more. */
    bool (*fill)(struct tarn_binary_input *self, size_t size);
} tarn_binary_input;

/* Moves past one value. False if it is malformed or cut short. */
bool tarn_binary_skip(tarn_binary_input *in, tarn_binary_type type);

tarn_binary tarn_binary_field(tarn_binary record, int id);
/* Of a boolean too. */
int64_t tarn_binary_integer(tarn_binary value);
/* Its `data` is NULL unless the value is text. */
tarn_bytes tarn_binary_text(tarn_binary value);

/* The items of a list or a set, or the keys and values of a map in turn. */
typedef struct tarn_binary_items {
    tarn_binary_input in;
    tarn_binary_type types[2];
    size_t left; /* Never more than the bytes that remain, so it may size an allocation. */
} tarn_binary_items;

tarn_binary_items tarn_binary_enter(tarn_binary container);
bool tarn_binary_next(tarn_binary_items *items, tarn_binary *out);

/* Writing. In place of a field's id, this writes an item of a list or a map. */
enum {
    TARN_BINARY_ITEM = -1
};

/* Of a boolean too. */
void tarn_binary_put_integer(tarn_buf *out, int id, tarn_binary_type type, int64_t value);
/* NULL writes nothing. */
void tarn_binary_put_text(tarn_buf *out, int id, const char *text);
void tarn_binary_put_value(tarn_buf *out, int id, tarn_binary value);
/* That many items, or pairs of texts, must follow. */
void tarn_binary_begin_list(tarn_buf *out, int id, tarn_binary_type item_type, size_t count);
void tarn_binary_begin_text_map(tarn_buf *out, int id, size_t count);
void tarn_binary_begin_struct(tarn_buf *out, int id);
void tarn_binary_end_struct(tarn_buf *out);
/* Writes the fields of `record`, but for those whose id is a bit of `except`. */
void tarn_binary_put_fields(tarn_buf *out, tarn_binary record, uint64_t except);
