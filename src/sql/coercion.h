/* Which types convert to which, and the type in which unlike ones meet: Spark 3's rules with ANSI mode off.
 */
#pragma once

#include "sql/term.h"

typedef enum tarn_cast_mode {
    TARN_EXPLICIT, /* CAST: text that is no such value gives null. */
    TARN_TRY,      /* TRY_CAST: so does a value that does not fit. */
    TARN_IMPLICIT, /* To what a function takes. Fewer types may, and they convert as in CAST. */
    TARN_ASSIGN,   /* Into a column. Fewer types may, and nothing turns into null. */
} tarn_cast_mode;

bool tarn_can_cast(const tarn_field *from, const tarn_field *to, tarn_cast_mode mode);
tarn_term *tarn_cast(tarn_typist *t, tarn_term *term, const tarn_field *to, tarn_cast_mode mode);
/* What a cast does to one value. */
tarn_value tarn_coerce(tarn_evaluation *e, const tarn_field *from, tarn_value value, const tarn_field *to,
                       tarn_cast_mode mode);

/* The decimal that holds an exact number's values. That of a literal has just its digits. */
tarn_type tarn_decimal_type_of(const tarn_term *term);
/* The type that takes both, or NULL. With `to_text`, a string wins over other primitive types. */
const tarn_field *tarn_wider_type(tarn_typist *t, const tarn_field *a, const tarn_field *b, bool to_text);
/* Converts every `step`th of the terms to the type that takes them all, and returns it. */
const tarn_field *tarn_unify(tarn_typist *t, tarn_term **terms, size_t count, size_t step, bool to_text);
/* Converts two terms to the type in which they are compared. */
void tarn_unify_for_comparison(tarn_typist *t, tarn_term **left, tarn_term **right);
/* Fails the parser for a type whose values cannot be compared, grouped or sorted. */
void tarn_check_comparable(tarn_typist *t, const tarn_field *type);
