/* Maxwell's messages: one row each, with no types. */
#include "event/envelope.h"

enum {
    DATABASE,
    TABLE,
    TYPE,
    DATA,
    OLD,
    KEY_COLUMNS,
    SQL,
    MEMBER_COUNT
};

static const char *const names[] = {"database", "table", "type", "data", "old", "primary_key_columns",
                                    "sql",      NULL};

static const struct {
    const char *type;
    tarn_event_kind kind;
} types[] = {
    {"insert", TARN_EVENT_INSERT},           {"update", TARN_EVENT_UPDATE},
    {"delete", TARN_EVENT_DELETE},           {"bootstrap-insert", TARN_EVENT_INSERT},
    {"bootstrap-start", TARN_EVENT_CONTROL}, {"bootstrap-complete", TARN_EVENT_CONTROL},
    {"table-create", TARN_EVENT_CONTROL},    {"table-alter", TARN_EVENT_DDL},
    {"table-drop", TARN_EVENT_DDL},          {"database-create", TARN_EVENT_CONTROL},
    {"database-alter", TARN_EVENT_CONTROL},  {"database-drop", TARN_EVENT_CONTROL},
};

tarn_status tarn_decode_maxwell(tarn_decoder *decoder, tarn_json *in, tarn_event *out, tarn_error *err)
{
    tarn_json_token members[MEMBER_COUNT] = {0};
    size_t known = 0;

    if (!tarn_take_members(in, &decoder->envelope, names, members))
        return TARN_INVALID;
    tarn_bytes type = members[TYPE].text;
    if (members[TYPE].kind != TARN_JSON_STRING)
        return tarn_fail(err, TARN_INVALID, "not a Maxwell message: it has no \"type\"");
    out->database = tarn_member_text(&members[DATABASE], &decoder->database);
    out->table = tarn_member_text(&members[TABLE], &decoder->table);
    while (known < TARN_COUNT(types) && !tarn_bytes_is(type, types[known].type))
        known++;
    if (known == TARN_COUNT(types))
        return tarn_fail(err, TARN_INVALID, "not a Maxwell message: its type is \"%.*s\"", TARN_SHOW(type));

    out->kind = types[known].kind;
    if (out->kind == TARN_EVENT_DDL)
        out->statement = tarn_member_text(&members[SQL], &decoder->statement);
    if (out->kind == TARN_EVENT_DDL || out->kind == TARN_EVENT_CONTROL)
        return TARN_OK;
    if (members[DATA].kind != TARN_JSON_OBJECT)
        return tarn_fail(err, TARN_INVALID, "the %.*s has no row in \"data\"", TARN_SHOW(type));
    out->omissions = TARN_OMITS_UNCHANGED_OR_NULL;
    decoder->listed_key = members[KEY_COLUMNS];
    return tarn_event_add_row(decoder, out, &members[DATA], &members[OLD], err);
}
