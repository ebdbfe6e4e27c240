/* Rows are written again as JSON, so that keys, types, partitions and rejects treat them as any others. */
#include "ingest/tailor.h"

#include <inttypes.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "base/runtime.h"
#include "base/utf8.h"
#include "json/quote.h"

const tarn_metadata_column tarn_metadata_columns[] = {
    {"_op", TARN_STRING},    {"_database", TARN_STRING},       {"_table", TARN_STRING},
    {"_topic", TARN_STRING}, {"_partition", TARN_INT},         {"_offset", TARN_LONG},
    {"_row", TARN_INT},      {"_timestamp", TARN_TIMESTAMPTZ}, {"_deleted", TARN_BOOLEAN},
};

struct tarn_tailor {
    tarn_buf rows, texts, sizes, name, children;
    tarn_layout layout;
    uint64_t source_serial; /* Of the layout that `layout` was made from. */
};

typedef struct cutting {
    tarn_tailor *tailor;
    const tarn_tailor_job *job;
    const tarn_tailoring *settings;
    const tarn_event *event;
    /* A soft delete whose message may hold fillers or only a key, and so is believed only for its key. */
    bool keeps_stored;
} cutting;

tarn_tailor *tarn_tailor_new(void)
{
    return tarn_alloc(1, sizeof(tarn_tailor));
}

void tarn_tailor_free(tarn_tailor *tailor)
{
    if (!tailor)
        return;
    tarn_buf_dispose(&tailor->rows);
    tarn_buf_dispose(&tailor->texts);
    tarn_buf_dispose(&tailor->sizes);
    tarn_buf_dispose(&tailor->name);
    tarn_buf_dispose(&tailor->children);
    tarn_free(tailor);
}

bool tarn_names_include(const tarn_strings *names, tarn_bytes name)
{
    for (size_t i = 0; i < names->count; i++)
        if (tarn_utf8_same_name(name, tarn_bytes_of(names->items[i])))
            return true;
    return false;
}

tarn_status tarn_tailoring_check_rename(const tarn_tailoring *tailoring, const char *old_name,
                                        const char *new_name, tarn_error *err)
{
    const tarn_strings *const lists[] = {&tailoring->omitted, &tailoring->hashed};
    for (size_t i = 0; i < TARN_COUNT(lists); i++)
        if (tarn_names_include(lists[i], tarn_bytes_of(old_name)) &&
            !tarn_names_include(lists[i], tarn_bytes_of(new_name)))
            return tarn_fail(err, TARN_INVALID,
                             "the source renames the hidden column %s to %s; add that name to %s-column",
                             old_name, new_name, i == 0 ? "omit" : "hash");
    return TARN_OK;
}

static bool has_member(tarn_bytes image, tarn_bytes name)
{
    tarn_json in = tarn_json_over(image);
    tarn_json_token key, value;
    tarn_buf text = {0};
    bool found = false;
    for (size_t count = 0; !found && tarn_json_member(&in, &count, &key) && tarn_json_value(&in, &value);)
        found = tarn_utf8_same_name(tarn_json_text(&key, &text), name);
    tarn_buf_dispose(&text);
    return found;
}

const char *tarn_tailor_find_unmet(const tarn_tailoring *settings, const tarn_event *event)
{
    const tarn_strings *const lists[] = {&settings->omitted, &settings->hashed};
    for (size_t i = 0; event->row_count > 0 && i < TARN_COUNT(lists); i++) {
        for (size_t j = 0; j < lists[i]->count; j++) {
            tarn_bytes name = tarn_bytes_of(lists[i]->items[j]);
            if (!has_member(event->rows->image, name) &&
                !(event->layout && tarn_wire_child(&event->layout->row, name)))
                return lists[i]->items[j];
        }
    }
    return NULL;
}

static bool is_in_key(const cutting *self, tarn_bytes name)
{
    const char *keys = (const char *)self->job->key_names.data;
    for (size_t at = 0; at < self->job->key_names.size; at += strlen(keys + at) + 1)
        if (tarn_utf8_same_name(name, tarn_bytes_of(keys + at)))
            return true;
    return false;
}

static bool is_metadata(const cutting *self, tarn_bytes name)
{
    for (size_t i = 0; name.size > 0 && name.data[0] == '_' && i < TARN_METADATA_COUNT; i++)
        if (self->settings->metadata >> i & 1 &&
            tarn_utf8_same_name(name, tarn_bytes_of(tarn_metadata_columns[i].name)))
            return true;
    return false;
}

