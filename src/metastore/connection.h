/* One connection to a Thrift server: plain or TLS, bare or inside SASL's frames. One thread at a time. */
#pragma once

#include <stdatomic.h>

#include "thrift/binary.h"

typedef struct tarn_connection tarn_connection;

/* All is borrowed, and must outlive the connection. */
typedef struct tarn_connection_settings {
    const char *kind; /* "Hive Metastore" or "HiveServer2" */
    bool uses_tls;
    const char *user, *password;     /* For SASL PLAIN, unless `user` is NULL. */
    const atomic_bool *is_abandoned; /* Ends every wait. */
} tarn_connection_settings;

/* `address` is "HOST:PORT". Errors do not name it.
 *
 * TARN_IO      The cause may pass.
 * TARN_MISUSE  It is another kind of server, or refuses this user or this way to sign in. */
TARN_NODISCARD tarn_status tarn_connection_open(const tarn_connection_settings *settings, const char *address,
                                                tarn_connection **out, tarn_error *err);
void tarn_connection_free(tarn_connection *connection);
/* Whether a call has broken it. */
bool tarn_connection_is_broken(const tarn_connection *connection);
/* False if it is broken, or the server has closed it. */
bool tarn_connection_is_usable(tarn_connection *connection);

/* `arguments` are the fields of the method's arguments. `*result` is valid until the next call.
 *
 * TARN_IO              The request did not leave whole.
 * TARN_COMMIT_UNKNOWN  No answer came, or one that only says that the server failed.
 * TARN_MISUSE          The server lacks the method, or is another kind of server. */
TARN_NODISCARD tarn_status tarn_connection_call(tarn_connection *connection, const char *method,
                                                const tarn_buf *arguments, tarn_binary *result,
                                                tarn_error *err);

/* The arguments of "%.*s" for a server's message: its first line, within reason. */
#define TARN_SHOW_LINE(bytes) tarn_line_size(bytes), (bytes).data ? (const char *)(bytes).data : ""
int tarn_line_size(tarn_bytes message);
