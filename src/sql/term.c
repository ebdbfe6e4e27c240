#include "sql/term.h"

#include "sql/function.h"
#include "sql/types.h"

const tarn_field tarn_void_type = {.type.kind = TARN_STRING, .typing = TARN_PLACEHOLDER};

const tarn_field *tarn_plain_type(tarn_kind kind)
{
#define PLAIN(name) [name] = {.type.kind = (name) }
    static const tarn_field types[] = {PLAIN(TARN_BOOLEAN), PLAIN(TARN_INT),       PLAIN(TARN_LONG),
                                       PLAIN(TARN_FLOAT),   PLAIN(TARN_DOUBLE),    PLAIN(TARN_DATE),
                                       PLAIN(TARN_TIME),    PLAIN(TARN_TIMESTAMP), PLAIN(TARN_TIMESTAMPTZ),
                                       PLAIN(TARN_STRING),  PLAIN(TARN_UUID),      PLAIN(TARN_BINARY)};
    TARN_ASSERT(kind <= TARN_BINARY && types[kind].type.kind == kind);
    return &types[kind];
}

const tarn_field *tarn_sized_type(tarn_typist *t, tarn_type type)
{
    if (type.kind != TARN_DECIMAL && type.kind != TARN_FIXED)
        return tarn_plain_type(type.kind);
    tarn_field *field = tarn_parser_alloc(t->p, 1, sizeof *field);
    if (field)
        field->type = type;
    return field ? field : &tarn_void_type;
}

const tarn_field *tarn_nested_type(tarn_typist *t, tarn_kind kind, const tarn_field *const *children,
                                   const char *const *names, size_t count)
{
    tarn_field *fields = tarn_parser_alloc(t->p, count + 1, sizeof *fields);
    if (!fields)
        return &tarn_void_type;
    fields[0] = (tarn_field){.type.kind = kind, .children = fields + 1, .child_count = count};
    for (size_t i = 0; i < count; i++) {
        const char *name = names ? names[i] : kind == TARN_LIST ? "element" : i == 0 ? "key" : "value";
        fields[i + 1] = (tarn_field){.name = (char *)name,
                                     .required = kind == TARN_MAP && i == 0,
                                     .type = children[i]->type,
                                     .typing = children[i]->typing,
                                     .children = children[i]->children,
                                     .child_count = children[i]->child_count};
    }
    return fields;
}

bool tarn_same_type(const tarn_field *a, const tarn_field *b)
{
    if (!tarn_type_equal(a->type, b->type) || tarn_is_void(a) != tarn_is_void(b) ||
        a->child_count != b->child_count)
        return false;
    for (size_t i = 0; i < a->child_count; i++)
        if (!tarn_same_type(&a->children[i], &b->children[i]))
            return false;
    return true;
}

const char *tarn_type_text_of(tarn_typist *t, const tarn_field *type)
{
    tarn_buf text = {0};
    tarn_sql_spell_type(type, &text);
    tarn_bytes kept = tarn_parser_keep(t->p, &text);
    tarn_buf_dispose(&text);
    return tarn_is_void(type) ? "void" : (const char *)kept.data;
}

tarn_term *tarn_term_new(tarn_typist *t, tarn_term_kind kind, const tarn_field *type)
{
    tarn_term *term = tarn_parser_alloc(t->p, 1, sizeof *term);
    term = term ? term : &t->spare;
    *term = (tarn_term){.value = {.type = type->type, .null = true},
                        .kind = term == &t->spare ? TARN_TERM_CONSTANT : kind,
                        .type = type,
                        .weight = 1,
                        .sql = "",
                        .place = t->place};
    return term;
}

tarn_term *tarn_term_constant(tarn_typist *t, const tarn_field *type, tarn_value value)
{
    type = type ? type : tarn_sized_type(t, value.type);
    tarn_term *term = tarn_term_new(t, TARN_TERM_CONSTANT, type);
    term->value = value;
    term->value.type = type->type;
    return term;
}

tarn_term *tarn_term_null(tarn_typist *t)
{
    return tarn_term_constant(t, &tarn_void_type, TARN_NULL);
}

tarn_term *tarn_term_true(tarn_typist *t)
{
    return tarn_term_constant(t, NULL, tarn_value_integer(TARN_BOOLEAN, true));
}

tarn_term *tarn_term_string(tarn_typist *t, const char *text)
{
    return tarn_term_constant(t, NULL, tarn_value_bytes(TARN_STRING, tarn_bytes_of(text)));
}

