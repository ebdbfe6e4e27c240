/* AWS Glue's Data Catalog. AWS's own variables and files give the region, the endpoint and the credentials.
 */
#pragma once

#include "metastore/metastore.h"

/* `catalog_id` is an account's number, or NULL or empty for the caller's own. It connects on first use. */
TARN_NODISCARD tarn_status tarn_glue_metastore_new(const char *catalog_id, tarn_metastore **out,
                                                   tarn_error *err);
