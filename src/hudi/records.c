#include "hudi/records.h"

#include "base/utf8.h"
#include "hudi/schema.h"
#include "model/number.h"

/* Where a wanted field's children are found. It is worked out at the first value that has any. */
typedef struct tarn_hudi_binding {
    const tarn_avro_type *type;
    const tarn_avro_datum *source; /* The field's own place among its parent's `members`, or NULL. */
    tarn_avro_datum *members;      /* Of the record being read. */
    struct tarn_hudi_binding *children;
} binding;

bool tarn_hudi_value_of(const tarn_avro_datum *datum, tarn_value *out)
{
    *out = (tarn_value){.null = datum->kind == TARN_AVRO_NULL};
    if (out->null)
        return true;
    out->type = tarn_hudi_type_of(datum->type);
    switch (out->type.kind) {
    case TARN_FLOAT:
    case TARN_DOUBLE:
        out->real = datum->real;
        return true;
    case TARN_DECIMAL:
        return datum->bytes.size > 0 && tarn_decimal_from_bytes(datum->bytes, &out->decimal) &&
               out->decimal < tarn_power_of_ten(out->type.precision) &&
               out->decimal > -tarn_power_of_ten(out->type.precision);
    case TARN_STRING:
        out->bytes = datum->kind == TARN_AVRO_ENUM ? tarn_bytes_of(datum->type->symbols[datum->integer])
                                                   : datum->bytes;
        return tarn_utf8_valid(out->bytes);
    case TARN_FIXED:
    case TARN_BINARY:
        out->bytes = datum->bytes;
        return true;
    default:
        out->integer = datum->integer;
        return !tarn_type_is_nested(out->type) && tarn_hudi_rescale_time(datum->type, &out->integer);
    }
}

/* As tarn_field_child: in exactly that case if there is one, else in any case. */
static const tarn_avro_datum *find_member(const binding *parent, const char *name)
{
    const tarn_avro_datum *found = NULL;
    for (size_t i = 0; i < parent->type->member_count; i++) {
        const char *candidate = parent->type->members[i].name;
        if (strcmp(name, candidate) == 0)
            return &parent->members[i];
        if (!found && tarn_utf8_same_name(tarn_bytes_of(name), tarn_bytes_of(candidate)))
            found = &parent->members[i];
    }
    return found;
}

static tarn_status bind(tarn_hudi_records *self, binding *at, const tarn_field *field,
                        const tarn_avro_type *type, tarn_error *err)
{
    if (at->type)
        return at->type == type
                   ? TARN_OK
                   : tarn_fail(err, TARN_UNSUPPORTED, "unions of several types are not supported");
    at->children = tarn_arena_alloc(&self->arena, field->child_count, sizeof *at->children);
    at->members = tarn_arena_alloc(&self->arena, type->member_count, sizeof *at->members);
    if (!at->children || !at->members)
        return tarn_nomem(err);
    at->type = type;
    for (size_t i = 0; type->kind == TARN_AVRO_RECORD && i < field->child_count; i++)
        at->children[i].source = find_member(at, field->children[i].name);
    return TARN_OK;
}

static tarn_status add(tarn_hudi_records *self, binding *at, const tarn_field *field,
                       const tarn_avro_datum *datum, tarn_column *column, tarn_error *err);

static tarn_status add_struct(tarn_hudi_records *self, binding *at, const tarn_field *field,
                              tarn_bytes encoded, tarn_column *column, tarn_error *err)
{
    static const tarn_avro_datum null;
    tarn_cursor in = tarn_cursor_over(encoded.data, encoded.size);
    for (size_t i = 0; i < at->type->member_count; i++)
        if (!tarn_avro_decode(&in, at->type->members[i].type, &at->members[i]))
            return tarn_fail(err, TARN_CORRUPT, "the Avro field %s is damaged", at->type->members[i].name);
    if (in.left > 0)
        return tarn_fail(err, TARN_CORRUPT, "an Avro record is longer than its fields");
    for (size_t i = 0; i < field->child_count; i++) {
        binding *child = &at->children[i];
        if (add(self, child, &field->children[i], child->source ? child->source : &null, &column->children[i],
                err) != TARN_OK)
            return tarn_wrap(err, "column \"%s\"", field->children[i].name);
    }
    column->length++;
    return TARN_OK;
}

