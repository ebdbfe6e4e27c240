/* The folder of a table in a catalog of pointers. Its name proves nothing: a table that was renamed, dropped
 * or made through another catalog may have its files there too. */
#pragma once

#include "catalog/catalog.h"
#include "storage/storage.h"

/* The number of a file called NNNNN-*.metadata.json, gzipped or not, and otherwise -1. */
int64_t tarn_version_number(const char *uri);
/* Whether the table is at a metadata file of that name, or its log has one. */
bool tarn_version_is_known(const tarn_catalog_entry *table, const char *uri);
/* `wanted`, or if a table's metadata is there, a new name beside it. The caller frees it. */
TARN_NODISCARD tarn_status tarn_folder_find_vacant(tarn_storage *storage, const char *wanted, char **out,
                                                   tarn_error *err);
/* Sets whether `folder` holds metadata that may name files which `table` does not know of: that of another
 * table, or of this one in another catalog. */
TARN_NODISCARD tarn_status tarn_folder_is_shared(tarn_storage *storage, const char *folder,
                                                 const tarn_catalog_entry *table, bool *out, tarn_error *err);
/* Lists what a purge of the table removes. TARN_MISUSE if another table has metadata in its folder. */
TARN_NODISCARD tarn_status tarn_folder_plan_purge(tarn_storage *storage, const tarn_catalog_entry *table,
                                                  tarn_strings *out, tarn_error *err);
TARN_NODISCARD tarn_status tarn_folder_purge(tarn_storage *storage, const tarn_strings *files,
                                             tarn_error *err);
/* The table at a metadata file, or in a folder: by the Hadoop layout, or else by the highest number. */
TARN_NODISCARD tarn_status tarn_folder_load(tarn_storage *storage, const char *location,
                                            tarn_catalog_entry *out, tarn_error *err);
