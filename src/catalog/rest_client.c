#include "catalog/rest_client.h"

#include <pthread.h>
#include <strings.h>

#include "aws/aws.h"
#include "base/backoff.h"
#include "catalog/json.h"
#include "http/http.h"

#define HEADER_PREFIX "header."

enum {
    FIRST_ANSWER_TIMEOUT_MS = 15 * 1000 /* A server of another kind may just wait for more. */
};

struct tarn_rest {
    tarn_catalog_settings settings;
    tarn_http *http;
    pthread_mutex_t lock; /* Of the rest, of which only the token changes once there is a root. */
    json_t *properties;
    char *root; /* With /v1/PREFIX/. */
    tarn_aws *aws;
    char *token;
    int64_t renewal_ms; /* By the monotonic clock. */
};

/* One request, with its tries. */
typedef struct exchange {
    const char *method, *url, *content_type;
    tarn_bytes body;
    char *token;
    bool is_harmless;
    int64_t patience_ms;
    tarn_http_response response;
} exchange;

static const char *property(const tarn_rest *self, const char *key, const char *otherwise)
{
    const char *value = tarn_json_member_text(self->properties, key);
    return value ? value : otherwise;
}

static bool add_header(tarn_strings *lines, const char *name, const char *prefix, const char *value)
{
    char *line = tarn_sprintf("%s: %s%s", name, prefix, value);
    bool ok = line && tarn_strings_add(lines, tarn_bytes_over(line, strcspn(line, "\r\n")));
    tarn_free(line);
    return ok;
}

static bool end_lines(tarn_strings *lines)
{
    if (!TARN_RESERVE(lines->items, lines->capacity, lines->count + 1))
        return false;
    lines->items[lines->count] = NULL;
    return true;
}

static bool add_catalog_headers(const tarn_rest *self, const char *token, tarn_strings *lines)
{
    const char *key;
    json_t *value;
    bool ok = json_object_get(self->properties, HEADER_PREFIX "X-Iceberg-Access-Delegation") ||
              add_header(lines, "X-Iceberg-Access-Delegation", "", "vended-credentials");
    json_object_foreach(self->properties, key, value)
    {
        if (strncmp(key, HEADER_PREFIX, strlen(HEADER_PREFIX)) == 0 && json_is_string(value))
            ok = ok && add_header(lines, key + strlen(HEADER_PREFIX), "", json_string_value(value));
    }
    /* A signature takes the usual header for itself. */
    return ok && (!token || add_header(lines, self->aws ? "Original-Authorization" : "Authorization",
                                       "Bearer ", token));
}

static tarn_status try_once(tarn_rest *self, exchange *x, tarn_error *err)
{
    tarn_strings lines = {0}, signed_lines = {0};
    bool is_for_catalog = !x->content_type;
    x->response.may_pass = false;
    tarn_status rc = tarn_allocated(
        add_header(&lines, "Content-Type", "", is_for_catalog ? "application/json" : x->content_type) &&
            (!is_for_catalog || add_catalog_headers(self, x->token, &lines)) && end_lines(&lines),
        err);
    tarn_http_request request = {x->method,
                                 x->url,
                                 (const char *const *)lines.items,
                                 x->body,
                                 .authorities =
                                     tarn_json_member_text(self->settings.properties, "ssl.cabundle"),
                                 .timeout_ms = self->root ? 0 : FIRST_ANSWER_TIMEOUT_MS};
    if (rc == TARN_OK && self->aws && is_for_catalog) {
        rc = tarn_aws_sign(self->aws, property(self, "rest.signing-name", "execute-api"), &request,
                           &signed_lines, err);
        if (rc == TARN_OK)
            rc = tarn_allocated(end_lines(&signed_lines), err);
        request.headers = (const char *const *)signed_lines.items;
    }
    if (rc == TARN_OK)
        rc = tarn_http_send(self->http, &request, &x->response, err);
    tarn_strings_dispose(&lines);
    tarn_strings_dispose(&signed_lines);
    return rc;
}

