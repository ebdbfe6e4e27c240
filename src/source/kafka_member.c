/* A member has a client of its own that fetches nothing, so it outlives the sources that read its share.
 *
 * It looks at the group before it joins, and stays outside, reading alone, if it finds there:
 * - a stranger, with whom it must not share messages;
 * - only processes that have ended, since a restart should not wait for their sessions to run out.
 *
 * It looks again after each rebalance, and before it commits offsets: a commit during a rebalance would cost
 * it all its partitions. */
#include "source/kafka_member.h"

#include "base/hash.h"
#include "base/runtime.h"
#include "source/kafka_lookout.h"
#include "source/kafka_roster.h"
#include "source/kafka_settings.h"

enum {
    LOOK_MS = 5000,
    SOON_MS = 100,
    OUTSIDE_LOOK_MS = 500,
    WAIT_MS = 5,
    LEAVE_PATIENCE_MS = 2000,
    MIRROR_PATIENCE_MS = 5000,
};

typedef rd_kafka_topic_partition_list_t partition_list;

typedef struct kafka_member {
    tarn_member base;
    tarn_member_options options;
    tarn_kafka_url url;
    tarn_kafka_client client;
    tarn_kafka_mirror mirror;
    tarn_badge badge;
    tarn_lookout lookout;
    rd_kafka_queue_t *events;

    tarn_roster roster; /* As of the last look. */
    tarn_buf copies;    /* What `base` shows. */
    bool has_warned;
    int64_t look_ms;  /* When to look next. */
    int64_t blind_ms; /* Since when it has looked in vain, or 0. */

    uint64_t topics; /* A hash of those that it has subscribed to. 0 while it is outside. */
    partition_list *assigned;
    /* The same, but a member that the group has thrown out keeps to it until it hears better. */
    partition_list *held;
    bool is_in;                        /* It has had an assignment since it joined, or was thrown out. */
    bool has_news;                     /* It has not seen the group since that assignment. */
    bool has_subscribed, was_assigned; /* Ever. */
} kafka_member;

/* librdkafka would fetch what it is assigned, so it is told of no partition. */
static void answer_rebalance(kafka_member *self, bool assigns)
{
    partition_list *none = rd_kafka_topic_partition_list_new(0);
    rd_kafka_error_destroy(
        (assigns ? rd_kafka_incremental_assign : rd_kafka_incremental_unassign)(self->client.handle, none));
    rd_kafka_topic_partition_list_destroy(none);
}

static void stand(kafka_member *self, tarn_standing standing, tarn_bytes copies)
{
    tarn_member *base = &self->base;
    self->has_news = false;
    if (standing == base->standing && tarn_bytes_equal(copies, tarn_buf_bytes(&self->copies)))
        return;
    self->copies.size = 0;
    tarn_buf_add(&self->copies, copies);
    base->standing = standing;
    base->copies = (const void *)self->copies.data;
    base->copy_count = self->copies.size / sizeof *base->copies;
    for (base->rank = 0; base->rank < base->copy_count && base->copies[base->rank] != self->badge.copy;)
        base->rank++;
    base->version++;
}

static void hold_assigned(kafka_member *self)
{
    rd_kafka_topic_partition_list_destroy(self->held);
    self->held = rd_kafka_topic_partition_list_copy(self->assigned);
    self->base.version++;
}

static void gain(kafka_member *self, const partition_list *partitions)
{
    for (int i = 0; i < partitions->cnt; i++)
        rd_kafka_topic_partition_list_add(self->assigned, partitions->elems[i].topic,
                                          partitions->elems[i].partition);
    hold_assigned(self);
    self->is_in = self->has_news = self->topics != 0;
    self->was_assigned = true;
    self->look_ms = 0;
    answer_rebalance(self, true);
}

static void lose(kafka_member *self, const partition_list *partitions)
{
    for (int i = 0; i < partitions->cnt; i++)
        rd_kafka_topic_partition_list_del(self->assigned, partitions->elems[i].topic,
                                          partitions->elems[i].partition);
    if (!self->is_in || rd_kafka_assignment_lost(self->client.handle)) {
        self->is_in = false;
        answer_rebalance(self, false);
        return;
    }
    hold_assigned(self);
    self->base.is_handing_over = true;
    if (self->base.standing == TARN_ALONE)
        stand(self, TARN_AMONG_OTHERS, tarn_bytes_over(&self->badge.copy, sizeof self->badge.copy));
}

static void member_let_go(tarn_member *base)
{
    kafka_member *self = (kafka_member *)base;
    if (!base->is_handing_over)
        return;
    base->is_handing_over = false;
    tarn_kafka_mirror_send(&self->mirror);
    answer_rebalance(self, false);
}

