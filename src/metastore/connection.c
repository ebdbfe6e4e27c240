/* Messages follow thrift-binary-protocol.md, and signing in thrift-sasl-spec.txt, in Thrift's doc/specs. */
#include "metastore/connection.h"

#include <curl/curl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/runtime.h"

enum {
    CONNECT_TIMEOUT_MS = 5 * 1000,
    /* A server of another kind may just wait for more. */
    FIRST_ANSWER_TIMEOUT_MS = 10 * 1000,
    ANSWER_TIMEOUT_MS = 120 * 1000,
    POLL_MS = 100,
    READ_BYTES = 64 * 1024,
    MOST_MESSAGE_BYTES = 100 * 1024 * 1024, /* As in Hive. */
    LONGEST_LINE = 400,
};

enum {
    MESSAGE_VERSION = 0x8001,
    MESSAGE_CALL = 1,
    MESSAGE_REPLY = 2,
    MESSAGE_EXCEPTION = 3,
    EXCEPTION_UNKNOWN_METHOD = 1,
};

enum {
    SASL_START = 1,
    SASL_BAD = 3,
    SASL_ERROR = 4,
    SASL_COMPLETE = 5,
};

struct tarn_connection {
    tarn_binary_input in; /* Over `answer`. First, so that `fill` can find the connection. */
    const tarn_connection_settings *settings;
    CURL *curl;
    curl_socket_t socket;
    tarn_buf answer;
    const char *fault; /* Why it broke, or NULL. */
    bool is_framed, has_answered;
    size_t frame_left;
    int32_t sequence;
    int64_t deadline_ms;
};

int tarn_line_size(tarn_bytes message)
{
    size_t size = 0;
    while (size < message.size && size < LONGEST_LINE && message.data[size] >= ' ')
        size++;
    while (size > 0 && size < message.size && (message.data[size] & 0xC0) == 0x80)
        size--;
    return (int)size;
}

static bool breaks(tarn_connection *self, const char *fault)
{
    self->fault = self->fault ? self->fault : fault;
    return false;
}

static bool await(tarn_connection *self, short event)
{
    while (poll(&(struct pollfd){self->socket, event, 0}, 1, POLL_MS) <= 0)
        if (*self->settings->is_abandoned || tarn_monotonic_ms() > self->deadline_ms)
            return breaks(self, "it did not answer in time");
    return true;
}

/* Sends a request, and forgets the last answer. */
static bool send_all(tarn_connection *self, tarn_bytes bytes)
{
    tarn_buf_clear(&self->answer);
    self->in.bytes.size = self->in.at = 0;
    self->deadline_ms =
        tarn_monotonic_ms() + (self->has_answered ? ANSWER_TIMEOUT_MS : FIRST_ANSWER_TIMEOUT_MS);
    while (bytes.size > 0) {
        size_t sent = 0;
        CURLcode code = curl_easy_send(self->curl, bytes.data, bytes.size, &sent);
        if (code == CURLE_AGAIN ? !await(self, POLLOUT) : code != CURLE_OK)
            return breaks(self, "the connection was closed");
        bytes = tarn_bytes_after(bytes, sent);
    }
    return true;
}

/* Between 1 and `most` bytes, or 0 after a fault. */
static size_t receive(tarn_connection *self, uint8_t *room, size_t most)
{
    size_t size = 0;
    while (curl_easy_recv(self->curl, room, most, &size) == CURLE_AGAIN && await(self, POLLIN))
        ;
    return size ? size : breaks(self, "the connection was closed before the answer");
}

static bool enter_frame(tarn_connection *self)
{
    for (int i = 0; i < 4; i++) {
        uint8_t byte = 0;
        if (!receive(self, &byte, 1))
            return false;
        self->frame_left = self->frame_left << 8 | byte;
    }
    return true;
}

static bool fill(tarn_binary_input *in, size_t size)
{
    tarn_connection *self = (tarn_connection *)in;
    tarn_buf *answer = &self->answer;
    if (size > MOST_MESSAGE_BYTES)
        return false;
    while (answer->size < size && !self->fault) {
        if (!tarn_buf_reserve(answer, READ_BYTES)) {
            breaks(self, "out of memory");
        } else if (self->is_framed && self->frame_left == 0) {
            enter_frame(self);
        } else {
            size_t most = self->is_framed ? TARN_MIN(self->frame_left, READ_BYTES) : READ_BYTES;
            size_t got = receive(self, answer->data + answer->size, most);
            answer->size += got;
            self->frame_left -= self->is_framed ? got : 0;
        }
    }
    in->bytes = tarn_buf_bytes(answer);
    return answer->size >= size;
}

