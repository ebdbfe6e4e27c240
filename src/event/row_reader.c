/* A tree of slots mirrors the fields. A struct's slot predicts its keys, whose tags are indexes of children.
 * The usual values take a short cut into their column; all others go through tarn_convert. */
#include "event/row_reader.h"

#include "base/runtime.h"
#include "model/defaults.h"
#include "model/number.h"
#include "json/keys.h"

enum {
    UNKNOWN_FIELD = -2,
    DOUBLE_DIGITS = 17,
    /* Of one row. A missing field takes room too, so a few bytes of empty objects could fill the memory. */
    MOST_LISTED_FIELDS = 16000000,
};

typedef enum short_cut {
    NO_SHORT_CUT,
    TEXT,
    LONG,
    INT,
} short_cut;

typedef struct tarn_row_slot {
    short_cut short_cut;
    bool quoted_numbers;
    bool has_drifted; /* The source's type is another, and nobody declared that the column's suits it. */
    const tarn_field *field;
    const tarn_wire *wire;
    const struct tarn_row_slot *parent;
    struct tarn_row_slot *children;
    size_t child_count;  /* Its own, so that it may be disposed of after its field. */
    size_t inner_fields; /* At every depth, but not within lists and maps. */
    tarn_json_keys keys;
} slot;

/* What one row's functions share. They return false with the cause in `in.fault`, or else in `err`. */
typedef struct row_state {
    tarn_json in;
    tarn_row_reader *reader;
    tarn_error *err;
    size_t listed_fields; /* Of the structs in its lists and maps. */
} row_state;

static short_cut choose_short_cut(const tarn_field *field, const tarn_wire *wire)
{
    tarn_kind kind = field->type.kind;
    if (field->typing == TARN_PLACEHOLDER || (wire && wire->spelling != TARN_SPELT_PLAINLY))
        return NO_SHORT_CUT;
    return kind == TARN_STRING ? TEXT : kind == TARN_LONG ? LONG : kind == TARN_INT ? INT : NO_SHORT_CUT;
}

static bool init_slot(slot *self, const slot *parent, const tarn_field *field, const tarn_wire *wire)
{
    bool has_drifted = wire && field->typing == TARN_TYPED && tarn_convert_may_alter(wire, field->type);
    *self = (slot){.short_cut = has_drifted ? NO_SHORT_CUT : choose_short_cut(field, wire),
                   .quoted_numbers = wire != NULL,
                   .has_drifted = has_drifted,
                   .field = field,
                   .wire = wire,
                   .parent = parent};
    if (field->child_count && !(self->children = tarn_alloc(field->child_count, sizeof *self)))
        return false;
    for (size_t i = 0; i < field->child_count; i++) {
        const tarn_field *child = &field->children[self->child_count++];
        if (!init_slot(&self->children[i], self, child, tarn_wire_for(wire, child)))
            return false;
        if (field->type.kind == TARN_STRUCT)
            self->inner_fields += 1 + self->children[i].inner_fields;
    }
    return true;
}

static void dispose_slot(slot *self)
{
    for (size_t i = 0; i < self->child_count; i++)
        dispose_slot(&self->children[i]);
    tarn_free(self->children);
    tarn_json_keys_dispose(&self->keys);
}

bool tarn_row_reader_init(tarn_row_reader *reader, const tarn_field *root, const tarn_wire *wire,
                          tarn_converter *converter, tarn_unknown_policy unknown)
{
    *reader = (tarn_row_reader){tarn_alloc(1, sizeof(slot)), converter, unknown, .outgrown = false};
    if (reader->root && init_slot(reader->root, NULL, root, wire))
        return true;
    tarn_row_reader_dispose(reader);
    return false;
}

void tarn_row_reader_dispose(tarn_row_reader *reader)
{
    if (reader->root)
        dispose_slot(reader->root);
    tarn_free(reader->root);
    *reader = (tarn_row_reader){0};
}

