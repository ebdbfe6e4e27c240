/* dump FILE: prints a Parquet file's schema, and then each row, as lines of JSON.
 *
 * A struct is an array of its fields, and a map one of pairs. Times are numbers, bytes and strings are in
 * hexadecimal, and reals and decimals are quoted. */
#include <inttypes.h>
#include <stdio.h>

#include "parquet/reader.h"
#include "storage/local.h"

static void put_hex(tarn_bytes bytes, tarn_buf *out)
{
    tarn_value binary = tarn_value_bytes(TARN_BINARY, bytes);
    tarn_buf_byte(out, '"');
    tarn_value_format(&binary, out);
    tarn_buf_byte(out, '"');
}

static void put_field(const tarn_field *field, tarn_buf *out)
{
    tarn_buf_printf(out, "{\"id\":%d,\"type\":\"%s\",\"required\":%s,\"name\":", field->id,
                    tarn_type_name(field->type).text, field->required ? "true" : "false");
    put_hex(tarn_bytes_of(field->name ? field->name : ""), out);
    tarn_buf_text(out, ",\"children\":[");
    for (size_t i = 0; i < field->child_count; i++) {
        tarn_buf_text(out, i ? "," : "");
        put_field(&field->children[i], out);
    }
    tarn_buf_text(out, "]}");
}

static void put_primitive(tarn_value value, tarn_buf *out)
{
    if (value.type.kind >= TARN_STRING) {
        put_hex(value.bytes, out);
    } else if (value.type.kind == TARN_DECIMAL) {
        tarn_buf_byte(out, '"');
        tarn_value_format(&value, out);
        tarn_buf_byte(out, '"');
    } else if (value.type.kind == TARN_FLOAT || value.type.kind == TARN_DOUBLE) {
        tarn_buf_printf(out, "\"%a\"", value.real);
    } else {
        tarn_buf_printf(out, "%" PRId64, value.integer);
    }
}

static void put_cell(const tarn_column *column, size_t row, tarn_buf *out);

static void put_children(const tarn_column *column, size_t row, tarn_buf *out)
{
    tarn_buf_byte(out, '[');
    for (size_t i = 0; i < column->child_count; i++) {
        tarn_buf_text(out, i ? "," : "");
        put_cell(&column->children[i], row, out);
    }
    tarn_buf_byte(out, ']');
}

static void put_cell(const tarn_column *column, size_t row, tarn_buf *out)
{
    if (tarn_column_is_null(column, row)) {
        tarn_buf_text(out, "null");
    } else if (!tarn_type_is_nested(column->type)) {
        put_primitive(tarn_column_value(column, row), out);
    } else if (column->type.kind == TARN_STRUCT) {
        put_children(column, row, out);
    } else {
        const uint32_t *offsets = tarn_column_offsets(column) + row;
        tarn_buf_byte(out, '[');
        for (size_t item = offsets[0]; item < offsets[1]; item++) {
            tarn_buf_text(out, item > offsets[0] ? "," : "");
            if (column->type.kind == TARN_MAP)
                put_children(column, item, out);
            else
                put_cell(&column->children[0], item, out);
        }
        tarn_buf_byte(out, ']');
    }
}

static tarn_status dump(tarn_parquet_reader *reader, tarn_error *err)
{
    tarn_buf line = {0};
    tarn_column batch;
    tarn_status rc = tarn_allocated(tarn_column_init(&batch, tarn_parquet_schema(reader)), err);
    put_field(tarn_parquet_schema(reader), &line);
    puts(tarn_buf_string(&line));
    while (rc == TARN_OK && (rc = tarn_parquet_read(reader, &batch, err)) == TARN_OK && batch.length > 0) {
        for (size_t row = 0; row < batch.length; row++) {
            tarn_buf_clear(&line);
            put_cell(&batch, row, &line);
            puts(tarn_buf_string(&line));
        }
    }
    tarn_column_dispose(&batch);
    tarn_buf_dispose(&line);
    return rc;
}

int main(int argc, char **argv)
{
    tarn_storage *storage = NULL;
    tarn_parquet_reader *reader = NULL;
    tarn_error err = {0};
    if (argc != 2)
        return 2;
    bool ok = tarn_local_storage_new(&storage, &err) == TARN_OK &&
              tarn_parquet_reader_new(storage, argv[1], &reader, &err) == TARN_OK &&
              dump(reader, &err) == TARN_OK;
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    tarn_parquet_reader_free(reader);
    tarn_storage_free(storage);
    return !ok;
}
