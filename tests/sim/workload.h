/* Makes the scenario's messages, and gives each to the broker and its meaning to the model. */
#pragma once

#define SIM_LOG_TABLE "db.events"

void sim_workload_make(void);
