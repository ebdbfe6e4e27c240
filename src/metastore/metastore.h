/* Hive's databases, tables and partitions, wherever they are kept: a Hive Metastore, Glue, or behind
 * HiveServer2. Any number of threads may use one metastore. Servers keep names in lower case.
 *
 * A call that only reads is repeated, within base/backoff.h's patience, until it has an answer. One that
 * changes something is repeated only while it is known to have had no effect. Every call may give:
 *
 * TARN_IO              Nothing changed: the request did not leave, or the server refused it.
 * TARN_COMMIT_UNKNOWN  Of changes only. The answer was lost, or is an error that leaves open whether the
 *                      change was made. It may still be made later. Look before repeating it.
 * TARN_UNSUPPORTED     This kind of metastore has no such call.
 *
 * An error names the server, and never a password. */
#pragma once

#include <stdatomic.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/strings.h"
#include "metastore/parameters.h"

/* In these records only names and a column's type cannot be NULL. */

typedef struct tarn_metastore_database {
    const char *name, *location, *description, *owner;
    tarn_parameters parameters;
    tarn_bytes original; /* As in a table. */
} tarn_metastore_database;

typedef struct tarn_metastore_column {
    const char *name, *type, *comment; /* The type as Hive spells it: "struct<a:int,b:array<string>>". */
    tarn_parameters parameters;        /* Only Glue keeps them. */
} tarn_metastore_column;

typedef struct tarn_metastore_columns {
    tarn_metastore_column *items;
    size_t count;
} tarn_metastore_columns;

/* Hive's storage descriptor. */
typedef struct tarn_metastore_storage {
    tarn_metastore_columns columns;
    const char *location, *input_format, *output_format, *serde;
    tarn_parameters serde_parameters;
} tarn_metastore_storage;

typedef struct tarn_metastore_table {
    const char *database, *name, *owner;
    const char *type; /* "EXTERNAL_TABLE", "MANAGED_TABLE", "VIRTUAL_VIEW", ... */
    tarn_metastore_storage storage;
    tarn_metastore_columns partition_keys;
    tarn_parameters parameters;
    int32_t retention; /* Counts only in a new table of Hive's. */
    /* The record as the server sent it, in the implementation's own encoding; empty in a new table. An alter
     * takes from it every member that is not above, and Glue's version. */
    tarn_bytes original;
} tarn_metastore_table;

/* It has the columns and formats of its table. */
typedef struct tarn_metastore_partition {
    const char *const *values; /* One for each partition key, not escaped. */
    const char *location;
} tarn_metastore_partition;

/* A zeroed one is a plain alter. Glue also makes every alter conditional on the version that was read. */
typedef struct tarn_metastore_alteration {
    /* Unless the key is NULL: only if that parameter has that value now. Hive checks this from 2.3.10
     * and 4.0. Others ignore it, so hold the table's lock too. */
    const char *expected_key, *expected_value;
    bool cascades; /* The partitions take the new columns too, where they would not by themselves. */
} tarn_metastore_alteration;

typedef struct tarn_metastore tarn_metastore;

/* See the functions below. A call that is NULL gives TARN_UNSUPPORTED. */
typedef struct tarn_metastore_ops {
    tarn_status (*list_databases)(tarn_metastore *self, tarn_strings *out, tarn_error *err);
    tarn_status (*get_database)(tarn_metastore *self, const char *name, tarn_arena *arena,
                                tarn_metastore_database *out, tarn_error *err);
    tarn_status (*create_database)(tarn_metastore *self, const tarn_metastore_database *database,
                                   tarn_error *err);
    tarn_status (*alter_database)(tarn_metastore *self, const tarn_metastore_database *database,
                                  tarn_error *err);
    tarn_status (*drop_database)(tarn_metastore *self, const char *name, tarn_error *err);

    tarn_status (*list_tables)(tarn_metastore *self, const char *database, const char *key, const char *value,
                               tarn_strings *out, tarn_error *err);
    tarn_status (*get_table)(tarn_metastore *self, const char *database, const char *name, tarn_arena *arena,
                             tarn_metastore_table *out, tarn_error *err);
    tarn_status (*create_table)(tarn_metastore *self, const tarn_metastore_table *table, tarn_error *err);
    tarn_status (*alter_table)(tarn_metastore *self, const tarn_metastore_table *table,
                               const tarn_metastore_alteration *how, tarn_error *err);
    tarn_status (*rename_table)(tarn_metastore *self, const tarn_metastore_table *table, const char *database,
                                const char *name, tarn_error *err);
    tarn_status (*drop_table)(tarn_metastore *self, const char *database, const char *name, tarn_error *err);

    tarn_status (*add_partitions)(tarn_metastore *self, const tarn_metastore_table *table,
                                  const tarn_metastore_partition *partitions, size_t count, tarn_error *err);

    tarn_status (*lock)(tarn_metastore *self, const char *database, const char *name, int64_t patience_ms,
                        int64_t *out, tarn_error *err);
    tarn_status (*heartbeat)(tarn_metastore *self, int64_t lock, tarn_error *err);
    tarn_status (*unlock)(tarn_metastore *self, int64_t lock, tarn_error *err);

    void (*destroy)(tarn_metastore *self);
} tarn_metastore_ops;

