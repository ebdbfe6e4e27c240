/* The settings of one table, gathered from every rule that matches it. */
#pragma once

#include <jansson.h>

#include "ingest/settings.h"

typedef struct tarn_rules {
    tarn_buf key_names;               /* Each with a NUL after it. Empty leaves the key to the source. */
    char *order_by;                   /* May be NULL. */
    tarn_partition_spec partitioning; /* Unbound. */
    tarn_field columns;
    tarn_bytes sample;
    tarn_strings property_keys, property_values; /* In pairs; a later one outranks an earlier one. */
    tarn_write_mode mode;
    const char *location; /* May be NULL. */
    const tarn_derivation *derivations[TARN_MAX_DERIVATIONS];
    size_t derivation_count;
    tarn_schema_policy schema_policy;
    tarn_change_policy change_policy;
    tarn_tailoring tailoring;
    /* In pairs: the columns that these settings name, and what they are called now. */
    tarn_strings given_names, current_names;
} tarn_rules;

/* Whether --include and --exclude let the table through. */
bool tarn_rules_select(const tarn_ingest_settings *settings, const char *table);
/* `rules` borrows from `settings`. Dispose of it after a failure too. */
TARN_NODISCARD tarn_status tarn_rules_init(tarn_rules *rules, const tarn_ingest_settings *settings,
                                           const char *table, tarn_error *err);
void tarn_rules_dispose(tarn_rules *rules);
/* The value that --set gives the property, or NULL. */
const char *tarn_rules_property(const tarn_rules *rules, const char *key);
/* What the column that a rule names is called now. */
const char *tarn_rules_current_name(const tarn_rules *rules, const char *given);
/* Lets the columns that the rules name follow renames, which take effect at once. */
TARN_NODISCARD bool tarn_rules_rename(tarn_rules *rules, const tarn_strings *old_names,
                                      const tarn_strings *new_names);
/* Those renames as an object, or NULL if memory ran out; and the way to follow them again in a later run. */
json_t *tarn_rules_renames(const tarn_rules *rules);
TARN_NODISCARD bool tarn_rules_recall_renames(tarn_rules *rules, json_t *renames);
