/* Whole files and folders. A folder is a prefix of keys, and an empty one is a key that ends in a slash. */
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "aws/text.h"
#include "base/base64.h"
#include "storage/s3_client.h"
#include "storage/uri.h"

#define LABEL "x-amz-meta-tarn-put"
#define IF_ABSENT "If-None-Match: *"
#define PROBE ".tarn-probe."

enum {
    MOST_DELETES = 1000,
    MOST_BAD_DOWNLOADS = 3
};

static bool is_intact(const tarn_http_response *http)
{
    /* That of a file of several parts is a checksum of checksums, and ends in their number. */
    tarn_bytes stored = tarn_http_header(http, TARN_S3_CHECKSUM);
    return stored.size != strlen("AAAAAA==") ||
           tarn_bytes_is(stored, tarn_s3_checksum_of(tarn_buf_bytes(&http->body)).value);
}

static tarn_status get(tarn_storage *self, const char *uri, tarn_buf *out, tarn_error *err)
{
    tarn_s3 *s3 = (tarn_s3 *)self;
    const tarn_s3_request request = {"GET", uri,
                                     .headers = {s3->has_checksums ? "x-amz-checksum-mode: ENABLED" : NULL}};
    tarn_s3_reply reply = {0};
    tarn_buf *body = &reply.answer.http.body;
    tarn_status rc = tarn_s3_send(s3, &request, &reply, err);
    for (int tries = 1; rc == TARN_OK && !is_intact(&reply.answer.http); tries++)
        rc = tries < MOST_BAD_DOWNLOADS ? tarn_s3_send(s3, &request, &reply, err)
                                        : tarn_fail(err, TARN_IO, "it arrives with a wrong checksum");
    if (rc == TARN_OK && !out->data && !out->failed && body->data)
        TARN_SWAP(tarn_buf, *out, *body);
    else if (rc == TARN_OK)
        rc = tarn_allocated(tarn_buf_append(out, body->data, body->data ? body->size : 0), err);
    tarn_s3_reply_dispose(&reply);
    return tarn_s3_conclude(rc, "read", uri, err);
}

tarn_status tarn_s3_put(tarn_s3 *s3, const char *uri, tarn_bytes data, const char *condition,
                        const char *label, tarn_s3_reply *reply, tarn_error *err)
{
    tarn_s3_checksum checksum = tarn_s3_checksum_of(data);
    const tarn_s3_request request = {
        "PUT", uri, .headers = {condition, label, s3->has_checksums ? checksum.header : NULL}, .body = data};
    return tarn_s3_send(s3, &request, reply, err);
}

static tarn_status conclude_commit(tarn_status rc, const char *verb, const char *uri, tarn_error *err)
{
    tarn_status concluded = tarn_s3_conclude(rc, verb, uri, err);
    return concluded == TARN_OK ? TARN_OK : (err->status = rc);
}

static tarn_status replace(tarn_storage *self, const char *uri, tarn_bytes data, tarn_error *err)
{
    tarn_s3_reply reply = {0};
    tarn_status rc = tarn_s3_put((tarn_s3 *)self, uri, data, NULL, NULL, &reply, err);
    tarn_s3_reply_dispose(&reply);
    return conclude_commit(rc, "write", uri, err);
}

static tarn_status remove_key(tarn_storage *self, const char *uri, tarn_error *err)
{
    tarn_s3_reply reply = {0};
    tarn_status rc = tarn_s3_send((tarn_s3 *)self, &(tarn_s3_request){"DELETE", .uri = uri}, &reply, err);
    tarn_s3_reply_dispose(&reply);
    return rc == TARN_NOT_FOUND ? TARN_OK : tarn_s3_conclude(rc, "remove", uri, err);
}

/* Puts a scratch file twice, beside `uri` since a policy may allow nothing else. Once for each bucket. */
static tarn_status check_conditions(tarn_s3 *s3, const char *uri, tarn_error *err)
{
    tarn_s3_bucket *bucket = NULL;
    tarn_status rc = tarn_s3_bucket_of(s3, uri, &bucket, err);
    if (rc != TARN_OK || bucket->heeds_conditions)
        return rc;
    char uuid[TARN_UUID_TEXT_SIZE];
    tarn_random_uuid(uuid);
    const char *name = strrchr(tarn_uri_split(uri).path, '/');
    char *probe = tarn_sprintf("%.*s/" PROBE "%s.tmp", (int)(name ? name - uri : INT16_MAX), uri, uuid);
    tarn_s3_reply reply = {0};
    rc = probe ? tarn_s3_put(s3, probe, tarn_bytes_of(""), IF_ABSENT, NULL, &reply, err) : tarn_nomem(err);
    bool exists = rc == TARN_OK || rc == TARN_EXISTS;
    if (rc == TARN_OK)
        rc = tarn_s3_put(s3, probe, tarn_bytes_of(""), IF_ABSENT, NULL, &reply, err);
    if (exists)
        tarn_storage_discard(&s3->base, probe);
    if (rc == TARN_OK || reply.answer.http.status == 501)
        rc = tarn_fail(err, TARN_UNSUPPORTED,
                       "this store ignores If-None-Match, so one writer could overwrite another's commit; "
                       "use Iceberg tables with a --catalog that is a service or a database");
    tarn_s3_reply_dispose(&reply);
    tarn_free(probe);
    if (rc != TARN_EXISTS)
        return rc == TARN_COMMIT_UNKNOWN ? (err->status = TARN_IO) : rc;
    bucket->heeds_conditions = true;
    return TARN_OK;
}

