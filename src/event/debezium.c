/* Debezium's change events, bare or as the payload beside their schema, and Flink's likenesses of them. */
#include "event/envelope.h"

#define TOAST_TEXT "__debezium_unavailable_value"
#define TOAST_BASE64 "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="
#define TOAST_NUMBERS                                                                                        \
    "95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,97,108,117,101"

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
    SOURCE_COUNT
};

static const char *const names[] = {"before", "after",  "op",     "ts_ms",   "status", "event_count",
                                    "ddl",    "source", "schema", "payload", NULL};
static const char *const source_names[] = {"db", "schema", "table", "name", "connector", NULL};

typedef struct envelope {
    tarn_json_token members[MEMBER_COUNT], source[SOURCE_COUNT];
    size_t member_count; /* In the payload, if there is one. */
    tarn_layout *layout;
} envelope;

static bool read_members(tarn_decoder *decoder, tarn_json *in, tarn_json_keys *keys, envelope *out)
{
    bool is_outer = keys == &decoder->envelope, has_payload = false;
    size_t count = 0;
    for (tarn_json_key *key = NULL; !in->fault && (key = tarn_json_next_key(in, keys, key)); count++) {
        int32_t tag = tarn_member_tag(key, names);
        bool is_object = tag >= SOURCE && tarn_json_peek(in) == '{';
        if (is_object && tag == SOURCE)
            tarn_take_members(in, &decoder->source, source_names, out->source);
        else if (is_object && is_outer && tag == SCHEMA)
            out->layout = tarn_layouts_take(&decoder->layouts, in);
        else if (is_object && is_outer)
            has_payload = read_members(decoder, in, &decoder->payload, out);
        else if (tag == BEFORE || tag == AFTER)
            tarn_take_image(decoder, in, &out->members[tag]);
        else
            tarn_take_member(in, tag, out->members);
    }
    if (!has_payload)
        out->member_count = count;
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

/* Postgres leaves a large value that did not change out of an update, and Debezium puts a marker there. */
static bool has_toast_marker(tarn_bytes row)
{
    static const char *const markers[] = {
        "\"" TOAST_TEXT "\"",
        "\"" TOAST_BASE64 "\"",
        "[\"" TOAST_TEXT "\"]",
        "[\"" TOAST_BASE64 "\"]",
        "[" TOAST_NUMBERS "]",
        "[\"b68a35a7-17ad-35b3-af2a-ae46edb4545a\"]",
        "{\"" TOAST_TEXT "\":\"" TOAST_TEXT "\"}",
        "\"{\\\"" TOAST_TEXT "\\\":\\\"" TOAST_TEXT "\\\"}\"",
    };
    tarn_json in = tarn_json_over(row);
    tarn_json_token name, value;
    for (size_t count = 0; tarn_json_member(&in, &count, &name) && tarn_json_value(&in, &value);)
        for (size_t i = 0; value.text.size >= strlen(TOAST_TEXT) && i < TARN_COUNT(markers); i++)
            if (tarn_bytes_is(tarn_json_source(&value), markers[i]))
                return true;
    return false;
}

static tarn_status read_change(tarn_decoder *decoder, const envelope *message, tarn_event *out,
                               tarn_error *err)
{
    const tarn_json_token *members = message->members;
    const tarn_json_token *image = &members[out->kind == TARN_EVENT_DELETE ? BEFORE : AFTER];

    if (image->kind != TARN_JSON_OBJECT)
        return tarn_fail(err, TARN_INVALID, "the change has no row in \"%s\"", names[image - members]);
    tarn_status rc = tarn_event_add_row(decoder, out, image, &members[BEFORE], err);
    if (rc == TARN_OK && out->has_filler && out->kind != TARN_EVENT_DELETE && has_toast_marker(image->text))
        decoder->rows[0].defect = "Postgres left out a large value that did not change (TOAST); "
                                  "set REPLICA IDENTITY FULL on the source table";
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
           (tarn_bytes_is(members[PAYLOAD].text, "null") && message->member_count <= 2);
}

tarn_status tarn_decode_debezium(tarn_decoder *decoder, tarn_json *in, tarn_event *out, tarn_error *err)
{
    envelope message = {0};
    if (!read_members(decoder, in, &decoder->envelope, &message))
        return TARN_INVALID;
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
        return TARN_OK;
    case 'm':
        return TARN_OK;
    default:
        return tarn_fail(err, TARN_INVALID, "not a Debezium message: its op is \"%.*s\"",
                         TARN_SHOW(op->text));
    }
}
