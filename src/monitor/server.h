/* A read-only HTTP server, on a thread of its own. */
#pragma once

#include "base/buf.h"
#include "monitor/address.h"

typedef struct tarn_server tarn_server;

typedef struct tarn_endpoint {
    const char *path, *content_type;
    /* Fills the body. False makes the answer 503. */
    bool (*answer)(void *context, tarn_buf *body);
    /* It quotes the user's data. On loopback, a web site that points its own name there must not read it. */
    bool is_private;
} tarn_endpoint;

/* `endpoints` ends with a zeroed one. All is borrowed until the server is freed. */
TARN_NODISCARD tarn_status tarn_server_new(const tarn_address *address, const tarn_endpoint *endpoints,
                                           void *context, tarn_server **out, tarn_error *err);
/* Returns when no answer is being made. */
void tarn_server_free(tarn_server *server);