/* Two writers may put the same bytes, so only the label tells whose file a PUT has met. A proxy may have
 * repeated even one whose answer came at the first try. */
static tarn_status look_up(tarn_s3 *s3, const char *uri, const char *label, bool is_in_doubt, tarn_error *err)
{
    tarn_s3_reply reply = {0};
    tarn_status rc = tarn_s3_send(s3, &(tarn_s3_request){"HEAD", .uri = uri}, &reply, err);
    bool is_gone = rc == TARN_NOT_FOUND && !is_in_doubt; /* As a lock's file soon is. */
    if (rc != TARN_OK && !is_gone)
        rc = tarn_fail(err, TARN_COMMIT_UNKNOWN, "%s, and a look at the file gave: %s",
                       is_in_doubt ? "the answer was lost" : "the name is taken", err->message);
    else if (is_gone || !tarn_bytes_is(tarn_http_header(&reply.answer.http, LABEL), label))
        rc = TARN_EXISTS;
    tarn_s3_reply_dispose(&reply);
    return rc;
}

static tarn_status create(tarn_storage *self, const char *uri, tarn_bytes data, tarn_error *err)
{
    tarn_s3 *s3 = (tarn_s3 *)self;
    char label[TARN_UUID_TEXT_SIZE], header[sizeof LABEL + 2 + sizeof label];
    tarn_random_uuid(label);
    snprintf(header, sizeof header, LABEL ": %s", label);
    tarn_s3_reply reply = {0};
    tarn_status rc = check_conditions(s3, uri, err);
    if (rc == TARN_OK)
        rc = tarn_s3_put(s3, uri, data, IF_ABSENT, header, &reply, err);
    if (rc == TARN_EXISTS)
        rc = look_up(s3, uri, label, reply.answer.is_in_doubt, err);
    if (rc == TARN_EXISTS)
        rc = tarn_fail(err, TARN_EXISTS, "the file exists");
    tarn_s3_reply_dispose(&reply);
    return conclude_commit(rc, "create", uri, err);
}

static char *as_folder(const char *uri)
{
    return tarn_sprintf("%s%s", uri, uri[strlen(uri) - 1] == '/' ? "" : "/");
}

static tarn_status make_folder(tarn_storage *self, const char *uri, tarn_error *err)
{
    char *folder = as_folder(uri);
    tarn_status rc = !folder                  ? tarn_nomem(err)
                     : tarn_s3_key(folder)[0] ? replace(self, folder, tarn_bytes_of(""), err)
                                              : TARN_OK;
    tarn_free(folder);
    return rc == TARN_COMMIT_UNKNOWN ? (err->status = TARN_IO) : rc;
}

static tarn_status remove_either(tarn_storage *self, const char *uri, tarn_error *err)
{
    char *folder = as_folder(uri);
    tarn_status rc = folder ? remove_key(self, uri, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = remove_key(self, folder, err);
    tarn_free(folder);
    return rc;
}

/* A name with an extension is taken for a file's, which saves the request for a folder's key. */
static tarn_status remove_one(tarn_storage *self, const char *uri, tarn_error *err)
{
    const char *name = strrchr(uri, '/') + 1;
    bool is_file = name[0] && strchr(name + 1, '.') && !strchr(name, '=');
    return (is_file ? remove_key : remove_either)(self, uri, err);
}

static tarn_status remove_batch(tarn_s3 *s3, const char *const *uris, size_t count, tarn_error *err)
{
    tarn_buf body = {0}, header = {0};
    tarn_s3_reply reply = {0};
    uint8_t md5[16] = {0};
    tarn_buf_text(&body, "<Delete xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\"><Quiet>true</Quiet>");
    for (size_t i = 0; i < count; i++) {
        tarn_buf_text(&body, "<Object>");
        tarn_xml_write(&body, "Key", tarn_s3_key(uris[i]));
        tarn_buf_text(&body, "</Object>");
    }
    tarn_buf_text(&body, "</Delete>");
    EVP_Digest(body.data, body.size, md5, NULL, EVP_md5(), NULL);
    tarn_buf_text(&header, "Content-MD5: ");
    tarn_buf_base64(&header, tarn_bytes_over(md5, sizeof md5));
    const tarn_s3_request request = {"POST",
                                     uris[0],
                                     "delete=",
                                     .headers = {tarn_buf_string(&header), "Content-Type: application/xml"},
                                     .body = tarn_buf_bytes(&body),
                                     .is_for_bucket = true};
    tarn_status rc = body.failed || header.failed ? tarn_nomem(err) : tarn_s3_send(s3, &request, &reply, err);
    bool is_answered = reply.answer.http.status > 0 && !reply.answer.http.may_pass;
    bool is_done = rc == TARN_OK && tarn_s3_parse(&reply, "DeleteResult", err) == TARN_OK &&
                   !tarn_xml_child(reply.xml, "Error");
    tarn_s3_reply_dispose(&reply);
    tarn_buf_dispose(&body);
    tarn_buf_dispose(&header);
    if (is_done || !is_answered)
        return tarn_s3_conclude(rc, "remove", uris[0], err);
    /* Some stores lack the call, XML cannot spell every key, and a key that failed may do better alone. */
    rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < count; i++)
        rc = remove_key(&s3->base, uris[i], err);
    return rc;
}

