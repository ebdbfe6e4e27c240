/* The Hive and Glue catalogs: a table's pointer is a parameter of its record in a metastore. */
#pragma once

#include "catalog/settings.h"
#include "metastore/metastore.h"

/* Takes over `metastore`, even if it fails. One without locks is taken for Glue. */
TARN_NODISCARD tarn_status tarn_hive_catalog_new(const tarn_catalog_settings *settings,
                                                 tarn_metastore *metastore, tarn_catalog **out,
                                                 tarn_error *err);
