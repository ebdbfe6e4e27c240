/* Iceberg's metadata files and version hints. fuzz/warehouse.h describes an input. */
#include "fuzz/warehouse.h"

static void start(fuzz_seed_fn seed)
{
    fuzz_make_iceberg_tables();
    fuzz_seed_files("*/v2.metadata.json", true, seed);
    fuzz_seed_files("*/v2/*/version-hint.text", true, seed);
}

const fuzz_target fuzz_iceberg_metadata = {"iceberg_metadata", start, fuzz_damage_table, .mutations = 60};
