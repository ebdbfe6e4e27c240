/* Signs a client in to Amazon MSK with IAM, if its settings ask for OAUTHBEARER and name no other source of
 * tokens, or for AWS_MSK_IAM, as Java's clients do. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "base/core.h"

/* Before the client is made. If it gives true, call tarn_kafka_iam_start on the client. */
bool tarn_kafka_iam_configure(rd_kafka_conf_t *conf);
void tarn_kafka_iam_start(rd_kafka_t *handle);
