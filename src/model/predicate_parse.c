/* Parses a SQL condition and binds it to a schema, by recursive descent:
 *
 *     any     = all {OR all}
 *     all     = factor {AND factor}
 *     factor  = NOT factor | "(" any ")" | column [test]          a column alone is a boolean one
 *     test    = comparison literal | IS [NOT] NULL | [NOT] IN "(" literal {"," literal} ")"
 *             | [NOT] BETWEEN literal AND literal | [NOT] LIKE 'prefix%'
 *     literal = NULL | TRUE | FALSE | number | [DATE | TIME | TIMESTAMP | X] 'text'
 */
#include "model/predicate.h"
#include "model/predicate_lexer.h"

typedef struct parser {
    const char *source;
    tarn_token token;
    const tarn_field *root;
    tarn_arena *arena;
    size_t depth;
    tarn_buf text, scratch;
    tarn_error *err;
} parser;

typedef tarn_status (*rule_fn)(parser *self, tarn_predicate *out);

static void advance(parser *self)
{
    self->token = tarn_token_after(self->token);
}

static bool accept(parser *self, const char *text)
{
    bool found = tarn_token_is(self->token, text);
    if (found)
        advance(self);
    return found;
}

/* Adds the place of the current token to the error. */
static tarn_status point(parser *self)
{
    if (self->token.kind == TARN_TOKEN_END)
        return tarn_wrap(self->err, "at the end");
    size_t place = 1;
    for (const char *at = self->source; at < self->token.start; at++)
        place += (*at & 0xC0) != 0x80;
    return tarn_wrap(self->err, "at character %zu (%.*s)", place,
                     TARN_SHOW(tarn_bytes_over(self->token.start, self->token.size)));
}

static tarn_status expected(parser *self, const char *what)
{
    if (self->token.kind == TARN_TOKEN_UNCLOSED)
        tarn_error_set(self->err, TARN_MISUSE, "the quote is not closed");
    else if (tarn_token_is(self->token, "\""))
        tarn_error_set(self->err, TARN_MISUSE, "write text in 'single quotes', and a name in `backticks`");
    else
        tarn_error_set(self->err, TARN_MISUSE, "expected %s", what);
    return point(self);
}

static tarn_status expect(parser *self, const char *text)
{
    return accept(self, text) ? TARN_OK : expected(self, text);
}

/* Copies into the arena. NULL if memory ran out. */
static void *keep(parser *self, const void *items, size_t size)
{
    void *copy = tarn_arena_alloc(self->arena, size, 1);
    return copy && size ? memcpy(copy, items, size) : copy;
}

static tarn_status combine(parser *self, tarn_predicate_op op, const tarn_predicate *operands, size_t count,
                           tarn_predicate *out)
{
    const tarn_predicate *kept = keep(self, operands, count * sizeof *operands);
    *out = (tarn_predicate){.op = op, .operands = kept, .count = count};
    return tarn_allocated(kept != NULL, self->err);
}

static tarn_status negate(parser *self, tarn_predicate *predicate)
{
    return combine(self, TARN_NOT, predicate, 1, predicate);
}

static tarn_status parse_column(parser *self, const tarn_field **out)
{
    const tarn_field *parent = self->root;
    do {
        if (self->token.kind != TARN_TOKEN_WORD && self->token.kind != TARN_TOKEN_NAME)
            return expected(self, "a column");
        tarn_token_text(self->token, &self->text);
        if (self->text.failed)
            return tarn_nomem(self->err);
        if (!(*out = tarn_field_child(parent, tarn_buf_bytes(&self->text)))) {
            tarn_buf_clear(&self->text);
            tarn_field_list_names(parent, &self->text);
            tarn_error_set(self->err, TARN_MISUSE, "no such column among %s", tarn_buf_string(&self->text));
            return point(self);
        }
        advance(self);
        parent = *out;
    } while (parent->type.kind == TARN_STRUCT && accept(self, "."));
    return TARN_OK;
}

/* Takes `word` if a string follows it, as in DATE '2024-05-06'. */
static bool accept_prefix(parser *self, const char *word)
{
    return tarn_token_after(self->token).kind == TARN_TOKEN_STRING && accept(self, word);
}

/* Whether the current token is a literal that a column of this kind can be compared with. */
static bool suits(const parser *self, tarn_kind kind)
{
    if (self->token.kind == TARN_TOKEN_NUMBER)
        return kind >= TARN_INT && kind <= TARN_DECIMAL;
    if (tarn_token_is(self->token, "true") || tarn_token_is(self->token, "false"))
        return kind == TARN_BOOLEAN;
    return self->token.kind == TARN_TOKEN_STRING;
}

