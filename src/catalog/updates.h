/* Makes a table's next metadata from a commit's updates, as a REST server would (rest-catalog-open-api.yaml,
 * TableUpdate; Iceberg spec, "Table Metadata Fields"). Members that no update concerns stay as they are. */
#pragma once

#include "catalog/catalog.h"

#define TARN_PREVIOUS_VERSIONS_PROPERTY "write.metadata.previous-versions-max"
#define TARN_DELETE_VERSIONS_PROPERTY "write.metadata.delete-after-commit.enabled"

/* `base` is left alone, and is NULL for a new table. The result shares values with it and with `updates`.
 * TARN_CONFLICT if another writer has used an id or a sequence number that an update adds. */
TARN_NODISCARD tarn_status tarn_updates_apply(const tarn_catalog_entry *base, const json_t *updates,
                                              json_t **out, tarn_error *err);
