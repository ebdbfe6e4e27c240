/* Building columns, cutting them back, and copying rows between them. */
#include "model/column.h"

#include "unit/model/schemas.h"
#include "unit/model/values.h"

#define SHAPE "id int, tags list<string>, at struct<x float>"
#define ROW_0 "(0 [] (0.5))"
#define ROW_1 "(1 [a] null)"
#define ROW_2 "(2 [a null] (2.5))"
#define ROW_3 "(3 null null)"

static tarn_column batch_of(const char *declarations)
{
    tarn_schema schema = schema_of(declarations);
    tarn_column batch;
    require(tarn_column_init(&batch, &schema.root));
    tarn_schema_dispose(&schema);
    return batch;
}

static void add_row_text(const tarn_column *column, size_t row, tarn_buf *out)
{
    require(row < column->length);
    if (tarn_column_is_null(column, row)) {
        tarn_buf_text(out, "null");
    } else if (tarn_type_is_nested(column->type)) {
        bool list = column->type.kind == TARN_LIST;
        size_t first = list ? tarn_column_offsets(column)[row] : 0;
        size_t end = list ? tarn_column_offsets(column)[row + 1] : column->child_count;
        tarn_buf_text(out, list ? "[" : "(");
        for (size_t i = first; i < end; i++) {
            tarn_buf_text(out, i > first ? " " : "");
            add_row_text(&column->children[list ? 0 : i], list ? i : row, out);
        }
        tarn_buf_text(out, list ? "]" : ")");
    } else {
        tarn_value value = tarn_column_value(column, row);
        tarn_value_format(&value, out);
    }
}

static void assert_rows(const char *name, const tarn_column *column, const char *want)
{
    tarn_buf got = {0};
    for (size_t row = 0; row < column->length; row++)
        add_row_text(column, row, &got);
    assert_text(name, tarn_buf_string(&got), want);
    tarn_buf_dispose(&got);
}

static void add_text(tarn_column *column, const char *text)
{
    tarn_buf scratch = {0};
    tarn_value value = value_of(tarn_type_name(column->type).text, text, &scratch);
    require(tarn_column_add_value(column, &value));
    tarn_buf_dispose(&scratch);
}

/* Appends ROW_n to a batch of SHAPE. */
static void add_row(tarn_column *batch, size_t n)
{
    tarn_column *tags = &batch->children[1], *at = &batch->children[2];
    require(tarn_column_add_fixed(&batch->children[0], &(int32_t){(int32_t)n}, sizeof(int32_t)));
    for (size_t i = 0; i < n % 3; i++)
        add_text(tags->children, i ? "null" : "a");
    require(n == 3 ? tarn_column_add_nulls(tags, 1) : tarn_column_end_row(tags, tags->children->length));
    if (n % 2) {
        require(tarn_column_add_nulls(at, 1));
    } else {
        add_text(at->children, n ? "2.5" : "0.5");
        at->length++;
    }
    batch->length++;
}

static tarn_column four_rows(void)
{
    tarn_column batch = batch_of(SHAPE);
    for (size_t n = 0; n < 4; n++)
        add_row(&batch, n);
    return batch;
}

static void every_type_keeps_its_values_around_a_null(void **state)
{
    static const struct {
        const char *type, *text;
    } cases[] = {
        {"boolean", "true"},
        {"int", "-2147483648"},
        {"long", "-9223372036854775808"},
        {"float", "0.1"},
        {"double", "-0.0"},
        {"decimal(38,1)", "-1234567890123456789012345678901234567.8"},
        {"date", "1969-12-31"},
        {"time", "23:59:59.999999"},
        {"timestamp", "0001-01-01T00:00:00.000000"},
        {"string", "苏州"},
        {"string", ""},
        {"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7"},
        {"fixed[3]", "00ff00"},
        {"binary", "00"},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_column column;
        tarn_buf want = {0};
        require(tarn_column_init(&column, &(tarn_field){.type = type_named(cases[i].type)}));
        for (size_t row = 0; row < 20; row++) { /* Well past the end of the validity bitmap. */
            add_text(&column, row == 1 ? "null" : cases[i].text);
            tarn_buf_text(&want, row == 1 ? "null" : cases[i].text);
        }
        assert_rows(cases[i].type, &column, tarn_buf_string(&want));
        tarn_buf_dispose(&want);
        tarn_column_dispose(&column);
    }
}

