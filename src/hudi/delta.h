/* A merge-on-read commit that leaves base files as they are, and gives each changed group one log.
 *
 * Readers merge a log by key and ordering value, and disagree at the edges. So logs are written only if, in
 * every group, each key names one row and no key's ordering value falls or is null. A caller that removes a
 * row must remove all others of its key. */
#pragma once

#include "hudi/writer.h"

/* False if the pending write cannot be one of logs, whatever its rows are. */
bool tarn_hudi_may_log(const tarn_hudi_writer *writer);
/* Whether it can. Each scratch group must be in its home's list. */
TARN_NODISCARD tarn_status tarn_hudi_check_logs(tarn_hudi_writer *writer, bool *out, tarn_error *err);
/* After that check, and once no group has more than one scratch group. */
TARN_NODISCARD tarn_status tarn_hudi_write_logs(tarn_hudi_writer *writer, tarn_error *err);
