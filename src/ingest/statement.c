#include "ingest/statement.h"

#include "base/hash.h"
#include "base/utf8.h"
#include "event/stamp.h"
#include "ingest/admit.h"
#include "ingest/alter.h"
#include "ingest/hiding.h"
#include "ingest/inherit.h"
#include "ingest/tap.h"

typedef struct reading {
    tarn_router *router;
    const tarn_event *event;
    const tarn_message *message;
    const tarn_ddl *ddl;
    const tarn_sink **reshaped;
    uint64_t identity; /* Of the step at hand, or 0 if nothing tells it from a like one. */
    bool was_taken, is_excluded, has_changed;
} reading;

/* A server that folds names logs a statement as it was typed, and the message has the true spelling. */
static tarn_event event_for(const reading *self, const tarn_ddl_table *table)
{
    tarn_event event = *self->event;
    tarn_bytes name = tarn_bytes_of(table->name);
    if (event.database.size == 0 && table->database)
        event.database = tarn_bytes_of(table->database);
    /* A message that was rerouted names another table than its statement does. Debezium may list several. */
    if (self->ddl->count == 1 && self->ddl->steps[0].kind != TARN_DDL_RENAME && event.table.size > 0 &&
        !memchr(event.table.data, ',', event.table.size))
        return event;
    if (table->database && !tarn_utf8_same_name(event.database, tarn_bytes_of(table->database)))
        event.database = tarn_bytes_of(table->database);
    if (!tarn_utf8_same_name(event.table, name))
        event.table = name;
    return event;
}

/* Leaves `*out` NULL if the table is not selected. */
static tarn_status open_sink(reading *self, const tarn_event *event, tarn_sink **out, tarn_error *err)
{
    tarn_buf key = {0};
    tarn_status rc = tarn_allocated(tarn_route_key(event, &key), err);
    if (rc == TARN_OK && !tarn_router_find(self->router, tarn_buf_bytes(&key)))
        rc = tarn_router_add(self->router, event, self->message, err);
    const tarn_route *route = rc == TARN_OK ? tarn_router_find(self->router, tarn_buf_bytes(&key)) : NULL;
    tarn_buf_dispose(&key);
    *out = route ? route->sink : NULL;
    self->is_excluded |= route && !route->sink && !route->refusal;
    return rc;
}

/* The same if the table has taken the message already. */
static tarn_status find_sink(reading *self, const tarn_event *event, tarn_sink **out, tarn_error *err)
{
    uint32_t stream = self->message->stream;
    tarn_status rc = open_sink(self, event, out, err);
    tarn_sink *sink = *out;
    if (rc != TARN_OK || !sink)
        return rc;
    tarn_tap *tap = sink->run->tap;
    if (!tarn_cursors_get(&sink->cursors, stream))
        rc = tarn_sink_meet_stream(sink, stream, err);
    if (rc == TARN_OK && (self->message->offset < sink->cursors.items[stream].skip_below ||
                          (tap && tap->follows && !tap->follows(tap, sink, self->message)))) {
        self->was_taken = true;
        *out = NULL;
    } else if (rc == TARN_OK) {
        rc = tarn_sink_check_origin(sink, event, err);
    }
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, "%s", sink->name.text);
}

static bool follows(const tarn_sink *sink)
{
    return sink && sink->rules.schema_policy == TARN_SCHEMA_FOLLOWS;
}

static tarn_status alter(reading *self, tarn_sink *sink, const tarn_ddl_step *step, tarn_error *err)
{
    uint64_t generation = sink->generation;
    tarn_status rc = tarn_allocated(tarn_heirs_note_columns(sink, &step->dropped, false), err);
    if (rc == TARN_OK && sink->table)
        rc = tarn_sink_alter(sink, step, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_heirs_note_columns(sink, &step->added, true), err);
    if (sink->generation != generation) {
        *self->reshaped = sink;
        self->has_changed = true;
    }
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, "%s", sink->name.text);
}

static tarn_status take_step(reading *self, tarn_sink *sink, bool *is_repeat, tarn_error *err)
{
    tarn_sink_advance(sink, self->message->stream);
    return tarn_allocated(tarn_history_see(&sink->history, self->identity, is_repeat), err);
}

