/* Reads every table as `tarn scan` does, and fails the run unless it has just the model's rows. */
#pragma once

void sim_check_tables(void);
