/* What a table's settings do to its events before they are decoded: columns that are left out, hashed or
 * added, and deletes that become rows. */
#pragma once

#include "base/strings.h"
#include "model/schema.h"

typedef enum tarn_metadata {
    TARN_METADATA_OP,
    TARN_METADATA_DATABASE,
    TARN_METADATA_TABLE,
    TARN_METADATA_TOPIC,
    TARN_METADATA_PARTITION,
    TARN_METADATA_OFFSET,
    TARN_METADATA_ROW,
    TARN_METADATA_TIMESTAMP,
    TARN_METADATA_DELETED, /* Only soft deletes ask for it. */
    TARN_METADATA_COUNT,
} tarn_metadata;

typedef struct tarn_metadata_column {
    const char *name; /* An underscore, and the word that asks for it. */
    tarn_kind kind;
} tarn_metadata_column;

extern const tarn_metadata_column tarn_metadata_columns[TARN_METADATA_COUNT];

typedef enum tarn_delete_policy {
    TARN_DELETES_AS_CHANGES, /* The change policy decides. */
    TARN_DELETES_MARK,
    TARN_DELETES_APPEND,
} tarn_delete_policy;

/* A zeroed one changes nothing. */
typedef struct tarn_tailoring {
    tarn_strings omitted, hashed;
    const char *hash_secret; /* May be NULL. */
    unsigned metadata;       /* A bit for each tarn_metadata. */
    tarn_delete_policy deletes;
} tarn_tailoring;

static inline bool tarn_tailoring_is_needed(const tarn_tailoring *tailoring)
{
    return (tailoring->omitted.count | tailoring->hashed.count | tailoring->metadata) != 0;
}

/* Whether one of `names` stands for the same column as `name`. */
bool tarn_names_include(const tarn_strings *names, tarn_bytes name);
/* Fails if a hidden column would be stored as it is under its new name. */
TARN_NODISCARD tarn_status tarn_tailoring_check_rename(const tarn_tailoring *tailoring, const char *old_name,
                                                       const char *new_name, tarn_error *err);

static inline void tarn_tailoring_dispose(tarn_tailoring *tailoring)
{
    tarn_strings_dispose(&tailoring->omitted);
    tarn_strings_dispose(&tailoring->hashed);
}
