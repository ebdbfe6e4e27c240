/* Turns a schema's JSON into types, resolving names as the specification's "Names" says. */
#include "avro/schema.h"

#include <jansson.h>

#include "base/buf.h"
#include "base/map.h"
#include "base/runtime.h"
#include "json/tree.h"

typedef struct parser {
    tarn_arena *arena;
    tarn_map names; /* Full name to index in `named`. */
    const tarn_avro_type **named;
    size_t named_count, named_capacity;
    tarn_buf scratch;
    tarn_error *err;
} parser;

/* In the order of tarn_avro_kind. */
static const char *const kind_names[] = {"null",   "boolean", "int",  "long",   "float", "double", "bytes",
                                         "string", "fixed",   "enum", "record", "array", "map"};

static tarn_status parse_type(parser *p, const json_t *json, tarn_bytes space, int depth,
                              const tarn_avro_type **out);

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static tarn_bytes full_name(parser *p, const char *name, tarn_bytes space)
{
    tarn_buf_clear(&p->scratch);
    if (space.size > 0 && !strchr(name, '.')) {
        tarn_buf_add(&p->scratch, space);
        tarn_buf_byte(&p->scratch, '.');
    }
    tarn_buf_text(&p->scratch, name);
    return tarn_buf_bytes(&p->scratch);
}

/* Records the type's name, and gives the namespace of what it encloses. */
static tarn_status declare(parser *p, const json_t *json, const tarn_avro_type *type, tarn_bytes *space)
{
    const char *name = text_at(json, "name"), *own_space = text_at(json, "namespace");
    if (!name)
        return tarn_fail(p->err, TARN_CORRUPT, "an Avro %s has no name", kind_names[type->kind]);
    const char *dot = strrchr(name, '.');
    if (dot)
        *space = tarn_bytes_over(name, (size_t)(dot - name));
    else if (own_space)
        *space = tarn_bytes_of(own_space);
    if (!TARN_RESERVE(p->named, p->named_capacity, p->named_count + 1) ||
        !tarn_map_put(&p->names, full_name(p, name, *space), p->named_count))
        return tarn_nomem(p->err);
    p->named[p->named_count++] = type;
    return tarn_buf_status(&p->scratch, p->err);
}

static tarn_status look_up(parser *p, const char *name, tarn_bytes space, const tarn_avro_type **out)
{
    size_t index = 0;
    bool found = tarn_map_get(&p->names, full_name(p, name, space), &index) ||
                 tarn_map_get(&p->names, tarn_bytes_of(name), &index);
    if (p->scratch.failed)
        return tarn_nomem(p->err);
    if (!found || !p->named)
        return tarn_fail(p->err, TARN_CORRUPT, "the Avro type \"%s\" is not defined", name);
    *out = p->named[index];
    return TARN_OK;
}

static tarn_status parse_member(parser *p, const json_t *json, bool is_field, tarn_bytes space, int depth,
                                tarn_avro_member *out)
{
    out->id = TARN_AVRO_NO_ID;
    if (!is_field)
        return parse_type(p, json, space, depth, &out->type);
    const char *name = text_at(json, "name");
    const json_t *id = json_object_get(json, "field-id");
    if (!name)
        return tarn_fail(p->err, TARN_CORRUPT, "a field of an Avro record has no name");
    if (!(out->name = tarn_arena_copy(p->arena, tarn_bytes_of(name))))
        return tarn_nomem(p->err);
    if (json_is_integer(id) && json_integer_value(id) >= 0 && json_integer_value(id) <= INT32_MAX)
        out->id = (int32_t)json_integer_value(id);
    return parse_type(p, json_object_get(json, "type"), space, depth, &out->type);
}

static tarn_status parse_members(parser *p, const json_t *json, tarn_bytes space, int depth,
                                 tarn_avro_type *type)
{
    bool is_record = type->kind == TARN_AVRO_RECORD, many = is_record || type->kind == TARN_AVRO_UNION;
    if (type->kind != TARN_AVRO_UNION)
        json = json_object_get(json, is_record ? "fields" : type->kind == TARN_AVRO_MAP ? "values" : "items");
    if (many && !json_is_array(json))
        return tarn_fail(p->err, TARN_CORRUPT, "an Avro record has no list of fields");
    type->member_count = many ? json_array_size(json) : 1;
    type->members = tarn_arena_alloc(p->arena, type->member_count, sizeof *type->members);
    tarn_status rc = tarn_allocated(type->members, p->err);
    for (size_t i = 0; rc == TARN_OK && i < type->member_count; i++)
        rc = parse_member(p, many ? json_array_get(json, i) : json, is_record, space, depth + 1,
                          &type->members[i]);
    return rc;
}

