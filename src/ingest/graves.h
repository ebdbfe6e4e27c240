/* The deletes that a table with an ordering column remembers, as Parquet files in its state folder.
 * Each new file takes in the latest ones that are not much larger, so there are few. A zeroed list is empty.
 */
#pragma once

#include <jansson.h>

#include "ingest/upserts.h"

typedef struct tarn_grave_file {
    char name[64];
    int64_t rows, newest_ms;
} tarn_grave_file;

typedef struct tarn_graves {
    /* The tarn_shape_signature by which keys and versions are encoded. NULL with no files. */
    char *signature;
    tarn_grave_file *files;
    size_t count, capacity;
} tarn_graves;

void tarn_graves_dispose(tarn_graves *graves);
TARN_NODISCARD bool tarn_graves_copy(const tarn_graves *graves, tarn_graves *out);
/* NULL if memory ran out. */
json_t *tarn_graves_to_json(const tarn_graves *graves);
TARN_NODISCARD tarn_status tarn_graves_from_json(const json_t *object, tarn_graves *out, tarn_error *err);

/* Teaches `upserts` the deletes that are not yet forgotten. */
TARN_NODISCARD tarn_status tarn_graves_load(const tarn_graves *graves, tarn_table *table,
                                            tarn_upsert_clock clock, tarn_upserts *upserts, tarn_error *err);
/* Drops the files that are forgotten or of another signature, and writes a file of the new deletes, if there
 * are any. */
TARN_NODISCARD tarn_status tarn_graves_add(tarn_graves *graves, tarn_table *table, const char *signature,
                                           tarn_upsert_clock clock, const tarn_upserts *upserts,
                                           tarn_error *err);
