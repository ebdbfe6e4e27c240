/* What a file's footer says of its columns, whoever wrote it (parquet.thrift, "Statistics"). */
#pragma once

#include "base/arena.h"
#include "parquet/writer.h"

/* Owns all that it points to. A zeroed one may be disposed. */
typedef struct tarn_parquet_survey {
    tarn_field schema; /* As tarn_parquet_schema gives it. */
    bool has_ids;
    /* Has a column for each primitive field, depth first. A count that the footer lacks is -1. Bounds may be
     * wider than the values, and are null unless every row group with a value has them. */
    tarn_parquet_summary summary;
    tarn_arena arena;
} tarn_parquet_survey;

/* `out` starts zeroed. Dispose it even after a failure. */
TARN_NODISCARD tarn_status tarn_parquet_survey_load(tarn_storage *storage, const char *uri,
                                                    tarn_parquet_survey *out, tarn_error *err);
void tarn_parquet_survey_dispose(tarn_parquet_survey *survey);
