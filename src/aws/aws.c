#include <ctype.h>
#include <stdatomic.h>
#include <stdio.h>
#include <strings.h>

#include "aws/environment.h"
#include "aws/session.h"
#include "aws/signature.h"
#include "base/runtime.h"

enum {
    EARLY_REFRESH_MS = 5 * 60 * 1000, /* By then an instance has its next credentials. */
    LEAST_REFRESH_MS = 1000,
    REFRESH_AGAIN_MS = 30 * 1000,
};

static tarn_status fetch_from_chain(void *aws, tarn_aws_credentials *out, tarn_error *err)
{
    return tarn_aws_from_chain(aws, out, err);
}

tarn_status tarn_aws_derive(tarn_aws *first, tarn_aws_fetch_fn fetch, void *context, const char *origin,
                            tarn_aws **out, tarn_error *err)
{
    if (!(*out = tarn_alloc(1, sizeof **out)))
        return tarn_nomem(err);
    **out = (tarn_aws){.first = first, .fetch = fetch, .context = context, .origin = origin};
    pthread_mutex_init(&(*out)->lock, NULL);
    return TARN_OK;
}

bool tarn_aws_is_region(tarn_bytes name)
{
    for (size_t i = 0; i < name.size; i++)
        if (!isalnum(name.data[i]) && name.data[i] != '-' && name.data[i] != '_')
            return false;
    return name.size > 0 && name.size < 64;
}

static tarn_status choose_region(tarn_aws *aws, const char *region, tarn_error *err)
{
    region = region ? region : tarn_aws_variable("AWS_REGION");
    region = region ? region : tarn_aws_setting(aws, "AWS_DEFAULT_REGION", "region");
    if (region && !tarn_aws_is_region(tarn_bytes_of(region)))
        return tarn_fail(err, TARN_MISUSE, "\"%.64s\" is not an AWS region, as us-east-1 is", region);
    return tarn_allocated(!region || (aws->region = tarn_strdup(region)), err);
}

static tarn_status set_up(tarn_aws *aws, const tarn_aws_options *options, tarn_error *err)
{
    tarn_status rc = tarn_http_new(&aws->http, err);
    if (rc == TARN_OK)
        rc = tarn_aws_profiles_load(&aws->profiles, err);
    if (rc == TARN_OK)
        rc = choose_region(aws, options->region, err);
    if (rc != TARN_OK || (!options->key_id && !options->secret))
        return rc;
    if (!options->key_id || !options->secret)
        return tarn_fail(err, TARN_MISUSE, "an AWS access key needs both its id and its secret");
    aws->fetch = NULL;
    rc =
        tarn_aws_credentials_set(&aws->credentials, options->key_id, options->secret, options->token, 0, err);
    strcpy(aws->credentials.origin, "the settings");
    return rc;
}

tarn_status tarn_aws_new(const tarn_aws_options *options, tarn_aws **out, tarn_error *err)
{
    tarn_status rc = tarn_aws_derive(NULL, fetch_from_chain, NULL, NULL, out, err);
    if (rc != TARN_OK)
        return rc;
    (*out)->context = (*out)->first = *out;
    if ((rc = set_up(*out, options ? options : &(tarn_aws_options){0}, err)) != TARN_OK) {
        tarn_aws_free(*out);
        *out = NULL;
    }
    return rc;
}

void tarn_aws_free(tarn_aws *aws)
{
    if (!aws)
        return;
    tarn_http_free(aws->http);
    tarn_aws_profiles_dispose(&aws->profiles);
    tarn_free(aws->region);
    tarn_free(aws->instance_region);
    tarn_aws_credentials_dispose(&aws->credentials);
    pthread_mutex_destroy(&aws->lock);
    tarn_free(aws);
}

const char *tarn_aws_setting(const tarn_aws *aws, const char *variable, const char *key)
{
    const char *value = tarn_aws_variable(variable);
    return value || !key ? value : tarn_aws_profile_get(&aws->first->profiles, tarn_aws_profile_name(), key);
}

const char *tarn_aws_given_region(const tarn_aws *aws)
{
    return aws->first->region;
}

tarn_status tarn_aws_region(tarn_aws *aws, const char **out, tarn_error *err)
{
    aws = aws->first;
    if ((*out = aws->region ? aws->region : aws->instance_region))
        return TARN_OK;
    tarn_buf name = {0};
    char *copy = NULL;
    tarn_status rc = tarn_aws_instance_metadata(aws, "placement/region", &name, err);
    if (rc == TARN_OK && tarn_aws_is_region(tarn_buf_bytes(&name)))
        rc = tarn_allocated((copy = tarn_copy_text(tarn_buf_bytes(&name))) != NULL, err);
    else if (rc != TARN_NOMEM)
        rc = tarn_fail(err, TARN_MISUSE, "no AWS region is set; set AWS_REGION");
    if (copy && !atomic_compare_exchange_strong(&aws->instance_region, &(char *){NULL}, copy))
        tarn_free(copy);
    tarn_buf_dispose(&name);
    *out = aws->instance_region;
    return rc;
}

