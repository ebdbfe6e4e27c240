/* The table properties that change which row an upsert replaces. They count only in Hudi tables. */
#pragma once

#include "base/core.h"

#define TARN_INDEX_PROPERTY "hoodie.index.type"
#define TARN_PAYLOAD_PROPERTY "hoodie.datasource.write.payload.class"
#define TARN_NULL_PARTITION "__HIVE_DEFAULT_PARTITION__"

/* Each takes its property's value, or NULL. */

/* Whether a key is unique only within its partition. */
bool tarn_index_is_per_partition(const char *index);
/* Whether a row's place follows from the text of its key. */
bool tarn_index_hashes_keys(const char *index);
/* Whether ordering values count only within a commit, so that a later commit always wins. */
bool tarn_payload_overwrites(const char *payload);
