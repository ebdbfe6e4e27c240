/* One run: the stream comes in while faults strike, the faults stop, the copies drain and stop, the power is
 * cut once more, and the tables are checked. */
#pragma once

#include "world.h"

/* Once, before any run. It replaces the process's runtime and environment. */
void sim_install(void);
/* The outcome depends on nothing but the scenario and the mutant. */
sim_outcome sim_run(const sim_scenario *scenario);