const char *tarn_aws_custom_endpoint(const tarn_aws *aws, const char *service)
{
    const char *ignores =
        tarn_aws_setting(aws, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "ignore_configured_endpoint_urls");
    if (ignores && strcasecmp(ignores, "true") == 0)
        return NULL;
    char variable[64], key[64];
    snprintf(variable, sizeof variable, "AWS_ENDPOINT_URL_%s", service);
    snprintf(key, sizeof key, "%s.endpoint_url", service);
    for (char *letter = variable; *letter; letter++)
        *letter = (char)toupper((uint8_t)*letter);
    const char *url = tarn_aws_variable(variable), *services = tarn_aws_setting(aws, NULL, "services");
    url = url ? url : tarn_aws_variable("AWS_ENDPOINT_URL");
    url = url || !services ? url : tarn_aws_services_get(&aws->first->profiles, services, key);
    return url ? url : tarn_aws_setting(aws, NULL, "endpoint_url");
}

tarn_status tarn_aws_endpoint(const char *custom, const char *service, const char *region, tarn_buf *out,
                              tarn_error *err)
{
    if (!custom) {
        tarn_buf_printf(out, "https://%s.%s.amazonaws.com%s", service, region,
                        strncmp(region, "cn-", 3) == 0 ? ".cn" : "");
        return tarn_buf_status(out, err);
    }
    if (strpbrk(custom, "@?#"))
        return tarn_fail(err, TARN_MISUSE, "the endpoint of %s must hold no user, password or query",
                         service);
    size_t size = strlen(custom);
    while (size > 0 && custom[size - 1] == '/')
        size--;
    size_t scheme_size = strncasecmp(custom, "http://", 7) == 0    ? 7
                         : strncasecmp(custom, "https://", 8) == 0 ? 8
                                                                   : size;
    if (scheme_size >= size)
        return tarn_fail(err, TARN_MISUSE, "the endpoint of %s, \"%s\", must be http://HOST or https://HOST",
                         service, custom);
    tarn_buf_append(out, custom, size);
    return tarn_buf_status(out, err);
}

bool tarn_aws_must_refresh(const tarn_aws *aws)
{
    return aws->credentials.expires_ms && aws->credentials.expires_ms <= tarn_now_ms();
}

/* While the old ones last, a failure only brings another try. */
static tarn_status refresh(tarn_aws *aws, tarn_error *err)
{
    tarn_aws_credentials fresh = {0};
    tarn_status rc = aws->fetch(aws->context, &fresh, err);
    if (rc == TARN_OK && aws->origin)
        snprintf(fresh.origin, sizeof fresh.origin, "%s", aws->origin);
    if (rc == TARN_OK)
        TARN_SWAP(tarn_aws_credentials, aws->credentials, fresh);
    tarn_aws_credentials_dispose(&fresh);
    int64_t now_ms = tarn_now_ms(), left_ms = aws->credentials.expires_ms - now_ms;
    int64_t wait_ms = rc == TARN_OK ? TARN_MAX(left_ms / 2, left_ms - EARLY_REFRESH_MS)
                                    : TARN_MIN(left_ms / 2, REFRESH_AGAIN_MS);
    if (rc != TARN_OK && left_ms <= 0) /* The callers' own statuses speak of files and commits. */
        return rc == TARN_NOMEM || rc == TARN_MISUSE ? rc : tarn_fail(err, TARN_IO, "%s", err->message);
    aws->refresh_ms = aws->credentials.expires_ms ? now_ms + TARN_MAX(wait_ms, LEAST_REFRESH_MS) : INT64_MAX;
    return TARN_OK;
}

tarn_status tarn_aws_current(tarn_aws *aws, tarn_aws_credentials *out, tarn_error *err)
{
    const tarn_aws_credentials *own = &aws->credentials;
    pthread_mutex_lock(&aws->lock);
    tarn_status rc = aws->fetch && tarn_now_ms() >= aws->refresh_ms ? refresh(aws, err) : TARN_OK;
    if (rc == TARN_OK)
        rc = tarn_aws_credentials_set(out, own->key_id, own->secret, own->token, own->expires_ms, err);
    memcpy(out->origin, own->origin, sizeof out->origin);
    pthread_mutex_unlock(&aws->lock);
    return rc;
}

static bool are_same(const tarn_aws_credentials *a, const tarn_aws_credentials *b)
{
    return strcmp(a->key_id, b->key_id) == 0 &&
           strcmp(a->token ? a->token : "", b->token ? b->token : "") == 0;
}

bool tarn_aws_renew(tarn_aws *aws, const tarn_aws_credentials *stale)
{
    tarn_error ignored;
    pthread_mutex_lock(&aws->lock);
    if (aws->fetch && are_same(&aws->credentials, stale))
        (void)refresh(aws, &ignored);
    bool has_others = !are_same(&aws->credentials, stale);
    pthread_mutex_unlock(&aws->lock);
    return has_others;
}

tarn_status tarn_aws_sign(tarn_aws *aws, const char *service, const tarn_http_request *request,
                          tarn_strings *out, tarn_error *err)
{
    tarn_aws_credentials credentials = {0};
    const char *region = NULL;
    tarn_status rc = tarn_aws_region(aws, &region, err);
    if (rc == TARN_OK)
        rc = tarn_aws_current(aws, &credentials, err);
    if (rc == TARN_OK)
        rc = tarn_aws_sign_headers(&(tarn_aws_signer){&credentials, service, region, tarn_now_ms()}, request,
                                   out, err);
    tarn_aws_credentials_dispose(&credentials);
    return rc;
}