tarn_term *tarn_term_call(tarn_typist *t, const tarn_builtin *function, tarn_term *const *args, size_t count)
{
    tarn_term **copy = tarn_parser_alloc(t->p, count, sizeof *copy);
    tarn_term *call = tarn_term_new(t, TARN_TERM_CALL, &tarn_void_type);
    if (t->p->failed) {
        call->kind = TARN_TERM_CONSTANT;
        return call;
    }
    for (size_t i = 0; i < count; i++)
        copy[i] = args[i];
    call->function = function;
    call->args = copy;
    call->count = count;
    return call;
}

tarn_term *tarn_term_fold(tarn_typist *t, tarn_term *call)
{
    bool is_constant = true;
    for (size_t i = 0; i < call->count; i++) {
        is_constant &= call->args[i]->kind == TARN_TERM_CONSTANT;
        call->weight += call->args[i]->weight;
    }
    if (call->weight > TARN_MAX_TERM_WEIGHT)
        tarn_parser_fail(t->p, t->place, "an expression may have at most %d operations",
                         TARN_MAX_TERM_WEIGHT);
    if (t->p->failed)
        return tarn_term_null(t);
    if (!is_constant)
        return call;
    tarn_evaluation e = {.arena = t->p->arena, .err = &(tarn_error){0}};
    tarn_value value = tarn_evaluate(&e, call);
    tarn_buf_dispose(&e.text);
    if (!e.failed)
        *call = (tarn_term){value, TARN_TERM_CONSTANT, .type = call->type, .weight = 1, .place = call->place};
    return call;
}

void tarn_terms_add(tarn_typist *t, tarn_terms *terms, tarn_term *term)
{
    tarn_term **slot = TARN_PARSER_PUSH(t->p, terms->items, terms->count);
    if (slot)
        *slot = term;
}

bool tarn_term_equal(const tarn_term *a, const tarn_term *b)
{
    if (a == b)
        return true;
    if (a->kind != b->kind || !tarn_same_type(a->type, b->type))
        return false;
    if (a->kind == TARN_TERM_CONSTANT)
        return a->value.null == b->value.null &&
               (a->value.null || tarn_value_compare(&a->value, &b->value) == 0);
    if (a->kind != TARN_TERM_CALL && a->kind != TARN_TERM_AGGREGATE)
        return strcmp(a->sql, b->sql) == 0;
    bool is_equal = a->function == b->function && a->count == b->count && a->is_distinct == b->is_distinct;
    for (size_t i = 0; is_equal && i < a->count; i++)
        is_equal = tarn_term_equal(a->args[i], b->args[i]);
    return is_equal;
}

bool tarn_term_holds(const tarn_term *term, tarn_term_kind kind)
{
    bool holds = term->kind == kind;
    for (size_t i = 0; !holds && i < term->count; i++)
        holds = tarn_term_holds(term->args[i], kind);
    return holds;
}

tarn_value tarn_term_value(tarn_typist *t, const tarn_term *term, const char *what)
{
    for (tarn_term_kind kind = TARN_TERM_COLUMN; kind <= TARN_TERM_SUBQUERY; kind++)
        if (tarn_term_holds(term, kind))
            tarn_parser_fail(t->p, t->place, "%s must be a constant", what);
    if (t->p->failed)
        return TARN_NULL;
    tarn_evaluation e = {.arena = t->p->arena, .err = t->p->err};
    tarn_value value = tarn_evaluate(&e, term);
    tarn_buf_dispose(&e.text);
    return tarn_parser_check(t->p, e.failed ? tarn_error_status(e.err) : TARN_OK) ? value : TARN_NULL;
}

static tarn_value apply(tarn_evaluation *e, const tarn_term *call)
{
    tarn_value few[4];
    if (call->function->nulls == TARN_LAZY)
        return call->function->evaluate(e, call, NULL);
    tarn_value *args = call->count <= TARN_COUNT(few) ? few : tarn_evaluation_values(e, call->count);
    for (size_t i = 0; args && i < call->count; i++) {
        args[i] = tarn_evaluate(e, call->args[i]);
        if (args[i].null && call->function->nulls == TARN_STRICT)
            return TARN_NULL;
    }
    return e->failed ? TARN_NULL : call->function->evaluate(e, call, args);
}

tarn_value tarn_evaluate(tarn_evaluation *e, const tarn_term *term)
{
    if (term->kind != TARN_TERM_CALL)
        return term->value;
    tarn_value value = apply(e, term);
    value.type = term->type->type;
    return value;
}

int tarn_sql_compare(const tarn_value *a, const tarn_value *b)
{
    return tarn_kind_is_real(a->type.kind) && a->real == b->real ? 0 : tarn_value_compare(a, b);
}
