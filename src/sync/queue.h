/* The tables that a sync looks after, and the thread that levels those that are behind. Any thread may call.
 */
#pragma once

#include "sync/sync.h"

typedef struct tarn_sync_queue tarn_sync_queue;

TARN_NODISCARD tarn_status tarn_sync_queue_new(const tarn_sync_settings *settings, tarn_sync_queue **out,
                                               tarn_error *err);
void tarn_sync_queue_free(tarn_sync_queue *queue);
/* Adds the table if it is new, and touches it. False if memory ran out. */
TARN_NODISCARD bool tarn_sync_queue_enter(tarn_sync_queue *queue, const tarn_table_name *name,
                                          const char *partition_names);
/* Says that "database.table" may be ahead of the metastore. */
void tarn_sync_queue_touch(tarn_sync_queue *queue, const char *table);
void tarn_sync_queue_report(tarn_sync_queue *queue, const tarn_warnings *warnings);
TARN_NODISCARD tarn_status tarn_sync_queue_finish(tarn_sync_queue *queue, tarn_error *err);
