/* Records as Glue's API spells them. What gives JSON gives NULL if memory ran out or a text is not UTF-8. */
#pragma once

#include <jansson.h>

#include "metastore/metastore.h"

/* False if memory ran out, or a name or a type is missing. */
bool tarn_glue_read_database(const json_t *record, tarn_arena *arena, tarn_metastore_database *out);
bool tarn_glue_read_table(const json_t *record, tarn_arena *arena, tarn_metastore_table *out);

/* Glue keeps names in lower case. */
json_t *tarn_glue_name(const char *name);
/* An empty object for a new record. */
json_t *tarn_glue_original(tarn_bytes original);
json_t *tarn_glue_database_input(const tarn_metastore_database *database);
json_t *tarn_glue_table_input(const tarn_metastore_table *table);
json_t *tarn_glue_partition_input(const tarn_metastore_table *table,
                                  const tarn_metastore_partition *partition);
/* An entry of BatchUpdatePartition, which gives a partition that was read the columns of its table. */
json_t *tarn_glue_partition_update(const tarn_metastore_table *table, const json_t *partition);
