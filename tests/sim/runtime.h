/* The library's runtime, over fibers, simulated clocks and the run's dice. */
#pragma once

#include "base/runtime.h"

extern const tarn_runtime sim_runtime;

/* How many blocks of the runtime's are not freed. */
int64_t sim_live_blocks(void);
/* While a server does its work on a copy's fiber, its allocations are not the copy's. It must not wait. */
void sim_spare_allocations(bool spares);
