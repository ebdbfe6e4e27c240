#include "http/http.h"

#include <curl/curl.h>
#include <pthread.h>
#include <stdio.h>
#include <strings.h>

#include "base/runtime.h"

enum {
    MOST_IDLE = 32,
    CONNECT_TIMEOUT_MS = 10 * 1000,
    STALL_TIMEOUT_S = 60,
    BUFFER_BYTES = 128 * 1024,
    MOST_HEADER_KIB = 256, /* Below the limit of newer libcurls, whose error looks like one that may pass. */
    MOST_ANSWER_MIB = 256,
    MOST_FILE_MIB = 4096, /* Hudi's logs are read whole, and Spark lets them grow to over 1 GiB. */
};

/* The headers or the body of an answer. */
typedef struct inbox {
    tarn_buf *bytes;
    uint64_t most_bytes;
    bool has_overflowed;
} inbox;

struct tarn_http {
    pthread_mutex_t lock;
    CURL *idle[MOST_IDLE]; /* Each keeps its connections open. */
    size_t idle_count;
};

static void start_library(void)
{
    (void)curl_global_init(CURL_GLOBAL_DEFAULT); /* If it fails, so does curl_easy_init. */
}

tarn_status tarn_http_new(tarn_http **out, tarn_error *err)
{
    if (!(*out = tarn_alloc(1, sizeof **out)))
        return tarn_nomem(err);
    pthread_mutex_init(&(*out)->lock, NULL);
    return TARN_OK;
}

void tarn_http_free(tarn_http *http)
{
    if (!http)
        return;
    for (size_t i = 0; i < http->idle_count; i++)
        curl_easy_cleanup(http->idle[i]);
    pthread_mutex_destroy(&http->lock);
    tarn_free(http);
}

static CURL *borrow_handle(tarn_http *http)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    pthread_mutex_lock(&http->lock);
    CURL *curl = http->idle_count ? http->idle[--http->idle_count] : NULL;
    pthread_mutex_unlock(&http->lock);
    return curl ? curl : curl_easy_init();
}

static void return_handle(tarn_http *http, CURL *curl)
{
    curl_easy_reset(curl);
    pthread_mutex_lock(&http->lock);
    bool is_kept = http->idle_count < MOST_IDLE;
    if (is_kept)
        http->idle[http->idle_count++] = curl;
    pthread_mutex_unlock(&http->lock);
    if (!is_kept)
        curl_easy_cleanup(curl);
}

static size_t receive(char *data, size_t one, size_t size, void *context)
{
    inbox *self = context;
    self->has_overflowed = self->bytes->size + one * size > self->most_bytes;
    return !self->has_overflowed && tarn_buf_append(self->bytes, data, one * size) ? size : 0;
}

/* Only the last answer's headers are kept, not a proxy's or a challenge's. */
static size_t receive_header(char *data, size_t one, size_t size, void *context)
{
    const inbox *self = context;
    if (tarn_bytes_starts(tarn_bytes_over(data, size), tarn_bytes_of("HTTP/")))
        tarn_buf_clear(self->bytes);
    return receive(data, one, size, context);
}

/* libcurl sends a request again when a kept connection closes with no answer, though it may have arrived. */
static int count_send(void *sends, char *server, char *own, int server_port, int own_port)
{
    (void)server, (void)own, (void)server_port, (void)own_port;
    return ++*(int *)sends > 1 ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

static bool add_header(struct curl_slist **list, const char *line)
{
    struct curl_slist *longer = curl_slist_append(*list, line);
    if (longer)
        *list = longer;
    return longer != NULL;
}

static tarn_status list_headers(const tarn_http_request *request, struct curl_slist **out, tarn_error *err)
{
    bool has_type = false, ok = true;
    for (const char *const *line = request->headers; ok && line && *line; line++) {
        if (strpbrk(*line, "\r\n"))
            return tarn_fail(err, TARN_MISUSE, "the header %.*s holds a line break",
                             (int)strcspn(*line, ":\r\n"), *line);
        has_type |= strncasecmp(*line, "Content-Type:", strlen("Content-Type:")) == 0;
        ok = add_header(out, *line);
    }
    /* In place of libcurl's default, which is that of a form. */
    if (ok && !has_type && (request->body.size || request->method[0] == 'P'))
        ok = add_header(out, "Content-Type: application/octet-stream");
    return tarn_allocated(ok, err);
}

static void describe(CURL *curl, const tarn_http_request *request)
{
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_NOBODY, (long)(strcmp(request->method, "HEAD") == 0));
    if (request->body.size || request->method[0] == 'P') { /* PUT and POST always state a length. */
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS,
                         request->body.size ? (const char *)request->body.data : "");
    }
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "tarn/" TARN_VERSION);
    curl_easy_setopt(curl, CURLOPT_USERNAME, request->negotiates && !request->user ? "" : request->user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, request->password);
    if (request->negotiates)
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_NEGOTIATE);
    if (request->is_direct)
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    if (request->authorities)
        curl_easy_setopt(curl, CURLOPT_CAINFO, request->authorities);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)request->timeout_ms);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_EXPECT_100_TIMEOUT_MS, 0L);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)BUFFER_BYTES);
}

