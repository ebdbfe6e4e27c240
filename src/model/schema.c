#include "model/schema.h"

#include "base/runtime.h"
#include "base/utf8.h"
#include "model/defaults.h"

void tarn_field_dispose(tarn_field *field)
{
    for (size_t i = 0; i < field->child_count; i++)
        tarn_field_dispose(&field->children[i]);
    tarn_free(field->children);
    tarn_free(field->name);
    tarn_free(field->doc);
    tarn_strings_dispose(&field->aliases);
    tarn_field_clear_defaults(field);
    *field = (tarn_field){0};
}

bool tarn_field_copy_aliases(const tarn_field *from, tarn_field *to)
{
    bool ok = true;
    for (size_t i = 0; ok && i < from->aliases.count; i++)
        ok = tarn_strings_add(&to->aliases, tarn_bytes_of(from->aliases.items[i]));
    return ok;
}

bool tarn_field_copy(const tarn_field *field, tarn_field *out)
{
    *out = (tarn_field){
        .id = field->id, .required = field->required, .type = field->type, .typing = field->typing};
    bool ok =
        (!field->name || (out->name = tarn_strdup(field->name))) &&
        (!field->doc || (out->doc = tarn_strdup(field->doc))) && tarn_field_copy_defaults(field, out) &&
        tarn_field_copy_aliases(field, out) &&
        (!field->child_count || (out->children = tarn_alloc(field->child_count, sizeof *out->children)));
    for (size_t i = 0; ok && i < field->child_count; i++)
        ok = tarn_field_copy(&field->children[i], &out->children[out->child_count++]);
    if (!ok)
        tarn_field_dispose(out);
    return ok;
}

static tarn_field *adopt(tarn_field *parent, tarn_field *child)
{
    tarn_field *children = tarn_realloc(parent->children, (parent->child_count + 1) * sizeof *children);
    if (!children) {
        tarn_field_dispose(child);
        return NULL;
    }
    parent->children = children;
    children[parent->child_count] = *child;
    return &children[parent->child_count++];
}

tarn_field *tarn_field_add(tarn_field *parent, int32_t id, tarn_bytes name, tarn_type type)
{
    tarn_field child = {.id = id, .name = tarn_copy_text(name), .type = type};
    return child.name ? adopt(parent, &child) : NULL;
}

bool tarn_field_has_alias(const tarn_field *field, tarn_bytes name)
{
    for (size_t i = 0; i < field->aliases.count; i++)
        if (tarn_utf8_same_name(name, tarn_bytes_of(field->aliases.items[i])))
            return true;
    return false;
}

/* False for most names that differ in more than case, without measuring or decoding them. */
static bool may_be_same_name(tarn_bytes name, const char *other)
{
    for (size_t i = 0; i < name.size; i++) {
        uint8_t a = name.data[i], b = (uint8_t)other[i];
        if ((a | b) >= 0x80)
            return true;
        if (b == 0 || (a | 0x20) != (b | 0x20))
            return false;
    }
    return true;
}

tarn_field *tarn_field_child(const tarn_field *parent, tarn_bytes name)
{
    tarn_field *in_other_case = NULL, *by_alias = NULL;
    for (size_t i = 0; i < parent->child_count; i++) {
        tarn_field *child = &parent->children[i];
        if (!by_alias && child->aliases.count > 0 && tarn_field_has_alias(child, name))
            by_alias = child;
        if (!may_be_same_name(name, child->name))
            continue;
        if (tarn_bytes_is(name, child->name))
            return child;
        if (!in_other_case && tarn_utf8_same_name(name, tarn_bytes_of(child->name)))
            in_other_case = child;
    }
    return in_other_case ? in_other_case : by_alias;
}

tarn_field *tarn_field_find(const tarn_field *root, int32_t id)
{
    for (size_t i = 0; i < root->child_count; i++) {
        tarn_field *child = &root->children[i];
        tarn_field *found = child->id == id ? child : tarn_field_find(child, id);
        if (found)
            return found;
    }
    return NULL;
}

tarn_field *tarn_field_resolve(const tarn_field *root, tarn_bytes path)
{
    tarn_field *found = tarn_field_child(root, path);
    for (size_t dot = 0; !found && dot < path.size; dot++) {
        const tarn_field *parent =
            path.data[dot] == '.' ? tarn_field_child(root, tarn_bytes_over(path.data, dot)) : NULL;
        if (parent && parent->type.kind == TARN_STRUCT)
            found = tarn_field_resolve(parent, tarn_bytes_after(path, dot + 1));
    }
    return found;
}

bool tarn_field_equal(const tarn_field *a, const tarn_field *b)
{
    if (a->id != b->id || a->required != b->required || !tarn_type_equal(a->type, b->type) ||
        a->child_count != b->child_count || strcmp(a->name ? a->name : "", b->name ? b->name : "") != 0)
        return false;
    for (size_t i = 0; i < a->child_count; i++)
        if (!tarn_field_equal(&a->children[i], &b->children[i]))
            return false;
    return true;
}

size_t tarn_field_count(const tarn_field *field)
{
    size_t count = field->child_count;
    for (size_t i = 0; i < field->child_count; i++)
        count += tarn_field_count(&field->children[i]);
    return count;
}

void tarn_field_list_names(const tarn_field *parent, tarn_buf *out)
{
    enum {
        MOST_SHOWN = 20
    };
    for (size_t i = 0; i < parent->child_count && i <= MOST_SHOWN; i++)
        tarn_buf_printf(out, "%s%s", i ? ", " : "", i < MOST_SHOWN ? parent->children[i].name : "...");
}

void tarn_schema_dispose(tarn_schema *schema)
{
    tarn_field_dispose(&schema->root);
    *schema = TARN_EMPTY_SCHEMA;
}

bool tarn_schema_copy(const tarn_schema *schema, tarn_schema *out)
{
    out->last_id = schema->last_id;
    return tarn_field_copy(&schema->root, &out->root);
}

void tarn_field_renumber(tarn_field *field, int32_t *last_id)
{
    *last_id += *last_id < INT32_MAX; /* No format takes that id for a new field. */
    field->id = *last_id;
    for (size_t i = 0; i < field->child_count; i++)
        tarn_field_renumber(&field->children[i], last_id);
}

tarn_field *tarn_schema_graft(tarn_schema *schema, tarn_field *parent, const tarn_field *model)
{
    tarn_field copy;
    if (!tarn_field_copy(model, &copy))
        return NULL;
    tarn_field_renumber(&copy, &schema->last_id);
    return adopt(parent, &copy);
}
