#include "sql/coercion.h"

#include "base/utf8.h"
#include "sql/decimal.h"

/* Spark sees a uuid as a string. */
static bool is_text(tarn_kind kind)
{
    return kind == TARN_STRING || kind == TARN_UUID;
}

static bool can_cast_primitive(tarn_kind from, tarn_kind to, tarn_cast_mode mode)
{
    bool is_asked = mode == TARN_EXPLICIT || mode == TARN_TRY;
    if (from == to || to == TARN_STRING || (tarn_kind_is_binary(from) && tarn_kind_is_binary(to)) ||
        (tarn_kind_is_number(from) && tarn_kind_is_number(to)) ||
        (tarn_kind_is_moment(from) && tarn_kind_is_moment(to)))
        return true;
    /* Spark stores no string in a column of dates, but people type them so. */
    if (from == TARN_STRING)
        return is_asked ||
               (mode == TARN_IMPLICIT ? to != TARN_BOOLEAN : to > TARN_DECIMAL && !tarn_kind_is_binary(to));
    return is_asked &&
           ((from <= TARN_DECIMAL && to <= TARN_DECIMAL) ||
            (from == TARN_TIMESTAMPTZ && (to == TARN_INT || to == TARN_LONG || to == TARN_DOUBLE)) ||
            (tarn_kind_is_integer(from) && to == TARN_TIMESTAMPTZ));
}

bool tarn_can_cast(const tarn_field *from, const tarn_field *to, tarn_cast_mode mode)
{
    if (tarn_is_void(from))
        return true;
    if (!tarn_type_is_nested(from->type) && !tarn_type_is_nested(to->type))
        return can_cast_primitive(from->type.kind, to->type.kind, mode);
    if (to->type.kind == TARN_STRING)
        return mode == TARN_EXPLICIT || mode == TARN_TRY;
    bool can = from->type.kind == to->type.kind && from->child_count == to->child_count;
    for (size_t i = 0; can && i < from->child_count; i++)
        can = tarn_can_cast(&from->children[i], &to->children[i], mode);
    return can;
}

static tarn_type as_decimal(tarn_type type)
{
    return type.kind == TARN_DECIMAL ? type : (tarn_type){TARN_DECIMAL, type.kind == TARN_INT ? 10 : 20, 0};
}

tarn_type tarn_decimal_type_of(const tarn_term *term)
{
    if (term->is_literal && !term->value.null && tarn_term_kind_of(term) != TARN_DECIMAL)
        return (tarn_type){TARN_DECIMAL, tarn_decimal_digits(term->value.integer), 0};
    return as_decimal(term->type->type);
}

static const tarn_field *wider_number(tarn_typist *t, tarn_type a, tarn_type b)
{
    if (a.kind != TARN_DECIMAL && b.kind != TARN_DECIMAL)
        return tarn_plain_type(TARN_MAX(a.kind, b.kind));
    if (tarn_kind_is_real(a.kind) || tarn_kind_is_real(b.kind))
        return tarn_plain_type(TARN_DOUBLE);
    a = as_decimal(a);
    b = as_decimal(b);
    int32_t scale = TARN_MAX(a.scale, b.scale),
            whole = TARN_MAX(a.precision - a.scale, b.precision - b.scale);
    return tarn_sized_type(t, (tarn_type){TARN_DECIMAL, TARN_MIN(whole + scale, TARN_MAX_PRECISION), scale});
}

static const tarn_field *wider_nested(tarn_typist *t, const tarn_field *a, const tarn_field *b, bool to_text)
{
    if (a->type.kind != b->type.kind || a->child_count != b->child_count)
        return NULL;
    const tarn_field **children = tarn_parser_alloc(t->p, a->child_count, sizeof *children);
    const char **names = tarn_parser_alloc(t->p, a->child_count, sizeof *names);
    for (size_t i = 0; i < a->child_count; i++) {
        if (!children || !names ||
            !tarn_utf8_same_name(tarn_bytes_of(a->children[i].name), tarn_bytes_of(b->children[i].name)) ||
            !(children[i] = tarn_wider_type(t, &a->children[i], &b->children[i], to_text)))
            return NULL;
        names[i] = a->children[i].name;
    }
    return tarn_nested_type(t, a->type.kind, children, names, a->child_count);
}

