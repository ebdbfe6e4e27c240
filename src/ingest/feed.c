#include "ingest/feed.h"

#include <inttypes.h>

#include "base/budget.h"
#include "event/stamp.h"
#include "ingest/parquet_source.h"
#include "ingest/row_source.h"
#include "source/listing.h"
#include "source/open.h"

static void skip_endless(tarn_feed *feed)
{
    while (feed->current < feed->count && feed->sources[feed->current]->endless)
        feed->current++;
}

static tarn_status open_source(tarn_run *run, const char *from, const tarn_source_options *options,
                               bool *has_warned, tarn_source **out, tarn_error *err)
{
    if (strcmp(from, "-") == 0 || !tarn_is_parquet_file(from))
        return tarn_source_open(from, options, out, err);
    if (run->settings->dialect != TARN_PLAIN_JSON)
        return tarn_fail(err, TARN_MISUSE,
                         "%s is Parquet, which holds rows and no changes; load it in a run of its own, with "
                         "--backfill-for",
                         from);
    const char *equals = strchr(from, '=');
    bool is_partitioned = equals && strchr(equals, '/');
    if (is_partitioned && !*has_warned)
        tarn_warn(&run->warnings,
                  "%s: a folder's name gives no column its value; if the files lack their partition columns, "
                  "export them again without partitions",
                  from);
    *has_warned |= is_partitioned;
    return tarn_parquet_source_new(run->warehouse->storage, from, options->streams, out, err);
}

static tarn_status open_sources(tarn_feed *feed, tarn_run *run, const tarn_positions *start, tarn_error *err)
{
    const tarn_ingest_settings *settings = run->settings;
    const tarn_positions *floors = feed->spark.exists ? &feed->spark.done : &settings->start_offsets;
    tarn_source_options options = {.streams = &run->streams,
                                   .warnings = run->warnings,
                                   .stamper = tarn_stamper_for(settings->dialect),
                                   .group = settings->group,
                                   .kafka_settings = &settings->kafka_settings,
                                   .mark = start->items,
                                   .mark_count = start->count,
                                   .start_latest = settings->start_latest && !feed->spark.exists,
                                   .floors = floors->items,
                                   .floor_count = floors->count,
                                   .floors_outrank_mark = feed->spark.exists,
                                   .skips_gaps = settings->skips_gaps,
                                   .until_end = settings->until_end,
                                   .memory_bytes = tarn_share_bytes(TARN_SHARE_KAFKA)};

    for (size_t i = 0; i < settings->from.count; i++)
        if (tarn_source_list(settings->from.items[i], run->warehouse->uri, &feed->names, err) != TARN_OK)
            return tarn_error_status(err);
    run->source_count = feed->names.count;
    if (!(feed->sources = tarn_alloc(feed->names.count, sizeof(tarn_source *))))
        return tarn_nomem(err);
    run->can_rewind = true;
    for (bool has_warned = false; feed->count < feed->names.count; feed->count++) {
        tarn_source **source = &feed->sources[feed->count];
        options.member = run->members ? run->members[feed->count] : NULL;
        tarn_status rc = open_source(run, feed->names.items[feed->count], &options, &has_warned, source, err);
        if (rc != TARN_OK)
            return rc;
        (*source)->member = options.member;
        feed->endless_count += (*source)->endless;
        run->can_rewind &= (*source)->ops->contains != NULL;
    }
    skip_endless(feed);
    return TARN_OK;
}

static tarn_status open_rows(tarn_feed *feed, tarn_run *run, tarn_error *err)
{
    run->source_count = 1;
    run->can_rewind = false;
    if (!(feed->sources = tarn_alloc(1, sizeof(tarn_source *))))
        return tarn_nomem(err);
    tarn_status rc = tarn_row_source_new(run->settings->rows, &run->streams, feed->sources, err);
    feed->count = rc == TARN_OK;
    return rc;
}

static bool reads(const tarn_streams *streams, const tarn_position *position)
{
    for (size_t i = 0; i < streams->count; i++)
        if (streams->items[i]->kind == TARN_STREAM_PARTITION &&
            streams->items[i]->partition == position->partition &&
            strcmp(streams->items[i]->name, position->source_id) == 0)
            return true;
    return false;
}

