#include "ingest/shape.h"

#include "table/key_rules.h"

static tarn_status find_column(const tarn_schema *schema, const char *name, const char *role, int32_t *out,
                               tarn_error *err)
{
    const tarn_field *field = tarn_field_resolve(&schema->root, tarn_bytes_of(name));
    if (field && tarn_type_is_nested(field->type))
        return tarn_fail(err, TARN_INVALID, "the %s column %s is a %s, not a single value", role, name,
                         tarn_type_name(field->type).text);
    if (field) {
        *out = field->id;
        return TARN_OK;
    }
    tarn_buf names = {0};
    tarn_field_list_names(&schema->root, &names);
    tarn_error_set(err, TARN_INVALID, "the %s column %s is null or missing (the columns are %s)", role, name,
                   tarn_buf_string(&names));
    tarn_buf_dispose(&names);
    return TARN_INVALID;
}

tarn_status tarn_shape_bind(tarn_shape *shape, tarn_bytes key_names, const char *order_by, tarn_error *err)
{
    tarn_identity *identity = &shape->identity;
    *identity = (tarn_identity){0};
    shape->scope.count = 0;
    while (key_names.size > 0) {
        const char *name = (const char *)key_names.data;
        if (identity->key_count == TARN_MAX_KEY_COLUMNS)
            return tarn_fail(err, TARN_INVALID, "the key has more than %d columns", TARN_MAX_KEY_COLUMNS);
        tarn_status rc =
            find_column(&shape->schema, name, "key", &identity->key_ids[identity->key_count++], err);
        if (rc != TARN_OK)
            return rc;
        key_names = tarn_bytes_after(key_names, strlen(name) + 1);
    }
    if (identity->key_count == 0 || !order_by)
        return TARN_OK;
    return find_column(&shape->schema, order_by, "--order-by", &identity->order_id, err);
}

tarn_status tarn_shape_derive(tarn_shape *shape, const tarn_derivation *derivation, const char *name,
                              const char *source, tarn_error *err)
{
    tarn_derived_column *column = &shape->derived[shape->derived_count++];
    *column = (tarn_derived_column){.derivation = derivation};
    tarn_status rc = find_column(&shape->schema, name, "derived", &column->id, err);
    return rc == TARN_OK && source ? find_column(&shape->schema, source, "time", &column->source_id, err)
                                   : rc;
}

static const tarn_field *source_of(const tarn_shape *shape, const tarn_partition_field *field)
{
    const tarn_field *root = &shape->schema.root;
    return field->source_id ? tarn_field_find(root, field->source_id)
                            : tarn_field_resolve(root, tarn_bytes_of(field->name));
}

void tarn_shape_note_folders(tarn_shape *shape, const tarn_partition_spec *spec)
{
    shape->folder_count = 0;
    for (size_t i = 0; i < TARN_MIN(spec->count, TARN_COUNT(shape->folders)); i++) {
        const tarn_field *source = source_of(shape, &spec->fields[i]);
        tarn_transform transform = spec->fields[i].transform;
        if (!source || source->type.kind != TARN_STRING ||
            (transform.kind != TARN_IDENTITY && transform.kind != TARN_TRUNCATE))
            continue;
        size_t suffix_bytes = transform.kind == TARN_TRUNCATE ? strlen("_trunc") : 0;
        shape->folders[shape->folder_count++] =
            (tarn_folder_field){source->id, transform, tarn_folder_label_size(source->name) + suffix_bytes};
    }
}

tarn_status tarn_shape_scope_key(tarn_shape *shape, const tarn_partition_spec *spec, tarn_error *err)
{
    tarn_key_scope *scope = &shape->scope;
    for (size_t i = 0; shape->identity.key_count > 0 && i < spec->count; i++) {
        const tarn_partition_field *field = &spec->fields[i];
        const tarn_field *source = source_of(shape, field);
        /* Such a spec makes no table, and binding it says why. */
        if (!source || !tarn_transform_accepts(field->transform, source->type))
            continue;
        if (scope->count == TARN_MAX_KEY_COLUMNS)
            return tarn_fail(err, TARN_INVALID, "a key cannot be unique within more than %d partition fields",
                             TARN_MAX_KEY_COLUMNS);
        scope->source_ids[scope->count] = source->id;
        scope->transforms[scope->count++] = field->transform;
    }
    return TARN_OK;
}

