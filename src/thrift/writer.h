/* Writes Thrift's compact protocol. A failed allocation shows in the buffer. */
#pragma once

#include "base/buf.h"
#include "thrift/compact.h"

enum {
    TARN_THRIFT_ITEM = -1 /* In place of a field id: an item of a list, or the outermost struct. */
};

/* Starts as {.out = &buffer}. */
typedef struct tarn_thrift_writer {
    tarn_buf *out;
    size_t depth;
    int16_t last_ids[TARN_THRIFT_MAX_DEPTH];
} tarn_thrift_writer;

/* A writer that goes on with a struct, after its field `last_id`. */
static inline tarn_thrift_writer tarn_thrift_writer_within(tarn_buf *out, int16_t last_id)
{
    return (tarn_thrift_writer){out, 1, {last_id}};
}

/* Opens a struct, which tarn_thrift_end closes. */
void tarn_thrift_begin(tarn_thrift_writer *writer, int16_t id);
void tarn_thrift_end(tarn_thrift_writer *writer);
/* Exactly `count` items must follow. Nothing closes a list. */
void tarn_thrift_put_list(tarn_thrift_writer *writer, int16_t id, tarn_thrift_type item_type, size_t count);
void tarn_thrift_put_bool(tarn_thrift_writer *writer, int16_t id, bool value);
void tarn_thrift_put_i32(tarn_thrift_writer *writer, int16_t id, int32_t value);
void tarn_thrift_put_i64(tarn_thrift_writer *writer, int16_t id, int64_t value);
void tarn_thrift_put_bytes(tarn_thrift_writer *writer, int16_t id, tarn_bytes value);