static bool convert(parser *self, tarn_type type, bool is_hex, tarn_value *out)
{
    tarn_bytes text = tarn_buf_bytes(&self->text);
    if (type.kind == TARN_BOOLEAN && self->token.kind == TARN_TOKEN_WORD) {
        *out = tarn_value_integer(TARN_BOOLEAN, tarn_token_is(self->token, "true"));
        return true;
    }
    if ((type.kind == TARN_BINARY || type.kind == TARN_FIXED) && !is_hex) {
        *out = (tarn_value){.type = type, .bytes = text};
        return type.kind == TARN_BINARY || text.size == tarn_type_width(type);
    }
    return tarn_value_parse(text, type, &self->scratch, out);
}

static tarn_status parse_literal(parser *self, const tarn_field *field, tarn_value *out)
{
    tarn_kind kind = field->type.kind;
    if (accept(self, "null")) {
        *out = (tarn_value){.type = field->type, .null = true};
        return TARN_OK;
    }
    bool is_hex = (kind == TARN_BINARY || kind == TARN_FIXED) && accept_prefix(self, "x");
    if (kind >= TARN_DATE && kind <= TARN_TIMESTAMPTZ && !accept_prefix(self, "date") &&
        !accept_prefix(self, "time"))
        accept_prefix(self, "timestamp");
    if (!suits(self, kind))
        return expected(self, kind == TARN_BOOLEAN   ? "TRUE or FALSE"
                              : kind <= TARN_DECIMAL ? "a number"
                                                     : "a value in 'single quotes'");
    tarn_token_text(self->token, &self->text);
    bool exact = !self->text.failed && convert(self, field->type, is_hex, out);
    if (self->text.failed || self->scratch.failed)
        return tarn_nomem(self->err);
    if (!exact) {
        tarn_error_set(self->err, TARN_MISUSE, "%s has the type %s, which has no such value", field->name,
                       tarn_type_name(field->type).text);
        return point(self);
    }
    advance(self);
    if (kind >= TARN_STRING && !(out->bytes.data = keep(self, out->bytes.data, out->bytes.size)))
        return tarn_nomem(self->err);
    return TARN_OK;
}

static tarn_status make_test(parser *self, tarn_predicate_op op, const tarn_field *field,
                             const void *literals, size_t count, tarn_predicate *out)
{
    const tarn_value *kept = keep(self, literals, count * sizeof *kept);
    *out = (tarn_predicate){.op = op, .field_id = field->id, .literals = kept, .count = count};
    return tarn_allocated(kept != NULL, self->err);
}

static tarn_status parse_comparison(parser *self, tarn_predicate_op op, const tarn_field *field,
                                    tarn_predicate *out)
{
    tarn_value literal;
    tarn_status rc = parse_literal(self, field, &literal);
    return rc == TARN_OK ? make_test(self, op, field, &literal, 1, out) : rc;
}

static tarn_status parse_in(parser *self, const tarn_field *field, tarn_predicate *out)
{
    tarn_buf literals = {0};
    tarn_status rc = expect(self, "(");
    for (bool more = true; rc == TARN_OK && more; more = accept(self, ",")) {
        tarn_value literal;
        if ((rc = parse_literal(self, field, &literal)) == TARN_OK)
            rc = tarn_allocated(tarn_buf_append(&literals, &literal, sizeof literal), self->err);
    }
    if (rc == TARN_OK)
        rc = expect(self, ")");
    if (rc == TARN_OK)
        rc = make_test(self, TARN_IN, field, literals.data, literals.size / sizeof(tarn_value), out);
    tarn_buf_dispose(&literals);
    return rc;
}

static tarn_status parse_between(parser *self, const tarn_field *field, tarn_predicate *out)
{
    tarn_predicate bounds[2];
    tarn_status rc = parse_comparison(self, TARN_AT_LEAST, field, &bounds[0]);
    if (rc == TARN_OK)
        rc = expect(self, "AND");
    if (rc == TARN_OK)
        rc = parse_comparison(self, TARN_AT_MOST, field, &bounds[1]);
    return rc == TARN_OK ? combine(self, TARN_AND, bounds, 2, out) : rc;
}

static tarn_status parse_like(parser *self, const tarn_field *field, tarn_predicate *out)
{
    tarn_token_text(self->token, &self->text);
    const char *pattern = tarn_buf_string(&self->text);
    size_t size = strcspn(pattern, "%_\\");
    if (self->text.failed)
        return tarn_nomem(self->err);
    if (self->token.kind != TARN_TOKEN_STRING || strcmp(pattern + size, "%") != 0)
        return expected(self, "a pattern like 'abc%', with no other % and no _ or \\");
    tarn_value prefix = tarn_value_bytes(TARN_STRING, tarn_bytes_over(keep(self, pattern, size), size));
    advance(self);
    return prefix.bytes.data ? make_test(self, TARN_STARTS_WITH, field, &prefix, 1, out)
                             : tarn_nomem(self->err);
}

