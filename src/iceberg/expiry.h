/* Which snapshots a mirror keeps, and which of its manifests and manifest lists go with the others. The data
 * files belong to the mirrored table. */
#pragma once

#include "iceberg/handle.h"
#include "table/listing.h"

/* A zeroed one may be disposed. */
typedef struct tarn_expiry {
    json_t *snapshot_ids; /* An array of those that go. */
    bool is_overdue;      /* Some would have to go even if no snapshot were added. */
    tarn_strings names;   /* The Avro files that the metadata folder had before the commit. */
    tarn_map needed;      /* The names of those that the kept snapshots use. */
} tarn_expiry;

/* For a commit that adds one snapshot. Keeps the current one's unbroken line of ancestors, as far as the
 * listing has all their files, and none unless `keeps_history`. Dispose `out` even after a failure. */
TARN_NODISCARD tarn_status tarn_expiry_plan(const tarn_iceberg_table *table, const tarn_listing *listing,
                                            bool keeps_history, tarn_expiry *out, tarn_error *err);
/* Call before the commit. If that lands, a file that is in the folder by now and that it does not keep cannot
 * be part of a later commit, since its writer started from an earlier version. */
TARN_NODISCARD tarn_status tarn_expiry_list_files(tarn_expiry *expiry, const tarn_iceberg_table *table,
                                                  tarn_error *err);
/* Call once it has landed as `next`. Also removes what crashes left. After a failure a later commit does. */
void tarn_expiry_remove_files(tarn_expiry *expiry, tarn_storage *storage, const tarn_iceberg_metadata *next);
void tarn_expiry_dispose(tarn_expiry *expiry);
