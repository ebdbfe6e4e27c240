/* The names of data files: ID_TOKEN_TIME.parquet for a base file, and .ID_TIME.log.VERSION_TOKEN for a log.
 */
#pragma once

#include "hudi/timeline.h"

/* Borrows from the name. */
typedef struct tarn_hudi_file_name {
    tarn_bytes file_id;
    tarn_hudi_time time; /* For a log before table version 8, its slice's; otherwise that of its commit. */
    bool is_log;
    int64_t log_version;
    tarn_bytes extension; /* Of a base file, without the dot. */
} tarn_hudi_file_name;

/* False for any other name, such as that of a checksum or a change data capture file. */
bool tarn_hudi_file_name_parse(const char *name, tarn_hudi_file_name *out);
