/* Opening a sink, and buffering its rows. */
#include "ingest/sink.h"

#include "base/runtime.h"
#include "ingest/outside.h"
#include "ingest/receipt.h"
#include "ingest/sink_keys.h"
#include "ingest/tap.h"
#include "model/number.h"
#include "table/key_rules.h"

#define REMEMBER_PROPERTY "tarn.remember-deletes-ms"

enum {
    DEFAULT_REMEMBER_MS = 7 * 24 * 3600 * 1000
};

tarn_status tarn_sink_copy_schema(tarn_sink *sink, const tarn_state *state, tarn_error *err)
{
    tarn_schema_dispose(&sink->shape.schema);
    tarn_map_dispose(&sink->layouts);
    sink->is_ready = false;
    sink->generation++;
    if (!tarn_schema_copy(&sink->table->schema, &sink->shape.schema) ||
        !tarn_state_restore_fields(state, &sink->shape.schema.root))
        return tarn_nomem(err);
    sink->null_row_bytes = tarn_field_null_bytes(&sink->shape.schema.root);
    return TARN_OK;
}

static const char *setting(const tarn_sink *sink, const char *key)
{
    const char *given = tarn_rules_property(&sink->rules, key);
    return given || !sink->table ? given : tarn_table_property(sink->table, key);
}

/* An Iceberg table that was migrated from Hudi may still carry such properties, and they mean nothing there.
 */
static const char *key_rule(const tarn_sink *sink, const char *key)
{
    return tarn_sink_is_iceberg(sink) ? NULL : setting(sink, key);
}

static tarn_status read_settings(tarn_sink *sink, tarn_error *err)
{
    const char *origin = setting(sink, "tarn.origin"), *remember = setting(sink, REMEMBER_PROPERTY);
    sink->hashes_keys = tarn_index_hashes_keys(key_rule(sink, TARN_INDEX_PROPERTY));
    sink->has_keys_per_partition = tarn_index_is_per_partition(key_rule(sink, TARN_INDEX_PROPERTY));
    sink->later_commit_wins = tarn_payload_overwrites(key_rule(sink, TARN_PAYLOAD_PROPERTY));
    sink->remember_ms = DEFAULT_REMEMBER_MS;
    if (remember &&
        (!tarn_parse_integer(tarn_bytes_of(remember), &sink->remember_ms) || sink->remember_ms < 0))
        return tarn_fail(err, TARN_MISUSE, REMEMBER_PROPERTY " is \"%.80s\", not a number of milliseconds",
                         remember);
    const char *images = setting(sink, TARN_ROW_IMAGES_PROPERTY);
    if (images && strcmp(images, "full") != 0 && strcmp(images, "partial") != 0)
        return tarn_fail(err, TARN_MISUSE, TARN_ROW_IMAGES_PROPERTY " is \"%.80s\", not full or partial",
                         images);
    sink->heirs.images = !images            ? TARN_IMAGES_UNKNOWN
                         : images[0] == 'f' ? TARN_IMAGES_FULL
                                            : TARN_IMAGES_PARTIAL;
    const char *upkeep = setting(sink, TARN_UPKEEP_PROPERTY);
    if (upkeep && strcmp(upkeep, "true") != 0 && strcmp(upkeep, "false") != 0)
        return tarn_fail(err, TARN_MISUSE, TARN_UPKEEP_PROPERTY " is \"%.80s\", not true or false", upkeep);
    return tarn_allocated(!origin || (sink->origin = tarn_strdup(origin)), err);
}

static tarn_status note_removal(tarn_sink *sink, tarn_error *err)
{
    sink->stub.has_existed = false;
    sink->stub.removed_ms = tarn_now_ms();
    return tarn_stub_store(&sink->stub, sink->run->warehouse, sink->name.text, err);
}

/* A table with no state is not the one that tarn fed: that was dropped or replaced. */
static tarn_status check_for_successor(tarn_sink *sink, tarn_error *err)
{
    const char *state = NULL;
    tarn_status rc = tarn_table_state(sink->table, &state, err);
    return rc == TARN_OK && !state && sink->stub.has_existed ? note_removal(sink, err) : rc;
}

