/* AWS Glue's Data Catalog. AWS's own variables and files give the region, the endpoint and the credentials.
 */
#pragma once

#include "metastore/metastore.h"

/* What is NULL has its default. */
typedef struct tarn_glue_options {
    const char *catalog_id; /* An account's number. If it is empty, the caller's own. */
    const char *endpoint, *region;
} tarn_glue_options;

/* It connects on first use. */
TARN_NODISCARD tarn_status tarn_glue_metastore_new(tarn_glue_options options, tarn_metastore **out,
                                                   tarn_error *err);
