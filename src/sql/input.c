#include "sql/input.h"

#include "sql/function.h"

tarn_scan tarn_input_scan(tarn_parser *p, const tarn_input *input)
{
    tarn_field *columns = tarn_parser_alloc(p, input->field_count + 1, sizeof *columns);
    tarn_predicate *filter = tarn_parser_alloc(p, 1, sizeof *filter);
    if (!columns || !filter)
        return (tarn_scan){0};
    *columns = (tarn_field){.type.kind = TARN_STRUCT, .children = columns + 1};
    for (size_t i = 0; i < input->field_count; i++)
        if (input->used[i])
            columns->children[columns->child_count++] = *input->fields[i];
    *filter = (tarn_predicate){.op = TARN_AND, .operands = input->filters, .count = input->filter_count};
    return (tarn_scan){.view = input->view, .columns = columns, .filter = filter->count > 0 ? filter : NULL};
}

/* Turns a condition into a predicate that means exactly the same, on one input. */
typedef struct translation {
    tarn_typist *t;
    tarn_input *input;
    bool tests_null;
} translation;

/* Whether the cast keeps values apart and in their order. */
static bool is_faithful(tarn_type from, tarn_type to, bool needs_order)
{
    if (from.kind == TARN_UUID)
        return to.kind == TARN_STRING && !needs_order;
    if (from.kind == TARN_DATE || from.kind == TARN_TIMESTAMP || from.kind == TARN_TIMESTAMPTZ)
        return to.kind == TARN_TIMESTAMP || to.kind == TARN_TIMESTAMPTZ;
    if (to.kind == TARN_DECIMAL &&
        (from.kind == TARN_INT || from.kind == TARN_LONG || from.kind == TARN_DECIMAL))
        return to.scale >= from.scale;
    return (from.kind == TARN_INT && to.kind == TARN_DOUBLE) || tarn_type_promotes(from, to);
}

static tarn_input *input_of(const tarn_term *term)
{
    bool is_field = tarn_term_calls(term, ".") && tarn_term_kind_of(term->args[0]) == TARN_STRUCT;
    return is_field ? input_of(term->args[0]) : term->input;
}

/* The stored field that the term is, or a faithful cast of; or NULL. */
static const tarn_field *field_of(translation *self, const tarn_term *term, bool needs_order)
{
    if (tarn_term_calls(term, "cast!") &&
        is_faithful(term->args[0]->type->type, term->type->type, needs_order))
        term = term->args[0];
    tarn_input *input = input_of(term);
    if (!input || !input->table || (self->input && self->input != input) ||
        tarn_type_is_nested(term->type->type))
        return NULL;
    self->input = input;
    return term->type;
}

/* The constant as a value of the field's type, if it is exactly one. */
static bool literal_of(translation *self, const tarn_term *constant, tarn_type type, tarn_value *out)
{
    tarn_buf scratch = {0}, back_scratch = {0};
    if (constant->kind != TARN_TERM_CONSTANT)
        return false;
    *out = constant->value;
    if (type.kind == TARN_DATE && out->type.kind == TARN_TIMESTAMPTZ)
        out->type.kind = TARN_TIMESTAMP;
    bool is_exact = tarn_value_cast(out, type, &scratch);
    if (is_exact && !out->null && type.kind == TARN_UUID && constant->value.type.kind == TARN_STRING) {
        tarn_value back = *out;
        is_exact = tarn_value_cast(&back, constant->value.type, &back_scratch) &&
                   tarn_bytes_equal(back.bytes, constant->value.bytes);
        out->bytes = tarn_parser_keep(self->t->p, &scratch);
    }
    tarn_buf_dispose(&scratch);
    tarn_buf_dispose(&back_scratch);
    return is_exact;
}

static bool translate_test(translation *self, tarn_predicate_op op, const tarn_term *operand,
                           tarn_term *const *constants, size_t count, tarn_predicate *out)
{
    const tarn_field *field = field_of(self, operand, op != TARN_IN && op != TARN_IS_NULL);
    tarn_value *literals = field ? tarn_parser_alloc(self->t->p, count, sizeof *literals) : NULL;
    for (size_t i = 0; literals && i < count; i++)
        if (!literal_of(self, constants[i], field->type, &literals[i]))
            return false;
    if (literals)
        *out = (tarn_predicate){.op = op, .field_id = field->id, .literals = literals, .count = count};
    return literals != NULL;
}