static void append_path(const slot *self, tarn_buf *out)
{
    if (self->parent && self->parent->parent) {
        append_path(self->parent, out);
        tarn_buf_byte(out, '.');
    }
    tarn_buf_text(out, self->field->name);
}

/* Puts the column's name before the cause in `err`. */
TARN_COLD static bool blame(row_state *row, const slot *self)
{
    tarn_buf path = {0};
    if (self->parent) {
        append_path(self, &path);
        tarn_error_prefix(row->err, "column %s", tarn_buf_string(&path));
    }
    tarn_buf_dispose(&path);
    return false;
}

TARN_COLD static bool misfit(row_state *row, const slot *self, const tarn_json_token *token)
{
    if (tarn_converter_starved(row->reader->converter))
        return tarn_json_fail(&row->in, tarn_json_no_memory);
    const char *hint =
        self->field->typing == TARN_INFERRED ? ", the type inferred for it; --column declares another"
        : self->has_drifted ? ", which is not its type at the source; --column declares another"
                            : tarn_convert_hint(token, self->wire, self->field->type);
    tarn_bytes text = tarn_json_source(token);
    tarn_error_set(row->err, TARN_INVALID, "%.*s%s does not fit %s%s", TARN_SHOW(text),
                   (size_t)tarn_bytes_shown_size(text) < text.size ? "..." : "",
                   tarn_type_name(self->field->type).text, hint);
    return blame(row, self);
}

TARN_INLINE bool allocated(row_state *row, bool ok)
{
    return TARN_LIKELY(ok) || tarn_json_fail(&row->in, tarn_json_no_memory);
}

static bool add_null(row_state *row, const slot *self, tarn_column *column)
{
    if (TARN_LIKELY(!self->field->required))
        return allocated(row, tarn_column_add_nulls(column, 1));
    tarn_error_set(row->err, TARN_INVALID, "it is required, and the row has no value for it");
    return blame(row, self);
}

/* A database's row is whole, so there a missing field is null whatever its default. */
static bool add_missing(row_state *row, const slot *self, tarn_column *column)
{
    if (row->reader->absent && self->parent == row->reader->root) {
        uint32_t index = (uint32_t)(self - self->parent->children);
        return allocated(row, tarn_buf_append(row->reader->absent, &index, sizeof index) &&
                                  tarn_column_add_nulls(column, 1));
    }
    if (TARN_LIKELY(!self->field->defaults[TARN_WRITE_DEFAULT]) || row->reader->converter->from_database)
        return add_null(row, self, column);
    return allocated(row,
                     tarn_column_add_default(column, self->field, TARN_WRITE_DEFAULT, row->err) == TARN_OK);
}

bool tarn_json_is_blank(const tarn_json_token *token)
{
    if (token->kind != TARN_JSON_OBJECT)
        return token->kind == TARN_JSON_NULL;
    tarn_json in = tarn_json_over(token->text);
    tarn_json_token name, value;
    for (size_t count = 0; tarn_json_member(&in, &count, &name) && tarn_json_value(&in, &value);)
        if (!tarn_json_is_blank(&value))
            return false;
    return true;
}

/* An inferred column takes only its own kind of JSON, so that "007" and 7 never become the same. */
static bool keeps_to_inference(const row_state *row, tarn_kind kind, const tarn_json_token *token)
{
    switch (token->kind) {
    case TARN_JSON_BOOLEAN:
        return kind == TARN_BOOLEAN;
    case TARN_JSON_STRING:
        return kind == TARN_STRING;
    case TARN_JSON_INTEGER:
        return kind == TARN_LONG || kind == TARN_DOUBLE;
    case TARN_JSON_REAL: /* A database's longer numbers are decimals, whose every digit counts. */
        return kind == TARN_LONG ||
               (kind == TARN_DOUBLE &&
                (!row->reader->converter->from_database || token->text.size <= DOUBLE_DIGITS ||
                 tarn_significant_digits(token->text) <= DOUBLE_DIGITS));
    default:
        return false;
    }
}