/* The next value of the answer, valid until the one after is taken. Missing if there is none. */
static tarn_binary take(tarn_connection *self, tarn_binary_type type)
{
    size_t start = self->in.at;
    if (!tarn_binary_skip(&self->in, type))
        return (tarn_binary){0};
    return (tarn_binary){type, {self->in.bytes.data + start, self->in.at - start}};
}

/* For an answer that did not come, or makes no sense. */
static tarn_status refuse_answer(tarn_connection *self, tarn_status status, tarn_error *err)
{
    const char *kind = self->settings->kind;
    bool is_garbled = !self->fault;
    breaks(self, "its answer is not Thrift");
    if (self->answer.failed && status == TARN_IO)
        return tarn_nomem(err);
    if (self->has_answered)
        return tarn_fail(err, status, "%s", self->fault);
    return tarn_fail(err, is_garbled ? TARN_MISUSE : status, "%s; is it a %s?", self->fault, kind);
}

static tarn_status sign_in(tarn_connection *self, tarn_error *err)
{
    const tarn_connection_settings *settings = self->settings;
    tarn_buf out = {0};
    tarn_buf_byte(&out, SASL_START);
    tarn_binary_put_text(&out, TARN_BINARY_ITEM, "PLAIN");
    tarn_buf_byte(&out, SASL_COMPLETE);
    tarn_binary_put_integer(&out, TARN_BINARY_ITEM, TARN_BINARY_I32,
                            (int64_t)(2 + strlen(settings->user) + strlen(settings->password)));
    tarn_buf_printf(&out, "%c%s%c%s", 0, settings->user, 0, settings->password);
    tarn_status rc = tarn_buf_status(&out, err);
    if (rc == TARN_OK && !send_all(self, tarn_buf_bytes(&out)))
        rc = refuse_answer(self, TARN_IO, err);
    tarn_buf_dispose(&out);
    if (rc != TARN_OK)
        return rc;

    int64_t status = tarn_binary_integer(take(self, TARN_BINARY_BYTE));
    bool is_sasl = status == SASL_COMPLETE || status == SASL_BAD || status == SASL_ERROR;
    tarn_bytes message = is_sasl ? tarn_binary_text(take(self, TARN_BINARY_TEXT)) : (tarn_bytes){0};
    if (!message.data)
        return refuse_answer(self, TARN_IO, err);
    if (tarn_bytes_starts(message, tarn_bytes_of("Unsupported mechanism")))
        return tarn_fail(err, TARN_MISUSE,
                         "it takes no password, and tarn cannot sign in to it with Kerberos");
    if (status != SASL_COMPLETE) /* Its message may quote what it was sent. */
        return tarn_fail(err, TARN_MISUSE, "it refuses the user %s with this password", settings->user);
    self->is_framed = self->has_answered = true;
    return TARN_OK;
}

static void start_library(void)
{
    (void)curl_global_init(CURL_GLOBAL_DEFAULT); /* If it fails, so does curl_easy_init. */
}

/* The scheme only tells libcurl whether to speak TLS. */
static tarn_status connect_to(tarn_connection *self, const char *address, tarn_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    char *url = tarn_sprintf("%s://%s", self->settings->uses_tls ? "https" : "http", address);
    CURL *curl = self->curl = url ? curl_easy_init() : NULL;
    CURLcode code = curl ? curl_easy_setopt(curl, CURLOPT_URL, url) : CURLE_OUT_OF_MEMORY;
    tarn_free(url);
    if (code == CURLE_OK) {
        const char *authorities = getenv("SSL_CERT_FILE");
        if (authorities)
            curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
        curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
        curl_easy_setopt(curl, CURLOPT_SSL_ENABLE_ALPN, 0L);
        curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
        curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
        curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
        code = curl_easy_perform(curl);
    }
    if (code == CURLE_OK)
        code = curl_easy_getinfo(curl, CURLINFO_ACTIVESOCKET, &self->socket);
    if (code == CURLE_OK || code == CURLE_OUT_OF_MEMORY)
        return tarn_allocated(code == CURLE_OK, err);
    bool stays = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_URL_MALFORMAT;
    return tarn_fail(err, stays ? TARN_MISUSE : TARN_IO, "%s", curl_easy_strerror(code));
}

