/* Finds the current snapshot's files that a filter keeps. Manifests are read in parallel. */
#pragma once

#include "iceberg/filter.h"
#include "iceberg/inventory.h"

/* A zeroed one is empty. */
typedef struct tarn_found_files {
    tarn_content_file *data; /* Oldest manifest first, and without their details. */
    size_t data_count, data_capacity;
    /* Without targets. `referenced_file` is set wherever an entry tells that there is only one. */
    tarn_delete_file *deletes;
    size_t delete_count, delete_capacity;
    bool is_filtered;
} tarn_found_files;

/* With no `filter` it finds every file. With one, it leaves out the delete files that cannot apply to a data
 * file that it keeps. It adds to `report`. Dispose `out`, which starts zeroed, even after a failure. */
TARN_NODISCARD tarn_status tarn_iceberg_search(tarn_storage *storage, const tarn_iceberg_metadata *metadata,
                                               const tarn_iceberg_filter *filter, tarn_found_files *out,
                                               tarn_scan_report *report, tarn_error *err);
void tarn_found_files_dispose(tarn_found_files *found);

/* Adds those that the inventory lacks, and reads their vectors and position deletes. `found` is then fit only
 * to be disposed. `numbers`, which may be NULL, gets the numbers of all its data files. */
TARN_NODISCARD tarn_status tarn_inventory_take(tarn_inventory *inventory, tarn_storage *storage,
                                               const tarn_iceberg_metadata *metadata, tarn_found_files *found,
                                               tarn_bitset *numbers, tarn_error *err);