/* After a slip in a topic's name, the topic that was meant would be read from its beginning. */
static tarn_status check_start(const tarn_run *run, tarn_error *err)
{
    const tarn_positions *start = &run->settings->start_offsets;
    for (size_t i = 0; i < start->count; i++)
        if (!reads(&run->streams, &start->items[i]))
            return tarn_fail(err, TARN_MISUSE,
                             "the start offsets name %s[%" PRId32
                             "], which is not among the partitions to read",
                             start->items[i].source_id, start->items[i].partition);
    return TARN_OK;
}

/* Whether a message that is read again would be stored twice. */
static bool appends(const tarn_ingest_settings *settings)
{
    for (size_t i = 0; i < settings->rule_count; i++)
        if (settings->rules[i].change_policy == TARN_CHANGES_APPEND)
            return true;
    return !tarn_has_keys(settings);
}

static tarn_status check_overlap(const tarn_feed *feed, const tarn_run *run, tarn_error *err)
{
    const tarn_ingest_settings *settings = run->settings;
    int64_t batch = feed->spark.last_begun_batch;
    if (!appends(settings) || !tarn_spark_checkpoint_overlaps(&feed->spark, &run->streams))
        return TARN_OK;
    if (settings->spark_replay)
        return tarn_fail(
            err, TARN_INVALID,
            "%s does not prove which of Spark's batches were stored, and appending them again would "
            "double rows; check the tables, and then take over without --spark-replay (a job's --concurrent "
            "true)",
            settings->spark_checkpoint);
    return tarn_fail(err, TARN_INVALID,
                     "%s: Spark began batch %" PRId64
                     " and did not finish it, so appending it again could double rows; "
                     "if no table has its rows, remove offsets/%" PRId64
                     ", and if all do, create an empty commits/%" PRId64,
                     settings->spark_checkpoint, batch, batch, batch);
}

tarn_status tarn_feed_open(tarn_feed *feed, tarn_run *run, const tarn_positions *start, tarn_error *err)
{
    const tarn_ingest_settings *settings = run->settings;
    tarn_status rc = TARN_OK;

    *feed = (tarn_feed){0};
    if (settings->spark_checkpoint)
        rc = tarn_spark_checkpoint_load(run->warehouse->storage, settings->spark_checkpoint,
                                        !settings->spark_replay, &feed->spark, err);
    if (rc == TARN_OK)
        rc = settings->rows ? open_rows(feed, run, err) : open_sources(feed, run, start, err);
    if (rc == TARN_OK && start->count == 0 && !feed->spark.exists)
        rc = check_start(run, err);
    return rc == TARN_OK ? check_overlap(feed, run, err) : rc;
}

void tarn_feed_dispose(tarn_feed *feed)
{
    for (size_t i = 0; i < feed->count; i++)
        tarn_source_free(feed->sources[i]);
    tarn_free(feed->sources);
    tarn_strings_dispose(&feed->names);
    tarn_spark_checkpoint_dispose(&feed->spark);
    *feed = (tarn_feed){0};
}

static bool has_turns(const tarn_feed *feed, size_t source)
{
    return source == feed->current || (source < feed->current && feed->sources[source]->endless);
}

tarn_status tarn_feed_poll(tarn_feed *feed, tarn_poll poll, tarn_delivery *out, tarn_error *err)
{
    size_t takers = feed->endless_count + 1;
    do
        feed->turn = (feed->turn + 1) % feed->count;
    while (!has_turns(feed, feed->turn));

    /* A quiet source must not hold up a busy one. */
    poll.timeout_ms = feed->idle_polls < takers ? 0 : poll.timeout_ms / (int64_t)takers + 1;
    tarn_status rc = tarn_source_poll(feed->sources[feed->turn], &poll, out, err);
    feed->idle_polls = out->count > 0 ? 0 : feed->idle_polls + 1;
    if (out->ended) {
        feed->current++;
        skip_endless(feed);
    }
    out->ended = feed->current == feed->count && feed->endless_count == 0;
    return rc;
}

void tarn_feed_acknowledge(tarn_feed *feed)
{
    for (size_t i = 0; i < feed->count; i++)
        tarn_source_acknowledge(feed->sources[i]);
}

int64_t tarn_feed_lag(const tarn_feed *feed)
{
    int64_t lag = 0;
    for (size_t i = 0; i < feed->count; i++)
        lag += tarn_source_lag(feed->sources[i]);
    return lag;
}

bool tarn_feed_is_cut_off(const tarn_feed *feed)
{
    for (size_t i = 0; i < feed->count; i++)
        if (feed->sources[i] && feed->sources[i]->is_cut_off)
            return true;
    return false;
}
