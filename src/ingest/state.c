#include "ingest/state.h"

#include <stdio.h>

#include "base/runtime.h"
#include "table/document.h"

static const char *const typing_names[] = {
    [TARN_DECLARED] = "declared", [TARN_INFERRED] = "inferred", [TARN_PLACEHOLDER] = "placeholder"};

tarn_id_text tarn_id_text_of(int32_t id)
{
    tarn_id_text out;
    snprintf(out.text, sizeof out.text, "%d", id);
    return out;
}

void tarn_state_dispose(tarn_state *state)
{
    tarn_positions_dispose(&state->positions);
    json_decref(state->typings);
    json_decref(state->types);
    json_decref(state->renames);
    json_decref(state->names);
    json_decref(state->key_ids);
    json_decref(state->history);
    json_decref(state->feeding);
    json_decref(state->departures);
    json_decref(state->log_places);
    tarn_graves_dispose(&state->graves);
    *state = (tarn_state){0};
}

tarn_status tarn_state_explain_missing(tarn_table *table, const char *uri, const char *content,
                                       tarn_error *err)
{
    const char *name = NULL;
    tarn_state_name before = {0};
    tarn_status rc = tarn_table_state(table, &name, err);
    snprintf(before.text, sizeof before.text, "%s", rc == TARN_OK && name ? name : "");
    if (rc == TARN_OK)
        rc = tarn_table_refresh(table, &(bool){false}, err);
    if (rc == TARN_OK)
        rc = tarn_table_state(table, &name, err);
    if (rc == TARN_CONFLICT ||
        (rc == TARN_OK && name && strncmp(name, before.text, sizeof before.text - 1) != 0))
        return tarn_fail(err, TARN_CONFLICT, "other writers have moved on from %s", uri);
    return tarn_fail(err, TARN_CORRUPT, "%s is missing, and only it tells %s", uri, content);
}

tarn_status tarn_state_load(tarn_table *table, tarn_state *out, tarn_error *err)
{
    const char *name = NULL;
    json_t *stored = NULL;

    *out = (tarn_state){0};
    tarn_status rc = tarn_table_state(table, &name, err);
    if (rc != TARN_OK || !name)
        return rc;
    char *uri = tarn_sprintf("%s/%s", table->state_folder, name);
    rc = uri ? tarn_document_read(table->storage, uri, &stored, err) : tarn_nomem(err);
    if (uri && rc == TARN_NOT_FOUND)
        rc = tarn_state_explain_missing(table, uri, "which messages the table holds", err);
    if (rc == TARN_OK &&
        (tarn_positions_from_json(json_object_get(stored, "positions"), &out->positions, err) != TARN_OK ||
         tarn_graves_from_json(json_object_get(stored, "deletes"), &out->graves, err) != TARN_OK))
        rc = tarn_wrap(err, "read %s", uri);
    out->typings = json_incref(json_object_get(stored, "typings"));
    out->types = json_incref(json_object_get(stored, "types"));
    out->renames = json_incref(json_object_get(stored, "renames"));
    out->names = json_incref(json_object_get(stored, "names"));
    out->key_ids = json_incref(json_object_get(stored, "key-ids"));
    out->history = json_incref(json_object_get(stored, "history"));
    out->feeding = json_incref(json_object_get(stored, "feeding"));
    out->departures = json_incref(json_object_get(stored, "departures"));
    out->log_places = json_incref(json_object_get(stored, "log-places"));
    out->has_key = json_is_true(json_object_get(stored, "has-key"));
    out->has_order = json_is_true(json_object_get(stored, "has-order"));
    json_decref(stored);
    tarn_free(uri);
    return rc;
}

static bool list_names(const tarn_field *field, json_t *out)
{
    json_t *names = json_pack("[s]", field->name);
    bool ok = json_object_set_new(out, tarn_id_text_of(field->id).text, names) == 0;
    for (size_t i = 0; ok && i < field->aliases.count; i++)
        ok = json_array_append_new(names, json_string(field->aliases.items[i])) == 0;
    return ok;
}