/* Parses the test without its negation, which it reports in `negated`. */
static tarn_status parse_test(parser *self, const tarn_field *field, bool *negated, tarn_predicate *out)
{
    static const struct {
        const char *symbol;
        tarn_predicate_op op;
        bool negated;
    } comparisons[] = {
        {"=", TARN_IN, false},      {"==", TARN_IN, false},       {"!=", TARN_IN, true},
        {"<>", TARN_IN, true},      {"<", TARN_LESS, false},      {"<=", TARN_AT_MOST, false},
        {">", TARN_GREATER, false}, {">=", TARN_AT_LEAST, false},
    };
    if (accept(self, "is")) {
        *negated = accept(self, "not");
        *out = (tarn_predicate){.op = TARN_IS_NULL, .field_id = field->id};
        return expect(self, "NULL");
    }
    if (tarn_type_is_nested(field->type))
        return expected(self, "IS NULL or IS NOT NULL, since a struct, list or map cannot be compared");
    for (size_t i = 0; i < TARN_COUNT(comparisons); i++) {
        if (accept(self, comparisons[i].symbol)) {
            *negated = comparisons[i].negated;
            return parse_comparison(self, comparisons[i].op, field, out);
        }
    }
    *negated = accept(self, "not");
    if (accept(self, "in"))
        return parse_in(self, field, out);
    if (accept(self, "between"))
        return parse_between(self, field, out);
    if (field->type.kind == TARN_STRING && accept(self, "like"))
        return parse_like(self, field, out);
    if (*negated || field->type.kind != TARN_BOOLEAN)
        return expected(self, *negated ? "IN or BETWEEN" : "=, !=, <, <=, >, >=, IS, IN or BETWEEN");
    tarn_value yes = tarn_value_integer(TARN_BOOLEAN, 1);
    return make_test(self, TARN_IN, field, &yes, 1, out);
}

static tarn_status parse_any(parser *self, tarn_predicate *out);

static tarn_status parse_factor(parser *self, tarn_predicate *out)
{
    if (self->depth > TARN_MAX_PREDICATE_DEPTH) {
        tarn_error_set(self->err, TARN_MISUSE, "the condition nests deeper than %d",
                       TARN_MAX_PREDICATE_DEPTH);
        return point(self);
    }
    const tarn_field *field = NULL;
    bool negated = accept(self, "not");
    tarn_status rc;
    self->depth++;
    if (negated) {
        rc = parse_factor(self, out);
    } else if (accept(self, "(")) {
        if ((rc = parse_any(self, out)) == TARN_OK)
            rc = expect(self, ")");
    } else if ((rc = parse_column(self, &field)) == TARN_OK) {
        TARN_ASSERT(field);
        rc = parse_test(self, field, &negated, out);
    }
    self->depth--;
    return rc == TARN_OK && negated ? negate(self, out) : rc;
}

/* One node holds the whole chain, so that a long chain makes no deep tree. */
static tarn_status parse_chain(parser *self, tarn_predicate_op op, rule_fn parse_operand, tarn_predicate *out)
{
    tarn_buf operands = {0};
    tarn_status rc;
    do {
        if ((rc = parse_operand(self, out)) == TARN_OK)
            rc = tarn_allocated(tarn_buf_append(&operands, out, sizeof *out), self->err);
    } while (rc == TARN_OK && accept(self, op == TARN_AND ? "and" : "or"));
    if (rc == TARN_OK && operands.size > sizeof *out)
        rc = combine(self, op, (const void *)operands.data, operands.size / sizeof *out, out);
    tarn_buf_dispose(&operands);
    return rc;
}

static tarn_status parse_all(parser *self, tarn_predicate *out)
{
    return parse_chain(self, TARN_AND, parse_factor, out);
}

static tarn_status parse_any(parser *self, tarn_predicate *out)
{
    return parse_chain(self, TARN_OR, parse_all, out);
}

tarn_status tarn_predicate_parse(const char *text, const tarn_field *root, tarn_arena *arena,
                                 tarn_predicate *out, tarn_error *err)
{
    parser self = {.source = text, .token = tarn_token_first(text), .root = root, .arena = arena, .err = err};
    tarn_status rc = parse_any(&self, out);
    if (rc == TARN_OK && self.token.kind != TARN_TOKEN_END)
        rc = expected(&self, "AND, OR or the end");
    tarn_buf_dispose(&self.text);
    tarn_buf_dispose(&self.scratch);
    return rc;
}
