#include "audit/balance.h"

#include <inttypes.h>

#include "audit/digest.h"
#include "audit/keys.h"
#include "base/hash.h"
#include "base/runtime.h"

enum {
    MOST_SHOWN_ROWS = 10000, /* Of those that have no key and no message, and must be looked up again. */
    MOST_SHOWN_BYTES = 200,
    SLOT_BYTES = 96, /* About what the map takes for a subject. */
};

/* A key, or without one all rows with the same values. */
typedef struct subject {
    tarn_account *account;
    const tarn_entry *stored; /* The first. */
    tarn_entry *wanted;       /* The change that stands. Without a key, the last such row. */
    size_t wanted_capacity;
    int64_t stored_count, wanted_count;
    bool was_truncated, had_latecomer;
} subject;

typedef struct balance {
    const tarn_rehearsal *rehearsal;
    tarn_findings *findings;
    size_t memory_bytes, bytes;
    uint64_t mask, part; /* Only identities with these low bits in their hash are taken. */
    subject *subjects;
    size_t count, capacity;
    tarn_map places;
    tarn_arena entries;
    tarn_buf key, detail, scratch;
    tarn_map strays; /* From the identity of a row that no message gives, to how many are still to name. */
} balance;

static tarn_entry *copy_entry(balance *self, const tarn_entry *entry, size_t capacity)
{
    tarn_entry *copy = tarn_arena_alloc(&self->entries, 1, capacity);
    self->bytes += capacity;
    return copy ? memcpy(copy, entry, tarn_entry_size(entry)) : NULL;
}

static bool set_wanted(balance *self, subject *to, const tarn_entry *entry)
{
    size_t size = tarn_entry_size(entry);
    if (size <= to->wanted_capacity)
        return memcpy(to->wanted, entry, size);
    to->wanted_capacity = to->wanted ? 2 * size : size;
    return (to->wanted = copy_entry(self, entry, to->wanted_capacity));
}

/* The change, with the values that it leaves out taken from the row before. Those of a row that had another
 * key lie in another bucket, and stay unknown. NULL if memory ran out. */
static const tarn_entry *fill_gaps(balance *self, const subject *of, const tarn_entry *change)
{
    const tarn_entry *before = of->wanted;
    tarn_entry *filled = NULL;
    for (size_t i = 0; i < change->digest_count; i++) {
        uint64_t digest = tarn_entry_digests(change)[i];
        if (TARN_LIKELY(digest != TARN_DIGEST_KEPT && digest != TARN_DIGEST_MOVED))
            continue;
        self->scratch.size = filled ? self->scratch.size : 0;
        if (!filled && !tarn_buf_append(&self->scratch, change, tarn_entry_size(change)))
            return NULL;
        filled = (void *)self->scratch.data;
        tarn_entry_digests(filled)[i] =
            before && before->kind == TARN_ENTRY_PUT ? tarn_entry_digests(before)[i]
            : digest == TARN_DIGEST_MOVED || (!before && of->account->is_partial) ? TARN_DIGEST_UNKNOWN
                                                                                  : TARN_DIGEST_NULL;
    }
    return filled ? filled : change;
}

static bool apply_change(balance *self, subject *to, const tarn_entry *change)
{
    const tarn_entry *before = to->wanted;
    int order = before && change->order_size > 0
                    ? tarn_bytes_compare(tarn_entry_order(change), tarn_entry_order(before))
                    : 0;
    if (order < 0)
        return to->had_latecomer = true;
    if (before && (order == 0 || before->order_size == 0) &&
        tarn_twin_took_before(to->account->twin, change->stream, change->offset, before->stream,
                              before->offset))
        return true;
    if (!before || change->order_size > 0 || before->order_size == 0)
        return (change = fill_gaps(self, to, change)) && set_wanted(self, to, change);
    /* A change with no ordering value stands at the version that it removed. */
    if (!(change = fill_gaps(self, to, change)))
        return false;
    if (change->digest_count > before->digest_count)
        return set_wanted(self, to, change);
    tarn_entry next = *change;
    next.order_size = before->order_size;
    memmove(tarn_entry_digests(to->wanted) + next.digest_count, tarn_entry_identity(before).data,
            (size_t)next.identity_size + next.order_size);
    memcpy(tarn_entry_digests(to->wanted), tarn_entry_digests(change), next.digest_count * sizeof(uint64_t));
    *to->wanted = next;
    return true;
}

