/* Signature Version 4. libcurl has one too, but it cannot sign a URL, which MSK needs, and its releases
 * differ in how they escape a path. */
#pragma once

#include "aws/aws.h"

typedef struct tarn_aws_signer {
    const tarn_aws_credentials *credentials;
    const char *service, *region;
    int64_t now_ms;
} tarn_aws_signer;

/* Appends the header lines of `request`, all of which it signs, and those that the signature adds. */
TARN_NODISCARD tarn_status tarn_aws_sign_headers(const tarn_aws_signer *signer,
                                                 const tarn_http_request *request, tarn_strings *out,
                                                 tarn_error *err);
/* Adds to `url`, which has a query, the parameters that let anybody GET it for so long. */
TARN_NODISCARD tarn_status tarn_aws_sign_url(const tarn_aws_signer *signer, int lifetime_s, tarn_buf *url,
                                             tarn_error *err);
