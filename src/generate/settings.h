/* What `tarn generate` is asked to do. All is borrowed. */
#pragma once

#include "base/strings.h"

typedef enum tarn_generated_kind {
    TARN_NO_STREAM,
    TARN_LOG_STREAM,
    TARN_CANAL_STREAM,
    TARN_DEBEZIUM_STREAM,
} tarn_generated_kind;

#define TARN_ENDLESS INT64_C(-1)

typedef struct tarn_generate_settings {
    const char *simulation; /* The path of its file, or NULL for the built-in stream `kind`. */
    tarn_generated_kind kind;
    const char *to; /* NULL for the simulation's producers, or else the caller's output. */
    int64_t count;  /* Or TARN_ENDLESS. */
    int64_t rate;   /* The most messages a second, or 0 for no limit. */
    int64_t seed;
    bool has_seed;
    const tarn_strings *kafka_settings; /* librdkafka's, each "key=value". */
} tarn_generate_settings;
