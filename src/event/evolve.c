#include "event/evolve.h"

#include <stdlib.h>

#include "event/row_reader.h"

typedef struct evolution {
    tarn_draft *draft;
    size_t field_count;
    tarn_buf scratch;
    tarn_error *err;
} evolution;

static evolution begin(tarn_draft *draft, tarn_error *err)
{
    return (evolution){.draft = draft, .field_count = tarn_field_count(&draft->schema.root), .err = err};
}

static void mark_declared(tarn_field *field)
{
    field->typing = TARN_DECLARED;
    for (size_t i = 0; i < field->child_count; i++)
        mark_declared(&field->children[i]);
}

static tarn_status add_declared(evolution *self, tarn_field *parent, const tarn_field *model,
                                tarn_field **out)
{
    if (!(*out = tarn_schema_graft(&self->draft->schema, parent, model)))
        return tarn_nomem(self->err);
    mark_declared(*out);
    self->field_count += 1 + tarn_field_count(model);
    return TARN_OK;
}

static tarn_status refuse_width(const evolution *self)
{
    return tarn_fail(self->err, TARN_INVALID,
                     "the table would have more than %d fields; declare an object whose names vary as a "
                     "map, with --column 'NAME map<string,string>'",
                     TARN_MAX_FIELDS);
}

/* Adds the field as it was declared, or else as a placeholder. */
static tarn_status add_field(evolution *self, tarn_field *parent, tarn_bytes name, int depth,
                             tarn_field **out)
{
    tarn_schema *schema = &self->draft->schema;
    const tarn_field *declared = depth == 0 ? tarn_field_child(self->draft->declared, name) : NULL;

    if (name.size == 0 || memchr(name.data, 0, name.size))
        return tarn_fail(self->err, TARN_INVALID, "a field's name is empty, or holds a NUL");
    if (name.size > TARN_MAX_FIELD_NAME_BYTES)
        return tarn_fail(self->err, TARN_INVALID, "a field's name is longer than %d bytes: %.*s...",
                         TARN_MAX_FIELD_NAME_BYTES, TARN_SHOW(name));
    if (self->field_count >= TARN_MAX_FIELDS)
        return refuse_width(self);
    if (depth >= TARN_MAX_DEPTH)
        return tarn_fail(self->err, TARN_INVALID, "the row is nested more than %d deep", TARN_MAX_DEPTH);
    if (declared)
        return add_declared(self, parent, declared, out);
    if (!(*out = tarn_field_add(parent, 0, name, tarn_type_of(TARN_STRING))))
        return tarn_nomem(self->err);
    tarn_field_renumber(*out, &schema->last_id);
    (*out)->typing = TARN_PLACEHOLDER;
    self->field_count++;
    return TARN_OK;
}

/* Counting takes a thousandth of the time that adding so many fields would. */
static bool has_too_many_members(tarn_bytes object, size_t most)
{
    tarn_json in = tarn_json_over(object);
    tarn_json_token name, value;
    size_t filled = 0;
    for (size_t count = 0; object.size > most && filled <= most && tarn_json_member(&in, &count, &name) &&
                           tarn_json_value(&in, &value);)
        filled += !tarn_json_is_blank(&value);
    return filled > most;
}

static tarn_status infer_value(evolution *self, tarn_field *field, const tarn_json_token *token, int depth);

