/* Spark's rules differ from tarn's own: null and mixed kinds are strings, integers too large for a long are
 * decimals, and structs with no field are left out. */
#include "api/job_sample.h"

#include <stdlib.h>

#include "event/row_reader.h"
#include "model/number.h"

enum {
    LONG_DIGITS = 20 /* Of the decimal that Spark takes a long for. */
};

static tarn_type type_of_token(const tarn_json_token *token)
{
    static const tarn_kind kinds[] = {
        [TARN_JSON_BOOLEAN] = TARN_BOOLEAN, [TARN_JSON_INTEGER] = TARN_LONG,  [TARN_JSON_REAL] = TARN_DOUBLE,
        [TARN_JSON_STRING] = TARN_STRING,   [TARN_JSON_OBJECT] = TARN_STRUCT, [TARN_JSON_ARRAY] = TARN_LIST,
    };
    int64_t number;
    if (token->kind != TARN_JSON_INTEGER || tarn_parse_integer(token->text, &number))
        return tarn_type_of(kinds[token->kind]);
    size_t digits = token->text.size - (token->text.data[0] == '-');
    return digits > TARN_MAX_PRECISION ? tarn_type_of(TARN_DOUBLE)
                                       : (tarn_type){TARN_DECIMAL, (int32_t)digits, 0};
}

static bool is_number(tarn_type type)
{
    return type.kind == TARN_LONG || type.kind == TARN_DOUBLE || type.kind == TARN_DECIMAL;
}

static tarn_type common_type(tarn_type a, tarn_type b)
{
    if (tarn_type_equal(a, b))
        return a;
    if (!is_number(a) || !is_number(b))
        return tarn_type_of(TARN_STRING);
    if (a.kind == TARN_DOUBLE || b.kind == TARN_DOUBLE)
        return tarn_type_of(TARN_DOUBLE);
    return (tarn_type){TARN_DECIMAL, TARN_MAX(TARN_MAX(a.precision, b.precision), LONG_DIGITS), 0};
}

static tarn_field *find_or_add(tarn_field *parent, tarn_bytes name)
{
    tarn_field *child = tarn_field_child(parent, name);
    if (!child && (child = tarn_field_add(parent, 0, name, tarn_type_of(TARN_STRING))))
        child->typing = TARN_PLACEHOLDER;
    return child;
}

static tarn_status observe(tarn_field *field, const tarn_json_token *token, tarn_error *err);

static tarn_status observe_members(tarn_field *parent, tarn_bytes object, tarn_error *err)
{
    tarn_json in = tarn_json_over(object);
    tarn_json_token name, value;
    tarn_buf scratch = {0};
    tarn_status rc = TARN_OK;

    for (size_t count = 0;
         rc == TARN_OK && tarn_json_member(&in, &count, &name) && tarn_json_value(&in, &value);) {
        tarn_bytes text = tarn_json_text(&name, &scratch);
        tarn_field *child = scratch.failed ? NULL : find_or_add(parent, text);
        if (!child)
            rc = tarn_nomem(err);
        else if (!tarn_bytes_is(text, child->name))
            rc = tarn_fail(err, TARN_MISUSE, "the fields %s and %.*s would be one column", child->name,
                           TARN_SHOW(text));
        else
            rc = observe(child, &value, err);
    }
    tarn_buf_dispose(&scratch);
    return rc;
}

static tarn_status observe(tarn_field *field, const tarn_json_token *token, tarn_error *err)
{
    if (token->kind == TARN_JSON_NULL)
        return TARN_OK;
    field->type = field->typing == TARN_PLACEHOLDER ? type_of_token(token)
                                                    : common_type(field->type, type_of_token(token));
    field->typing = TARN_INFERRED;
    if (field->type.kind == TARN_STRUCT)
        return observe_members(field, token->text, err);
    if (field->type.kind != TARN_LIST)
        return TARN_OK;

    tarn_json in = tarn_json_over(token->text);
    tarn_json_token value;
    tarn_field *element = find_or_add(field, tarn_bytes_of("element"));
    tarn_status rc = tarn_allocated(element != NULL, err);
    for (size_t count = 0; rc == TARN_OK && tarn_json_element(&in, &count) && tarn_json_value(&in, &value);)
        rc = observe(element, &value, err);
    return rc;
}

static bool is_empty(const tarn_field *field)
{
    bool empty = tarn_type_is_nested(field->type);
    for (size_t i = 0; empty && i < field->child_count; i++)
        empty = is_empty(&field->children[i]);
    return empty;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const tarn_field *)a)->name, ((const tarn_field *)b)->name);
}

static const char *spell_type(tarn_job_draft *draft, tarn_field *field)
{
    if (field->type.kind == TARN_LIST)
        return tarn_draft_text(draft, "list<%s>", spell_type(draft, field->children));
    if (field->type.kind != TARN_STRUCT)
        return tarn_draft_text(draft, "%s", tarn_type_name(field->type).text);
    const char *members = "";
    qsort(field->children, field->child_count, sizeof *field, compare_names);
    for (tarn_field *child = field->children; child < field->children + field->child_count; child++)
        if (!is_empty(child))
            members = tarn_draft_text(draft, "%s%s%s: %s", members, members[0] ? ", " : "",
                                      tarn_draft_quote(draft, child->name), spell_type(draft, child));
    return tarn_draft_text(draft, "struct<%s>", members);
}

static void declare_columns(tarn_job_draft *draft, tarn_field *row)
{
    qsort(row->children, row->child_count, sizeof *row, compare_names);
    for (size_t i = 0; i < row->child_count; i++)
        if (!is_empty(&row->children[i]))
            tarn_draft_add(draft, "column",
                           tarn_draft_text(draft, "%s %s", tarn_draft_quote(draft, row->children[i].name),
                                           spell_type(draft, &row->children[i])));
}

void tarn_draft_declare_sample(tarn_job_draft *draft, const char *sample, tarn_field *out)
{
    tarn_json in = tarn_json_over(tarn_bytes_of(sample));
    tarn_json_token token;
    tarn_field whole = {.typing = TARN_PLACEHOLDER};
    tarn_error why;

    tarn_status rc = tarn_json_value(&in, &token) && tarn_json_finish(&in)
                         ? observe(&whole, &token, &why)
                         : tarn_json_failure(&in, tarn_bytes_of(sample), &why);
    tarn_draft_check(draft, rc, &why);
    tarn_field *row = whole.type.kind == TARN_LIST ? whole.children : &whole;
    if (rc == TARN_OK && row && row->type.kind == TARN_STRUCT && !is_empty(row)) {
        declare_columns(draft, row);
        TARN_SWAP(tarn_field, *row, *out);
    } else {
        tarn_draft_refuse(draft, "the sample must be a JSON object with a field");
    }
    tarn_field_dispose(&whole);
}
