/* Cleaning the folder of tarn's own files for a table, whatever its format.
 *
 * A version names a state file, "state-*.json", which names files of remembered deletes, "deletes-*". A
 * writer stores these after it has loaded the version that it builds on, and stores them again if another
 * writer comes first. So one that nothing names, and that is older than a named state file, can never be
 * committed. Any other goes once it is as old as an orphan. Files with other names are left alone. */
#pragma once

#include "table/cleaning.h"

/* A replay's receipt is named by this, and by the last 16 digits of a hash among a state's positions. */
#define TARN_RECEIPT_PREFIX "replayed-"

/* Appends the name of each state file that a retained version or a property names. It must read the table
 * afresh, since it is called after the folder was listed. */
typedef tarn_status (*tarn_state_names_fn)(void *context, tarn_strings *out, tarn_error *err);

TARN_NODISCARD tarn_status tarn_state_folder_clean(tarn_storage *storage, const char *folder,
                                                   const tarn_cleaning *cleaning, tarn_state_names_fn names,
                                                   void *context, tarn_error *err);

/* Removes the hidden files that writers have left when they were killed while replacing a small file, at any
 * depth. */
TARN_NODISCARD tarn_status tarn_remove_temporaries(tarn_storage *storage, const char *folder,
                                                   const tarn_cleaning *cleaning, tarn_error *err);

/* Leaves word that a writer may keep files uncommitted for that long. It writes nothing for a short time. */
TARN_NODISCARD tarn_status tarn_state_folder_announce(tarn_storage *storage, const char *folder,
                                                      int64_t commit_interval_ms, tarn_error *err);
/* The time before which a file must have been written to count as an orphan. It allows for such word. */
TARN_NODISCARD tarn_status tarn_state_folder_orphan_limit(tarn_storage *storage, const char *folder,
                                                          const tarn_cleaning *cleaning, int64_t *out_ms,
                                                          tarn_error *err);
