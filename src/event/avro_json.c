/* A union of null and one type is that type. Any other is a struct of member0, member1 and so on, as in
 * Spark. */
#include "event/avro_json.h"

#include <inttypes.h>
#include <math.h>

#include "base/base64.h"
#include "base/repeat.h"
#include "model/message.h"
#include "model/number.h"
#include "model/schema.h"
#include "model/value.h"
#include "json/quote.h"

/* Among the union's first `count`. */
static size_t count_branches(const tarn_avro_type *type, size_t count)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += type->members[i].type->kind != TARN_AVRO_NULL;
    return found;
}

static bool is_logical(const tarn_avro_type *type, const char *name)
{
    return type->logical && strcmp(type->logical, name) == 0;
}

static bool is_fixed_uuid(const tarn_avro_type *type)
{
    return type->kind == TARN_AVRO_FIXED && type->size == 16 && is_logical(type, "uuid");
}

/* The specification has readers ignore a logical type that does not suit what it annotates. */
static bool has_known_logical(const tarn_avro_type *type)
{
    static const char *const of_long[] = {
        "time-micros",          "timestamp-millis",       "timestamp-micros",
        "timestamp-nanos",      "local-timestamp-millis", "local-timestamp-micros",
        "local-timestamp-nanos"};
    if (type->kind == TARN_AVRO_INT)
        return is_logical(type, "date") || is_logical(type, "time-millis");
    for (size_t i = 0; type->kind == TARN_AVRO_LONG && i < TARN_COUNT(of_long); i++)
        if (is_logical(type, of_long[i]))
            return true;
    if (is_logical(type, "decimal"))
        return (type->kind == TARN_AVRO_BYTES || type->kind == TARN_AVRO_FIXED) && type->precision > 0 &&
               type->scale >= 0 && type->scale <= type->precision;
    return is_fixed_uuid(type) || (type->kind == TARN_AVRO_STRING && is_logical(type, "uuid"));
}

/* The types around the one that is being described. */
typedef struct ancestry {
    const tarn_avro_type *type;
    const struct ancestry *parent;
    int depth;
} ancestry;

typedef struct describing {
    tarn_buf *out;
    size_t type_count;
    tarn_error *err;
} describing;

static tarn_status describe(describing *self, const tarn_avro_type *type, const ancestry *parent);

static tarn_status describe_fields(describing *self, const ancestry *at)
{
    tarn_status rc = TARN_OK;
    tarn_buf_text(self->out, ",\"fields\":[");
    for (size_t i = 0, count = 0; rc == TARN_OK && i < at->type->member_count; i++) {
        const tarn_avro_member *member = &at->type->members[i];
        if (!member->name && member->type->kind == TARN_AVRO_NULL)
            continue;
        tarn_buf_text(self->out, count > 0 ? ",{\"field\":" : "{\"field\":");
        if (member->name)
            tarn_quote_json(tarn_bytes_of(member->name), self->out);
        else
            tarn_buf_printf(self->out, "\"member%zu\"", count);
        count++;
        tarn_buf_byte(self->out, ',');
        rc = describe(self, member->type, at);
        tarn_buf_byte(self->out, '}');
    }
    tarn_buf_byte(self->out, ']');
    return rc;
}

static void describe_meaning(const tarn_avro_type *type, tarn_buf *out)
{
    if (type->connect_name || has_known_logical(type))
        tarn_buf_text(out, ",\"name\":");
    if (type->connect_name)
        tarn_quote_json(tarn_bytes_of(type->connect_name), out);
    else if (has_known_logical(type))
        tarn_buf_printf(out, "\"" TARN_AVRO_LOGICAL "%s\"", type->logical);
    if (type->connect_parameters)
        tarn_buf_printf(out, ",\"parameters\":%s", type->connect_parameters);
    else if (is_logical(type, "decimal"))
        tarn_buf_printf(out,
                        ",\"parameters\":{\"scale\":%" PRId64 ",\"connect.decimal.precision\":%" PRId64 "}",
                        type->scale, type->precision);
    if (type->connect_default && type->kind != TARN_AVRO_BYTES)
        tarn_buf_printf(out, ",\"default\":%s", type->connect_default);
}

