/* A Parquet file as a source. Each row is a message of plain JSON, and its offset is its number. */
#pragma once

#include "source/open.h"
#include "storage/storage.h"

/* Whether `path` is a regular file that starts as Parquet does. */
bool tarn_is_parquet_file(const char *path);
/* All is borrowed. The file is opened by the first poll. */
TARN_NODISCARD tarn_status tarn_parquet_source_new(tarn_storage *storage, const char *path,
                                                   tarn_streams *streams, tarn_source **out, tarn_error *err);
