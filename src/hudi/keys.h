/* Record keys and partition paths, spelled as Hudi's simple, complex and non-partitioned generators do. */
#pragma once

#include "hudi/properties.h"
#include "model/column.h"
#include "model/partition.h"

#define TARN_HUDI_KEY_FIELDS "hoodie.table.recordkey.fields"
#define TARN_HUDI_PARTITION_FIELDS "hoodie.table.partition.fields"
#define TARN_HUDI_HIVE_STYLE "hoodie.datasource.write.hive_style_partitioning"
#define TARN_HUDI_URL_ENCODE "hoodie.datasource.write.partitionpath.urlencode"

/* The columns that a property lists. A zeroed one is empty. */
typedef struct tarn_hudi_columns {
    tarn_strings names;
    int32_t *ids;
} tarn_hudi_columns;

/* A zeroed one may be disposed. */
typedef struct tarn_hudi_keying {
    tarn_hudi_columns key, partition; /* With no key, each row's is made up. */
    bool names_parts;                 /* "id:5" rather than "5". */
    bool hive_style, url_encode;
    const char *null_partition;
} tarn_hudi_keying;

/* TARN_UNSUPPORTED for another generator. Dispose `out` after a failure too. */
TARN_NODISCARD tarn_status tarn_hudi_keying_init(tarn_hudi_keying *out,
                                                 const tarn_hudi_properties *properties, int version,
                                                 const tarn_field *stored, tarn_error *err);
void tarn_hudi_keying_dispose(tarn_hudi_keying *keying);

/* Appends to `keys`, a string column, the keys of the rows of `batch` from `first` on. */
TARN_NODISCARD bool tarn_hudi_add_keys(const tarn_hudi_keying *keying, const tarn_column *batch, size_t first,
                                       tarn_column *keys);
/* Appends the path for one value of each partition column. It never leaves the table, nor names a hidden
 * folder. */
void tarn_hudi_partition_path(const tarn_hudi_keying *keying, const tarn_value *tuple, tarn_buf *out);