static bool copy_symbols(parser *p, const json_t *symbols, tarn_avro_type *type)
{
    type->size = json_array_size(symbols);
    type->symbols = tarn_arena_alloc(p->arena, type->size, sizeof *type->symbols);
    for (size_t i = 0; type->symbols && i < type->size; i++) {
        const char *symbol = json_string_value(json_array_get(symbols, i));
        if (!(type->symbols[i] = tarn_arena_copy(p->arena, tarn_bytes_of(symbol ? symbol : ""))))
            return false;
    }
    return type->symbols != NULL;
}

static bool copy_logical(parser *p, const json_t *json, tarn_avro_type *type)
{
    const char *logical = text_at(json, "logicalType");
    type->precision = json_integer_value(json_object_get(json, "precision"));
    type->scale = json_integer_value(json_object_get(json, "scale"));
    return !logical || (type->logical = tarn_arena_copy(p->arena, tarn_bytes_of(logical)));
}

static bool copy_json(parser *p, const json_t *json, const char **out)
{
    size_t size = json ? json_dumpb(json, NULL, 0, JSON_ENCODE_ANY | JSON_COMPACT) : 0;
    char *text = size > 0 ? tarn_arena_alloc(p->arena, size + 1, 1) : NULL;
    *out = text;
    return !json || (text && json_dumpb(json, text, size, JSON_ENCODE_ANY | JSON_COMPACT) == size);
}

static bool copy_connect(parser *p, const json_t *json, tarn_avro_type *type)
{
    const char *name = text_at(json, "connect.name");
    return (!name || (type->connect_name = tarn_arena_copy(p->arena, tarn_bytes_of(name)))) &&
           copy_json(p, json_object_get(json, "connect.parameters"), &type->connect_parameters) &&
           copy_json(p, json_object_get(json, "connect.default"), &type->connect_default);
}

static tarn_status parse_type(parser *p, const json_t *json, tarn_bytes space, int depth,
                              const tarn_avro_type **out)
{
    const char *name = json_is_object(json) ? text_at(json, "type") : json_string_value(json);
    if (depth > TARN_AVRO_MAX_DEPTH)
        return tarn_fail(p->err, TARN_CORRUPT, "an Avro schema is nested more than %d deep",
                         TARN_AVRO_MAX_DEPTH);
    if (!name && !json_is_array(json))
        return tarn_fail(p->err, TARN_CORRUPT, "an Avro schema lacks a type");

    tarn_avro_kind kind = name ? TARN_AVRO_NULL : TARN_AVRO_UNION;
    while (kind < TARN_AVRO_UNION && strcmp(name, kind_names[kind]) != 0)
        kind++;
    if (name && (kind == TARN_AVRO_UNION || (kind >= TARN_AVRO_FIXED && json_is_string(json))))
        return look_up(p, name, space, out);

    tarn_avro_type *type = tarn_arena_alloc(p->arena, 1, sizeof *type);
    if (!type || !copy_logical(p, json, type) || !copy_connect(p, json, type))
        return tarn_nomem(p->err);
    type->kind = kind;
    *out = type;
    if (kind == TARN_AVRO_FIXED) {
        const json_t *size = json_object_get(json, "size");
        if (!json_is_integer(size) || json_integer_value(size) < 0)
            return tarn_fail(p->err, TARN_CORRUPT, "an Avro fixed has no size");
        type->size = (size_t)json_integer_value(size);
    } else if (kind == TARN_AVRO_ENUM && !copy_symbols(p, json_object_get(json, "symbols"), type)) {
        return tarn_nomem(p->err);
    }
    bool is_named = kind >= TARN_AVRO_FIXED && kind <= TARN_AVRO_RECORD;
    tarn_status rc = is_named ? declare(p, json, type, &space) : TARN_OK;
    return rc == TARN_OK && kind >= TARN_AVRO_RECORD ? parse_members(p, json, space, depth, type) : rc;
}

tarn_status tarn_avro_schema_parse(tarn_bytes json, tarn_arena *arena, const tarn_avro_type **out,
                                   tarn_error *err)
{
    parser p = {.arena = arena, .err = err};
    json_error_t why;
    json_t *tree = tarn_json_tree(json, JSON_DECODE_ANY, &why);
    if (!tree)
        return why.text[0] ? tarn_fail(err, TARN_CORRUPT, "an Avro schema is not JSON: %s", why.text)
                           : tarn_nomem(err);
    tarn_status rc = parse_type(&p, tree, (tarn_bytes){0}, 0, out);
    json_decref(tree);
    tarn_map_dispose(&p.names);
    tarn_free(p.named);
    tarn_buf_dispose(&p.scratch);
    return rc;
}
