/* The promises of table/table.h, one by one. */
#include <glob.h>
#include <sys/resource.h>

#include "contract/iceberg/fixture.h"

static warehouse place;
static scratch *disk;

static int setup(void **state)
{
    scratch_setup(state);
    disk = *state;
    assert_ok(warehouse_init(&place, disk->storage, disk->folder, &err));
    return 0;
}

static int teardown(void **state)
{
    warehouse_dispose(&place);
    return scratch_teardown(state);
}

static size_t files_ending(const char *suffix)
{
    return count_files(disk->storage, disk->folder, suffix);
}

static const char *state_of(tarn_table *table)
{
    const char *name = NULL;
    assert_ok(tarn_table_state(table, &name, &err));
    return name ? name : "(none)";
}

static tarn_table *table_with_rows(tarn_write_mode mode, rows *known)
{
    tarn_table *table = create_table(&place, "part", mode);
    *known = (rows){0};
    assert_ok(try_write(table, 0, 30, known, &err));
    commit(table, "first");
    return table;
}

static void add_column(tarn_table *table, const char *name)
{
    tarn_schema schema;
    require(tarn_schema_copy(&table->schema, &schema));
    require(tarn_field_add(&schema.root, ++schema.last_id, tarn_bytes_of(name), tarn_type_of(TARN_STRING)));
    assert_ok(tarn_table_alter(table, &schema, &err));
    tarn_schema_dispose(&schema);
}

static void a_table_exists_from_its_first_commit(void **state)
{
    tarn_table *table = create_table(&place, "", TARN_MODE_DEFAULT), *other = NULL;
    (void)state;
    assert_ok(try_write(table, 0, 10, NULL, &err));
    assert_false(table->exists);
    assert_string_equal(state_of(table), "(none)");
    assert_fails(tarn_format_open(place.format, &place.name, TARN_MODE_DEFAULT, &other, &err), TARN_NOT_FOUND,
                 "db.t");
    assert_int_equal(count_rows(table, TARN_VIEW_STAGED), 10);
    assert_int_equal(count_rows(table, TARN_VIEW_COMMITTED), 0);
    tarn_commit_report report = commit(table, "a");
    assert_true(table->exists && report.rows_added == 10 && report.files_added == 1 &&
                report.bytes_added > 0);
    assert_string_equal(table->state_folder + strlen(disk->folder), "/db/t/_tarn");
    assert_int_equal(commit(table, NULL).files_added, 0);
    other = open_table(&place);
    assert_string_equal(state_of(other), "a");
    assert_int_equal(count_rows(other, TARN_VIEW_COMMITTED), 10);
    tarn_table_free(other);
    tarn_table_free(table);
}

static void freeing_removes_what_was_only_staged(void **state)
{
    tarn_table *table = create_table(&place, "part", TARN_MODE_DEFAULT);
    (void)state;
    assert_ok(try_write(table, 0, 10, NULL, &err));
    assert_int_equal(count_rows(table, TARN_VIEW_STAGED), 10);
    assert_ok(try_write(table, 10, 10, NULL, &err));
    assert_int_equal(files_ending(".parquet"), 2 * PARTS);
    tarn_table_free(table);
    assert_int_equal(files_ending(""), 0);
}

static void writes_share_files_up_to_the_target_size(void **state)
{
    tarn_table *table = create_table(&place, "part", TARN_MODE_DEFAULT);
    int64_t size = 0;
    (void)state;
    for (size_t i = 0; i < 4; i++)
        assert_ok(try_write(table, i * 9, 9, NULL, &err));
    tarn_commit_report report = commit(table, NULL);
    assert_int_equal(report.files_added, PARTS);
    assert_ok(tarn_table_size(table, &size, &err));
    assert_int_equal(size, report.bytes_added);
    assert_ok(tarn_table_set_property(table, "write.target-file-size-bytes", "1", &err));
    for (size_t i = 4; i < 8; i++)
        assert_ok(try_write(table, i * 9, 9, NULL, &err));
    assert_int_equal(commit(table, NULL).files_added, 4 * PARTS);
    tarn_table_free(table);
}

static void more_partitions_than_open_files_lose_no_row(void **state)
{
    tarn_table *table = create_table(&place, "truncate(2, id)", TARN_MODE_DEFAULT);
    rows known = {0}, found;
    struct rlimit usual;
    (void)state;
    require(getrlimit(RLIMIT_NOFILE, &usual) == 0);
    require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){290 + tarn_thread_limit(), usual.rlim_max}) == 0);
    assert_ok(try_write(table, 0, 601, &known, &err));
    assert_ok(try_write(table, 601, 100, &known, &err));
    require(setrlimit(RLIMIT_NOFILE, &usual) == 0);
    assert_ok(try_remove(table, &known, 601, &err));
    commit(table, NULL);
    assert_ok(try_scan(table, TARN_VIEW_COMMITTED, &found, &err));
    assert_memory_equal(found.live, known.live, sizeof known.live);
    tarn_table_free(table);
}

