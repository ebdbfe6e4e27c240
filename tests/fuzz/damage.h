/* Inputs that damage one file of a table of fuzz/warehouse.h.
 *
 * Such an input is a byte that picks what is done with the table, a line that names the file as "TABLE/PATH",
 * and then the file's new contents. The name may be a shell pattern, for the newest file that matches. */
#pragma once

#include "fuzz/warehouse.h"

/* Gives a seed for each thing that can be done with the table. */
void fuzz_seed_damage(const char *name, tarn_bytes contents, fuzz_seed_fn seed);
/* The same for each stored file that matches. */
void fuzz_seed_damaged_files(const char *pattern, fuzz_seed_fn seed);
/* Puts the input's file in place, uses its table, and undoes it all. */
void fuzz_damage_table(tarn_bytes input);
bool fuzz_reshape_damage(tarn_bytes input, tarn_buf *out);
