/* Reads Thrift's compact protocol from untrusted bytes, without allocating.
 *
 * The reader stands at a value. The caller takes it with the function for its type, or moves on, which skips
 * it. A struct or list that was entered must be walked to its end:
 *
 *     for (tarn_thrift_field field = {0}; tarn_thrift_next_field(reader, &field);)
 *         if (field.id == 3)
 *             row_count = tarn_thrift_i64(reader);
 *
 * Failure is sticky: from then on values are zero and loops end, so check `failed` once at the end. */
#pragma once

#include "base/cursor.h"
#include "thrift/compact.h"

typedef struct tarn_thrift_reader {
    tarn_cursor in;
    tarn_thrift_type type; /* Of the value that it stands at; STOP once that is taken. */
    bool failed;
} tarn_thrift_reader;

typedef struct tarn_thrift_field {
    int32_t id;
    bool entered;
} tarn_thrift_field;

typedef struct tarn_thrift_list {
    tarn_thrift_type item_type;
    size_t left; /* Never more than the bytes that remain, so it may size an allocation. */
} tarn_thrift_list;

/* Stands at the struct that `bytes` start with. */
static inline tarn_thrift_reader tarn_thrift_reader_over(tarn_bytes bytes)
{
    return (tarn_thrift_reader){tarn_cursor_over(bytes.data, bytes.size), TARN_THRIFT_STRUCT, false};
}

/* Moves to a struct's next field. A zeroed `field` enters the struct. */
bool tarn_thrift_next_field(tarn_thrift_reader *reader, tarn_thrift_field *field);
/* Enters a list or a set. */
tarn_thrift_list tarn_thrift_enter_list(tarn_thrift_reader *reader);
bool tarn_thrift_next_item(tarn_thrift_reader *reader, tarn_thrift_list *list);

bool tarn_thrift_bool(tarn_thrift_reader *reader);
/* These take an integer of any width whose value fits. */
int32_t tarn_thrift_i32(tarn_thrift_reader *reader);
int64_t tarn_thrift_i64(tarn_thrift_reader *reader);
/* Borrowed from the input. */
tarn_bytes tarn_thrift_bytes(tarn_thrift_reader *reader);