static void truncating_forgets_nulls_and_half_a_row(void **state)
{
    tarn_column batch = four_rows();
    (void)state;
    assert_rows("whole", &batch, ROW_0 ROW_1 ROW_2 ROW_3);
    add_text(&batch.children[0], "9");
    add_text(batch.children[1].children, "half");
    tarn_column_truncate(&batch, 4);
    add_row(&batch, 1);
    assert_rows("after half a row", &batch, ROW_0 ROW_1 ROW_2 ROW_3 ROW_1);
    size_t memory = tarn_column_memory(&batch);
    tarn_column_truncate(&batch, 1);
    for (size_t i = 0; i < 3; i++)
        add_row(&batch, i ? 0 : 2);
    assert_rows("over former nulls", &batch, ROW_0 ROW_2 ROW_0 ROW_0);
    assert_int_equal(tarn_column_memory(&batch), memory);
    tarn_column_dispose(&batch);
}

static void a_run_of_nulls_leaves_its_neighbours(void **state)
{
    (void)state;
    for (size_t before = 0; before < 10; before++)
        for (size_t count = 0; count < 27; count++) {
            tarn_column column;
            require(tarn_column_init(&column, &(tarn_field){.type.kind = TARN_STRING}));
            for (size_t i = 0; i < before; i++)
                require(tarn_column_add_bytes(&column, tarn_bytes_of("a")));
            require(tarn_column_add_nulls(&column, count) &&
                    tarn_column_add_bytes(&column, tarn_bytes_of("a")));
            for (size_t row = 0; row <= before + count; row++)
                assert_int_equal(tarn_column_value(&column, row).bytes.size,
                                 row < before || row == before + count);
            for (size_t row = 0; row <= before + count; row++)
                assert_int_equal(tarn_column_is_null(&column, row), row >= before && row < before + count);
            tarn_column_dispose(&column);
        }
}

static void columns_are_found_through_structs_only(void **state)
{
    tarn_column batch = batch_of(SHAPE);
    (void)state;
    assert_ptr_equal(tarn_column_find(&batch, 5), batch.children[2].children);
    assert_null(tarn_column_child(&batch, 5));
    assert_null(tarn_column_find(&batch, 3));
    tarn_column_dispose(&batch);
}

static void gathering_matches_columns_by_id(void **state)
{
    static const uint32_t picked[] = {2, 3, 1, 1, 0};
    static const struct {
        const char *name, *shape;
        tarn_slice slice;
        const char *want;
    } cases[] = {
        {"none", SHAPE, {.first = 4}, ""},
        {"a range", SHAPE, {.first = 2, .count = 2}, ROW_2 ROW_3},
        {"any order", SHAPE, {.rows = picked, .count = 5}, ROW_2 ROW_3 ROW_1 ROW_1 ROW_0},
        {"fewer columns", "id int", {.count = 2}, "(0)(1)"},
        {"new columns",
         "id int, tags list<string>, at struct<x float, y long>, z list<int>",
         {.count = 2},
         "(0 [] (0.5 null) null)(1 [a] null null)"},
        {"wider types",
         "id decimal(3,1), tags list<binary>, at struct<x double>",
         {.rows = picked, .count = 2},
         "(2.0 [61 null] (2.5))(3.0 null null)"},
    };
    tarn_column from = four_rows();
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_column to = batch_of(cases[i].shape);
        tarn_slice slice = cases[i].slice;
        tarn_buf want = {0};
        slice.batch = &from;
        for (int round = 0; round < 3; round++) {
            assert_ok(tarn_column_gather(&to, slice, &err));
            assert_ok(tarn_column_gather(&to, (tarn_slice){.count = 1}, &err));
            tarn_buf_printf(&want, "%snull", cases[i].want);
        }
        assert_rows(cases[i].name, &to, tarn_buf_string(&want));
        tarn_buf_dispose(&want);
        tarn_column_dispose(&to);
    }
    tarn_column_dispose(&from);
}

static void gathering_refuses_a_value_that_does_not_fit(void **state)
{
    static const struct {
        const char *shape, *cause;
    } cases[] = {
        {"id boolean", "field 1 has a value of type int that boolean cannot hold"},
        {"id int, tags list<int>", "field 3 has a value of type string that int cannot hold"},
        {"id int, tags string", "field 2 has a value of type list that string cannot hold"},
    };
    tarn_column from = four_rows();
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_column to = batch_of(cases[i].shape);
        assert_fails(tarn_column_gather(&to, tarn_slice_all(&from), &err), TARN_INVALID, cases[i].cause);
        tarn_column_dispose(&to);
    }
    tarn_column_dispose(&from);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_keeps_its_values_around_a_null),
        cmocka_unit_test(truncating_forgets_nulls_and_half_a_row),
        cmocka_unit_test(a_run_of_nulls_leaves_its_neighbours),
        cmocka_unit_test(columns_are_found_through_structs_only),
        cmocka_unit_test(gathering_matches_columns_by_id),
        cmocka_unit_test(gathering_refuses_a_value_that_does_not_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
