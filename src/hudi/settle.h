/* Chooses which groups a commit writes, and writes them. The open files must be finished. */
#pragma once

#include "hudi/writer.h"

/* Gives the groups that have changed a log each if all can take one. Otherwise it writes them again, and in a
 * merge-on-read table those with logs too. Small new groups are packed into others. */
TARN_NODISCARD tarn_status tarn_hudi_settle_groups(tarn_hudi_writer *writer, tarn_error *err);
/* After a commit: merges groups with their logs, and small ones with each other, as the next pending write.
 * It begins none if there is nothing to do. */
TARN_NODISCARD tarn_status tarn_hudi_compact_groups(tarn_hudi_writer *writer, tarn_error *err);
/* Writes every group under the writer's schemas. Its files are of the ones before: `schema` and `stored`. */
TARN_NODISCARD tarn_status tarn_hudi_convert_groups(tarn_hudi_writer *writer, const tarn_field *schema,
                                                    const tarn_field *stored, tarn_error *err);
/* Writes the new groups again, with the pending write's time in their rows. */
TARN_NODISCARD tarn_status tarn_hudi_retime_new_groups(tarn_hudi_writer *writer, tarn_error *err);
