/* Keeps the locators of claimed files valid from one version, or one process, to another. See table.h. */
#pragma once

#include "iceberg/handle.h"

/* The claimed files of a version that the handle has left. A zeroed one is empty. */
typedef struct tarn_former_files {
    tarn_data_file *items;
    size_t count, capacity;
} tarn_former_files;

/* Takes what the inventory knows of its claimed committed files, which are then fit only to be forgotten. */
TARN_NODISCARD bool tarn_claims_detach(tarn_inventory *inventory, tarn_former_files *out);
/* Loads the current version's files, of which those among `former` are claimed again. */
TARN_NODISCARD tarn_status tarn_claims_carry_over(tarn_iceberg_table *table, tarn_former_files *former,
                                                  tarn_error *err);
void tarn_former_files_dispose(tarn_former_files *former);

/* See tarn_table_ops. */
bool tarn_iceberg_is_live(tarn_table *base, tarn_locator row);
void tarn_iceberg_save_claims(const tarn_table *base, tarn_buf *out);
TARN_NODISCARD tarn_status tarn_iceberg_reclaim(tarn_table *base, tarn_bytes saved, bool *taken,
                                                tarn_error *err);