static tarn_status start_without_table(tarn_sink *sink, tarn_error *err)
{
    sink->table = NULL;
    if (sink->stub.has_existed)
        return note_removal(sink, err);
    return tarn_allocated(tarn_positions_add_all(&sink->state.positions, &sink->stub.positions), err);
}

static tarn_status open_table(tarn_sink *sink, tarn_error *err)
{
    tarn_status rc = tarn_stub_load(&sink->stub, sink->run->warehouse, sink->name.text, err);
    if (rc == TARN_OK)
        rc = tarn_format_open(sink->run->warehouse->format, &sink->name, sink->rules.mode, &sink->table, err);
    if (rc == TARN_NOT_FOUND)
        return start_without_table(sink, err);
    if (rc == TARN_OK)
        rc = tarn_state_load(sink->table, &sink->state, err);
    if (rc == TARN_OK)
        rc = tarn_receipt_load(sink->table, &sink->state.positions, &sink->replayed, err);
    if (rc == TARN_OK)
        rc = tarn_sink_check_rollback(sink, err);
    if (rc == TARN_OK)
        rc = check_for_successor(sink, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_rules_recall_renames(&sink->rules, sink->state.renames) &&
                                (!json_is_object(sink->state.key_ids) ||
                                 json_object_update(sink->key_ids, sink->state.key_ids) == 0),
                            err);
    if (rc == TARN_OK && json_is_object(sink->state.feeding))
        rc = tarn_allocated((sink->heirs.feeding = json_copy(sink->state.feeding)) != NULL, err);
    if (rc == TARN_OK && (sink->heirs.repeats.is_watching = json_is_object(sink->state.log_places)))
        rc = tarn_allocated((sink->heirs.repeats.stored = json_copy(sink->state.log_places)) != NULL, err);
    return rc == TARN_OK ? tarn_sink_copy_schema(sink, &sink->state, err) : rc;
}

tarn_status tarn_sink_new(const tarn_run *run, const tarn_table_name *name, tarn_sink **out, tarn_error *err)
{
    tarn_sink *sink = tarn_alloc(1, sizeof *sink);
    if (!sink)
        return tarn_nomem(err);
    *sink =
        (tarn_sink){.run = run, .name = *name, .shape.schema = TARN_EMPTY_SCHEMA, .key_ids = json_object()};
    tarn_status rc =
        sink->key_ids ? tarn_rules_init(&sink->rules, run->settings, name->text, err) : tarn_nomem(err);
    sink->name.location = sink->rules.location;
    if (rc == TARN_OK)
        rc = open_table(sink, err);
    if (rc == TARN_OK)
        rc = read_settings(sink, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_history_init(&sink->history, sink->state.history), err);
    if (rc == TARN_OK && run->tap)
        rc = run->tap->open(run->tap, sink, err);
    if (rc != TARN_OK) {
        tarn_sink_free(sink);
        return rc;
    }
    *out = sink;
    return TARN_OK;
}

void tarn_sink_free(tarn_sink *sink)
{
    if (!sink)
        return;
    tarn_letter_list_dispose(&sink->replayed);
    tarn_batches_dispose(&sink->buffered);
    tarn_upserts_dispose(&sink->upserts);
    tarn_heirs_dispose(&sink->heirs);
    tarn_free(sink->cache_trouble);
    tarn_strings_dispose(&sink->reasons);
    tarn_map_dispose(&sink->refusals);
    tarn_map_dispose(&sink->layouts);
    tarn_buf_dispose(&sink->key_names);
    json_decref(sink->key_ids);
    tarn_free(sink->origin);
    tarn_schema_dispose(&sink->shape.schema);
    tarn_cursors_dispose(&sink->cursors);
    tarn_history_dispose(&sink->history);
    tarn_stub_dispose(&sink->stub);
    tarn_state_dispose(&sink->state);
    tarn_table_free(sink->table);
    tarn_rules_dispose(&sink->rules);
    tarn_free(sink);
}

