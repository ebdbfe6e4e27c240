/* Iceberg's manifest lists, manifests and Puffin files. fuzz/damage.h describes an input. */
#include "fuzz/damage.h"

static void start(fuzz_seed_fn seed)
{
    fuzz_make_iceberg_tables();
    fuzz_seed_damaged_files("*.avro", seed);
    fuzz_seed_damaged_files("*.puffin", seed);
}

const fuzz_target fuzz_iceberg_manifest = {"iceberg_manifest", start, fuzz_damage_table, .mutations = 120,
                                           fuzz_reshape_damage};
