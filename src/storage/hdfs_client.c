#include "storage/hdfs_client.h"

#include <pthread.h>
#include <pwd.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "storage/hdfs_site.h"
#include "storage/uri.h"

enum {
    /* With only standbys so far: a failover may be under way, or the settings may lack the active one. */
    STANDBY_PATIENCE_MS = 30 * 1000,
    /* Tries that time out make few pauses, so the clock ends them: this long after the patience would. */
    OVERTIME_MS = 3000,
    MOST_MESSAGE_BYTES = 300,
};

typedef struct cluster {
    struct cluster *next;
    char *authority;
    tarn_strings servers;
    atomic_size_t active;
    atomic_bool negotiates;
    _Atomic int64_t patience_ms, data_patience_ms; /* With NameNodes, and with DataNodes. */
} cluster;

struct tarn_hdfs_client {
    tarn_hdfs_site site;
    tarn_http *http;
    char *user;
    pthread_mutex_t lock;
    cluster *clusters;
};

typedef enum verdict {
    FINAL,
    AGAIN,           /* Perhaps at another NameNode. */
    AGAIN_WITH_DATA, /* It was a DataNode that failed. */
    AGAIN_WITH_BOTH, /* A standby redirects a write too, and only the DataNode finds out. */
} verdict;

static char *user_name(void)
{
    char room[4096];
    struct passwd entry, *found = NULL;
    const char *name = getenv("HADOOP_USER_NAME");
    if (name && name[0])
        return tarn_strdup(name);
    return tarn_strdup(getpwuid_r(geteuid(), &entry, room, sizeof room, &found) == 0 && found ? found->pw_name
                                                                                              : "");
}

tarn_status tarn_hdfs_client_new(tarn_hdfs_client **out, tarn_error *err)
{
    tarn_hdfs_client *client = tarn_alloc(1, sizeof *client);
    *out = NULL;
    if (!client)
        return tarn_nomem(err);
    *client = (tarn_hdfs_client){.user = user_name(), .lock = PTHREAD_MUTEX_INITIALIZER};
    tarn_status rc = client->user ? tarn_hdfs_site_load(&client->site, err) : tarn_nomem(err);
    if (rc == TARN_OK && (rc = tarn_http_new(&client->http, err)) == TARN_OK)
        *out = client;
    else
        tarn_hdfs_client_free(client);
    return rc;
}

static void cluster_free(cluster *self)
{
    tarn_strings_dispose(&self->servers);
    tarn_free(self->authority);
    tarn_free(self);
}

void tarn_hdfs_client_free(tarn_hdfs_client *client)
{
    if (!client)
        return;
    for (cluster *next, *at = client->clusters; at; at = next) {
        next = at->next;
        cluster_free(at);
    }
    tarn_http_free(client->http);
    tarn_hdfs_site_dispose(&client->site);
    tarn_free(client->user);
    tarn_free(client);
}

static cluster *add_cluster(tarn_hdfs_client *client, tarn_bytes authority, tarn_error *err)
{
    cluster *self = tarn_alloc(1, sizeof *self);
    if (!self) {
        tarn_nomem(err);
        return NULL;
    }
    const char *security = tarn_hdfs_site_get(&client->site, "hadoop.security.authentication");
    self->negotiates = strcasecmp(security, "kerberos") == 0;
    self->patience_ms = self->data_patience_ms = TARN_PATIENCE_AT_FIRST_MS;
    if (tarn_allocated((self->authority = tarn_copy_text(authority)), err) != TARN_OK ||
        tarn_hdfs_site_servers(&client->site, authority, &self->servers, err) != TARN_OK) {
        cluster_free(self);
        return NULL;
    }
    self->next = client->clusters;
    return client->clusters = self;
}