/* It looks again after a random time, or two that met in the group would meet there again. */
static void stay_outside(kafka_member *self, const char *why, const char *who)
{
    uint16_t chance;
    if (why && !self->has_warned)
        tarn_warn(&self->options.warnings, "group %s %s%s; this copy reads all partitions by itself",
                  self->options.group, why, who);
    self->has_warned |= why != NULL;
    member_let_go(&self->base);
    if (self->topics != 0)
        rd_kafka_unsubscribe(self->client.handle);
    self->topics = 0;
    self->is_in = false;
    stand(self, TARN_ALONE, (tarn_bytes){0});
    tarn_random(&chance, sizeof chance);
    self->look_ms = tarn_monotonic_ms() + OUTSIDE_LOOK_MS + (why ? LOOK_MS + chance % LOOK_MS : 0);
}

/* Errors that librdkafka cannot get past by trying again. */
static bool is_refusal(rd_kafka_resp_err_t code)
{
    switch (code) {
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_MAX_SIZE_REACHED:
    case RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL:
    case RD_KAFKA_RESP_ERR_INVALID_GROUP_ID:
    case RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_VERSION:
    case RD_KAFKA_RESP_ERR__FATAL:
    case RD_KAFKA_RESP_ERR__INVALID_ARG:
    case RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE:
        return true;
    default:
        return false;
    }
}

static void take_events(kafka_member *self)
{
    tarn_kafka_client_serve(&self->client);
    for (rd_kafka_event_t *event; (event = rd_kafka_queue_poll(self->events, 0));) {
        rd_kafka_resp_err_t code = rd_kafka_event_error(event);
        if (code == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS)
            gain(self, rd_kafka_event_topic_partition_list(event));
        else if (code == RD_KAFKA_RESP_ERR__REVOKE_PARTITIONS)
            lose(self, rd_kafka_event_topic_partition_list(event));
        else if (is_refusal(code))
            stay_outside(self, "cannot be joined: ", rd_kafka_err2str(code));
        rd_kafka_event_destroy(event);
    }
}

static bool begins_topic(const kafka_member *self, const tarn_stream *stream)
{
    return stream->partition == 0 && stream->source->member == &self->base;
}

/* Only if its topics have changed, since each subscription is a rebalance. */
static void subscribe(kafka_member *self, const tarn_streams *streams)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < streams->count; i++)
        hash += begins_topic(self, streams->items[i]) ? tarn_hash(tarn_bytes_of(streams->items[i]->name)) : 0;
    if (hash == 0 || hash == self->topics)
        return;
    partition_list *topics = rd_kafka_topic_partition_list_new(1);
    for (size_t i = 0; i < streams->count; i++)
        if (begins_topic(self, streams->items[i]))
            rd_kafka_topic_partition_list_add(topics, streams->items[i]->name, RD_KAFKA_PARTITION_UA);
    rd_kafka_resp_err_t code = rd_kafka_subscribe(self->client.handle, topics);
    rd_kafka_topic_partition_list_destroy(topics);
    self->topics = hash;
    self->has_subscribed = true;
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
        stay_outside(self, "cannot be joined: ", rd_kafka_err2str(code));
}

static void follow_roster(kafka_member *self, const tarn_streams *streams)
{
    const tarn_roster *roster = &self->roster;
    bool is_outside = self->topics == 0;
    if (roster->stranger[0]) {
        stay_outside(self, "has a member that is no copy of this pipeline, ", roster->stranger);
        tarn_kafka_mirror_give_up(&self->mirror, RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID);
    } else if (is_outside && roster->has_dead && roster->others == 0) {
        stay_outside(self, NULL, NULL);
    } else if (is_outside && streams->count == 0) {
        tarn_kafka_mirror_send(&self->mirror);
    } else if (is_outside) {
        subscribe(self, streams);
    } else if (roster->is_settled && roster->has_self && self->is_in) {
        stand(self, roster->others > 0 ? TARN_AMONG_OTHERS : TARN_ALONE, tarn_buf_bytes(&roster->holders));
        tarn_kafka_mirror_send(&self->mirror);
        self->has_warned = false;
    }
}

static tarn_status take_answer(kafka_member *self, const tarn_streams *streams, tarn_error *err)
{
    const rd_kafka_ConsumerGroupDescription_t *group = NULL;
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    if (!tarn_lookout_hear(&self->lookout, &code, &group))
        return TARN_OK;
    self->look_ms = tarn_monotonic_ms() + (code ? SOON_MS : LOOK_MS);
    if (!code) {
        self->blind_ms = 0;
        if (!tarn_roster_read(&self->roster, group, &self->badge, &self->url))
            return tarn_nomem(err);
        follow_roster(self, streams);
    } else if (is_refusal(code)) {
        stay_outside(self, "cannot be joined: ", rd_kafka_err2str(code));
        tarn_kafka_mirror_send(&self->mirror);
    }
    return tarn_allocated(!self->copies.failed, err);
}

static tarn_status connect_client(kafka_member *self, tarn_error *err)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    self->lookout = (tarn_lookout){.brokers = self->url.brokers, .options = &self->options};
    self->client = (tarn_kafka_client){.brokers = self->url.brokers, .warnings = self->options.warnings};
    tarn_status rc = tarn_kafka_configure_member(conf, self->url.brokers, &self->options, err);
    tarn_badge_wear(&self->badge, conf);
    rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_REBALANCE);
    if ((rc = tarn_kafka_client_start(&self->client, RD_KAFKA_CONSUMER, conf, rc, err)) != TARN_OK)
        return rc;
    self->events = rd_kafka_queue_get_consumer(self->client.handle);
    return tarn_lookout_ask(&self->lookout, err);
}

