/* The SQL prompt, with line editing and history. */
#pragma once

#include "tarn/sql.h"

/* Runs what is typed until the input ends, and returns the exit status. */
int cli_prompt(tarn_sql *sql);
