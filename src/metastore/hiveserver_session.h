/* Runs statements in a session of HiveServer2. */
#pragma once

#include "metastore/metastore.h"
#include "metastore/servers.h"

typedef struct tarn_hiveserver {
    tarn_metastore base;
    tarn_servers servers;
    tarn_arena arena;
    const char *user;
    tarn_buf session; /* Its handle, which goes with the servers' connection. */
} tarn_hiveserver;

enum {
    TARN_HIVESERVER_COLUMNS = 3
};

/* Of a result's first columns, which must be text. They may differ in length. A null is empty. */
typedef struct tarn_hiveserver_rows {
    tarn_strings columns[TARN_HIVESERVER_COLUMNS];
} tarn_hiveserver_rows;

/* `self` starts zeroed. Dispose it after a failure too. */
TARN_NODISCARD tarn_status tarn_hiveserver_init(tarn_hiveserver *self, const char *url, const char *user,
                                                const char *password, tarn_error *err);
void tarn_hiveserver_dispose(tarn_hiveserver *self);
/* Disposes the statement, which must be safe to repeat. `settings` hold for it alone; they and `rows` may be
 * NULL. TARN_NOT_FOUND if its table or database is missing, and TARN_INVALID if Hive cannot compile it. */
TARN_NODISCARD tarn_status tarn_hiveserver_run(tarn_metastore *metastore, tarn_buf *statement,
                                               const tarn_parameters *settings, tarn_hiveserver_rows *rows,
                                               tarn_error *err);
void tarn_hiveserver_rows_dispose(tarn_hiveserver_rows *rows);