/* Appends the members of the type's object. */
static tarn_status describe(describing *self, const tarn_avro_type *type, const ancestry *parent)
{
    /* In the order of tarn_avro_kind. */
    static const char *const names[] = {"string", "boolean", "int32",  "int64",  "float", "double", "bytes",
                                        "string", "bytes",   "string", "struct", "array", "map",    "struct"};
    const ancestry at = {type, parent, parent ? parent->depth + 1 : 0};
    if (++self->type_count > 3 * (size_t)TARN_MAX_FIELDS || at.depth > TARN_MAX_DEPTH)
        return tarn_fail(self->err, TARN_INVALID, "it has more than %d fields, or %d levels", TARN_MAX_FIELDS,
                         TARN_MAX_DEPTH);
    for (size_t i = 0; type->kind == TARN_AVRO_UNION && i < type->member_count; i++)
        if (type->members[i].type->kind != TARN_AVRO_NULL && count_branches(type, type->member_count) == 1)
            return describe(self, type->members[i].type, parent);

    /* No column holds a type that contains itself, so the inner one is kept as JSON text. */
    bool is_recursive = false;
    for (const ancestry *outer = parent; outer; outer = outer->parent)
        is_recursive |= outer->type == type;
    tarn_buf_printf(self->out, "\"type\":\"%s\"", is_recursive ? "string" : names[type->kind]);
    if (is_recursive)
        return TARN_OK;
    describe_meaning(type, self->out);
    if (type->kind == TARN_AVRO_RECORD || type->kind == TARN_AVRO_UNION)
        return describe_fields(self, &at);
    if (type->kind != TARN_AVRO_ARRAY && type->kind != TARN_AVRO_MAP)
        return TARN_OK;
    tarn_buf_text(self->out, type->kind == TARN_AVRO_MAP ? ",\"keys\":{\"type\":\"string\"},\"values\":{"
                                                         : ",\"items\":{");
    tarn_status rc = describe(self, type->members[0].type, &at);
    tarn_buf_byte(self->out, '}');
    return rc;
}

tarn_status tarn_connect_schema_of(const tarn_avro_type *type, tarn_buf *out, tarn_error *err)
{
    tarn_buf_byte(out, '{');
    tarn_status rc = describe(&(describing){out, 0, err}, type, NULL);
    tarn_buf_byte(out, '}');
    return rc == TARN_OK ? tarn_buf_status(out, err) : rc;
}

static void put_as_text(tarn_buf *out, tarn_value value, bool is_quoted)
{
    (is_quoted ? tarn_value_quote : tarn_value_format)(&value, out);
}

static void put_leaf(tarn_buf *out, const tarn_avro_datum *leaf)
{
    switch (leaf->kind) {
    case TARN_AVRO_NULL:
        tarn_buf_text(out, "null");
        break;
    case TARN_AVRO_BOOLEAN:
        tarn_buf_text(out, leaf->integer ? "true" : "false");
        break;
    case TARN_AVRO_INT:
    case TARN_AVRO_LONG:
        put_as_text(out, tarn_value_integer(TARN_LONG, leaf->integer), false);
        break;
    case TARN_AVRO_FLOAT:
    case TARN_AVRO_DOUBLE:
        put_as_text(out,
                    (tarn_value){.type.kind = leaf->kind == TARN_AVRO_FLOAT ? TARN_FLOAT : TARN_DOUBLE,
                                 .real = leaf->real},
                    !isfinite(leaf->real));
        break;
    case TARN_AVRO_ENUM:
        tarn_quote_json(tarn_bytes_of(leaf->type->symbols[leaf->integer]), out);
        break;
    case TARN_AVRO_STRING:
        tarn_quote_json(leaf->bytes, out);
        break;
    default:
        if (is_fixed_uuid(leaf->type))
            put_as_text(out, tarn_value_bytes(TARN_UUID, leaf->bytes), true);
        else
            tarn_quote_base64(leaf->bytes, out);
    }
}

