/* Publishing what a writer has staged. See tarn_table_ops. */
#pragma once

#include "hudi/writer.h"

/* Begins the pending write if need be, finishes its files, and keeps other writers out until it ends.
 * TARN_CONFLICT, with all still staged and the others still kept out, if one has committed. */
TARN_NODISCARD tarn_status tarn_hudi_take_turn(tarn_hudi_writer *writer, tarn_error *err);
TARN_NODISCARD tarn_status tarn_hudi_commit(tarn_hudi_writer *writer, const char *state,
                                            tarn_commit_report *report, tarn_error *err);
/* Publishes the groups that are written in place of those that are replaced, with the state that the table
 * has. `report` is set if that has landed, even after a failure. */
TARN_NODISCARD tarn_status tarn_hudi_commit_clustering(tarn_hudi_writer *writer, tarn_commit_report *report,
                                                       tarn_error *err);
