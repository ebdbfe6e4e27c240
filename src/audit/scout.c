#include "audit/scout.h"

#include <stdio.h>
#include <strings.h>

#include "audit/mended.h"
#include "base/hash.h"
#include "base/runtime.h"
#include "ingest/causes.h"
#include "ingest/receipt.h"

/* What the scout knows of one table. */
typedef struct watch {
    size_t claim_count;
    tarn_kind key_kinds[TARN_MAX_KEY_COLUMNS];
    size_t key_count;
    json_t *mended;
    const tarn_stream *untaken; /* The last file with a row that the table has yet to take. */
} watch;

static const tarn_stream *stream_of(const tarn_scout *self, const tarn_message *message)
{
    return self->base.run.streams.items[message->stream];
}

static tarn_sacked *letter_of(const tarn_scout *self, const tarn_message *message, size_t row)
{
    return tarn_sack_find(self->sack, stream_of(self, message), message, row);
}

static bool skips(const tarn_tap *tap, const tarn_sink *sink, const tarn_message *message, size_t row)
{
    const tarn_scout *self = (const tarn_scout *)tap;
    const tarn_sacked *letter = letter_of(self, message, row);
    return letter ? letter->fate != TARN_LETTER_OPEN
                  : tarn_rehearsal_is_rejected(&self->base, sink, message, row);
}

static tarn_status welcome(tarn_rehearsal *self, tarn_twin *twin, tarn_error *err)
{
    watch *of = twin->own = tarn_arena_alloc(&((tarn_scout *)self)->arena, 1, sizeof *of);
    return of ? tarn_receipt_load_mended(twin->table, &twin->state.positions, &of->mended, err)
              : tarn_nomem(err);
}

static bool leave_all(tarn_scout *self, const tarn_twin *twin, const char *why)
{
    bool ok = true;
    for (size_t i = 0; ok && ((watch *)twin->own)->claim_count > 0 && i < self->claim_count; i++)
        ok = self->claims[i].twin != twin || self->claims[i].is_beaten ||
             tarn_sack_leave(self->sack, self->claims[i].letter, why);
    return ok;
}

/* False for a row of a file that the table has not taken. In Kafka a live ingest may take it any moment. */
static bool may_be_taken(tarn_scout *self, const tarn_sink *sink, const tarn_message *message, size_t row)
{
    if (stream_of(self, message)->kind == TARN_STREAM_PARTITION ||
        tarn_rehearsal_is_passed(&self->base, sink, message, row))
        return true;
    ((watch *)tarn_twin_of(sink)->own)->untaken = stream_of(self, message);
    return false;
}

static bool precedes(const tarn_message *message, const tarn_claim *claim)
{
    return tarn_twin_took_before(claim->twin, message->stream, message->offset, claim->letter->stream,
                                 claim->letter->letter.id.offset);
}

static void beat(const tarn_scout *self, tarn_claim *claim, const tarn_message *message, size_t row)
{
    claim->is_beaten = true;
    claim->beaten_stream = message->stream;
    claim->beaten_offset =
        tarn_rehearsal_is_passed(&self->base, claim->twin->sink, message, row) ? -1 : message->offset;
}

/* A letter's old name for a column finds it, unless the name has passed to another column. */
static bool hands_name_on(const tarn_field *root, const tarn_ddl_step *step)
{
    bool does = false;
    for (size_t i = 0; i < step->old_names.count; i++) {
        const tarn_field *holder = tarn_field_child(root, tarn_bytes_of(step->old_names.items[i]));
        does |= holder && strcasecmp(holder->name, step->old_names.items[i]) == 0 &&
                strcasecmp(holder->name, step->new_names.items[i]) != 0;
    }
    for (size_t i = 0; i < step->dropped.count; i++) {
        char aside[512];
        snprintf(aside, sizeof aside, "%s_dropped", step->dropped.items[i]);
        does |= tarn_field_child(root, tarn_bytes_of(aside)) != NULL;
    }
    return does;
}

/* The sinks have the tables' newest columns, so they follow no DDL. */
static bool follows(tarn_tap *tap, const tarn_sink *sink, const tarn_message *message)
{
    tarn_scout *self = (tarn_scout *)tap;
    const tarn_twin *twin = tarn_twin_of(sink);
    for (size_t i = 0; i < self->ddl.count && tarn_rehearsal_is_passed(&self->base, sink, message, 0); i++)
        if (hands_name_on(&twin->schema.root, &self->ddl.steps[i]))
            for (size_t k = 0; k < self->claim_count; k++) {
                const tarn_claim *claim = &self->claims[k];
                claim->letter->has_old_names |= claim->twin == twin && !tarn_sacked_is_edited(claim->letter);
            }
    return false;
}

