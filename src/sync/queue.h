/* The tables that a sync looks after, and the thread that levels those that are behind. Any thread may call. */
#pragma once

#include "sync/sync.h"

typedef struct tarn_sync_queue tarn_sync_queue;
typedef struct tarn_sync_entry tarn_sync_entry;

TARN_NODISCARD tarn_status tarn_sync_queue_new(const tarn_sync_settings *settings, tarn_sync_queue **out, tarn_error *err);
void tarn_sync_queue_free(tarn_sync_queue *queue);
/* The table's entry, which lives as long as the queue, or NULL if memory ran out. `partition_names` are as
 * tarn_sync_level takes them. */
tarn_sync_entry *tarn_sync_queue_enter(tarn_sync_queue *queue, const tarn_table_name *name, const char *partition_names);
/* Says that the table may be ahead of the metastore. */
void tarn_sync_queue_touch(tarn_sync_queue *queue, tarn_sync_entry *entry);
void tarn_sync_queue_report(tarn_sync_queue *queue, const tarn_warnings *warnings);
TARN_NODISCARD tarn_status tarn_sync_queue_finish(tarn_sync_queue *queue, tarn_error *err);
