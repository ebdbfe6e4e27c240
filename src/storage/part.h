/* A range of a file, read as a file of its own. */
#pragma once

#include "storage/storage.h"

/* Takes over `whole`, even if it fails. NULL if memory ran out. */
TARN_NODISCARD tarn_reader *tarn_part_reader_new(tarn_reader *whole, uint64_t offset, uint64_t size);
