#include "ingest/copy.h"

#include "base/hash.h"
#include "base/runtime.h"
#include "ingest/share.h"
#include "source/kafka_url.h"

enum {
    LOOK_MS = 5000,
    AWAIT_LOOK_MS = 200,
    AWAIT_PATIENCE_MS = 30 * 1000, /* Beyond a commit interval. */
    NUMBER_CHANCE_BITS = 20,
};

static bool reads_only_kafka(const tarn_strings *from)
{
    for (size_t i = 0; i < from->count; i++)
        if (!tarn_is_kafka_url(from->items[i]))
            return false;
    return from->count > 0;
}

/* Copies may name the brokers differently, and the topics in any order. */
static tarn_status identify(const tarn_ingest_settings *settings, uint64_t *out, tarn_error *err)
{
    uint64_t parts[] = {settings->identity, tarn_has_keys(settings), 0};
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < settings->from.count; i++) {
        tarn_kafka_url url = {0};
        if ((rc = tarn_kafka_url_parse(settings->from.items[i], &url, err)) == TARN_OK)
            parts[2] += tarn_kafka_url_hash(&url);
        tarn_kafka_url_dispose(&url);
    }
    *out = tarn_hash(tarn_bytes_over(parts, sizeof parts));
    return rc;
}

tarn_status tarn_copy_init(tarn_copy *copy, tarn_run *run, tarn_error *err)
{
    const tarn_ingest_settings *settings = run->settings;
    uint64_t pipeline, chance;
    *copy = (tarn_copy){.run = run};
    if (!reads_only_kafka(&settings->from) || !settings->group[0])
        return TARN_OK;
    if (identify(settings, &pipeline, err) != TARN_OK)
        return tarn_error_status(err);
    tarn_random(&chance, sizeof chance);
    const tarn_member_options options = {
        settings->group, &settings->kafka_settings, pipeline,
        (uint64_t)tarn_now_ms() << NUMBER_CHANCE_BITS | chance >> (64 - NUMBER_CHANCE_BITS), run->warnings};
    if (!(run->members = tarn_alloc(settings->from.count, sizeof(tarn_member *))))
        return tarn_nomem(err);
    for (; copy->member_count < settings->from.count; copy->member_count++)
        if (tarn_member_open(settings->from.items[copy->member_count], &options,
                             &run->members[copy->member_count], err) != TARN_OK)
            return tarn_error_status(err);
    return TARN_OK;
}

static tarn_member *member_at(const tarn_copy *copy, size_t index)
{
    return copy->run->members[index];
}

void tarn_copy_dispose(tarn_copy *copy)
{
    for (size_t i = 0; i < copy->member_count; i++)
        member_at(copy, i)->ops->destroy(member_at(copy, i));
    if (copy->run) {
        tarn_free(copy->run->members);
        copy->run->members = NULL;
    }
    *copy = (tarn_copy){0};
}

void tarn_copy_restart(tarn_copy *copy)
{
    copy->stream_count = copy->route_count = 0;
    copy->look_ms = tarn_monotonic_ms() + LOOK_MS;
    copy->remaining = 0;
}

static bool any_stands(const tarn_copy *copy, tarn_standing standing)
{
    for (size_t i = 0; i < copy->member_count; i++)
        if (member_at(copy, i)->standing == standing)
            return true;
    return false;
}

bool tarn_copy_is_joining(const tarn_copy *copy)
{
    return any_stands(copy, TARN_JOINING);
}

void tarn_copy_let_go(tarn_copy *copy)
{
    for (size_t i = 0; i < copy->member_count; i++)
        member_at(copy, i)->ops->let_go(member_at(copy, i));
}

/* A table that also has rows from another copy's topic. The two would fence each other off for ever. */
static const tarn_sink *find_tie(tarn_copy *copy, const tarn_router *router)
{
    for (; copy->route_count < router->count; copy->route_count++) {
        const tarn_sink *sink = router->routes[copy->route_count]->sink;
        for (size_t i = 0; sink && i < sink->state.positions.count; i++) {
            const tarn_position *position = &sink->state.positions.items[i];
            const tarn_stream *stream = tarn_streams_find(&copy->run->streams, position->source_id, 0);
            if (stream && stream->is_idle)
                return sink;
        }
    }
    return NULL;
}

static bool is_overtaken(const tarn_mark *mark, const tarn_streams *streams)
{
    for (size_t i = 0; i < streams->count; i++)
        if (!streams->items[i]->is_idle && tarn_mark_has_left(mark, streams->items[i]))
            return true;
    return false;
}

static tarn_status tend_mark(tarn_copy *copy, const tarn_review *review, tarn_error *err)
{
    const tarn_run *run = copy->run;
    const tarn_sink *tie =
        tarn_has_keys(run->settings) && !review->mark->ties_topics ? find_tie(copy, review->router) : NULL;
    if (tie) {
        tarn_warn(&run->warnings, "%s has rows from several topics, so one copy takes all topics from now on",
                  tie->name.text);
        return tarn_mark_tie(review->mark, err);
    }
    if (tarn_monotonic_ms() < copy->look_ms)
        return TARN_OK;
    copy->look_ms = tarn_monotonic_ms() + LOOK_MS;
    tarn_status rc = tarn_mark_look(review->mark, err);
    copy->owes_offsets = !is_overtaken(review->mark, &run->streams);
    return rc == TARN_OK && review->is_committed ? tarn_mark_advance(review->mark, &run->streams, false, err)
                                                 : rc;
}

