/* The producers of a simulation file, as targets. */
#pragma once

#include <jansson.h>

#include "base/arena.h"
#include "generate/sink.h"

/* The targets live in `arena`, and borrow from the array `producers`. */
TARN_NODISCARD tarn_status tarn_producers_read(json_t *producers, tarn_arena *arena, tarn_targets *out,
                                               tarn_error *err);
