#include "aws/msk.h"

#include <stdio.h>

#include "aws/signature.h"
#include "aws/text.h"
#include "base/base64.h"
#include "base/runtime.h"

enum {
    LIFETIME_S = 900
};

/* As in b-1.name.abc123.c2.kafka.eu-west-1.amazonaws.com. */
static tarn_bytes region_in(const char *brokers)
{
    const char *end = strstr(brokers, ".amazonaws.com");
    const char *dot = end ? memrchr(brokers, '.', (size_t)(end - brokers)) : NULL;
    bool is_msk = dot && memmem(brokers, (size_t)(dot - brokers), ".kafka", strlen(".kafka"));
    return is_msk ? tarn_bytes_over(dot + 1, (size_t)(end - dot - 1)) : (tarn_bytes){0};
}

static void write_base64url(tarn_buf *out, tarn_bytes bytes)
{
    size_t start = out->size;
    tarn_buf_base64(out, bytes);
    while (out->size > start && out->data[out->size - 1] == '=')
        out->size--;
    for (size_t i = start; i < out->size; i++)
        if (out->data[i] == '+' || out->data[i] == '/')
            out->data[i] = out->data[i] == '+' ? '-' : '_';
}

tarn_status tarn_aws_msk_token(const char *brokers, tarn_buf *out, int64_t *expires_ms, tarn_error *err)
{
    char named[64];
    snprintf(named, sizeof named, "%.*s", TARN_SHOW(region_in(brokers)));
    tarn_aws *aws = NULL;
    tarn_aws_credentials credentials = {0};
    tarn_aws_signer signer = {&credentials, "kafka-cluster", NULL, 0};
    tarn_buf url = {0};
    tarn_status rc = tarn_aws_new(&(tarn_aws_options){.region = named[0] ? named : NULL}, &aws, err);
    if (rc == TARN_OK)
        rc = tarn_aws_region(aws, &signer.region, err);
    if (rc == TARN_OK)
        rc = tarn_aws_current(aws, &credentials, err);
    if (rc == TARN_OK) {
        signer.now_ms = tarn_now_ms() / 1000 * 1000;
        tarn_buf_printf(&url, "https://kafka.%s.amazonaws.com/?Action=kafka-cluster%%3AConnect",
                        signer.region);
        rc = tarn_aws_sign_url(&signer, LIFETIME_S, &url, err);
    }
    if (rc == TARN_OK) {
        tarn_aws_parameter(&url, "User-Agent",
                           "tarn/" TARN_VERSION); /* MSK leaves it out of the signature. */
        write_base64url(out, tarn_buf_bytes(&url));
        *expires_ms = signer.now_ms + (int64_t)LIFETIME_S * 1000;
        if (credentials.expires_ms)
            *expires_ms = TARN_MIN(*expires_ms, credentials.expires_ms);
        rc = tarn_allocated(!url.failed && tarn_buf_reserve(out, 0), err);
    }
    tarn_buf_dispose(&url);
    tarn_aws_credentials_dispose(&credentials);
    tarn_aws_free(aws);
    return rc;
}
