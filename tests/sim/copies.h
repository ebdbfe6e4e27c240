/* Runs each copy of `tarn ingest` as a service manager would: it starts it again whenever it has ended. */
#pragma once

#include "scheduler.h"

void sim_copies_start(void);
/* Asks them to stop, and waits until each has, without a failure. It kills them if that takes too long. */
void sim_copies_stop(void);

/* NULL between two starts. */
sim_process *sim_copy_process(size_t index);
void sim_copy_kill(sim_process *process);
void sim_copies_kill_all(void);
