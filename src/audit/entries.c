#include "audit/entries.h"

#include "audit/digest.h"
#include "audit/keys.h"
#include "base/hash.h"
#include "base/runtime.h"
#include "catalog/json.h"

static const tarn_field *stored_root(const tarn_account *self)
{
    return &self->twin->schema.root;
}

static const tarn_field *source_root(const tarn_account *self)
{
    return &self->twin->sink->shape.schema.root;
}

static const tarn_field *taught_target(const tarn_account *self, const json_t *lesson)
{
    int64_t id = tarn_json_integer(lesson, "id", 0);
    return id ? tarn_field_find(stored_root(self), (int32_t)id) : NULL;
}

/* A column whose stored type is not one that the stream gave it is declared, as the user would have. */
static bool pin_type(tarn_account *self, const json_t *lesson)
{
    const tarn_field *stored = taught_target(self, lesson);
    tarn_field *declared = &self->twin->sink->rules.columns, *added = NULL;
    tarn_bytes name = tarn_bytes_of(tarn_json_member_text(lesson, "name"));
    if (!stored || !json_is_true(json_object_get(lesson, "pinned")) || tarn_field_child(declared, name))
        return true;
    if (stored->type.kind == TARN_STRING)
        self->rules[stored - stored_root(self)->children] = TARN_COMPARED_LENIENTLY;
    if (!(added = tarn_field_add(declared, 0, name, stored->type)))
        return false;
    tarn_field copy;
    if (!tarn_field_copy(stored, &copy))
        return false;
    TARN_SWAP(char *, copy.name, added->name);
    TARN_SWAP(tarn_field, copy, *added);
    tarn_field_dispose(&copy);
    return true;
}

tarn_status tarn_account_new(tarn_twin *twin, tarn_ledger *ledger, json_t *lessons, tarn_account **out,
                             tarn_error *err)
{
    const tarn_field *root = &twin->schema.root;
    tarn_account *self = *out = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    *self = (tarn_account){twin, ledger, json_deep_copy(lessons), json_array(),
                           .rules = tarn_alloc(root->child_count, sizeof *self->rules)};
    bool ok = self->guesses && self->rules && (self->lessons || !lessons);
    for (size_t i = 0; ok && i < root->child_count; i++) {
        const tarn_field *column = &root->children[i];
        if (column->type.kind == TARN_STRING &&
            (column->typing == TARN_DECLARED || (column->typing == TARN_TYPED && twin->is_seeded)))
            self->rules[i] = TARN_COMPARED_LENIENTLY;
    }
    for (size_t i = 0; ok && i < json_array_size(lessons); i++)
        ok = pin_type(self, json_array_get(lessons, i));
    return tarn_allocated(ok, err);
}

void tarn_account_free(tarn_account *account)
{
    if (!account)
        return;
    json_decref(account->lessons);
    json_decref(account->guesses);
    tarn_free(account->targets);
    tarn_free(account->rules);
    tarn_buf_dispose(&account->digests);
    tarn_buf_dispose(&account->key);
    tarn_free(account);
}

/* A table that only this stream has shaped has the same ids, so a column that no name finds was renamed. */
static const tarn_field *guess_target(tarn_account *self, const tarn_field *column)
{
    const tarn_field *root = stored_root(self), *target = tarn_field_child(root, tarn_bytes_of(column->name));
    for (size_t i = 0; i < json_array_size(self->lessons); i++) {
        if (!tarn_json_member_is(json_array_get(self->lessons, i), "name", column->name))
            continue;
        target = taught_target(self, json_array_get(self->lessons, i));
        json_array_remove(self->lessons, i);
        return target;
    }
    for (size_t i = 0; !target && !self->twin->is_seeded && i < root->child_count; i++)
        if (root->children[i].id == column->id)
            target = &root->children[i];
    return target;
}

static bool add_guess(tarn_account *self, const char *name, const tarn_field *target, bool is_pinned)
{
    return tarn_json_push(self->guesses, json_pack("{ss si sb}", "name", name, "id", target ? target->id : 0,
                                                   "pinned", is_pinned));
}

