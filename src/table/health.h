/* How a table's current version is laid out, which tells whether it needs upkeep. */
#pragma once

#include "base/core.h"

enum {
    TARN_SMALL_FILE_BYTES = 32 << 20,
    TARN_UNKNOWN = -1,
};

typedef struct tarn_health {
    int64_t rows;
    int64_t deleted_rows; /* Still in the data files. May be TARN_UNKNOWN. */
    int64_t data_files, small_files;
    int64_t change_files; /* Delete files, deletion vectors or logs. */
    int64_t size_bytes;   /* Of both kinds. */
    int64_t versions;
    int64_t last_commit_ms; /* Counts only if there is a version. */
} tarn_health;

/* Sizes come from metadata that anyone may have written, so the sum stops at the largest number. */
static inline void tarn_health_add_file(tarn_health *health, bool holds_data, int64_t size_bytes)
{
    health->data_files += holds_data;
    health->small_files += holds_data && size_bytes < TARN_SMALL_FILE_BYTES;
    health->change_files += !holds_data;
    if (__builtin_add_overflow(health->size_bytes, size_bytes, &health->size_bytes))
        health->size_bytes = INT64_MAX;
}
