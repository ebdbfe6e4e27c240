/* The SQL catalog: a SQLite file with the tables of Java's JdbcCatalog, which PyIceberg's SqlCatalog shares.
 */
#pragma once

#include "catalog/settings.h"

/* The address is the file's absolute path, and there must be a warehouse. The first change creates the file.
 */
TARN_NODISCARD tarn_status tarn_sqlite_catalog_new(const tarn_catalog_settings *settings, tarn_catalog **out,
                                                   tarn_error *err);
