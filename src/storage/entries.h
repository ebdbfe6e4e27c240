/* A folder's entries in memory, so that several folders can be listed at once and then visited in order. */
#pragma once

#include "base/arena.h"
#include "base/strings.h"
#include "storage/storage.h"

/* A zeroed one is empty. */
typedef struct tarn_entries {
    tarn_storage_entry *items;
    size_t count, capacity;
    tarn_arena names;
} tarn_entries;

/* Adds those of the folder `uri`. */
TARN_NODISCARD tarn_status tarn_entries_list(tarn_entries *entries, tarn_storage *storage, const char *uri,
                                             tarn_error *err);
void tarn_entries_dispose(tarn_entries *entries);

/* `name` is that of a folder in the parent, `uri` its whole name, and `entries` what it holds. */
typedef tarn_status (*tarn_folder_fn)(void *context, const char *name, const char *uri,
                                      const tarn_entries *entries, tarn_error *err);
/* Visits the folders of these names in `parent`, in order, and lists ahead where that pays. */
TARN_NODISCARD tarn_status tarn_visit_folders(tarn_storage *storage, const char *parent,
                                              const tarn_strings *names, tarn_folder_fn visit, void *context,
                                              tarn_error *err);
