/* Takes one of the product's safeguards away, to show that the simulation would notice. */
#pragma once

#include "scenario.h"

typedef enum sim_mutant {
    SIM_NO_MUTANT,
    SIM_NO_FENCE,
    SIM_NO_FILE_SYNC,   /* The local backend's fsync of a file does nothing. */
    SIM_NO_FOLDER_SYNC, /* Nor does that of a folder. */
    SIM_NO_ICEBERG_CONFLICT_CHECK,
    SIM_NO_HUDI_CONFLICT_CHECK,
    SIM_MUTANT_COUNT,
} sim_mutant;

extern const char *const sim_mutant_names[SIM_MUTANT_COUNT];

/* Whether the scenario has a use for the safeguard. */
bool sim_mutant_fits(sim_mutant mutant, const sim_scenario *scenario);
void sim_mutate(sim_mutant mutant);
bool sim_is_mutant(sim_mutant mutant);
