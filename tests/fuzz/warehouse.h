/* Small tables in fuzz_storage, made by tarn's own writers, and inputs that damage one of their files.
 *
 * Such an input is a line that names the file, as "TABLE/PATH", and then the file's new contents. The name
 * may be a shell pattern, which stands for the newest file that matches. */
#pragma once

#include "catalog/catalog.h"
#include "fuzz/fuzz.h"
#include "table/table.h"

#define FUZZ_WAREHOUSE "/warehouse"
#define FUZZ_DATABASE FUZZ_WAREHOUSE "/default"

typedef struct fuzz_warehouse {
    tarn_catalog *catalog;
    tarn_format *iceberg, *hudi;
} fuzz_warehouse;

fuzz_warehouse fuzz_warehouse_open(void);
void fuzz_warehouse_close(fuzz_warehouse *place);

/* Each table has partitions, two commits and a deleted row. Iceberg's are v1, v2 and v3, by their versions.
 * Hudi's are cow, mor and, of version 8, mor8. */
void fuzz_make_iceberg_tables(void);
void fuzz_make_hudi_tables(void);

/* Gives each stored file that matches as a seed, with Avro's blocks inflated so that mutations reach the
 * records. If `is_named`, the line of its name comes first. */
void fuzz_seed_files(const char *pattern, bool is_named, fuzz_seed_fn seed);
/* Puts the input's file in place, reads its table in several ways, commits to it, and undoes it all. */
void fuzz_damage_table(tarn_bytes input);
