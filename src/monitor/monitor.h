/* --listen: hears a pipeline, and serves its metrics, its probes and its status page. */
#pragma once

#include "ingest/watcher.h"
#include "monitor/address.h"

typedef struct tarn_monitor tarn_monitor;

/* Serves at once. `address` and `observer` are borrowed until it is freed. */
TARN_NODISCARD tarn_status tarn_monitor_new(const tarn_address *address, const tarn_observer *observer,
                                            tarn_monitor **out, tarn_error *err);
void tarn_monitor_free(tarn_monitor *monitor);

void tarn_monitor_name(tarn_monitor *monitor, const char *group, const char *warehouse);
/* Give the pipeline both. The observer passes all on to the one that the monitor was made with. */
const tarn_observer *tarn_monitor_observer(const tarn_monitor *monitor);
tarn_watcher *tarn_monitor_watcher(tarn_monitor *monitor);
