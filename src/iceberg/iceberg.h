/* Apache Iceberg tables (format/spec.md), behind the table interface. */
#pragma once

#include "catalog/catalog.h"
#include "table/table.h"

/* `storage` and `catalog` must outlive the format, and the format its tables. */
TARN_NODISCARD tarn_status tarn_iceberg_new(tarn_storage *storage, tarn_catalog *catalog, tarn_format **out,
                                            tarn_error *err);
/* From now on its handles hold only the snapshots that writing needs, since hundreds of whole histories would
 * fill the memory. They then cannot travel, be amended, inspected or measured. */
void tarn_iceberg_shed_history(tarn_format *format);