static bool take_entry(balance *self, const tarn_entry *entry)
{
    tarn_bytes identity = tarn_entry_identity(entry);
    size_t at = self->count;
    if (self->mask && (tarn_hash(identity) >> 24 & self->mask) != self->part)
        return true;
    if (!tarn_map_get(&self->places, identity, &at)) {
        uint32_t number;
        memcpy(&number, identity.data, sizeof number);
        if (!TARN_RESERVE(self->subjects, self->capacity, at + 1) ||
            !tarn_map_put(&self->places, identity, at))
            return false;
        self->subjects[self->count++] = (subject){.account = self->rehearsal->twins[number]->own};
        self->bytes += 2 * sizeof(subject) + SLOT_BYTES + identity.size;
    }
    subject *to = &self->subjects[at];
    if (entry->era < to->account->first_era)
        return true;
    if (entry->kind == TARN_ENTRY_STORED)
        return to->stored_count++ > 0 || (to->stored = copy_entry(self, entry, tarn_entry_size(entry)));
    if (entry->era < to->account->truncate.era)
        return to->was_truncated = true;
    to->wanted_count++;
    return to->account->identity.key_count > 0 ? apply_change(self, to, entry) : set_wanted(self, to, entry);
}

static bool is_full(const balance *self)
{
    return self->bytes > self->memory_bytes && self->count > 1 && self->mask < UINT32_MAX;
}

static tarn_status take_entries(void *context, tarn_bytes records, tarn_error *err)
{
    balance *self = context;
    while (records.size > 0 && !is_full(self)) {
        const tarn_entry *entry = (const void *)records.data;
        if (!take_entry(self, entry))
            return tarn_nomem(err);
        records = tarn_bytes_after(records, tarn_entry_size(entry));
    }
    return TARN_OK;
}

tarn_finding tarn_finding_at(const tarn_rehearsal *rehearsal, tarn_finding_kind kind, const char *table,
                             const tarn_entry *entry)
{
    const tarn_stream *stream = entry ? rehearsal->run.streams.items[entry->stream] : NULL;
    if (!stream)
        return (tarn_finding){kind, table, .partition = -1, .offset = -1};
    return (tarn_finding){kind,
                          table,
                          .source = stream->name,
                          .partition = stream->kind == TARN_STREAM_PARTITION ? stream->partition : -1,
                          .offset = entry->offset,
                          .row = (int32_t)entry->row};
}

static void add_pair(tarn_buf *out, const char *name, const tarn_value *value)
{
    tarn_buf_printf(out, "%s%s=", out->size > 0 ? ", " : "", name);
    if (value->null)
        tarn_buf_text(out, "null");
    else
        tarn_value_format(value, out);
}

static const char *spell_key(balance *self, const subject *of)
{
    const tarn_identity *identity = &of->account->identity;
    tarn_bytes key =
        tarn_bytes_after(tarn_entry_identity(of->stored ? of->stored : of->wanted), sizeof(uint32_t));
    self->key.size = 0;
    for (size_t i = 0; i < identity->key_count; i++) {
        const tarn_field *field = tarn_field_find(&of->account->twin->schema.root, identity->key_ids[i]);
        tarn_value value = tarn_key_take(&key, field->type, &self->scratch);
        add_pair(&self->key, field->name, &value);
    }
    return identity->key_count > 0 ? tarn_buf_string(&self->key) : NULL;
}

/* With `self->detail` as its detail. */
static tarn_status report(balance *self, const subject *of, tarn_finding_kind kind, const tarn_entry *place,
                          int64_t rows, tarn_error *err)
{
    tarn_account *account = of->account;
    int64_t *const counts[] = {[TARN_ROW_LOST] = &account->lost,
                               [TARN_ROW_DOUBLED] = &account->doubled,
                               [TARN_ROW_STALE] = &account->stale,
                               [TARN_ROW_EXTRA] = &account->extra};
    tarn_finding finding = tarn_finding_at(self->rehearsal, kind, account->twin->sink->name.text, place);
    *counts[kind] += rows;
    finding.key = spell_key(self, of);
    finding.detail = tarn_buf_string(&self->detail);
    if (self->key.failed || self->detail.failed || self->scratch.failed)
        return tarn_nomem(err);
    return tarn_findings_add(self->findings, finding, err);
}

