/* One storage for every URI. It passes each call to a local disk, S3 or HDFS by the scheme, and sets each of
 * them up when it is first needed, since a catalog's tables may be anywhere. */
#pragma once

#include "storage/s3.h"
#include "storage/storage.h"

TARN_NODISCARD tarn_status tarn_storage_router_new(tarn_storage **out, tarn_error *err);
/* As tarn_s3_storage_grant. A storage that is no router has no use for a grant, and just releases it. */
TARN_NODISCARD tarn_status tarn_storage_grant(tarn_storage *storage, const tarn_s3_grant *grant,
                                              tarn_error *err);