static bool concerns_columns(const tarn_ddl_step *step)
{
    return step->old_names.count + step->dropped.count + step->added.count + step->texts.count +
               step->others.count >
           0;
}

/* `sink` may be NULL. */
static tarn_status check_hidden(const tarn_sink *sink, const tarn_ddl_step *step, tarn_error *err)
{
    for (size_t i = 0; sink && i < step->old_names.count; i++)
        if (tarn_tailoring_check_rename(&sink->rules.tailoring, step->old_names.items[i],
                                        step->new_names.items[i], err) != TARN_OK)
            return tarn_wrap(err, "%s", sink->name.text);
    return TARN_OK;
}

/* An ALTER of a table's copy waits for the swap. The copy's creation or removal cancels those that wait. */
static tarn_status follow_copy(reading *self, tarn_event copy, const tarn_ddl_step *step, tarn_error *err)
{
    tarn_sink *sink = NULL;
    bool is_repeat = false, alters = step->kind == TARN_DDL_ALTER;

    copy.table = tarn_ddl_original_of(copy.table);
    tarn_status rc = copy.table.size > 0 ? find_sink(self, &copy, &sink, err) : TARN_OK;
    if (rc == TARN_OK)
        rc = check_hidden(sink, step, err);
    if (rc != TARN_OK || !follows(sink) ||
        !(alters ? concerns_columns(step) : json_array_size(sink->history.pending) > 0))
        return rc;
    if ((rc = take_step(self, sink, &is_repeat, err)) != TARN_OK || is_repeat)
        return rc;
    json_t *pending = sink->history.pending;
    return tarn_allocated(
        (alters ? json_array_append_new(pending, json_stringn((const char *)step->text.data, step->text.size))
                : json_array_clear(pending)) == 0,
        err);
}

static tarn_status swap_in(reading *self, tarn_sink *sink, tarn_error *err)
{
    json_t *pending = sink->history.pending;
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < json_array_size(pending); i++) {
        const json_t *text = json_array_get(pending, i);
        tarn_ddl ddl = {0};
        rc = tarn_ddl_parse(tarn_bytes_over(json_string_value(text), json_string_length(text)), &ddl, err);
        if (rc == TARN_OK && ddl.count > 0)
            rc = alter(self, sink, &ddl.steps[0], err);
        tarn_ddl_dispose(&ddl);
    }
    json_array_clear(pending);
    return rc;
}

static tarn_status rename_table(reading *self, const tarn_ddl_step *step, tarn_error *err)
{
    tarn_event from = event_for(self, &step->table), to = event_for(self, &step->new_table);
    tarn_sink *old = NULL, *sink = NULL;
    bool is_repeat = false;

    tarn_status rc = tarn_ddl_is_discard(to.table) ? TARN_OK : find_sink(self, &to, &sink, err);
    if (rc != TARN_OK || !sink)
        return rc;
    bool is_swap = sink->table && tarn_utf8_same_name(tarn_ddl_original_of(from.table), to.table);
    if (!is_swap && (rc = open_sink(self, &from, &old, err)) == TARN_OK && old)
        rc = tarn_hiding_check_rename(old, sink, !sink->table && old->table && !old->is_shared, err);
    if (rc != TARN_OK || (rc = take_step(self, sink, &is_repeat, err)) != TARN_OK || is_repeat || old == sink)
        return rc;
    /* A copy that was made by hand and not altered is how people empty or prune a table. */
    bool is_refill = json_array_size(sink->history.pending) == 0 && tarn_bytes_starts(from.table, to.table);
    if (is_swap && !is_refill)
        return swap_in(self, sink, err);
    if (sink->table) {
        tarn_warn(
            &sink->run->warnings,
            "%s: the source has put its table %.*s in this one's place; the rows here stay, and take the "
            "later changes; if the two held different rows, load the table afresh",
            sink->name.text, TARN_SHOW(from.table));
        return TARN_OK;
    }
    if (!old || !old->table)
        return TARN_OK;
    if (old->is_shared) {
        tarn_warn(
            &sink->run->warnings,
            "%s starts empty: its rows from before the source renamed it stay in %s, among those of other "
            "sources",
            sink->name.text, old->name.text);
        return TARN_OK;
    }
    *self->reshaped = sink;
    self->has_changed = true;
    tarn_warn(&sink->run->warnings, "%s was renamed at the source; %s starts as a copy of it, and it stays",
              old->name.text, sink->name.text);
    return tarn_sink_inherit(sink, old, err) == TARN_OK ? TARN_OK : tarn_wrap(err, "%s", sink->name.text);
}

