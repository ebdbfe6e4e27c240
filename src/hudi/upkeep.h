/* Cleaning: old versions of files go, old instants leave the timeline, and leftovers are removed. */
#pragma once

#include "hudi/view.h"
#include "hudi/writer.h"

/* Where a compaction's files wait to land, within the table. */
#define TARN_HUDI_COMPACTING ".hoodie/tarn/compacting"

/* The table's operation. It holds tarn's lock throughout, and leaves no sweep. */
TARN_NODISCARD tarn_status tarn_hudi_clean(tarn_table *table, const tarn_cleaning *cleaning,
                                           tarn_sweep **rest, tarn_error *err);

/* In litter.c. `turn` holds tarn's lock, unless it is a dry run. */

/* Rolls back the writes that are dead, and removes what writes and compactions have left behind. */
TARN_NODISCARD tarn_status tarn_hudi_remove_leftovers(const tarn_hudi_writer *writer, tarn_hudi_pending *turn,
                                                      const tarn_hudi_view *view,
                                                      const tarn_cleaning *cleaning, tarn_error *err);
/* Removes the state files that none of the timeline's instants from `first` on names. */
TARN_NODISCARD tarn_status tarn_hudi_remove_states(const tarn_hudi_writer *writer,
                                                   const tarn_hudi_pending *turn, size_t first,
                                                   const tarn_cleaning *cleaning, tarn_error *err);
/* Tells of a file within the table. */
TARN_NODISCARD bool tarn_hudi_note_file(const tarn_cleaning *cleaning, const char *location,
                                        tarn_litter file);
