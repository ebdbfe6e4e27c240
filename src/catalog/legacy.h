/* Metadata as early writers left it (Iceberg spec, Appendix E). False means that memory ran out. */
#pragma once

#include "catalog/json.h"

/* Adds the members that only later writers have, such as the lists of schemas and specs, and the refs. */
TARN_NODISCARD bool tarn_legacy_complete(json_t *metadata);
/* After updates: makes version 1's lone schema and spec the current ones, or after an upgrade removes them.
 */
TARN_NODISCARD bool tarn_legacy_follow(json_t *metadata);
