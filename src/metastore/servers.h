/* Thrift servers that stand in for one another, and the one connection to them that threads take turns at. */
#pragma once

#include <pthread.h>

#include "base/strings.h"
#include "metastore/connection.h"

typedef tarn_status (*tarn_exchange_fn)(void *context, tarn_connection *connection, tarn_error *err);

typedef struct tarn_servers {
    tarn_connection_settings settings;
    tarn_exchange_fn greet; /* The first exchange on each connection. */
    void *context;          /* Of `greet`. */
    tarn_strings addresses;

    pthread_mutex_t turn;
    tarn_connection *connection; /* To `addresses.items[current]`, or NULL. */
    size_t current;
    bool has_answered;
} tarn_servers;

/* `servers` starts zeroed but for its first three members. `list` is "HOST[:PORT]", or several with commas
 * between them, each of which may start with `scheme`. Dispose `servers` after a failure too. */
TARN_NODISCARD tarn_status tarn_servers_init(tarn_servers *servers, tarn_bytes list, const char *scheme,
                                             int default_port, tarn_error *err);
void tarn_servers_dispose(tarn_servers *servers);
/* The next exchange gets a new connection. */
void tarn_servers_hang_up(tarn_servers *servers);

/* Runs `exchange` on a connection to any of them. If the connection breaks, it runs it again on another, with
 * pauses, unless the server may have acted on it and it is not `repeatable`. Only then is the status
 * TARN_COMMIT_UNKNOWN. An error names the server. */
TARN_NODISCARD tarn_status tarn_servers_run(tarn_servers *servers, tarn_exchange_fn exchange, void *context,
                                            bool repeatable, tarn_error *err);
