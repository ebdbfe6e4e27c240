/* The functions and operators that a statement may use. Each family has a table of its own. */
#pragma once

#include "sql/term.h"

typedef enum tarn_null_policy {
    TARN_STRICT,      /* A null argument makes the result null. */
    TARN_TAKES_NULLS, /* The function looks for itself. */
    TARN_LAZY,        /* It gets no values, and evaluates the arguments that it needs. */
} tarn_null_policy;

struct tarn_builtin {
    const char *names; /* With spaces between them, unless it is an operator's. */
    /* A letter for each argument, which is converted to that: b boolean, i int, l bigint, d double, s string,
     * x binary, D date, t either timestamp, n any number, a anything. Those after a | are optional, and a *
     * at the end repeats the last. */
    const char *parameters;
    /* The result's type is filled in for the caller. */
    tarn_value (*evaluate)(tarn_evaluation *e, const tarn_term *call, const tarn_value *args);
    tarn_kind result;
    /* May be NULL. Converts the arguments further, and gives the call a type in place of `result`. Returns
     * the call, or another term that does its job. */
    tarn_term *(*resolve)(tarn_typist *t, tarn_term *call);
    tarn_null_policy nulls;
    int variant; /* Tells apart those that share code. */
};

/* Each ends with a zeroed row. */
extern const tarn_builtin tarn_logic_functions[], tarn_number_functions[], tarn_text_functions[],
    tarn_search_functions[], tarn_time_functions[], tarn_pattern_functions[], tarn_nested_functions[],
    tarn_cast_functions[];

/* NULL if the table has none of that name. */
const tarn_builtin *tarn_builtin_in(const tarn_builtin *table, const char *name);
/* Checks and converts the arguments, and types the call. It is not folded. */
tarn_term *tarn_builtin_bind(tarn_typist *t, const tarn_builtin *function, tarn_term *const *args,
                             size_t count);
/* Calls a function of one row by its name. */
tarn_term *tarn_apply(tarn_typist *t, const char *name, tarn_term *const *args, size_t count);
#define TARN_APPLY(t, name, ...)                                                                             \
    tarn_apply((t), (name), (tarn_term *[]){__VA_ARGS__}, TARN_COUNT(((tarn_term *[]){__VA_ARGS__})))
/* Whether the term calls the function that has this name. */
bool tarn_term_calls(const tarn_term *term, const char *name);
/* Fails the parser, naming the function and its arguments' types. Returns the call. */
tarn_term *tarn_refuse_arguments(tarn_typist *t, tarn_term *call);

static inline tarn_value tarn_integer_result(int64_t integer)
{
    return (tarn_value){.integer = integer};
}

/* In characters. */
int64_t tarn_text_length(tarn_bytes text);
/* The byte at which `sought` first stands, or SIZE_MAX. */
size_t tarn_text_find(tarn_bytes text, tarn_bytes sought);

/* An int or a bigint, as the call's type says. It fails where Spark 3 would wrap around. */
tarn_value tarn_checked_result(tarn_evaluation *e, const tarn_term *call, tarn_int128 integer);
/* The failure for a result that its type cannot hold. */
tarn_value tarn_overflow(tarn_evaluation *e, const tarn_term *call);
