/* Spark SQL on the tables of a warehouse. */
#ifndef TARN_SQL_H
#define TARN_SQL_H

#include "tarn/tarn.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A run of statements, which remembers the current database. One thread at a time. */
typedef struct tarn_sql tarn_sql;

/* `options` are those of "sql", and must outlive the result. `write` takes the rows as UTF-8 text. The
 * observer, which may be NULL, gets notices through `warn`; its `progress` is called with zeroed counts while
 * a statement runs, and false cancels that. */
TARN_API TARN_NODISCARD tarn_status tarn_sql_new(const tarn_options *options, const tarn_observer *observer,
                                                 tarn_output_fn write, void *context, tarn_sql **out,
                                                 tarn_error *err);
TARN_API void tarn_sql_free(tarn_sql *sql);

/* Runs statements with semicolons between them, up to the first that fails. That one changes nothing, unless
 * it gives TARN_COMMIT_UNKNOWN; those before it stand. */
TARN_API TARN_NODISCARD tarn_status tarn_sql_run(tarn_sql *sql, const char *text, size_t size,
                                                 tarn_error *err);
/* The current database, valid until the next run. */
TARN_API const char *tarn_sql_database(const tarn_sql *sql);
/* For a prompt: false while the text ends within a statement. */
TARN_API bool tarn_sql_is_complete(const char *text, size_t size);

#ifdef __cplusplus
}
#endif

#endif