static bool list_typing(const tarn_field *field, tarn_state *out)
{
    const char *typing = typing_names[field->typing];
    tarn_id_text id = tarn_id_text_of(field->id);
    return !typing ||
           (json_object_set_new(out->typings, id.text, json_string(typing)) == 0 &&
            json_object_set_new(out->types, id.text, json_string(tarn_type_name(field->type).text)) == 0);
}

static bool list_fields(const tarn_field *parent, tarn_state *out)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const tarn_field *field = &parent->children[i];
        if (!list_typing(field, out) || !list_names(field, out->names) || !list_fields(field, out))
            return false;
    }
    return true;
}

tarn_status tarn_state_derive(const tarn_state *state, const tarn_shape *shape, const tarn_rules *rules,
                              tarn_state *out, tarn_error *err)
{
    *out = (tarn_state){.typings = json_object(),
                        .types = json_object(),
                        .renames = tarn_rules_renames(rules),
                        .names = json_object(),
                        .has_key = shape->identity.key_count > 0,
                        .has_order = shape->identity.order_id != 0};
    bool ok = out->typings && out->types && out->renames && out->names &&
              list_fields(&shape->schema.root, out) && tarn_graves_copy(&state->graves, &out->graves) &&
              tarn_positions_add_all(&out->positions, &state->positions);
    return tarn_allocated(ok, err);
}

static bool restore_aliases(const tarn_state *state, const tarn_field *parent, tarn_field *field)
{
    const json_t *names = json_object_get(state->names, tarn_id_text_of(field->id).text);
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        ok = !name || tarn_field_child(parent, tarn_bytes_of(name)) ||
             tarn_strings_add(&field->aliases, tarn_bytes_of(name));
    }
    return ok;
}

/* A type that someone has altered since is no longer a guess. From long to double is the step that inference
 * itself takes, as in another copy of the pipeline. */
static tarn_typing stored_typing(const tarn_state *state, const tarn_field *field)
{
    tarn_id_text id = tarn_id_text_of(field->id);
    const char *name = json_string_value(json_object_get(state->typings, id.text));
    const char *type = json_string_value(json_object_get(state->types, id.text));
    bool was_altered = type && strcmp(type, tarn_type_name(field->type).text) != 0 &&
                       !(field->type.kind == TARN_DOUBLE && strcmp(type, "long") == 0);
    for (tarn_typing typing = TARN_DECLARED; name && typing <= TARN_PLACEHOLDER; typing++)
        if (strcmp(name, typing_names[typing]) == 0 && (typing == TARN_DECLARED || !was_altered))
            return typing;
    return TARN_TYPED;
}

bool tarn_state_restore_fields(const tarn_state *state, tarn_field *root)
{
    for (size_t i = 0; i < root->child_count; i++) {
        tarn_field *field = &root->children[i];
        field->typing = stored_typing(state, field);
        if (!restore_aliases(state, root, field) || !tarn_state_restore_fields(state, field))
            return false;
    }
    return true;
}

tarn_status tarn_state_store(const tarn_state *state, const tarn_table *table, tarn_state_name *out,
                             tarn_error *err)
{
    char uuid[TARN_UUID_TEXT_SIZE];
    tarn_random_uuid(uuid);
    snprintf(out->text, sizeof out->text, "state-%s.json", uuid);
    char *uri = tarn_sprintf("%s/%s", table->state_folder, out->text);
    if (!uri)
        return tarn_nomem(err);
    json_t *object =
        json_pack("{s:o, s:O, s:O, s:O, s:O, s:O*, s:b, s:b, s:o, s:O*, s:O*, s:O*, s:O*}", "positions",
                  tarn_positions_to_json(&state->positions), "typings", state->typings, "types", state->types,
                  "renames", state->renames, "names", state->names, "key-ids", state->key_ids, "has-key",
                  state->has_key, "has-order", state->has_order, "deletes",
                  tarn_graves_to_json(&state->graves), "history", state->history, "feeding", state->feeding,
                  "departures", state->departures, "log-places", state->log_places);
    tarn_status rc = tarn_document_write(table->storage, uri, object, err);
    tarn_free(uri);
    return rc;
}

void tarn_state_discard(const tarn_table *table, const char *name)
{
    char *uri = tarn_sprintf("%s/%s", table->state_folder, name);
    if (uri)
        tarn_storage_discard(table->storage, uri);
    tarn_free(uri);
}