static bool guess_targets(tarn_account *self)
{
    const tarn_field *root = source_root(self);
    bool ok = TARN_RESERVE(self->targets, self->target_capacity, root->child_count);
    for (size_t i = self->target_count; ok && i < root->child_count; i = ++self->target_count) {
        self->targets[i] = guess_target(self, &root->children[i]);
        ok = add_guess(self, root->children[i].name, self->targets[i], false);
    }
    return ok;
}

static const tarn_field *descend(const tarn_field *field, const tarn_field *stored, int32_t id)
{
    for (size_t i = 0; stored && field->id != id && i < field->child_count; i++) {
        const tarn_field *child = &field->children[i];
        if (child->id == id || tarn_field_find(child, id))
            return descend(child, tarn_field_child(stored, tarn_bytes_of(child->name)), id);
    }
    return field->id == id ? stored : NULL;
}

/* The stored field for one of the sink's, or NULL. */
static const tarn_field *counterpart(const tarn_account *self, int32_t id)
{
    const tarn_field *found = NULL;
    for (size_t i = 0; !found && i < self->target_count; i++)
        found = descend(&source_root(self)->children[i], self->targets[i], id);
    return found;
}

static void translate(tarn_account *self, int32_t *id)
{
    const tarn_field *stored = counterpart(self, *id);
    if (!stored || tarn_type_is_nested(stored->type)) {
        self->obstacle = "the table lacks a column of the key, or the ordering column";
        return;
    }
    self->recodes |= !tarn_type_promotes(tarn_field_find(source_root(self), *id)->type, stored->type);
    if (stored >= stored_root(self)->children &&
        stored < stored_root(self)->children + stored_root(self)->child_count &&
        self->rules[stored - stored_root(self)->children] == TARN_NOT_COMPARED)
        self->obstacle = "its key depends on a column that is derived from the clock";
    *id = stored->id;
}

static void follow_key(tarn_account *self)
{
    const tarn_shape *shape = &self->twin->sink->shape;
    tarn_identity identity = shape->identity;
    tarn_key_scope scope = shape->scope;

    for (size_t i = 0; i < shape->derived_count; i++) {
        const tarn_field *stored =
            shape->derived[i].source_id ? NULL : counterpart(self, shape->derived[i].id);
        for (size_t k = 0; k < stored_root(self)->child_count; k++)
            if (stored == &stored_root(self)->children[k])
                self->rules[k] = TARN_NOT_COMPARED;
    }
    self->recodes = false;
    for (size_t i = 0; i < identity.key_count; i++)
        translate(self, &identity.key_ids[i]);
    for (size_t i = 0; i < scope.count; i++)
        translate(self, &scope.source_ids[i]);
    if (identity.order_id)
        translate(self, &identity.order_id);
    if (self->is_scanned &&
        (identity.key_count != self->identity.key_count ||
         memcmp(identity.key_ids, self->identity.key_ids, identity.key_count * sizeof(int32_t)) != 0)) {
        self->first_era = ++self->truncate.era;
        self->is_scanned = false;
        self->stored_rows = 0;
    }
    self->identity = identity;
    self->scope = scope;
}

/* `fields` are the batch's own, and `targets` their stored ones; NULL if it is stored itself. */
static tarn_status digest_batch(tarn_account *self, const tarn_column *batch, const tarn_field *fields,
                                const tarn_field *const *targets, tarn_error *err)
{
    const tarn_field *root = stored_root(self);
    self->digests.size = 0;
    bool ok = tarn_buf_fill(&self->digests, 0, (batch->length * root->child_count + 1) * sizeof(uint64_t));
    for (size_t i = 0; ok && i < batch->child_count; i++) {
        const tarn_field *stored = targets ? targets[i] : &root->children[i];
        size_t at = stored ? (size_t)(stored - root->children) : 0;
        if (stored && self->rules[at] != TARN_NOT_COMPARED)
            ok = tarn_digest_column(
                &batch->children[i],
                (tarn_digesting){&fields[i], stored, self->rules[at] == TARN_COMPARED_LENIENTLY},
                (uint64_t *)(void *)self->digests.data + at, root->child_count);
    }
    return tarn_allocated(ok, err);
}