static bool put_value(tarn_buf *out, const tarn_avro_type *type, tarn_cursor *in, int depth);

static bool put_record(tarn_buf *out, const tarn_avro_type *type, tarn_cursor *in, int depth)
{
    tarn_buf_byte(out, '{');
    for (size_t i = 0; i < type->member_count; i++) {
        tarn_buf_fill(out, ',', i > 0);
        tarn_quote_json(tarn_bytes_of(type->members[i].name), out);
        tarn_buf_byte(out, ':');
        if (!put_value(out, type->members[i].type, in, depth))
            return false;
    }
    return tarn_buf_byte(out, '}');
}

static bool put_branch(tarn_buf *out, const tarn_avro_type *type, tarn_cursor *in, int depth)
{
    int64_t index;
    if (!tarn_cursor_zigzag(in, &index) || (uint64_t)index >= type->member_count)
        return false;
    const tarn_avro_type *branch = type->members[index].type;
    if (branch->kind == TARN_AVRO_NULL || count_branches(type, type->member_count) == 1)
        return put_value(out, branch, in, depth);
    tarn_buf_printf(out, "{\"member%zu\":", count_branches(type, (size_t)index));
    return put_value(out, branch, in, depth) && tarn_buf_byte(out, '}');
}

/* A block with a negative count gives its size too. */
static bool put_items(tarn_buf *out, const tarn_avro_type *type, tarn_cursor *in, int depth)
{
    static const tarn_avro_type key = {.kind = TARN_AVRO_STRING};
    bool is_map = type->kind == TARN_AVRO_MAP, is_first = true;
    tarn_buf_byte(out, is_map ? '{' : '[');
    for (int64_t count, size;
         tarn_cursor_zigzag(in, &count) && (count >= 0 || tarn_cursor_zigzag(in, &size));) {
        if (count == 0)
            return tarn_buf_byte(out, is_map ? '}' : ']');
        for (uint64_t left = count < 0 ? -(uint64_t)count : (uint64_t)count; left > 0;
             left--, is_first = false) {
            size_t start = out->size, unread = in->left;
            tarn_buf_fill(out, ',', !is_first);
            if ((is_map && !(put_value(out, &key, in, depth) && tarn_buf_byte(out, ':'))) ||
                !put_value(out, type->members[0].type, in, depth))
                return false;
            /* Items that take no bytes are all alike, and a short message may count billions of them. */
            if (in->left == unread && !is_first) {
                tarn_buf_repeat(out, out->size - start, left - 1, TARN_MAX_MESSAGE_BYTES);
                break;
            }
        }
    }
    return false;
}

static bool put_value(tarn_buf *out, const tarn_avro_type *type, tarn_cursor *in, int depth)
{
    tarn_avro_datum leaf;
    if (depth > TARN_AVRO_MAX_DEPTH || out->size > TARN_MAX_MESSAGE_BYTES || out->failed)
        return false;
    if (type->kind == TARN_AVRO_RECORD)
        return put_record(out, type, in, depth + 1);
    if (type->kind == TARN_AVRO_UNION)
        return put_branch(out, type, in, depth + 1);
    if (type->kind == TARN_AVRO_ARRAY || type->kind == TARN_AVRO_MAP)
        return put_items(out, type, in, depth + 1);
    if (!tarn_avro_decode(in, type, &leaf))
        return false;
    put_leaf(out, &leaf);
    return true;
}

tarn_status tarn_connect_value_of(const tarn_avro_type *type, tarn_cursor *in, tarn_buf *out, tarn_error *err)
{
    bool ok = put_value(out, type, in, 0);
    if (out->failed)
        return tarn_nomem(err);
    if (out->size > TARN_MAX_MESSAGE_BYTES)
        return tarn_fail(err, TARN_INVALID, "as JSON it is longer than %d MiB", TARN_MAX_MESSAGE_BYTES >> 20);
    return ok && in->left == 0 ? TARN_OK : tarn_fail(err, TARN_INVALID, "its bytes do not suit the schema");
}
