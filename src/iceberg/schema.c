#include "iceberg/schema.h"

#include "base/runtime.h"
#include "iceberg/default_json.h"
#include "model/defaults.h"

enum {
    MAX_FIELD_ID = INT32_MAX - 200 /* Spec, "Reserved Field IDs". */
};

static tarn_status parse_type(const json_t *json, int depth, tarn_field *field, int32_t *last_id,
                              tarn_error *err);

/* One child as the JSON gives it. */
typedef struct member {
    const char *name, *doc;
    int64_t id;
    bool required;
    const json_t *type;
} member;

static tarn_status parse_member(member from, int depth, tarn_field *parent, int32_t *last_id, tarn_error *err)
{
    if (!from.name || from.id < 0 || from.id > INT32_MAX)
        return tarn_fail(err, TARN_CORRUPT, "a field of the schema lacks its name or its id");
    tarn_field *field = tarn_field_add(parent, (int32_t)from.id, tarn_bytes_of(from.name), (tarn_type){0});
    if (!field || (from.doc && !(field->doc = tarn_strdup(from.doc))))
        return tarn_nomem(err);
    field->required = from.required;
    *last_id = TARN_MAX(*last_id, field->id);
    return parse_type(from.type, depth + 1, field, last_id, err);
}

static member member_at(const json_t *json, const char *name, const char *id_key, const char *required_key)
{
    return (member){name, NULL, tarn_json_integer(json, id_key, -1),
                    !required_key || json_is_true(json_object_get(json, required_key)),
                    json_object_get(json, name)};
}

static tarn_status parse_struct(const json_t *json, int depth, tarn_field *field, int32_t *last_id,
                                tarn_error *err)
{
    const json_t *fields = json_object_get(json, "fields");
    field->type.kind = TARN_STRUCT;
    if (!json_is_array(fields))
        return tarn_fail(err, TARN_CORRUPT, "a struct of the schema has no list of fields");
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < json_array_size(fields); i++) {
        const json_t *item = json_array_get(fields, i);
        member child = member_at(item, "type", "id", "required");
        child.name = tarn_json_member_text(item, "name");
        child.doc = tarn_json_member_text(item, "doc");
        rc = parse_member(child, depth, field, last_id, err);
        if (rc == TARN_OK)
            rc = tarn_iceberg_defaults_parse(item, &field->children[i], err);
    }
    return rc;
}

static tarn_status parse_type(const json_t *json, int depth, tarn_field *field, int32_t *last_id,
                              tarn_error *err)
{
    if (depth > TARN_MAX_DEPTH + 1)
        return tarn_fail(err, TARN_UNSUPPORTED, "the schema is nested more than %d deep", TARN_MAX_DEPTH);
    if (json_is_string(json)) {
        if (tarn_type_parse(json_string_value(json), &field->type))
            return TARN_OK;
        return tarn_fail(err, TARN_UNSUPPORTED, "the type %.80s of the column %.80s is not supported",
                         json_string_value(json), field->name);
    }
    if (tarn_json_member_is(json, "type", "list")) {
        field->type.kind = TARN_LIST;
        return parse_member(member_at(json, "element", "element-id", "element-required"), depth, field,
                            last_id, err);
    }
    if (!tarn_json_member_is(json, "type", "map"))
        return parse_struct(json, depth, field, last_id, err);
    field->type.kind = TARN_MAP;
    tarn_status rc = parse_member(member_at(json, "key", "key-id", NULL), depth, field, last_id, err);
    if (rc != TARN_OK)
        return rc;
    return parse_member(member_at(json, "value", "value-id", "value-required"), depth, field, last_id, err);
}

tarn_status tarn_iceberg_schema_parse(const json_t *json, tarn_schema *out, tarn_error *err)
{
    *out = TARN_EMPTY_SCHEMA;
    return parse_struct(json, 0, &out->root, &out->last_id, err);
}

static const tarn_field *find_reserved(const tarn_field *parent, const tarn_field *old_root)
{
    const tarn_field *found = NULL;
    for (size_t i = 0; !found && i < parent->child_count; i++) {
        const tarn_field *field = &parent->children[i];
        bool is_reserved =
            field->id == INT32_MAX || (field->id > MAX_FIELD_ID && !tarn_field_find(old_root, field->id));
        found = is_reserved ? field : find_reserved(field, old_root);
    }
    return found;
}

tarn_status tarn_iceberg_schema_check_ids(const tarn_schema *from, const tarn_schema *to, tarn_error *err)
{
    const tarn_field *field = find_reserved(&to->root, &from->root);
    return field ? tarn_fail(err, TARN_UNSUPPORTED,
                             "no id is left for the column %.80s: the table's last-column-id is %d",
                             field->name, from->last_id)
                 : TARN_OK;
}

