/* The kinds of message that tarn reads. */
#pragma once

typedef enum tarn_dialect {
    TARN_PLAIN_JSON,
    TARN_CANAL,
    TARN_DEBEZIUM,
    TARN_MAXWELL,
} tarn_dialect;
