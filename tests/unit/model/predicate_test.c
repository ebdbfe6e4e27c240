/* Conditions parsed from SQL and applied to rows. */
#include "model/predicate.h"

#include "model/declaration.h"
#include "support/test.h"

enum {
    ROWS = 4
};

/* A NULL cell is a null. */
static const struct {
    const char *declaration, *cells[ROWS];
} columns[] = {
    {"id int", {"1", "2", "3", NULL}},
    {"big long", {"9007199254740993", "9007199254740992", "-9223372036854775808", "0"}},
    {"name string", {"a", "it's", "", NULL}},
    {"price decimal(6,2)", {"10.50", "-0.01", NULL, "9999.99"}},
    {"ratio double", {"-0.0", "NaN", "1.5", NULL}},
    {"small float", {"0.1", "2", NULL, NULL}},
    {"ok boolean", {"true", "false", NULL, "true"}},
    {"day date", {"2024-05-06", "1969-12-31", NULL, NULL}},
    {"at timestamptz", {"2024-05-06T07:00:00Z", "2024-05-06T07:00:00.000001Z", NULL, NULL}},
    {"raw binary", {"6869", "00ff", "", NULL}},
    {"`a.b` int", {"7", NULL, NULL, NULL}},
    {"城市 string", {"苏州", NULL, NULL, NULL}},
    {"a struct<b: int>", {NULL, "7", "8", NULL}},
};

typedef struct fixture {
    tarn_schema schema;
    tarn_column batch;
    tarn_arena arena;
} fixture;

static void add_cell(tarn_column *column, const char *text)
{
    tarn_buf scratch = {0};
    tarn_value value;
    if (!text) {
        require(tarn_column_add_nulls(column, 1));
    } else if (column->type.kind == TARN_STRUCT) {
        add_cell(&column->children[0], text);
        column->length++;
    } else {
        require(tarn_value_parse(tarn_bytes_of(text), column->type, &scratch, &value));
        require(tarn_column_add_value(column, &value));
    }
    tarn_buf_dispose(&scratch);
}

static int setup(void **state)
{
    static fixture table;
    tarn_field declared = TARN_EMPTY_SCHEMA.root;
    table.schema = TARN_EMPTY_SCHEMA;
    for (size_t i = 0; i < TARN_COUNT(columns); i++) {
        assert_ok(tarn_declaration_parse(columns[i].declaration, &declared, &err));
        require(tarn_schema_graft(&table.schema, &table.schema.root, &declared.children[i]));
    }
    tarn_field_dispose(&declared);
    require(tarn_column_init(&table.batch, &table.schema.root));
    for (size_t i = 0; i < TARN_COUNT(columns); i++)
        for (size_t row = 0; row < ROWS; row++)
            add_cell(&table.batch.children[i], columns[i].cells[row]);
    table.batch.length = ROWS;
    *state = &table;
    return 0;
}

static int teardown(void **state)
{
    fixture *table = *state;
    tarn_schema_dispose(&table->schema);
    tarn_column_dispose(&table->batch);
    tarn_arena_dispose(&table->arena);
    return 0;
}

static tarn_status parse(fixture *table, const char *text, tarn_predicate *out, tarn_error *err)
{
    return tarn_predicate_parse(text, &table->schema.root, &table->arena, out, err);
}

static void conditions_pick_their_rows(void **state)
{
    static const struct {
        const char *text, *rows;
    } cases[] = {
        {"id = 2", "1"},
        {"ID==2", "1"},
        {"id != 2", "02"},
        {"id<>2", "02"},
        {"id < 2", "0"},
        {"id <= 2", "01"},
        {"id > -1", "012"},
        {"id >= 2.0", "12"},
        {"id = '3'", "2"},
        {"id is null", "3"},
        {"id IS NOT NULL", "012"},
        {"id = NULL", ""},
        {"NOT id = NULL", ""},
        {"id IN (1, 3)", "02"},
        {"id IN (NULL, 1)", "0"},
        {"id NOT IN (1, 3)", "1"},
        {"id NOT IN (1, NULL)", ""},
        {"id BETWEEN 2 AND 3 AND ok", ""},
        {"id NOT BETWEEN 2 AND 3", "0"},
        {"id NOT BETWEEN 2 AND NULL", "0"},
        {"id = 1 OR id = 2 AND NOT ok", "01"},
        {"(id = 1 OR id = 2) AND NOT ok", "1"},
        {"id = 9 OR ok", "03"},
        {"NOT (id = 3 AND ok)", "01"},
        {"NOT (id = 9 OR ok)", "1"},
        {"ok = FALSE", "1"},
        {"big = 9007199254740993", "0"},
        {"big = -9223372036854775808", "2"},
        {"big < 1e3", "23"},
        {"name = 'it''s'", "1"},
        {"name = ''", "2"},
        {"name > 'a'", "1"},
        {"name LIKE 'it''%'", "1"},
        {"name NOT LIKE 'a%'", "12"},
        {"name LIKE '%'", "012"},
        {"price = 10.5", "0"},
        {"price < .00", "1"},
        {"ratio = 0", "0"},
        {"ratio < 0", ""},
        {"ratio > 1e+300", "1"},
        {"ratio = 'NaN'", "1"},
        {"small = 0.1", "0"},
        {"day < '1970-01-01'", "1"},
        {"day = DATE '2024-05-06'", "0"},
        {"at = '2024-05-06 09:00:00+02:00'", "0"},
        {"at > TIMESTAMP '2024-05-06 07:00'", "1"},
        {"at >= '2024-05-06'", "01"},
        {"raw IN ('hi', X'00FF', x'')", "012"},
        {"`a.b` = 7", "0"},
        {"a.b = 7", "1"},
        {"`a`.`b` IS NULL", "03"},
        {"a IS NOT NULL", "12"},
        {"城市 = '苏州'", "0"},
    };
    fixture *table = *state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_predicate predicate;
        tarn_error err = {0};
        uint32_t rows[ROWS];
        char got[ROWS + 1] = "";
        if (parse(table, cases[i].text, &predicate, &err) != TARN_OK)
            fail_msg("%s: %s", cases[i].text, err.message);
        size_t count = tarn_predicate_filter(&predicate, tarn_slice_all(&table->batch), rows);
        for (size_t row = 0; row < count; row++)
            got[row] = (char)('0' + rows[row]);
        if (strcmp(got, cases[i].rows) != 0)
            fail_msg("%s: rows \"%s\", not \"%s\"", cases[i].text, got, cases[i].rows);
    }
}

