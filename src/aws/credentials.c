#include "aws/aws.h"
#include "base/runtime.h"

tarn_status tarn_aws_credentials_set(tarn_aws_credentials *credentials, const char *key_id,
                                     const char *secret, const char *token, int64_t expires_ms,
                                     tarn_error *err)
{
    bool has_token = token && token[0];
    tarn_aws_credentials copy = {tarn_strdup(key_id), tarn_strdup(secret),
                                 has_token ? tarn_strdup(token) : NULL, expires_ms, ""};
    bool ok = copy.key_id && copy.secret && (copy.token || !has_token);
    if (ok)
        TARN_SWAP(tarn_aws_credentials, *credentials, copy);
    tarn_aws_credentials_dispose(&copy);
    return tarn_allocated(ok, err);
}

void tarn_aws_credentials_dispose(tarn_aws_credentials *credentials)
{
    tarn_free(credentials->key_id);
    tarn_free(credentials->secret);
    tarn_free(credentials->token);
    *credentials = (tarn_aws_credentials){0};
}
