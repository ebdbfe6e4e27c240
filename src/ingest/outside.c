#include "ingest/outside.h"

#include "base/utf8.h"
#include "ingest/sink_keys.h"

tarn_status tarn_sink_move_on(tarn_sink *sink, tarn_error *err)
{
    tarn_state ours = {0};
    tarn_status rc = tarn_sink_flush(sink, err);
    if (rc == TARN_OK)
        rc = tarn_state_derive(&sink->state, &sink->shape, &sink->rules, &ours, err);
    if (rc == TARN_OK)
        rc = tarn_sink_catch_up(sink, &ours, err);
    tarn_state_dispose(&ours);
    return rc;
}

tarn_status tarn_sink_follow(tarn_sink *sink, tarn_error *err)
{
    bool was_altered = false;
    tarn_status rc = sink->table ? tarn_table_was_altered(sink->table, &was_altered, err) : TARN_OK;
    return rc == TARN_OK && was_altered ? tarn_sink_move_on(sink, err) : rc;
}

static bool is_retyped(const tarn_field *before, const tarn_field *root)
{
    for (size_t i = 0; i < before->child_count; i++) {
        const tarn_field *old = &before->children[i], *field = tarn_field_find(root, old->id);
        if (field && (!tarn_type_promotes(old->type, field->type) || is_retyped(old, field)))
            return true;
    }
    return false;
}

tarn_status tarn_sink_take_schema(tarn_sink *sink, const tarn_state *state, tarn_error *err)
{
    tarn_buf before = {0}, after = {0};
    /* Read again, a message whose value no longer fits is rejected, as in any other run. */
    if (sink->has_changes && sink->run->can_rewind &&
        is_retyped(&sink->shape.schema.root, &sink->table->schema.root))
        return tarn_fail(err, TARN_CONFLICT, "another writer has changed a column's type");
    tarn_shape_signature(&sink->shape, &before);
    tarn_status rc = tarn_sink_copy_schema(sink, state, err);
    tarn_shape_signature(&sink->shape, &after);
    bool keeps_key = tarn_bytes_equal(tarn_buf_bytes(&before), tarn_buf_bytes(&after));
    if (rc == TARN_OK)
        rc = tarn_allocated(!before.failed && !after.failed, err);
    tarn_buf_dispose(&before);
    tarn_buf_dispose(&after);
    if (rc != TARN_OK || keeps_key)
        return rc;
    if (sink->has_changes)
        return tarn_fail(err, TARN_CONFLICT,
                         "another writer has dropped or retyped a column of the key, or the ordering column");
    /* The next row binds the key anew. */
    tarn_upserts_dispose(&sink->upserts);
    sink->knows_keys = false;
    sink->shape.identity = (tarn_identity){0};
    return TARN_OK;
}

/* Rows with ids that another writer gives out meanwhile must be read again, and a pipe's cannot be. So there
 * the schema is committed at once, where the format can do that. */
tarn_status tarn_sink_claim_schema(tarn_sink *sink, bool *is_stale, tarn_error *err)
{
    if (sink->run->can_rewind || !sink->table->exists)
        return TARN_OK;
    tarn_status rc = tarn_table_commit_metadata(sink->table, err);
    if (rc != TARN_CONFLICT || !is_stale)
        return rc == TARN_CONFLICT || rc == TARN_UNSUPPORTED ? TARN_OK : rc;
    *is_stale = true;
    rc = tarn_table_alter(sink->table, &sink->shape.schema, err);
    return rc == TARN_OK ? tarn_sink_move_on(sink, err) : rc;
}

typedef struct null_search {
    int32_t id;
    bool found;
} null_search;

static tarn_status look_for_null(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                                 tarn_error *err)
{
    null_search *search = context;
    const tarn_column *column = tarn_column_find(rows.batch, search->id);
    (void)locators;
    (void)err;
    for (size_t i = 0; !search->found && i < rows.count; i++)
        search->found = !column || tarn_column_is_null(column, tarn_slice_row(&rows, i));
    *stop = search->found;
    return TARN_OK;
}

static tarn_status check_filled(tarn_sink *sink, const tarn_shape *shape, int32_t id, const char *name,
                                tarn_error *err)
{
    null_search search = {id, false};
    tarn_field columns;
    if (tarn_sink_resolve_keys(sink, err) != TARN_OK)
        return tarn_error_status(err);
    if (!tarn_field_project(&shape->schema.root, &id, 1, &columns))
        return tarn_nomem(err);
    tarn_status rc = tarn_table_scan(
        sink->table, &(tarn_scan){.columns = &columns, .visit = look_for_null, .context = &search}, err);
    tarn_field_dispose(&columns);
    if (rc != TARN_OK || !search.found)
        return rc;
    return tarn_fail(
        err, TARN_MISUSE,
        "its key column %s was dropped or replaced, so changes cannot find the stored rows; give another "
        "--key, or add the column and give every row its value with tarn sql",
        name);
}

tarn_status tarn_sink_check_key(tarn_sink *sink, const tarn_shape *shape, tarn_bytes key_names,
                                tarn_error *err)
{
    const char *name = (const char *)key_names.data;
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < shape->identity.key_count; i++, name += strlen(name) + 1) {
        int32_t id = shape->identity.key_ids[i];
        const json_t *known = json_object_get(sink->key_ids, name);
        /* Earlier versions of tarn stored no ids. */
        bool is_unrecorded = sink->state.has_key && !sink->state.key_ids;
        if (known ? json_integer_value(known) != id
                  : is_unrecorded && !tarn_field_find(&sink->shape.schema.root, id))
            rc = check_filled(sink, shape, id, name, err);
        else if (!known && sink->table && !tarn_field_find(&sink->shape.schema.root, id))
            tarn_warn(
                &sink->run->warnings,
                "%s: the key has the new column %s, which stored rows lack, so changes will not replace "
                "them; load the table afresh",
                sink->name.text, name);
        if (rc == TARN_OK && tarn_utf8_valid(tarn_bytes_of(name)))
            rc = tarn_allocated(json_object_set_new(sink->key_ids, name, json_integer(id)) == 0, err);
    }
    return rc;
}

tarn_status tarn_sink_check_rollback(tarn_sink *sink, tarn_error *err)
{
    const char *rolled_back_to = tarn_table_property(sink->table, TARN_ROLLBACK_PROPERTY), *state = NULL;
    const tarn_positions *mark = sink->run->mark;
    tarn_status rc = rolled_back_to ? tarn_table_state(sink->table, &state, err) : TARN_OK;
    if (rc != TARN_OK || !rolled_back_to || strcmp(rolled_back_to, state ? state : "") != 0)
        return rc;
    for (size_t i = 0; i < mark->count; i++) {
        const tarn_position *own =
            tarn_positions_find(&sink->state.positions, mark->items[i].source_id, mark->items[i].partition);
        if ((own ? own->offset : 0) < mark->items[i].offset)
            return tarn_fail(
                err, TARN_MISUSE,
                "it was rolled back, and this pipeline is past the messages that it has lost; give a new "
                "--group to take them again, or go on without them after tarn sql \"ALTER TABLE %s UNSET "
                "TBLPROPERTIES ('" TARN_ROLLBACK_PROPERTY "')\"",
                sink->name.text);
    }
    return TARN_OK;
}
