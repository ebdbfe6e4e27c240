#include "aws/signature.h"

#include <ctype.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <time.h>

#include "aws/text.h"
#include "base/runtime.h"

#define ALGORITHM "AWS4-HMAC-SHA256"

typedef struct digest {
    uint8_t bytes[SHA256_DIGEST_LENGTH];
} digest;

typedef struct hex {
    char text[2 * SHA256_DIGEST_LENGTH + 1];
} hex;

typedef struct draft {
    const tarn_aws_signer *signer;
    char stamp[sizeof "20240501T100000Z"], scope[160];
    tarn_strings headers; /* Each is a pair. */
    tarn_buf names, text;
    bool failed;
} draft;

typedef struct url_parts {
    tarn_bytes host, path, query;
} url_parts;

static hex hex_of(digest value)
{
    hex out = {{0}};
    for (size_t i = 0; i < sizeof value.bytes; i++)
        snprintf(out.text + 2 * i, 3, "%02x", value.bytes[i]);
    return out;
}

static hex hash(draft *self, tarn_bytes bytes)
{
    digest out = {{0}};
    self->failed |= !SHA256(bytes.data, bytes.size, out.bytes);
    return hex_of(out);
}

static digest mac(draft *self, tarn_bytes key, tarn_bytes text)
{
    digest out = {{0}};
    self->failed |= !HMAC(EVP_sha256(), key.data, (int)key.size, text.data, text.size, out.bytes, NULL);
    return out;
}

static url_parts split_url(const char *url)
{
    const char *host = strstr(url, "://");
    host = host ? host + strlen("://") : url;
    const char *path = host + strcspn(host, "/?"), *query = path + strcspn(path, "?");
    return (url_parts){tarn_bytes_over(host, (size_t)(path - host)),
                       tarn_bytes_over(path, (size_t)(query - path)), tarn_bytes_of(query + (*query == '?'))};
}

static draft start(const tarn_aws_signer *signer)
{
    draft self = {.signer = signer};
    struct tm utc;
    gmtime_r(&(time_t){signer->now_ms / 1000}, &utc);
    strftime(self.stamp, sizeof self.stamp, "%Y%m%dT%H%M%SZ", &utc);
    snprintf(self.scope, sizeof self.scope, "%.8s/%s/%s/aws4_request", self.stamp, signer->region,
             signer->service);
    return self;
}

static tarn_status finish(draft *self, tarn_error *err)
{
    bool failed = self->failed || self->names.failed || self->text.failed;
    tarn_strings_dispose(&self->headers);
    tarn_buf_dispose(&self->names);
    tarn_buf_dispose(&self->text);
    return tarn_allocated(!failed, err);
}

static void keep_text(draft *self, tarn_strings *list)
{
    self->failed |= self->text.failed || !tarn_strings_add(list, tarn_buf_bytes(&self->text));
    tarn_buf_clear(&self->text);
}

/* A pair is "name value", so that pairs sort by name and then by value. */
static void note_header(draft *self, const char *line)
{
    for (; *line && *line != ':'; line++)
        tarn_buf_byte(&self->text, (uint8_t)tolower((uint8_t)*line));
    tarn_buf_byte(&self->text, ' ');
    line += *line == ':';
    for (line += strspn(line, " \t"); *line;) {
        size_t size = strcspn(line, " \t");
        tarn_buf_append(&self->text, line, size);
        line += size + strspn(line + size, " \t");
        if (*line)
            tarn_buf_byte(&self->text, ' ');
    }
    keep_text(self, &self->headers);
}

static void escape_again(draft *self, tarn_bytes escaped)
{
    tarn_buf plain = {0};
    tarn_aws_unescape(&plain, escaped, true);
    tarn_http_escape(&self->text, tarn_buf_bytes(&plain), "");
    self->failed |= plain.failed;
    tarn_buf_dispose(&plain);
}

static void list_parameters(draft *self, tarn_bytes query, tarn_strings *out)
{
    for (const char *at = (const char *)query.data; *at; at += *at == '&') {
        size_t size = strcspn(at, "&"), name_size = strcspn(at, "&=");
        escape_again(self, tarn_bytes_over(at, name_size));
        tarn_buf_byte(&self->text, ' ');
        if (name_size < size)
            escape_again(self, tarn_bytes_over(at + name_size + 1, size - name_size - 1));
        keep_text(self, out);
        at += size;
    }
    tarn_strings_sort_distinct(out);
}

static void write_pair(tarn_buf *out, const char *pair, char between)
{
    int size = (int)strcspn(pair, " ");
    tarn_buf_printf(out, "%.*s%c%s", size, pair, between, pair + size + 1);
}