static tarn_status infer_members(evolution *self, tarn_field *parent, tarn_bytes object, int depth)
{
    tarn_json in = tarn_json_over(object);
    tarn_json_token name, value;
    size_t room = TARN_MAX_FIELDS - TARN_MIN(self->field_count, TARN_MAX_FIELDS);
    /* With no room, the first new name ends the work anyway. */
    tarn_status rc =
        room > 0 && has_too_many_members(object, parent->child_count + room) ? refuse_width(self) : TARN_OK;

    for (size_t count = 0;
         rc == TARN_OK && tarn_json_member(&in, &count, &name) && tarn_json_value(&in, &value);) {
        if (tarn_json_is_blank(&value))
            continue;
        tarn_bytes text = tarn_json_text(&name, &self->scratch);
        tarn_field *child = tarn_field_child(parent, text);
        rc = tarn_buf_status(&self->scratch, self->err);
        if (rc == TARN_OK && !child)
            rc = add_field(self, parent, text, depth, &child);
        if (rc == TARN_OK)
            rc = infer_value(self, child, &value, depth + 1);
    }
    return rc == TARN_OK && in.fault ? tarn_json_failure(&in, object, self->err) : rc;
}

static tarn_status infer_elements(evolution *self, tarn_field *list, tarn_bytes array, int depth)
{
    tarn_json in = tarn_json_over(array);
    tarn_json_token value;
    tarn_field *element = list->children;
    tarn_status rc = element ? TARN_OK : add_field(self, list, tarn_bytes_of("element"), depth, &element);

    for (size_t count = 0; rc == TARN_OK && tarn_json_element(&in, &count) && tarn_json_value(&in, &value);)
        if (!tarn_json_is_blank(&value))
            rc = infer_value(self, element, &value, depth + 1);
    return rc;
}

static tarn_status infer_value(evolution *self, tarn_field *field, const tarn_json_token *token, int depth)
{
    static const tarn_kind kinds[] = {
        [TARN_JSON_BOOLEAN] = TARN_BOOLEAN, [TARN_JSON_INTEGER] = TARN_LONG,  [TARN_JSON_REAL] = TARN_DOUBLE,
        [TARN_JSON_STRING] = TARN_STRING,   [TARN_JSON_OBJECT] = TARN_STRUCT, [TARN_JSON_ARRAY] = TARN_LIST,
    };
    tarn_kind kind = kinds[token->kind];
    tarn_value whole;

    if (field->typing == TARN_PLACEHOLDER ||
        (field->typing == TARN_INFERRED && field->type.kind == TARN_LONG && kind == TARN_DOUBLE &&
         !tarn_value_parse(token->text, field->type, &self->scratch, &whole))) {
        field->type = tarn_type_of(kind);
        field->typing = TARN_INFERRED;
    }
    if (kind == TARN_STRUCT && field->type.kind == kind)
        return infer_members(self, field, token->text, depth);
    if (kind == TARN_LIST && field->type.kind == kind)
        return infer_elements(self, field, token->text, depth);
    return TARN_OK;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const tarn_field *)a)->name, ((const tarn_field *)b)->name);
}

static tarn_status add_text_members(evolution *self, tarn_bytes object)
{
    tarn_field *root = &self->draft->schema.root;
    size_t known = root->child_count;
    tarn_json in = tarn_json_over(object);
    tarn_json_token name, value;
    tarn_status rc = TARN_OK;

    for (size_t count = 0;
         rc == TARN_OK && tarn_json_member(&in, &count, &name) && tarn_json_value(&in, &value);) {
        tarn_bytes text = tarn_json_text(&name, &self->scratch);
        tarn_field *child = tarn_field_child(root, text);
        rc = tarn_buf_status(&self->scratch, self->err);
        if (rc == TARN_OK && !child)
            rc = add_field(self, root, text, 0, &child);
        if (rc == TARN_OK && child->typing == TARN_PLACEHOLDER)
            child->typing = TARN_TYPED;
    }
    if (root->child_count > known)
        qsort(root->children + known, root->child_count - known, sizeof *root->children, compare_names);
    return rc == TARN_OK && in.fault ? tarn_json_failure(&in, object, self->err) : rc;
}

tarn_status tarn_infer_fields(tarn_draft *draft, tarn_bytes row, tarn_error *err)
{
    evolution self = begin(draft, err);
    tarn_json in = tarn_json_over(row);
    tarn_status rc = tarn_json_peek(&in) != '{' ? TARN_OK
                     : draft->as_text           ? add_text_members(&self, row)
                                                : infer_members(&self, &draft->schema.root, row, 0);
    tarn_buf_dispose(&self.scratch);
    return rc;
}

