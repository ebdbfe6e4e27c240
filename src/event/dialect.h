/* The kinds of message that tarn reads. */
#pragma once

#include "base/core.h"

typedef enum tarn_dialect {
    TARN_PLAIN_JSON,
    TARN_CANAL,
    TARN_DEBEZIUM,
    TARN_MAXWELL,
    TARN_FLAT_DEBEZIUM,
} tarn_dialect;

/* As --decode spells it. */
const char *tarn_dialect_name(tarn_dialect dialect);
/* What a message looks like, for a hint. */
tarn_dialect tarn_dialect_guess(tarn_bytes message);
