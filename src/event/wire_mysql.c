/* MySQL's column types, as Canal repeats them from CREATE TABLE: "DECIMAL(8, 0) unsigned zerofill". */
#include <strings.h>

#include "base/buf.h"
#include "event/wire.h"
#include "model/schema.h"
#include "model/words.h"
#include "json/reader.h"

/* Any other type is text. Each name has a space on both sides. */
static const struct {
    const char *names;
    tarn_kind kind;
    tarn_spelling spelling;
} families[] = {
    {" tinyint smallint mediumint bool boolean year int1 int2 int3 middleint ", TARN_INT, TARN_SPELT_PLAINLY},
    {" float float4 ", TARN_FLOAT, TARN_SPELT_PLAINLY},
    {" double real float8 ", TARN_DOUBLE, TARN_SPELT_PLAINLY},
    {" date ", TARN_DATE, TARN_SPELT_PLAINLY},
    {" time ", TARN_TIME, TARN_SPELT_PLAINLY},
    {" datetime ", TARN_TIMESTAMP, TARN_SPELT_PLAINLY},
    {" timestamp ", TARN_TIMESTAMPTZ, TARN_SPELT_PLAINLY},
    {" binary varbinary tinyblob blob mediumblob longblob vector ", TARN_BINARY, TARN_SPELT_LATIN1},
    {" geometry point linestring polygon multipoint multilinestring multipolygon geometrycollection "
     "geomcollection ",
     TARN_BINARY, TARN_SPELT_MYSQL_SPATIAL},
    {" enum ", TARN_STRING, TARN_SPELT_ENUM},
    {" set ", TARN_STRING, TARN_SPELT_SET},
};

static bool is_among(tarn_bytes word, const char *names)
{
    for (const char *space = names; space[1]; space = strchr(space + 1, ' '))
        if (strncasecmp(space + 1, (const char *)word.data, word.size) == 0 && space[1 + word.size] == ' ')
            return true;
    return false;
}

/* Reads the text of a quoted label, in which a quote is doubled and a backslash escapes. */
static const char *take_label(const char *at, tarn_buf *out)
{
    static const char letters[] = "0bnrtZ", controls[] = "\0\b\n\r\t\x1A";
    char quote = *at++;
    for (; *at && (*at != quote || at[1] == quote); at++) {
        bool escaped = *at == '\\' && at[1];
        at += escaped || *at == quote;
        const char *letter = escaped ? strchr(letters, *at) : NULL;
        if (escaped && (*at == '%' || *at == '_')) /* These keep their backslash, for LIKE. */
            tarn_buf_byte(out, '\\');
        tarn_buf_byte(out, (uint8_t)(letter ? controls[letter - letters] : *at));
    }
    return *at ? at + 1 : at;
}

static bool read_labels(const char *at, tarn_arena *arena, tarn_wire *wire)
{
    tarn_buf label = {0};
    bool ok = (wire->labels = tarn_arena_alloc(arena, strlen(at) / 2, sizeof *wire->labels)) != NULL;
    for (char mark = '('; ok && tarn_take_mark(&at, mark); mark = ',') {
        at += strspn(at, " \t\r\n");
        if (*at != '\'' && *at != '"')
            break;
        tarn_buf_clear(&label);
        at = take_label(at, &label);
        const char *copy = tarn_arena_copy(arena, tarn_buf_bytes(&label));
        wire->labels[wire->label_count++] = tarn_bytes_over(copy, label.size);
        ok = copy && !label.failed;
    }
    tarn_buf_dispose(&label);
    if (wire->label_count == 0) /* TiCDC leaves them out, so the number is all there is. */
        wire->spelling = TARN_SPELT_PLAINLY;
    return ok;
}

