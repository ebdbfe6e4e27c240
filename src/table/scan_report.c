#include "table/scan_report.h"

#include <inttypes.h>

void tarn_scan_report_file(tarn_scan_report *report, const char *path)
{
    if (report->kept_files && tarn_buf_text(report->kept_files, path))
        tarn_buf_byte(report->kept_files, '\n');
}

static void format_step(const char *name, int64_t total, int64_t dropped, const char *reason, tarn_buf *out)
{
    tarn_buf_printf(out, "%-13s %" PRId64 " of %" PRId64 " kept; %" PRId64 " dropped %s\n", name,
                    total - dropped, total, dropped, reason);
}

void tarn_scan_report_format(const tarn_scan_report *report, tarn_buf *out)
{
    int64_t by_partition = report->files_dropped_by_partition,
            by_statistics = report->files_dropped_by_statistics;
    if (report->manifests > 0)
        format_step("manifests:", report->manifests, report->manifests_dropped, "by partition ranges", out);
    tarn_buf_printf(out,
                    "%-13s %" PRId64 " of %" PRId64 " kept; %" PRId64 " dropped by partition values, %" PRId64
                    " by column statistics\n",
                    "files:", report->files - by_partition - by_statistics, report->files, by_partition,
                    by_statistics);
    if (report->delete_files > 0)
        format_step("delete files:", report->delete_files, report->delete_files_dropped,
                    "as applying to no kept file", out);
    if (report->read_data) {
        format_step("row groups:", report->parquet.row_groups, report->parquet.row_groups_dropped,
                    "by statistics", out);
        format_step("pages:", report->parquet.pages, report->parquet.pages_dropped, "by the page index", out);
    }
    tarn_buf_printf(out, "%-13s %.3f ms\n", "planning:", (double)report->planning_us / 1e3);
}
