/* Position delete files (spec, "Position Delete Files"). */
#pragma once

#include "iceberg/handle.h"

#define TARN_DELETED_PATH_ID 2147483546

enum {
    TARN_DELETED_PATH,
    TARN_DELETED_POSITION,
};

/* A struct of those two columns. */
extern const tarn_field tarn_delete_fields;

/* Marks the file's rows as deleted in `files`, and notes which those are. `numbers` maps each live data
 * file's tarn_iceberg_path_key to its number. */
TARN_NODISCARD tarn_status tarn_deletes_read(tarn_storage *storage, const tarn_iceberg_metadata *metadata,
                                             tarn_delete_file *file, const tarn_map *numbers,
                                             tarn_data_file *const *files, tarn_error *err);

/* Physical positions in one data file. */
typedef struct tarn_deletion {
    const tarn_data_file *file;
    const tarn_bitset *positions;
} tarn_deletion;

/* Writes one file for deletions that are in one partition, and sorted by path. `out` starts zeroed; after a
 * failure the caller discards and disposes it. */
TARN_NODISCARD tarn_status tarn_deletes_write(const tarn_iceberg_table *table, const tarn_deletion *deletions,
                                              size_t count, tarn_delete_file *out, tarn_error *err);
