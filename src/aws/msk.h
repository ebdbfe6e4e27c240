/* Signing in to Amazon MSK with IAM. Its OAUTHBEARER token is a signed URL for kafka-cluster:Connect. */
#pragma once

#include "aws/aws.h"

/* Appends a token, which is a secret. The region is the one in the brokers' names, or else the usual one. */
TARN_NODISCARD tarn_status tarn_aws_msk_token(const char *brokers, tarn_buf *out, int64_t *expires_ms,
                                              tarn_error *err);