static void write_canonical_request(draft *self, const char *method, url_parts url, const char *body_hash)
{
    tarn_strings parameters = {0};
    list_parameters(self, url.query, &parameters);
    tarn_strings_sort_distinct(&self->headers);
    tarn_buf_printf(&self->text, "%s\n%s", method, url.path.size ? "" : "/");
    /* Every service but S3 escapes the path a second time. */
    tarn_http_escape(&self->text, url.path, strcmp(self->signer->service, "s3") == 0 ? "/%" : "/");
    tarn_buf_byte(&self->text, '\n');
    for (size_t i = 0; i < parameters.count; i++) {
        tarn_buf_text(&self->text, i ? "&" : "");
        write_pair(&self->text, parameters.items[i], '=');
    }
    for (size_t i = 0; i < self->headers.count; i++) {
        const char *header = self->headers.items[i];
        tarn_buf_byte(&self->text, '\n');
        write_pair(&self->text, header, ':');
        tarn_buf_printf(&self->names, "%s%.*s", i ? ";" : "", (int)strcspn(header, " "), header);
    }
    tarn_buf_printf(&self->text, "\n\n%s\n%s", tarn_buf_string(&self->names), body_hash);
    tarn_strings_dispose(&parameters);
}

static hex sign(draft *self, const char *method, url_parts url, const char *body_hash)
{
    write_canonical_request(self, method, url, body_hash);
    self->failed |= self->text.failed;
    hex request_hash = hash(self, tarn_buf_bytes(&self->text));
    tarn_buf_clear(&self->text);
    tarn_buf_printf(&self->text, "AWS4%s", self->signer->credentials->secret);
    digest key = mac(self, tarn_buf_bytes(&self->text), tarn_bytes_over(self->stamp, strlen("20240501")));
    self->text.size = 0;
    tarn_buf_printf(&self->text, ALGORITHM "\n%s\n%s\n%s", self->stamp, self->scope, request_hash.text);
    const char *steps[] = {self->signer->region, self->signer->service, "aws4_request",
                           tarn_buf_string(&self->text)};
    for (size_t i = 0; i < TARN_COUNT(steps); i++)
        key = mac(self, tarn_bytes_over(key.bytes, sizeof key.bytes), tarn_bytes_of(steps[i]));
    self->text.size = 0;
    return hex_of(key);
}

static void add_header(draft *self, tarn_strings *out, const char *name, tarn_bytes value)
{
    tarn_buf_text(&self->text, name);
    tarn_buf_add(&self->text, value);
    keep_text(self, out);
    if (!self->failed)
        note_header(self, out->items[out->count - 1]);
}

tarn_status tarn_aws_sign_headers(const tarn_aws_signer *signer, const tarn_http_request *request,
                                  tarn_strings *out, tarn_error *err)
{
    draft self = start(signer);
    url_parts url = split_url(request->url);
    hex body_hash = hash(&self, request->body);
    for (const char *const *line = request->headers; line && *line; line++)
        add_header(&self, out, "", tarn_bytes_of(*line));
    add_header(&self, out, "Host: ", url.host); /* libcurl's own would leave out a default port. */
    add_header(&self, out, "X-Amz-Date: ", tarn_bytes_of(self.stamp));
    add_header(&self, out, "X-Amz-Content-SHA256: ", tarn_bytes_of(body_hash.text));
    if (signer->credentials->token)
        add_header(&self, out, "X-Amz-Security-Token: ", tarn_bytes_of(signer->credentials->token));
    hex signature = sign(&self, request->method, url, body_hash.text);
    tarn_buf_printf(&self.text,
                    "Authorization: " ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=%s",
                    signer->credentials->key_id, self.scope, tarn_buf_string(&self.names), signature.text);
    keep_text(&self, out);
    return finish(&self, err);
}

tarn_status tarn_aws_sign_url(const tarn_aws_signer *signer, int lifetime_s, tarn_buf *url, tarn_error *err)
{
    draft self = start(signer);
    tarn_aws_parameter(url, "X-Amz-Algorithm", ALGORITHM);
    tarn_aws_parameter(url, "X-Amz-Credential", signer->credentials->key_id);
    tarn_buf_text(url, "%2F");
    tarn_http_escape(url, tarn_bytes_of(self.scope), "");
    tarn_buf_printf(url, "&X-Amz-Date=%s&X-Amz-Expires=%d&X-Amz-SignedHeaders=host", self.stamp, lifetime_s);
    tarn_aws_parameter(url, "X-Amz-Security-Token", signer->credentials->token);
    url_parts parts = split_url(tarn_buf_string(url));
    tarn_buf_text(&self.text, "host ");
    tarn_buf_add(&self.text, parts.host);
    keep_text(&self, &self.headers);
    hex body_hash = hash(&self, tarn_bytes_of("")), signature = sign(&self, "GET", parts, body_hash.text);
    tarn_aws_parameter(url, "X-Amz-Signature", signature.text);
    self.failed |= url->failed;
    return finish(&self, err);
}
