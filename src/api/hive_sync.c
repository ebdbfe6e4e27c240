#include "api/hive_sync.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/runtime.h"
#include "hudi/outline.h"
#include "ingest/rules.h"
#include "metastore/glue.h"
#include "metastore/hive.h"
#include "metastore/hiveserver.h"
#include "sync/sync.h"

static tarn_status new_metastore(const tarn_hive_sync_options *options, tarn_metastore **out, tarn_error *err)
{
    tarn_bytes uri = tarn_bytes_of(options->uri);
    if (tarn_bytes_starts(uri, tarn_bytes_of("thrift://")))
        return tarn_hive_metastore_new(options->uri, out, err);
    if (tarn_bytes_starts(uri, tarn_bytes_of("jdbc:hive2://")))
        return tarn_hiveserver_new(options->uri, options->user, options->password, out, err);
    if (tarn_bytes_starts(uri, tarn_bytes_of("glue:")))
        return tarn_glue_metastore_new((tarn_glue_options){.catalog_id = options->uri + strlen("glue:")}, out,
                                       err);
    return tarn_fail(err, TARN_MISUSE, "give thrift://HOST:PORT, jdbc:hive2://HOST:PORT or glue:");
}

tarn_status tarn_hive_sync_check(const tarn_request *request, tarn_error *err)
{
    tarn_metastore *metastore = NULL;
    if (!request->format || strcmp(request->format, "iceberg") == 0)
        return tarn_fail(err, TARN_MISUSE,
                         "only Hudi tables are synced; Iceberg's are registered by --catalog");
    if (tarn_bytes_starts(tarn_bytes_of(request->hive_sync.uri), tarn_bytes_of("glue:")))
        return TARN_OK; /* Its region may be known only where the pipeline runs. */
    tarn_status rc = new_metastore(&request->hive_sync, &metastore, err);
    tarn_metastore_free(metastore);
    return rc;
}

static tarn_status watch(tarn_sync *sync, const tarn_ingest_settings *settings, tarn_table_name name,
                         tarn_error *err)
{
    tarn_rules rules = {0};
    if (!tarn_rules_select(settings, name.text))
        return TARN_OK;
    tarn_status rc = tarn_rules_init(&rules, settings, name.text, err);
    name.location = rules.location;
    if (rc == TARN_OK)
        rc = tarn_sync_watch(sync, &name,
                             tarn_rules_property(&rules, "hoodie.datasource.write.partitionpath.field"), err);
    tarn_rules_dispose(&rules);
    return rc;
}

/* Those that the settings name, and those of earlier runs: no message may come for them in this one. */
static tarn_status watch_known_tables(tarn_sync *sync, const tarn_ingest_settings *settings, tarn_error *err)
{
    tarn_strings roll = {0};
    tarn_table_name name;
    tarn_error ignored;
    tarn_status rc = settings->table ? watch(sync, settings, *settings->table, err) : TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < settings->include.count; i++) {
        const char *glob = settings->include.items[i];
        if (!strpbrk(glob, "*?[\\") && tarn_table_name_parse(glob, &name, &ignored) == TARN_OK)
            rc = watch(sync, settings, name, err);
    }
    if (rc == TARN_OK)
        rc = tarn_sync_read_roll(sync, &roll, err);
    for (size_t i = 0; rc == TARN_OK && i < roll.count; i++) {
        char *table = roll.items[i];
        const char *database = strsep(&table, "/");
        if (tarn_table_name_init(&name, tarn_bytes_of(database), tarn_bytes_of(table), &ignored) == TARN_OK)
            rc = watch(sync, settings, name, err);
    }
    tarn_strings_dispose(&roll);
    return rc;
}

/* Stands between the pipeline and the caller's observer, which may be called only on the pipeline's thread.
 */
typedef struct relay {
    const tarn_observer *observer;
    tarn_sync *sync;
} relay;

static bool relay_progress(void *context, const tarn_progress *progress)
{
    const relay *self = context;
    const tarn_observer *observer = self->observer;
    tarn_sync_report(self->sync, &(tarn_warnings){observer->warn, observer->context});
    return !observer->progress || observer->progress(observer->context, progress);
}

static void relay_commit(void *context, const tarn_commit_event *commit)
{
    const relay *self = context;
    tarn_sync_note_commit(self->sync, commit->table);
    if (self->observer->committed)
        self->observer->committed(self->observer->context, commit);
}

static void relay_warning(void *context, const char *line)
{
    const tarn_observer *observer = ((const relay *)context)->observer;
    if (observer->warn)
        observer->warn(observer->context, line);
}

tarn_status tarn_hive_sync_run(const tarn_request *request, const tarn_warehouse *warehouse,
                               const tarn_observer *observer, tarn_progress *totals, tarn_error *err)
{
    char *roll = tarn_sprintf("%s/_tarn/hive-sync/%016" PRIx64, warehouse->uri,
                              tarn_hash(tarn_bytes_of(request->ingest.group)));
    tarn_sync_settings settings = {
        .storage = warehouse->storage,
        .warehouse = request->backend.uri,
        .roll = roll,
        .format = warehouse->format,
        .outline = tarn_hudi_outline,
        .database = request->hive_sync.database,
        .has_timestamps = request->hive_sync.has_timestamps,
    };
    relay self = {observer, NULL};
    tarn_status rc = roll ? new_metastore(&request->hive_sync, &settings.metastore, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = tarn_sync_start(&settings, &self.sync, err);
    if (rc == TARN_OK)
        rc = watch_known_tables(self.sync, &request->ingest, err);
    if (rc == TARN_OK) {
        tarn_warehouse synced = *warehouse;
        synced.format = tarn_sync_format(self.sync);
        rc = tarn_pipeline_run(&synced, &request->ingest,
                               &(tarn_observer){&self, relay_progress, relay_commit, relay_warning}, totals,
                               err);
    }
    if (rc == TARN_OK)
        rc = tarn_sync_finish(self.sync, err);
    tarn_sync_free(self.sync);
    tarn_metastore_free(settings.metastore);
    tarn_free(roll);
    return rc;
}