/* NULL after a failure. */
static cluster *cluster_of(tarn_hdfs_client *client, const char *uri, tarn_error *err)
{
    tarn_bytes authority = tarn_uri_split(uri).authority;
    pthread_mutex_lock(&client->lock);
    cluster *found = client->clusters;
    while (found && !tarn_bytes_is(authority, found->authority))
        found = found->next;
    if (!found)
        found = add_cluster(client, authority, err);
    pthread_mutex_unlock(&client->lock);
    return found;
}

bool tarn_hdfs_is_same_cluster(tarn_hdfs_client *client, const char *uri, const char *other)
{
    tarn_error ignored;
    const cluster *first = cluster_of(client, uri, &ignored), *second = cluster_of(client, other, &ignored);
    return first && second && strcasecmp(first->servers.items[0], second->servers.items[0]) == 0;
}

static json_t *parse(const tarn_http_response *response)
{
    return response->body.size ? json_loadb((const char *)response->body.data, response->body.size, 0, NULL)
                               : NULL;
}

/* Says in `err` what the exception was. Any that is not known to last may be a failover's. */
static verdict judge_exception(const char *name, const char *message, tarn_error *err)
{
    static const struct {
        const char *name;
        tarn_status status;
    } lasting[] = {
        {"FileNotFoundException", TARN_NOT_FOUND},
        {"FileAlreadyExistsException", TARN_EXISTS},
        {"IllegalArgumentException", TARN_UNSUPPORTED},
        {"UnsupportedOperationException", TARN_UNSUPPORTED},
        {"AccessControlException", TARN_IO},
        {"AuthorizationException", TARN_IO},
        {"SecurityException", TARN_IO},
        {"InvalidPathException", TARN_IO},
        {"ParentNotDirectoryException", TARN_IO},
        {"PathIsNotEmptyDirectoryException", TARN_IO},
        {"PathComponentTooLongException", TARN_IO},
        {"MaxDirectoryItemsExceededException", TARN_IO},
        {"DSQuotaExceededException", TARN_IO},
        {"NSQuotaExceededException", TARN_IO},
    };
    size_t i = 0, size = TARN_MIN(strcspn(message, "\r\n"), MOST_MESSAGE_BYTES);
    const char *token = strstr(message, "delegation="); /* It may quote a DataNode's URL. */
    if (token)
        size = TARN_MIN(size, (size_t)(token - message));
    while (i < TARN_COUNT(lasting) && strcmp(name, lasting[i].name) != 0)
        i++;
    /* A standby that cannot check a token reports it within a SecurityException. */
    bool lasts = i < TARN_COUNT(lasting) && !strstr(message, "StandbyException");
    tarn_error_set(err, lasts ? lasting[i].status : TARN_IO, "%.*s (%s)", (int)size, message, name);
    return lasts ? FINAL : AGAIN;
}

/* Of an answer that is no success. */
static verdict judge(cluster *self, tarn_hdfs_call *call, const char *server, tarn_error *err)
{
    int status = call->response.status;
    json_t *answer = parse(&call->response), *exception = json_object_get(answer, "RemoteException");
    const char *name = json_string_value(json_object_get(exception, "exception"));
    const char *message = json_string_value(json_object_get(exception, "message"));
    bool is_standby = name && strcmp(name, "StandbyException") == 0;
    verdict result = tarn_http_is_busy(status) ? AGAIN : FINAL;
    if (name)
        result = judge_exception(name, message ? message : "", err);
    else if (status == 401)
        tarn_error_set(err, TARN_IO, "%s wants %s", server,
                       self->negotiates ? "a Kerberos ticket that it accepts; run kinit"
                                        : "a user that it knows; set HADOOP_USER_NAME");
    else
        tarn_error_set(err, TARN_IO, "%s answered with HTTP %d%s", server, status,
                       result == FINAL ? ", and not as WebHDFS does" : "");
    if (name)
        self->patience_ms = is_standby ? TARN_MAX(self->patience_ms, STANDBY_PATIENCE_MS) : TARN_PATIENCE_MS;
    call->is_in_doubt |= result == AGAIN && !is_standby;
    json_decref(answer);
    return result;
}

