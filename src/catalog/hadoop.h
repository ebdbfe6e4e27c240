/* The catalog that is only a file layout: WAREHOUSE/db/table/metadata/vN.metadata.json, with
 * version-hint.text. Creating version N+1 is the commit. */
#pragma once

#include "catalog/catalog.h"
#include "storage/storage.h"

/* `storage` must outlive the catalog. */
TARN_NODISCARD tarn_status tarn_hadoop_catalog_new(tarn_storage *storage, const char *warehouse,
                                                   tarn_catalog **out, tarn_error *err);
/* The newest version of the table in the folder `location`, or the one in that metadata file. */
TARN_NODISCARD tarn_status tarn_hadoop_load_path(tarn_storage *storage, const char *location,
                                                 tarn_catalog_entry *out, tarn_error *err);