size_t tarn_shape_indexed_ids(const tarn_shape *shape, int32_t out[TARN_MAX_INDEXED_COLUMNS])
{
    size_t key_count = shape->identity.key_count;
    memcpy(out, shape->identity.key_ids, key_count * sizeof *out);
    memcpy(out + key_count, shape->scope.source_ids, shape->scope.count * sizeof *out);
    return key_count + shape->scope.count;
}

void tarn_key_scope_encode(const tarn_key_scope *scope, size_t index, const tarn_value *value, tarn_buf *out)
{
    tarn_value part = tarn_transform_apply(scope->transforms[index], value);
    /* The empty string shares null's folder, and so does that folder's name. */
    part.null = part.null || (part.type.kind == TARN_STRING &&
                              (part.bytes.size == 0 || tarn_bytes_is(part.bytes, TARN_NULL_PARTITION)));
    tarn_value_encode(&part, out);
}

/* Promotion leaves encoded values as they are, so each type is named by the widest that it promotes to. */
static void sign_column(const tarn_schema *schema, int32_t id, tarn_buf *out)
{
    const tarn_field *field = tarn_field_find(&schema->root, id);
    if (!field)
        return;
    tarn_type type = field->type;
    type.kind = type.kind == TARN_INT ? TARN_LONG : type.kind == TARN_FLOAT ? TARN_DOUBLE : type.kind;
    if (type.kind == TARN_DECIMAL)
        type.precision = TARN_MAX_PRECISION;
    tarn_buf_printf(out, "%d:%s;", id, tarn_type_name(type).text);
}

void tarn_shape_signature(const tarn_shape *shape, tarn_buf *out)
{
    for (size_t i = 0; i < shape->identity.key_count; i++)
        sign_column(&shape->schema, shape->identity.key_ids[i], out);
    for (size_t i = 0; i < shape->scope.count; i++) {
        tarn_buf_printf(out, "within %s of ", tarn_transform_name(shape->scope.transforms[i]).text);
        sign_column(&shape->schema, shape->scope.source_ids[i], out);
    }
    if (shape->identity.order_id) {
        tarn_buf_text(out, "order by ");
        sign_column(&shape->schema, shape->identity.order_id, out);
    }
}

size_t tarn_field_null_bytes(const tarn_field *field)
{
    size_t size =
        field->type.kind == TARN_STRUCT ? 0 : TARN_MAX(tarn_type_width(field->type), sizeof(uint32_t));
    for (size_t i = 0; field->type.kind == TARN_STRUCT && i < field->child_count; i++)
        size += tarn_field_null_bytes(&field->children[i]);
    return size;
}

static bool is_wanted(const tarn_field *field, const int32_t *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (field->id == ids[i] || tarn_field_find(field, ids[i]))
            return true;
    return false;
}

static bool copy_wanted(const tarn_field *from, const int32_t *ids, size_t count, tarn_field *to)
{
    for (size_t i = 0; i < from->child_count; i++) {
        const tarn_field *child = &from->children[i];
        /* A list or a map keeps all its parts, and a struct within one must then keep some field. */
        bool is_part = from->type.kind != TARN_STRUCT, whole = !is_wanted(child, ids, count);
        if (whole && !is_part && count > 0)
            continue;
        tarn_field *copy = tarn_field_add(to, child->id, tarn_bytes_of(child->name), child->type);
        if (!copy || !tarn_field_copy_aliases(child, copy))
            return false;
        copy->typing = child->typing;
        if (!copy_wanted(child, ids, whole ? 0 : count, copy))
            return false;
    }
    return true;
}

bool tarn_field_project(const tarn_field *root, const int32_t *ids, size_t count, tarn_field *out)
{
    *out = TARN_EMPTY_SCHEMA.root;
    if (count == 0 || copy_wanted(root, ids, count, out))
        return true;
    tarn_field_dispose(out);
    return false;
}