static bool negate(translation *self, tarn_predicate *predicate)
{
    tarn_predicate *operand = tarn_parser_alloc(self->t->p, 1, sizeof *operand);
    if (!operand)
        return false;
    *operand = *predicate;
    *predicate = (tarn_predicate){.op = TARN_NOT, .operands = operand, .count = 1};
    return true;
}

static bool translate_comparison(translation *self, const tarn_term *term, tarn_predicate *out)
{
    static const struct {
        const char *name;
        tarn_predicate_op op, mirrored;
    } comparisons[] = {{"=", TARN_IN, TARN_IN},        {"<>", TARN_IN, TARN_IN},
                       {"<", TARN_LESS, TARN_GREATER}, {"<=", TARN_AT_MOST, TARN_AT_LEAST},
                       {">", TARN_GREATER, TARN_LESS}, {">=", TARN_AT_LEAST, TARN_AT_MOST}};
    for (size_t i = 0; i < TARN_COUNT(comparisons); i++) {
        if (!tarn_term_calls(term, comparisons[i].name))
            continue;
        size_t side = term->args[0]->kind == TARN_TERM_CONSTANT;
        return translate_test(self, side ? comparisons[i].mirrored : comparisons[i].op, term->args[side],
                              &term->args[1 - side], 1, out) &&
               (!tarn_term_calls(term, "<>") || negate(self, out));
    }
    return false;
}

/* Only plain text with one % at its end. */
static bool translate_like(translation *self, const tarn_term *term, tarn_predicate *out)
{
    tarn_term prefix = *term->args[1];
    tarn_bytes *text = &prefix.value.bytes;
    if (term->count > 2 || prefix.kind != TARN_TERM_CONSTANT || prefix.value.null || text->size == 0 ||
        text->data[--text->size] != '%')
        return false;
    for (size_t i = 0; i < text->size; i++)
        if (strchr("%_\\", text->data[i]))
            return false;
    return translate_test(self, TARN_STARTS_WITH, term->args[0], &(tarn_term *){&prefix}, 1, out);
}

static bool translate(translation *self, const tarn_term *term, int depth, tarn_predicate *out)
{
    bool is_and = tarn_term_calls(term, "and!");
    if (depth >= TARN_MAX_PREDICATE_DEPTH - 2)
        return false;
    if (is_and || tarn_term_calls(term, "or!")) {
        tarn_predicate *operands = tarn_parser_alloc(self->t->p, term->count, sizeof *operands);
        for (size_t i = 0; i < term->count; i++)
            if (!operands || !translate(self, term->args[i], depth + 1, &operands[i]))
                return false;
        *out =
            (tarn_predicate){.op = is_and ? TARN_AND : TARN_OR, .operands = operands, .count = term->count};
        return true;
    }
    if (tarn_term_calls(term, "not"))
        return translate(self, term->args[0], depth + 1, out) && negate(self, out);
    if (tarn_term_calls(term, "isnull")) {
        self->tests_null = true;
        return translate_test(self, TARN_IS_NULL, term->args[0], NULL, 0, out);
    }
    if (tarn_term_calls(term, "in!") || tarn_term_calls(term, "startswith"))
        return translate_test(self, tarn_term_calls(term, "in!") ? TARN_IN : TARN_STARTS_WITH, term->args[0],
                              term->args + 1, term->count - 1, out);
    if (tarn_term_calls(term, "like"))
        return translate_like(self, term, out);
    tarn_term *truth = tarn_term_true(self->t);
    return input_of(term) ? translate_test(self, TARN_IN, term, &truth, 1, out)
                          : translate_comparison(self, term, out);
}

void tarn_push_down(tarn_typist *t, const tarn_term *condition, size_t first)
{
    translation self = {.t = t};
    tarn_predicate predicate;
    if (tarn_term_calls(condition, "and!")) {
        for (size_t i = 0; i < condition->count; i++)
            tarn_push_down(t, condition->args[i], first);
        return;
    }
    /* Leaving a row out of an outer join makes nulls in its place, which only a test for null could keep. */
    if (t->p->failed || !translate(&self, condition, 0, &predicate) || !self.input ||
        self.input->number < first || (self.tests_null && self.input->may_be_absent))
        return;
    tarn_predicate *slot = TARN_PARSER_PUSH(t->p, self.input->filters, self.input->filter_count);
    if (slot)
        *slot = predicate;
}
