/* Finds the table that a statement names. */
#pragma once

#include "sql/parser.h"
#include "sql/session.h"

/* VERSION AS OF or TIMESTAMP AS OF. A zeroed one is the current version. */
typedef struct tarn_sql_as_of {
    bool travels;
    tarn_version version;
    const char *ref; /* A tag or a branch, or a version in quotes, in place of `version`; or NULL. */
} tarn_sql_as_of;

/* "table" or "db.table". A failure here and below fails the parser. */
TARN_NODISCARD tarn_status tarn_sql_table_name(const tarn_sql_session *session, tarn_parser *p,
                                               tarn_sql_name name, tarn_table_name *out);
/* Anything that a query may read. `*view` is the one to scan. */
TARN_NODISCARD tarn_status tarn_sql_open_to_read(tarn_sql_session *session, tarn_parser *p,
                                                 tarn_sql_name name, tarn_sql_as_of as_of, tarn_table **out,
                                                 tarn_scan_view *view);
/* TARN_UNSUPPORTED if a Hudi table has the name. This one leaves the parser alone. */
TARN_NODISCARD tarn_status tarn_sql_refuse_hudi(tarn_sql_session *session, const tarn_table_name *name,
                                                tarn_error *err);
/* An Iceberg table, to be changed. */
TARN_NODISCARD tarn_status tarn_sql_open_to_write(tarn_sql_session *session, tarn_parser *p,
                                                  tarn_sql_name name, tarn_table **out);