static tarn_status member_poll(tarn_member *base, const tarn_streams *streams, tarn_error *err)
{
    kafka_member *self = (kafka_member *)base;
    tarn_status rc = take_answer(self, streams, err);
    take_events(self);
    if (self->topics != 0)
        subscribe(self, streams);
    int64_t now_ms = tarn_monotonic_ms();
    /* The partitions' leaders may answer though the group's coordinator does not. */
    if ((base->standing == TARN_JOINING || self->has_news) && self->blind_ms != 0 &&
        now_ms - self->blind_ms >= TARN_KAFKA_PATIENCE_MS)
        stand(self, TARN_ALONE, (tarn_bytes){0});
    bool is_eager = (self->has_news || self->mirror.unsent) && now_ms - self->lookout.asked_ms >= SOON_MS;
    if (rc != TARN_OK || (now_ms < self->look_ms && !is_eager))
        return rc;
    self->blind_ms = self->blind_ms ? self->blind_ms : now_ms;
    return tarn_lookout_ask(&self->lookout, err);
}

static bool member_holds(const tarn_member *base, const tarn_stream *stream)
{
    const kafka_member *self = (const kafka_member *)base;
    return rd_kafka_topic_partition_list_find(self->held, stream->name, stream->partition) != NULL;
}

/* After a crash the group takes no offsets until the session of the dead process has run out. */
static void finish_mirror(kafka_member *self)
{
    int64_t start_ms = tarn_monotonic_ms();
    int64_t session_ms = tarn_kafka_setting(rd_kafka_conf(self->client.handle), "session.timeout.ms");
    while (tarn_kafka_mirror_is_busy(&self->mirror) && !self->client.all_down &&
           tarn_monotonic_ms() - start_ms < MIRROR_PATIENCE_MS + (self->roster.has_dead ? session_ms : 0) &&
           member_poll(&self->base, &(tarn_streams){0}, &(tarn_error){0}) == TARN_OK) {
        member_let_go(&self->base);
        tarn_sleep_ms(WAIT_MS);
    }
    tarn_kafka_mirror_give_up(&self->mirror, RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE);
}

/* So that the others need not wait for its session to run out. */
static void leave(kafka_member *self)
{
    int64_t deadline_ms = tarn_monotonic_ms() + LEAVE_PATIENCE_MS;
    member_let_go(&self->base);
    if (self->topics == 0)
        return;
    self->topics = 0;
    self->is_in = false;
    rd_kafka_error_destroy(rd_kafka_consumer_close_queue(self->client.handle, self->events));
    while (!rd_kafka_consumer_closed(self->client.handle) && !self->client.all_down &&
           tarn_monotonic_ms() < deadline_ms) {
        take_events(self);
        tarn_sleep_ms(1);
    }
}

static void member_destroy(tarn_member *base)
{
    kafka_member *self = (kafka_member *)base;
    if (self->client.handle) {
        finish_mirror(self);
        leave(self);
        rd_kafka_queue_destroy(self->events);
    }
    tarn_lookout_dispose(&self->lookout);
    /* Before 2.3, librdkafka aborts as it destroys a client that has joined and had no assignment yet. */
    if (self->has_subscribed && !self->was_assigned && rd_kafka_version() < 0x02030000)
        self->client.handle = NULL;
    tarn_kafka_client_dispose(&self->client);
    tarn_kafka_mirror_close(&self->mirror);
    rd_kafka_topic_partition_list_destroy(self->assigned);
    rd_kafka_topic_partition_list_destroy(self->held);
    tarn_buf_dispose(&self->copies);
    tarn_roster_dispose(&self->roster);
    tarn_kafka_url_dispose(&self->url);
    tarn_free(self);
}

tarn_status tarn_member_open(const char *from, const tarn_member_options *options, tarn_member **out,
                             tarn_error *err)
{
    static const tarn_member_ops ops = {member_poll, member_holds, member_let_go, member_destroy};
    kafka_member *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    *self = (kafka_member){.base = {.ops = &ops},
                           .options = *options,
                           .assigned = rd_kafka_topic_partition_list_new(0),
                           .held = rd_kafka_topic_partition_list_new(0),
                           .mirror = {.client = &self->client, .group = options->group}};
    tarn_status rc = tarn_kafka_url_parse(from, &self->url, err);
    self->badge = tarn_badge_of_process(options->pipeline + tarn_kafka_url_hash(&self->url), options->copy);
    if (rc == TARN_OK)
        rc = connect_client(self, err);
    if (rc == TARN_OK)
        *out = &self->base;
    else
        member_destroy(&self->base);
    return rc;
}

tarn_kafka_mirror *tarn_kafka_member_mirror(tarn_member *member)
{
    return &((kafka_member *)member)->mirror;
}
