/* Messages to one Kafka topic. The first that is not delivered fails the run. */
#include "base/runtime.h"
#include "generate/sink.h"
#include "source/kafka_client.h"
#include "source/kafka_settings.h"
#include "source/kafka_url.h"

enum {
    POLL_MS = 50
};

typedef struct kafka_sink {
    tarn_gen_sink base;
    tarn_kafka_url url;
    tarn_kafka_client client;
    rd_kafka_resp_err_t failure; /* The first. */
} kafka_sink;

static void note_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *client)
{
    kafka_sink *self = message->_private;
    (void)handle;
    (void)client;
    if (!self->failure)
        self->failure = message->err;
}

static tarn_status check_deliveries(kafka_sink *self, tarn_error *err)
{
    rd_kafka_resp_err_t code = self->failure;
    if (!code)
        return TARN_OK;
    if (code == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT && self->client.all_down)
        code = RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN;
    tarn_kafka_client_explain(&self->client, code, err);
    return tarn_wrap(err, "a message for topic %s was not delivered", self->url.topics[0].text);
}

/* Waiting ends, since every message arrives or fails within message.timeout.ms. */
static tarn_status flush(tarn_gen_sink *sink, bool wait, tarn_error *err)
{
    kafka_sink *self = (kafka_sink *)sink;
    tarn_kafka_client_serve(&self->client);
    while (wait && !self->failure && rd_kafka_outq_len(self->client.handle) > 0)
        rd_kafka_flush(self->client.handle, POLL_MS);
    return check_deliveries(self, err);
}

static tarn_status send_message(tarn_gen_sink *sink, tarn_bytes key, tarn_bytes value, tarn_error *err)
{
    kafka_sink *self = (kafka_sink *)sink;
    const rd_kafka_vu_t parts[] = {
        {RD_KAFKA_VTYPE_TOPIC, .u.cstr = self->url.topics[0].text},
        {RD_KAFKA_VTYPE_MSGFLAGS, .u.i = RD_KAFKA_MSG_F_COPY},
        {RD_KAFKA_VTYPE_KEY, .u.mem = {key.size ? (void *)key.data : NULL, key.size}},
        {RD_KAFKA_VTYPE_VALUE, .u.mem = {(void *)value.data, value.size}},
        {RD_KAFKA_VTYPE_OPAQUE, .u.ptr = self},
    };
    while (!self->failure) {
        /* A queue that is full while it is empty is too small for the message. */
        bool may_drain = rd_kafka_outq_len(self->client.handle) > 0;
        rd_kafka_error_t *error = rd_kafka_produceva(self->client.handle, parts, TARN_COUNT(parts));
        if (!error)
            return flush(sink, false, err);
        rd_kafka_resp_err_t code = rd_kafka_error_code(error);
        rd_kafka_error_destroy(error);
        if (code == RD_KAFKA_RESP_ERR__QUEUE_FULL && may_drain)
            rd_kafka_poll(self->client.handle, POLL_MS);
        else
            self->failure = code;
    }
    return check_deliveries(self, err);
}

static void destroy(tarn_gen_sink *sink)
{
    kafka_sink *self = (kafka_sink *)sink;
    if (self->client.handle) {
        rd_kafka_purge(self->client.handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
        tarn_kafka_client_serve(&self->client);
    }
    tarn_kafka_client_dispose(&self->client);
    tarn_kafka_url_dispose(&self->url);
    tarn_free(self);
}

static tarn_status parse_url(const char *text, tarn_kafka_url *url, tarn_error *err)
{
    tarn_status rc = tarn_kafka_url_parse(text, url, err);
    if (rc == TARN_OK && (url->topic_count != 1 || url->topics[0].syntax != TARN_TOPIC_NAME))
        return tarn_fail(err, TARN_MISUSE, "%s must name one topic, not a list or a pattern", text);
    return rc;
}

tarn_status tarn_kafka_sink_check(const char *url, tarn_error *err)
{
    tarn_kafka_url parsed;
    tarn_status rc = parse_url(url, &parsed, err);
    tarn_kafka_url_dispose(&parsed);
    return rc;
}

static tarn_status start_producer(kafka_sink *self, const tarn_gen_sink_context *context, tarn_error *err)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    self->client = (tarn_kafka_client){.brokers = self->url.brokers, .warnings = context->warnings};
    rd_kafka_conf_set_dr_msg_cb(conf, note_delivery);
    tarn_status rc = tarn_kafka_configure_producer(conf, self->url.brokers, context->kafka_settings,
                                                   &context->warnings, err);
    return tarn_kafka_client_start(&self->client, RD_KAFKA_PRODUCER, conf, rc, err);
}

tarn_status tarn_kafka_sink_open(const tarn_target *target, const tarn_gen_sink_context *context,
                                 tarn_gen_sink **out, tarn_error *err)
{
    static const tarn_gen_sink_ops ops = {send_message, flush, destroy};
    const rd_kafka_metadata_t *metadata;
    kafka_sink *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    self->base.ops = &ops;
    *out = &self->base;

    tarn_status rc = parse_url(target->address, &self->url, err);
    if (rc == TARN_OK)
        rc = start_producer(self, context, err);
    /* Only to fail early. A topic that is missing may be one that the broker is now creating. */
    if (rc == TARN_OK)
        rc = tarn_kafka_client_describe(&self->client, self->url.topics[0].text, TARN_KAFKA_PATIENCE_MS,
                                        &metadata, err);
    if (rc == TARN_OK) {
        rd_kafka_metadata_destroy(metadata);
        tarn_kafka_client_recovered(&self->client);
    }
    return rc;
}