static void merge_on_read_writes_one_delete_file_for_each_partition(void **state)
{
    rows known;
    tarn_table *table = table_with_rows(TARN_MODE_DEFAULT, &known);
    (void)state;
    assert_ok(try_write(table, 30, 30, &known, &err));
    for (size_t id = 0; id < 60; id += 15) {
        assert_ok(try_remove(table, &known, id, &err));
        assert_ok(try_remove(table, &known, id + 1, &err));
    }
    assert_int_equal(count_rows(table, TARN_VIEW_COMMITTED), 26);
    assert_int_equal(commit(table, NULL).rows_removed, 8);
    assert_int_equal(files_ending("-deletes.parquet"), 2);
    tarn_table_free(table);
}

static void the_mode_stays_with_the_table(void **state)
{
    rows known;
    (void)state;
    tarn_table_free(table_with_rows(TARN_COPY_ON_WRITE, &known));
    tarn_table *table = open_table(&place);
    assert_string_equal(tarn_table_property(table, "write.update.mode"), "copy-on-write");
    assert_ok(try_scan(table, TARN_VIEW_COMMITTED, &known, &err));
    assert_ok(try_remove(table, &known, 4, &err));
    assert_int_equal(commit(table, NULL).files_added, 1);
    assert_int_equal(files_ending("-deletes.parquet"), 0);
    assert_fails(tarn_table_remove(table, known.at[4], &err), TARN_MISUSE, "not in the table");
    tarn_table_free(table);
}

static void an_append_reads_no_manifest(void **state)
{
    rows known;
    char *pattern = tarn_sprintf("%s/db/t/metadata/*-m0.avro", disk->folder);
    glob_t manifests;
    (void)state;
    tarn_table_free(table_with_rows(TARN_MODE_DEFAULT, &known));
    require(pattern && glob(pattern, 0, NULL, &manifests) == 0);
    assert_ok(tarn_storage_remove(disk->storage, manifests.gl_pathv[0], &err));
    tarn_table *table = open_table(&place);
    assert_ok(try_write(table, 30, 5, NULL, &err));
    commit(table, NULL);
    assert_fails(try_scan(table, TARN_VIEW_COMMITTED, &known, &err), TARN_CORRUPT, "-m0.avro");
    tarn_table_free(table);
    globfree(&manifests);
    tarn_free(pattern);
}

static void a_retype_keeps_ids_typing_and_history(void **state)
{
    rows known;
    tarn_table *table = table_with_rows(TARN_MODE_DEFAULT, &known);
    int64_t before = commit(table, NULL).version;
    (void)state;
    assert_ok(try_retype(table, AMOUNT, TARN_STRING, &err));
    assert_int_equal(commit(table, NULL).files_added, PARTS);
    assert_int_equal(table->schema.root.children[AMOUNT].typing, TARN_INFERRED);
    assert_ok(try_retype(table, PART, TARN_LONG, &err));
    assert_int_equal(commit(table, NULL).files_added, 0);
    assert_fails(try_retype(table, PART, TARN_STRING, &err), TARN_UNSUPPORTED, "partitioned by it");
    tarn_table_free(table);

    table = open_table(&place);
    const tarn_field *amount = &table->schema.root.children[AMOUNT];
    assert_true(amount->id == 3 && amount->type.kind == TARN_STRING);
    assert_ok(tarn_table_travel(table, (tarn_version){.id_or_ms = before}, &err));
    assert_int_equal(table->schema.root.children[AMOUNT].type.kind, TARN_LONG);
    assert_int_equal(count_rows(table, TARN_VIEW_PAST), 30);
    assert_fails(tarn_table_truncate(table, &err), TARN_MISUSE, "only to be read");
    assert_fails(tarn_table_travel(table, (tarn_version){.by_time = true}, &err), TARN_NOT_FOUND,
                 "it has 4: ");
    tarn_table_free(table);
}

static void a_conflict_keeps_what_is_staged(void **state)
{
    rows known, found;
    tarn_table *table = table_with_rows(TARN_COPY_ON_WRITE, &known), *rival = open_table(&place);
    bool changed = true;
    (void)state;
    assert_ok(tarn_table_refresh(table, &changed, &err));
    assert_false(changed);
    assert_ok(try_write(table, 30, 10, &known, &err));
    assert_ok(try_remove(table, &known, 31, &err));
    assert_ok(tarn_table_remove(table, known.at[1], &err));
    assert_ok(try_write(rival, 40, 5, NULL, &err));
    commit(rival, "theirs");
    size_t files = files_ending("");
    assert_fails(tarn_table_commit(table, "ours", &(tarn_commit_report){0}, &err), TARN_CONFLICT,
                 "another writer");
    assert_int_equal(files_ending(""), files);
    assert_ok(tarn_table_refresh(table, &changed, &err));
    assert_true(changed);
    assert_string_equal(state_of(table), "theirs");
    assert_ok(try_remove(table, &known, 32, &err));
    commit(table, "ours");
    read_afresh(&place, &found);
    assert_true(found.count == 42 && !found.live[1] && !found.live[31] && !found.live[32]);
    tarn_table_free(rival);
    tarn_table_free(table);
}

