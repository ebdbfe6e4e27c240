/* Deletion vectors in Puffin files (spec, "Deletion Vectors"). */
#pragma once

#include "iceberg/deletes.h"

/* As tarn_deletes_read, for a vector. Its entry says where it lies, so the file's footer is not read. */
TARN_NODISCARD tarn_status tarn_puffin_read(tarn_storage *storage, const tarn_iceberg_metadata *metadata,
                                            tarn_delete_file *vector, const tarn_map *numbers,
                                            tarn_data_file *const *files, tarn_error *err);
