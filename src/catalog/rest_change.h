/* A change as REST servers want it, and what became of one whose answer was lost. */
#pragma once

#include "catalog/catalog.h"

/* A CommitTableRequest, or NULL if memory ran out. `current` is the table's metadata, or NULL. `uuid` is what
 * the server gave a new table when it was staged, or NULL. */
json_t *tarn_rest_change_body(const tarn_change *change, const json_t *current, json_t *uuid);
/* The snapshot that it adds, or NULL. */
const json_t *tarn_rest_change_snapshot(const tarn_change *change);
/* Whether the snapshot that had the sequence number of its own has expired by `now`. */
bool tarn_rest_change_may_have_expired(const tarn_change *change, const tarn_catalog_entry *now);
/* Of a request that was sent while the table was at `before`. Either entry is empty if there was no table. */
tarn_fate tarn_rest_change_fate(const tarn_change *change, const tarn_catalog_entry *before,
                                const tarn_catalog_entry *now);
