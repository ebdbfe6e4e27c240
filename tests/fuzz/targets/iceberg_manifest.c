/* Iceberg's manifest lists, manifests and Puffin files. fuzz/warehouse.h describes an input. */
#include "fuzz/warehouse.h"

static void start(fuzz_seed_fn seed)
{
    fuzz_make_iceberg_tables();
    fuzz_seed_files("*.avro", true, seed);
    fuzz_seed_files("*.puffin", true, seed);
}

const fuzz_target fuzz_iceberg_manifest = {"iceberg_manifest", start, fuzz_damage_table, .mutations = 30};
