/* A format whose tables belong to one format and are mirrored in another, over the same Parquet files. */
#pragma once

#include "table/table.h"

/* All is borrowed, and must outlive the format. */
typedef struct tarn_mirroring {
    tarn_storage *storage;
    const char *warehouse;
    tarn_format *owner, *follower;
    bool adds_mirrors; /* Otherwise only the tables that already have a mirror keep it. */
} tarn_mirroring;

TARN_NODISCARD tarn_status tarn_mirror_new(const tarn_mirroring *mirroring, tarn_format **out,
                                           tarn_error *err);
