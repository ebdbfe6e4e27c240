/* Keeps hidden columns hidden where a table's own settings would not: in a later run that lacks them, under
 * the table's next name, and in the copy that an online schema change fills. */
#pragma once

#include "ingest/sink.h"

/* For a new sink of the table `source`. TARN_MISUSE if its table has hidden more, or hashed otherwise. */
TARN_NODISCARD tarn_status tarn_hiding_open(tarn_sink *sink, const tarn_table_name *source, tarn_error *err);
/* Notes in the table's properties what this run hides. */
TARN_NODISCARD tarn_status tarn_hiding_record(tarn_sink *sink, tarn_error *err);
/* The source has given `old` the name of `sink`, which gets its later rows, and with `copies` its stored
 * ones. */
TARN_NODISCARD tarn_status tarn_hiding_check_rename(const tarn_sink *old, const tarn_sink *sink, bool copies,
                                                    tarn_error *err);