/* TARN_OK once there is an answer that another try would not change. */
static tarn_status converse(tarn_rest *self, exchange *x, tarn_error *err)
{
    tarn_backoff backoff = {0};
    for (int64_t start_ms = tarn_monotonic_ms();;) {
        tarn_status rc = try_once(self, x, err);
        int status = rc == TARN_OK ? x->response.status : 0;
        bool is_in_doubt = rc == TARN_COMMIT_UNKNOWN || status >= 500;
        if (is_in_doubt && !x->is_harmless)
            return rc;
        bool may_pass = rc == TARN_OK ? tarn_http_is_busy(status) : x->response.may_pass;
        if (!may_pass || tarn_monotonic_ms() - start_ms > x->patience_ms ||
            !tarn_backoff_pause(&backoff, x->patience_ms))
            return rc == TARN_COMMIT_UNKNOWN ? err->status = TARN_IO : rc;
    }
}

static json_t *parse_answer(const exchange *x)
{
    json_t *answer = NULL;
    tarn_json_use_runtime();
    return tarn_json_load(tarn_buf_bytes(&x->response.body), &answer, &(tarn_error){0}) == TARN_OK ? answer
                                                                                                   : NULL;
}

static int64_t patience(const tarn_rest *self)
{
    return self->root ? TARN_PATIENCE_MS : TARN_PATIENCE_AT_FIRST_MS;
}

static void put_field(tarn_buf *form, const char *name, tarn_bytes value)
{
    tarn_buf_printf(form, "&%s=", name);
    tarn_http_escape(form, value, "");
}

static void put_sign_in(const tarn_rest *self, const char *credential, tarn_buf *form)
{
    static const char *const optional[] = {"audience", "resource"};
    const char *colon = strchr(credential, ':');
    tarn_buf_text(form, "grant_type=client_credentials");
    if (colon)
        put_field(form, "client_id", tarn_bytes_over(credential, (size_t)(colon - credential)));
    put_field(form, "client_secret", tarn_bytes_of(colon ? colon + 1 : credential));
    put_field(form, "scope", tarn_bytes_of(property(self, "scope", "catalog")));
    for (size_t i = 0; i < TARN_COUNT(optional); i++)
        if (property(self, optional[i], NULL))
            put_field(form, optional[i], tarn_bytes_of(property(self, optional[i], "")));
}

/* Of a refusal only the code is told, since its description may quote the request. */
static tarn_status take_token(tarn_rest *self, const exchange *x, tarn_error *err)
{
    json_t *answer = parse_answer(x);
    const char *token = tarn_json_member_text(answer, "access_token");
    const char *code = tarn_json_member_text(answer, "error");
    int64_t life_s = TARN_MIN(tarn_json_integer(answer, "expires_in", INT32_MAX), INT32_MAX);
    tarn_status rc = TARN_OK;
    if (x->response.status != 200 || !token) {
        rc = tarn_fail(err, TARN_IO, "%s gives no token for the credential: HTTP %d %.40s", x->url,
                       x->response.status, code ? code : "");
    } else {
        tarn_free(self->token);
        rc = tarn_allocated((self->token = tarn_strdup(token)), err);
        self->renewal_ms = tarn_monotonic_ms() + TARN_MAX(life_s, 0) * 800; /* With a fifth to spare. */
    }
    json_decref(answer);
    return rc;
}

/* OAuth2's client credentials grant. The credential goes only where the user said. */
static tarn_status sign_in(tarn_rest *self, const char *credential, tarn_error *err)
{
    const char *server = tarn_json_member_text(self->settings.properties, "oauth2-server-uri");
    char *url = server ? tarn_strdup(server) : tarn_sprintf("%s/v1/oauth/tokens", self->settings.address);
    tarn_buf form = {0};
    put_sign_in(self, credential, &form);
    exchange x = {"POST",
                  url,
                  "application/x-www-form-urlencoded",
                  tarn_buf_bytes(&form),
                  .is_harmless = true,
                  .patience_ms = patience(self)};
    tarn_status rc = url && !form.failed ? converse(self, &x, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = take_token(self, &x, err);
    tarn_http_response_dispose(&x.response);
    tarn_buf_dispose(&form);
    tarn_free(url);
    return rc;
}

/* Gives `x` the token to use. One that it has already was refused. */
static tarn_status authorize(tarn_rest *self, exchange *x, tarn_error *err)
{
    const char *credential = tarn_json_member_text(self->settings.properties, "credential");
    pthread_mutex_lock(&self->lock);
    const char *token = self->token ? self->token : property(self, "token", NULL);
    bool is_stale = !token || (x->token && strcmp(x->token, token) == 0) ||
                    (self->token && tarn_monotonic_ms() >= self->renewal_ms);
    tarn_status rc = TARN_OK;
    if (credential && is_stale && (rc = sign_in(self, credential, err)) == TARN_OK)
        token = self->token;
    tarn_free(x->token);
    x->token = NULL;
    if (rc == TARN_OK && token)
        rc = tarn_allocated((x->token = tarn_strdup(token)), err);
    pthread_mutex_unlock(&self->lock);
    return rc;
}

static bool is_unauthorized(int status)
{
    return status == 401 || status == 419;
}

static bool quotes_secret(const tarn_rest *self, const exchange *x, const char *message)
{
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)self->settings.properties, key, value)
    {
        bool is_sent =
            strncmp(key, HEADER_PREFIX, strlen(HEADER_PREFIX)) == 0 || strcmp(key, "rest.session-token") == 0;
        if (is_sent && json_string_length(value) > 0 && strstr(message, json_string_value(value)))
            return true;
    }
    return x->token && strstr(message, x->token);
}

