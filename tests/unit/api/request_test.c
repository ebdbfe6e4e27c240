/* What options and a YAML file come to, as the pipeline gets them. */
#include "api/request.h"

#include "api/group.h"
#include "support/scratch.h"

#define FLAGS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct resolved {
    tarn_options *options;
    tarn_request request;
} resolved;

/* `flags` holds names and values in turn. */
static void resolve(resolved *out, const char *const *flags)
{
    assert_ok(tarn_options_new("ingest", &out->options, &err));
    for (; *flags; flags += 2)
        assert_ok(tarn_options_set(out->options, flags[0], flags[1], &err));
    assert_ok(tarn_request_init(&out->request, out->options, TARN_INGEST, &err));
}

static void release(resolved *done)
{
    tarn_request_dispose(&done->request);
    tarn_options_free(done->options);
}

static char *write_config(void **state, const char *text)
{
    scratch *place = *state;
    char *path = tarn_sprintf("%s/pipeline.yaml", place->folder);
    require(path);
    assert_ok(tarn_storage_replace(place->storage, path, tarn_bytes_of(text), &err));
    return path;
}

static void assert_list(const tarn_strings *list, const char *expected)
{
    tarn_buf joined = {0};
    for (size_t i = 0; i < list->count; i++)
        tarn_buf_printf(&joined, "%s%s", i ? "|" : "", list->items[i]);
    assert_string_equal(tarn_buf_string(&joined), expected);
    tarn_buf_dispose(&joined);
}

static void defaults_apply(void **state)
{
    resolved got;
    (void)state;
    resolve(&got, FLAGS("from", "-"));
    const tarn_ingest_settings *ingest = &got.request.ingest;
    assert_int_equal(ingest->commit_interval_ms, 60000);
    assert_int_equal(got.request.memory_bytes, 512 << 20);
    assert_int_equal(got.request.threads, 0);
    assert_int_equal(ingest->dialect, TARN_PLAIN_JSON);
    assert_int_equal(ingest->on_truncate, TARN_TRUNCATE_IF_ORDERED);
    assert_false(ingest->table || ingest->start_latest || ingest->until_end || ingest->stop_on_error);
    assert_int_equal(ingest->rule_count, 1);
    assert_string_equal(ingest->rules[0].glob, "*");
    assert_int_equal(ingest->rules[0].mode, TARN_MODE_DEFAULT);
    assert_false(ingest->rules[0].has_partitioning);
    release(&got);
}

static void flags_reach_the_settings(void **state)
{
    resolved got;
    (void)state;
    resolve(&got, FLAGS("decode", "canal", "decode", "maxwell", "start", "latest", "until-end", "true",
                        "on-error", "stop", "on-truncate", "skip", "key", " a , b c", "key", "d", "threads",
                        "3", "commit-messages", "7", "group", "g", "source-timezone", "Asia/Tokyo"));
    const tarn_ingest_settings *ingest = &got.request.ingest;
    assert_int_equal(ingest->dialect, TARN_MAXWELL);
    assert_true(ingest->start_latest && ingest->until_end && ingest->stop_on_error);
    assert_int_equal(ingest->on_truncate, TARN_TRUNCATE_SKIP);
    assert_list(&ingest->rules[0].key, "a|b c|d");
    assert_int_equal(got.request.threads, 3);
    assert_int_equal(ingest->commit_messages, 7);
    assert_string_equal(ingest->group, "g");
    assert_string_equal(ingest->source_timezone, "Asia/Tokyo");
    release(&got);
}

static void amounts_have_units(void **state)
{
    static const struct {
        const char *duration, *size;
        int64_t ms, mib;
    } cases[] = {
        {"500ms", "64M", 500, 64},   {"60s", "512MB", 60000, 512},     {"5m", "512MiB", 300000, 512},
        {"1h", "2G", 3600000, 2048}, {"2 d", "8 gb", 172800000, 8192}, {"1ms", "67108864", 1, 64},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        resolved got;
        resolve(&got, FLAGS("commit-interval", cases[i].duration, "memory", cases[i].size));
        assert_int_equal(got.request.ingest.commit_interval_ms, cases[i].ms);
        assert_int_equal(got.request.memory_bytes, cases[i].mib << 20);
        release(&got);
    }
}

