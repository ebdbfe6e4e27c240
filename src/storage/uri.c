#include "storage/uri.h"

#include <strings.h>

#include "base/buf.h"
#include "base/runtime.h"
#include "storage/hdfs_site.h"
#include "storage/local.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static tarn_uri_kind kind_of(tarn_bytes scheme)
{
    static const struct {
        const char *scheme;
        tarn_uri_kind kind;
    } known[] = {{"file", TARN_URI_LOCAL},
                 {"s3", TARN_URI_S3},
                 {"s3a", TARN_URI_S3},
                 {"s3n", TARN_URI_S3},
                 {"hdfs", TARN_URI_HDFS}};
    for (size_t i = 0; i < TARN_COUNT(known); i++)
        if (scheme.size == strlen(known[i].scheme) &&
            strncasecmp((const char *)scheme.data, known[i].scheme, scheme.size) == 0)
            return known[i].kind;
    return TARN_URI_OTHER;
}

tarn_uri tarn_uri_split(const char *uri)
{
    size_t size = strspn(uri, LETTERS "0123456789+-");
    tarn_uri parts = {TARN_URI_LOCAL, tarn_bytes_over(uri, 0), tarn_bytes_over(uri, 0), uri};
    if (size == 0 || strncmp(uri + size, ":/", 2) != 0)
        return parts;
    parts.scheme.size = size;
    parts.kind = kind_of(parts.scheme);
    parts.path = uri + size + 1;
    if (parts.path[1] == '/') {
        parts.authority = tarn_bytes_over(parts.path + 2, strcspn(parts.path + 2, "/"));
        parts.path += 2 + parts.authority.size;
    }
    return parts;
}

/* A secret key may hold slashes, so what follows a colon is not trusted to end at the first. */
static bool has_userinfo(tarn_uri parts)
{
    return memchr(parts.authority.data, '@', parts.authority.size) ||
           (parts.kind == TARN_URI_S3 && memchr(parts.authority.data, ':', parts.authority.size) &&
            strchr(parts.path, '@'));
}

tarn_status tarn_uri_check(const char *uri, tarn_error *err)
{
    tarn_uri parts = tarn_uri_split(uri);
    if (parts.kind == TARN_URI_LOCAL)
        return TARN_OK;
    if (parts.kind == TARN_URI_OTHER)
        return tarn_fail(err, TARN_MISUSE, "%.*s:// storage is not supported; give a path, s3:// or hdfs://",
                         TARN_SHOW(parts.scheme));
    if (has_userinfo(parts))
        return tarn_fail(err, TARN_MISUSE, "a location takes no user or key before an @; set %s",
                         parts.kind == TARN_URI_S3 ? "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
                                                   : "HADOOP_USER_NAME");
    if (strpbrk(uri, "?#"))
        return tarn_fail(err, TARN_MISUSE, "%.*s: a location takes no ? or #", (int)strcspn(uri, "?#"), uri);
    if (parts.kind == TARN_URI_S3 && parts.authority.size == 0)
        return tarn_fail(err, TARN_MISUSE, "%s names no bucket; write %.*s://BUCKET/PATH", uri,
                         TARN_SHOW(parts.scheme));
    if (parts.kind == TARN_URI_S3 && memchr(parts.authority.data, ':', parts.authority.size))
        return tarn_fail(err, TARN_MISUSE, "a bucket's name has no colon; give a server in AWS_ENDPOINT_URL");
    return TARN_OK;
}

/* As Hadoop's Path does, and so as Spark reads the same text. */
static void add_steps(tarn_buf *out, const char *steps)
{
    size_t root = out->size;
    while (*(steps += strspn(steps, "/"))) {
        tarn_bytes step = tarn_bytes_over(steps, strcspn(steps, "/"));
        if (tarn_bytes_is(step, "..")) {
            while (out->size > root && out->data[--out->size] != '/')
                continue;
        } else if (!tarn_bytes_is(step, ".")) {
            tarn_buf_byte(out, '/');
            tarn_buf_add(out, step);
        }
        steps += step.size;
    }
}

tarn_status tarn_uri_resolve(const char *uri, char **out, tarn_error *err)
{
    tarn_uri parts = tarn_uri_split(uri);
    if (parts.kind == TARN_URI_LOCAL)
        return tarn_local_resolve(uri, out, err);
    *out = NULL;
    tarn_buf text = {0};
    tarn_hdfs_site site = {0};
    tarn_status rc = tarn_uri_check(uri, err);
    if (rc == TARN_OK && parts.authority.size == 0 && (rc = tarn_hdfs_site_load(&site, err)) == TARN_OK)
        rc = tarn_hdfs_site_complete(&site, &parts.authority, err);
    for (size_t i = 0; i < parts.scheme.size; i++)
        tarn_buf_byte(&text, parts.scheme.data[i] | 0x20);
    tarn_buf_text(&text, "://");
    tarn_buf_add(&text, parts.authority);
    add_steps(&text, parts.path);
    if (rc == TARN_OK)
        rc = tarn_allocated(!text.failed && (*out = tarn_copy_text(tarn_buf_bytes(&text))), err);
    tarn_hdfs_site_dispose(&site);
    tarn_buf_dispose(&text);
    return rc;
}
