/* Publishing what a writer has staged. See tarn_table_ops. */
#pragma once

#include "hudi/writer.h"

TARN_NODISCARD tarn_status tarn_hudi_commit(tarn_hudi_writer *writer, const char *state,
                                            tarn_commit_report *report, tarn_error *err);