tarn_status tarn_account_digest(tarn_account *account, const tarn_column *batch, tarn_error *err)
{
    return digest_batch(account, batch, stored_root(account)->children, NULL, err);
}

static void begin_identity(tarn_account *self)
{
    uint32_t number = (uint32_t)self->twin->number;
    self->key.size = 0;
    tarn_buf_append(&self->key, &number, sizeof number);
}

/* `self->key` has the identity so far, and after it `entry.order_size` bytes of the ordering value. */
static tarn_status add_entry(tarn_account *self, tarn_entry entry, size_t row, tarn_error *err)
{
    size_t width = stored_root(self)->child_count;
    const uint64_t *digests = (const uint64_t *)(const void *)self->digests.data + row * width;
    void *room = NULL;

    if (self->identity.key_count == 0)
        tarn_buf_append(&self->key, &(uint64_t){tarn_digest_row(digests, width)}, sizeof(uint64_t));
    else if (entry.kind != TARN_ENTRY_DELETE)
        entry.digest_count = (uint16_t)width;
    if (self->key.failed)
        return tarn_nomem(err);
    entry.identity_size = (uint32_t)self->key.size - entry.order_size;
    entry.era = self->truncate.era;
    size_t size = tarn_entry_size(&entry);
    tarn_status rc = tarn_ledger_add(
        self->ledger, tarn_hash(tarn_bytes_over(self->key.data, entry.identity_size)), size, &room, err);
    if (rc != TARN_OK)
        return rc;
    memset((uint8_t *)room + size - 8, 0, 8);
    memcpy(room, &entry, sizeof entry);
    memcpy(tarn_entry_digests(room), digests, entry.digest_count * sizeof *digests);
    memcpy(tarn_entry_digests(room) + entry.digest_count, self->key.data, self->key.size);
    return TARN_OK;
}

static tarn_status enter_stored(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                                tarn_error *err)
{
    tarn_account *self = context;
    const tarn_identity *identity = &self->identity;
    const tarn_column *parts[TARN_MAX_INDEXED_COLUMNS];
    const tarn_column *order = identity->order_id ? tarn_column_find(rows.batch, identity->order_id) : NULL;
    size_t part_count = identity->key_count + self->scope.count;

    (void)locators, (void)stop;
    for (size_t i = 0; i < part_count; i++)
        parts[i] = tarn_column_find(rows.batch, i < identity->key_count
                                                    ? identity->key_ids[i]
                                                    : self->scope.source_ids[i - identity->key_count]);
    self->stored_rows += (int64_t)rows.count;
    tarn_status rc = tarn_account_digest(self, rows.batch, err);
    for (size_t i = 0; rc == TARN_OK && i < rows.count; i++) {
        size_t row = tarn_slice_row(&rows, i);
        begin_identity(self);
        for (size_t k = 0; k < part_count; k++) {
            tarn_value value = tarn_column_value(parts[k], row);
            if (k < identity->key_count)
                tarn_value_encode(&value, &self->key);
            else
                tarn_key_scope_encode(&self->scope, k - identity->key_count, &value, &self->key);
        }
        size_t identity_size = self->key.size;
        if (order) {
            tarn_value value = tarn_column_value(order, row);
            tarn_value_encode(&value, &self->key);
        }
        rc = add_entry(
            self,
            (tarn_entry){.kind = TARN_ENTRY_STORED, .order_size = (uint32_t)(self->key.size - identity_size)},
            row, err);
    }
    return rc;
}