void tarn_sink_advance(tarn_sink *sink, uint32_t stream)
{
    sink->has_changes = sink->cursors.items[stream].has_advanced = true;
}

tarn_status tarn_sink_apply(tarn_sink *sink, tarn_changes *changes, tarn_error *err)
{
    const uint32_t *streams = (const void *)changes->streams.data;
    tarn_status rc = TARN_OK;

    for (size_t i = 0; i < changes->streams.size / sizeof *streams; i++)
        tarn_sink_advance(sink, streams[i]);
    if (TARN_UNLIKELY(changes->links.size + changes->places.size > 0))
        rc = tarn_heirs_apply(sink, changes, err);
    else if (changes->list.size > 0)
        rc = tarn_sink_apply_keys(sink, changes, err);
    return rc == TARN_OK && changes->rows.length > 0 ? tarn_batches_add(&sink->buffered, &changes->rows, err)
                                                     : rc;
}

tarn_status tarn_sink_truncate(tarn_sink *sink, tarn_error *err)
{
    if (!sink->table)
        return TARN_OK;
    tarn_batches_dispose(&sink->buffered);
    tarn_upserts_clear(&sink->upserts);
    tarn_heirs_clear(&sink->heirs);
    sink->was_truncated = true;
    return tarn_table_truncate(sink->table, err);
}

/* Leaves out of `slices` the rows that later changes have replaced, with `rows` as the room for the lists. */
static void leave_out_replaced(const tarn_ref *refs, tarn_slice *slices, size_t count, uint32_t *rows)
{
    for (size_t i = 0; i < count; i++) {
        size_t length = slices[i].count, kept = 0;
        for (size_t row = 0; row < length; row++)
            if (*refs++)
                rows[kept++] = (uint32_t)row;
        if (kept < length)
            slices[i] = (tarn_slice){slices[i].batch, rows, 0, kept};
        rows += kept;
    }
}

static tarn_status write_buffered(tarn_sink *sink, bool stows, tarn_error *err)
{
    if (tarn_sink_resolve_keys(sink, err) != TARN_OK || tarn_heirs_settle(sink, stows, err) != TARN_OK)
        return tarn_error_status(err);
    if (sink->buffered.count == 0)
        return TARN_OK;
    if (tarn_batches_prepare(&sink->buffered, sink->table, err) != TARN_OK)
        return tarn_error_status(err);
    size_t keyed_rows = sink->upserts.buffered_count;
    tarn_slice *slices = tarn_alloc(sink->buffered.count, sizeof *slices);
    uint32_t *rows = tarn_alloc(keyed_rows, sizeof *rows);
    tarn_locator *locators = tarn_alloc(keyed_rows, sizeof *locators);
    tarn_status rc = tarn_allocated(slices && rows && locators, err);

    for (size_t i = 0; rc == TARN_OK && i < sink->buffered.count; i++)
        slices[i] = tarn_slice_all(&sink->buffered.items[i]);
    if (rc == TARN_OK && keyed_rows > 0)
        leave_out_replaced(sink->upserts.buffered, slices, sink->buffered.count, rows);
    if (rc == TARN_OK)
        rc = (stows ? tarn_table_stow : tarn_table_write)(sink->table, slices, sink->buffered.count,
                                                          keyed_rows > 0 ? locators : NULL, err);
    if (rc == TARN_OK)
        tarn_upserts_written(&sink->upserts, locators);
    tarn_batches_dispose(&sink->buffered);
    tarn_free(slices);
    tarn_free(rows);
    tarn_free(locators);
    return rc;
}

tarn_status tarn_sink_flush(tarn_sink *sink, tarn_error *err)
{
    return write_buffered(sink, false, err);
}

tarn_status tarn_sink_stow(tarn_sink *sink, tarn_error *err)
{
    return write_buffered(sink, true, err);
}
