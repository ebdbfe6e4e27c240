/* HTTP requests through libcurl, on connections that are kept for the next. Any number of threads may use one
 * client at once. It follows no redirect and repeats nothing: only the caller knows what is safe to repeat.
 */
#pragma once

#include "base/buf.h"

typedef struct tarn_http tarn_http;

typedef struct tarn_http_request {
    const char *method;
    const char *url;            /* Sent as it is, with "." and ".." left in its path. */
    const char *const *headers; /* "Name: value" lines and then NULL, or NULL. */
    tarn_bytes body;
    const char *user, *password; /* For basic authentication. */
    bool negotiates;             /* Answers a challenge for SPNEGO with the user's Kerberos ticket. */
    bool is_direct;              /* Ignores the environment's proxies. */
    bool reads_file;             /* The answer may be a stored file, and so may be larger than others. */
    const char *authorities;     /* A file of certificates to trust in place of the system's. */
    int64_t timeout_ms;          /* For all of it. With 0 only a connection that fails or stalls ends it. */
} tarn_http_request;

/* A zeroed one is empty. Sending again reuses its memory. */
typedef struct tarn_http_response {
    int status;
    tarn_buf headers, body;
    bool may_pass; /* Without an answer: whether the cause may pass, as a wrong certificate does not. */
} tarn_http_response;

TARN_NODISCARD tarn_status tarn_http_new(tarn_http **out, tarn_error *err);
void tarn_http_free(tarn_http *http);

/* TARN_OK for a whole answer of any status. An error names the server, but no path, query or password.
 *
 * TARN_IO              The request did not leave.
 * TARN_COMMIT_UNKNOWN  The server may have acted on it. */
TARN_NODISCARD tarn_status tarn_http_send(tarn_http *http, const tarn_http_request *request,
                                          tarn_http_response *response, tarn_error *err);
/* The first header of that name, in any case. Its `data` is NULL if there is none. */
tarn_bytes tarn_http_header(const tarn_http_response *response, const char *name);
/* Whether the status says to come back later. */
bool tarn_http_is_busy(int status);
void tarn_http_response_dispose(tarn_http_response *response);

/* Percent-encodes, in upper case, all but letters, digits, "-._~" and the characters of `kept`. */
void tarn_http_escape(tarn_buf *out, tarn_bytes text, const char *kept);
