/* Copies a table, with all its snapshots, to another folder. Iceberg's paths are absolute, so every file that
 * holds one is written anew. Data files outside the table's folder stay where they are. */
#pragma once

#include "base/map.h"
#include "iceberg/metadata.h"

/* `*out` is the copy's metadata, which is not yet stored. Files that an earlier try left are replaced. */
TARN_NODISCARD tarn_status tarn_iceberg_relocate(tarn_storage *storage, const tarn_iceberg_metadata *metadata,
                                                 const char *folder, json_t **out, tarn_error *err);

/* The rest is for relocation's own files. */

typedef struct tarn_relocation {
    tarn_storage *storage;
    const tarn_iceberg_metadata *metadata;
    const char *folder;
    tarn_map sizes; /* Of the files that are done, by their new paths. */
} tarn_relocation;

/* Replaces `out` with the new path of a file, and returns whether it lies in the table's folder. If not, it
 * keeps its path, or if there is a `home` it goes to that part of the new folder. */
bool tarn_relocation_path(const tarn_relocation *self, tarn_bytes path, const char *home, tarn_buf *out);

/* Writes the file `to`, and gives its size. */
typedef tarn_status (*tarn_relocate_fn)(tarn_relocation *self, const char *from, const char *to,
                                        int64_t *size, tarn_error *err);
TARN_NODISCARD tarn_status tarn_relocate_position_deletes(tarn_relocation *self, const char *from,
                                                          const char *to, int64_t *size, tarn_error *err);
TARN_NODISCARD tarn_status tarn_relocate_vectors(tarn_relocation *self, const char *from, const char *to,
                                                 int64_t *size, tarn_error *err);