static bool may_pass(CURLcode code)
{
    switch (code) {
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_AUTH_ERROR:
        return false;
    default:
        return true;
    }
}

static tarn_status explain(const char *url, CURLcode code, const char *detail, bool was_sent, tarn_error *err)
{
    const char *start = strstr(url, "://");
    start = start ? start + strlen("://") : url;
    tarn_bytes server = tarn_bytes_over(start, strcspn(start, "/?#"));
    const uint8_t *at = memrchr(server.data, '@', server.size);
    if (at)
        server = tarn_bytes_after(server, (size_t)(at + 1 - server.data));
    const char *cause = code == CURLE_ABORTED_BY_CALLBACK ? "the connection closed with no answer"
                        : detail[0]                       ? detail
                                                          : curl_easy_strerror(code);
    tarn_status status = was_sent ? TARN_COMMIT_UNKNOWN : TARN_IO;
    return tarn_fail(err, status, "%.*s: %s", TARN_SHOW(server), cause);
}

static tarn_status exchange(CURL *curl, const tarn_http_request *request, tarn_http_response *response,
                            tarn_error *err)
{
    char detail[CURL_ERROR_SIZE] = "";
    int sends = 0;
    long status = 0, sent_bytes = 0;
    int most_mib = request->reads_file ? MOST_FILE_MIB : MOST_ANSWER_MIB;
    inbox headers = {&response->headers, MOST_HEADER_KIB << 10, false},
          body = {&response->body, (uint64_t)most_mib << 20, false};
    describe(curl, request);
    if (strcmp(request->method, "HEAD") != 0)
        curl_easy_setopt(curl, CURLOPT_MAXFILESIZE_LARGE, (curl_off_t)body.most_bytes);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, receive_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, &headers);
    if (!request->negotiates) { /* A challenge takes a second send. */
        curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, count_send);
        curl_easy_setopt(curl, CURLOPT_PREREQDATA, &sends);
    }
    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent_bytes);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
    if (code == CURLE_OK) {
        response->status = (int)status;
        return TARN_OK;
    }
    if (response->body.failed || response->headers.failed)
        snprintf(detail, sizeof detail, "out of memory");
    else if (headers.has_overflowed)
        snprintf(detail, sizeof detail, "the answer's headers are larger than the limit of %d KiB",
                 MOST_HEADER_KIB);
    else if (body.has_overflowed || code == CURLE_FILESIZE_EXCEEDED)
        snprintf(detail, sizeof detail, "the answer is larger than the limit of %d MiB", most_mib);
    else
        response->may_pass = may_pass(code);
    return explain(request->url, code, detail, sends > 0 || sent_bytes > 0, err);
}

tarn_status tarn_http_send(tarn_http *http, const tarn_http_request *request, tarn_http_response *response,
                           tarn_error *err)
{
    tarn_buf_clear(&response->headers);
    tarn_buf_clear(&response->body);
    response->status = 0;
    response->may_pass = false;
    struct curl_slist *headers = NULL;
    CURL *curl = borrow_handle(http);
    tarn_status rc = curl ? list_headers(request, &headers, err) : tarn_nomem(err);
    if (rc == TARN_OK) {
        curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
        rc = exchange(curl, request, response, err);
    }
    if (curl)
        return_handle(http, curl);
    curl_slist_free_all(headers);
    return rc;
}

tarn_bytes tarn_http_header(const tarn_http_response *response, const char *name)
{
    size_t size = strlen(name);
    tarn_bytes rest = tarn_buf_bytes(&response->headers);
    for (const uint8_t *end; rest.size && (end = memchr(rest.data, '\n', rest.size));) {
        tarn_bytes line = tarn_bytes_over(rest.data, (size_t)(end - rest.data));
        rest = tarn_bytes_after(rest, line.size + 1);
        if (line.size <= size || line.data[size] != ':' ||
            strncasecmp((const char *)line.data, name, size) != 0)
            continue;
        line = tarn_bytes_after(line, size + 1);
        while (line.size && line.data[0] <= ' ')
            line = tarn_bytes_after(line, 1);
        while (line.size && line.data[line.size - 1] <= ' ')
            line.size--;
        return line;
    }
    return (tarn_bytes){0};
}

bool tarn_http_is_busy(int status)
{
    return status == 408 || status == 429 || status == 500 || status == 502 || status == 503 || status == 504;
}

void tarn_http_response_dispose(tarn_http_response *response)
{
    tarn_buf_dispose(&response->headers);
    tarn_buf_dispose(&response->body);
    *response = (tarn_http_response){0};
}

void tarn_http_escape(tarn_buf *out, tarn_bytes text, const char *kept)
{
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i], letter = byte | 0x20;
        if ((letter >= 'a' && letter <= 'z') || (byte >= '0' && byte <= '9') ||
            (byte && (strchr("-._~", byte) || strchr(kept, byte))))
            tarn_buf_byte(out, byte);
        else
            tarn_buf_printf(out, "%%%02X", byte);
    }
}