const tarn_field *tarn_wider_type(tarn_typist *t, const tarn_field *a, const tarn_field *b, bool to_text)
{
    tarn_kind low = TARN_MIN(a->type.kind, b->type.kind), high = TARN_MAX(a->type.kind, b->type.kind);
    if (tarn_is_void(a) || tarn_is_void(b))
        return tarn_is_void(a) ? b : a;
    if (high >= TARN_STRUCT)
        return wider_nested(t, a, b, to_text);
    if (tarn_same_type(a, b))
        return a;
    if (tarn_kind_is_number(low) && tarn_kind_is_number(high))
        return wider_number(t, a->type, b->type);
    if (tarn_kind_is_moment(low) && tarn_kind_is_moment(high))
        return tarn_plain_type(high);
    if (tarn_kind_is_binary(low))
        return tarn_plain_type(TARN_BINARY);
    return is_text(high) && (is_text(low) || (to_text && low != TARN_BOOLEAN)) ? tarn_plain_type(TARN_STRING)
                                                                               : NULL;
}

static void refuse_pair(tarn_typist *t, const tarn_field *a, const tarn_field *b)
{
    tarn_parser_fail(t->p, t->place, "%s and %s have no common type; add a CAST", tarn_type_text_of(t, a),
                     tarn_type_text_of(t, b));
}

const tarn_field *tarn_unify(tarn_typist *t, tarn_term **terms, size_t count, size_t step, bool to_text)
{
    const tarn_field *type = &tarn_void_type;
    /* A string may take two types that have no other in common, so it goes first. */
    for (size_t i = 0; to_text && i < count; i += step)
        if (!tarn_is_void(terms[i]->type) && tarn_term_kind_of(terms[i]) == TARN_STRING)
            type = terms[i]->type;
    for (size_t i = 0; i < count && !t->p->failed; i += step) {
        const tarn_field *wider = tarn_wider_type(t, type, terms[i]->type, to_text);
        if (!wider) {
            t->place = terms[i]->kind == TARN_TERM_CONSTANT ? terms[i]->place : t->place;
            refuse_pair(t, type, terms[i]->type);
        }
        type = wider ? wider : type;
    }
    for (size_t i = 0; i < count; i += step)
        terms[i] = tarn_cast(t, terms[i], type, TARN_EXPLICIT);
    return type;
}

/* An integer literal beside a decimal is one of just its digits. */
static void narrow_literal(tarn_typist *t, tarn_term **term, const tarn_term *other)
{
    tarn_kind kind = tarn_term_kind_of(*term);
    if (tarn_kind_is_integer(kind) && tarn_term_kind_of(other) == TARN_DECIMAL)
        *term = tarn_cast(t, *term, tarn_sized_type(t, tarn_decimal_type_of(*term)), TARN_EXPLICIT);
}

/* A string is read as the other side's type, but as a double beside a decimal. */
static void read_string(tarn_typist *t, tarn_term **term, const tarn_term *other)
{
    tarn_kind kind = tarn_term_kind_of(other);
    if (tarn_term_kind_of(*term) != TARN_STRING || tarn_is_void((*term)->type) || is_text(kind) ||
        tarn_type_is_nested(other->type->type))
        return;
    kind = kind == TARN_DECIMAL ? TARN_DOUBLE : kind == TARN_FIXED ? TARN_BINARY : kind;
    *term = tarn_cast(t, *term, tarn_plain_type(kind), TARN_EXPLICIT);
}

void tarn_unify_for_comparison(tarn_typist *t, tarn_term **left, tarn_term **right)
{
    read_string(t, left, *right);
    read_string(t, right, *left);
    narrow_literal(t, left, *right);
    narrow_literal(t, right, *left);
    const tarn_field *type = tarn_wider_type(t, (*left)->type, (*right)->type, false);
    if (!type) {
        refuse_pair(t, (*left)->type, (*right)->type);
        return;
    }
    tarn_check_comparable(t, type);
    *left = tarn_cast(t, *left, type, TARN_EXPLICIT);
    *right = tarn_cast(t, *right, type, TARN_EXPLICIT);
}

void tarn_check_comparable(tarn_typist *t, const tarn_field *type)
{
    if (type->type.kind == TARN_MAP)
        tarn_parser_fail(t->p, t->place, "maps cannot be compared, grouped or sorted");
    for (size_t i = 0; i < type->child_count; i++) {
        if (tarn_kind_is_real(type->children[i].type.kind)) /* Its -0.0 is packed apart from 0.0. */
            tarn_parser_refuse(t->p, t->place, "comparing a struct or an array that holds floats or doubles");
        tarn_check_comparable(t, &type->children[i]);
    }
}