/* Types that meet only as text, such as a date and an int, stay as they are: each value is then converted. */
static void widen(tarn_field *field, tarn_type source)
{
    bool is_exact = field->type.kind <= TARN_LONG || field->type.kind == TARN_DECIMAL;
    tarn_type both;
    if (tarn_type_union(field->type, source, &both) &&
        (tarn_type_equal(both, source) || both.kind == TARN_DECIMAL || both.kind == TARN_DOUBLE))
        field->type = both;
    /* No type holds all values of both, but the one with the fractions may hold those that are stored. */
    else if (field->type.kind == TARN_LONG && (source.kind == TARN_FLOAT || source.kind == TARN_DOUBLE))
        field->type = tarn_type_of(TARN_DOUBLE);
    else if (is_exact && source.kind == TARN_DECIMAL && source.scale > field->type.scale)
        field->type = source;
}

static tarn_status follow_children(evolution *self, tarn_field *parent, const tarn_wire *wire, int depth)
{
    for (size_t i = 0; i < wire->child_count; i++) {
        const tarn_wire *source = &wire->children[i];
        tarn_field *field = tarn_field_child(parent, source->name);
        tarn_status rc = field ? TARN_OK : add_field(self, parent, source->name, depth, &field);
        if (rc != TARN_OK)
            return rc;
        if (field->typing == TARN_PLACEHOLDER) {
            field->type = source->type;
            field->required = parent->type.kind == TARN_MAP && i == 0;
        } else if (field->typing != TARN_DECLARED) {
            widen(field, source->type);
        }
        if (field->typing != TARN_DECLARED)
            field->typing = TARN_TYPED;
        if (field->type.kind == source->type.kind &&
            (rc = follow_children(self, field, source, depth + 1)) != TARN_OK)
            return rc;
    }
    return TARN_OK;
}

tarn_status tarn_follow_wire(tarn_draft *draft, const tarn_wire *row, tarn_error *err)
{
    evolution self = begin(draft, err);
    return follow_children(&self, &draft->schema.root, row, 0);
}

tarn_status tarn_add_from_wire(tarn_draft *draft, const tarn_wire *row, tarn_error *err)
{
    evolution self = begin(draft, err);
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < row->child_count; i++)
        if (!tarn_field_child(&draft->schema.root, row->children[i].name))
            rc = follow_children(&self, &draft->schema.root,
                                 &(tarn_wire){.children = &row->children[i], .child_count = 1}, 0);
    return rc;
}

static tarn_status declare_children(evolution *self, tarn_field *parent, const tarn_field *models)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < models->child_count; i++) {
        const tarn_field *model = &models->children[i];
        tarn_field *field = tarn_field_child(parent, tarn_bytes_of(model->name));
        if (!field) {
            rc = add_declared(self, parent, model, &field);
            continue;
        }
        if (field->typing != TARN_PLACEHOLDER && field->type.kind != model->type.kind &&
            (tarn_type_is_nested(field->type) || tarn_type_is_nested(model->type)))
            return tarn_fail(self->err, TARN_MISUSE, "--column cannot make %s a %s: it is a %s in the table",
                             field->name, tarn_type_name(model->type).text, tarn_type_name(field->type).text);
        /* A column that has grown wider since it was declared still holds the declared values. */
        if (!tarn_type_promotes(model->type, field->type))
            field->type = model->type;
        field->typing = TARN_DECLARED;
        rc = declare_children(self, field, model);
    }
    return rc;
}

tarn_status tarn_declare_fields(tarn_draft *draft, tarn_error *err)
{
    evolution self = begin(draft, err);
    return declare_children(&self, &draft->schema.root, draft->declared);
}
