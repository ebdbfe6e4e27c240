/* What the files of this layer share about a tarn_aws. */
#pragma once

#include <pthread.h>

#include "aws/aws.h"
#include "aws/profiles.h"

struct tarn_aws {
    tarn_aws *first; /* Itself, unless it is derived. Only the first has the next four. */
    tarn_http *http;
    tarn_aws_profiles profiles;
    char *region; /* NULL if none is set. */
    _Atomic(char *) instance_region;

    tarn_aws_fetch_fn fetch; /* NULL if the credentials were given. */
    void *context;
    const char *origin;
    pthread_mutex_t lock; /* For the rest. It is held during a fetch. */
    tarn_aws_credentials credentials;
    int64_t refresh_ms;
};

/* A server has said that `stale` have expired. Whether there are others now. */
bool tarn_aws_renew(tarn_aws *aws, const tarn_aws_credentials *stale);
/* Within a fetch: whether earlier credentials have run out, so that a source which fails is worth waiting
 * for. */
bool tarn_aws_must_refresh(const tarn_aws *aws);

/* The sources of credentials. Each replaces `out`. */

/* The first that is set up, in the SDKs' order. */
TARN_NODISCARD tarn_status tarn_aws_from_chain(tarn_aws *aws, tarn_aws_credentials *out, tarn_error *err);
TARN_NODISCARD tarn_status tarn_aws_from_process(const char *command, tarn_aws_credentials *out,
                                                 tarn_error *err);
bool tarn_aws_is_in_container(void);
TARN_NODISCARD tarn_status tarn_aws_from_container(tarn_aws *aws, tarn_aws_credentials *out, tarn_error *err);
TARN_NODISCARD tarn_status tarn_aws_from_instance(tarn_aws *aws, tarn_aws_credentials *out, tarn_error *err);
/* The form in which a process, a container's agent and an instance give them. */
TARN_NODISCARD tarn_status tarn_aws_from_json(tarn_bytes text, const char *token_key,
                                              tarn_aws_credentials *out, tarn_error *err);

typedef struct tarn_aws_role {
    const char *arn;
    const char *session_name, *external_id, *duration_s; /* May be NULL. */
    /* One of these proves the right to it. */
    const char *token_file;
    const tarn_aws_credentials *source;
} tarn_aws_role;

TARN_NODISCARD tarn_status tarn_aws_from_role(tarn_aws *aws, const tarn_aws_role *role,
                                              tarn_aws_credentials *out, tarn_error *err);

/* Appends the text at a path below /latest/meta-data/. */
TARN_NODISCARD tarn_status tarn_aws_instance_metadata(tarn_aws *aws, const char *path, tarn_buf *out,
                                                      tarn_error *err);