static bool add_token(row_state *row, const slot *self, const tarn_json_token *token, tarn_column *column)
{
    const tarn_field *field = self->field;
    tarn_converter *converter = row->reader->converter;
    tarn_value value;

    if (token->kind == TARN_JSON_NULL || (field->typing == TARN_PLACEHOLDER && tarn_json_is_blank(token)))
        return add_null(row, self, column);
    bool allowed = field->typing == TARN_INFERRED
                       ? keeps_to_inference(row, field->type.kind, token)
                       : field->typing != TARN_PLACEHOLDER && !tarn_type_is_nested(field->type);
    if (allowed && tarn_convert(converter, token, self->wire, field->type, &value) &&
        (TARN_LIKELY(!self->has_drifted) || tarn_convert_is_faithful(converter, token, self->wire, &value)))
        return value.null ? add_null(row, self, column)
                          : allocated(row, tarn_column_add_value(column, &value));
    row->reader->outgrown =
        field->typing == TARN_PLACEHOLDER ||
        (field->typing == TARN_INFERRED && field->type.kind == TARN_LONG && token->kind == TARN_JSON_REAL);
    return misfit(row, self, token);
}

static bool read_struct(row_state *row, slot *self, tarn_column *column);
static bool read_any(row_state *row, slot *self, tarn_column *column);

static bool read_collection(row_state *row, slot *self, tarn_column *column)
{
    bool is_map = column->type.kind == TARN_MAP;
    tarn_json_token key;
    for (size_t count = 0;
         is_map ? tarn_json_member(&row->in, &count, &key) : tarn_json_element(&row->in, &count);) {
        if (TARN_UNLIKELY((row->listed_fields += self->children[is_map].inner_fields) > MOST_LISTED_FIELDS)) {
            tarn_error_set(
                row->err, TARN_INVALID,
                "the objects in the row's lists and maps have more than %d fields, counting missing ones",
                MOST_LISTED_FIELDS);
            return blame(row, self);
        }
        if (is_map && !add_token(row, &self->children[0], &key, &column->children[0]))
            return false;
        if (!read_any(row, &self->children[is_map], &column->children[is_map]))
            return false;
    }
    return !row->in.fault && allocated(row, tarn_column_end_row(column, column->children[0].length));
}

static bool read_any(row_state *row, slot *self, tarn_column *column)
{
    int first = tarn_json_peek(&row->in);
    tarn_json_token token;
    if (first == '{' && column->type.kind == TARN_STRUCT)
        return read_struct(row, self, column);
    if ((first == '[' && column->type.kind == TARN_LIST) || (first == '{' && column->type.kind == TARN_MAP))
        return read_collection(row, self, column);
    return tarn_json_value(&row->in, &token) && add_token(row, self, &token, column);
}

TARN_INLINE bool take_integer(tarn_json *in, bool may_be_quoted, int64_t *out)
{
    if (*in->at != '"')
        return tarn_json_small_integer(in, out);
    tarn_json inside = {in->at + 1, in->end, NULL};
    if (!may_be_quoted || inside.at == in->end || !tarn_json_small_integer(&inside, out) || *inside.at != '"')
        return false;
    in->at = inside.at + 1;
    return true;
}

/* False, with `in` where it was, if the value needs the long way, where a failed append shows as well. */
TARN_INLINE bool take_short_cut(tarn_json *in, const slot *self, tarn_column *column)
{
    tarn_json next = *in;
    int64_t number;
    if (TARN_UNLIKELY(next.at == next.end))
        return false;
    if (self->short_cut == TEXT) {
        const uint8_t *start = next.at + 1, *stop = tarn_json_skip_plain(start, next.end);
        if (*next.at != '"' || stop == next.end || *stop != '"' ||
            !tarn_column_add_short(column, tarn_bytes_over(start, (size_t)(stop - start)),
                                   (size_t)(next.end - start)))
            return false;
        next.at = stop + 1;
    } else if (self->short_cut == LONG) {
        if (!take_integer(&next, self->quoted_numbers, &number) ||
            !tarn_column_add_fixed(column, &number, sizeof number))
            return false;
    } else if (self->short_cut != INT || !take_integer(&next, self->quoted_numbers, &number) ||
               number != (int32_t)number || !tarn_column_add_fixed(column, &number, sizeof(int32_t))) {
        return false;
    }
    in->at = next.at;
    return true;
}

