/* What a format that names folders after whole partition values, as Hudi does, can store. */
#pragma once

#include "base/core.h"

enum {
    TARN_MAX_FOLDER_BYTES = 255, /* Of one folder's name, as in most file systems. */
    TARN_MAX_FOLDER_DEPTH = 32,  /* Within a table. */
};

/* Whether URL encoding, as Hive does it, replaces the byte by three. */
bool tarn_folder_escapes(uint8_t byte);
/* The most bytes that the value takes in a folder's name. */
size_t tarn_folder_value_size(tarn_bytes value);
/* The most that the column's name and an equals sign take before it. */
size_t tarn_folder_label_size(const char *column);
