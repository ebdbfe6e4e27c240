/* The catalogs that keep the name of each table's metadata file, and commit by swapping it (Iceberg spec,
 * "Metastore Tables"). Each embeds tarn_pointer_catalog first, and supplies the store of the names. */
#pragma once

#include "catalog/recent.h"
#include "catalog/settings.h"

typedef struct tarn_pointer_catalog tarn_pointer_catalog;

/* A call that changes something gives TARN_COMMIT_UNKNOWN if it may have, or may yet. */
typedef struct tarn_pointer_ops {
    /* The caller frees it. TARN_NOT_FOUND if there is no such table, and TARN_EXISTS if the name is that of
     * something else. */
    tarn_status (*find)(tarn_pointer_catalog *self, const tarn_table_name *name, char **out, tarn_error *err);
    /* TARN_CONFLICT unless the table is at `from`, or if that is NULL, unless the name is free. */
    tarn_status (*swap)(tarn_pointer_catalog *self, const tarn_table_name *name,
                        const tarn_catalog_entry *from, const tarn_catalog_entry *to, tarn_error *err);
    tarn_status (*remove)(tarn_pointer_catalog *self, const tarn_table_name *name, tarn_error *err);
    tarn_status (*rename)(tarn_pointer_catalog *self, const tarn_table_name *from, const tarn_table_name *to,
                          tarn_error *err);
    /* The folder that a database names for its tables, for the caller to free; or NULL. */
    tarn_status (*locate)(tarn_pointer_catalog *self, const char *database, char **out, tarn_error *err);
    /* As in tarn_catalog_ops. */
    tarn_status (*list)(tarn_pointer_catalog *self, const char *database, tarn_strings *out, tarn_error *err);
    tarn_status (*create_database)(tarn_pointer_catalog *self, const char *database, tarn_error *err);
    tarn_status (*drop_database)(tarn_pointer_catalog *self, const char *database, tarn_error *err);
    /* Frees all but the catalog itself. */
    void (*dispose)(tarn_pointer_catalog *self);
} tarn_pointer_ops;

struct tarn_pointer_catalog {
    tarn_catalog base;
    const tarn_pointer_ops *ops;
    tarn_catalog_settings settings;
    const char *first_flag; /* A property that is "true" in a new table that does not set it; or NULL. */
    tarn_recent recent;
};

/* A zeroed struct of `size` bytes that starts with the catalog, or NULL. */
void *tarn_pointer_catalog_new(size_t size, const tarn_pointer_ops *ops,
                               const tarn_catalog_settings *settings);