static tarn_status lift(tarn_tap *tap, const tarn_barrier *barrier, tarn_chunk *chunk, tarn_error *err)
{
    tarn_scout *self = (tarn_scout *)tap;
    const tarn_message *message = tarn_chunk_message(chunk);
    bool has_emptied = false;

    tarn_status rc = barrier->kind == TARN_BARRIER_DDL
                         ? tarn_ddl_parse(barrier->event.statement, &self->ddl, err)
                         : TARN_OK;
    if (rc == TARN_OK)
        rc = barrier->kind == TARN_BARRIER_TRUNCATE
                 ? tarn_rehearsal_truncate(&self->base, barrier, chunk, &has_emptied, err)
                 : tarn_barrier_lift(barrier, &self->base.router, chunk, err);
    tarn_ddl_dispose(&self->ddl);
    if (has_emptied && may_be_taken(self, barrier->sink, message, 0))
        for (size_t i = 0; i < self->claim_count; i++)
            if (self->claims[i].twin->sink == barrier->sink && !self->claims[i].is_beaten &&
                !precedes(message, &self->claims[i]))
                beat(self, &self->claims[i], message, 0);
    return rc;
}

/* Positions are listed in the order of their commits. 0 if the letter's may have been dropped. */
static size_t place_in_positions(const tarn_positions *positions, const tarn_letter *letter)
{
    size_t found = 0, count = 0, passed = 0;
    for (size_t i = 0; i < positions->count; i++) {
        const tarn_position *at = &positions->items[i];
        if (at->partition != letter->partition || !tarn_bytes_is(letter->source_id, at->source_id))
            continue;
        found = passed == count++ ? i : found;
        passed += found == i && at->offset <= letter->id.offset;
    }
    return passed == 0 && count >= TARN_MOST_POSITIONS_IN_A_FILE ? 0 : found;
}

/* Whether the table has taken, after the letter, a file that has been read, or one that has not. */
static bool has_later_file(const tarn_twin *twin, const tarn_letter *letter, bool is_met)
{
    const tarn_positions *positions = &twin->state.positions;
    size_t own = place_in_positions(positions, letter);
    bool is_listed =
        own < positions->count && tarn_bytes_is(letter->source_id, positions->items[own].source_id);
    for (size_t i = own; i < positions->count; i++) {
        const tarn_position *at = &positions->items[i];
        if (twin->is_met[i] == is_met && !tarn_topic_of(at) && !tarn_position_is_receipt(at) &&
            !(is_met && (!is_listed || tarn_bytes_is(letter->source_id, at->source_id))))
            return true;
    }
    return false;
}

static bool meet_letter(tarn_scout *self, tarn_sacked *letter, const tarn_twin *twin,
                        const tarn_message *message)
{
    if (letter->is_met)
        return true;
    letter->is_met = true;
    letter->stream = message->stream;
    letter->sent_ms = tarn_stream_time_ms(stream_of(self, message), message);
    letter->first_claim = self->claim_count;
    if (((watch *)twin->own)->untaken == stream_of(self, message))
        return tarn_sack_leave(self->sack, letter, TARN_NOT_DUE);
    return !has_later_file(twin, &letter->letter, true) ||
           tarn_sack_leave(self->sack, letter,
                           TARN_CANNOT_TELL ", since --from has the files in another order than ingest had");
}

/* A letter that was edited and stored has made a change of which the source tells nothing. */
static bool contest_by_mended(tarn_scout *self, tarn_claim *claim, tarn_bytes version)
{
    const tarn_letter *letter = &claim->letter->letter;
    tarn_mended later;
    if (!tarn_mended_find(((watch *)claim->twin->own)->mended, version, &later) ||
        tarn_letter_list_find(&claim->twin->replayed, letter->id))
        return true;
    if (later.stream_hash != letter->id.stream_hash)
        return later.rejected_ms < letter->rejected_ms ||
               tarn_sack_leave(self->sack, claim->letter,
                               TARN_CANNOT_TELL ", since an edited letter from elsewhere has its key");
    if (later.offset < letter->id.offset || (later.offset == letter->id.offset && later.row <= claim->row))
        return true;
    claim->letter->is_overlaid |= !later.is_whole;
    claim->is_beaten |= later.is_whole;
    claim->beaten_offset = -1;
    return true;
}

