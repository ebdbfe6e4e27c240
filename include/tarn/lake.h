/* The tables of one catalog, with rows going in and out as Arrow streams.
 *
 * `settings` are the long flags of the command that a function names, without their dashes: a name, its
 * value, and so on, with NULL at the end. It may be NULL itself.
 *
 *     tarn_lake_open((const char *[]){"warehouse", "s3://bucket/lake", NULL}, &lake, &err);
 *     tarn_lake_scan(lake, "shop.orders", (const char *[]){"where", "amount > 10", NULL}, &rows, &err);
 *
 * `table` is "db.table". Each call sees the tables as they are then. The functions that write, which also
 * set "threads", "memory" and "cache-dir" for the whole process, must not run at once. */
#ifndef TARN_LAKE_H
#define TARN_LAKE_H

#include "tarn/arrow.h"
#include "tarn/tarn.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tarn_lake tarn_lake;

/* Takes "warehouse", "catalog", "catalog-property", "format", "threads", "memory" and "cache-dir", which then
 * count in every call. It creates nothing. */
TARN_API TARN_NODISCARD tarn_status tarn_lake_open(const char *const *settings, tarn_lake **out,
                                                   tarn_error *err);
TARN_API void tarn_lake_free(tarn_lake *lake);

/* Runs statements of "sql", such as CREATE TABLE, ALTER TABLE and DELETE, up to the first that fails. The
 * rows of a query are dropped. */
TARN_API TARN_NODISCARD tarn_status tarn_lake_execute(const tarn_lake *lake, const char *statements,
                                                      tarn_error *err);

/* The next three fill `*out` with a stream that the caller releases, unless they fail. It reads as its
 * batches are asked for, on any one thread at a time, and may outlive the lake. Its batches may outlive it.
 */

/* The rows of one statement of "sql". */
TARN_API TARN_NODISCARD tarn_status tarn_lake_query(const tarn_lake *lake, const char *statement,
                                                    struct ArrowArrayStream *out, tarn_error *err);
/* As "scan", with "columns", "where", "as-of", "limit" and the like. `table` may be a path. */
TARN_API TARN_NODISCARD tarn_status tarn_lake_scan(const tarn_lake *lake, const char *table,
                                                   const char *const *settings, struct ArrowArrayStream *out,
                                                   tarn_error *err);
/* The data files that such a scan would open, in the column "path". They may hold deleted rows. */
TARN_API TARN_NODISCARD tarn_status tarn_lake_plan(const tarn_lake *lake, const char *table,
                                                   const char *const *settings, struct ArrowArrayStream *out,
                                                   tarn_error *err);

/* The next two release `rows`, even if they fail. They are as "ingest" with the stream as its source: the
 * table is created if need be, or else keeps its format; columns are matched by name, and the schema follows
 * the stream's. But all rows land in one commit, unless their keys outgrow the memory, and a row that cannot
 * be stored fails the call, unless "on-error" says otherwise. `totals` may be NULL. */

TARN_API TARN_NODISCARD tarn_status tarn_lake_append(const tarn_lake *lake, const char *table,
                                                     struct ArrowArrayStream *rows,
                                                     const char *const *settings, tarn_progress *totals,
                                                     tarn_error *err);
/* Each row replaces the one that has its `key`: names of columns, with commas between them. */
TARN_API TARN_NODISCARD tarn_status tarn_lake_upsert(const tarn_lake *lake, const char *table,
                                                     const char *key, struct ArrowArrayStream *rows,
                                                     const char *const *settings, tarn_progress *totals,
                                                     tarn_error *err);

/* As "maintain": compacts the table and cleans it. */
TARN_API TARN_NODISCARD tarn_status tarn_lake_maintain(const tarn_lake *lake, const char *table,
                                                       const char *const *settings, tarn_error *err);
/* As "ingest", and as tarn_run_ingest: runs a pipeline until it ends or the observer stops it. */
TARN_API TARN_NODISCARD tarn_status tarn_lake_ingest(const tarn_lake *lake, const char *const *settings,
                                                     const tarn_observer *observer, tarn_progress *totals,
                                                     tarn_error *err);

#ifdef __cplusplus
}
#endif

#endif
