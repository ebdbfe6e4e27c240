/* Many copies of a few bytes, at the speed of memcpy. */
#pragma once

#include "base/buf.h"

/* Appends `count` more copies of the buffer's last `size` bytes, but stops at the first that takes it past
 * `limit`. */
void tarn_buf_repeat(tarn_buf *buf, size_t size, uint64_t count, size_t limit);
