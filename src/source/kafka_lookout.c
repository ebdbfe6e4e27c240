#include "source/kafka_lookout.h"

#include "base/runtime.h"
#include "source/kafka_settings.h"

enum {
    PROBE_PATIENCE_MS = 2000,
    LONGEST_WAIT_MS = 30 * 60 * 1000, /* Half of the longest time limit that librdkafka takes. */
    RECONNECT_MS = 1000,
};

/* Of dead groups, so that the list is short. */
static void probe(tarn_lookout *lookout)
{
    const rd_kafka_consumer_group_state_t dead = RD_KAFKA_CONSUMER_GROUP_STATE_DEAD;
    rd_kafka_AdminOptions_t *options =
        rd_kafka_AdminOptions_new(lookout->client.handle, RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPS);
    rd_kafka_AdminOptions_set_request_timeout(options, PROBE_PATIENCE_MS, NULL, 0);
    rd_kafka_error_destroy(rd_kafka_AdminOptions_set_match_consumer_group_states(options, &dead, 1));
    rd_kafka_ListConsumerGroups(lookout->client.handle, options, lookout->answers);
    rd_kafka_AdminOptions_destroy(options);
}

static void describe(tarn_lookout *lookout)
{
    rd_kafka_AdminOptions_t *options =
        rd_kafka_AdminOptions_new(lookout->client.handle, RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS);
    rd_kafka_AdminOptions_set_request_timeout(options, 2 * LONGEST_WAIT_MS, NULL, 0);
    rd_kafka_DescribeConsumerGroups(lookout->client.handle, &(const char *){lookout->options->group}, 1,
                                    options, lookout->answers);
    rd_kafka_AdminOptions_destroy(options);
}

static void put_question(tarn_lookout *lookout)
{
    (lookout->knows_groups ? describe : probe)(lookout);
    lookout->is_waiting = true;
    lookout->asked_ms = tarn_monotonic_ms();
}

static tarn_status connect_client(tarn_lookout *lookout, tarn_error *err)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    lookout->client = (tarn_kafka_client){.brokers = lookout->brokers};
    tarn_status rc = tarn_kafka_configure_member(conf, lookout->brokers, lookout->options, err);
    rd_kafka_conf_set(conf, "group.id", "", NULL, 0);
    if ((rc = tarn_kafka_client_start(&lookout->client, RD_KAFKA_CONSUMER, conf, rc, err)) != TARN_OK)
        return rc;
    lookout->answers = rd_kafka_queue_new(lookout->client.handle);
    lookout->connected_ms = tarn_monotonic_ms();
    return TARN_OK;
}

tarn_status tarn_lookout_ask(tarn_lookout *lookout, tarn_error *err)
{
    int64_t now_ms = tarn_monotonic_ms();
    if (lookout->is_waiting ? now_ms - lookout->asked_ms >= LONGEST_WAIT_MS
                            : lookout->is_misled && now_ms - lookout->connected_ms >= RECONNECT_MS)
        tarn_lookout_dispose(lookout);
    if (!lookout->answers && connect_client(lookout, err) != TARN_OK)
        return tarn_error_status(err);
    if (!lookout->is_waiting)
        put_question(lookout);
    return TARN_OK;
}

/* Some brokers may be down. */
static rd_kafka_resp_err_t judge_probe(rd_kafka_event_t *answer)
{
    size_t count = 0;
    const rd_kafka_error_t **errors =
        rd_kafka_ListConsumerGroups_result_errors(rd_kafka_event_ListConsumerGroups_result(answer), &count);
    for (size_t i = 0; i < count; i++)
        if (rd_kafka_error_code(errors[i]) == RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE)
            return RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

bool tarn_lookout_hear(tarn_lookout *lookout, rd_kafka_resp_err_t *code,
                       const rd_kafka_ConsumerGroupDescription_t **group)
{
    size_t count = 0;
    if (lookout->answers)
        tarn_kafka_client_serve(&lookout->client);
    rd_kafka_event_destroy(lookout->answer);
    if (!(lookout->answer = lookout->is_waiting ? rd_kafka_queue_poll(lookout->answers, 0) : NULL))
        return false;
    lookout->is_waiting = false;
    if ((*code = rd_kafka_event_error(lookout->answer)))
        return true;
    if (!lookout->knows_groups) {
        if ((lookout->knows_groups = !(*code = judge_probe(lookout->answer))))
            put_question(lookout);
        return !lookout->knows_groups;
    }
    *group = rd_kafka_DescribeConsumerGroups_result_groups(
        rd_kafka_event_DescribeConsumerGroups_result(lookout->answer), &count)[0];
    *code = rd_kafka_error_code(rd_kafka_ConsumerGroupDescription_error(*group));
    lookout->is_misled = *code == RD_KAFKA_RESP_ERR_NOT_COORDINATOR;
    if (*code == RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND) /* Older brokers call it dead. */
        *code = RD_KAFKA_RESP_ERR_NO_ERROR;
    return true;
}

void tarn_lookout_dispose(tarn_lookout *lookout)
{
    rd_kafka_event_destroy(lookout->answer);
    if (lookout->answers)
        rd_kafka_queue_destroy(lookout->answers);
    tarn_kafka_client_dispose(&lookout->client);
    *lookout = (tarn_lookout){
        .brokers = lookout->brokers, .options = lookout->options, .knows_groups = lookout->knows_groups};
}
