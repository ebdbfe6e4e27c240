#include "hudi/scan.h"

#include <stdlib.h>

#include "base/runtime.h"
#include "hudi/partition_filter.h"
#include "hudi/slice.h"
#include "storage/preload.h"
#include "storage/uri.h"

static int oldest_first(const void *left, const void *right)
{
    const tarn_hudi_group *a = *(const tarn_hudi_group *const *)left,
                          *b = *(const tarn_hudi_group *const *)right;
    int order = tarn_hudi_time_compare(&a->current.time, &b->current.time);
    return order ? order : (a > b) - (a < b);
}

/* Its logs are read first. */
static void expect_slice(tarn_preload *preload, const tarn_hudi_reading *reading,
                         const tarn_hudi_slice *slice)
{
    for (size_t i = 0; reading->with_logs && i < slice->log_count; i++)
        tarn_preload_expect(preload, tarn_sprintf("%s/%s", reading->location, slice->logs[i].path),
                            slice->logs[i].size);
    if (slice->base)
        tarn_preload_expect(preload, tarn_sprintf("%s/%s", reading->location, slice->base->path),
                            slice->base->size);
}

static tarn_status scan_groups(const tarn_hudi_table *table, const tarn_hudi_group **groups, size_t count,
                               const tarn_scan *scan, const tarn_sieve *sieve, tarn_error *err)
{
    const char *unmergeable = table->config.unmergeable;
    tarn_hudi_reading reading = {
        table->location, &table->config, &table->timeline, &table->base.schema.root,       scan->columns,
        table->as_of,    table->since,   .sieve = sieve,   .tally = &scan->report->parquet};
    for (size_t i = 0; i < count && !table->read_optimized; i++)
        reading.with_logs |= groups[i]->current.log_count > 0;
    if (reading.with_logs && unmergeable)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "merging logs is not supported with %s=%.200s; compact the table, or read it with "
                         "--read-optimized",
                         unmergeable, tarn_hudi_properties_get(&table->properties, unmergeable));
    tarn_preload preload = {0};
    for (size_t i = 0; i < count && tarn_uri_is_remote(table->location); i++)
        expect_slice(&preload, &reading, &groups[i]->current);
    tarn_hudi_timeline timeline = table->timeline; /* Its storage is the one that slices are read from. */
    timeline.storage = tarn_preload_over(&preload, timeline.storage);
    reading.timeline = &timeline;
    bool stop = false;
    scan->report->read_data = true;
    tarn_status rc = tarn_hudi_reading_prepare(&reading, err);
    for (size_t i = 0; rc == TARN_OK && !stop && i < count; i++) {
        tarn_locator first = (tarn_locator)(groups[i] - table->view.groups) << TARN_HUDI_ROW_BITS;
        rc = tarn_hudi_slice_scan(&reading, &groups[i]->current, first, scan->visit, scan->context, &stop,
                                  err);
    }
    tarn_hudi_reading_dispose(&reading);
    tarn_preload_dispose(&preload);
    return rc;
}

static void report_slice(const tarn_hudi_table *table, const tarn_hudi_slice *slice, bool kept,
                         tarn_scan_report *report)
{
    size_t log_count = table->read_optimized ? 0 : slice->log_count;
    int64_t files = (slice->base != NULL) + (int64_t)log_count;
    report->files += files;
    report->files_dropped_by_partition += kept ? 0 : files;
    if (kept && slice->base)
        tarn_scan_report_file(report, slice->base->path);
    for (size_t i = 0; kept && i < log_count; i++)
        tarn_scan_report_file(report, slice->logs[i].path);
}

/* Fills `out`, which has room for all groups. False if memory ran out. */
static bool choose_groups(const tarn_hudi_table *table, const tarn_sieve *sieve, tarn_scan_report *report,
                          const tarn_hudi_group **out, size_t *count)
{
    tarn_hudi_partition_filter filter;
    bool ok = tarn_hudi_partition_filter_init(&filter, sieve, &table->properties, &table->base.schema.root);
    for (size_t i = 0; ok && i < table->view.group_count; i++) {
        const tarn_hudi_group *group = &table->view.groups[i];
        if (group->replaced.text[0])
            continue;
        bool kept = tarn_hudi_partition_passes(&filter, group->partition);
        report_slice(table, &group->current, kept, report);
        if (kept)
            out[(*count)++] = group;
    }
    tarn_hudi_partition_filter_dispose(&filter);
    qsort(out, *count, sizeof *out, oldest_first);
    return ok;
}

tarn_status tarn_hudi_scan(tarn_hudi_table *table, const tarn_scan *scan, tarn_error *err)
{
    int64_t started_us = tarn_stopwatch_us();
    tarn_status rc = tarn_hudi_load_view(table, err);
    if (rc != TARN_OK)
        return rc;
    tarn_scan reported = *scan;
    tarn_scan_report unwanted = {0};
    tarn_arena arena = {0};
    tarn_sieve sieve;
    size_t count = 0;
    reported.report = scan->report ? scan->report : &unwanted;
    const tarn_hudi_group **groups = tarn_arena_alloc(&arena, table->view.group_count, sizeof *groups);
    rc = tarn_allocated(groups && tarn_sieve_init(&sieve, scan->filter, scan->columns, &arena) &&
                            choose_groups(table, &sieve, reported.report, groups, &count),
                        err);
    reported.report->planning_us += tarn_stopwatch_us() - started_us;
    if (rc == TARN_OK && !scan->plan_only)
        rc = scan_groups(table, groups, count, &reported, &sieve, err);
    tarn_arena_dispose(&arena);
    /* A file that was listed is gone, so a cleaner has passed this version. */
    return rc == TARN_NOT_FOUND ? (err->status = TARN_CONFLICT) : rc;
}
