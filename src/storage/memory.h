/* Bytes in memory, read as a file is. */
#pragma once

#include "storage/storage.h"

/* `bytes` must outlive the reader. NULL if memory ran out. */
TARN_NODISCARD tarn_reader *tarn_memory_reader_new(tarn_bytes bytes);