/* The hash is of the value's text, or its bytes, however the dialect spells them. False if it has none. */
static bool put_hash(const cutting *self, tarn_bytes name, const tarn_json_token *token)
{
    const tarn_wire *wire = self->event->layout ? tarn_wire_child(&self->event->layout->row, name) : NULL;
    const char *secret = self->settings->hash_secret;
    tarn_kind kind = wire && wire->type.kind == TARN_BINARY ? TARN_BINARY : TARN_STRING;
    uint8_t digest[SHA256_DIGEST_LENGTH];
    tarn_buf *out = &self->tailor->texts;
    tarn_value value;

    if (!tarn_convert(self->job->converter, token, wire, tarn_type_of(kind), &value))
        return false;
    out->failed |= !(secret ? HMAC(EVP_sha256(), secret, (int)strlen(secret), value.bytes.data,
                                   value.bytes.size, digest, NULL)
                            : SHA256(value.bytes.data, value.bytes.size, digest));
    tarn_value_quote(&(tarn_value){.type.kind = TARN_BINARY, .bytes = {digest, sizeof digest}}, out);
    return true;
}

static void put_metadata(const cutting *self, tarn_metadata which, size_t row)
{
    const tarn_event *event = self->event;
    const tarn_stream *stream = self->job->stream;
    const tarn_table_name *given = event->table.size == 0 ? self->job->given_table : NULL;
    tarn_buf *out = &self->tailor->texts;
    int64_t time_ms;

    tarn_buf_printf(out, "\"%s\":", tarn_metadata_columns[which].name);
    switch (which) {
    case TARN_METADATA_OP:
        tarn_buf_text(out, event->kind == TARN_EVENT_INSERT   ? "\"insert\""
                           : event->kind == TARN_EVENT_UPDATE ? "\"update\""
                                                              : "\"delete\"");
        break;
    case TARN_METADATA_DATABASE:
        tarn_quote_json(given ? tarn_bytes_of(given->database) : event->database, out);
        break;
    case TARN_METADATA_TABLE:
        tarn_quote_json(given ? tarn_bytes_of(given->table) : event->table, out);
        break;
    case TARN_METADATA_TOPIC:
        tarn_quote_json(tarn_bytes_of(stream->name), out);
        break;
    case TARN_METADATA_PARTITION:
        tarn_buf_printf(out, "%" PRId32, stream->partition);
        break;
    case TARN_METADATA_OFFSET:
        tarn_buf_printf(out, "%" PRId64, self->job->message->offset);
        break;
    case TARN_METADATA_ROW:
        tarn_buf_printf(out, "%zu", row);
        break;
    case TARN_METADATA_TIMESTAMP:
        time_ms = tarn_stream_time_ms(stream, self->job->message);
        if (time_ms < 0 || time_ms > INT64_MAX / 1000) {
            tarn_buf_text(out, "null");
        } else {
            tarn_value_quote(&(tarn_value){.type.kind = TARN_TIMESTAMPTZ, .integer = time_ms * 1000}, out);
        }
        break;
    default:
        tarn_buf_text(out, event->kind == TARN_EVENT_DELETE ? "true" : "false");
    }
    tarn_buf_byte(out, ',');
}

/* Appends the members that stay, each with a comma. Returns why the row cannot be stored, or NULL. */
static const char *put_members(const cutting *self, tarn_json *in)
{
    tarn_buf *out = &self->tailor->texts;
    tarn_json_token key, value;

    for (size_t count = 0; tarn_json_member(in, &count, &key) && tarn_json_value(in, &value);) {
        tarn_bytes name = tarn_json_text(&key, &self->tailor->name);
        if (tarn_names_include(&self->settings->omitted, name) ||
            (self->keeps_stored && !is_in_key(self, name)))
            continue;
        if (is_metadata(self, name))
            return "the row has a field with the name of a metadata column; leave it out with --omit-column";
        tarn_buf_add(out, tarn_json_source(&key));
        tarn_buf_byte(out, ':');
        if (value.kind == TARN_JSON_NULL || !tarn_names_include(&self->settings->hashed, name))
            tarn_buf_add(out, tarn_json_source(&value));
        else if (!put_hash(self, name, &value))
            return "a value that is to be hashed is not of its column's type";
        tarn_buf_byte(out, ',');
    }
    return in->fault || !tarn_json_finish(in) ? "the message is not a JSON object" : NULL;
}

static void end_text(tarn_tailor *tailor)
{
    tarn_buf_append(&tailor->sizes, &tailor->texts.size, sizeof(size_t));
}

