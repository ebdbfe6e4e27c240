/* A lake's functions that write: each is a run of a pipeline, or of upkeep. */
#include "api/ingest.h"
#include "api/lake.h"
#include "arrow/inlet.h"

#define NEVER "36500d"

static tarn_status set_unless_given(tarn_options *options, const char *name, const char *value,
                                    tarn_error *err)
{
    const tarn_option *option;
    tarn_status rc = tarn_options_find(options, name, TARN_AS_FLAG, &option, err);
    return rc == TARN_OK && !tarn_options_last(options, option) ? tarn_options_set(options, name, value, err)
                                                                : rc;
}

static tarn_status aim_at(tarn_options *options, const char *table, const char *key, tarn_error *err)
{
    static const char *const not_for_streams[] = {"from", "decode", "table", "key", "dry-run", NULL};
    tarn_status rc = tarn_lake_refuse(options, not_for_streams, err);
    if (rc == TARN_OK)
        rc = tarn_options_set(options, "table", table, err);
    if (rc == TARN_OK && key)
        rc = tarn_options_set(options, "key", key, err);
    if (rc == TARN_OK)
        rc = set_unless_given(options, "commit-interval", NEVER, err);
    return rc == TARN_OK ? set_unless_given(options, "on-error", "stop", err) : rc;
}

/* A second table in the other format would hide the first from some readers. */
static tarn_status keep_format(tarn_options *options, tarn_error *err)
{
    const char *given = tarn_options_get(options, "format"), *found = NULL;
    tarn_request request;
    tarn_table *table = NULL;
    tarn_status rc = tarn_request_init(&request, options, TARN_INGEST, err);
    if (rc == TARN_OK)
        rc = tarn_backend_open_owner(&request.backend, &request.table, request.backend.hudi, &table, &found,
                                     err);
    if (rc == TARN_OK && !given)
        rc = tarn_options_set(options, "format", found, err);
    else if (rc == TARN_OK && (strcmp(given, "iceberg") == 0) != (strcmp(found, "iceberg") == 0))
        rc = tarn_fail(err, TARN_MISUSE, "%s exists in the format %s, not %s", request.table.text, found,
                       given);
    tarn_table_free(table);
    tarn_request_dispose(&request);
    return rc == TARN_NOT_FOUND && found ? TARN_OK : rc;
}

static tarn_status write_rows(const tarn_lake *lake, const char *table, const char *key,
                              struct ArrowArrayStream *rows, const char *const *settings,
                              tarn_progress *totals, tarn_error *err)
{
    tarn_options *options = NULL;
    tarn_arrow_inlet inlet;
    if (totals)
        *totals = (tarn_progress){0};
    tarn_status rc = tarn_arrow_inlet_init(&inlet, rows, err);
    if (rc == TARN_OK)
        rc = tarn_lake_options(lake, "ingest", settings, &options, err);
    if (rc == TARN_OK)
        rc = aim_at(options, table, key, err);
    if (rc == TARN_OK)
        rc = keep_format(options, err);
    if (rc == TARN_OK)
        rc = tarn_ingest_from(options, &inlet.feed, NULL, totals, err);
    tarn_options_free(options);
    tarn_arrow_inlet_dispose(&inlet);
    if (rows->release)
        rows->release(rows);
    return rc;
}

tarn_status tarn_lake_append(const tarn_lake *lake, const char *table, struct ArrowArrayStream *rows,
                             const char *const *settings, tarn_progress *totals, tarn_error *err)
{
    return write_rows(lake, table, NULL, rows, settings, totals, err);
}

tarn_status tarn_lake_upsert(const tarn_lake *lake, const char *table, const char *key,
                             struct ArrowArrayStream *rows, const char *const *settings,
                             tarn_progress *totals, tarn_error *err)
{
    return write_rows(lake, table, key ? key : "", rows, settings, totals, err);
}

static bool drop_text(void *context, const void *data, size_t size)
{
    (void)context, (void)data, (void)size;
    return true;
}

tarn_status tarn_lake_maintain(const tarn_lake *lake, const char *table, const char *const *settings,
                               tarn_error *err)
{
    tarn_options *options = NULL;
    tarn_status rc = tarn_lake_options(lake, "maintain", settings, &options, err);
    if (rc == TARN_OK)
        rc = tarn_run_maintain(options, table, drop_text, NULL, err);
    tarn_options_free(options);
    return rc;
}

tarn_status tarn_lake_ingest(const tarn_lake *lake, const char *const *settings,
                             const tarn_observer *observer, tarn_progress *totals, tarn_error *err)
{
    tarn_options *options = NULL;
    if (totals)
        *totals = (tarn_progress){0};
    tarn_status rc = tarn_lake_options(lake, "ingest", settings, &options, err);
    if (rc == TARN_OK)
        rc = tarn_run_ingest(options, observer, totals, err);
    tarn_options_free(options);
    return rc;
}
