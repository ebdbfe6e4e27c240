/* Tables of made-up rows, and whole files of them. */
#pragma once

#include "model/declaration.h"
#include "parquet/reader.h"
#include "parquet/writer.h"
#include "support/scratch.h"

#define EVERY_TYPE                                                                                           \
    "flag boolean, i int, l long, f float, d double, small decimal(9,2), medium decimal(18,0), "             \
    "large decimal(38,4), day date, at time, ts timestamp, tz timestamptz, s string, u uuid, b binary, "     \
    "point struct<x: int, inner: struct<label: string>>, tags array<string>, "                               \
    "by_name map<string, array<struct<n: long, ok: boolean>>>"

typedef struct table {
    tarn_field root;
    tarn_column rows;
} table;

static inline void number_fields(tarn_field *parent, int32_t *last_id)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        parent->children[i].id = ++*last_id;
        parent->children[i].required = parent->type.kind == TARN_MAP && i == 0;
        number_fields(&parent->children[i], last_id);
    }
}

/* The declared columns, numbered depth first from 1. */
static inline tarn_field fields_of(const char *declaration)
{
    tarn_field root = TARN_EMPTY_SCHEMA.root;
    assert_ok(tarn_declaration_parse(declaration, &root, &err));
    number_fields(&root, &(int32_t){0});
    return root;
}

/* An empty table, which takes over `root`. */
static inline table table_of(tarn_field root)
{
    table made = {.root = root};
    require(tarn_column_init(&made.rows, &made.root));
    return made;
}

static inline void table_dispose(table *rows)
{
    tarn_column_dispose(&rows->rows);
    tarn_field_dispose(&rows->root);
}

static inline uint32_t draw(uint64_t *random, uint32_t limit)
{
    *random = *random * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(*random >> 33) % limit;
}

/* Appends a row whose primitives each take one of `kinds` values. */
static inline void add_row(tarn_column *column, const tarn_field *field, uint32_t kinds, uint64_t *random)
{
    if (field->id != 0 && !field->required && draw(random, 5) == 0) {
        require(tarn_column_add_nulls(column, 1));
    } else if (tarn_type_is_nested(field->type)) {
        require(column->children);
        for (size_t count = field->type.kind == TARN_STRUCT ? 1 : draw(random, 4); count > 0; count--)
            for (size_t i = 0; i < field->child_count; i++)
                add_row(&column->children[i], &field->children[i], kinds, random);
        if (field->type.kind == TARN_STRUCT)
            column->length++;
        else
            require(tarn_column_end_row(column, column->children[0].length));
    } else {
        char text[80];
        int number = (int)draw(random, kinds);
        size_t size = (size_t)snprintf(text, sizeof text, "%-16d%*s", number, number % 60, "");
        tarn_value value = {field->type, .integer = field->type.kind == TARN_BOOLEAN ? number % 2 : number};
        if (field->type.kind == TARN_FLOAT || field->type.kind == TARN_DOUBLE)
            value.real = number / 4.0;
        else if (field->type.kind == TARN_DECIMAL)
            value.decimal = 5 - number;
        else if (field->type.kind >= TARN_STRING)
            value.bytes = tarn_bytes_over(text, column->width ? column->width : number ? size : 0);
        require(tarn_column_add_value(column, &value));
    }
}

static inline table made_up_table(const char *declaration, size_t row_count, uint32_t kinds)
{
    table made = table_of(fields_of(declaration));
    uint64_t random = row_count;
    for (size_t i = 0; i < row_count; i++)
        add_row(&made.rows, &made.root, kinds, &random);
    return made;
}

static inline void assert_same_rows(const tarn_column *a, const tarn_column *b)
{
    assert_int_equal(a->length, b->length);
    for (size_t row = 0; row < a->length; row++)
        assert_int_equal(tarn_column_is_null(a, row), tarn_column_is_null(b, row));
    assert_true(tarn_bytes_equal(tarn_buf_bytes(&a->values), tarn_buf_bytes(&b->values)));
    assert_true(tarn_bytes_equal(tarn_buf_bytes(&a->offsets), tarn_buf_bytes(&b->offsets)));
    for (size_t i = 0; i < a->child_count; i++)
        assert_same_rows(&a->children[i], &b->children[i]);
}

typedef struct file_name {
    char text[4096];
} file_name;

/* The one file of a test. */
static inline file_name file_in(const scratch *place)
{
    file_name name;
    snprintf(name.text, sizeof name.text, "%s/rows.parquet", place->folder);
    return name;
}

/* Replaces the test's file, with a call for each `per_call` slices. */
static inline tarn_status write_slices(const scratch *place, const tarn_field *root,
                                       tarn_parquet_options options, const tarn_slice *slices, size_t count,
                                       size_t per_call, tarn_error *err)
{
    tarn_parquet_writer *writer = NULL;
    tarn_parquet_summary summary;
    remove(file_in(place).text);
    tarn_status rc =
        tarn_parquet_writer_new(place->storage, file_in(place).text, root, &options, &writer, err);
    for (size_t i = 0; rc == TARN_OK && i < count; i += per_call)
        rc = tarn_parquet_write(writer, slices + i, TARN_MIN(per_call, count - i), err);
    if (rc == TARN_OK)
        rc = tarn_parquet_finish(writer, &summary, err);
    tarn_parquet_writer_free(writer);
    return rc;
}

static inline tarn_status write_table(const scratch *place, const table *from, tarn_parquet_options options,
                                      tarn_error *err)
{
    tarn_slice all = tarn_slice_all(&from->rows);
    return write_slices(place, &from->root, options, &all, 1, 1, err);
}

/* Appends the rows of the test's file. */
static inline tarn_status read_table(const scratch *place, table *into, tarn_error *err)
{
    tarn_parquet_reader *reader = NULL;
    tarn_column batch;
    tarn_status rc = tarn_allocated(tarn_column_init(&batch, &into->root), err);
    if (rc == TARN_OK)
        rc = tarn_parquet_reader_new(place->storage, file_in(place).text, &reader, err);
    while (rc == TARN_OK && (rc = tarn_parquet_read(reader, &batch, err)) == TARN_OK && batch.length > 0)
        rc = tarn_column_gather(&into->rows, tarn_slice_all(&batch), err);
    tarn_parquet_reader_free(reader);
    tarn_column_dispose(&batch);
    return rc;
}
