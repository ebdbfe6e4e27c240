/* The table properties that change which row an upsert replaces. They have Hudi's names and meanings. */
#pragma once

#include "base/core.h"

#define TARN_INDEX_PROPERTY "hoodie.index.type"
#define TARN_PAYLOAD_PROPERTY "hoodie.datasource.write.payload.class"

/* Each takes its property's value, or NULL. */

/* Whether a key is unique only within its partition. */
bool tarn_index_is_per_partition(const char *index);
/* Whether ordering values count only within a commit, so that a later commit always wins. */
bool tarn_payload_overwrites(const char *payload);
