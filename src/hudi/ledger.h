/* What tarn keeps of a table that Hudi has no place for, in .hoodie/tarn/ledger.json: the way back from
 * stored fields to its own, the values of --set, and the last commit's state, for when that commit has been
 * archived. */
#pragma once

#include "hudi/timeline.h"

#define TARN_HUDI_STATE_KEY "tarn.state"

/* A table with none gets an empty one. It has the object "properties". */
TARN_NODISCARD tarn_status tarn_hudi_ledger_load(tarn_storage *storage, const char *location, json_t **out,
                                                 tarn_error *err);
TARN_NODISCARD tarn_status tarn_hudi_ledger_store(tarn_storage *storage, const char *location,
                                                  const json_t *ledger, tarn_error *err);
json_t *tarn_hudi_ledger_new(void);
/* The name of the state that the newest commit goes with, or NULL. The caller frees it. */
TARN_NODISCARD tarn_status tarn_hudi_find_state(const tarn_hudi_timeline *timeline, const json_t *ledger,
                                                char **out, tarn_error *err);
