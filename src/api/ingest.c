#include "api/ingest.h"

#include "api/hive_sync.h"
#include "api/pipeline_request.h"
#include "base/runtime.h"
#include "ingest/pipeline.h"
#include "monitor/monitor.h"
#include "table/state_folder.h"

/* The marks and their like are replaced in place, so only a killed run leaves anything. It harms nobody, and
 * so neither does a failure here. */
static void tidy_warehouse(const tarn_warehouse *warehouse)
{
    const tarn_cleaning cleaning = tarn_cleaning_defaults(TARN_CLEAN_ALL);
    char *folder = tarn_sprintf("%s/_tarn", warehouse->uri);
    tarn_status ignored =
        folder ? tarn_remove_temporaries(warehouse->storage, folder, &cleaning, &(tarn_error){0})
               : TARN_NOMEM;
    (void)ignored;
    tarn_free(folder);
}

static tarn_status run(tarn_request *request, const tarn_options *options, const tarn_observer *observer,
                       tarn_monitor *monitor, tarn_progress *totals, tarn_error *err)
{
    tarn_warehouse warehouse;
    if (tarn_request_warehouse(request, options, true, &warehouse, err) != TARN_OK)
        return tarn_error_status(err);
    if (monitor) {
        tarn_monitor_name(monitor, request->ingest.group, warehouse.uri);
        observer = tarn_monitor_observer(monitor);
        request->ingest.watcher = tarn_monitor_watcher(monitor);
    }
    tidy_warehouse(&warehouse);
    tarn_status rc = tarn_backend_level_mirrors(&request->backend, &request->ingest,
                                                &(tarn_warnings){observer->warn, observer->context}, err);
    if (rc == TARN_OK && request->hive_sync.uri)
        return tarn_hive_sync_run(request, &warehouse, observer, totals, err);
    return rc == TARN_OK ? tarn_pipeline_run(&warehouse, &request->ingest, observer, totals, err) : rc;
}

/* The port comes first, so that a run that cannot have it changes nothing. */
static tarn_status listen_and_run(tarn_request *request, const tarn_options *options,
                                  const tarn_observer *observer, tarn_progress *totals, tarn_error *err)
{
    tarn_monitor *monitor = NULL;
    if (request->listen.host[0] && tarn_monitor_new(&request->listen, observer, &monitor, err) != TARN_OK)
        return tarn_wrap(err, "--listen");
    tarn_status rc = run(request, options, observer, monitor, totals, err);
    tarn_monitor_free(monitor);
    return rc;
}

tarn_status tarn_ingest_from(const tarn_options *options, tarn_row_feed *rows, const tarn_observer *observer,
                             tarn_progress *totals, tarn_error *err)
{
    static const tarn_observer nobody;
    tarn_request request;
    tarn_progress counts = {0};

    tarn_status rc = tarn_request_init(&request, options, TARN_INGEST, err);
    request.ingest.rows = rows;
    if (rc == TARN_OK && request.cleaning.is_dry_run)
        rc = tarn_run_preview(options, observer, NULL, NULL, err);
    else if (rc == TARN_OK)
        rc = listen_and_run(&request, options, observer ? observer : &nobody, &counts, err);
    if (totals)
        *totals = counts;
    tarn_request_dispose(&request);
    return rc;
}

tarn_status tarn_run_ingest(const tarn_options *options, const tarn_observer *observer, tarn_progress *totals,
                            tarn_error *err)
{
    return tarn_ingest_from(options, NULL, observer, totals, err);
}