static void flags_override_a_file_in_either_order(void **state)
{
    char *path = write_config(state, "from: [a, b]\ndecode: canal\nkafka: {x: 1, y: 2}\nexclude: [e]\n"
                                     "key: k\npartition-by: day(t)\ntables:\n"
                                     "  s.*: {key: [i, j], partition-by: [], mode: cow}\n");
    const char *const *orders[] = {
        FLAGS("config", path, "from", "c", "decode", "debezium", "kafka", "y=3", "key", "f"),
        FLAGS("from", "c", "decode", "debezium", "kafka", "y=3", "key", "f", "config", path),
    };
    for (size_t i = 0; i < TARN_COUNT(orders); i++) {
        resolved got;
        resolve(&got, orders[i]);
        const tarn_ingest_settings *ingest = &got.request.ingest;
        assert_list(&ingest->from, "c");
        assert_list(&ingest->exclude, "e");
        assert_list(&ingest->kafka_settings, "x=1|y=2|y=3");
        assert_int_equal(ingest->dialect, TARN_DEBEZIUM);
        assert_string_equal(tarn_options_get(got.options, "decode"), "debezium");
        assert_int_equal(ingest->rule_count, 2);
        assert_list(&ingest->rules[0].key, "f");
        assert_int_equal(ingest->rules[0].partitioning.count, 1);
        assert_string_equal(ingest->rules[1].glob, "s.*");
        assert_list(&ingest->rules[1].key, "i|j");
        assert_true(ingest->rules[1].has_partitioning && ingest->rules[1].partitioning.count == 0);
        assert_int_equal(ingest->rules[1].mode, TARN_COPY_ON_WRITE);
        release(&got);
    }
    tarn_free(path);
}

static void a_variable_stays_text(void **state)
{
    char *path = write_config(state, "kafka:\n  a: ${TARN_TEST_VALUE}!\n  b: $${c}$d\n  e: ''\n");
    resolved got;
    setenv("TARN_TEST_VALUE", "x: [1, '#' ${y}", 1);
    resolve(&got, FLAGS("config", path));
    assert_list(&got.request.ingest.kafka_settings, "a=x: [1, '#' ${y}!|b=${c}$d|e=");
    release(&got);
    tarn_free(path);
}

static void a_file_that_fails_leaves_nothing_set(void **state)
{
    char *path = write_config(state, "decode: canal\ntables: {a.b: {key: k}}\nnonsense: 1\n");
    resolved got;
    assert_ok(tarn_options_new("ingest", &got.options, &err));
    assert_fails(tarn_options_set(got.options, "config", path, &err), TARN_MISUSE, "line 3");
    assert_ok(tarn_request_init(&got.request, got.options, TARN_INGEST, &err));
    assert_int_equal(got.request.ingest.dialect, TARN_PLAIN_JSON);
    assert_int_equal(got.request.ingest.rule_count, 1);
    release(&got);
    tarn_free(path);
}

static void options_serve_only_their_command(void **state)
{
    tarn_options *options;
    (void)state;
    assert_ok(tarn_options_new("scan", &options, &err));
    assert_fails(tarn_run_ingest(options, NULL, NULL, &err), TARN_MISUSE, "another command");
    tarn_options_free(options);
}

/* A pipeline finds its mark by this name. If this test fails, mend the code, never the names. */
static void the_default_group_never_changes(void **state)
{
    const struct {
        const char *group, *const *flags;
    } cases[] = {
        {"tarn-57731a0e1c73cc2d", FLAGS("warehouse", "/lake")},
        {"tarn-57731a0e1c73cc2d",
         FLAGS("warehouse", "file:///lake/./", "decode", "json", "from", "x", "key", "id")},
        {"tarn-38645ef98f94675b", FLAGS("warehouse", "/lake", "table", "t")},
        {"tarn-38645ef98f94675b", FLAGS("warehouse", "/lake", "table", "default.t")},
        {"tarn-7a0429da650e5a1c",
         FLAGS("warehouse", "/lake", "decode", "canal", "include", "a.*, b.*", "exclude", "a.x")},
        {"tarn-7a0429da650e5a1c",
         FLAGS("warehouse", "/lake", "decode", "canal", "exclude", "a.x", "include", "b.*,a.*,b.*")},
        {"tarn-c0b0bd48833cc34a",
         FLAGS("warehouse", "/lake", "decode", "canal", "include", "a.*", "exclude", "a.x, b.*")},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        resolved got;
        resolve(&got, cases[i].flags);
        const char *group = tarn_default_group(&got.request, tarn_options_get(got.options, "decode"));
        assert_string_equal(group, cases[i].group);
        release(&got);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_apply),
        cmocka_unit_test(flags_reach_the_settings),
        cmocka_unit_test(amounts_have_units),
        cmocka_unit_test(flags_override_a_file_in_either_order),
        cmocka_unit_test(a_variable_stays_text),
        cmocka_unit_test(a_file_that_fails_leaves_nothing_set),
        cmocka_unit_test(options_serve_only_their_command),
        cmocka_unit_test(the_default_group_never_changes),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