tarn_status tarn_account_follow(tarn_account *account, tarn_error *err)
{
    const tarn_twin *twin = account->twin;
    if (account->is_scanned && account->generation == twin->sink->generation)
        return TARN_OK;
    if (!twin->table && !account->is_scanned) { /* Rows are missing all the same, and should have names. */
        tarn_free(account->rules);
        if (!tarn_schema_copy(&twin->sink->shape.schema, &account->twin->schema) ||
            !(account->rules = tarn_alloc(stored_root(account)->child_count, sizeof *account->rules)))
            return account->rules = NULL, tarn_nomem(err);
    }
    if (!guess_targets(account))
        return tarn_nomem(err);
    follow_key(account);
    account->generation = twin->sink->generation;
    bool scans = !account->is_scanned && twin->table && !account->obstacle;
    account->is_scanned = true;
    return scans ? tarn_table_scan(twin->table,
                                   &(tarn_scan){.view = TARN_VIEW_COMMITTED,
                                                .columns = &twin->table->schema.root,
                                                .visit = enter_stored,
                                                .context = account},
                                   err)
                 : TARN_OK;
}

static void recode(tarn_account *self, tarn_bytes *encoded, int32_t source_id, int32_t stored_id)
{
    tarn_key_recode(encoded, tarn_field_find(source_root(self), source_id)->type,
                    tarn_field_find(stored_root(self), stored_id)->type, &self->key);
}

/* Appends the change's key and ordering value, and returns the size of that. */
static uint32_t add_key(tarn_account *self, const tarn_key_change *change, const uint8_t *encoded)
{
    const tarn_identity *source = &self->twin->sink->shape.identity;
    tarn_bytes key = {encoded, change->key_size}, order = {encoded + change->key_size, change->order_size};
    for (size_t i = 0; self->recodes && i < source->key_count; i++)
        recode(self, &key, source->key_ids[i], self->identity.key_ids[i]);
    tarn_buf_add(&self->key, key);
    size_t size = self->key.size;
    if (self->recodes && order.size > 0)
        recode(self, &order, source->order_id, self->identity.order_id);
    tarn_buf_add(&self->key, order);
    return (uint32_t)(self->key.size - size);
}

/* Marks in the row's digests the values that the source left out. */
static void mark_gaps(tarn_account *self, const tarn_changes *changes, const tarn_link *link, size_t row)
{
    const tarn_sink *sink = self->twin->sink;
    const tarn_field *root = source_root(self), *stored = stored_root(self);
    const tarn_gap *gaps = (const void *)changes->gaps.data;
    uint64_t *digests = (uint64_t *)(void *)self->digests.data + row * stored->child_count;
    bool has_moved = link->kind == TARN_LINK_MOVE ||
                     (link->kind == TARN_LINK_ARRIVAL && (link->mark || self->has_departure));

    for (size_t i = link->first_gap; i < (size_t)link->first_gap + link->gap_count; i++) {
        for (size_t k = 0; k < self->target_count; k++) {
            size_t at = self->targets[k] ? (size_t)(self->targets[k] - stored->children) : 0;
            if (root->children[k].id == gaps[i].id && self->targets[k] &&
                self->rules[at] != TARN_NOT_COMPARED && tarn_heirs_keep(&sink->heirs, &gaps[i]))
                digests[at] = has_moved ? TARN_DIGEST_MOVED : TARN_DIGEST_KEPT;
        }
    }
}

