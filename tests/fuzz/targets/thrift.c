/* A struct in Thrift's compact protocol, which Parquet has, and in its binary one, which Hive has. */
#include "fuzz/fuzz.h"
#include "thrift/binary.h"
#include "thrift/reader.h"

enum {
    MAX_DEPTH = 16 /* Deeper values are left for the readers to skip. */
};

static void start(fuzz_seed_fn seed)
{
    /* An i32, bytes, a boolean, a list of one struct, and a map. */
    static const char compact[] = "\x15\x02\x18\x02hi\x11\x19\x1C\x16\x04\x00\x1B\x01\x85\x01k\x02";
    tarn_buf binary = {0};
    seed(tarn_bytes_over(compact, sizeof compact));
    tarn_binary_put_integer(&binary, 1, TARN_BINARY_I64, -2);
    tarn_binary_begin_text_map(&binary, 2, 1);
    tarn_binary_put_text(&binary, TARN_BINARY_ITEM, "key");
    tarn_binary_put_text(&binary, TARN_BINARY_ITEM, "value");
    tarn_binary_begin_list(&binary, 3, TARN_BINARY_STRUCT, 1);
    tarn_binary_put_integer(&binary, 1, TARN_BINARY_BOOL, true);
    tarn_binary_end_struct(&binary);
    tarn_binary_end_struct(&binary);
    seed(tarn_buf_bytes(&binary));
    tarn_buf_dispose(&binary);
}

static void walk_compact(tarn_thrift_reader *reader, int depth, tarn_buf *texts)
{
    if (reader->type == TARN_THRIFT_STRUCT && depth < MAX_DEPTH) {
        for (tarn_thrift_field field = {0}; tarn_thrift_next_field(reader, &field);)
            walk_compact(reader, depth + 1, texts);
    } else if (reader->type == TARN_THRIFT_LIST && depth < MAX_DEPTH) {
        tarn_thrift_list list = tarn_thrift_enter_list(reader);
        TARN_ASSERT(list.left <= reader->in.left);
        while (tarn_thrift_next_item(reader, &list))
            walk_compact(reader, depth + 1, texts);
    } else if (reader->type == TARN_THRIFT_I32 || reader->type == TARN_THRIFT_I64) {
        tarn_thrift_i64(reader);
    } else if (reader->type == TARN_THRIFT_BINARY) {
        tarn_buf_add(texts, tarn_thrift_bytes(reader));
    }
}

static void walk_binary(tarn_binary value, int depth, tarn_buf *texts)
{
    tarn_binary_items items = tarn_binary_enter(value);
    TARN_ASSERT(items.left <= value.bytes.size);
    tarn_binary_integer(value);
    tarn_buf_add(texts, tarn_binary_text(value));
    for (tarn_binary item; depth < MAX_DEPTH && tarn_binary_next(&items, &item);)
        walk_binary(item, depth + 1, texts);
    for (int id = 0; depth < MAX_DEPTH && value.type == TARN_BINARY_STRUCT && id < 4; id++)
        walk_binary(tarn_binary_field(value, id), depth + 1, texts);
}

static void take(tarn_bytes input)
{
    tarn_buf texts = {0};
    tarn_thrift_reader walker = tarn_thrift_reader_over(input), skipper = walker;
    walk_compact(&walker, 0, &texts);
    for (tarn_thrift_field field = {0}; tarn_thrift_next_field(&skipper, &field);)
        continue;
    TARN_ASSERT(walker.failed || skipper.failed || walker.in.left == skipper.in.left);

    tarn_binary_input in = {.bytes = input};
    if (tarn_binary_skip(&in, TARN_BINARY_STRUCT)) {
        const tarn_binary record = {TARN_BINARY_STRUCT, tarn_bytes_over(input.data, in.at)};
        walk_binary(record, 0, &texts);
        tarn_buf_clear(&texts);
        tarn_binary_put_fields(&texts, record, 0);
        TARN_ASSERT(texts.size < record.bytes.size);
    }
    tarn_buf_dispose(&texts);
}

const fuzz_target fuzz_thrift = {"thrift", start, take, .mutations = 5000};