struct tarn_metastore {
    const tarn_metastore_ops *ops; /* Each implementation embeds this struct as its first member. */
    atomic_bool is_abandoned;      /* Any thread may set it, to have calls fail soon rather than wait. */
    atomic_bool is_hive_2;         /* Known once a call has been answered. It has no zoned timestamps. */
};

void tarn_metastore_free(tarn_metastore *metastore);

/* Appends the names. */
TARN_NODISCARD tarn_status tarn_metastore_list_databases(tarn_metastore *metastore, tarn_strings *out,
                                                         tarn_error *err);
/* TARN_NOT_FOUND if there is none. */
TARN_NODISCARD tarn_status tarn_metastore_get_database(tarn_metastore *metastore, const char *name,
                                                       tarn_arena *arena, tarn_metastore_database *out,
                                                       tarn_error *err);
/* TARN_EXISTS if the name is taken. Without a location, Hive chooses one. */
TARN_NODISCARD tarn_status tarn_metastore_create_database(tarn_metastore *metastore,
                                                          const tarn_metastore_database *database,
                                                          tarn_error *err);
/* Stores a record that was read and then changed. TARN_NOT_FOUND if it is gone. */
TARN_NODISCARD tarn_status tarn_metastore_alter_database(tarn_metastore *metastore,
                                                         const tarn_metastore_database *database,
                                                         tarn_error *err);
/* Deletes no file. TARN_NOT_FOUND if there is none, and TARN_CONFLICT if it has tables of any kind. */
TARN_NODISCARD tarn_status tarn_metastore_drop_database(tarn_metastore *metastore, const char *name,
                                                        tarn_error *err);

/* Appends the names of the tables whose parameter `key` is `value` in any case, or of all if `key` is NULL.
 * TARN_NOT_FOUND if there is no such database. */
TARN_NODISCARD tarn_status tarn_metastore_list_tables(tarn_metastore *metastore, const char *database,
                                                      const char *key, const char *value, tarn_strings *out,
                                                      tarn_error *err);
/* TARN_NOT_FOUND if there is no such table, or no such database. */
TARN_NODISCARD tarn_status tarn_metastore_get_table(tarn_metastore *metastore, const char *database,
                                                    const char *name, tarn_arena *arena,
                                                    tarn_metastore_table *out, tarn_error *err);
/* TARN_EXISTS if the name is taken, and TARN_NOT_FOUND if there is no such database. */
TARN_NODISCARD tarn_status tarn_metastore_create_table(tarn_metastore *metastore,
                                                       const tarn_metastore_table *table, tarn_error *err);
/* Stores a record that was read and then changed, under the name that it had. The server is asked to gather
 * no statistics. TARN_CONFLICT if a condition fails, and TARN_NOT_FOUND if the table is gone. */
TARN_NODISCARD tarn_status tarn_metastore_alter_table(tarn_metastore *metastore,
                                                      const tarn_metastore_table *table,
                                                      const tarn_metastore_alteration *how, tarn_error *err);
/* Gives an external table that was just read another name, and moves no file. TARN_EXISTS if that name is
 * taken, and TARN_NOT_FOUND if the table or the new database is missing. In Glue it is a create and a drop.
 */
TARN_NODISCARD tarn_status tarn_metastore_rename_table(tarn_metastore *metastore,
                                                       const tarn_metastore_table *table,
                                                       const char *database, const char *name,
                                                       tarn_error *err);
/* Deletes no file. TARN_NOT_FOUND if there is no such table. */
TARN_NODISCARD tarn_status tarn_metastore_drop_table(tarn_metastore *metastore, const char *database,
                                                     const char *name, tarn_error *err);

/* Adds those that the table lacks, in as many requests as it takes, and leaves the others as they are. So it
 * is safe to repeat, also after a failure, which may have added some. */
TARN_NODISCARD tarn_status tarn_metastore_add_partitions(tarn_metastore *metastore,
                                                         const tarn_metastore_table *table,
                                                         const tarn_metastore_partition *partitions,
                                                         size_t count, tarn_error *err);

/* Only a Hive Metastore has. */
bool tarn_metastore_has_locks(const tarn_metastore *metastore);
/* Takes the table's exclusive lock, as Iceberg's HiveCatalog does; the table need not exist. TARN_CONFLICT if
 * others hold it for all of `patience_ms`. After any failure nothing is held or queued, as far as the server
 * can be reached. The server frees a lock that has had no heartbeat for five minutes, by default. */
TARN_NODISCARD tarn_status tarn_metastore_lock(tarn_metastore *metastore, const char *database,
                                               const char *name, int64_t patience_ms, int64_t *out,
                                               tarn_error *err);
/* Renews the lock. TARN_CONFLICT if it is lost: call this just before the change that the lock guards. */
TARN_NODISCARD tarn_status tarn_metastore_heartbeat(tarn_metastore *metastore, int64_t lock, tarn_error *err);
/* A lock that is gone already is no error. */
TARN_NODISCARD tarn_status tarn_metastore_unlock(tarn_metastore *metastore, int64_t lock, tarn_error *err);
