/* The table that `--into` gives a source table. */
#pragma once

#include "ingest/settings.h"

/* Replaces the source's name by its table's. `*is_shared` tells whether other sources may go there too.
 * TARN_MISUSE if the settings contradict each other. */
TARN_NODISCARD tarn_status tarn_find_target(const tarn_ingest_settings *settings, tarn_table_name *name,
                                            bool *is_shared, tarn_error *err);
/* Whether the rule's glob matches the table, or its `into` leads there. */
bool tarn_rule_concerns(const tarn_table_rule *rule, const char *table);
