#include "options.h"

#include <inttypes.h>
#include <stdio.h>

#include "broker.h"
#include "servers.h"
#include "workload.h"
#include "world.h"

static void set(tarn_options *options, const char *name, const char *value)
{
    tarn_error err;
    if (tarn_options_set(options, name, value, &err) != TARN_OK)
        sim_fail("%s", err.message);
}

static void set_number(tarn_options *options, const char *name, int64_t number, const char *unit)
{
    char text[32];
    snprintf(text, sizeof text, "%" PRId64 "%s", number, unit);
    set(options, name, text);
}

static tarn_options *options_for(const char *command, const char *format)
{
    tarn_options *options = NULL;
    tarn_status rc = tarn_options_new(command, &options, &(tarn_error){0});
    TARN_ASSERT(rc == TARN_OK);
    set(options, "warehouse", sim.scenario->store == SIM_DISK ? "/simulated/lake" : SIM_BUCKET_WAREHOUSE);
    set(options, "format", format);
    if (sim.scenario->store == SIM_BUCKET_AND_CATALOG)
        set(options, "catalog", SIM_CATALOG_SERVER);
    return options;
}

static void set_iceberg_properties(tarn_options *options)
{
    set(options, "set", "write.parquet.compression-codec=uncompressed");
    if (sim.scenario->has_version_3)
        set(options, "set", "format-version=3");
    if (sim.scenario->has_short_history) {
        set(options, "set", "history.expire.min-snapshots-to-keep=2");
        set(options, "set", "write.metadata.previous-versions-max=2");
    }
}

static void set_hudi_properties(tarn_options *options)
{
    set(options, "set", "hoodie.parquet.compression.codec=uncompressed");
    if (sim.scenario->has_short_history) {
        set(options, "set", "hoodie.cleaner.commits.retained=1");
        set(options, "set", "hoodie.keep.min.commits=2");
        set(options, "set", "hoodie.keep.max.commits=4");
    }
}

tarn_options *sim_ingest_options(void)
{
    const sim_scenario *scenario = sim.scenario;
    tarn_options *options = options_for("ingest", sim_format_name(scenario->format));
    set(options, "from", scenario->topics == 1 ? SIM_TOPICS_URL "t0" : SIM_TOPICS_URL "t0,t1");
    set(options, "mode", scenario->copies_on_write ? "cow" : "mor");
    set_number(options, "threads", (int64_t)scenario->threads, "");
    set_number(options, "commit-interval", scenario->commit_interval_ms, "ms");
    if (scenario->stream == SIM_LOG) {
        set(options, "table", SIM_LOG_TABLE);
        set(options, "column", "v long");
    } else {
        set(options, "decode", "canal");
    }
    if (scenario->stream == SIM_ORDERED_CHANGES)
        set(options, "order-by", "v");
    if (scenario->is_partitioned)
        set(options, "partition-by", "p");
    (scenario->format == SIM_ICEBERG ? set_iceberg_properties : set_hudi_properties)(options);
    return options;
}

tarn_options *sim_scan_options(const char *format, const char *columns)
{
    tarn_options *options = options_for("scan", format);
    set(options, "output", "jsonl");
    if (columns)
        set(options, "columns", columns);
    return options;
}
