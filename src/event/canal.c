/* Canal's flat messages, as Canal, TiCDC and Flink write them. */
#include "event/envelope.h"

enum {
    DATABASE,
    TABLE,
    TYPE,
    DATA,
    OLD,
    PK_NAMES,
    IS_DDL,
    SQL,
    TIDB,
    MYSQL_TYPE,
    SQL_TYPE,
    MEMBER_COUNT
};

static const char *const names[] = {"database", "table", "type",  "data",      "old",     "pkNames",
                                    "isDdl",    "sql",   "_tidb", "mysqlType", "sqlType", NULL};

/* An old row has only the columns that changed, so there is no predicting its keys. */
static void take_rows(tarn_decoder *decoder, tarn_json *in, int32_t tag, tarn_json_token *members)
{
    tarn_buf *rows = tag == DATA ? &decoder->images : &decoder->olds;
    tarn_json_token row;
    tarn_buf_clear(rows);
    members[tag] = (tarn_json_token){.kind = TARN_JSON_ARRAY};
    for (size_t count = 0; !in->fault && tarn_json_element(in, &count);)
        if ((tag == DATA ? tarn_take_image(decoder, in, &row) : tarn_json_value(in, &row)) &&
            !tarn_buf_append(rows, &row, sizeof row))
            in->fault = tarn_json_no_memory;
}

static bool read_members(tarn_decoder *decoder, tarn_json *in, tarn_json_token *members, tarn_layout **layout)
{
    for (tarn_json_key *key = NULL; !in->fault && (key = tarn_json_next_key(in, &decoder->envelope, key));) {
        int32_t tag = tarn_member_tag(key, names);
        if (tag == MYSQL_TYPE && tarn_json_peek(in) == '{')
            *layout = tarn_layouts_take(&decoder->layouts, in);
        else if (tag == SQL_TYPE && tarn_json_peek(in) == '{')
            tarn_layouts_take(&decoder->other_blocks, in);
        else if ((tag == DATA || tag == OLD) && tarn_json_peek(in) == '[')
            take_rows(decoder, in, tag, members);
        else
            tarn_take_member(in, tag, members);
    }
    return !in->fault;
}

static bool is_true(const tarn_json_token *token)
{
    return tarn_bytes_is(token->text, "true");
}

/* TiCDC cuts a row that is too large for Kafka down to its key. */
static bool is_cut_down(const tarn_json_token *tidb)
{
    tarn_json_token mark;
    return tidb->kind == TARN_JSON_OBJECT &&
           ((tarn_json_find(tidb->text, "onlyHandleKey", &mark) && is_true(&mark)) ||
            (tarn_json_find(tidb->text, "claimCheckLocation", &mark) && mark.kind == TARN_JSON_STRING &&
             mark.text.size > 0));
}

static tarn_status list_rows(tarn_decoder *decoder, const tarn_json_token *members, tarn_event *out,
                             tarn_error *err)
{
    const tarn_json_token *images = (const void *)decoder->images.data,
                          *olds = (const void *)decoder->olds.data;
    size_t old_count = members[OLD].kind == TARN_JSON_ARRAY ? decoder->olds.size / sizeof *olds : 0;
    bool cut_down = out->kind != TARN_EVENT_DELETE && is_cut_down(&members[TIDB]);

    for (size_t i = 0; i < decoder->images.size / sizeof *images; i++) {
        tarn_status rc = tarn_event_add_row(decoder, out, &images[i], i < old_count ? &olds[i] : NULL, err);
        if (rc != TARN_OK)
            return rc;
        if (cut_down)
            decoder->rows[i].defect = "TiCDC sent only the key of this row, because it is too large";
    }
    return TARN_OK;
}

static tarn_event_kind kind_of(tarn_bytes type, bool is_ddl)
{
    if (tarn_bytes_is(type, "INSERT") || tarn_bytes_is(type, "INIT")) /* Alibaba's DTS loads with INIT. */
        return TARN_EVENT_INSERT;
    if (tarn_bytes_is(type, "UPDATE"))
        return TARN_EVENT_UPDATE;
    if (tarn_bytes_is(type, "DELETE"))
        return TARN_EVENT_DELETE;
    if (tarn_bytes_is(type, "TRUNCATE"))
        return TARN_EVENT_TRUNCATE;
    return is_ddl ? TARN_EVENT_DDL : TARN_EVENT_CONTROL;
}

tarn_status tarn_decode_canal(tarn_decoder *decoder, tarn_json *in, tarn_event *out, tarn_error *err)
{
    tarn_json_token members[MEMBER_COUNT] = {0};
    tarn_layout *layout = NULL;

    if (!read_members(decoder, in, members, &layout))
        return TARN_INVALID;
    tarn_bytes type = members[TYPE].text;
    if (members[TYPE].kind != TARN_JSON_STRING)
        return tarn_fail(err, TARN_INVALID, "not a Canal message: it has no \"type\"");
    out->database = tarn_member_text(&members[DATABASE], &decoder->database);
    out->table = tarn_member_text(&members[TABLE], &decoder->table);
    out->kind = kind_of(type, is_true(&members[IS_DDL]));

    if (out->kind == TARN_EVENT_CONTROL && (members[DATA].kind != TARN_JSON_NULL ||
                                            (members[IS_DDL].kind == TARN_JSON_NULL && !out->table.size)))
        return tarn_fail(err, TARN_INVALID, "not a Canal message: its type is \"%.*s\"", TARN_SHOW(type));
    /* QUERY is also DDL that Canal cannot parse. The echoed text of a row change names no database. */
    if (tarn_bytes_is(type, "QUERY") && out->database.size > 0)
        out->kind = TARN_EVENT_DDL;
    if (out->kind == TARN_EVENT_DDL)
        out->statement = tarn_member_text(&members[SQL], &decoder->statement);
    if (out->kind == TARN_EVENT_CONTROL || out->kind >= TARN_EVENT_TRUNCATE)
        return TARN_OK;
    if (members[DATA].kind == TARN_JSON_NULL)
        return tarn_fail(err, TARN_INVALID,
                         "the %.*s carries no rows, so its change is lost; MySQL needs binlog_format=ROW",
                         TARN_SHOW(type));
    if (members[DATA].kind != TARN_JSON_ARRAY)
        return tarn_fail(err, TARN_INVALID, "not a Canal message: its \"data\" is not an array");

    decoder->listed_key = members[PK_NAMES];
    out->layout = layout;
    /* Flink, which gives no types, can be told to leave nulls out. */
    out->omissions = layout ? TARN_OMITS_UNCHANGED : TARN_OMITS_UNCHANGED_OR_NULL;
    tarn_status rc =
        layout ? tarn_layouts_read(&decoder->layouts, layout, tarn_wire_from_mysql, err) : TARN_OK;
    return rc == TARN_OK ? list_rows(decoder, members, out, err) : rc;
}
