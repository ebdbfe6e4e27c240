/* The catalog behind a server that speaks Iceberg's REST protocol. The server writes the metadata files, and
 * says where new tables go. */
#pragma once

#include "catalog/settings.h"

TARN_NODISCARD tarn_status tarn_rest_catalog_new(const tarn_catalog_settings *settings, tarn_catalog **out,
                                                 tarn_error *err);