static tarn_status enter_changes(tarn_account *self, const tarn_chunk_output *output, tarn_error *err)
{
    const tarn_changes *changes = &output->changes;
    const tarn_provenance *from = (const void *)output->provenances.data;
    const tarn_key_change *list = (const void *)changes->list.data;
    const tarn_stream_place *places = (const void *)changes->places.data;
    const tarn_link *links = (const void *)changes->links.data;
    const uint8_t *encoded = changes->keys.data;
    tarn_sink *sink = output->sink;
    tarn_status rc = TARN_OK;

    for (size_t i = 0, row = 0, linked = 0; rc == TARN_OK && i < changes->list.size / sizeof *list; i++) {
        const tarn_link *link = linked < changes->links.size / sizeof *links && links[linked].change == i
                                    ? &links[linked++]
                                    : NULL;
        bool is_repeat = false;
        while (from->change_end <= i)
            from++;
        if (places && !tarn_repeats_check(&sink->heirs.repeats, &sink->run->streams, &places[i], &is_repeat))
            return tarn_nomem(err);
        if (link && !list[i].is_delete)
            mark_gaps(self, changes, link, row);
        begin_identity(self);
        const tarn_entry entry = {from->message->offset, from->message->stream, from->row,
                                  .order_size = add_key(self, &list[i], encoded),
                                  .kind = list[i].is_delete ? TARN_ENTRY_DELETE : TARN_ENTRY_PUT};
        if (!is_repeat) {
            self->has_departure = link && (link->kind == TARN_LINK_DEPARTURE || link->departs);
            rc = add_entry(self, entry, row, err);
        }
        row += !list[i].is_delete;
        encoded += (size_t)list[i].key_size + list[i].order_size;
    }
    return rc;
}

tarn_status tarn_account_enter(tarn_account *account, const tarn_chunk_output *output, tarn_error *err)
{
    const tarn_provenance *from = (const void *)output->provenances.data;
    size_t count = output->provenances.size / sizeof *from;

    account->changes += (int64_t)count;
    if (account->obstacle)
        return TARN_OK;
    tarn_status rc =
        digest_batch(account, &output->changes.rows, source_root(account)->children, account->targets, err);
    if (rc == TARN_OK && output->changes.list.size > 0)
        return enter_changes(account, output, err);
    for (size_t i = 0; rc == TARN_OK && i < count; i++) {
        begin_identity(account);
        rc = add_entry(account,
                       (tarn_entry){from[i].message->offset, from[i].message->stream, from[i].row,
                                    .kind = TARN_ENTRY_PUT},
                       i, err);
    }
    return rc;
}

static bool has_types_of(const tarn_field *field, const tarn_field *stored, bool exactly)
{
    if (field->typing == TARN_PLACEHOLDER)
        return true;
    bool same =
        exactly ? tarn_type_equal(field->type, stored->type) : tarn_type_promotes(field->type, stored->type);
    for (size_t i = 0; same && i < field->child_count; i++) {
        const tarn_field *part = tarn_field_child(stored, tarn_bytes_of(field->children[i].name));
        same = !part || has_types_of(&field->children[i], part, exactly);
    }
    return same;
}

static bool is_target(const tarn_account *self, const tarn_field *stored)
{
    for (size_t i = 0; i < self->target_count; i++)
        if (self->targets[i] == stored)
            return true;
    return false;
}

tarn_status tarn_account_review(tarn_account *account, bool *is_wrong, tarn_error *err)
{
    const tarn_field *root = source_root(account), *stored = stored_root(account);
    bool ok = guess_targets(account);
    if (!account->twin->table || account->twin->is_seeded)
        return tarn_allocated(ok, err);
    for (size_t i = 0; ok && i < root->child_count; i++) {
        const tarn_field *column = &root->children[i],
                         *target = tarn_field_child(stored, tarn_bytes_of(column->name));
        json_t *guess = json_array_get(account->guesses, i);
        bool is_declared = column->typing == TARN_DECLARED;
        bool needs_pin = target && !is_declared && !has_types_of(column, target, account->has_rejects);
        *is_wrong |= needs_pin || target != account->targets[i];
        account->targets[i] = target;
        ok = tarn_json_set_integer(guess, "id", target ? target->id : 0) &&
             json_object_set_new(guess, "pinned", json_boolean(needs_pin || is_declared)) == 0;
    }
    /* Each row that has such a column may have been rejected for its type. */
    for (size_t i = 0; ok && account->has_rejects && i < stored->child_count; i++) {
        if (is_target(account, &stored->children[i]))
            continue;
        *is_wrong = true;
        ok = add_guess(account, stored->children[i].name, &stored->children[i], true);
    }
    return tarn_allocated(ok, err);
}
