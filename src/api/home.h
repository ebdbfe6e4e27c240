/* Where pipelines keep their marks, and their notes on tables.
 *
 * That is the warehouse. But a catalog of pointers needs none, and ./warehouse would be lost with the
 * machine. So if none is named, they are in the folder of an empty table, which the catalog places and opens
 * to us like any other. */
#pragma once

#include "api/backend.h"

#define TARN_HOME_TABLE "tarn.pipelines"

static inline bool tarn_home_is_in_catalog(const tarn_backend *backend)
{
    return backend->choice.kind != TARN_CATALOG_HADOOP && !backend->is_warehouse_named &&
           backend->format == backend->iceberg;
}

/* The caller frees it. Without `creates`, a table that is not there leaves the warehouse. */
TARN_NODISCARD tarn_status tarn_home_find(const tarn_backend *backend, bool creates, char **out,
                                          tarn_error *err);
