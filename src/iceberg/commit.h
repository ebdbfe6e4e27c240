/* Publishing what is staged, and catching up with other writers. See tarn_table_ops. */
#pragma once

#include "iceberg/plan.h"
#include "table/compaction.h"

TARN_NODISCARD tarn_status tarn_iceberg_commit(tarn_iceberg_table *table, const char *state,
                                               tarn_commit_report *report, tarn_error *err);
/* Commits the staged files in the place of others, and fills in the report but for its groups. */
TARN_NODISCARD tarn_status tarn_iceberg_commit_replacement(tarn_iceberg_table *table,
                                                           tarn_replacement *replacement,
                                                           tarn_compaction_report *report, tarn_error *err);
TARN_NODISCARD tarn_status tarn_iceberg_commit_metadata(tarn_table *base, tarn_error *err);
TARN_NODISCARD tarn_status tarn_iceberg_was_altered(tarn_table *base, bool *out, tarn_error *err);
TARN_NODISCARD tarn_status tarn_iceberg_refresh(tarn_iceberg_table *table, bool *rows_changed,
                                                tarn_error *err);
/* Returns `rc`, the outcome of reading the handle's version. But a missing file, TARN_CORRUPT, is a
 * TARN_CONFLICT if the table has moved on, since another writer may then have expired that version. */
TARN_NODISCARD tarn_status tarn_iceberg_allow_for_expiry(const tarn_iceberg_table *table, tarn_status rc,
                                                         tarn_error *err);
