/* One identity at AWS, with the settings that AWS's SDKs take from the environment and the profile files.
 * Any number of threads may use it at once. */
#pragma once

#include "base/strings.h"
#include "http/http.h"

typedef struct tarn_aws tarn_aws;

/* Owns its strings. A zeroed one is empty. */
typedef struct tarn_aws_credentials {
    char *key_id, *secret;
    char *token;        /* NULL unless they are temporary. */
    int64_t expires_ms; /* 0 for never. */
    char origin[96];    /* Where they came from, for messages. */
} tarn_aws_credentials;

/* Replaces them with copies. `token` may be NULL or empty. */
TARN_NODISCARD tarn_status tarn_aws_credentials_set(tarn_aws_credentials *credentials, const char *key_id,
                                                    const char *secret, const char *token, int64_t expires_ms,
                                                    tarn_error *err);
void tarn_aws_credentials_dispose(tarn_aws_credentials *credentials);

/* Called by one thread at a time, at first and before the credentials expire. */
typedef tarn_status (*tarn_aws_fetch_fn)(void *context, tarn_aws_credentials *out, tarn_error *err);

/* What is NULL comes from where the SDKs look. */
typedef struct tarn_aws_options {
    const char *region;
    const char *key_id, *secret, *token;
} tarn_aws_options;

/* Reads the profile files, but asks no server until it must. `options` may be NULL. */
TARN_NODISCARD tarn_status tarn_aws_new(const tarn_aws_options *options, tarn_aws **out, tarn_error *err);
/* A second identity, which borrows the settings and connections of `first`. `origin` is for messages. */
TARN_NODISCARD tarn_status tarn_aws_derive(tarn_aws *first, tarn_aws_fetch_fn fetch, void *context,
                                           const char *origin, tarn_aws **out, tarn_error *err);
void tarn_aws_free(tarn_aws *aws);

/* The variable's value, or else that of the profile's key, or NULL. Either name may be NULL. */
const char *tarn_aws_setting(const tarn_aws *aws, const char *variable, const char *key);
/* The URL that the settings give a service, such as "s3", in place of AWS's own. NULL if they give none. */
const char *tarn_aws_custom_endpoint(const tarn_aws *aws, const char *service);
/* Appends `custom` once it is checked, or if that is NULL AWS's own URL. No slash ends it. */
TARN_NODISCARD tarn_status tarn_aws_endpoint(const char *custom, const char *service, const char *region,
                                             tarn_buf *out, tarn_error *err);
/* Whether it can be part of a host's name, as every region's can. */
bool tarn_aws_is_region(tarn_bytes name);

/* A copy of credentials that have not expired, as far as is known. */
TARN_NODISCARD tarn_status tarn_aws_current(tarn_aws *aws, tarn_aws_credentials *out, tarn_error *err);

/* NULL if none was set. */
const char *tarn_aws_given_region(const tarn_aws *aws);
/* The region that was set, or else the instance's. The error says how to set one. */
TARN_NODISCARD tarn_status tarn_aws_region(tarn_aws *aws, const char **out, tarn_error *err);
/* Appends to `out` the header lines of `request` and those that sign it for a service, such as "glue" or
 * "execute-api". They hold secrets, and serve for one try. The URL must be percent-encoded. */
TARN_NODISCARD tarn_status tarn_aws_sign(tarn_aws *aws, const char *service, const tarn_http_request *request,
                                         tarn_strings *out, tarn_error *err);
