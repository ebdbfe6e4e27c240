/* json-data-generator's simulation file: a feed of its workflows' events, and its producers. */
#pragma once

#include "generate/feed.h"
#include "generate/sink.h"

/* Reads and checks the files, and opens nothing else. If `targets` is NULL the producers are not looked at;
 * otherwise they go there, and live as long as the feed. Destroy a feed that is not NULL after a failure too.
 */
TARN_NODISCARD tarn_status tarn_simulation_load(const char *path, uint64_t seed, tarn_targets *targets,
                                                tarn_gen_feed **out, tarn_error *err);
