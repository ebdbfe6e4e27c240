/* What a scan's planning left out. */
#pragma once

#include "parquet/reader.h"

/* Each count is of what the steps before it kept. A scan that stops early counts only what it reached. */
typedef struct tarn_scan_report {
    int64_t manifests, manifests_dropped; /* Of data files. */
    int64_t files, files_dropped_by_partition, files_dropped_by_statistics;
    int64_t delete_files, delete_files_dropped; /* Those that apply to no file that is kept. */
    bool read_data;                             /* If not, `parquet` is zeroed. */
    tarn_parquet_tally parquet;
    int64_t planning_us;
    tarn_buf *kept_files; /* If not NULL, it gets a line with the path of each. */
} tarn_scan_report;

void tarn_scan_report_file(tarn_scan_report *report, const char *path);
/* Appends a line for each step. */
void tarn_scan_report_format(const tarn_scan_report *report, tarn_buf *out);