/* The types that depend on their parameters. */
static void read_number_type(tarn_bytes word, const char *rest, tarn_wire *wire)
{
    bool is_unsigned = strcasestr(rest, "unsigned") || strcasestr(rest, "zerofill");
    int32_t first = 0, second = 0;
    bool has_first = tarn_take_mark(&rest, '(') && tarn_take_number(&rest, &first);
    bool has_second = has_first && tarn_take_mark(&rest, ',') && tarn_take_number(&rest, &second);

    if (is_among(word, " int integer int4 ")) {
        wire->type = tarn_type_of(is_unsigned ? TARN_LONG : TARN_INT);
    } else if (is_among(word, " bigint int8 ")) {
        tarn_wire_set_bits(wire, is_unsigned ? 64 : 63);
    } else if (is_among(word, " serial ")) {
        tarn_wire_set_bits(wire, 64);
        wire->spelling = TARN_SPELT_SERIAL;
    } else if (is_among(word, " bit ")) {
        tarn_wire_set_bits(wire, first);
        if (first <= 1)
            wire->type = tarn_type_of(TARN_BOOLEAN);
    } else if (wire->type.kind == TARN_FLOAT && first > 24 && !has_second) {
        wire->type = tarn_type_of(TARN_DOUBLE);
    } else if (has_first && is_among(word, " decimal dec numeric fixed ")) {
        /* TiCDC's bare "decimal" may have any scale, so it stays text. */
        tarn_wire_set_decimal(wire, first, second);
        if (wire->type.kind == TARN_STRING)
            wire->spelling = TARN_SPELT_DIGITS;
    }
}

static bool read_type(const char *text, tarn_arena *arena, tarn_wire *wire)
{
    tarn_bytes word;
    wire->type = tarn_type_of(TARN_STRING);
    if (!tarn_take_name(&text, "(", &word))
        return true;
    if (is_among(word, " long ") && strcasestr(text, "varbinary"))
        word = tarn_bytes_of("mediumblob");
    for (size_t i = 0; i < TARN_COUNT(families); i++) {
        if (is_among(word, families[i].names)) {
            wire->type = tarn_type_of(families[i].kind);
            wire->spelling = families[i].spelling;
        }
    }
    if (wire->spelling == TARN_SPELT_ENUM || wire->spelling == TARN_SPELT_SET)
        return read_labels(text, arena, wire);
    read_number_type(word, text, wire);
    return true;
}

static tarn_bytes copy_token(const tarn_json_token *token, tarn_buf *scratch, tarn_arena *arena)
{
    tarn_bytes text = tarn_json_text(token, scratch);
    return tarn_bytes_over(scratch->failed ? NULL : tarn_arena_copy(arena, text), text.size);
}

tarn_status tarn_wire_from_mysql(tarn_bytes json, tarn_arena *arena, tarn_wire *out, tarn_error *err)
{
    tarn_json in = tarn_json_over(json);
    tarn_json_token name, type;
    size_t count = 0;

    while (tarn_json_member(&in, &count, &name) && tarn_json_value(&in, &type))
        if (type.kind != TARN_JSON_STRING)
            return tarn_fail(err, TARN_INVALID, "the mysqlType of %.*s is not text", TARN_SHOW(name.text));
    if (count > TARN_MAX_FIELDS)
        return tarn_fail(err, TARN_INVALID, "mysqlType has more than %d columns", TARN_MAX_FIELDS);

    tarn_buf scratch = {0};
    *out = (tarn_wire){.type = tarn_type_of(TARN_STRUCT),
                       .children = tarn_arena_alloc(arena, count, sizeof *out)};
    bool ok = out->children != NULL;
    in = tarn_json_over(json);
    for (count = 0; ok && tarn_json_member(&in, &count, &name) && tarn_json_value(&in, &type);) {
        tarn_wire *column = &out->children[out->child_count++];
        column->name = copy_token(&name, &scratch, arena);
        const char *text = (const char *)copy_token(&type, &scratch, arena).data;
        ok = column->name.data && text && read_type(text, arena, column);
    }
    tarn_buf_dispose(&scratch);
    return tarn_allocated(ok, err);
}
