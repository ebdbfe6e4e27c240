/* Picks the storage, catalog and table format of a warehouse. No other code names an implementation. */
#pragma once

#include "api/catalogs.h"
#include "ingest/settings.h"
#include "table/table.h"

/* Owns its members. A zeroed one may be disposed. */
typedef struct tarn_backend {
    char *uri; /* Absolute, with no slash at its end. */
    /* These two are set before it is opened. */
    tarn_catalog_choice choice;
    bool is_warehouse_named;
    tarn_storage *storage;
    tarn_catalog *catalog;
    tarn_format *iceberg, *hudi;
    tarn_format *mirrored; /* Hudi, with the mirrors of its tables kept level. NULL unless Hudi is written. */
    tarn_format *format;   /* One of those: the one that tables are written in. */
} tarn_backend;

/* Creates nothing in the warehouse, which need not exist. `writes` is the name of the format that tables are
 * written in, or NULL. Dispose `backend` after a failure too. */
TARN_NODISCARD tarn_status tarn_backend_open(tarn_backend *backend, const char *location, const char *writes,
                                             tarn_error *err);
/* For a run that only writes, and may have hundreds of tables open. */
void tarn_backend_shed_history(tarn_backend *backend);
/* Brings level the mirrors of the tables that `settings` select. One that cannot be is only a warning, since
 * it may be another pipeline's. */
TARN_NODISCARD tarn_status tarn_backend_level_mirrors(tarn_backend *backend,
                                                      const tarn_ingest_settings *settings,
                                                      const tarn_warnings *warnings, tarn_error *err);
/* Opens a table to read it, by "db.table" or by its path. `format` is the name of the only format to try; if
 * it is NULL, a table that is both is read as Iceberg. */
TARN_NODISCARD tarn_status tarn_backend_find_table(tarn_backend *backend, const char *table,
                                                   const char *format, tarn_table **out, tarn_error *err);
/* The same, for one that is known to be a name or a path. */
TARN_NODISCARD tarn_status tarn_backend_open_named(tarn_backend *backend, const tarn_table_name *name,
                                                   const char *format, tarn_table **out, tarn_error *err);
TARN_NODISCARD tarn_status tarn_backend_open_path(tarn_backend *backend, const char *path, const char *format,
                                                  tarn_table **out, tarn_error *err);
static inline bool tarn_backend_is_path(const char *table)
{
    return strchr(table, '/') || table[0] == '.';
}

/* Moves the backend to the Hadoop catalog two levels above a table's folder, and gives the table's name
 * there. */
TARN_NODISCARD tarn_status tarn_backend_enter_path(tarn_backend *backend, const char *path,
                                                   const char *writes, tarn_table_name *name,
                                                   tarn_error *err);
/* Opens a table in the format that owns its files and positions: for one that is both, through `hudi`. Sets
 * `*format` to "iceberg", "hudi" or "both". */
TARN_NODISCARD tarn_status tarn_backend_open_owner(tarn_backend *backend, const tarn_table_name *name,
                                                   tarn_format *hudi, tarn_table **out, const char **format,
                                                   tarn_error *err);
void tarn_backend_dispose(tarn_backend *backend);
