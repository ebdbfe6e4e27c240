#include "avro/container.h"
#include "fuzz/reshape.h"

enum {
    MAX_INVENTED_DEPTH = 6,
    MAX_INVENTED_BYTES = 20,
};

static const tarn_avro_type bytes_type = {.kind = TARN_AVRO_BYTES};

static void invent_bytes(size_t size, tarn_buf *out)
{
    static const uint8_t fills[] = {0, 1, 'a', 0x7F, 0x80, 0xFF};
    tarn_buf_fill(out, fills[fuzz_below(sizeof fills)], TARN_MIN(size, (size_t)MAX_INVENTED_BYTES));
}

static void invent(const tarn_avro_type *type, int depth, tarn_buf *out)
{
    size_t count;
    if (depth > MAX_INVENTED_DEPTH)
        return;
    switch (type->kind) {
    case TARN_AVRO_NULL:
        break;
    case TARN_AVRO_BOOLEAN:
        tarn_buf_byte(out, (uint8_t)fuzz_below(2));
        break;
    case TARN_AVRO_INT:
    case TARN_AVRO_ENUM:
        tarn_buf_zigzag(out, fuzz_below(2) ? (int32_t)fuzz_edge_integer() : (int32_t)fuzz_below(16));
        break;
    case TARN_AVRO_LONG:
        tarn_buf_zigzag(out, fuzz_edge_integer());
        break;
    case TARN_AVRO_FLOAT:
    case TARN_AVRO_DOUBLE:
        invent_bytes(type->kind == TARN_AVRO_FLOAT ? sizeof(float) : sizeof(double), out);
        break;
    case TARN_AVRO_FIXED:
        invent_bytes(type->size, out);
        break;
    case TARN_AVRO_BYTES:
    case TARN_AVRO_STRING:
        tarn_buf_zigzag(out, (int64_t)(count = fuzz_below(MAX_INVENTED_BYTES)));
        invent_bytes(count, out);
        break;
    case TARN_AVRO_RECORD:
        for (size_t i = 0; i < type->member_count; i++)
            invent(type->members[i].type, depth + 1, out);
        break;
    case TARN_AVRO_UNION:
        if (type->member_count > 0) {
            tarn_buf_zigzag(out, (int64_t)(count = fuzz_below(type->member_count)));
            invent(type->members[count].type, depth + 1, out);
        }
        break;
    case TARN_AVRO_ARRAY:
    case TARN_AVRO_MAP:
        tarn_buf_zigzag(out, (int64_t)(count = fuzz_below(3)));
        for (size_t i = 0; i < count; i++) {
            if (type->kind == TARN_AVRO_MAP)
                invent(&bytes_type, depth, out);
            invent(type->members[0].type, depth + 1, out);
        }
        tarn_avro_end_array(out, count);
    }
}

static bool skip(tarn_cursor *in, const tarn_avro_type *type)
{
    return tarn_avro_decode(in, type, &(tarn_avro_datum){0});
}

/* One that is itself a record counts as its fields. */
static size_t any_field(const tarn_avro_type *record)
{
    size_t total = 0, chosen = 0;
    for (size_t i = 0; i < record->member_count; i++) {
        size_t weight = TARN_MAX(record->members[i].type->member_count, (size_t)1);
        if (fuzz_below(total += weight) < weight)
            chosen = i;
    }
    return chosen;
}

/* Moves from the start of a valid value to that of one within it, and gives that one's type. */
static const tarn_avro_type *descend(const tarn_avro_type *type, tarn_cursor *in)
{
    tarn_cursor inside = *in;
    int64_t number;
    if (type->member_count == 0)
        return type;
    if (type->kind == TARN_AVRO_RECORD) {
        size_t field = any_field(type);
        for (size_t i = 0; i < field; i++)
            skip(in, type->members[i].type);
        return descend(type->members[field].type, in);
    }
    if (fuzz_below(3) == 0 || !tarn_cursor_zigzag(&inside, &number) || number <= 0)
        return type;
    *in = inside;
    if (type->kind == TARN_AVRO_UNION)
        return descend(type->members[number].type, in);
    for (size_t before = fuzz_below((size_t)TARN_MIN(number, 100));; before--) {
        if (type->kind == TARN_AVRO_MAP)
            skip(in, &bytes_type);
        if (before == 0)
            return descend(type->members[0].type, in);
        skip(in, type->members[0].type);
    }
}

static bool reshape_record(tarn_bytes schema, tarn_bytes block, tarn_buf *out)
{
    tarn_arena arena = {0};
    const tarn_avro_type *type;
    tarn_cursor in = tarn_cursor_over(block.data, block.size), trial = in;
    bool is_valid =
        tarn_avro_schema_parse(schema, &arena, &type, &(tarn_error){0}) == TARN_OK && skip(&trial, type);
    if (is_valid) {
        type = descend(type, &in);
        tarn_buf_append(out, block.data, block.size - in.left);
        invent(type, 0, out);
        skip(&in, type);
        tarn_buf_append(out, in.at, in.left);
    }
    tarn_arena_dispose(&arena);
    return is_valid;
}

/* A header's value or a block: bytes after their size. */
typedef struct piece {
    size_t start, end;
    tarn_bytes contents;
} piece;

static bool take_piece(tarn_bytes file, tarn_cursor *in, piece *out)
{
    tarn_avro_datum datum;
    size_t start = file.size - in->left;
    if (!tarn_avro_decode(in, &bytes_type, &datum))
        return false;
    *out = (piece){start, file.size - in->left, datum.bytes};
    return true;
}

bool fuzz_reshape_avro(tarn_bytes file, tarn_buf *out)
{
    tarn_cursor in = tarn_cursor_over(file.data, file.size);
    piece key, next, property = {0}, block = {0};
    tarn_bytes schema = {0};
    int64_t count;
    if (!tarn_cursor_match(&in, "Obj\1", 4) || !tarn_cursor_zigzag(&in, &count))
        return false;
    for (size_t seen = 1; count-- > 0 && take_piece(file, &in, &key) && take_piece(file, &in, &next);
         seen++) {
        if (tarn_bytes_is(key.contents, "avro.schema"))
            schema = next.contents;
        if (fuzz_below(seen) == 0)
            property = next;
    }
    tarn_cursor_skip(&in, 1); /* The end of the map. */
    for (size_t seen = 1; tarn_cursor_skip(&in, TARN_AVRO_SYNC_BYTES) && tarn_cursor_zigzag(&in, &count) &&
                          take_piece(file, &in, &next);
         seen++)
        if (fuzz_below(seen) == 0)
            block = next;

    tarn_buf changed = {0};
    bool is_header = fuzz_below(3) == 0 && fuzz_reshape_json(property.contents, &changed);
    bool is_changed = is_header || (block.end > 0 && reshape_record(schema, block.contents, &changed));
    if (is_changed) {
        tarn_buf_append(out, file.data, is_header ? property.start : block.start);
        tarn_avro_put_bytes(out, tarn_buf_bytes(&changed));
        tarn_buf_add(out, tarn_bytes_after(file, is_header ? property.end : block.end));
    }
    tarn_buf_dispose(&changed);
    return is_changed;
}
