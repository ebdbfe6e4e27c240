/* An Iceberg table's record in a Hive Metastore or in Glue, as Iceberg's HiveCatalog and GlueCatalog write
 * it. */
#pragma once

#include "catalog/catalog.h"
#include "metastore/metastore.h"

#define TARN_POINTER_PARAMETER "metadata_location"
#define TARN_KIND_PARAMETER "table_type"
#define TARN_HIVE_ENABLED_PROPERTY "engine.hive.enabled"

typedef enum tarn_record_style {
    TARN_RECORD_HIVE_2, /* It has no type for a timestamp with a zone. */
    TARN_RECORD_HIVE_3,
    TARN_RECORD_GLUE,
} tarn_record_style;

/* Makes `record` describe `to`. It describes `from`, or if that is NULL has only its names. False if memory
 * ran out. */
TARN_NODISCARD bool tarn_record_describe(tarn_metastore_table *record, tarn_arena *arena,
                                         tarn_record_style style, const tarn_catalog_entry *from,
                                         const tarn_catalog_entry *to);