/* Where columns go by their names alone, an update that lacks a name that is gone has not kept its value. */
static bool note_names(tarn_sink *sink, const tarn_ddl_step *step)
{
    return tarn_heirs_note_columns(sink, &step->dropped, false) &&
           tarn_heirs_note_columns(sink, &step->old_names, false) &&
           tarn_heirs_note_columns(sink, &step->new_names, true) &&
           tarn_heirs_note_columns(sink, &step->added, true);
}

static tarn_status follow_step(reading *self, const tarn_ddl_step *step, tarn_error *err)
{
    tarn_sink *sink = NULL;
    bool is_repeat = false;

    if (step->kind == TARN_DDL_RENAME)
        return rename_table(self, step, err);
    tarn_event event = event_for(self, &step->table);
    tarn_status rc = step->kind == TARN_DDL_TRUNCATE ? TARN_OK : follow_copy(self, event, step, err);
    if (rc != TARN_OK || step->kind == TARN_DDL_CREATE ||
        (rc = find_sink(self, &event, &sink, err)) != TARN_OK || !sink ||
        (rc = check_hidden(sink, step, err)) != TARN_OK)
        return rc;
    if (sink->table && step->kind == TARN_DDL_DROP)
        tarn_warn(&sink->run->warnings, "%s was dropped at the source; its rows stay", sink->name.text);
    if (sink->table && step->kind == TARN_DDL_TRUNCATE && !sink->was_truncated)
        tarn_warn(&sink->run->warnings,
                  "%s was truncated at the source; its rows stay unless that also comes as a change, which "
                  "Debezium sends with skipped.operations=none",
                  sink->name.text);
    if (sink->table && step->changes_partition)
        tarn_warn(&sink->run->warnings, "%s lost a partition at the source; its rows stay", sink->name.text);
    if (!concerns_columns(step))
        return TARN_OK;
    rc = take_step(self, sink, &is_repeat, err);
    if (is_repeat && sink->table && follows(sink))
        tarn_sink_doubt_repeats(sink, step);
    if (rc != TARN_OK || is_repeat)
        return rc;
    return follows(sink) ? alter(self, sink, step, err) : tarn_allocated(note_names(sink, step), err);
}

tarn_status tarn_follow_statements(tarn_router *router, const tarn_event *event, tarn_chunk *chunk,
                                   tarn_error *err)
{
    tarn_ddl ddl = {0};
    reading self = {router, event, tarn_chunk_message(chunk), &ddl, .reshaped = &chunk->reshaped};
    tarn_dialect dialect = router->run->settings->dialect;
    uint64_t parts[] = {(uint64_t)tarn_stamp_of(dialect, self.message->value).time_ms,
                        tarn_log_position_of(dialect, self.message->value), tarn_hash(event->statement), 0};

    tarn_status rc = tarn_ddl_parse(event->statement, &ddl, err);
    for (size_t i = 0; rc == TARN_OK && i < ddl.count; i++) {
        parts[3] = i;
        self.identity = parts[0] || parts[1] ? tarn_hash(tarn_bytes_over(parts, sizeof parts)) : 0;
        rc = follow_step(&self, &ddl.steps[i], err);
    }
    tarn_ddl_dispose(&ddl);
    if (rc != TARN_OK)
        return rc;
    tarn_progress *tally = &chunk->tally;
    ++*(self.has_changed   ? &tally->changes
        : self.was_taken   ? &tally->repeated
        : self.is_excluded ? &tally->excluded
                           : &tally->control);
    tarn_chunk_pass_message(chunk);
    return TARN_OK;
}
