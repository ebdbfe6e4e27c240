/* Which snapshots and refs a table keeps (spec, "Snapshot Retention Policy").
 *
 * The settings of a ref come first, then the cleaning's, then the table's properties. Without any, a table
 * that tarn ingests into keeps 200 snapshots of each branch, and any other table five days of them. */
#pragma once

#include "iceberg/metadata.h"

/* A zeroed one may be disposed. */
typedef struct tarn_retention {
    json_t *snapshots;              /* An array of those that expire. */
    json_t *refs;                   /* An array of the names of those that do. */
    json_t *requirements, *updates; /* For the catalog. There is no update if nothing changes. */
} tarn_retention;

/* It does no I/O. Dispose `out` even after a failure. */
TARN_NODISCARD tarn_status tarn_retention_plan(const tarn_table_name *table,
                                               const tarn_iceberg_metadata *metadata,
                                               const tarn_cleaning *cleaning, tarn_retention *out,
                                               tarn_error *err);
void tarn_retention_dispose(tarn_retention *retention);
