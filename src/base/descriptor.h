/* Whole reads and writes on a file descriptor. Both give false with errno set. */
#pragma once

#include "base/core.h"

/* `*got` is below `size` only at the end of the file. */
TARN_NODISCARD bool tarn_read_at(int fd, uint64_t offset, void *into, size_t size, size_t *got);
TARN_NODISCARD bool tarn_write_all(int fd, tarn_bytes data);
