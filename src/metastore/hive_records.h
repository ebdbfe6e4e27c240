/* The structs of hive_metastore.thrift. Reading copies into the arena, and gives false if memory ran out. */
#pragma once

#include "metastore/metastore.h"
#include "thrift/binary.h"

TARN_NODISCARD bool tarn_hive_read_database(tarn_binary record, tarn_arena *arena,
                                            tarn_metastore_database *out);
TARN_NODISCARD bool tarn_hive_read_table(tarn_binary record, tarn_arena *arena, tarn_metastore_table *out);

void tarn_hive_put_parameters(tarn_buf *out, int id, const tarn_parameters *parameters);
void tarn_hive_put_database(tarn_buf *out, int id, const tarn_metastore_database *database);
void tarn_hive_put_table(tarn_buf *out, int id, const tarn_metastore_table *table);
void tarn_hive_put_partition(tarn_buf *out, const tarn_metastore_table *table,
                             const tarn_metastore_partition *partition);
