/* What tarn keeps of a table that Hudi has no place for: its "state", the values of --set as "properties",
 * and the way back from stored fields to its own. Each commit carries the ledger in its extraMetadata. A copy
 * of the last one is in .hoodie/tarn/ledger.json, for when another writer has archived that commit. */
#pragma once

#include "hudi/timeline.h"

#define TARN_HUDI_LEDGER_KEY "tarn.ledger"

/* An empty one, or NULL. */
json_t *tarn_hudi_ledger_new(void);
/* The one that goes with the newest commit. The caller releases `*out`, after a failure too. */
TARN_NODISCARD tarn_status tarn_hudi_ledger_find(const tarn_hudi_timeline *timeline, const char *location,
                                                 json_t **out, tarn_error *err);
/* Call before the commit of that time, so that a crash cannot leave the copy behind it unnoticed. */
TARN_NODISCARD tarn_status tarn_hudi_ledger_announce(tarn_storage *storage, const char *location,
                                                     const tarn_hudi_time *time, tarn_error *err);
/* Call after it. */
TARN_NODISCARD tarn_status tarn_hudi_ledger_copy(tarn_storage *storage, const char *location,
                                                 const tarn_hudi_time *time, json_t *ledger, tarn_error *err);