static bool add_claim(tarn_scout *self, tarn_claim claim)
{
    tarn_bytes key = tarn_buf_bytes(&self->key);
    tarn_map_get(&self->by_key, key, &claim.earlier);
    claim.order.data = (const uint8_t *)tarn_arena_copy(&self->arena, claim.order);
    if (!claim.order.data || !TARN_RESERVE(self->claims, self->claim_capacity, self->claim_count + 1))
        return false;
    self->claims[self->claim_count++] = claim;
    claim.letter->claim_count++;
    ((watch *)claim.twin->own)->claim_count++;
    return tarn_map_put(&self->by_key, key, self->claim_count);
}

/* A tie goes to the later message. */
static void contest(tarn_scout *self, tarn_bytes order, const tarn_provenance *from, bool is_whole)
{
    size_t next = 0;
    for (tarn_map_get(&self->by_key, tarn_buf_bytes(&self->key), &next); next > 0;
         next = self->claims[next - 1].earlier) {
        tarn_claim *claim = &self->claims[next - 1];
        if (claim->is_beaten || precedes(from->message, claim) ||
            (order.size > 0 && tarn_bytes_compare(order, claim->order) < 0))
            continue;
        if (is_whole)
            beat(self, claim, from->message, from->row);
        else
            claim->letter->is_overlaid = true;
    }
}

/* Keys are compared as they are encoded, which only a rewrite changes. */
static bool follow_key(tarn_scout *self, const tarn_sink *sink)
{
    const tarn_identity *identity = &sink->shape.identity;
    watch *of = tarn_twin_of(sink)->own;
    bool is_same = of->key_count == identity->key_count;
    of->key_count = identity->key_count;
    for (size_t i = 0; i < identity->key_count; i++) {
        tarn_kind kind = tarn_field_find(&sink->shape.schema.root, identity->key_ids[i])->type.kind;
        kind = kind == TARN_INT ? TARN_LONG : kind;
        is_same &= of->key_kinds[i] == kind;
        of->key_kinds[i] = kind;
    }
    return is_same ||
           leave_all(self, tarn_twin_of(sink), TARN_CANNOT_TELL ", since the table's key has changed");
}

/* Whether a change keeps no value of the stored row. `*linked` is a place among the links that is not past
 * it. */
static bool is_whole(const tarn_chunk_output *output, size_t change, size_t *linked)
{
    const tarn_link *links = (const void *)output->changes.links.data;
    const tarn_gap *gaps = (const void *)output->changes.gaps.data;
    size_t count = output->changes.links.size / sizeof *links;
    while (*linked < count && links[*linked].change < change)
        ++*linked;
    for (size_t i = 0; *linked < count && links[*linked].change == change && i < links[*linked].gap_count;
         i++)
        if (links[*linked].kind == TARN_LINK_UPDATE &&
            tarn_heirs_keep(&output->sink->heirs, &gaps[links[*linked].first_gap + i]))
            return false;
    return true;
}

static tarn_status apply(tarn_tap *tap, tarn_chunk_output *output, tarn_error *err)
{
    tarn_scout *self = (tarn_scout *)tap;
    const tarn_twin *twin = tarn_twin_of(output->sink);
    const tarn_provenance *from = (const void *)output->provenances.data;
    const tarn_key_change *list = (const void *)output->changes.list.data;
    const uint8_t *encoded = output->changes.keys.data;
    bool ok = follow_key(self, output->sink);

    tarn_rehearsal_pass(output);
    for (size_t i = 0, next = 0, linked = 0; ok && i < output->provenances.size / sizeof *from; i++) {
        tarn_sacked *letter = letter_of(self, from[i].message, from[i].row);
        bool contests = !letter && may_be_taken(self, output->sink, from[i].message, from[i].row);
        tarn_claim claim = {letter, twin, .row = from[i].row};
        self->key.size = 0;
        ok =
            !letter || (meet_letter(self, letter, twin, from[i].message) && (list || add_claim(self, claim)));
        for (; ok && list && next < from[i].change_end; next++) {
            self->key.size = 0;
            ok = tarn_buf_append(&self->key, &twin->number, sizeof twin->number) &&
                 tarn_buf_append(&self->key, encoded, list[next].key_size);
            claim.order = tarn_bytes_over(encoded + list[next].key_size, list[next].order_size);
            const tarn_bytes key = {encoded, list[next].key_size},
                             version = {encoded, key.size + claim.order.size};
            encoded += version.size;
            claim.is_beaten = false;
            if (ok && letter)
                ok = contest_by_mended(self, &claim, key) && contest_by_mended(self, &claim, version) &&
                     add_claim(self, claim);
            else if (ok && contests)
                contest(self, claim.order, &from[i], is_whole(output, next, &linked));
        }
    }
    return tarn_allocated(ok, err);
}

