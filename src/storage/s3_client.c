#include "storage/s3_client.h"

#include <openssl/evp.h>
#include <stdio.h>
#include <zlib.h>

#include "storage/uri.h"

enum {
    MOST_REDIRECTS = 2,
    HELD_PART_OF_MEMORY = 32
};

const char *tarn_s3_key(const char *uri)
{
    const char *path = tarn_uri_split(uri).path;
    return path + (path[0] == '/');
}

static bool is_made_of(const char *text, const char *others)
{
    for (; *text; text++)
        if (!(*text >= 'a' && *text <= 'z') && !(*text >= '0' && *text <= '9') && !strchr(others, *text))
            return false;
    return true;
}

tarn_status tarn_s3_bucket_of(tarn_s3 *s3, const char *uri, tarn_s3_bucket **out, tarn_error *err)
{
    tarn_bytes name = tarn_uri_split(uri).authority;
    if (name.size == 0)
        return tarn_fail(err, TARN_MISUSE, "it names no bucket");
    pthread_mutex_lock(&s3->lock);
    tarn_s3_bucket *bucket = s3->buckets;
    while (bucket && !tarn_bytes_is(name, bucket->name))
        bucket = bucket->next;
    if (!bucket && (bucket = tarn_alloc(1, sizeof *bucket + name.size + 1))) {
        bucket->name = memcpy(bucket + 1, name.data, name.size);
        bucket->next = s3->buckets;
        s3->buckets = bucket;
    }
    pthread_mutex_unlock(&s3->lock);
    *out = bucket;
    if (bucket && !is_made_of(bucket->name, "-._ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
        return tarn_fail(err, TARN_MISUSE, "a bucket's name has only letters, digits, dots and dashes");
    return tarn_allocated(bucket, err);
}

static tarn_status write_url(tarn_s3_route *route, const tarn_s3_request *request, const char *bucket,
                             tarn_buf *out, tarn_error *err)
{
    tarn_buf endpoint = {0};
    const char *custom = route->endpoint.size ? tarn_buf_string(&route->endpoint) : NULL;
    tarn_status rc = tarn_buf_status(&route->endpoint, err);
    if (rc == TARN_OK)
        rc = tarn_aws_endpoint(custom, "s3", route->region, &endpoint, err);
    const char *base = tarn_buf_string(&endpoint), *host = strstr(base, "://");
    tarn_buf_clear(out);
    /* A certificate for *.s3.amazonaws.com does not cover a name with dots. */
    if (!host || route->uses_path || !is_made_of(bucket, "-"))
        tarn_buf_printf(out, "%s/%s%s", base, bucket, request->is_for_bucket ? "" : "/");
    else
        tarn_buf_printf(out, "%.*s://%s.%s/", (int)(host - base), base, bucket, host + strlen("://"));
    if (!request->is_for_bucket)
        tarn_http_escape(out, tarn_bytes_of(tarn_s3_key(request->uri)), "/");
    if (request->query)
        tarn_buf_printf(out, "?%s", request->query);
    tarn_buf_dispose(&endpoint);
    return rc == TARN_OK ? tarn_buf_status(out, err) : rc;
}

static bool follow_redirect(tarn_s3 *s3, tarn_s3_route *route, const tarn_s3_reply *reply)
{
    int status = reply->answer.http.status;
    tarn_bytes region = tarn_http_header(&reply->answer.http, "x-amz-bucket-region");
    if (reply->answer.region[0])
        region = tarn_bytes_of(reply->answer.region);
    if ((status != 301 && status != 307 && status != 400) || !tarn_aws_is_region(region) ||
        tarn_bytes_is(region, route->region))
        return false;
    snprintf(route->region, sizeof route->region, "%.*s", TARN_SHOW(region));
    pthread_mutex_lock(&s3->lock);
    memcpy(reply->bucket->region, route->region, sizeof route->region);
    pthread_mutex_unlock(&s3->lock);
    return true;
}

static tarn_status refuse(tarn_s3_reply *reply, bool is_head, tarn_error *err)
{
    const tarn_aws_answer *answer = &reply->answer;
    /* Any web server says 404, and a table must not look empty because the endpoint is wrong. */
    if (tarn_aws_says(answer, "NoSuchKey") || (is_head && answer->http.status == 404))
        return tarn_fail(err, TARN_NOT_FOUND, "no such file");
    tarn_status status = answer->http.status == 412 ? TARN_EXISTS
                         : answer->is_in_doubt      ? TARN_COMMIT_UNKNOWN
                                                    : TARN_IO;
    status = tarn_aws_refusal(tarn_buf_string(&reply->url), answer, status, err);
    if (tarn_aws_says(answer, "NoSuchBucket"))
        return tarn_fail(err, status, "%s; make the bucket %s, or check its name", err->message,
                         reply->bucket->name);
    return answer->code[0] || is_head ? status
                                      : tarn_fail(err, status, "%s; is that an S3 endpoint?", err->message);
}

tarn_status tarn_s3_send(tarn_s3 *s3, const tarn_s3_request *request, tarn_s3_reply *reply, tarn_error *err)
{
    const char *headers[TARN_COUNT(request->headers) + 1] = {0};
    for (size_t i = 0, count = 0; i < TARN_COUNT(request->headers); i++)
        if (request->headers[i])
            headers[count++] = request->headers[i];
    tarn_status rc = tarn_s3_bucket_of(s3, request->uri, &reply->bucket, err);
    if (rc != TARN_OK)
        return rc;
    /* A request with no key would be one about the bucket itself, such as to delete it. */
    if (!request->is_for_bucket && !tarn_s3_key(request->uri)[0])
        return tarn_fail(err, TARN_NOT_FOUND, "it is a bucket, not a file");
    tarn_s3_route route = {0};
    tarn_s3_route_find(s3, request->uri, reply->bucket, &route);
    bool is_in_doubt = false;
    for (int redirects = 0;; redirects++) {
        if ((rc = write_url(&route, request, reply->bucket->name, &reply->url, err)) != TARN_OK)
            break;
        const tarn_aws_call call = {
            .service = "s3",
            .region = route.region,
            .request = {.method = request->method,
                        .url = tarn_buf_string(&reply->url),
                        .headers = headers,
                        .body = request->body,
                        .reads_file = !request->is_for_bucket && strcmp(request->method, "GET") == 0},
            .is_repeatable = true,
            .may_fail_late = request->may_fail_late,
            .has_answered = &reply->bucket->has_answered};
        rc = tarn_aws_send(route.aws, &call, &reply->answer, err);
        reply->answer.is_in_doubt = is_in_doubt |= reply->answer.is_in_doubt;
        if (rc != TARN_OK || redirects == MOST_REDIRECTS || !follow_redirect(s3, &route, reply))
            break;
    }
    tarn_s3_route_dispose(&route);
    if (rc != TARN_OK)
        return is_in_doubt ? tarn_fail(err, TARN_COMMIT_UNKNOWN, "%s", err->message) : rc;
    return tarn_aws_succeeded(&reply->answer) ? TARN_OK
                                              : refuse(reply, strcmp(request->method, "HEAD") == 0, err);
}

tarn_status tarn_s3_parse(tarn_s3_reply *reply, const char *root, tarn_error *err)
{
    tarn_arena_dispose(&reply->arena);
    tarn_status rc =
        tarn_xml_parse(tarn_buf_bytes(&reply->answer.http.body), &reply->arena, &reply->xml, err);
    if (rc == TARN_NOMEM || (rc == TARN_OK && strcmp(reply->xml->name, root) == 0))
        return rc;
    tarn_bytes server = tarn_uri_split(tarn_buf_string(&reply->url)).authority;
    return tarn_fail(err, TARN_IO, "%.*s answered with no %s; is that an S3 endpoint?", TARN_SHOW(server),
                     root);
}

void tarn_s3_reply_dispose(tarn_s3_reply *reply)
{
    tarn_http_response_dispose(&reply->answer.http);
    tarn_buf_dispose(&reply->url);
    tarn_arena_dispose(&reply->arena);
    *reply = (tarn_s3_reply){0};
}

tarn_status tarn_s3_conclude(tarn_status rc, const char *verb, const char *uri, tarn_error *err)
{
    if (rc == TARN_OK)
        return rc;
    if (rc == TARN_COMMIT_UNKNOWN)
        err->status = TARN_IO;
    tarn_bytes authority = tarn_uri_split(uri).authority;
    bool may_hold_key = authority.size > 0 && memchr(authority.data, ':', authority.size);
    return tarn_wrap(err, "%s %s", verb, may_hold_key ? "an S3 file" : uri);
}

tarn_s3_checksum tarn_s3_checksum_of(tarn_bytes bytes)
{
    tarn_s3_checksum out;
    uint32_t big_endian = __builtin_bswap32((uint32_t)crc32_z(0, bytes.data, bytes.size));
    EVP_EncodeBlock((uint8_t *)out.value, (const uint8_t *)&big_endian, sizeof big_endian);
    snprintf(out.header, sizeof out.header, TARN_S3_CHECKSUM ": %s", out.value);
    return out;
}

bool tarn_s3_hold(tarn_s3 *s3, size_t size)
{
    if (atomic_fetch_add(&s3->held_bytes, size) + size <= tarn_memory_limit() / HELD_PART_OF_MEMORY)
        return true;
    s3->held_bytes -= size;
    return false;
}