/* Without an answer, sets `*result`. */
static bool exchange(tarn_hdfs_client *client, tarn_hdfs_call *call, tarn_http_request request,
                     verdict *result, tarn_error *err)
{
    request.method = call->method;
    request.reads_file = tarn_bytes_starts(tarn_bytes_of(call->query), tarn_bytes_of("OPEN"));
    request.authorities = getenv("CURL_CA_BUNDLE");
    tarn_status rc = tarn_http_send(client->http, &request, &call->response, err);
    /* While it negotiates, libcurl may send a request twice and not say so. */
    call->is_in_doubt |= rc == TARN_COMMIT_UNKNOWN || request.negotiates;
    if (rc == TARN_OK)
        return true;
    *result = call->response.may_pass ? AGAIN : FINAL;
    err->status = rc == TARN_COMMIT_UNKNOWN ? TARN_IO : rc;
    return false;
}

static tarn_status move_data(tarn_hdfs_client *client, cluster *self, tarn_hdfs_call *call,
                             const char *server, verdict *result, tarn_error *err)
{
    tarn_bytes place = tarn_http_header(&call->response, "Location");
    if (strncmp(server, "https:", 6) == 0 && !tarn_bytes_starts(place, tarn_bytes_of("https:")))
        return tarn_fail(err, TARN_IO, "%s names a DataNode without https, against dfs.http.policy", server);
    char *url = tarn_copy_text(place);
    if (!url)
        return tarn_nomem(err);
    /* A DataNode takes the token in its URL. A gateway, which redirects to itself, wants a ticket again. */
    tarn_http_request request = {
        .url = url, .body = call->body, .negotiates = self->negotiates && !strstr(url, "delegation=")};
    bool is_answered = exchange(client, call, request, result, err);
    tarn_free(url);
    if (is_answered && call->response.status / 100 == 2) {
        self->data_patience_ms = TARN_PATIENCE_MS;
        return TARN_OK;
    }
    if (is_answered)
        *result = judge(self, call, "a DataNode", err);
    else
        tarn_error_prefix(err, "DataNode");
    if (*result == AGAIN)
        *result = is_answered && strstr(tarn_buf_string(&call->response.body), "StandbyException")
                      ? AGAIN_WITH_BOTH
                      : AGAIN_WITH_DATA;
    return tarn_error_status(err);
}

static bool ask_namenode(tarn_hdfs_client *client, const cluster *self, tarn_hdfs_call *call,
                         const char *server, verdict *result, tarn_error *err)
{
    const char *path = tarn_uri_split(call->uri).path;
    bool negotiates = self->negotiates;
    tarn_buf url = {0};
    tarn_buf_printf(&url, "%s/webhdfs/v1", server);
    tarn_http_escape(&url, tarn_bytes_of(path[0] ? path : "/"), "/");
    tarn_buf_printf(&url, "?op=%s", call->query);
    if (!negotiates && client->user[0]) {
        tarn_buf_text(&url, "&user.name=");
        tarn_http_escape(&url, tarn_bytes_of(client->user), "");
    }
    tarn_http_request request = {.url = tarn_buf_string(&url), .negotiates = negotiates};
    bool is_answered = tarn_buf_status(&url, err) == TARN_OK && exchange(client, call, request, result, err);
    tarn_buf_dispose(&url);
    return is_answered;
}

static tarn_status try_once(tarn_hdfs_client *client, cluster *self, tarn_hdfs_call *call, const char *server,
                            verdict *result, tarn_error *err)
{
    bool negotiated = self->negotiates;
    if (!ask_namenode(client, self, call, server, result, err))
        return tarn_error_status(err);
    int status = call->response.status;
    if (status == 401 && !negotiated &&
        tarn_bytes_starts(tarn_http_header(&call->response, "WWW-Authenticate"),
                          tarn_bytes_of("Negotiate"))) {
        self->negotiates = true;
        return try_once(client, self, call, server, result, err);
    }
    /* An empty file has no DataNode, and a gateway serves reads itself. Neither can have stored a body. */
    bool is_done = status / 100 == 2 && (!call->moves_data || strcmp(call->method, "GET") == 0);
    if (!is_done && !(status == 307 && call->moves_data)) {
        *result = judge(self, call, server, err);
        return tarn_error_status(err);
    }
    self->patience_ms = TARN_PATIENCE_MS;
    return is_done ? TARN_OK : move_data(client, self, call, server, result, err);
}