static tarn_status refuse(const tarn_rest *self, const exchange *x, const json_t *answer, tarn_error *err)
{
    int status = x->response.status;
    const json_t *error = json_object_get(answer, "error");
    const char *message = tarn_json_member_text(error ? error : answer, "message");
    /* What a server says of a wrong token or signature may quote it. */
    if (is_unauthorized(status))
        message = x->token || self->aws ? "it does not take these credentials"
                                        : "it needs --catalog-property credential or token";
    else if (!message || quotes_secret(self, x, message))
        message = "";
    tarn_status rc = status == 404                      ? TARN_NOT_FOUND
                     : status == 409                    ? TARN_CONFLICT
                     : status >= 500 && !x->is_harmless ? TARN_COMMIT_UNKNOWN
                                                        : TARN_IO;
    tarn_error_set(err, rc, "the catalog %s answers HTTP %d%s%.*s", self->settings.address, status,
                   message[0] ? ": " : "", (int)TARN_MIN(strcspn(message, "\r\n"), 300), message);
    return rc;
}

static tarn_status ask(tarn_rest *self, exchange *x, json_t **out, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (int tries = 0; rc == TARN_OK && tries < 2 && (tries == 0 || is_unauthorized(x->response.status));
         tries++)
        if ((rc = authorize(self, x, err)) == TARN_OK)
            rc = converse(self, x, err);
    json_t *answer = rc == TARN_OK ? parse_answer(x) : NULL;
    if (rc == TARN_OK && x->response.status / 100 != 2)
        rc = refuse(self, x, answer, err);
    if (rc == TARN_OK && out && !answer) {
        rc = x->is_harmless ? TARN_IO : TARN_COMMIT_UNKNOWN;
        tarn_error_set(err, rc, "the catalog %s does not answer in JSON", self->settings.address);
    }
    if (rc == TARN_OK && out)
        *out = json_incref(answer);
    json_decref(answer);
    tarn_free(x->token);
    tarn_http_response_dispose(&x->response);
    return rc;
}

static tarn_status prepare_signing(tarn_rest *self, tarn_error *err)
{
    const tarn_aws_options options = {
        .region = property(self, "rest.signing-region", property(self, "client.region", NULL)),
        .key_id = property(self, "rest.access-key-id", NULL),
        .secret = property(self, "rest.secret-access-key", NULL),
        .token = property(self, "rest.session-token", NULL),
    };
    bool signs = strcasecmp(property(self, "rest.sigv4-enabled", "false"), "true") == 0;
    return signs && !self->aws ? tarn_aws_new(&options, &self->aws, err) : TARN_OK;
}