static void a_schema_is_carried_over_only_if_the_other_includes_it(void **state)
{
    rows known;
    tarn_table *table = table_with_rows(TARN_MODE_DEFAULT, &known);
    tarn_table *twin = open_table(&place), *stranger = open_table(&place), *writer = open_table(&place);
    bool changed;
    (void)state;
    add_column(table, "note");
    add_column(twin, "note");
    add_column(stranger, "remark");
    assert_ok(try_write(writer, 30, 3, NULL, &err));
    commit(twin, NULL);
    assert_ok(tarn_table_refresh(table, &changed, &err));
    assert_int_equal(table->schema.root.children[AMOUNT].typing, TARN_INFERRED);
    assert_fails(tarn_table_refresh(stranger, &changed, &err), TARN_CONFLICT, "changed the schema");
    assert_ok(tarn_table_refresh(writer, &changed, &err));
    assert_int_equal(writer->schema.root.child_count, 4);
    assert_ok(try_retype(table, AMOUNT, TARN_DOUBLE, &err));
    commit(table, NULL);
    assert_ok(tarn_table_refresh(writer, &changed, &err));
    assert_int_equal(writer->schema.root.children[AMOUNT].type.kind, TARN_DOUBLE);
    commit(writer, NULL);
    tarn_table_free(table);
    tarn_table_free(twin);
    tarn_table_free(stranger);
    tarn_table_free(writer);
}

static void the_loser_of_a_creation_joins_the_table(void **state)
{
    tarn_table *late = create_table(&place, "part", TARN_MODE_DEFAULT);
    tarn_table *unlike = create_table(&place, "", TARN_MODE_DEFAULT);
    rows known;
    bool changed = false;
    (void)state;
    assert_ok(try_write(late, 30, 5, NULL, &err));
    tarn_table_free(table_with_rows(TARN_COPY_ON_WRITE, &known));
    assert_fails(tarn_table_commit(late, "late", &(tarn_commit_report){0}, &err), TARN_CONFLICT,
                 "created the table");
    assert_ok(tarn_table_refresh(late, &changed, &err));
    assert_true(changed && late->exists);
    commit(late, "late");
    assert_int_equal(count_rows(late, TARN_VIEW_COMMITTED), 35);
    assert_string_equal(tarn_table_property(late, "write.merge.mode"), "copy-on-write");
    assert_fails(tarn_table_refresh(unlike, &changed, &err), TARN_CONFLICT, "another partitioning");
    tarn_table_free(late);
    tarn_table_free(unlike);
}

static void properties_are_checked(void **state)
{
    static const struct {
        const char *key, *value;
        tarn_status status;
    } cases[] = {
        {"owner", "anyone", TARN_OK},
        {"format-version", "2", TARN_OK},
        {"write.parquet.compression-codec", "SNAPPY", TARN_OK},
        {"write.metadata.metrics.column.id", "truncate(4)", TARN_OK},
        {"write.distribution-mode", "hash", TARN_OK},
        {"write.parquet.row-group-size-bytes", "134217728", TARN_OK},
        {"write.parquet.bloom-filter-enabled.column.id", "true", TARN_OK},
        {"format-version", "4", TARN_UNSUPPORTED},
        {"write.format.default", "orc", TARN_UNSUPPORTED},
        {"write.parquet.compression-codec", "brotli", TARN_UNSUPPORTED},
        {"encryption.key-id", "k", TARN_UNSUPPORTED},
        {"write.parquet.compression-level", "23", TARN_MISUSE},
        {"write.target-file-size-bytes", "1MB", TARN_MISUSE},
        {"write.metadata.metrics.default", "truncate(0)", TARN_MISUSE},
        {"write.delete.mode", "equality", TARN_MISUSE},
        {"tarn.state", "x", TARN_MISUSE},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_error err = {0};
        tarn_status rc = tarn_format_check_property(place.format, cases[i].key, cases[i].value, &err);
        if (rc != cases[i].status || (rc != TARN_OK && !strstr(err.message, cases[i].key)))
            fail_msg("%s=%s: %d, %s", cases[i].key, cases[i].value, rc, err.message);
    }
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)
    const struct CMUnitTest tests[] = {
        TEST(a_table_exists_from_its_first_commit),
        TEST(freeing_removes_what_was_only_staged),
        TEST(writes_share_files_up_to_the_target_size),
        TEST(more_partitions_than_open_files_lose_no_row),
        TEST(merge_on_read_writes_one_delete_file_for_each_partition),
        TEST(the_mode_stays_with_the_table),
        TEST(an_append_reads_no_manifest),
        TEST(a_retype_keeps_ids_typing_and_history),
        TEST(a_conflict_keeps_what_is_staged),
        TEST(a_schema_is_carried_over_only_if_the_other_includes_it),
        TEST(the_loser_of_a_creation_joins_the_table),
        TEST(properties_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
