/* The newest version of a copy-on-write table as a list of Parquet files, for another format to mirror. */
#pragma once

#include "base/strings.h"
#include "model/partition.h"

/* Owns its members. A zeroed one may be disposed. */
typedef struct tarn_listing {
    char version[24];
    tarn_schema schema;       /* With tarn's names, and the types that the files hold. */
    tarn_field stored;        /* Those fields under their names in the files, and the format's own columns. */
    tarn_partition_spec spec; /* Bound. A file may hold rows of several partitions. */
    tarn_strings live;        /* The URIs of the files that hold the rows. */
    tarn_strings retained;    /* Those of earlier versions that will outlast the next commit's cleaning. */
    size_t version_count;     /* How many versions the table keeps readable, this one included. */
} tarn_listing;

void tarn_listing_dispose(tarn_listing *listing);
