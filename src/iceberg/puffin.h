/* Deletion vectors in Puffin files (spec, "Deletion Vectors"). */
#pragma once

#include "iceberg/deletes.h"

/* As tarn_deletes_read, for a vector. Its entry says where it lies, so the file's footer is not read. */
TARN_NODISCARD tarn_status tarn_puffin_read(tarn_storage *storage, const tarn_iceberg_metadata *metadata,
                                            tarn_delete_file *vector, const tarn_map *numbers,
                                            tarn_data_file *const *files, tarn_error *err);
/* Writes one file with a vector for each deletion, which holds all that its data file has lost. `out` has a
 * zeroed item for each; after a failure the caller discards and disposes them. */
TARN_NODISCARD tarn_status tarn_puffin_write(const tarn_iceberg_table *table, const tarn_deletion *deletions,
                                             size_t count, tarn_delete_file *out, tarn_error *err);