/* Whether one request, with one set of credentials, can serve both. */
static bool go_together(tarn_s3 *s3, const char *uri, const char *other)
{
    tarn_s3_route routes[2] = {{0}};
    tarn_s3_route_find(s3, uri, &(tarn_s3_bucket){0}, &routes[0]);
    tarn_s3_route_find(s3, other, &(tarn_s3_bucket){0}, &routes[1]);
    bool are_alike = routes[0].aws == routes[1].aws && tarn_bytes_equal(tarn_buf_bytes(&routes[0].endpoint),
                                                                        tarn_buf_bytes(&routes[1].endpoint));
    tarn_s3_route_dispose(&routes[0]);
    tarn_s3_route_dispose(&routes[1]);
    return are_alike;
}

static tarn_status remove_all(tarn_storage *self, const char *const *uris, size_t count, tarn_error *err)
{
    tarn_s3 *s3 = (tarn_s3 *)self;
    tarn_status rc = TARN_OK;
    for (size_t first = 0, end = 1; rc == TARN_OK && first < count; first = end++) {
        tarn_bytes bucket = tarn_uri_split(uris[first]).authority;
        while (end < count && end - first < MOST_DELETES &&
               tarn_bytes_equal(tarn_uri_split(uris[end]).authority, bucket) &&
               go_together(s3, uris[first], uris[end]))
            end++;
        rc = end - first > 1 ? remove_batch(s3, uris + first, end - first, err)
                             : remove_key(self, uris[first], err);
    }
    return rc;
}

/* What the store will not copy, such as a file above 5 GiB, the caller streams. */
static tarn_status copy(tarn_storage *self, const char *from, const char *to, tarn_error *err)
{
    tarn_s3 *s3 = (tarn_s3 *)self;
    if (!go_together(s3, from, to))
        return tarn_fail(err, TARN_UNSUPPORTED, "the two files have different credentials");
    tarn_buf source = {0};
    tarn_s3_reply reply = {0};
    tarn_buf_text(&source, "x-amz-copy-source: /");
    tarn_http_escape(&source, tarn_bytes_of(strstr(from, "://") + strlen("://")), "/");
    const tarn_s3_request request = {"PUT", to, .headers = {tarn_buf_string(&source)}, .may_fail_late = true};
    tarn_status rc = source.failed ? tarn_nomem(err) : tarn_s3_send(s3, &request, &reply, err);
    if (rc != TARN_OK && (reply.answer.http.status == 400 || reply.answer.http.status == 501))
        rc = err->status = TARN_UNSUPPORTED;
    tarn_s3_reply_dispose(&reply);
    tarn_buf_dispose(&source);
    return tarn_s3_conclude(rc, "copy", from, err);
}

typedef struct listing {
    const char *prefix;
    tarn_entry_fn visit;
    void *context;
    tarn_buf key;
} listing;