/* Lists in `self->detail` the columns in which the stored row is not the wanted one. */
static bool differs(balance *self, const subject *of)
{
    const uint64_t *stored = tarn_entry_digests(of->stored), *wanted = tarn_entry_digests(of->wanted);
    bool has_unknown = false;
    for (size_t i = 0; i < of->stored->digest_count; i++) {
        has_unknown |= wanted[i] == TARN_DIGEST_UNKNOWN;
        if (stored[i] != wanted[i] && wanted[i] != TARN_DIGEST_UNKNOWN)
            tarn_buf_printf(&self->detail, "%s%s",
                            self->detail.size > 0 ? ", " : "the table has another value in ",
                            of->account->twin->schema.root.children[i].name);
    }
    of->account->unchecked += has_unknown && self->detail.size == 0;
    return self->detail.size > 0 || self->detail.failed;
}

static tarn_status judge_unwanted(balance *self, const subject *of, tarn_error *err)
{
    tarn_account *account = of->account;
    size_t unused;
    if (of->was_truncated) {
        tarn_buf_text(&self->detail, "the truncate should have removed it");
        return report(self, of, TARN_ROW_STALE, &account->truncate, of->stored_count, err);
    }
    if (account->is_partial) {
        account->unchecked += of->stored_count;
        return TARN_OK;
    }
    if (account->identity.key_count == 0 && self->strays.count < MOST_SHOWN_ROWS &&
        !tarn_map_get(&self->strays, tarn_entry_identity(of->stored), &unused)) {
        account->extra += of->stored_count;
        return tarn_allocated(
            tarn_map_put(&self->strays, tarn_entry_identity(of->stored), (size_t)of->stored_count), err);
    }
    tarn_buf_text(&self->detail, "no message gives this row");
    return report(self, of, TARN_ROW_EXTRA, NULL, of->stored_count, err);
}

/* Whether a message that was not read, or the timing of a commit, may have decided the key's row. */
static bool is_uncertain(const subject *of)
{
    const tarn_account *account = of->account;
    if (of->had_latecomer && account->twin->sink->later_commit_wins)
        return true;
    if (!account->is_partial || !of->wanted || of->wanted->order_size == 0)
        return false;
    return of->stored ? tarn_bytes_compare(tarn_entry_order(of->stored), tarn_entry_order(of->wanted)) > 0
                      : of->wanted->kind == TARN_ENTRY_PUT && account->twin->state.graves.count > 0;
}

static tarn_status judge_key(balance *self, const subject *of, tarn_error *err)
{
    bool is_wanted = of->wanted && of->wanted->kind == TARN_ENTRY_PUT;
    if (of->stored_count > 1 &&
        (is_wanted || (!of->wanted && !of->was_truncated && of->account->is_partial))) {
        tarn_buf_printf(&self->detail, "the table has this key %" PRId64 " times", of->stored_count);
        return report(self, of, TARN_ROW_DOUBLED, of->wanted, of->stored_count - 1, err);
    }
    if (!of->wanted)
        return judge_unwanted(self, of, err);
    if (is_uncertain(of)) {
        of->account->unchecked++;
        return TARN_OK;
    }
    if (!of->stored) {
        tarn_buf_text(&self->detail, "the table lacks this row");
        return is_wanted ? report(self, of, TARN_ROW_LOST, of->wanted, 1, err) : TARN_OK;
    }
    if (!is_wanted)
        tarn_buf_text(&self->detail, "this message deleted it");
    return !is_wanted || differs(self, of)
               ? report(self, of, TARN_ROW_STALE, of->wanted, of->stored_count, err)
               : TARN_OK;
}

static tarn_status judge_rows(balance *self, const subject *of, tarn_error *err)
{
    int64_t surplus = of->stored_count - of->wanted_count;
    if (!of->wanted)
        return judge_unwanted(self, of, err);
    if (surplus >= 0 && (surplus == 0 || of->account->is_partial)) {
        of->account->unchecked += surplus;
        return TARN_OK;
    }
    if (of->stored_count == 0 && of->wanted_count == 1)
        tarn_buf_text(&self->detail, "the table lacks this row");
    else
        tarn_buf_printf(&self->detail, "the table has %" PRId64 " of this row, and the source %" PRId64,
                        of->stored_count, of->wanted_count);
    return report(self, of, surplus > 0 ? TARN_ROW_DOUBLED : TARN_ROW_LOST, of->wanted,
                  surplus > 0 ? surplus : -surplus, err);
}

