/* Debezium's records after ExtractNewRecordState: the bare row, perhaps with some members that tell of the
 * change. A null value is a delete, whose row is in the Kafka key. */
#include "event/envelope.h"

enum {
    DELETED,
    OP,
    TABLE,
    DB,
    SCHEMA,
    LSN,
    FILE_NAME,
    POS,
    ROW,
    MEMBER_COUNT
};

/* What may follow "__" or "__source_". */
static const char *const names[] = {"deleted", "op",   "table", "db",  "schema",
                                    "lsn",     "file", "pos",   "row", NULL};
static const char *const unused_names[] = {"ts_ms",
                                           "ts_us",
                                           "ts_ns",
                                           "version",
                                           "connector",
                                           "name",
                                           "snapshot",
                                           "sequence",
                                           "txId",
                                           "xmin",
                                           "server_id",
                                           "gtid",
                                           "thread",
                                           "query",
                                           "origin",
                                           "origin_lsn",
                                           "transaction_id",
                                           "transaction_total_order",
                                           "transaction_data_collection_order",
                                           "id",
                                           "total_order",
                                           "data_collection_order",
                                           "dbz__physicalTableIdentifier",
                                           NULL};

/* The member's number, MEMBER_COUNT for other metadata, or TARN_OTHER_MEMBER for a column. */
static int32_t classify(tarn_bytes name)
{
    const tarn_bytes prefix = tarn_bytes_of("__"), longer = tarn_bytes_of("__source_");
    if (!tarn_bytes_starts(name, prefix))
        return TARN_OTHER_MEMBER;
    name = tarn_bytes_after(name, tarn_bytes_starts(name, longer) ? longer.size : prefix.size);
    int32_t tag = tarn_find_member(name, names);
    return tag < 0 && tarn_find_member(name, unused_names) >= 0 ? MEMBER_COUNT : tag;
}

bool tarn_is_flat_metadata(const tarn_decoder *decoder, tarn_bytes name)
{
    if (TARN_LIKELY(classify(name) == TARN_OTHER_MEMBER))
        return false;
    for (size_t i = 0; i < decoder->kept.count; i++)
        if (tarn_bytes_is(name, decoder->kept.items[i]))
            return false;
    return true;
}

static void read_metadata(tarn_bytes row, tarn_json_token *members)
{
    tarn_json in = tarn_json_over(row);
    tarn_json_token name, value;
    for (size_t count = 0; tarn_json_member(&in, &count, &name) && tarn_json_value(&in, &value);) {
        int32_t tag = classify(name.text);
        if (tag >= 0 && tag < MEMBER_COUNT)
            members[tag] = value;
    }
}

bool tarn_flat_is_evident(tarn_bytes row, const tarn_message *message)
{
    tarn_json_token members[MEMBER_COUNT] = {0};
    read_metadata(row, members);
    return members[DELETED].kind != TARN_JSON_NULL ||
           (members[OP].kind != TARN_JSON_NULL && !message->key.data);
}

void tarn_event_name_by_topic(tarn_event *event, tarn_bytes topic)
{
    const uint8_t *last = topic.size > 0 ? memrchr(topic.data, '.', topic.size) : NULL;
    const uint8_t *before = last ? memrchr(topic.data, '.', (size_t)(last - topic.data)) : NULL;
    if (!before)
        return;
    event->database = tarn_bytes_over(before + 1, (size_t)(last - before - 1));
    event->table = tarn_bytes_after(topic, (size_t)(last + 1 - topic.data));
}

/* A schema is named after its topic, with ".Value" or ".Key" at the end. */
static void name_by_schema(const tarn_layout *layout, tarn_event *out)
{
    tarn_json_token name;
    const uint8_t *dot = tarn_json_find(layout->text, "name", &name) && name.kind == TARN_JSON_STRING
                             ? memrchr(name.text.data, '.', name.text.size)
                             : NULL;
    if (dot)
        tarn_event_name_by_topic(out, tarn_bytes_over(name.text.data, (size_t)(dot - name.text.data)));
}

static void name_by_members(tarn_decoder *decoder, const tarn_json_token *members, tarn_event *out)
{
    bool by_schema = members[SCHEMA].kind == TARN_JSON_STRING && !decoder->names_by_database;
    if (members[by_schema ? SCHEMA : DB].kind == TARN_JSON_STRING)
        out->database = tarn_member_text(&members[by_schema ? SCHEMA : DB], &decoder->database);
    out->table = tarn_member_text(&members[TABLE], &decoder->table);
    /* Where the topic or --table names the table instead, this keeps several from sharing it unnoticed. */
    out->origin = members[TABLE].text;
}

