/* Debezium's change events, bare or as the payload beside their schema, and Flink's likenesses of them. */
#include "base/hash.h"
#include "event/envelope.h"

enum {
    BEFORE,
    AFTER,
    OP,
    TS_MS,
    STATUS,
    EVENT_COUNT,
    DDL,
    SOURCE,
    SCHEMA,
    PAYLOAD,
    MEMBER_COUNT
};

enum {
    SOURCE_DB,
    SOURCE_SCHEMA,
    SOURCE_TABLE,
    SOURCE_NAME,
    SOURCE_CONNECTOR,
    SOURCE_LSN,
    SOURCE_FILE,
    SOURCE_POS,
    SOURCE_ROW,
    SOURCE_COUNT
};

static const char *const names[] = {"before", "after",  "op",     "ts_ms",   "status", "event_count",
                                    "ddl",    "source", "schema", "payload", NULL};
static const char *const source_names[] = {"db",  "schema", "table", "name", "connector",
                                           "lsn", "file",   "pos",   "row",  NULL};

typedef struct envelope {
    tarn_json_token members[MEMBER_COUNT], source[SOURCE_COUNT];
    size_t member_count;          /* In the payload, if there is one. */
    tarn_bytes body, source_text; /* The payload or else the whole message, and its "source". */
    tarn_layout *layout;
    bool has_placeholder[AFTER + 1];
} envelope;

static void take_source(tarn_decoder *decoder, tarn_json *in, envelope *out)
{
    const uint8_t *start = in->at;
    tarn_take_members(in, &decoder->source, source_names, out->source);
    out->source_text = tarn_bytes_over(start, (size_t)(in->at - start));
}

static bool read_members(tarn_decoder *decoder, tarn_json *in, tarn_json_keys *keys, envelope *out)
{
    bool is_outer = keys == &decoder->envelope, has_payload = false;
    const uint8_t *start = in->at;
    size_t count = 0;
    for (tarn_json_key *key = NULL; !in->fault && (key = tarn_json_next_key(in, keys, key)); count++) {
        int32_t tag = tarn_member_tag(key, names);
        bool is_object = tag >= SOURCE && tarn_json_peek(in) == '{';
        if (is_object && tag == SOURCE)
            take_source(decoder, in, out);
        else if (is_object && is_outer && tag == SCHEMA)
            out->layout = tarn_layouts_take(&decoder->layouts, in);
        else if (is_object && is_outer)
            has_payload = read_members(decoder, in, &decoder->payload, out);
        else if (tag == BEFORE || tag == AFTER)
            tarn_take_debezium_image(decoder, in, &out->members[tag], &out->has_placeholder[tag]);
        else
            tarn_take_member(in, tag, out->members);
    }
    if (!has_payload) {
        out->member_count = count;
        out->body = tarn_bytes_over(start, (size_t)(in->at - start));
    }
    return !in->fault;
}

static void name_table(tarn_decoder *decoder, const tarn_json_token *source, tarn_event *out)
{
    bool has_schema = source[SOURCE_SCHEMA].kind == TARN_JSON_STRING && source[SOURCE_SCHEMA].text.size > 0;
    bool by_schema = has_schema && !decoder->names_by_database;
    out->database = tarn_member_text(&source[by_schema ? SOURCE_SCHEMA : SOURCE_DB], &decoder->database);
    out->table = tarn_member_text(&source[SOURCE_TABLE], &decoder->table);
    out->has_filler = tarn_bytes_is(source[SOURCE_CONNECTOR].text, "postgresql");
    out->origin = source[SOURCE_NAME].text;
    if (has_schema) {
        tarn_buf_clear(&decoder->origin);
        tarn_buf_add(&decoder->origin, out->origin);
        tarn_buf_byte(&decoder->origin, '/');
        tarn_buf_add(&decoder->origin, source[by_schema ? SOURCE_DB : SOURCE_SCHEMA].text);
        out->origin = tarn_buf_bytes(&decoder->origin);
    }
}

uint64_t tarn_move_mark(const tarn_json_token *members, size_t count)
{
    uint64_t mark = 0;
    for (size_t i = 0; i < count; i++)
        if (members[i].kind != TARN_JSON_NULL)
            mark = mark * 31 + tarn_hash(members[i].text);
    return mark;
}

