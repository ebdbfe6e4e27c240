/* All that decoding needs to know of a table: its schema, and which columns tell rows and versions apart. */
#pragma once

#include "ingest/settings.h"
#include "table/folder_rules.h"

/* The partition fields within whose values a key is unique. With none, it is unique across the table. */
typedef struct tarn_key_scope {
    int32_t source_ids[TARN_MAX_KEY_COLUMNS];
    tarn_transform transforms[TARN_MAX_KEY_COLUMNS];
    size_t count;
} tarn_key_scope;

enum {
    TARN_MAX_INDEXED_COLUMNS = 2 * TARN_MAX_KEY_COLUMNS
};

typedef struct tarn_derived_column {
    int32_t id, source_id; /* The source is 0 for the clock. */
    const tarn_derivation *derivation;
} tarn_derived_column;

/* A partition field of text whose whole value names a folder. */
typedef struct tarn_folder_field {
    int32_t source_id;
    tarn_transform transform;
    size_t label_bytes; /* What comes before the value. */
} tarn_folder_field;

typedef struct tarn_shape {
    tarn_schema schema;
    tarn_identity identity;
    tarn_key_scope scope;
    tarn_identity label; /* The key of rows that are appended all the same. It too must have a value. */
    tarn_derived_column derived[TARN_MAX_DERIVATIONS];
    size_t derived_count;
    tarn_folder_field folders[TARN_MAX_FOLDER_DEPTH];
    size_t folder_count;
    tarn_schema_policy schema_policy;
    tarn_change_policy change_policy;
} tarn_shape;

/* Finds the columns. Each of `key_names` has a NUL after it; `order_by` may be NULL. TARN_INVALID if one is
 * missing or nested. */
TARN_NODISCARD tarn_status tarn_shape_bind(tarn_shape *shape, tarn_bytes key_names, const char *order_by,
                                           tarn_error *err);
/* Adds a derived column, of which the schema has both ends under these names. `source` may be NULL. */
TARN_NODISCARD tarn_status tarn_shape_derive(tarn_shape *shape, const tarn_derivation *derivation,
                                             const char *name, const char *source, tarn_error *err);
/* Makes the bound key unique only within the partitions of `spec`, which need not be bound. */
TARN_NODISCARD tarn_status tarn_shape_scope_key(tarn_shape *shape, const tarn_partition_spec *spec,
                                                tarn_error *err);
/* Notes that the values of `spec`, which need not be bound, must each fit in a folder's name. */
void tarn_shape_note_folders(tarn_shape *shape, const tarn_partition_spec *spec);
/* Lists the columns of the key and then those of its scope, and returns how many they are. */
size_t tarn_shape_indexed_ids(const tarn_shape *shape, int32_t out[TARN_MAX_INDEXED_COLUMNS]);
/* Appends what a value of the scope's column `index` adds to a key. */
void tarn_key_scope_encode(const tarn_key_scope *scope, size_t index, const tarn_value *value, tarn_buf *out);
/* Appends text that is the same for two shapes exactly if they encode keys and ordering values alike. */
void tarn_shape_signature(const tarn_shape *shape, tarn_buf *out);

/* The bytes that a null takes in a column of the field. */
size_t tarn_field_null_bytes(const tarn_field *field);
/* A copy of `root` with only the fields of those ids and their parents, all of them optional. */
TARN_NODISCARD bool tarn_field_project(const tarn_field *root, const int32_t *ids, size_t count,
                                       tarn_field *out);
