/* Declared columns, finding fields in a schema, and the names of tables. */
#include "model/table_name.h"
#include "unit/model/schemas.h"

/* Each child as "ID NAME TYPE", with "!" if it is required. */
static void describe(const tarn_field *parent, tarn_buf *out)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const tarn_field *field = &parent->children[i];
        tarn_buf_printf(out, "%s%d %s %s%s%s", i ? ", " : "", field->id, field->name,
                        tarn_type_name(field->type).text, field->required ? "!" : "",
                        field->child_count ? "<" : "");
        describe(field, out);
        tarn_buf_text(out, field->child_count ? ">" : "");
    }
}

static void declarations_take_icebergs_and_sparks_spellings(void **state)
{
    static const struct {
        const char *text, *want;
    } cases[] = {
        {"price decimal(12,2)", "1 price decimal(12, 2)"},
        {" n NUMERIC ( 5 ) , id BigInt", "1 n decimal(5, 0), 2 id long"},
        {"`a b` varchar(8), \"c,d\" fixed[4]", "1 a b string, 2 c,d fixed[4]"},
        {"城市: text", "1 城市 string"},
        {"a timestamp, b timestamp_ltz", "1 a timestamp, 2 b timestamptz"},
        {"a array<struct<x: int, y double>>", "1 a list<2 element struct<3 x int, 4 y double>>"},
        {"m map<string, list<bool>>", "1 m map<2 key string!, 3 value list<4 element boolean>>"},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_schema schema = schema_of(cases[i].text);
        tarn_buf got = {0};
        describe(&schema.root, &got);
        assert_text(cases[i].text, tarn_buf_string(&got), cases[i].want);
        assert_int_equal(schema.root.children[0].typing, TARN_DECLARED);
        assert_int_equal(schema.last_id, tarn_field_count(&schema.root));
        tarn_buf_dispose(&got);
        tarn_schema_dispose(&schema);
    }
}

static void refuse_declaration(const char *text, const char *cause)
{
    tarn_schema schema = TARN_EMPTY_SCHEMA;
    assert_fails(tarn_declaration_parse(text, &schema.root, &err), TARN_MISUSE, cause);
    tarn_schema_dispose(&schema);
}

static void wrong_declarations_say_what_is_wrong(void **state)
{
    static const struct {
        const char *text, *cause;
    } cases[] = {
        {"", "expected a name"},
        {"`open int", "expected a name"},
        {"price", "price needs a type"},
        {"price money", "money is not a type"},
        {"price decimal", "decimal needs a precision"},
        {"price decimal(39,2)", "decimal needs a precision"},
        {"price decimal(12,", "cannot read the type's size"},
        {"id fixed", "fixed needs a length"},
        {"id int not null", "unexpected \" not null\""},
        {"a list", "expected '<'"},
        {"a list<int", "expected '>'"},
        {"a struct<x int, X int>", "has X twice"},
        {"a map<list<int>, int>", "key must be of a primitive type"},
    };
    tarn_buf deep = {0};
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++)
        refuse_declaration(cases[i].text, cases[i].cause);
    for (int i = 0; i <= TARN_MAX_DEPTH; i++)
        tarn_buf_text(&deep, i ? "list<" : "a list<");
    refuse_declaration(tarn_buf_string(&deep), "nested more than 64 deep");
    tarn_buf_dispose(&deep);
}

static void paths_prefer_the_exact_name(void **state)
{
    static const struct {
        const char *path;
        int32_t id;
    } cases[] = {
        {"id", 1},  {"ID", 2},  {"Id", 1},           {"a.b", 3}, {"A.c.d", 7},
        {"a.c", 6}, {"a.x", 0}, {"tags.element", 0}, {"a.", 0},  {"", 0},
    };
    tarn_schema schema =
        schema_of("id int, ID int, a.b int, a struct<b int, c struct<d int>>, tags list<int>");
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++)
        if (tarn_field_resolve(&schema.root, tarn_bytes_of(cases[i].path)) !=
            tarn_field_find(&schema.root, cases[i].id))
            fail_msg("%s", cases[i].path);
    assert_null(tarn_field_find(&schema.root, 0));
    assert_string_equal(tarn_field_find(&schema.root, 9)->name, "element");
    tarn_schema_dispose(&schema);
}

static void a_copy_is_equal_and_changes_alone(void **state)
{
    tarn_schema schema = schema_of("id int, a struct<b list<int>>"), copy;
    (void)state;
    require(tarn_schema_copy(&schema, &copy));
    assert_true(tarn_field_equal(&schema.root, &copy.root));
    tarn_field_find(&copy.root, 4)->type = tarn_type_of(TARN_LONG);
    assert_false(tarn_field_equal(&schema.root, &copy.root));
    const tarn_field *added = tarn_schema_graft(&copy, &copy.root.children[1], &schema.root.children[0]);
    require(added);
    assert_int_equal(added->id, 5);
    assert_int_equal(tarn_field_count(&schema.root), 4);
    tarn_schema_dispose(&schema);
    tarn_schema_dispose(&copy);
}

static void table_names_stay_inside_the_warehouse(void **state)
{
    static const struct {
        const char *text, *cause;
    } cases[] = {
        {".t", "it is empty"},    {"db.", "it is empty"},         {"db...", "it is reserved"},
        {"_tarn.t", "reserved"},  {"db.a/b", "it holds a slash"}, {"db.a\nb", "control character"},
        {"db.\xFF", "not UTF-8"},
    };
    char longest[TARN_MAX_NAME_BYTES + 2] = "";
    tarn_table_name name;
    (void)state;
    assert_ok(tarn_table_name_parse("订单", &name, &err));
    assert_string_equal(name.text, "default.订单");
    assert_ok(tarn_table_name_parse("db.a.b", &name, &err));
    assert_string_equal(name.table, "a.b");
    for (size_t i = 0; i < TARN_COUNT(cases); i++)
        assert_fails(tarn_table_name_parse(cases[i].text, &name, &err), TARN_INVALID, cases[i].cause);
    memset(longest, 'x', TARN_MAX_NAME_BYTES);
    assert_ok(tarn_table_name_init(&name, tarn_bytes_of(longest), tarn_bytes_of(longest), &err));
    longest[TARN_MAX_NAME_BYTES] = 'x';
    assert_fails(tarn_table_name_parse(longest, &name, &err), TARN_INVALID, "longer than 255");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(declarations_take_icebergs_and_sparks_spellings),
        cmocka_unit_test(wrong_declarations_say_what_is_wrong),
        cmocka_unit_test(paths_prefer_the_exact_name),
        cmocka_unit_test(a_copy_is_equal_and_changes_alone),
        cmocka_unit_test(table_names_stay_inside_the_warehouse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