static int32_t tag_of(const slot *self, tarn_bytes name)
{
    const tarn_field *child = tarn_field_child(self->field, name);
    return child ? (int32_t)(child - self->field->children) : UNKNOWN_FIELD;
}

static bool pass_unknown(row_state *row, const slot *self, tarn_bytes name)
{
    tarn_unknown_policy unknown = row->reader->unknown;
    tarn_json_token token;
    if (!tarn_json_value(&row->in, &token))
        return false;
    if (unknown == TARN_UNKNOWN_IS_SKIPPED ||
        (unknown == TARN_UNKNOWN_VALUE_FAILS && tarn_json_is_blank(&token)))
        return true;
    row->reader->outgrown = true;
    tarn_error_set(row->err, TARN_INVALID, "the table has no field %.*s", TARN_SHOW(name));
    return blame(row, self);
}

static bool read_struct(row_state *row, slot *self, tarn_column *column)
{
    size_t length = column->length, filled = 0;
    tarn_json_key *key = NULL;

    while ((key = tarn_json_next_key(&row->in, &self->keys, key))) {
        if (TARN_UNLIKELY(key->tag == TARN_JSON_UNTAGGED))
            key->tag = tag_of(self, key->name);
        if (TARN_UNLIKELY(key->tag == UNKNOWN_FIELD)) {
            if (!pass_unknown(row, self, key->name))
                return false;
            continue;
        }
        slot *child = &self->children[key->tag];
        tarn_column *values = &column->children[key->tag];
        if (TARN_UNLIKELY(values->length != length)) {
            tarn_error_set(row->err, TARN_INVALID, "it is given twice (names that differ in case are one)");
            return blame(row, child);
        }
        if (!take_short_cut(&row->in, child, values) && !read_any(row, child, values))
            return false;
        filled++;
    }
    if (TARN_UNLIKELY(row->in.fault))
        return false;
    for (size_t i = 0; filled < column->child_count && i < column->child_count; i++)
        if (column->children[i].length == length &&
            !add_missing(row, &self->children[i], &column->children[i]))
            return false;
    column->length++;
    return true;
}

tarn_status tarn_json_failure(const tarn_json *in, tarn_bytes text, tarn_error *err)
{
    size_t left = (size_t)(in->end - in->at);
    if (in->fault == tarn_json_no_memory)
        return tarn_nomem(err);
    if (left == 0)
        return tarn_fail(err, TARN_INVALID, "not valid JSON: it ends too soon");
    return tarn_fail(err, TARN_INVALID, "not valid JSON: %s at byte %zu", in->fault, text.size - left + 1);
}

static bool refuse_other_value(row_state *row)
{
    tarn_json_token token;
    if (tarn_json_value(&row->in, &token) && tarn_json_finish(&row->in))
        tarn_error_set(row->err, TARN_INVALID, "a row must be a JSON object, not %.*s",
                       TARN_SHOW(tarn_json_source(&token)));
    return false;
}

tarn_status tarn_row_read(tarn_row_reader *reader, tarn_bytes json, tarn_column *batch, tarn_error *err)
{
    row_state row = {tarn_json_over(json), reader, err, 0};
    size_t length = batch->length;

    reader->outgrown = false;
    bool ok =
        tarn_json_peek(&row.in) == '{' ? read_struct(&row, reader->root, batch) : refuse_other_value(&row);
    if (TARN_LIKELY(ok && tarn_json_finish(&row.in)))
        return TARN_OK;
    tarn_column_truncate(batch, length);
    return row.in.fault ? tarn_json_failure(&row.in, json, err) : TARN_INVALID;
}