static void mistakes_are_pointed_at(void **state)
{
    static const struct {
        const char *text, *message;
    } cases[] = {
        {"", "at the end: expected a column"},
        {"id =", "at the end: expected a number"},
        {"id", "at the end: expected =, !="},
        {"id = 1 2", "at character 8 (2): expected AND, OR or the end"},
        {"(id = 1", "at the end: expected )"},
        {"id IN ()", "at character 8 ()): expected a number"},
        {"id IN (1 2)", "at character 10 (2): expected )"},
        {"id BETWEEN 1 OR 2", "at character 14 (OR): expected AND"},
        {"id IS 1", "expected NULL"},
        {"ok NOT", "expected IN or BETWEEN"},
        {"城市 RLIKE 'a'", "at character 4 (RLIKE)"},
        {"name LIKE 'a'", "expected a pattern like 'abc%'"},
        {"name LIKE 'a_%'", "expected a pattern like 'abc%'"},
        {"nme = 'a'", "at character 1 (nme): no such column among id, big"},
        {"a.c = 1", "at character 3 (c): no such column among b"},
        {"a = 1", "a struct, list or map cannot be compared"},
        {"name = 'a", "at character 8 ('a): the quote is not closed"},
        {"name = \"a\"", "write text in 'single quotes'"},
        {"name = 5", "expected a value in 'single quotes'"},
        {"ok = 1", "expected TRUE or FALSE"},
        {"id = 1.5", "id has the type int, which has no such value"},
        {"id = 2147483648", "no such value"},
        {"id = 12abc", "(12abc)"},
        {"big = 9223372036854775808", "no such value"},
        {"price = 0.001", "price has the type decimal(6, 2)"},
        {"day = '2024-02-30'", "no such value"},
        {"day = '2024-02-03 10:00'", "no such value"},
        {"raw = X'0'", "no such value"},
    };
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_predicate predicate;
        assert_fails(parse(*state, cases[i].text, &predicate, &err), TARN_MISUSE, cases[i].message);
    }
}

static const char *repeated(tarn_buf *text, const char *before, size_t count, const char *after)
{
    tarn_buf_clear(text);
    for (size_t i = 0; i < count; i++)
        tarn_buf_text(text, before);
    tarn_buf_text(text, "ok");
    for (size_t i = 0; i < count; i++)
        tarn_buf_text(text, after);
    return tarn_buf_string(text);
}

static void nesting_is_bounded_but_chains_are_not(void **state)
{
    fixture *table = *state;
    tarn_buf text = {0};
    tarn_predicate predicate;
    uint32_t rows[ROWS];
    assert_ok(parse(table, repeated(&text, "(", TARN_MAX_PREDICATE_DEPTH, ")"), &predicate, &err));
    assert_fails(parse(table, repeated(&text, "(", TARN_MAX_PREDICATE_DEPTH + 1, ")"), &predicate, &err),
                 TARN_MISUSE, "nests deeper than 64");
    assert_fails(parse(table, repeated(&text, "NOT ", 100000, ""), &predicate, &err), TARN_MISUSE, "nests");
    assert_ok(parse(table, repeated(&text, "id = 2 OR ", 100000, ""), &predicate, &err));
    assert_int_equal(tarn_predicate_filter(&predicate, tarn_slice_all(&table->batch), rows), 3);
    tarn_buf_dispose(&text);
}

static void a_long_slice_keeps_its_order_and_row_numbers(void **state)
{
    fixture *table = *state;
    uint32_t picked[1000], rows[TARN_COUNT(picked)];
    tarn_predicate predicate;
    for (size_t i = 0; i < TARN_COUNT(picked); i++)
        picked[i] = ROWS - 1 - i % ROWS;
    assert_ok(parse(table, "a.b > 0", &predicate, &err));
    tarn_slice slice = {&table->batch, picked, 0, TARN_COUNT(picked)};
    assert_int_equal(tarn_predicate_filter(&predicate, slice, rows), 500);
    for (size_t i = 0; i < 500; i++)
        assert_int_equal(rows[i], 2 - i % 2);
}

static void a_predicate_knows_its_fields(void **state)
{
    fixture *table = *state;
    tarn_predicate predicate;
    assert_ok(parse(table, "NOT (id = 1 OR name IS NULL)", &predicate, &err));
    for (size_t i = 0; i < TARN_COUNT(columns); i++)
        assert_int_equal(tarn_predicate_tests(&predicate, table->schema.root.children[i].id),
                         i == 0 || i == 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(conditions_pick_their_rows),
        cmocka_unit_test(mistakes_are_pointed_at),
        cmocka_unit_test(nesting_is_bounded_but_chains_are_not),
        cmocka_unit_test(a_long_slice_keeps_its_order_and_row_numbers),
        cmocka_unit_test(a_predicate_knows_its_fields),
    };
    return cmocka_run_group_tests(tests, setup, teardown);
}
