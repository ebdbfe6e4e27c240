#include "model/defaults.h"

#include "base/runtime.h"

static bool is_given(const tarn_column *value)
{
    return value && !tarn_column_is_null(value, 0);
}

static tarn_status add_row(tarn_column *column, const tarn_field *field, const tarn_column *value,
                           tarn_default_kind kind, tarn_error *err)
{
    if (!is_given(value))
        value = field ? field->defaults[kind] : NULL;
    if (!is_given(value) || column->type.kind != TARN_STRUCT)
        return tarn_column_gather(column, (tarn_slice){value, NULL, 0, 1}, err);
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < column->child_count; i++) {
        tarn_column *child = &column->children[i];
        rc = add_row(child, field ? tarn_field_find(field, child->id) : NULL,
                     tarn_column_child(value, child->id), kind, err);
    }
    column->length += rc == TARN_OK;
    return rc;
}

tarn_status tarn_column_add_default(tarn_column *column, const tarn_field *field, tarn_default_kind kind,
                                    tarn_error *err)
{
    return add_row(column, field, NULL, kind, err);
}

static bool copy_buf(const tarn_buf *from, tarn_buf *to)
{
    return from->size == 0 || tarn_buf_add(to, tarn_buf_bytes(from));
}

/* Not a gather, since a default keeps its type when its field's changes. */
static bool copy_column(const tarn_column *from, tarn_column *to)
{
    *to = (tarn_column){.id = from->id, .type = from->type, .width = from->width, .length = from->length};
    bool ok = copy_buf(&from->validity, &to->validity) && copy_buf(&from->values, &to->values) &&
              copy_buf(&from->offsets, &to->offsets) &&
              (!from->child_count || (to->children = tarn_alloc(from->child_count, sizeof *to)));
    for (size_t i = 0; ok && i < from->child_count; i++)
        ok = copy_column(&from->children[i], &to->children[to->child_count++]);
    return ok;
}

bool tarn_field_copy_defaults(const tarn_field *from, tarn_field *to)
{
    for (size_t kind = 0; kind < TARN_DEFAULT_KIND_COUNT; kind++)
        if (from->defaults[kind] && !((to->defaults[kind] = tarn_alloc(1, sizeof(tarn_column))) &&
                                      copy_column(from->defaults[kind], to->defaults[kind])))
            return false;
    return true;
}

void tarn_field_clear_defaults(tarn_field *field)
{
    for (size_t kind = 0; kind < TARN_DEFAULT_KIND_COUNT; kind++) {
        if (field->defaults[kind])
            tarn_column_dispose(field->defaults[kind]);
        tarn_free(field->defaults[kind]);
        field->defaults[kind] = NULL;
    }
}

static bool same_bytes(const tarn_buf *a, const tarn_buf *b)
{
    return tarn_bytes_equal(tarn_buf_bytes(a), tarn_buf_bytes(b));
}

/* A default keeps its shape when its field's changes. Where the two differ in that, there is no telling, and
 * the fields' own types say whether anything has changed. */
static bool same_rows(const tarn_column *a, const tarn_column *b)
{
    if (!b || a->type.kind != b->type.kind)
        return true;
    for (size_t i = 0; i < a->child_count; i++)
        if (!same_rows(&a->children[i], tarn_column_child(b, a->children[i].id)))
            return false;
    return same_bytes(&a->validity, &b->validity) && same_bytes(&a->values, &b->values) &&
           same_bytes(&a->offsets, &b->offsets);
}

bool tarn_field_same_defaults(const tarn_field *a, const tarn_field *b)
{
    for (size_t kind = 0; kind < TARN_DEFAULT_KIND_COUNT; kind++)
        if (a->defaults[kind] && b->defaults[kind] ? !same_rows(a->defaults[kind], b->defaults[kind])
                                                   : a->defaults[kind] != b->defaults[kind])
            return false;
    return true;
}
