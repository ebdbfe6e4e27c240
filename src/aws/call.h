/* A signed request to one of AWS's services, tried until it has an answer that is final. */
#pragma once

#include <stdatomic.h>

#include "aws/aws.h"

typedef struct tarn_aws_call {
    const char *service, *region;
    tarn_http_request request;
    bool is_repeatable; /* Even after a try that may have had its effect. */
    bool may_fail_late; /* S3 starts some answers with 200 before it knows, and ends them with an error. */
    bool is_anonymous;
    const tarn_aws_credentials *credentials; /* In place of the identity's. May be NULL. */
    atomic_bool *has_answered;               /* The caller's memory of this server, for base/backoff.h. */
} tarn_aws_call;

/* A zeroed one is empty. */
typedef struct tarn_aws_answer {
    tarn_http_response http;
    bool is_in_doubt; /* An earlier try may have had its effect. */
    /* Of an error, and empty if it has none. They hold no secret. */
    char code[64], message[512], region[64];
} tarn_aws_answer;

/* TARN_OK for a final answer, which may be a refusal. If there is none in time, TARN_COMMIT_UNKNOWN or
 * TARN_IO tells whether the request may have had its effect. */
TARN_NODISCARD tarn_status tarn_aws_send(tarn_aws *aws, const tarn_aws_call *call, tarn_aws_answer *answer,
                                         tarn_error *err);

static inline bool tarn_aws_succeeded(const tarn_aws_answer *answer)
{
    return answer->http.status / 100 == 2 && !answer->code[0];
}

static inline bool tarn_aws_says(const tarn_aws_answer *answer, const char *code)
{
    return strcmp(answer->code, code) == 0;
}

/* Fails with the server's name and what it said. */
TARN_NODISCARD tarn_status tarn_aws_refusal(const char *url, const tarn_aws_answer *answer,
                                            tarn_status status, tarn_error *err);
