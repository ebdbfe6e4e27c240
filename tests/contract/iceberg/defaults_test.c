/* Default values on their way from a schema's JSON to rows and back, with each allocation failing in turn. */
#include "base/runtime.h"
#include "iceberg/schema.h"
#include "model/defaults.h"
#include "support/test.h"

static const char schema_text[] =
    "{\"type\":\"struct\",\"schema-id\":0,\"fields\":["
    "{\"id\":1,\"name\":\"n\",\"required\":true,\"type\":\"int\",\"initial-default\":1,\"write-default\":2},"
    "{\"id\":2,\"name\":\"s\",\"required\":false,\"write-default\":{},\"type\":{\"type\":\"struct\","
    "\"fields\":"
    "[{\"id\":3,\"name\":\"b\",\"required\":false,\"type\":\"binary\",\"write-default\":\"00ff\"}]}},"
    "{\"id\":4,\"name\":\"m\",\"required\":false,\"write-default\":{\"keys\":[\"a\"],\"values\":[null]},"
    "\"type\":{\"type\":\"map\",\"key-id\":5,\"key\":\"string\",\"value-id\":6,\"value\":\"long\","
    "\"value-required\":false}}]}";

static void check_row(const tarn_column *batch)
{
    const tarn_column *columns = batch->children;
    assert_int_equal(tarn_column_value(&columns[0], 0).integer, 2);
    assert_true(
        tarn_bytes_equal(tarn_column_value(columns[1].children, 0).bytes, tarn_bytes_over("\0\xff", 2)));
    assert_true(tarn_bytes_is(tarn_column_value(&columns[2].children[0], 0).bytes, "a"));
    assert_true(tarn_column_is_null(&columns[2].children[1], 0));
}

static tarn_status go_round(tarn_error *err)
{
    tarn_schema parsed = TARN_EMPTY_SCHEMA, copy = TARN_EMPTY_SCHEMA;
    tarn_column batch = {0};
    json_t *given = NULL, *written = NULL;
    tarn_status rc = tarn_json_load(tarn_bytes_of(schema_text), &given, err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_schema_parse(given, &parsed, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_schema_copy(&parsed, &copy) && tarn_column_init(&batch, &copy.root) &&
                                (written = tarn_iceberg_schema_json(&copy.root, 0)),
                            err);
    for (size_t i = 0; rc == TARN_OK && i < batch.child_count; i++)
        rc = tarn_column_add_default(&batch.children[i], &copy.root.children[i], TARN_WRITE_DEFAULT, err);
    if (rc == TARN_OK) {
        assert_true(json_equal(given, written) && tarn_iceberg_schema_same(&parsed.root, &copy.root));
        check_row(&batch);
        tarn_field_clear_defaults(copy.root.children);
        assert_false(tarn_iceberg_schema_same(&parsed.root, &copy.root));
    }
    json_decref(given);
    json_decref(written);
    tarn_column_dispose(&batch);
    tarn_schema_dispose(&parsed);
    tarn_schema_dispose(&copy);
    return rc;
}

static int64_t allocations_left;

static void *fail_once(void *block, size_t size)
{
    return allocations_left-- == 0 ? NULL : tarn_system_runtime.reallocate(block, size);
}

static void defaults_are_whole_or_memory_ran_out(void **state)
{
    tarn_runtime failing = tarn_system_runtime;
    failing.reallocate = fail_once;
    (void)state;
    allocations_left = -1;
    for (int64_t allocation = 0; allocations_left < 0; allocation++) {
        allocations_left = allocation;
        tarn_runtime_install(&failing);
        tarn_status rc = go_round(&(tarn_error){0});
        tarn_runtime_install(&tarn_system_runtime);
        if (rc != TARN_OK && (rc != TARN_NOMEM || allocations_left >= 0))
            fail_msg("allocation %d: status %d", (int)allocation, rc);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(defaults_are_whole_or_memory_ran_out)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