static void tell_share(tarn_copy *copy)
{
    const tarn_run *run = copy->run;
    tarn_buf text = {0};
    tarn_share_describe(&run->streams, &text);
    uint64_t hash = tarn_hash(tarn_buf_bytes(&text));
    copy->has_had_others |= run->has_others;
    if (copy->has_had_others && hash != copy->told_share_hash) {
        tarn_warn(&run->warnings, "group %s: this copy's share is %s", run->settings->group,
                  text.size > 0 ? tarn_buf_string(&text) : "empty, so it stands by");
        copy->told_share_hash = hash;
    }
    tarn_buf_dispose(&text);
}

/* Streams wake where the sources were opened. That is safe, but a waste if another copy has read on since. */
static tarn_status wake(tarn_copy *copy, const tarn_review *review, const bool *ours, bool *has_woken,
                        tarn_error *err)
{
    const tarn_streams *streams = &copy->run->streams;
    tarn_status rc = tarn_mark_look(review->mark, err);
    *has_woken = rc == TARN_OK && review->can_wake;
    for (size_t i = 0; i < streams->count; i++)
        *has_woken &=
            !ours[i] || !streams->items[i]->is_idle || !tarn_mark_has_left(review->mark, streams->items[i]);
    for (size_t i = 0; *has_woken && i < streams->count; i++)
        streams->items[i]->is_idle &= !ours[i];
    return rc;
}

static tarn_status take_share(tarn_copy *copy, const tarn_review *review, bool is_handing_over,
                              tarn_copy_step *out, tarn_error *err)
{
    const tarn_streams *streams = &copy->run->streams;
    bool *ours = tarn_alloc(streams->count, sizeof *ours), gains = false, loses = false, has_woken = true;
    tarn_status rc = tarn_allocated(ours && tarn_share_find(copy->run, copy->was_tied, ours), err);
    for (size_t i = 0; rc == TARN_OK && i < streams->count; i++) {
        ours[i] |= copy->takes_all;
        gains |= ours[i] && streams->items[i]->is_idle;
        loses |= !ours[i] && !streams->items[i]->is_idle;
    }
    if (rc == TARN_OK && gains && !loses)
        rc = wake(copy, review, ours, &has_woken, err);
    tarn_free(ours);
    if (loses || !has_woken)
        *out = loses && !is_handing_over ? TARN_REOPEN : TARN_COMMIT_AND_REOPEN;
    else if (rc == TARN_OK)
        tell_share(copy);
    return rc;
}

tarn_status tarn_copy_poll(tarn_copy *copy, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < copy->member_count; i++)
        rc = member_at(copy, i)->ops->poll(member_at(copy, i), &copy->run->streams, err);
    return rc;
}

tarn_status tarn_copy_review(tarn_copy *copy, const tarn_review *review, tarn_copy_step *out, tarn_error *err)
{
    tarn_run *run = copy->run;
    uint64_t version = copy->takes_all;
    bool is_handing_over = false;
    if (tarn_copy_poll(copy, err) != TARN_OK)
        return tarn_error_status(err);
    for (size_t i = 0; i < copy->member_count; i++) {
        version += member_at(copy, i)->version;
        is_handing_over |= member_at(copy, i)->is_handing_over;
    }
    *out = is_handing_over ? TARN_COMMIT_AND_GO_ON : TARN_GO_ON;
    if (copy->member_count == 0 || tarn_copy_is_joining(copy))
        return TARN_OK;
    run->has_others = any_stands(copy, TARN_AMONG_OTHERS);
    if (run->has_others && tend_mark(copy, review, err) != TARN_OK)
        return tarn_error_status(err);
    if (version == copy->version && run->streams.count == copy->stream_count &&
        review->mark->ties_topics == copy->was_tied)
        return TARN_OK;
    copy->version = version;
    copy->owes_offsets = true;
    copy->stream_count = run->streams.count;
    copy->was_tied = review->mark->ties_topics;
    return take_share(copy, review, is_handing_over, out, err);
}

bool tarn_copy_await_others(tarn_copy *copy, const tarn_mark *mark)
{
    const tarn_run *run = copy->run;
    int64_t now_ms = tarn_monotonic_ms(), remaining = tarn_mark_remaining(mark, &run->streams);
    if (remaining != copy->remaining)
        copy->moved_ms = now_ms;
    copy->remaining = remaining;
    copy->takes_all |=
        remaining > 0 && now_ms - copy->moved_ms - AWAIT_PATIENCE_MS > run->settings->commit_interval_ms;
    copy->look_ms = TARN_MIN(copy->look_ms, now_ms + AWAIT_LOOK_MS);
    return remaining == 0;
}
