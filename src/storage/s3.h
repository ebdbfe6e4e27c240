/* Storage in Amazon S3, or a store that speaks its protocol. It takes "s3://", "s3a://" and "s3n://", and
 * what follows the bucket and its slash is the key, as text. AWS's own variables and files set it up. */
#pragma once

#include "base/strings.h"
#include "storage/storage.h"

/* Asks no server. */
TARN_NODISCARD tarn_status tarn_s3_storage_new(tarn_storage **out, tarn_error *err);

/* What a catalog says about reaching some files. */
typedef struct tarn_s3_grant {
    /* Of the URIs that it is for, with any of the schemes; "s3" or "" for all. The longest one wins. */
    const char *prefix;
    /* Name, value, name, value and so on. Of Iceberg's names these count, and others are passed over:
     * s3.endpoint, s3.path-style-access, s3.region, client.region, s3.access-key-id, s3.secret-access-key,
     * s3.session-token and s3.session-token-expires-at-ms. */
    const tarn_strings *settings;
    /* Adds new settings to `out`, of which the credentials count. Any thread calls it, from within a request
     * to the storage, when the credentials are about to expire or S3 says that they have. May be NULL. */
    tarn_status (*refresh)(void *context, tarn_strings *out, tarn_error *err);
    /* Called once, when `context` is needed no more, even if the grant fails. May be NULL. */
    void (*release)(void *context);
    void *context;
} tarn_s3_grant;

/* Copies the grant, which takes the place of one with the same prefix. Any thread, at any time. */
TARN_NODISCARD tarn_status tarn_s3_storage_grant(tarn_storage *s3, const tarn_s3_grant *grant,
                                                 tarn_error *err);