static tarn_status take_configuration(tarn_rest *self, const json_t *answer, tarn_error *err)
{
    json_t *defaults = json_object_get(answer, "defaults"), *overrides = json_object_get(answer, "overrides");
    if ((json_is_object(defaults) && json_object_update_missing(self->properties, defaults) != 0) ||
        (json_is_object(overrides) && json_object_update(self->properties, overrides) != 0))
        return tarn_nomem(err);
    const char *moved = tarn_json_member_text(overrides, "uri"), *prefix = property(self, "prefix", "");
    tarn_buf root = {0};
    tarn_buf_add(&root, tarn_location_trim(moved ? moved : self->settings.address));
    tarn_buf_text(&root, "/v1/");
    tarn_http_escape(&root, tarn_location_trim(prefix), "%/:"); /* Some servers have encoded it already. */
    tarn_buf_text(&root, prefix[0] ? "/" : "");
    tarn_status rc = prepare_signing(self, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(!root.failed && (self->root = tarn_copy_text(tarn_buf_bytes(&root))), err);
    tarn_buf_dispose(&root);
    return rc;
}

static tarn_status configure(tarn_rest *self, tarn_error *err)
{
    const char *warehouse = property(self, "warehouse", NULL);
    tarn_buf url = {0};
    json_t *answer = NULL;
    tarn_buf_printf(&url, "%s/v1/config%s", self->settings.address, warehouse ? "?warehouse=" : "");
    tarn_http_escape(&url, tarn_bytes_of(warehouse ? warehouse : ""), "");
    exchange x = {"GET", tarn_buf_string(&url), .is_harmless = true, .patience_ms = patience(self)};
    tarn_status rc = url.failed ? tarn_nomem(err) : prepare_signing(self, err);
    if (rc == TARN_OK && (rc = ask(self, &x, &answer, err)) == TARN_OK)
        rc = take_configuration(self, answer, err);
    json_decref(answer);
    tarn_buf_dispose(&url);
    /* To a caller, these would be about a table. */
    if (rc == TARN_NOT_FOUND || rc == TARN_CONFLICT)
        err->status = TARN_IO;
    return rc == TARN_OK ? rc : tarn_wrap(err, "get /v1/config");
}

tarn_status tarn_rest_send(tarn_rest *rest, tarn_rest_call call, json_t **out, tarn_error *err)
{
    pthread_mutex_lock(&rest->lock);
    tarn_status rc = rest->root ? TARN_OK : configure(rest, err);
    pthread_mutex_unlock(&rest->lock);
    if (rc != TARN_OK)
        return rc;
    tarn_buf body = {0};
    char *url = call.path ? tarn_sprintf("%s%s", rest->root, call.path) : NULL;
    if (call.body || strcmp(call.method, "POST") == 0)
        tarn_json_dump(call.body, &body);
    exchange x = {call.method,
                  url,
                  NULL,
                  tarn_buf_bytes(&body),
                  .is_harmless = call.is_harmless || strcmp(call.method, "GET") == 0,
                  .patience_ms = patience(rest)};
    rc = url && !body.failed ? ask(rest, &x, out, err) : tarn_nomem(err);
    tarn_buf_dispose(&body);
    tarn_free(url);
    return rc;
}

const json_t *tarn_rest_properties(const tarn_rest *rest)
{
    return rest->properties;
}

char *tarn_rest_path(const char *database, const char *middle, const char *table)
{
    tarn_buf path = {0};
    tarn_buf_text(&path, "namespaces/");
    tarn_http_escape(&path, tarn_bytes_of(database), "");
    tarn_buf_text(&path, middle);
    tarn_http_escape(&path, tarn_bytes_of(table ? table : ""), "");
    char *text = path.failed ? NULL : tarn_copy_text(tarn_buf_bytes(&path));
    tarn_buf_dispose(&path);
    return text;
}

tarn_status tarn_rest_new(const tarn_catalog_settings *settings, tarn_rest **out, tarn_error *err)
{
    tarn_rest *self = tarn_alloc(1, sizeof *self);
    pthread_mutexattr_t recursive; /* Configuring asks for a token. */
    if (!self)
        return tarn_nomem(err);
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&self->lock, &recursive);
    pthread_mutexattr_destroy(&recursive);
    self->settings = *settings;
    self->properties = json_object();
    tarn_status rc = json_object_update(self->properties, (json_t *)settings->properties) == 0
                         ? tarn_http_new(&self->http, err)
                         : tarn_nomem(err);
    if (rc == TARN_OK)
        *out = self;
    else
        tarn_rest_free(self);
    return rc;
}

void tarn_rest_free(tarn_rest *rest)
{
    if (!rest)
        return;
    tarn_aws_free(rest->aws);
    tarn_http_free(rest->http);
    json_decref(rest->properties);
    tarn_free(rest->root);
    tarn_free(rest->token);
    pthread_mutex_destroy(&rest->lock);
    tarn_free(rest);
}
