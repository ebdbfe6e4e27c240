/* What the tables must hold once the whole stream is in. It knows nothing of commits or copies. */
#pragma once

#include <jansson.h>

#include "base/core.h"

/* From each table's name to an object, from each row's name to the row without its nulls. */
const json_t *sim_model(void);

void sim_model_begin(void);
void sim_model_end(void);

/* These take over `row`. With `is_ordered` the greater "v" wins, even if that was a delete's. */
void sim_model_append(const char *table, json_t *row);
void sim_model_upsert(const char *table, json_t *row, bool is_ordered);
void sim_model_delete(const char *table, json_t *row, bool is_ordered);
void sim_model_truncate(const char *table);
/* The row with that "id", or NULL. */
json_t *sim_model_find(const char *table, int64_t id);