static tarn_status read_change(tarn_decoder *decoder, const envelope *message, tarn_event *out,
                               tarn_error *err)
{
    const tarn_json_token *members = message->members;
    const tarn_json_token *image = &members[out->kind == TARN_EVENT_DELETE ? BEFORE : AFTER];

    if (image->kind != TARN_JSON_OBJECT)
        return tarn_fail(err, TARN_INVALID, "the change has no row in \"%s\"", names[image - members]);
    tarn_status rc = tarn_event_add_row(decoder, out, image, &members[BEFORE], err);
    decoder->source_text = tarn_bytes_is(members[OP].text, "r") ? (tarn_bytes){0} : message->source_text;
    bool has_placeholder = message->has_placeholder[image - members];
    if (TARN_UNLIKELY(has_placeholder) && rc == TARN_OK)
        rc = tarn_trim_image(decoder, false, err);
    if (has_placeholder || (out->kind == TARN_EVENT_DELETE &&
                            (out->has_filler || message->source[SOURCE_LSN].kind != TARN_JSON_NULL))) {
        out->may_move = out->kind != TARN_EVENT_UPDATE;
        out->move_mark = tarn_move_mark(&message->source[SOURCE_LSN], SOURCE_ROW - SOURCE_LSN + 1);
        out->omits_nulls =
            out->kind == TARN_EVENT_INSERT && message->source[SOURCE_POS].kind != TARN_JSON_NULL;
    }
    out->layout = message->layout;
    if (rc == TARN_OK && message->layout)
        rc = tarn_layouts_read(&decoder->layouts, message->layout, tarn_wire_from_connect, err);
    return rc;
}

/* A heartbeat, a transaction marker, or a tombstone that a converter has wrapped. */
static bool is_control(const envelope *message)
{
    const tarn_json_token *members = message->members;
    bool is_boundary =
        tarn_bytes_is(members[STATUS].text, "BEGIN") || tarn_bytes_is(members[STATUS].text, "END");
    return (members[TS_MS].kind == TARN_JSON_INTEGER && message->member_count == 1) ||
           (members[EVENT_COUNT].text.data && is_boundary) ||
           (tarn_bytes_is(members[PAYLOAD].text, "null") && message->member_count <= 2 &&
            (message->member_count == 1 || message->layout || members[SCHEMA].text.data));
}

/* Flattening lets all but changes pass as they are. A row may have columns with their members' names. */
static bool is_flat(const tarn_decoder *decoder, const envelope *message, const tarn_event *event)
{
    const tarn_json_token *members = message->members;
    if (members[OP].text.data && (message->source_text.data || members[AFTER].kind == TARN_JSON_OBJECT ||
                                  members[BEFORE].kind == TARN_JSON_OBJECT))
        return false;
    if ((members[DDL].text.data && message->source_text.data) || is_control(message))
        return false;
    return decoder->dialect == TARN_FLAT_DEBEZIUM || tarn_flat_is_evident(message->body, event->message);
}

tarn_status tarn_decode_debezium(tarn_decoder *decoder, tarn_json *in, tarn_event *out, tarn_error *err)
{
    envelope message = {0};
    if (!read_members(decoder, in, &decoder->envelope, &message))
        return TARN_INVALID;
    if (decoder->dialect == TARN_FLAT_DEBEZIUM && message.member_count == 2 &&
        tarn_bytes_is(message.members[PAYLOAD].text, "null") &&
        (message.layout || message.members[SCHEMA].text.data))
        return tarn_decode_flat_tombstone(decoder, out, err);
    if (TARN_UNLIKELY(is_flat(decoder, &message, out)))
        return tarn_decode_flat(decoder, message.body, message.layout, out, err);
    const tarn_json_token *op = &message.members[OP];
    name_table(decoder, message.source, out);

    if (op->kind == TARN_JSON_NULL && message.members[DDL].text.data) {
        out->kind = TARN_EVENT_DDL;
        out->statement = tarn_member_text(&message.members[DDL], &decoder->statement);
        return TARN_OK;
    }
    if (op->kind == TARN_JSON_NULL)
        return is_control(&message)
                   ? TARN_OK
                   : tarn_fail(err, TARN_INVALID, "not a Debezium message: it has no \"op\"");
    switch (op->text.size == 1 ? op->text.data[0] : 0) {
    case 'c':
    case 'r':
        out->kind = TARN_EVENT_INSERT;
        return read_change(decoder, &message, out, err);
    case 'u':
        out->kind = TARN_EVENT_UPDATE;
        return read_change(decoder, &message, out, err);
    case 'd':
        out->kind = TARN_EVENT_DELETE;
        return read_change(decoder, &message, out, err);
    case 't':
        out->kind = TARN_EVENT_TRUNCATE;
        decoder->source_text = message.source_text;
        return TARN_OK;
    case 'm':
        return TARN_OK;
    default:
        return tarn_fail(err, TARN_INVALID, "not a Debezium message: its op is \"%.*s\"",
                         TARN_SHOW(op->text));
    }
}
