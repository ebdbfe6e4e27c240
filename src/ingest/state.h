/* What a table's rows cannot tell: how far each source has been taken, how each field got its type, and which
 * deletes are remembered. Each commit names its own state file, which is never changed. A zeroed tarn_state
 * is that of a table that tarn has not written. */
#pragma once

#include "ingest/graves.h"
#include "ingest/positions.h"
#include "ingest/rules.h"

typedef struct tarn_state {
    tarn_positions positions;
    json_t *typings; /* From a field's id to "declared", "inferred" or "placeholder". May be NULL. */
    json_t *types;   /* From those ids to the names of the types that they then had. May be NULL. */
    json_t *renames; /* From a column's name in the flags to its name now. May be NULL. */
    json_t *names; /* From a field's id to the names that it has had while the source fed it. May be NULL. */
    json_t *key_ids;                           /* From each name of a key column to its id. May be NULL. */
    json_t *history;                           /* See tarn_history. May be NULL. */
    json_t *feeding, *departures, *log_places; /* See heirs.h. Each may be NULL. */
    bool has_key, has_order;
    tarn_graves graves;
} tarn_state;

/* A field's id as a key of those objects. */
typedef struct tarn_id_text {
    char text[12];
} tarn_id_text;

tarn_id_text tarn_id_text_of(int32_t id);

typedef struct tarn_state_name {
    char text[64];
} tarn_state_name;

void tarn_state_dispose(tarn_state *state);
/* With this and the next, dispose of `out` after a failure too. */
TARN_NODISCARD tarn_status tarn_state_load(tarn_table *table, tarn_state *out, tarn_error *err);
/* The failure for a file of the state's that is gone. TARN_CONFLICT if other writers may have cleaned it away
 * since the handle came to its version. */
tarn_status tarn_state_explain_missing(tarn_table *table, const char *uri, const char *content,
                                       tarn_error *err);
/* A copy of `state`'s positions and deletes, with the rest from `shape` and `rules`. */
TARN_NODISCARD tarn_status tarn_state_derive(const tarn_state *state, const tarn_shape *shape,
                                             const tarn_rules *rules, tarn_state *out, tarn_error *err);
/* Gives the fields below `root` their typings, and as aliases the names that others have taken from them. */
TARN_NODISCARD bool tarn_state_restore_fields(const tarn_state *state, tarn_field *root);

/* Writes a new file, for a commit to name. */
TARN_NODISCARD tarn_status tarn_state_store(const tarn_state *state, const tarn_table *table,
                                            tarn_state_name *out, tarn_error *err);
/* Removes a file in the table's state folder that no commit names. */
void tarn_state_discard(const tarn_table *table, const char *name);
