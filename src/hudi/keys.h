/* Record keys, partition paths and buckets, as Hudi's simple, complex and non-partitioned generators and its
 * simple bucket index make them. */
#pragma once

#include "hudi/properties.h"
#include "model/column.h"
#include "model/partition.h"

#define TARN_HUDI_KEY_FIELDS "hoodie.table.recordkey.fields"
#define TARN_HUDI_PARTITION_FIELDS "hoodie.table.partition.fields"
#define TARN_HUDI_GENERATOR "hoodie.table.keygenerator.class"
#define TARN_HUDI_HIVE_STYLE "hoodie.datasource.write.hive_style_partitioning"
#define TARN_HUDI_URL_ENCODE "hoodie.datasource.write.partitionpath.urlencode"
#define TARN_HUDI_SIMPLE_GENERATOR "org.apache.hudi.keygen.SimpleKeyGenerator"
#define TARN_HUDI_COMPLEX_GENERATOR "org.apache.hudi.keygen.ComplexKeyGenerator"
#define TARN_HUDI_FLAT_GENERATOR "org.apache.hudi.keygen.NonpartitionedKeyGenerator"

/* The columns that a property lists. A zeroed one is empty. */
typedef struct tarn_hudi_columns {
    tarn_strings names;
    int32_t *ids;
} tarn_hudi_columns;

/* Splits a list at its commas. Dispose `out` after a failure too. */
TARN_NODISCARD bool tarn_hudi_split_names(const char *list, tarn_strings *out);
/* TARN_UNSUPPORTED, naming the property `key`, unless each name is a primitive field of `root`. Dispose `out`
 * after a failure too. */
TARN_NODISCARD tarn_status tarn_hudi_columns_init(tarn_hudi_columns *out, const char *key, const char *list,
                                                  const tarn_field *root, tarn_error *err);
bool tarn_hudi_columns_have(const tarn_hudi_columns *columns, int32_t id);
void tarn_hudi_columns_dispose(tarn_hudi_columns *columns);

/* A zeroed one may be disposed. */
typedef struct tarn_hudi_keying {
    tarn_hudi_columns key; /* With none, each row's key is made up. */
    tarn_strings partition_names;
    bool names_parts; /* "id:5" rather than "5". */
    bool hive_style, url_encode;
    const char *null_partition;

    uint32_t bucket_count;    /* 0 without the bucket index. */
    tarn_hudi_columns hashed; /* Of the key's columns. With none, all count. */
    bool hashes_name;         /* Of a key of one named part, as Hudi does from 1.0. */
} tarn_hudi_keying;

/* The class that the properties name, in either of their two ways; "" if they name none. */
const char *tarn_hudi_generator(const tarn_hudi_properties *properties);
/* Without buckets. TARN_UNSUPPORTED for another generator. Dispose `out` after a failure too. */
TARN_NODISCARD tarn_status tarn_hudi_keying_init(tarn_hudi_keying *out,
                                                 const tarn_hudi_properties *properties, int version,
                                                 const tarn_field *stored, tarn_error *err);
void tarn_hudi_keying_dispose(tarn_hudi_keying *keying);

/* Appends the rows' keys to `keys`, a string column. */
TARN_NODISCARD bool tarn_hudi_add_keys(const tarn_hudi_keying *keying, tarn_slice rows, tarn_column *keys);
/* Whether rows that differ in their key's columns could share this text. */
bool tarn_hudi_key_is_ambiguous(const tarn_hudi_keying *keying, tarn_bytes key);
/* The same for a partition's path and its columns. */
bool tarn_hudi_path_is_ambiguous(const tarn_hudi_keying *keying, const char *partition);
/* Sets one bucket for each row. */
TARN_NODISCARD bool tarn_hudi_find_buckets(const tarn_hudi_keying *keying, tarn_slice rows, uint32_t *out);
/* Appends the path for one value of each partition column. It never leaves the table, nor names a hidden
 * folder. */
void tarn_hudi_partition_path(const tarn_hudi_keying *keying, const tarn_value *tuple, tarn_buf *out);