tarn_status tarn_hdfs_send(tarn_hdfs_client *client, tarn_hdfs_call *call, tarn_error *err)
{
    cluster *self = cluster_of(client, call->uri, err);
    if (!self)
        return tarn_error_status(err);
    size_t count = self->servers.count, node = self->active;
    int64_t start_ms = tarn_monotonic_ms();
    for (size_t tries = 1;; tries++) {
        verdict result = FINAL;
        tarn_status rc = try_once(client, self, call, self->servers.items[node], &result, err);
        if (result == AGAIN || result == AGAIN_WITH_BOTH)
            node = (node + 1) % count;
        if (result != AGAIN)
            self->active = node;
        if (rc == TARN_OK)
            return rc;
        if (result == AGAIN && tries % count != 0)
            continue;
        int64_t patience_ms = result == AGAIN_WITH_DATA ? self->data_patience_ms : self->patience_ms;
        /* One DataNode that times out says nothing of the next that a NameNode will choose. */
        int64_t most_ms = (result == AGAIN ? patience_ms : TARN_PATIENCE_MS) + OVERTIME_MS;
        if (result == FINAL || tarn_monotonic_ms() - start_ms > most_ms ||
            !tarn_backoff_pause(&call->backoff, patience_ms))
            return tarn_wrap(err, "cannot %s %s", call->verb, call->uri);
        if (result != AGAIN && call->is_sent_once)
            return err->status = TARN_COMMIT_UNKNOWN;
    }
}

tarn_status tarn_hdfs_ask(tarn_hdfs_client *client, tarn_hdfs_call call, json_t **answer, tarn_error *err)
{
    tarn_status rc = tarn_hdfs_send(client, &call, err);
    if (rc == TARN_OK && answer && !(*answer = parse(&call.response)))
        rc = tarn_fail(err, TARN_IO, "cannot %s %s: the answer is not WebHDFS's", call.verb, call.uri);
    tarn_http_response_dispose(&call.response);
    return rc;
}

tarn_status tarn_hdfs_size(tarn_hdfs_client *client, const char *uri, uint64_t *out, tarn_error *err)
{
    json_t *answer = NULL;
    tarn_status rc =
        tarn_hdfs_ask(client, (tarn_hdfs_call){"open", "GET", uri, .query = "GETFILESTATUS"}, &answer, err);
    const json_t *status = json_object_get(answer, "FileStatus");
    const char *type = json_string_value(json_object_get(status, "type"));
    json_int_t size = json_integer_value(json_object_get(status, "length"));
    if (rc == TARN_OK && (!type || strcmp(type, "FILE") != 0 || size < 0))
        rc = tarn_fail(err, TARN_IO, "cannot open %s: it is not a file", uri);
    *out = (uint64_t)size;
    json_decref(answer);
    return rc;
}

tarn_status tarn_hdfs_remove(tarn_hdfs_client *client, const char *uri, tarn_error *err)
{
    tarn_status rc = tarn_hdfs_ask(
        client, (tarn_hdfs_call){"remove", "DELETE", uri, .query = "DELETE&recursive=false"}, NULL, err);
    return rc == TARN_NOT_FOUND ? TARN_OK : rc;
}

void tarn_hdfs_discard(tarn_hdfs_client *client, const char *uri)
{
    tarn_hdfs_call call = {"remove", "DELETE", uri, "DELETE", .backoff.slept_ms = TARN_PATIENCE_MS};
    (void)!tarn_hdfs_ask(client, call, NULL, &(tarn_error){0});
}
