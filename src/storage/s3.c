/* A placeholder, so that the router links. The real backend takes this file's place. */
#include "storage/s3.h"

tarn_status tarn_s3_storage_new(tarn_storage **out, tarn_error *err)
{
    *out = NULL;
    return tarn_fail(err, TARN_UNSUPPORTED, "s3:// storage is not supported");
}

tarn_status tarn_s3_storage_grant(tarn_storage *s3, const tarn_s3_grant *grant, tarn_error *err)
{
    (void)grant;
    return tarn_s3_storage_new(&s3, err);
}
