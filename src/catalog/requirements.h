/* Checks a commit's requirements, as a REST server would (rest-catalog-open-api.yaml, TableRequirement). */
#pragma once

#include "catalog/catalog.h"

/* `metadata` is the table's newest, or NULL if there is no table. TARN_CONFLICT names what changed. */
TARN_NODISCARD tarn_status tarn_requirements_check(const tarn_change *change, const json_t *metadata,
                                                   tarn_error *err);
