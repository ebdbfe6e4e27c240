/* Apache Hudi tables, behind the table interface. A table lives at WAREHOUSE/db/table, unless its name has a
 * location. */
#pragma once

#include "table/table.h"

/* `storage` and `warehouse`, a URI with no slash at its end, must outlive the format. If it `writes`, tables
 * that it opens by name have tarn's schema and take changes; else they have the stored one, as other engines
 * see it. */
TARN_NODISCARD tarn_status tarn_hudi_new(tarn_storage *storage, const char *warehouse, bool writes,
                                         tarn_format **out, tarn_error *err);