/* `with_metadata` is false for an update's earlier values. */
static void put_image(const cutting *self, tarn_bytes image, size_t index, bool with_metadata,
                      const char **defect)
{
    tarn_buf *out = &self->tailor->texts;
    if (image.size > 0) {
        tarn_json in = tarn_json_over(image);
        tarn_buf_byte(out, '{');
        const char *found = put_members(self, &in);
        *defect = *defect ? *defect : found;
        for (tarn_metadata which = 0; with_metadata && which < TARN_METADATA_COUNT; which++)
            if (self->settings->metadata >> which & 1)
                put_metadata(self, which, index);
        out->size -= out->size > 0 && out->data[out->size - 1] == ',';
        tarn_buf_byte(out, '}');
    }
    end_text(self->tailor);
}

static void put_unchanged(const cutting *self, tarn_bytes names)
{
    const tarn_field *root = self->job->root;
    tarn_buf *out = &self->tailor->texts;
    for (size_t i = 0; self->keeps_stored && i < root->child_count; i++)
        tarn_buf_append(out, root->children[i].name, strlen(root->children[i].name) + 1);
    for (size_t at = 0, size; at < names.size; at += size + 1) {
        size = strlen((const char *)names.data + at);
        if (!tarn_names_include(&self->settings->omitted, tarn_bytes_over(names.data + at, size)))
            tarn_buf_append(out, names.data + at, size + 1);
    }
    end_text(self->tailor);
}

/* The lane keeps pointers into a layout for as long as it sees the same serial. */
static void cut_layout(const cutting *self, const tarn_layout *source)
{
    tarn_tailor *tailor = self->tailor;
    tailor->layout.text = source->text;
    if (tailor->source_serial == source->serial)
        return;
    tarn_buf_clear(&tailor->children);
    for (size_t i = 0; i < source->row.child_count; i++) {
        tarn_wire child = source->row.children[i];
        if (tarn_names_include(&self->settings->hashed, child.name))
            child = (tarn_wire){child.name, .type = tarn_type_of(TARN_STRING)};
        if (!tarn_names_include(&self->settings->omitted, child.name))
            tarn_buf_append(&tailor->children, &child, sizeof child);
    }
    uint64_t serial = tailor->layout.serial + 1;
    tailor->layout = *source;
    tailor->layout.serial = serial;
    tailor->layout.row.children = (void *)tailor->children.data;
    tailor->layout.row.child_count = tailor->children.size / sizeof(tarn_wire);
    tailor->source_serial = tailor->children.failed ? 0 : source->serial;
}

/* The texts move while they grow, so rows are pointed at them last. */
static void point_rows(tarn_tailor *tailor, size_t count)
{
    tarn_event_row *rows = (void *)tailor->rows.data;
    const size_t *ends = (const void *)tailor->sizes.data;
    for (size_t i = 0, start = 0; i < count; i++) {
        tarn_bytes *const texts[] = {&rows[i].image, &rows[i].old, &rows[i].unchanged};
        for (size_t j = 0; j < TARN_COUNT(texts); j++, start = *ends++)
            *texts[j] = tarn_bytes_over(tailor->texts.data + start, *ends - start);
    }
}

tarn_status tarn_tailor_event(tarn_tailor *tailor, const tarn_tailor_job *job, tarn_event *event,
                              tarn_error *err)
{
    const tarn_tailoring *settings = job->settings;
    bool is_marked = event->kind == TARN_EVENT_DELETE && settings->deletes == TARN_DELETES_MARK;
    const cutting self = {tailor, job, settings, event, is_marked && (event->has_filler || event->is_flat)};

    tailor->rows.size = tailor->texts.size = tailor->sizes.size = 0;
    for (size_t i = 0; i < event->row_count; i++) {
        tarn_event_row row = event->rows[i];
        put_image(&self, row.image, i, true, &row.defect);
        put_image(&self, row.old, i, false, &row.defect);
        put_unchanged(&self, row.unchanged);
        tarn_buf_append(&tailor->rows, &row, sizeof row);
    }
    if (event->layout)
        cut_layout(&self, event->layout);
    if (tailor->rows.failed || tailor->texts.failed || tailor->sizes.failed || tailor->name.failed ||
        tailor->children.failed || tarn_converter_starved(job->converter))
        return tarn_nomem(err);
    point_rows(tailor, event->row_count);
    event->rows = (const void *)tailor->rows.data;
    event->layout = event->layout ? &tailor->layout : NULL;
    if (is_marked)
        event->kind = TARN_EVENT_UPDATE;
    else if (settings->deletes == TARN_DELETES_APPEND)
        event->kind = TARN_EVENT_INSERT;
    return TARN_OK;
}
