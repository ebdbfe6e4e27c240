/* Small tables in fuzz_storage, made by tarn's own writers. */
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

/* Appends a file's contents, with Avro's blocks inflated so that mutations reach the records. */
void fuzz_add_plain(tarn_bytes contents, tarn_buf *out);
/* Gives each stored file that matches as a seed, in that form. */
void fuzz_seed_files(const char *pattern, fuzz_seed_fn seed);
