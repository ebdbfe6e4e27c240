/* Finds Iceberg tables' metadata and swaps it atomically. A commit is requirements plus updates, in the JSON
 * of Iceberg's REST protocol (open-api/rest-catalog-open-api.yaml), whichever catalog takes it.
 * Threads may use one catalog at once for different tables. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/strings.h"
#include "model/table_name.h"

/* The new name of a table that is being copied there. It stops tarn's writers, whose commits would be lost.
 */
#define TARN_RENAME_PROPERTY "tarn.renaming-to"

typedef struct tarn_catalog tarn_catalog;

/* One version of a table's metadata. Owns its members, but may share the JSON, which must not be changed. */
typedef struct tarn_catalog_entry {
    char *metadata_location;
    json_t *metadata;
} tarn_catalog_entry;

typedef struct tarn_change {
    const tarn_table_name *name;
    const tarn_catalog_entry *base; /* What the writer last loaded, or NULL to create the table. */
    json_t *requirements;           /* An array of TableRequirement. */
    json_t *updates;                /* An array of TableUpdate. */
} tarn_change;

/* What looking at a table tells of a commit whose answer was lost. */
typedef enum tarn_fate {
    TARN_LANDED,
    TARN_PENDING, /* The table is as it was, and the same request can land at most once. */
    TARN_BEATEN,  /* Another commit took its place. */
    TARN_UNTOLD,
} tarn_fate;

typedef struct tarn_catalog_ops {
    /* TARN_NOT_FOUND if there is no such table. */
    tarn_status (*load)(tarn_catalog *self, const tarn_table_name *name, tarn_catalog_entry *out,
                        tarn_error *err);
    /* Where a new table of that name keeps its files; in a catalog of pointers, the name's location if it has
     * one. It may create the database. The caller frees it. */
    tarn_status (*place)(tarn_catalog *self, const tarn_table_name *name, char **out, tarn_error *err);
    /* Publishes `change` if the table still meets its requirements, and returns the new version.
     *
     * TARN_CONFLICT        Another writer won and nothing changed: reload, rebuild, retry.
     * TARN_COMMIT_UNKNOWN  The change may have landed, or may yet: do not delete its files. */
    tarn_status (*commit)(tarn_catalog *self, const tarn_change *change, tarn_catalog_entry *out,
                          tarn_error *err);
    /* Makes a table of metadata whose files are in their place. TARN_CONFLICT if the name is taken. Only in a
     * catalog that has no `rename`. */
    tarn_status (*register_table)(tarn_catalog *self, const tarn_table_name *name, json_t *metadata,
                                  tarn_error *err);
    /* Removes a table, and then the files in its place that are its own: all, or all but its data. A catalog
     * of pointers removes all or none. */
    tarn_status (*drop)(tarn_catalog *self, const tarn_table_name *name, bool with_data, tarn_error *err);
    /* Appends the names of a database's tables, or if `database` is NULL of the databases, in any order. */
    tarn_status (*list)(tarn_catalog *self, const char *database, tarn_strings *out, tarn_error *err);
    /* One that exists is no error. */
    tarn_status (*create_database)(tarn_catalog *self, const char *database, tarn_error *err);
    /* Only an empty one. */
    tarn_status (*drop_database)(tarn_catalog *self, const char *database, tarn_error *err);
    void (*destroy)(tarn_catalog *self);

    /* Only a catalog of pointers has these two, which move no file. TARN_EXISTS if the new name is taken. */
    tarn_status (*rename)(tarn_catalog *self, const tarn_table_name *from, const tarn_table_name *to,
                          tarn_error *err);
    /* Gives a name to a metadata file that exists. */
    tarn_status (*adopt)(tarn_catalog *self, const tarn_table_name *name, const tarn_catalog_entry *entry,
                         tarn_error *err);
} tarn_catalog_ops;

struct tarn_catalog {
    const tarn_catalog_ops *ops;
    bool only_reads;  /* Loading a table then mends nothing, as a dry run needs. Set it before any use. */
    bool folds_names; /* Names that differ only in case are one. */
};

/* Whether it keeps the name of each table's metadata file, so that a table may be in any folder. */
static inline bool tarn_catalog_keeps_pointers(const tarn_catalog *catalog)
{
    return catalog->ops->rename != NULL;
}

TARN_NODISCARD tarn_status tarn_catalog_load(tarn_catalog *catalog, const tarn_table_name *name,
                                             tarn_catalog_entry *out, tarn_error *err);
TARN_NODISCARD tarn_status tarn_catalog_place(tarn_catalog *catalog, const tarn_table_name *name, char **out,
                                              tarn_error *err);
TARN_NODISCARD tarn_status tarn_catalog_commit(tarn_catalog *catalog, const tarn_change *change,
                                               tarn_catalog_entry *out, tarn_error *err);
TARN_NODISCARD tarn_status tarn_catalog_register(tarn_catalog *catalog, const tarn_table_name *name,
                                                 json_t *metadata, tarn_error *err);
TARN_NODISCARD tarn_status tarn_catalog_drop(tarn_catalog *catalog, const tarn_table_name *name,
                                             bool with_data, tarn_error *err);
TARN_NODISCARD tarn_status tarn_catalog_list(tarn_catalog *catalog, const char *database, tarn_strings *out,
                                             tarn_error *err);
TARN_NODISCARD tarn_status tarn_catalog_create_database(tarn_catalog *catalog, const char *database,
                                                        tarn_error *err);
TARN_NODISCARD tarn_status tarn_catalog_drop_database(tarn_catalog *catalog, const char *database,
                                                      tarn_error *err);
TARN_NODISCARD tarn_status tarn_catalog_rename(tarn_catalog *catalog, const tarn_table_name *from,
                                               const tarn_table_name *to, tarn_error *err);
TARN_NODISCARD tarn_status tarn_catalog_adopt(tarn_catalog *catalog, const tarn_table_name *name,
                                              const tarn_catalog_entry *entry, tarn_error *err);
void tarn_catalog_free(tarn_catalog *catalog);

/* The copy shares the JSON. False if memory ran out; dispose `out` even then. */
TARN_NODISCARD bool tarn_catalog_entry_copy(const tarn_catalog_entry *entry, tarn_catalog_entry *out);
void tarn_catalog_entry_dispose(tarn_catalog_entry *entry);

/* A folder's URI without the slashes at its end. */
tarn_bytes tarn_location_trim(const char *uri);
