#include "source/kafka_iam.h"

#include <strings.h>

#include "aws/msk.h"

static bool has_setting(const rd_kafka_conf_t *conf, const char *key, const char *value)
{
    char text[32] = "";
    rd_kafka_conf_get(conf, key, text, &(size_t){sizeof text});
    return strcasecmp(text, value) == 0;
}

/* It keeps no state, since a handle can outlive its tarn_kafka_client. */
static void refresh_token(rd_kafka_t *handle, const char *config, void *client)
{
    char brokers[512] = "";
    tarn_buf token = {0};
    tarn_error why;
    int64_t expires_ms = 0;
    (void)config, (void)client;
    rd_kafka_conf_get(rd_kafka_conf(handle), "metadata.broker.list", brokers, &(size_t){sizeof brokers - 1});
    if (tarn_aws_msk_token(brokers, &token, &expires_ms, &why) != TARN_OK ||
        rd_kafka_oauthbearer_set_token(handle, tarn_buf_string(&token), expires_ms, "tarn", NULL, 0,
                                       why.message, sizeof why.message) != RD_KAFKA_RESP_ERR_NO_ERROR)
        rd_kafka_oauthbearer_set_token_failure(handle, why.message);
    tarn_buf_dispose(&token);
}

bool tarn_kafka_iam_configure(rd_kafka_conf_t *conf)
{
    if (has_setting(conf, "sasl.mechanisms", "AWS_MSK_IAM"))
        rd_kafka_conf_set(conf, "sasl.mechanisms", "OAUTHBEARER", NULL, 0);
    if (!has_setting(conf, "sasl.mechanisms", "OAUTHBEARER") ||
        has_setting(conf, "sasl.oauthbearer.method", "oidc") ||
        has_setting(conf, "enable.sasl.oauthbearer.unsecure.jwt", "true"))
        return false;
    rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf, refresh_token);
    rd_kafka_conf_enable_sasl_queue(conf, 1);
    return true;
}

/* On librdkafka's own thread, so that the token is renewed however long a commit takes. */
void tarn_kafka_iam_start(rd_kafka_t *handle)
{
    /* It fails only where the protocol has no SASL, and so needs no token. */
    rd_kafka_error_destroy(rd_kafka_sasl_background_callbacks_enable(handle));
}
