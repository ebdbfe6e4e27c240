#include "monitor/server.h"

#include <microhttpd.h>
#include <signal.h>

#include "base/runtime.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"

enum {
    MOST_CONNECTIONS = 64,
    IDLE_SECONDS = 10,
};

struct tarn_server {
    const tarn_address *address;
    const tarn_endpoint *endpoints;
    void *context;
    bool is_loopback;
    struct MHD_Daemon *daemon;
};

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned status, const char *content_type,
                             tarn_bytes body)
{
    const char *const headers[][2] = {
        {MHD_HTTP_HEADER_CONTENT_TYPE, content_type},
        {MHD_HTTP_HEADER_ALLOW, "GET, HEAD"},
        {MHD_HTTP_HEADER_CACHE_CONTROL, "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {"Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; script-src "
                                    "'unsafe-inline'; connect-src 'self'; img-src data:"},
    };
    struct MHD_Response *response =
        MHD_create_response_from_buffer(body.size, (void *)body.data, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    enum MHD_Result result = MHD_YES;
    for (size_t i = 0; result == MHD_YES && i < TARN_COUNT(headers); i++)
        result = MHD_add_response_header(response, headers[i][0], headers[i][1]);
    if (result == MHD_YES)
        result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *why)
{
    return reply(connection, status, PLAIN_TEXT, tarn_bytes_of(why));
}

/* NOLINTBEGIN(readability-non-const-parameter): libmicrohttpd sets the signature. */
static enum MHD_Result serve(void *context, struct MHD_Connection *connection, const char *path,
                             const char *method, const char *version, const char *upload, size_t *upload_size,
                             void **request)
/* NOLINTEND(readability-non-const-parameter) */
{
    const tarn_server *self = context;
    const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST);
    const tarn_endpoint *endpoint = self->endpoints;
    tarn_buf body = {0};

    (void)version, (void)upload, (void)upload_size, (void)request;
    while (endpoint->path && strcmp(endpoint->path, path) != 0)
        endpoint++;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "this server only reads\n");
    if (!endpoint->path)
        return refuse(connection, MHD_HTTP_NOT_FOUND, "not found; try /, /metrics, /healthz or /readyz\n");
    if (endpoint->is_private && self->is_loopback && host && !tarn_address_is_meant(self->address, host))
        return refuse(connection, MHD_HTTP_FORBIDDEN,
                      "tarn listens on loopback, so the Host header must be localhost or an IP address\n");

    unsigned status = endpoint->answer(self->context, &body) ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
    enum MHD_Result result = body.failed
                                 ? refuse(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory\n")
                                 : reply(connection, status, endpoint->content_type, tarn_buf_bytes(&body));
    tarn_buf_dispose(&body);
    return result;
}

/* Its thread takes no signals: they must interrupt the pipeline's wait for input. It owns the socket. */
static struct MHD_Daemon *start_daemon(tarn_server *self, int socket)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, serve, self, MHD_OPTION_LISTEN_SOCKET,
        socket, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return daemon;
}

tarn_status tarn_server_new(const tarn_address *address, const tarn_endpoint *endpoints, void *context,
                            tarn_server **out, tarn_error *err)
{
    tarn_server *self = tarn_alloc(1, sizeof *self);
    int socket = -1;
    if (!self)
        return tarn_nomem(err);
    *self = (tarn_server){.address = address, .endpoints = endpoints, .context = context};
    tarn_status rc = tarn_address_listen(address, &socket, &self->is_loopback, err);
    if (rc == TARN_OK && !(self->daemon = start_daemon(self, socket)))
        rc = tarn_fail(err, TARN_IO, "cannot start the HTTP server's thread");
    if (rc == TARN_OK)
        *out = self;
    else
        tarn_free(self);
    return rc;
}

void tarn_server_free(tarn_server *server)
{
    if (server)
        MHD_stop_daemon(server->daemon);
    tarn_free(server);
}
