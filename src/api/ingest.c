/* tarn_run_ingest: hands checked options to the pipeline. */
#include "api/group.h"
#include "api/hive_sync.h"
#include "api/home.h"
#include "base/runtime.h"
#include "ingest/pipeline.h"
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

static tarn_status run(tarn_request *request, const char *decode, const tarn_observer *observer,
                       tarn_progress *totals, tarn_error *err)
{
    if (request->ingest.from.count == 0)
        return tarn_fail(err, TARN_MISUSE,
                         "ingest needs --from: a file, - for standard input, or kafka://host:port/topic");
    if (!request->ingest.group && !(request->ingest.group = tarn_default_group(request, decode)))
        return tarn_nomem(err);
    char *home = NULL;
    if (tarn_home_find(&request->backend, true, &home, err) != TARN_OK)
        return tarn_error_status(err);
    tarn_warehouse warehouse = {
        tarn_arena_copy(&request->arena, tarn_bytes_of(home)), request->backend.storage,
        request->backend.format, request->backend.choice.identity,
        request->backend.catalog->folds_names && strcmp(request->backend.format->name, "hudi") != 0};
    tarn_free(home);
    if (!warehouse.uri)
        return tarn_nomem(err);
    tidy_warehouse(&warehouse);
    tarn_backend_shed_history(&request->backend);
    tarn_status rc = tarn_request_limit_process(request, err);
    if (rc == TARN_OK)
        rc = tarn_backend_level_mirrors(&request->backend, &request->ingest,
                                        &(tarn_warnings){observer->warn, observer->context}, err);
    if (rc == TARN_OK && request->hive_sync.uri)
        return tarn_hive_sync_run(request, &warehouse, observer, totals, err);
    return rc == TARN_OK ? tarn_pipeline_run(&warehouse, &request->ingest, observer, totals, err) : rc;
}

tarn_status tarn_run_ingest(const tarn_options *options, const tarn_observer *observer, tarn_progress *totals,
                            tarn_error *err)
{
    static const tarn_observer nobody;
    tarn_request request;
    tarn_progress counts = {0};

    tarn_status rc = tarn_request_init(&request, options, TARN_INGEST, err);
    if (rc == TARN_OK)
        rc = run(&request, tarn_options_get(options, "decode"), observer ? observer : &nobody, &counts, err);
    if (totals)
        *totals = counts;
    tarn_request_dispose(&request);
    return rc;
}
