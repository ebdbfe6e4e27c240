#include "source/kafka_client.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>

#include "base/runtime.h"
#include "source/kafka_iam.h"
#include "source/kafka_settings.h"

enum {
    RETRY_MS = 100,
    DESTROY_PATIENCE_S = 3,
    /* "All brokers are down" comes after one attempt each, but a name's second address may work. */
    ALL_DOWN_GRACE_MS = 1500,
};

static void note_error(rd_kafka_t *handle, int code, const char *reason, void *context)
{
    tarn_kafka_client *client = context;
    (void)handle;
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
        client->all_down = true;
        return;
    }
    bool refused = code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__SSL;
    if (client->refused && !refused)
        return;
    client->refused = refused;
    snprintf(client->cause, sizeof client->cause, "%s", reason);
    char *timing = strstr(client->cause, " (after ");
    if (timing)
        *timing = '\0';
}

static tarn_status start(tarn_kafka_client *client, rd_kafka_type_t type, rd_kafka_conf_t *conf,
                         tarn_error *err)
{
    char cause[512];
    rd_kafka_conf_set_log_cb(conf, NULL);
    rd_kafka_conf_set_error_cb(conf, note_error);
    rd_kafka_conf_set_opaque(conf, client);
    bool uses_iam = tarn_kafka_iam_configure(conf);
    if (!(client->handle = rd_kafka_new(type, conf, cause, sizeof cause)))
        return tarn_fail(err, TARN_MISUSE, "Kafka settings: %s", cause);
    if (uses_iam)
        tarn_kafka_iam_start(client->handle);
    return TARN_OK;
}

tarn_status tarn_kafka_client_start(tarn_kafka_client *client, rd_kafka_type_t type, rd_kafka_conf_t *conf,
                                    tarn_status configured, tarn_error *err)
{
    tarn_status rc = configured == TARN_OK ? start(client, type, conf, err) : configured;
    if (rc != TARN_OK)
        rd_kafka_conf_destroy(conf);
    return rc;
}

tarn_status tarn_kafka_client_open(tarn_kafka_client *client, const char *brokers,
                                   const tarn_source_options *options, size_t sharers, tarn_error *err)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();

    *client = (tarn_kafka_client){.brokers = brokers, .warnings = options->warnings};
    tarn_status rc = tarn_kafka_configure(conf, brokers, options, sharers, err);
    return tarn_kafka_client_start(client, RD_KAFKA_CONSUMER, conf, rc, err);
}

/* A member has left its group by now, and closing would wait for a coordinator that may be gone. */
static void *destroy(void *handle)
{
    rd_kafka_destroy_flags(handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    return NULL;
}

/* Destroying can take for ever: in librdkafka 2.0 it does once a topic was deleted while it was being read.
 * So it gets a thread of its own, which is left behind if need be. */
void tarn_kafka_client_dispose(tarn_kafka_client *client)
{
    pthread_t thread;
    struct timespec deadline;

    if (!client->handle)
        return;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += DESTROY_PATIENCE_S;
    if (pthread_create(&thread, NULL, destroy, client->handle) != 0)
        destroy(client->handle);
    else if (pthread_timedjoin_np(thread, NULL, &deadline) != 0)
        pthread_detach(thread);
    client->handle = NULL;
}

void tarn_kafka_client_serve(tarn_kafka_client *client)
{
    rd_kafka_poll(client->handle, 0);
}

void tarn_kafka_client_outage(tarn_kafka_client *client, const char *cause)
{
    if (!client->outage_shown)
        tarn_warn(&client->warnings, "waiting for Kafka at %s: %s", client->brokers,
                  cause[0] ? cause : "no broker answers");
    client->outage_shown = true;
}

void tarn_kafka_client_recovered(tarn_kafka_client *client)
{
    client->cause[0] = '\0';
    client->refused = client->all_down = client->outage_shown = false;
}

void tarn_kafka_client_explain(tarn_kafka_client *client, rd_kafka_resp_err_t code, tarn_error *err)
{
    bool silence = code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__TIMED_OUT ||
                   code == RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE || code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN;
    tarn_kafka_client_serve(client);
    if (silence)
        tarn_error_set(err, TARN_IO, "cannot reach Kafka at %s: %s", client->brokers,
                       client->cause[0] ? client->cause : "no answer in time");
    else
        tarn_error_set(err, TARN_IO, "Kafka at %s: %s", client->brokers, rd_kafka_err2str(code));
}

static int remaining_ms(int64_t deadline_ms)
{
    int64_t left_ms = deadline_ms - tarn_monotonic_ms();
    return (int)TARN_MAX(left_ms, 0);
}

tarn_status tarn_kafka_client_describe(tarn_kafka_client *client, const char *topic, int64_t timeout_ms,
                                       const rd_kafka_metadata_t **out, tarn_error *err)
{
    int64_t deadline_ms = tarn_monotonic_ms() + timeout_ms;
    rd_kafka_topic_t *only = topic ? rd_kafka_topic_new(client->handle, topic, NULL) : NULL;
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR__TRANSPORT;

    /* Short tries until there is a connection, to hear of failures; then the answer may take its time. */
    do {
        int wait_ms = code == RD_KAFKA_RESP_ERR__TIMED_OUT ? remaining_ms(deadline_ms) : RETRY_MS;
        code = rd_kafka_metadata(client->handle, only == NULL, only, out, wait_ms);
        tarn_kafka_client_serve(client);
        if (client->all_down && code == RD_KAFKA_RESP_ERR__TRANSPORT &&
            remaining_ms(deadline_ms) > ALL_DOWN_GRACE_MS)
            deadline_ms = tarn_monotonic_ms() + ALL_DOWN_GRACE_MS;
    } while (code != RD_KAFKA_RESP_ERR_NO_ERROR && !client->refused && remaining_ms(deadline_ms) > 0);

    if (only)
        rd_kafka_topic_destroy(only);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR)
        return TARN_OK;
    tarn_kafka_client_explain(client, code, err);
    return TARN_IO;
}

static rd_kafka_resp_err_t find_once(rd_kafka_t *handle, int64_t which, int timeout_ms,
                                     rd_kafka_topic_partition_list_t *partitions)
{
    for (int i = 0; i < partitions->cnt; i++)
        partitions->elems[i].offset = which; /* The protocol takes these two in place of a time. */
    rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(handle, partitions, timeout_ms);
    for (int i = 0; code == RD_KAFKA_RESP_ERR_NO_ERROR && i < partitions->cnt; i++) {
        code = partitions->elems[i].err;
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR && partitions->elems[i].offset < 0)
            code = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    }
    return code;
}

tarn_status tarn_kafka_client_find(tarn_kafka_client *client, int64_t which, int64_t timeout_ms,
                                   rd_kafka_topic_partition_list_t *partitions, tarn_error *err)
{
    int64_t deadline_ms = tarn_monotonic_ms() + timeout_ms;
    for (;;) {
        rd_kafka_resp_err_t code = find_once(client->handle, which, remaining_ms(deadline_ms), partitions);
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR)
            return TARN_OK;
        /* Otherwise try again: a partition that is new, or changing its leader, answers in a moment. */
        if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
            remaining_ms(deadline_ms) <= 2 * RETRY_MS) {
            tarn_kafka_client_explain(client, code, err);
            return TARN_IO;
        }
        tarn_sleep_ms(RETRY_MS);
    }
}
