/* The names and contents of Hudi's instants, in JSON and Avro, its properties, and logs within their tables.
 * fuzz/warehouse.h describes an input. */
#include "fuzz/warehouse.h"

static void start(fuzz_seed_fn seed)
{
    fuzz_make_hudi_tables();
    fuzz_seed_files("*/.hoodie/*", true, seed);
    fuzz_seed_files("*.log.*", true, seed);
}

const fuzz_target fuzz_hudi_timeline = {"hudi_timeline", start, fuzz_damage_table, .mutations = 40};