static json_t *type_json(const tarn_field *field);

static json_t *fields_json(const tarn_field *parent)
{
    json_t *fields = json_array();
    for (size_t i = 0; i < parent->child_count; i++) {
        const tarn_field *child = &parent->children[i];
        json_t *item = json_pack("{si ss sb so}", "id", child->id, "name", child->name, "required",
                                 child->required, "type", type_json(child));
        if (!tarn_json_push(fields, item) || !tarn_iceberg_defaults_json(child, item) ||
            (child->doc && json_object_set_new(item, "doc", json_string(child->doc)) != 0)) {
            json_decref(fields);
            return NULL;
        }
    }
    return fields;
}

static json_t *type_json(const tarn_field *field)
{
    const tarn_field *inner = field->children;
    switch (field->type.kind) {
    case TARN_STRUCT:
        return json_pack("{ss so}", "type", "struct", "fields", fields_json(field));
    case TARN_LIST:
        return json_pack("{ss si so sb}", "type", "list", "element-id", inner->id, "element",
                         type_json(inner), "element-required", inner->required);
    case TARN_MAP:
        return json_pack("{ss si so si so sb}", "type", "map", "key-id", inner[0].id, "key", type_json(inner),
                         "value-id", inner[1].id, "value", type_json(&inner[1]), "value-required",
                         inner[1].required);
    default:
        return json_string(tarn_type_name(field->type).text);
    }
}

json_t *tarn_iceberg_schema_json(const tarn_field *root, int64_t schema_id)
{
    return json_pack("{ss sI so}", "type", "struct", "schema-id", (json_int_t)schema_id, "fields",
                     fields_json(root));
}

/* `a` and `b` are of one shape. */
static bool same_docs_and_defaults(const tarn_field *a, const tarn_field *b)
{
    for (size_t i = 0; i < a->child_count; i++)
        if (!same_docs_and_defaults(&a->children[i], &b->children[i]))
            return false;
    return strcmp(a->doc ? a->doc : "", b->doc ? b->doc : "") == 0 && tarn_field_same_defaults(a, b);
}

bool tarn_iceberg_schema_same(const tarn_field *a, const tarn_field *b)
{
    return tarn_field_equal(a, b) && same_docs_and_defaults(a, b);
}

/* The child of `other` with the id of child `index` of `parent`. It is nearly always at the same place. */
static const tarn_field *counterpart(const tarn_field *parent, size_t index, const tarn_field *other)
{
    for (size_t i = 0; i < other->child_count; i++) {
        const tarn_field *child = &other->children[(index + i) % other->child_count];
        if (child->id == parent->children[index].id)
            return child;
    }
    return NULL;
}

bool tarn_iceberg_schema_retypes(const tarn_field *from, const tarn_field *to)
{
    for (size_t i = 0; i < to->child_count; i++) {
        const tarn_field *old = counterpart(to, i, from);
        /* A reader can leave out a struct's field, but not a list's element or a map's key or value. */
        if (old ? tarn_iceberg_schema_retypes(old, &to->children[i]) : to->type.kind != TARN_STRUCT)
            return true;
    }
    return !tarn_type_promotes(from->type, to->type);
}

static bool requires_more(const tarn_field *from, const tarn_field *to)
{
    for (size_t i = 0; i < to->child_count; i++) {
        const tarn_field *old = counterpart(to, i, from);
        const tarn_field *child = &to->children[i];
        if (old ? requires_more(old, child) : child->required && !child->defaults[TARN_INITIAL_DEFAULT])
            return true;
    }
    return to->required && !from->required;
}

bool tarn_iceberg_schema_reads(const tarn_field *from, const tarn_field *to)
{
    return !tarn_iceberg_schema_retypes(from, to) && !requires_more(from, to);
}

bool tarn_iceberg_schema_includes(const tarn_field *whole, const tarn_field *part)
{
    for (size_t i = 0; i < part->child_count; i++) {
        const tarn_field *found = counterpart(part, i, whole);
        if (!found || strcmp(found->name, part->children[i].name) != 0 ||
            !tarn_iceberg_schema_includes(found, &part->children[i]))
            return false;
    }
    return true;
}

void tarn_iceberg_schema_keep_typing(const tarn_field *from, tarn_field *to)
{
    if (tarn_type_equal(from->type, to->type))
        to->typing = from->typing;
    for (size_t i = 0; i < to->child_count; i++) {
        const tarn_field *old = counterpart(to, i, from);
        if (old)
            tarn_iceberg_schema_keep_typing(old, &to->children[i]);
    }
}
