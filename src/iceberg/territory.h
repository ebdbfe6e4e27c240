/* Which files a table may remove. That a snapshot once named one does not make it the table's own: it may
 * have been imported, or the table may be a copy of another. */
#pragma once

#include "iceberg/metadata.h"

/* Borrows its first two members. */
typedef struct tarn_territory {
    tarn_storage *storage;
    const tarn_iceberg_metadata *metadata;
    bool is_moved;      /* Or copied: it is not where its metadata says. */
    const char *closed; /* Why no file at all may go, or NULL. */
} tarn_territory;

TARN_NODISCARD tarn_status tarn_territory_init(tarn_territory *out, tarn_storage *storage,
                                               const tarn_iceberg_metadata *metadata, tarn_error *err);
/* Sets the part of `uri` that follows `folder`, however the two are spelled: "" for the folder itself, and
 * NULL if it lies elsewhere. */
TARN_NODISCARD tarn_status tarn_path_within(tarn_storage *storage, const char *uri, const char *folder,
                                            const char **out, tarn_error *err);
/* Removes a file, with the checksum that Hadoop keeps beside it, or notes why it is spared. */
TARN_NODISCARD tarn_status tarn_territory_remove(const tarn_territory *territory, tarn_removals *removals,
                                                 tarn_litter file, tarn_error *err);