static tarn_status note_reject(tarn_tap *tap, const tarn_reject *reject, tarn_error *err)
{
    tarn_scout *self = (tarn_scout *)tap;
    tarn_sacked *letter = letter_of(self, reject->message, reject->row);
    size_t route = 0;
    if (letter)
        return tarn_allocated(tarn_sack_leave(self->sack, letter, reject->reason), err);
    if (!tarn_map_get(&self->base.router.by_name, tarn_bytes_of(reject->target), &route))
        return TARN_OK;
    /* Its letter may have been deleted. But a table that has its key's column under another name has it. */
    const tarn_sink *sink = self->base.router.routes[route]->sink;
    bool may_be_stored = strstr(reject->reason, "is null or missing") &&
                         json_object_size(tarn_twin_of(sink)->state.renames) > 0;
    return tarn_allocated(
        !may_be_stored || leave_all(self, tarn_twin_of(sink), TARN_CANNOT_TELL ", since its key was renamed"),
        err);
}

/* Puts each letter's own bytes in place of its message, which marks it, and which someone may have mended. */
static bool substitute(tarn_scout *self, tarn_delivery *delivery)
{
    if (!TARN_RESERVE(self->messages, self->message_capacity, delivery->count + 1))
        return false;
    for (size_t i = 0; i < delivery->count; i++) {
        tarn_message *message = &self->messages[i];
        *message = delivery->messages[i];
        for (const tarn_sacked *at = tarn_sack_at(self->sack, stream_of(self, message), message->offset);
             at && at < self->sack->items + self->sack->count && at->letter.id.offset == message->offset;
             at++) {
            if (at->letter.value_hash != tarn_hash(message->value))
                continue;
            message->value = at->letter.value;
            message->key = at->letter.key;
            break;
        }
    }
    delivery->messages = self->messages;
    return true;
}

static tarn_status read_on(tarn_scout *self, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (tarn_delivery delivery = {0}; rc == TARN_OK && !delivery.ended;)
        if ((rc = tarn_rehearsal_poll(&self->base, SIZE_MAX, &delivery, err)) == TARN_OK)
            rc = substitute(self, &delivery) ? tarn_intake_take(self->base.intake, &delivery, err)
                                             : tarn_nomem(err);
    return rc;
}

static bool start_at_letters(tarn_scout *self)
{
    bool ok = true;
    for (size_t i = 0; ok && i < self->sack->count; i++) {
        const tarn_letter *letter = &self->sack->items[i].letter;
        const tarn_position at = {(const char *)letter->source_id.data, letter->partition,
                                  .offset = letter->id.offset};
        if (self->sack->items[i].fate == TARN_LETTER_OPEN && tarn_topic_of(&at) &&
            !tarn_positions_find(&self->start, at.source_id, at.partition))
            ok = tarn_positions_add(&self->start, &at);
    }
    return ok;
}

static bool has_other_topic(const tarn_scout *self, const tarn_twin *twin)
{
    for (size_t i = 0; i < twin->state.positions.count; i++) {
        const tarn_position *at = &twin->state.positions.items[i];
        if (tarn_topic_of(at) && !tarn_streams_find(&self->base.run.streams, at->source_id, at->partition))
            return true;
    }
    return false;
}

