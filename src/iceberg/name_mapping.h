/* The names under which files without field ids hold a table's columns (spec, "Name Mapping Serialization").
 */
#pragma once

#include "catalog/json.h"
#include "model/schema.h"

#define TARN_NAME_MAPPING_PROPERTY "schema.name-mapping.default"

/* If `properties` has a mapping, sets one in `updates` that also has the fields and names of `root`. A name
 * stays with the field that had it first, since old files use it so. False if memory ran out. */
TARN_NODISCARD bool tarn_name_mapping_follow(const json_t *properties, const tarn_field *root,
                                             json_t *updates);
/* Sets a mapping of just the fields of `root` in `updates`, unless `properties` has that one. `*extends` says
 * whether it maps every name of the one before to the same field. False if memory ran out. */
TARN_NODISCARD bool tarn_name_mapping_replace(const json_t *properties, const tarn_field *root,
                                              json_t *updates, bool *extends);
