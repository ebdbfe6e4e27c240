/* Changes to what a table says of itself, which leave its files as they are. */
#pragma once

#include "base/strings.h"
#include "model/partition.h"

typedef struct tarn_sort_field {
    tarn_transform transform;
    int32_t source_id;
    bool descending, nulls_first;
} tarn_sort_field;

/* A zeroed order is unsorted. */
typedef struct tarn_sort_order {
    tarn_sort_field *fields;
    size_t count;
} tarn_sort_order;

/* A version, by the name of a tag or a branch, or by its id, or as the newest at a time. */
typedef struct tarn_version {
    bool by_time;
    int64_t id_or_ms;
    const char *ref; /* Borrowed. If it is NULL, the other two count. */
} tarn_version;

typedef struct tarn_table_definition {
    const tarn_schema *schema;
    const tarn_partition_spec *spec; /* Bound. */
} tarn_table_definition;

/* Of a tag or a branch. */
typedef struct tarn_ref_change {
    const char *name;
    bool is_branch;
    bool drops, creates, replaces; /* What it may do. */
    bool is_optional;              /* Where it may not, it does nothing, rather than fail. */
    bool has_version;              /* If not, the ref gets the current one. */
    int64_t version;
    int64_t max_ref_age_ms, min_versions, max_version_age_ms; /* 0 leaves one as it is. */
} tarn_ref_change;

typedef enum tarn_amendment_kind {
    /* Fields keep their ids, and stored files must be valid under the new schema. */
    TARN_AMEND_SCHEMA,
    /* The fields to keep, then new ones with the id 0. A new one with an empty name gets the usual one. */
    TARN_AMEND_SPEC,
    TARN_AMEND_ORDER,
    TARN_AMEND_UNSET,
    TARN_AMEND_REF,
    /* These two make a version the current one, with the state file that it goes with. The first takes only
     * an ancestor, and by time the newest one from before it. */
    TARN_AMEND_ROLL_BACK,
    TARN_AMEND_CURRENT,
    /* Starts the table afresh, with no rows. It keeps its history and properties. */
    TARN_AMEND_REPLACE,
} tarn_amendment_kind;

/* All is borrowed for the call. */
typedef struct tarn_amendment {
    tarn_amendment_kind kind;
    union {
        const tarn_schema *schema;
        const tarn_partition_spec *spec;
        tarn_sort_order order;
        const char *property;
        tarn_ref_change ref;
        tarn_version version;
        tarn_table_definition definition;
    };
} tarn_amendment;

typedef struct tarn_description {
    const char *format;        /* Its name. */
    const char *location;      /* Borrowed, as a property is. */
    int64_t version;           /* The current one, or -1. */
    tarn_strings keys, values; /* The properties, in pairs, with those that the format makes up. */
} tarn_description;

void tarn_description_dispose(tarn_description *description);
/* False if memory ran out. */
TARN_NODISCARD bool tarn_description_add(tarn_description *description, const char *key, const char *value);
/* Appends the names down to the field with that id, with dots between them. False if there is none. */
bool tarn_field_path(const tarn_field *root, int32_t id, tarn_buf *out);