static tarn_status add_collection(tarn_hudi_records *self, binding *at, const tarn_field *field,
                                  const tarn_avro_datum *datum, tarn_column *column, tarn_error *err)
{
    static const tarn_avro_type key_type = {.kind = TARN_AVRO_STRING};
    tarn_avro_items items = tarn_avro_items_of(datum), entries = tarn_avro_entries_of(datum);
    tarn_avro_datum key = {.kind = TARN_AVRO_STRING, .type = &key_type}, item;
    tarn_status rc = TARN_OK;
    while (rc == TARN_OK && tarn_avro_next_item(&items, &item))
        rc = add(self, &at->children[0], &field->children[0], &item, &column->children[0], err);
    while (rc == TARN_OK && tarn_avro_next_entry(&entries, &key.bytes, &item) &&
           (rc = add(self, &at->children[0], &field->children[0], &key, &column->children[0], err)) ==
               TARN_OK)
        rc = add(self, &at->children[1], &field->children[1], &item, &column->children[1], err);
    return rc == TARN_OK ? tarn_allocated(tarn_column_end_row(column, column->children[0].length), err) : rc;
}

static tarn_status add(tarn_hudi_records *self, binding *at, const tarn_field *field,
                       const tarn_avro_datum *datum, tarn_column *column, tarn_error *err)
{
    tarn_value value;
    if (datum->kind == TARN_AVRO_NULL)
        return tarn_allocated(tarn_column_add_nulls(column, 1), err);
    if (!tarn_type_is_nested(field->type)) {
        if (tarn_hudi_value_of(datum, &value) && tarn_value_cast(&value, field->type, &self->scratch))
            return tarn_allocated(tarn_column_add_value(column, &value), err);
    } else if (tarn_hudi_type_of(datum->type).kind == field->type.kind) {
        if (bind(self, at, field, datum->type, err) != TARN_OK)
            return tarn_error_status(err);
        return field->type.kind == TARN_STRUCT ? add_struct(self, at, field, datum->encoded, column, err)
                                               : add_collection(self, at, field, datum, column, err);
    }
    if (self->scratch.failed)
        return tarn_nomem(err);
    return tarn_fail(err, TARN_INVALID, "it has a value of type %s that %s cannot hold",
                     tarn_type_name(tarn_hudi_type_of(datum->type)).text, tarn_type_name(field->type).text);
}

tarn_status tarn_hudi_records_init(tarn_hudi_records *out, tarn_bytes schema, const tarn_field *wanted,
                                   tarn_error *err)
{
    *out = (tarn_hudi_records){.wanted = wanted};
    tarn_status rc = tarn_avro_schema_parse(schema, &out->arena, &out->type, err);
    if (rc != TARN_OK)
        return rc;
    if (out->type->kind != TARN_AVRO_RECORD)
        return tarn_fail(err, TARN_CORRUPT, "the Avro schema is not that of a record");
    out->root = tarn_arena_alloc(&out->arena, 1, sizeof *out->root);
    return out->root ? bind(out, out->root, wanted, out->type, err) : tarn_nomem(err);
}

tarn_status tarn_hudi_records_add(tarn_hudi_records *records, tarn_bytes encoded, tarn_column *batch,
                                  tarn_error *err)
{
    return add_struct(records, records->root, records->wanted, encoded, batch, err);
}

void tarn_hudi_records_dispose(tarn_hudi_records *records)
{
    tarn_arena_dispose(&records->arena);
    tarn_buf_dispose(&records->scratch);
    *records = (tarn_hudi_records){0};
}
