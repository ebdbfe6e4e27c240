#include "sql/column_terms.h"

#include "sql/types.h"

/* The first name of a kind is the one that Spark prints. */
static const struct {
    const char *name;
    tarn_transform_kind kind;
} transforms[] = {
    {"years", TARN_YEAR},        {"year", TARN_YEAR},     {"months", TARN_MONTH},
    {"month", TARN_MONTH},       {"days", TARN_DAY},      {"day", TARN_DAY},
    {"date", TARN_DAY},          {"hours", TARN_HOUR},    {"hour", TARN_HOUR},
    {"date_hour", TARN_HOUR},    {"bucket", TARN_BUCKET}, {"truncate", TARN_TRUNCATE},
    {"identity", TARN_IDENTITY}, {"void", TARN_VOID},
};

static const char *name_of(tarn_transform_kind kind)
{
    size_t row = 0;
    while (transforms[row].kind != kind)
        row++;
    return transforms[row].name;
}

static bool is_sized(tarn_transform transform)
{
    return transform.kind == TARN_BUCKET || transform.kind == TARN_TRUNCATE;
}

static void parse_size(tarn_parser *p, tarn_transform *transform)
{
    transform->argument = (int32_t)tarn_parser_integer(
        p, 1, INT32_MAX, transform->kind == TARN_BUCKET ? "the number of buckets" : "a width");
}

/* The size may come before the column or after it. */
static void parse_arguments(tarn_parser *p, tarn_sql_term *term)
{
    if (is_sized(term->transform) && (p->token.kind == TARN_SQL_NUMBER || tarn_parser_sees(p, "-"))) {
        parse_size(p, &term->transform);
        tarn_parser_expect(p, ",");
    }
    term->column = tarn_parser_name(p, "a column's name");
    if (is_sized(term->transform) && term->transform.argument == 0 && tarn_parser_expect(p, ","))
        parse_size(p, &term->transform);
    tarn_parser_expect(p, ")");
}

tarn_sql_term tarn_sql_parse_term(tarn_parser *p)
{
    tarn_sql_token first = p->token;
    tarn_sql_term term = {.column = tarn_parser_name(p, "a column or a transform")};
    if (term.column.count != 1 || !tarn_parser_take(p, "("))
        return term;
    for (size_t i = 0; i < TARN_COUNT(transforms); i++)
        if (tarn_sql_token_is(first, tarn_bytes_of(transforms[i].name))) {
            term.transform.kind = transforms[i].kind;
            parse_arguments(p, &term);
            return term;
        }
    tarn_parser_fail(p, term.column.place,
                     "%.80s is not a transform; use year, month, day, hour, bucket or truncate",
                     term.column.parts[0]);
    return term;
}

const char *tarn_sql_dotted(tarn_parser *p, tarn_sql_name name)
{
    tarn_buf text = {0};
    for (size_t i = 0; i < name.count; i++)
        tarn_buf_printf(&text, "%s%s", i ? "." : "", name.parts[i]);
    tarn_bytes kept = tarn_parser_keep(p, &text);
    tarn_buf_dispose(&text);
    return (const char *)kept.data;
}

static tarn_status no_such_field(const tarn_field *parent, const char *name, tarn_error *err)
{
    tarn_buf names = {0};
    tarn_field_list_names(parent, &names);
    if (!parent->name)
        tarn_error_set(err, TARN_MISUSE, "there is no column %.200s (the columns are %s)", name,
                       tarn_buf_string(&names));
    else
        tarn_error_set(err, TARN_MISUSE, "%s has no field %.200s (it has %s)", parent->name, name,
                       names.size ? tarn_buf_string(&names) : "none");
    tarn_buf_dispose(&names);
    return TARN_MISUSE;
}

tarn_status tarn_sql_find_field(const tarn_field *root, tarn_sql_name name, size_t count, tarn_field **parent,
                                tarn_field **out, tarn_error *err)
{
    *out = (tarn_field *)root;
    for (size_t i = 0; i < count; i++) {
        tarn_field *at = *out;
        tarn_bytes part = tarn_bytes_of(name.parts[i]);
        /* On the way to a struct's field, "element" and "value" may be left out. */
        while (!tarn_field_child(at, part) && at->type.kind > TARN_STRUCT &&
               tarn_type_is_nested(at->children[at->child_count - 1].type))
            at = &at->children[at->child_count - 1];
        if (!(*out = tarn_field_child(at, part)))
            return no_such_field(at, name.parts[i], err);
        if (parent)
            *parent = at;
    }
    return TARN_OK;
}

static bool is_repeated(const tarn_field *parent, int32_t id)
{
    for (size_t i = 0; i < parent->child_count; i++)
        if (parent->children[i].id == id || tarn_field_find(&parent->children[i], id))
            return parent->type.kind != TARN_STRUCT || is_repeated(&parent->children[i], id);
    return false;
}

tarn_status tarn_sql_bind_term(const tarn_field *root, tarn_sql_term term, int32_t *out, tarn_error *err)
{
    tarn_field *field = NULL;
    tarn_status rc = tarn_sql_find_field(root, term.column, term.column.count, NULL, &field, err);
    if (rc != TARN_OK)
        return rc;
    *out = field->id;
    if (tarn_type_is_nested(field->type) || is_repeated(root, field->id))
        return tarn_fail(err, TARN_MISUSE,
                         "%s has more than one value in a row, so it cannot partition or sort a table",
                         field->name);
    if (tarn_transform_accepts(term.transform, field->type))
        return TARN_OK;
    tarn_buf type = {0};
    tarn_sql_spell_type(field, &type);
    tarn_error_set(err, TARN_MISUSE, "%s does not take the %s column %s", name_of(term.transform.kind),
                   tarn_buf_string(&type), field->name);
    tarn_buf_dispose(&type);
    return TARN_MISUSE;
}

void tarn_sql_spell_name(const char *name, tarn_buf *out)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    if (name[0] > '9' && !name[strspn(name, plain)]) {
        tarn_buf_text(out, name);
        return;
    }
    tarn_buf_byte(out, '`');
    for (; *name; name++)
        tarn_buf_fill(out, (uint8_t)*name, *name == '`' ? 2 : 1);
    tarn_buf_byte(out, '`');
}

void tarn_sql_spell_text(const char *text, tarn_buf *out)
{
    tarn_buf_byte(out, '\'');
    for (; *text; text++)
        tarn_buf_printf(out, *text == '\'' || *text == '\\' ? "\\%c" : "%c", *text);
    tarn_buf_byte(out, '\'');
}

static void spell_path(const tarn_field *parent, int32_t id, tarn_buf *out)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const tarn_field *child = &parent->children[i];
        if (child->id == id || tarn_field_find(child, id)) {
            tarn_buf_text(out, parent->name ? "." : "");
            tarn_sql_spell_name(child->name, out);
            spell_path(child, id, out);
        }
    }
}

void tarn_sql_spell_term(const tarn_field *root, const tarn_partition_field *field, tarn_buf *out)
{
    bool is_call = field->transform.kind != TARN_IDENTITY;
    if (is_call)
        tarn_buf_printf(out, "%s(", name_of(field->transform.kind));
    if (is_sized(field->transform))
        tarn_buf_printf(out, "%d, ", field->transform.argument);
    if (tarn_field_find(root, field->source_id))
        spell_path(root, field->source_id, out);
    else
        tarn_sql_spell_name(field->name, out);
    tarn_buf_text(out, is_call ? ")" : "");
}