tarn_status tarn_scout_run(tarn_scout *self, const tarn_warehouse *warehouse,
                           const tarn_ingest_settings *settings, tarn_sack *sack, tarn_error *err)
{
    *self = (tarn_scout){
        {{skips, lift, apply, note_reject, .follows = follows}, warehouse, *settings, .welcome = welcome},
        .sack = sack};
    self->base.settings.skips_gaps = true;
    self->base.settings.start_latest = false;
    self->base.settings.start_offsets = (tarn_positions){0};
    self->base.settings.spark_checkpoint = NULL;

    for (size_t i = 0; i < sack->count; i++) {
        sack->items[i].is_met = false;
        sack->items[i].claim_count = 0;
    }
    tarn_status rc = tarn_marks_lowest(warehouse->storage, warehouse->uri, &self->marks, err);
    if (rc == TARN_OK)
        rc = start_at_letters(self) ? tarn_rehearsal_init(&self->base, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = tarn_rehearsal_open(&self->base, &self->start, err);
    if (rc == TARN_OK && !self->base.run.can_rewind)
        return tarn_fail(err, TARN_MISUSE, "--from: a pipe cannot be read again; leave it out");
    if (rc == TARN_OK)
        rc = read_on(self, err);
    for (const tarn_claim *claim = self->claims;
         rc == TARN_OK && claim && claim < self->claims + self->claim_count; claim++)
        if (!claim->is_beaten && (has_other_topic(self, claim->twin) ||
                                  has_later_file(claim->twin, &claim->letter->letter, false)))
            rc = tarn_allocated(
                tarn_sack_leave(sack, claim->letter,
                                TARN_CANNOT_TELL
                                ", since the table has messages from a source that is not among --from"),
                err);
    return rc;
}

void tarn_scout_dispose(tarn_scout *self)
{
    for (size_t i = 0; i < self->base.twin_count; i++)
        if (self->base.twins[i]->own)
            json_decref(((watch *)self->base.twins[i]->own)->mended);
    tarn_rehearsal_dispose(&self->base);
    tarn_positions_dispose(&self->start);
    tarn_positions_dispose(&self->marks);
    tarn_free(self->claims);
    tarn_map_dispose(&self->by_key);
    tarn_free(self->messages);
    tarn_buf_dispose(&self->key);
    tarn_arena_dispose(&self->arena);
    *self = (tarn_scout){0};
}

static bool has_position(const tarn_positions *list, const tarn_position *position)
{
    for (const tarn_position *at = list->items; at && at < list->items + list->count; at++)
        if (at->offset == position->offset && at->hash == position->hash &&
            strcmp(at->source_id, position->source_id) == 0)
            return true;
    return false;
}

tarn_status tarn_scout_catch_up(tarn_scout *self, const char *table, const tarn_positions *now,
                                tarn_error *err)
{
    size_t route = 0;
    if (!tarn_map_get(&self->base.router.by_name, tarn_bytes_of(table), &route))
        return TARN_OK;
    const tarn_twin *twin = tarn_twin_of(self->base.router.routes[route]->sink);
    for (const tarn_position *at = now->items; at && at < now->items + now->count; at++) {
        const tarn_stream *stream = tarn_streams_find(&self->base.run.streams, at->source_id, at->partition);
        if (!(stream && stream->kind == TARN_STREAM_PARTITION) && !tarn_position_is_receipt(at) &&
            !has_position(&twin->state.positions, at))
            self->is_outdated = true;
        if (self->is_outdated)
            return tarn_fail(err, TARN_CONFLICT, "another copy of tarn keeps writing to %s", table);
    }
    return tarn_rehearsal_reach(&self->base, now) ? read_on(self, err) : tarn_nomem(err);
}

static bool is_past(const tarn_positions *positions, const tarn_stream *stream, int64_t offset)
{
    const tarn_position *at = tarn_positions_find(positions, stream->id, stream->partition);
    return at && offset < at->offset;
}

bool tarn_scout_is_beaten(const tarn_scout *self, const tarn_claim *claim, const tarn_positions *now)
{
    return claim->is_beaten &&
           (claim->beaten_offset < 0 ||
            is_past(now, self->base.run.streams.items[claim->beaten_stream], claim->beaten_offset));
}

bool tarn_scout_is_due(const tarn_scout *self, const tarn_sacked *letter, const tarn_positions *now)
{
    const tarn_stream *stream = self->base.run.streams.items[letter->stream];
    int64_t offset = letter->letter.id.offset;
    return stream->kind != TARN_STREAM_PARTITION || is_past(now, stream, offset) ||
           is_past(&self->base.mark.start, stream, offset) || is_past(&self->marks, stream, offset);
}