static tarn_status visit_item(listing *self, const tarn_xml *item, bool is_escaped, tarn_error *err)
{
    tarn_storage_entry entry = {.is_folder = strcmp(item->name, "CommonPrefixes") == 0};
    const char *key = tarn_xml_child_text(item, entry.is_folder ? "Prefix" : "Key");
    const char *size = tarn_xml_child_text(item, "Size");
    if (!key)
        return TARN_OK;
    tarn_buf_clear(&self->key);
    if (is_escaped)
        tarn_aws_unescape(&self->key, tarn_bytes_of(key), true);
    else
        tarn_buf_text(&self->key, key);
    if (self->key.failed)
        return tarn_nomem(err);
    if (self->key.size <=
        strlen(self->prefix) + entry.is_folder) /* The folder's own key has no name in it. */
        return TARN_OK;
    self->key.size -= entry.is_folder;
    entry.name = tarn_buf_string(&self->key) + strlen(self->prefix);
    entry.size = size ? strtoull(size, NULL, 10) : 0;
    /* With no time, a file would look old enough to be cleaned away. */
    if (!entry.is_folder &&
        !tarn_aws_parse_time(tarn_xml_child_text(item, "LastModified"), &entry.modified_ms))
        entry.modified_ms = tarn_now_ms();
    if (strncmp(entry.name, PROBE, strlen(PROBE)) == 0) /* Another writer's, for a moment. */
        return TARN_OK;
    return self->visit(self->context, &entry, err);
}

static bool has_text(const tarn_xml *element, const char *name, const char *text)
{
    const char *found = tarn_xml_child_text(element, name);
    return found && strcmp(found, text) == 0;
}

static tarn_status list(tarn_storage *storage, const char *uri, tarn_entry_fn visit, void *context,
                        tarn_error *err)
{
    char *folder = as_folder(uri);
    if (!folder)
        return tarn_nomem(err);
    listing self = {tarn_s3_key(folder), visit, context, {0}};
    tarn_buf query = {0};
    tarn_s3_reply reply = {0};
    tarn_status rc = TARN_OK;
    for (bool has_more = true; rc == TARN_OK && has_more;) {
        tarn_buf_clear(&query);
        tarn_buf_text(&query, "list-type=2&delimiter=%2F&encoding-type=url");
        tarn_aws_parameter(&query, "prefix", self.prefix);
        tarn_aws_parameter(&query, "continuation-token",
                           tarn_xml_child_text(reply.xml, "NextContinuationToken"));
        const tarn_s3_request request = {"GET", folder, tarn_buf_string(&query), .is_for_bucket = true};
        rc = query.failed ? tarn_nomem(err) : tarn_s3_send((tarn_s3 *)storage, &request, &reply, err);
        if (rc == TARN_OK)
            rc = tarn_s3_parse(&reply, "ListBucketResult", err);
        has_more = rc == TARN_OK && has_text(reply.xml, "IsTruncated", "true");
        if (has_more && !tarn_xml_child(reply.xml, "NextContinuationToken"))
            rc = tarn_fail(err, TARN_UNSUPPORTED, "this store lacks ListObjectsV2");
        if (rc != TARN_OK) {
            rc = tarn_s3_conclude(rc, "list", uri, err);
            break;
        }
        bool is_escaped = has_text(reply.xml, "EncodingType", "url");
        for (const tarn_xml *item = reply.xml->first; rc == TARN_OK && item; item = item->next)
            rc = visit_item(&self, item, is_escaped, err);
    }
    tarn_s3_reply_dispose(&reply);
    tarn_buf_dispose(&query);
    tarn_buf_dispose(&self.key);
    tarn_free(folder);
    return rc;
}

static void destroy(tarn_storage *self)
{
    tarn_s3 *s3 = (tarn_s3 *)self;
    tarn_s3_sites_dispose(s3);
    for (tarn_s3_bucket *first; (first = s3->buckets);) {
        s3->buckets = first->next;
        tarn_free(first);
    }
    tarn_aws_free(s3->aws);
    pthread_mutex_destroy(&s3->lock);
    pthread_cond_destroy(&s3->part_landed);
    tarn_free(s3);
}

tarn_status tarn_s3_storage_new(tarn_storage **out, tarn_error *err)
{
    static const tarn_storage_ops ops = {.get = get,
                                         .open = tarn_s3_open,
                                         .begin = tarn_s3_begin,
                                         .create = create,
                                         .replace = replace,
                                         .remove = remove_one,
                                         .remove_durably = remove_one,
                                         .list = list,
                                         .destroy = destroy,
                                         .link = copy,
                                         .make_folder = make_folder,
                                         .remove_all = remove_all};
    tarn_s3 *s3 = tarn_alloc(1, sizeof *s3);
    *out = NULL;
    if (!s3)
        return tarn_nomem(err);
    s3->base.ops = &ops;
    pthread_mutex_init(&s3->lock, NULL);
    pthread_cond_init(&s3->part_landed, NULL);
    if (tarn_aws_new(NULL, &s3->aws, err) != TARN_OK) {
        destroy(&s3->base);
        return tarn_error_status(err);
    }
    const char *when =
        tarn_aws_setting(s3->aws, "AWS_REQUEST_CHECKSUM_CALCULATION", "request_checksum_calculation");
    s3->has_checksums = !when || strcasecmp(when, "when_required") != 0;
    *out = &s3->base;
    return TARN_OK;
}
