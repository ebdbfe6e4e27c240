#include "sql/function.h"

#include "sql/coercion.h"

/* The first of its names, without the mark of an operator. */
#define SHOW_NAME(function)                                                                                  \
    (int)strcspn((function)->names, strchr((function)->names, '!') ? "!" : " "), (function)->names

static bool has_name(const tarn_builtin *function, const char *name)
{
    if (strchr(function->names, '!'))
        return strcmp(function->names, name) == 0;
    for (const char *at = function->names; *at; at += *at == ' ') {
        size_t size = strcspn(at, " ");
        if (tarn_bytes_is(tarn_bytes_over(at, size), name))
            return true;
        at += size;
    }
    return false;
}

const tarn_builtin *tarn_builtin_in(const tarn_builtin *table, const char *name)
{
    for (; table->names; table++)
        if (has_name(table, name))
            return table;
    return NULL;
}

static const tarn_builtin *find_builtin(const char *name)
{
    static const tarn_builtin *const tables[] = {
        tarn_logic_functions, tarn_number_functions,  tarn_text_functions,   tarn_search_functions,
        tarn_time_functions,  tarn_pattern_functions, tarn_nested_functions, tarn_cast_functions};
    const tarn_builtin *found = NULL;
    for (size_t i = 0; !found && i < TARN_COUNT(tables); i++)
        found = tarn_builtin_in(tables[i], name);
    return found;
}

bool tarn_term_calls(const tarn_term *term, const char *name)
{
    return term->kind == TARN_TERM_CALL && has_name(term->function, name);
}

tarn_term *tarn_refuse_arguments(tarn_typist *t, tarn_term *call)
{
    tarn_buf types = {0};
    for (size_t i = 0; i < call->count; i++)
        tarn_buf_printf(&types, "%s%s", i > 0 ? ", " : "", tarn_type_text_of(t, call->args[i]->type));
    tarn_parser_fail(t->p, t->place, "%.*s does not take (%s)", SHOW_NAME(call->function),
                     tarn_buf_string(&types));
    tarn_buf_dispose(&types);
    return call;
}

/* The type that an argument of that kind takes for a parameter's letter, or NULL if it has it. */
static const tarn_field *wanted_type(char letter, tarn_kind kind)
{
    static const char letters[] = "bildsxDtn";
    static const tarn_kind kinds[] = {TARN_BOOLEAN, TARN_INT,  TARN_LONG,        TARN_DOUBLE, TARN_STRING,
                                      TARN_BINARY,  TARN_DATE, TARN_TIMESTAMPTZ, TARN_DOUBLE};
    if (letter == 'a' || (letter == 'n' && tarn_kind_is_number(kind)) ||
        (letter == 't' && kind == TARN_TIMESTAMP))
        return NULL;
    return tarn_plain_type(kinds[strchr(letters, letter) - letters]);
}

static bool convert_arguments(tarn_typist *t, tarn_term *call)
{
    const char *next = call->function->parameters;
    bool is_optional = false;
    for (size_t i = 0; i < call->count; i++) {
        is_optional |= *next == '|';
        next += *next == '|';
        if (*next == '\0')
            return false;
        const tarn_field *type = wanted_type(next[-(*next == '*')], tarn_term_kind_of(call->args[i]));
        if (type && !tarn_can_cast(call->args[i]->type, type, TARN_IMPLICIT))
            return false;
        if (type)
            call->args[i] = tarn_cast(t, call->args[i], type, TARN_IMPLICIT);
        next += *next != '*';
    }
    return is_optional || strchr("|*", *next);
}

tarn_term *tarn_builtin_bind(tarn_typist *t, const tarn_builtin *function, tarn_term *const *args,
                             size_t count)
{
    tarn_term *call = tarn_term_call(t, function, args, count);
    if (t->p->failed)
        return call;
    if (!convert_arguments(t, call))
        return tarn_refuse_arguments(t, tarn_term_call(t, function, args, count));
    call->type = tarn_plain_type(function->result);
    return function->resolve && !t->p->failed ? function->resolve(t, call) : call;
}

tarn_term *tarn_apply(tarn_typist *t, const char *name, tarn_term *const *args, size_t count)
{
    const tarn_builtin *function = find_builtin(name);
    if (!function) {
        tarn_parser_fail(t->p, t->place,
                         "the function %.80s is unknown or not supported; docs/sql.md lists those that are",
                         name);
        return tarn_term_null(t);
    }
    tarn_term *call = tarn_builtin_bind(t, function, args, count);
    bool is_fresh = call->kind == TARN_TERM_CALL && call->weight == 1;
    return is_fresh || t->p->failed ? tarn_term_fold(t, call) : call;
}

tarn_value tarn_overflow(tarn_evaluation *e, const tarn_term *call)
{
    return tarn_evaluation_fail(e, "overflow: the result of %.*s does not fit %s", SHOW_NAME(call->function),
                                tarn_type_name(call->type->type).text);
}

tarn_value tarn_checked_result(tarn_evaluation *e, const tarn_term *call, tarn_int128 integer)
{
    tarn_kind kind = tarn_term_kind_of(call);
    int64_t kept = kind == TARN_INT || kind == TARN_DATE ? (int32_t)integer : (int64_t)integer;
    return kept == integer ? tarn_integer_result(kept) : tarn_overflow(e, call);
}
