/* Makes a manifest's entry for a Parquet file that another format owns, from the file's footer. */
#pragma once

#include "iceberg/handle.h"
#include "table/listing.h"

enum {
    /* A partitioned mirror has a second spec with no fields, for files that hold several partitions. */
    TARN_MIXED_SPEC_ID = 1
};

/* `table` has the listing's schema and spec. TARN_UNSUPPORTED if Iceberg's readers would misread the file.
 * A file with no rows gets only its path. `out` is disposed even after a failure. Threads may call this at
 * once. */
TARN_NODISCARD tarn_status tarn_foreign_file_describe(const tarn_iceberg_table *table,
                                                      const tarn_listing *listing, const char *uri,
                                                      tarn_content_file *out, tarn_error *err);
