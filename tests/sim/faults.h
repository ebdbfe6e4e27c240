/* Decides what befalls each call and allocation of the copies, and strikes between them too. */
#pragma once

#include "scenario.h"
#include "scheduler.h"

void sim_faults_begin(void);
/* No new fault comes after this. */
void sim_faults_end(void);

/* Comes first in every simulated call. It lets the call's time pass, and with it other fibers. The result is
 * for the caller to act out: SIM_NO_FAULT, or one of the faults up to SIM_LATE, or SIM_FULL if it `writes`.
 */
sim_fault sim_call(const char *verb, const char *object, bool writes);
bool sim_allocation_fails(void);