/* Takes a part of a bucket, or if that does not fit the memory, its two halves. */
static tarn_status settle(balance *self, const tarn_ledger *ledger, size_t bucket, uint64_t mask,
                          uint64_t part, tarn_error *err)
{
    self->mask = mask;
    self->part = part;
    tarn_status rc = tarn_ledger_read(ledger, bucket, take_entries, self, err);
    bool splits = is_full(self);
    for (size_t i = 0; rc == TARN_OK && !splits && i < self->count; i++) {
        const subject *of = &self->subjects[i];
        self->detail.size = 0;
        if (!of->account->obstacle && (of->stored || of->wanted))
            rc = (of->account->identity.key_count > 0 ? judge_key : judge_rows)(self, of, err);
    }
    tarn_map_dispose(&self->places);
    tarn_arena_dispose(&self->entries);
    self->count = self->bytes = 0;
    for (uint64_t half = 0; rc == TARN_OK && splits && half < 2; half++)
        rc = settle(self, ledger, bucket, mask << 1 | 1, part | half * (mask + 1), err);
    return rc;
}

typedef struct stray_search {
    balance *balance;
    tarn_account *account;
} stray_search;

static void spell_row(const tarn_field *root, const tarn_column *batch, size_t row, tarn_buf *out)
{
    out->size = 0;
    for (size_t i = 0; i < root->child_count && out->size < MOST_SHOWN_BYTES; i++) {
        if (tarn_type_is_nested(root->children[i].type))
            continue;
        tarn_value value = tarn_column_value(&batch->children[i], row);
        if (!value.null && (value.type.kind < TARN_STRING || value.bytes.size <= MOST_SHOWN_BYTES))
            add_pair(out, root->children[i].name, &value);
    }
}

static tarn_status name_strays(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                               tarn_error *err)
{
    balance *self = ((stray_search *)context)->balance;
    tarn_account *account = ((stray_search *)context)->account;
    const tarn_field *root = &account->twin->schema.root;
    tarn_finding finding =
        tarn_finding_at(self->rehearsal, TARN_ROW_EXTRA, account->twin->sink->name.text, NULL);

    (void)locators, (void)stop;
    tarn_status rc = tarn_account_digest(account, rows.batch, err);
    for (size_t i = 0; rc == TARN_OK && i < rows.count; i++) {
        size_t row = tarn_slice_row(&rows, i), unused;
        const uint64_t *digests = (const void *)account->digests.data;
        uint8_t identity[sizeof(uint32_t) + sizeof(uint64_t)];
        memcpy(identity, &(uint32_t){(uint32_t)account->twin->number}, sizeof(uint32_t));
        memcpy(identity + sizeof(uint32_t),
               &(uint64_t){tarn_digest_row(digests + row * root->child_count, root->child_count)},
               sizeof(uint64_t));
        if (!tarn_map_get(&self->strays, tarn_bytes_over(identity, sizeof identity), &unused))
            continue;
        spell_row(root, rows.batch, row, &self->key);
        finding.key = tarn_buf_string(&self->key);
        finding.detail = "no message gives this row";
        rc = self->key.failed ? tarn_nomem(err) : tarn_findings_add(self->findings, finding, err);
    }
    return rc;
}

tarn_status tarn_balance(const tarn_rehearsal *rehearsal, const tarn_ledger *ledger, size_t memory_bytes,
                         tarn_findings *findings, tarn_error *err)
{
    balance self = {rehearsal, findings, .memory_bytes = memory_bytes};
    tarn_status rc = TARN_OK;
    for (size_t bucket = 0; rc == TARN_OK && bucket < TARN_LEDGER_BUCKETS; bucket++)
        rc = settle(&self, ledger, bucket, 0, 0, err);
    for (size_t i = 0; rc == TARN_OK && i < rehearsal->twin_count; i++) {
        tarn_table *table = rehearsal->twins[i]->table;
        stray_search search = {&self, rehearsal->twins[i]->own};
        if (search.account->extra > 0 && search.account->identity.key_count == 0)
            rc = tarn_table_scan(table,
                                 &(tarn_scan){.view = TARN_VIEW_COMMITTED,
                                              .columns = &table->schema.root,
                                              .visit = name_strays,
                                              .context = &search},
                                 err);
    }
    tarn_free(self.subjects);
    tarn_map_dispose(&self.strays);
    tarn_buf_dispose(&self.key);
    tarn_buf_dispose(&self.detail);
    tarn_buf_dispose(&self.scratch);
    return rc;
}
