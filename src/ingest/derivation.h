/* A text column that tarn fills with part of a time: another column's, or the clock's. */
#pragma once

#include "base/arena.h"
#include "model/value.h"

enum {
    TARN_MAX_DERIVATIONS = 8 /* Of one table. */
};

typedef struct tarn_derivation {
    const char *name;
    const char *source;  /* NULL for the clock. */
    const char *pattern; /* Of yyyy, MM, dd, HH, mm and ss, and any characters but letters. */
    int64_t step_us;     /* The time is first rounded down to a multiple of this. Above 0. */
} tarn_derivation;

/* Reads "NAME = date_format(COLUMN, PATTERN)", with now() for the clock and optionally ", 10m" after the
 * pattern. The texts are kept in `arena`. TARN_MISUSE says what is wrong. */
TARN_NODISCARD tarn_status tarn_derivation_parse(const char *text, tarn_arena *arena, tarn_derivation *out,
                                                 tarn_error *err);
/* The wall clock that a date, a timestamp or their text shows, whatever offset follows it. False for any
 * other value. */
bool tarn_wall_clock_of(const tarn_value *value, int64_t *out_us);
/* The same for the present, in the process's zone. */
int64_t tarn_wall_clock_now_us(void);
void tarn_derivation_format(const tarn_derivation *derivation, int64_t wall_us, tarn_buf *out);