static tarn_status read_layout(tarn_decoder *decoder, tarn_layout *layout, tarn_error *err)
{
    if (layout->is_read)
        return TARN_OK;
    tarn_status rc = tarn_layouts_read(&decoder->layouts, layout, tarn_wire_from_connect_row, err);
    tarn_wire *row = &layout->row;
    size_t kept = 0;
    for (size_t i = 0; i < row->child_count; i++)
        if (!tarn_is_flat_metadata(decoder, row->children[i].name))
            row->children[kept++] = row->children[i];
    row->child_count = kept;
    return rc;
}

static tarn_status take_row(tarn_decoder *decoder, tarn_bytes row, tarn_layout *layout, tarn_event *out,
                            tarn_error *err)
{
    out->layout = layout;
    out->has_filler = true; /* Nothing tells Postgres from the others. */
    tarn_status rc = layout ? read_layout(decoder, layout, err) : TARN_OK;
    if (rc == TARN_OK)
        rc = tarn_event_add_row(decoder, out, &(tarn_json_token){TARN_JSON_OBJECT, false, row}, NULL, err);
    return rc == TARN_OK ? tarn_trim_image(decoder, true, err) : rc;
}

tarn_status tarn_decode_flat(tarn_decoder *decoder, tarn_bytes row, tarn_layout *layout, tarn_event *out,
                             tarn_error *err)
{
    tarn_json_token members[MEMBER_COUNT] = {0};
    read_metadata(row, members);
    tarn_bytes op = members[OP].text;
    bool has_op = members[OP].kind != TARN_JSON_NULL;

    *out = (tarn_event){.kind = TARN_EVENT_INSERT, .message = out->message, .is_flat = true};
    if (layout && (members[TABLE].kind != TARN_JSON_STRING || members[DB].kind != TARN_JSON_STRING))
        name_by_schema(layout, out);
    if (members[TABLE].kind == TARN_JSON_STRING)
        name_by_members(decoder, members, out);
    if (tarn_bytes_is(members[DELETED].text, "true") || tarn_bytes_is(op, "d"))
        out->kind = TARN_EVENT_DELETE;
    else if (tarn_bytes_is(op, "u"))
        out->kind = TARN_EVENT_UPDATE;
    else if (tarn_bytes_is(op, "t"))
        out->kind = TARN_EVENT_TRUNCATE;
    else if (has_op && !tarn_bytes_is(op, "c") && !tarn_bytes_is(op, "r"))
        return tarn_fail(err, TARN_INVALID, "not a flattened Debezium record: its __op is \"%.*s\"",
                         TARN_SHOW(op));
    if (out->kind == TARN_EVENT_TRUNCATE)
        return TARN_OK;

    /* Where deletes are tombstones, they have no mark. */
    if (members[DELETED].kind != TARN_JSON_NULL)
        out->move_mark = tarn_move_mark(&members[LSN], ROW - LSN + 1);
    out->may_move =
        out->kind == TARN_EVENT_DELETE || (out->kind == TARN_EVENT_INSERT && (has_op || out->move_mark));
    return take_row(decoder, row, layout, out, err);
}

tarn_status tarn_decode_flat_tombstone(tarn_decoder *decoder, tarn_event *out, tarn_error *err)
{
    tarn_bytes key = out->message->key;
    tarn_json in = tarn_json_over(key);
    tarn_json_token whole, schema, payload;
    tarn_layout *layout = NULL;

    *out =
        (tarn_event){.kind = TARN_EVENT_DELETE, .message = out->message, .is_flat = true, .may_move = true};
    if (!tarn_json_value(&in, &whole) || whole.kind != TARN_JSON_OBJECT)
        return tarn_fail(err, TARN_INVALID,
                         "a null value is a delete, and this one has no JSON key to tell of which row; have "
                         "Debezium rewrite deletes (delete.tombstone.handling.mode=rewrite)");
    if (tarn_json_find(key, "schema", &schema) && schema.kind == TARN_JSON_OBJECT &&
        tarn_json_find(key, "payload", &payload) && payload.kind == TARN_JSON_OBJECT) {
        in = tarn_json_over(schema.text);
        if (!(layout = tarn_layouts_take(&decoder->layouts, &in)))
            return tarn_nomem(err);
        name_by_schema(layout, out);
        whole = payload;
    }
    return take_row(decoder, whole.text, layout, out, err);
}
