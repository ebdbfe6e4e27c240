#include "avro/json.h"

#include <math.h>

#include "avro/container.h"
#include "base/utf8.h"

static tarn_status check_text(tarn_bytes text, tarn_error *err)
{
    return tarn_utf8_valid(text) ? TARN_OK : tarn_fail(err, TARN_CORRUPT, "an Avro string is not UTF-8");
}

/* Adds `datum` to an array, or to an object under `key`. */
static tarn_status add(json_t *parent, tarn_bytes key, const tarn_avro_datum *datum, tarn_error *err)
{
    json_t *child = NULL;
    tarn_status rc = check_text(key, err);
    if (rc != TARN_OK || (rc = tarn_avro_to_json(datum, &child, err)) != TARN_OK)
        return rc;
    int failed = json_is_array(parent)
                     ? json_array_append_new(parent, child)
                     : json_object_setn_new(parent, (const char *)key.data, key.size, child);
    return tarn_allocated(!failed, err);
}

static tarn_status add_children(json_t *parent, const tarn_avro_datum *datum, tarn_error *err)
{
    tarn_avro_items items = tarn_avro_items_of(datum), entries = tarn_avro_entries_of(datum);
    tarn_cursor fields = tarn_cursor_over(datum->encoded.data, datum->encoded.size);
    tarn_avro_datum child;
    tarn_bytes key = {0};
    tarn_status rc = TARN_OK;
    while (rc == TARN_OK &&
           (tarn_avro_next_item(&items, &child) || tarn_avro_next_entry(&entries, &key, &child)))
        rc = add(parent, key, &child, err);
    for (size_t i = 0; rc == TARN_OK && datum->kind == TARN_AVRO_RECORD && i < datum->type->member_count;
         i++) {
        const tarn_avro_member *field = &datum->type->members[i];
        if (!tarn_avro_decode(&fields, field->type, &child))
            return tarn_fail(err, TARN_CORRUPT, "the Avro field %s is damaged", field->name);
        rc = add(parent, tarn_bytes_of(field->name), &child, err);
    }
    return rc;
}

static json_t *childless(const tarn_avro_datum *datum)
{
    switch (datum->kind) {
    case TARN_AVRO_BOOLEAN:
        return json_boolean(datum->integer);
    case TARN_AVRO_INT:
    case TARN_AVRO_LONG:
        return json_integer(datum->integer);
    case TARN_AVRO_FLOAT:
    case TARN_AVRO_DOUBLE:
        return isfinite(datum->real) ? json_real(datum->real) : json_null();
    case TARN_AVRO_STRING:
        return json_stringn((const char *)datum->bytes.data, datum->bytes.size);
    case TARN_AVRO_ENUM:
        return json_string(datum->type->symbols[datum->integer]);
    case TARN_AVRO_RECORD:
    case TARN_AVRO_MAP:
        return json_object();
    case TARN_AVRO_ARRAY:
        return json_array();
    default:
        return json_null();
    }
}

tarn_status tarn_avro_to_json(const tarn_avro_datum *datum, json_t **out, tarn_error *err)
{
    if (datum->kind == TARN_AVRO_STRING && check_text(datum->bytes, err) != TARN_OK)
        return TARN_CORRUPT;
    json_t *json = childless(datum);
    tarn_status rc = json ? add_children(json, datum, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        *out = json;
    else
        json_decref(json);
    return rc;
}

static bool encode(const tarn_avro_type *type, json_t *json, tarn_buf *out);

static bool encode_items(const tarn_avro_type *item, json_t *json, tarn_buf *out)
{
    size_t count = json_array_size(json) + json_object_size(json);
    bool ok = true;
    tarn_buf_zigzag(out, (int64_t)count);
    for (size_t i = 0; ok && i < json_array_size(json); i++)
        ok = encode(item, json_array_get(json, i), out);
    for (void *at = json_object_iter(json); ok && at; at = json_object_iter_next(json, at)) {
        tarn_avro_put_bytes(out, tarn_bytes_of(json_object_iter_key(at)));
        ok = encode(item, json_object_iter_value(at), out);
    }
    tarn_avro_end_array(out, count);
    return ok;
}

static bool encode_branch(const tarn_avro_type *type, json_t *json, tarn_buf *out)
{
    for (size_t i = 0; i < type->member_count; i++) {
        if ((type->members[i].type->kind == TARN_AVRO_NULL) == (!json || json_is_null(json))) {
            tarn_buf_zigzag(out, (int64_t)i);
            return encode(type->members[i].type, json, out);
        }
    }
    return false;
}

/* False if `json` does not suit the type. */
static bool encode(const tarn_avro_type *type, json_t *json, tarn_buf *out)
{
    bool ok = json_is_object(json);
    switch (type->kind) {
    case TARN_AVRO_NULL:
        return true;
    case TARN_AVRO_BOOLEAN:
        tarn_buf_byte(out, json_is_true(json));
        return json_is_boolean(json);
    case TARN_AVRO_INT:
    case TARN_AVRO_LONG:
        tarn_buf_zigzag(out, json_integer_value(json));
        return json_is_integer(json);
    case TARN_AVRO_STRING:
        tarn_avro_put_bytes(out, tarn_bytes_over(json_string_value(json), json_string_length(json)));
        return json_is_string(json);
    case TARN_AVRO_RECORD:
        for (size_t i = 0; ok && i < type->member_count; i++)
            ok = encode(type->members[i].type, json_object_get(json, type->members[i].name), out);
        return ok;
    case TARN_AVRO_ARRAY:
    case TARN_AVRO_MAP:
        return (type->kind == TARN_AVRO_MAP ? ok : json_is_array(json)) &&
               encode_items(type->members[0].type, json, out);
    default:
        return type->kind == TARN_AVRO_UNION && encode_branch(type, json, out);
    }
}

tarn_status tarn_avro_from_json(const char *schema, const json_t *json, tarn_buf *out, tarn_error *err)
{
    tarn_arena arena = {0};
    const tarn_avro_type *type = NULL;
    tarn_avro_writer writer;
    tarn_bytes file = {0};

    tarn_avro_writer_init(&writer, schema, NULL, 0);
    tarn_status rc = tarn_avro_schema_parse(tarn_bytes_of(schema), &arena, &type, err);
    if (rc == TARN_OK && !encode(type, (json_t *)json, &writer.record))
        rc = tarn_fail(err, TARN_MISUSE, "a value does not suit its Avro schema");
    tarn_avro_end_record(&writer);
    if (rc == TARN_OK && (rc = tarn_avro_finish(&writer, &file, err)) == TARN_OK)
        rc = tarn_allocated(tarn_buf_add(out, file), err);
    tarn_avro_writer_dispose(&writer);
    tarn_arena_dispose(&arena);
    return rc;
}
