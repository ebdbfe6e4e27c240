/* What statements run against, and what lasts from one to the next. One thread at a time. */
#pragma once

#include "catalog/catalog.h"
#include "table/table.h"

/* Takes the rows of one result. A batch's columns are in the order of the fields. */
typedef struct tarn_sql_sink tarn_sql_sink;
struct tarn_sql_sink {
    /* `columns` is a struct, borrowed until `end`, or until the statement fails. */
    tarn_status (*begin)(tarn_sql_sink *self, const tarn_field *columns, tarn_error *err);
    /* Setting `*stop` ends the result with TARN_OK. */
    tarn_status (*rows)(tarn_sql_sink *self, const tarn_column *batch, bool *stop, tarn_error *err);
    tarn_status (*end)(tarn_sql_sink *self, tarn_error *err);
};

typedef struct tarn_sql_session {
    tarn_format *iceberg, *hudi;
    tarn_catalog *catalog;
    tarn_storage *storage;
    tarn_sql_sink *sink;
    tarn_warnings notices; /* What a statement says beside its result. */
    bool reads_all;        /* Filters are kept from the tables' planners. */

    void *context;
    /* Opens a table of any format by `name`, or if that is NULL by `path`, as a user typed it. */
    tarn_status (*open)(void *context, const tarn_table_name *name, const char *path, tarn_table **out,
                        tarn_error *err);
    /* Asked now and then while a query runs. True fails the statement. */
    bool (*is_cancelled)(void *context);

    char database[TARN_MAX_NAME_BYTES + 1]; /* The current one. */
} tarn_sql_session;

TARN_NODISCARD static inline tarn_status tarn_sql_check_cancelled(const tarn_sql_session *session,
                                                                  tarn_error *err)
{
    return session->is_cancelled(session->context) ? tarn_fail(err, TARN_INVALID, "cancelled") : TARN_OK;
}

/* Runs the statements in turn, up to the first that fails. */
TARN_NODISCARD tarn_status tarn_sql_session_run(tarn_sql_session *session, tarn_bytes script,
                                                tarn_error *err);
