/* A list of owned strings. A zeroed tarn_strings is empty. */
#pragma once

#include "base/core.h"

typedef struct tarn_strings {
    char **items;
    size_t count, capacity;
} tarn_strings;

void tarn_strings_dispose(tarn_strings *list);
/* Appends a copy. False if memory ran out. */
TARN_NODISCARD bool tarn_strings_add(tarn_strings *list, tarn_bytes text);
/* Sorts them by their bytes, and keeps one of each. */
void tarn_strings_sort_distinct(tarn_strings *list);