tarn_status tarn_connection_open(const tarn_connection_settings *settings, const char *address,
                                 tarn_connection **out, tarn_error *err)
{
    tarn_connection *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    *self = (tarn_connection){.in.fill = fill, .settings = settings};
    tarn_status rc = connect_to(self, address, err);
    if (rc == TARN_OK && settings->user)
        rc = sign_in(self, err);
    if (rc == TARN_OK)
        *out = self;
    else
        tarn_connection_free(self);
    return rc;
}

void tarn_connection_free(tarn_connection *connection)
{
    if (!connection)
        return;
    curl_easy_cleanup(connection->curl);
    tarn_buf_dispose(&connection->answer);
    tarn_free(connection);
}

bool tarn_connection_is_broken(const tarn_connection *connection)
{
    return connection->fault != NULL;
}

bool tarn_connection_is_usable(tarn_connection *connection)
{
    uint8_t byte;
    size_t size;
    return !connection->fault && (curl_easy_recv(connection->curl, &byte, 1, &size) == CURLE_AGAIN ||
                                  breaks(connection, "the connection was closed"));
}

static tarn_status send_call(tarn_connection *self, const char *method, const tarn_buf *arguments,
                             tarn_error *err)
{
    enum {
        HEADER_BYTES = 12
    };
    tarn_buf out = {0};
    if (self->is_framed)
        tarn_binary_put_integer(&out, TARN_BINARY_ITEM, TARN_BINARY_I32,
                                (int64_t)(HEADER_BYTES + strlen(method) + arguments->size + 1));
    tarn_binary_put_integer(&out, TARN_BINARY_ITEM, TARN_BINARY_I16, MESSAGE_VERSION);
    tarn_binary_put_integer(&out, TARN_BINARY_ITEM, TARN_BINARY_I16, MESSAGE_CALL);
    tarn_binary_put_text(&out, TARN_BINARY_ITEM, method);
    self->sequence = self->sequence % INT32_MAX + 1;
    tarn_binary_put_integer(&out, TARN_BINARY_ITEM, TARN_BINARY_I32, self->sequence);
    tarn_buf_add(&out, tarn_buf_bytes(arguments));
    tarn_binary_end_struct(&out);
    tarn_status rc = tarn_allocated(!out.failed && !arguments->failed, err);
    if (rc == TARN_OK && !send_all(self, tarn_buf_bytes(&out)))
        rc = tarn_fail(err, TARN_IO, "%s", self->fault);
    tarn_buf_dispose(&out);
    return rc;
}

tarn_status tarn_connection_call(tarn_connection *connection, const char *method, const tarn_buf *arguments,
                                 tarn_binary *result, tarn_error *err)
{
    tarn_status rc = send_call(connection, method, arguments, err);
    if (rc != TARN_OK)
        return rc;
    uint16_t version = (uint16_t)tarn_binary_integer(take(connection, TARN_BINARY_I16));
    if (!connection->has_answered && (version == SASL_BAD << 8 || version == SASL_ERROR << 8)) {
        breaks(connection, "it asks for SASL");
        return tarn_fail(err, TARN_MISUSE,
                         "it asks for SASL, so it is either HiveServer2 with its usual sign-in "
                         "or wants Kerberos, with which tarn cannot sign in to it");
    }
    int64_t kind = version == MESSAGE_VERSION ? tarn_binary_integer(take(connection, TARN_BINARY_I16)) : 0;
    if ((kind != MESSAGE_REPLY && kind != MESSAGE_EXCEPTION) || !take(connection, TARN_BINARY_TEXT).type ||
        tarn_binary_integer(take(connection, TARN_BINARY_I32)) != connection->sequence ||
        !(*result = take(connection, TARN_BINARY_STRUCT)).type)
        return refuse_answer(connection, TARN_COMMIT_UNKNOWN, err);
    connection->has_answered = true;
    if (kind == MESSAGE_REPLY)
        return TARN_OK;
    if (tarn_binary_integer(tarn_binary_field(*result, 2)) == EXCEPTION_UNKNOWN_METHOD)
        return tarn_fail(err, TARN_MISUSE, "it has no call %s; is it a %s, of Hive 2.3 or later?", method,
                         connection->settings->kind);
    tarn_bytes message = tarn_binary_text(tarn_binary_field(*result, 1));
    return tarn_fail(err, TARN_COMMIT_UNKNOWN, "%.*s", TARN_SHOW_LINE(message));
}
