#include "fuzz/rows.h"

#include "event/evolve.h"
#include "event/row_reader.h"
#include "model/declaration.h"

enum {
    /* A few bytes of Avro can stand for millions of nulls, which take seconds here and reach nothing new. */
    MAX_ROW_BYTES = 32 << 10
};

static const tarn_zone utc;

const tarn_schema *fuzz_schema(void)
{
    static tarn_schema schema = {.root = {.type = {.kind = TARN_STRUCT}}};
    if (schema.last_id == 0) {
        FUZZ_OK(tarn_declaration_parse("id long, n int, ok boolean, x double, price decimal(12,2), "
                                       "name string, d date, at timestamptz, l array<string>, "
                                       "s struct<a: float, m: map<string, binary>>",
                                       &schema.root, &err));
        for (size_t i = 0; i < schema.root.child_count; i++)
            tarn_field_renumber(&schema.root.children[i], &schema.last_id);
    }
    return &schema;
}

void fuzz_rows(int first, int count, tarn_column *out)
{
    tarn_converter converter = {.zone = &utc};
    tarn_row_reader reader;
    tarn_buf row = {0};
    TARN_ASSERT(
        tarn_column_init(out, &fuzz_schema()->root) &&
        tarn_row_reader_init(&reader, &fuzz_schema()->root, NULL, &converter, TARN_UNKNOWN_NAME_FAILS));
    for (int id = first; id < first + count; id++) {
        tarn_buf_clear(&row);
        tarn_buf_printf(&row, "{\"id\":%d,\"n\":%d", id, id % 2);
        if (id % 3)
            tarn_buf_printf(&row,
                            ",\"ok\":true,\"x\":%d.5,\"price\":-%d.25,\"name\":\"é%d\",\"d\":\"2024-05-06\","
                            "\"at\":\"2024-05-06T07:08:09Z\",\"l\":[\"a\",null],"
                            "\"s\":{\"a\":1.5,\"m\":{\"k\":\"AP8=\"}}",
                            id, id, id % 4);
        tarn_buf_byte(&row, '}');
        FUZZ_OK(tarn_row_read(&reader, tarn_buf_bytes(&row), out, &err));
    }
    tarn_buf_dispose(&row);
    tarn_row_reader_dispose(&reader);
    tarn_converter_dispose(&converter);
}

void fuzz_check_column(const tarn_column *column)
{
    enum {
        PRINTED_ROWS = 64
    };
    tarn_kind kind = column->type.kind;
    bool is_repeated = kind == TARN_LIST || kind == TARN_MAP;
    size_t inner =
        is_repeated && column->length ? tarn_column_offsets(column)[column->length] : column->length;
    for (size_t i = 0; i < column->child_count; i++) {
        TARN_ASSERT(column->children[i].length == inner);
        fuzz_check_column(&column->children[i]);
    }
    if (is_repeated || kind == TARN_STRUCT)
        return;
    tarn_buf text = {0};
    TARN_ASSERT(column->width == 0 || column->values.size == column->length * column->width);
    for (size_t row = 0; row < TARN_MIN(column->length, PRINTED_ROWS); row++) {
        tarn_value value = tarn_column_value(column, row);
        if (!tarn_column_is_null(column, row))
            tarn_value_format(&value, &text);
    }
    tarn_buf_dispose(&text);
}

static void read_row(const tarn_field *root, const tarn_wire *wire, tarn_bytes row)
{
    tarn_converter converter = {.zone = &utc, .from_database = wire != NULL};
    tarn_row_reader reader;
    tarn_column batch;
    tarn_error err = {0};
    TARN_ASSERT(tarn_column_init(&batch, root) &&
                tarn_row_reader_init(&reader, root, wire, &converter, TARN_UNKNOWN_VALUE_FAILS));
    /* The second time, the reader predicts the keys. */
    bool first = fuzz_worked(tarn_row_read(&reader, row, &batch, &err), &err);
    bool second = fuzz_worked(tarn_row_read(&reader, row, &batch, &err), &err);
    TARN_ASSERT(first == second && batch.length == (first ? 2 : 0));
    fuzz_check_column(&batch);
    tarn_row_reader_dispose(&reader);
    tarn_column_dispose(&batch);
    tarn_converter_dispose(&converter);
}

void fuzz_ingest_row(tarn_schema *schema, const tarn_wire *wire, tarn_bytes row)
{
    tarn_draft draft = {.declared = &TARN_EMPTY_SCHEMA.root};
    tarn_error err = {0};
    if (row.size > MAX_ROW_BYTES)
        return;
    read_row(&schema->root, wire, row);
    TARN_ASSERT(tarn_schema_copy(schema, &draft.schema));
    if ((!wire || fuzz_worked(tarn_follow_wire(&draft, wire, &err), &err)) &&
        fuzz_worked(tarn_infer_fields(&draft, row, &err), &err)) {
        read_row(&draft.schema.root, wire, row);
        TARN_SWAP(tarn_schema, *schema, draft.schema);
    }
    tarn_schema_dispose(&draft.schema);
}
