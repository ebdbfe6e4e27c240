/* A storage in memory. It is the only one that targets have, so no path or URI in an input leads outside. */
#pragma once

#include "storage/storage.h"

typedef struct fuzz_file {
    char *uri;
    tarn_buf contents;
    bool is_hidden, was_hidden; /* Removed or replaced: now, and when the store settled. */
} fuzz_file;

/* Oldest first. */
typedef struct fuzz_files {
    fuzz_file *items;
    size_t count, capacity;
} fuzz_files;

extern tarn_storage fuzz_storage;
extern fuzz_files fuzz_stored;

/* Makes what is stored now the state that fuzz_store_reset goes back to. */
void fuzz_store_settle(void);
void fuzz_store_reset(void);
/* Whether the file is there, is not empty, and has a URI that matches the shell pattern. */
bool fuzz_file_matches(const fuzz_file *file, const char *pattern);
/* The newest file whose URI matches the shell pattern, or NULL. It moves when another is stored. */
const fuzz_file *fuzz_store_match(const char *pattern);
