/* A site is one grant. It never changes, and lasts until the last request that uses it has ended. */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "storage/s3_client.h"

typedef struct tarn_s3_site {
    struct tarn_s3_site *next; /* With a prefix that is no longer. */
    atomic_size_t users;
    tarn_s3_grant grant;
    char *prefix; /* With no scheme, and no slash at its end. */
    tarn_strings settings;
    tarn_aws *aws; /* NULL if it has no credentials. */
    bool was_fetched;
} site;

static const char *setting(const tarn_strings *settings, const char *name)
{
    const char *value = NULL;
    for (size_t i = 0; i + 1 < settings->count; i += 2)
        if (strcmp(settings->items[i], name) == 0)
            value = settings->items[i + 1];
    return value && value[0] ? value : NULL;
}

static const char *region_of(const site *self)
{
    const char *region = setting(&self->settings, "s3.region");
    return region ? region : setting(&self->settings, "client.region");
}

static tarn_status take_credentials(const tarn_strings *settings, tarn_aws_credentials *out, tarn_error *err)
{
    const char *key_id = setting(settings, "s3.access-key-id"),
               *secret = setting(settings, "s3.secret-access-key");
    const char *expiry = setting(settings, "s3.session-token-expires-at-ms");
    if (!key_id || !secret)
        return tarn_fail(err, TARN_IO, "the catalog gave no %s",
                         key_id ? "s3.secret-access-key" : "s3.access-key-id");
    int64_t expires_ms = expiry ? strtoll(expiry, NULL, 10) : 0;
    return tarn_aws_credentials_set(out, key_id, secret, setting(settings, "s3.session-token"),
                                    TARN_MAX(expires_ms, 0), err);
}

static tarn_status fetch(void *context, tarn_aws_credentials *out, tarn_error *err)
{
    enum {
        LEAST_LIFE_MS = 10 * 1000
    };
    site *self = context;
    if (!self->was_fetched || !self->grant.refresh) {
        self->was_fetched = true;
        tarn_status rc = take_credentials(&self->settings, out, err);
        if (rc != TARN_OK || !self->grant.refresh || !out->expires_ms ||
            out->expires_ms > tarn_now_ms() + LEAST_LIFE_MS)
            return rc;
    }
    tarn_strings fresh = {0};
    tarn_status rc = self->grant.refresh(self->grant.context, &fresh, err);
    if (rc == TARN_OK)
        rc = take_credentials(&fresh, out, err);
    tarn_strings_dispose(&fresh);
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, "renew the catalog's credentials");
}

static void release(site *self)
{
    if (!self || --self->users > 0)
        return;
    if (self->grant.release)
        self->grant.release(self->grant.context);
    tarn_aws_free(self->aws);
    tarn_strings_dispose(&self->settings);
    tarn_free(self->prefix);
    tarn_free(self);
}

static const char *after_scheme(const char *uri)
{
    const char *mark = strstr(uri, "://");
    return mark ? mark + strlen("://") : "";
}

static tarn_status fill(tarn_s3 *s3, site *self, const tarn_s3_grant *grant, tarn_error *err)
{
    tarn_bytes prefix = tarn_bytes_of(after_scheme(grant->prefix));
    while (prefix.size > 0 && prefix.data[prefix.size - 1] == '/')
        prefix.size--;
    bool ok = (self->prefix = tarn_copy_text(prefix)) != NULL;
    for (size_t i = 0; ok && i < grant->settings->count; i++)
        ok = tarn_strings_add(&self->settings, tarn_bytes_of(grant->settings->items[i]));
    if (!ok)
        return tarn_nomem(err);
    const char *region = region_of(self);
    if (region && !tarn_aws_is_region(tarn_bytes_of(region)))
        return tarn_fail(err, TARN_MISUSE, "the catalog's region, \"%.64s\", is not one of AWS", region);
    if (!setting(&self->settings, "s3.access-key-id"))
        return TARN_OK;
    return tarn_aws_derive(s3->aws, fetch, self, "the catalog", &self->aws, err);
}

tarn_status tarn_s3_storage_grant(tarn_storage *storage, const tarn_s3_grant *grant, tarn_error *err)
{
    tarn_s3 *s3 = (tarn_s3 *)storage;
    site *self = tarn_alloc(1, sizeof *self), *replaced = NULL;
    if (!self) {
        if (grant->release)
            grant->release(grant->context);
        return tarn_nomem(err);
    }
    self->users = 1;
    self->grant = (tarn_s3_grant){NULL, NULL, grant->refresh, grant->release, grant->context};
    if (fill(s3, self, grant, err) != TARN_OK) {
        release(self);
        return tarn_error_status(err);
    }
    pthread_mutex_lock(&s3->lock);
    site **link = &s3->sites;
    while (*link && strlen((*link)->prefix) >= strlen(self->prefix) &&
           strcmp((*link)->prefix, self->prefix) != 0)
        link = &(*link)->next;
    if (*link && strcmp((*link)->prefix, self->prefix) == 0)
        replaced = *link;
    self->next = replaced ? replaced->next : *link;
    *link = self;
    pthread_mutex_unlock(&s3->lock);
    release(replaced);
    return TARN_OK;
}

static bool covers(const site *self, const char *name)
{
    size_t size = strlen(self->prefix);
    return size == 0 || (strncmp(name, self->prefix, size) == 0 && (name[size] == '/' || !name[size]));
}

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

void tarn_s3_route_find(tarn_s3 *s3, const char *uri, const tarn_s3_bucket *bucket, tarn_s3_route *out)
{
    const char *endpoint = NULL, *uses_path = NULL, *name = after_scheme(uri);
    pthread_mutex_lock(&s3->lock);
    const char *region = bucket->region[0] ? bucket->region : NULL;
    for (site *at = s3->sites; at; at = at->next) {
        if (!covers(at, name))
            continue;
        endpoint = either(endpoint, setting(&at->settings, "s3.endpoint"));
        uses_path = either(uses_path, setting(&at->settings, "s3.path-style-access"));
        region = either(region, region_of(at));
        if (at->aws && !out->site) {
            out->site = at;
            at->users++;
        }
    }
    endpoint = either(endpoint, tarn_aws_custom_endpoint(s3->aws, "s3"));
    const char *style = either(tarn_aws_setting(s3->aws, NULL, "s3.addressing_style"), "auto");
    out->uses_path = uses_path ? strcasecmp(uses_path, "true") == 0
                               : strcmp(style, "path") == 0 || (endpoint && strcmp(style, "virtual") != 0);
    out->aws = out->site ? out->site->aws : s3->aws;
    tarn_buf_text(&out->endpoint, either(endpoint, ""));
    /* With no region at all, the first answer tells the bucket's. */
    snprintf(out->region, sizeof out->region, "%s",
             either(region, either(tarn_aws_given_region(s3->aws), "us-east-1")));
    pthread_mutex_unlock(&s3->lock);
}

void tarn_s3_route_dispose(tarn_s3_route *route)
{
    release(route->site);
    tarn_buf_dispose(&route->endpoint);
}

void tarn_s3_sites_dispose(tarn_s3 *s3)
{
    for (site *first; (first = s3->sites);) {
        s3->sites = first->next;
        release(first);
    }
}
