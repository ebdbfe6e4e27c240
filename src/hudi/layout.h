/* How a table's rows are keyed and placed. Its properties say most of that. The settings say what they leave
 * out, as those of old versions and of bucket tables do, and stored rows confirm it. */
#pragma once

#include "hudi/writer.h"

/* Brings the properties, the keying and the partition spec in line with the settings. TARN_MISUSE if a
 * setting contradicts the table. */
TARN_NODISCARD tarn_status tarn_hudi_follow_settings(tarn_hudi_writer *writer, tarn_error *err);
/* Only reads the keying and the spec from the properties. */
TARN_NODISCARD tarn_status tarn_hudi_read_layout(tarn_hudi_writer *writer, tarn_error *err);
/* Before the first write: completes the keying, and checks it against stored rows. */
TARN_NODISCARD tarn_status tarn_hudi_settle_layout(tarn_hudi_writer *writer, tarn_error *err);

/* In probe.c. */

/* Whether the committed groups are one for each bucket, or of no bucket, as the keying has it. */
TARN_NODISCARD tarn_status tarn_hudi_check_buckets(const tarn_hudi_writer *writer, tarn_error *err);
/* Reads some stored rows. Takes from them which of Java's two ways the keying must go, and fails if tarn
 * would key or place them otherwise. */
TARN_NODISCARD tarn_status tarn_hudi_probe_rows(tarn_hudi_writer *writer, tarn_error *err);
