/* What every storage backend must do. It runs on a local disk, or below the URI that is its argument:
 * tests/interop/test_remote.py gives it MinIO and HDFS. */
#include <stdatomic.h>
#include <stdio.h>

#include "base/runtime.h"
#include "storage/router.h"
#include "support/scratch.h"

typedef struct uri_text {
    char text[512];
} uri_text;

static uri_text at(const scratch *place, const char *name)
{
    uri_text uri;
    require(snprintf(uri.text, sizeof uri.text, "%s/%s", place->folder, name) < (int)sizeof uri.text);
    return uri;
}

static void assert_holds(const scratch *place, const char *name, const char *want)
{
    tarn_buf file = {0};
    assert_ok(tarn_storage_get(place->storage, at(place, name).text, &file, &err));
    assert_string_equal(tarn_buf_string(&file), want);
    tarn_buf_dispose(&file);
}

static tarn_status describe(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    if (entry->is_folder) {
        tarn_buf_printf(context, "%s/;", entry->name);
    } else {
        assert_true(llabs(entry->modified_ms - tarn_now_ms()) < 3600000);
        tarn_buf_printf(context, "%s=%zu;", entry->name, (size_t)entry->size);
    }
    return tarn_buf_status(context, err);
}

static void assert_lists(const scratch *place, const char *name, const char *want)
{
    tarn_buf entries = {0};
    assert_ok(tarn_storage_list(place->storage, at(place, name).text, describe, &entries, &err));
    assert_string_equal(tarn_buf_string(&entries), want);
    tarn_buf_dispose(&entries);
}

static void create_never_replaces(void **state)
{
    const scratch *place = *state;
    uri_text uri = at(place, "a/b/é %20+;=&");
    assert_ok(tarn_storage_create(place->storage, uri.text, tarn_bytes_of("first"), &err));
    assert_fails(tarn_storage_create(place->storage, uri.text, tarn_bytes_of("x"), &err), TARN_EXISTS, "%20");
    assert_holds(place, "a/b/é %20+;=&", "first");
    assert_lists(place, "a", "b/;");
    assert_lists(place, "a/b", "é %20+;=&=5;");
}

static void replace_makes_or_replaces(void **state)
{
    const scratch *place = *state;
    assert_ok(tarn_storage_replace(place->storage, at(place, "a/hint").text, tarn_bytes_of("100"), &err));
    assert_holds(place, "a/hint", "100");
    assert_ok(tarn_storage_replace(place->storage, at(place, "a/hint").text, (tarn_bytes){0}, &err));
    assert_holds(place, "a/hint", "");
    assert_lists(place, "a", "hint=0;");
}

static void missing_files_and_folders(void **state)
{
    const scratch *place = *state;
    uri_text uri = at(place, "gone");
    tarn_buf file = {0};
    tarn_reader *reader = NULL;
    assert_ok(tarn_storage_create(place->storage, uri.text, tarn_bytes_of("x"), &err));
    assert_ok(tarn_storage_remove(place->storage, uri.text, &err));
    assert_ok(tarn_storage_remove(place->storage, uri.text, &err));
    assert_fails(tarn_storage_get(place->storage, uri.text, &file, &err), TARN_NOT_FOUND, "gone");
    assert_fails(tarn_storage_open(place->storage, uri.text, &reader, &err), TARN_NOT_FOUND, "gone");
    assert_lists(place, "gone", "");
}

static void get_appends(void **state)
{
    const scratch *place = *state;
    tarn_buf file = {0};
    assert_ok(tarn_storage_create(place->storage, at(place, "f").text, tarn_bytes_of("ab"), &err));
    for (int i = 0; i < 2; i++)
        assert_ok(tarn_storage_get(place->storage, at(place, "f").text, &file, &err));
    assert_string_equal(tarn_buf_string(&file), "abab");
    tarn_buf_dispose(&file);
}

static void a_streamed_file_reads_back_by_range(void **state)
{
    const scratch *place = *state;
    const size_t part_size = 3 << 20;
    tarn_writer *writer = NULL;
    tarn_reader *reader = NULL;
    tarn_buf part = {0};
    char first[3] = "", second[3] = "";

    assert_ok(tarn_storage_begin(place->storage, at(place, "d %41+&/big").text, &writer, &err));
    for (int letter = 'a'; letter <= 'c'; letter++) {
        tarn_buf_clear(&part);
        require(tarn_buf_fill(&part, (uint8_t)letter, part_size));
        assert_ok(tarn_writer_write(writer, tarn_buf_bytes(&part), &err));
    }
    assert_ok(tarn_writer_finish(writer, &err));
    tarn_writer_close(writer);
    tarn_buf_dispose(&part);

    assert_ok(tarn_storage_open(place->storage, at(place, "d %41+&/big").text, &reader, &err));
    assert_int_equal(reader->size, 3 * part_size);
    const tarn_range ranges[] = {{2 * part_size - 1, 2, second}, {part_size - 1, 2, first}, {0, 0, NULL}};
    assert_ok(tarn_reader_read(reader, ranges, TARN_COUNT(ranges), &err));
    assert_string_equal(first, "ab");
    assert_string_equal(second, "bc");
    const tarn_range outside[] = {{reader->size - 1, 2, first}, {UINT64_MAX, 2, first}};
    for (size_t i = 0; i < TARN_COUNT(outside); i++)
        assert_fails(tarn_reader_read(reader, &outside[i], 1, &err), TARN_CORRUPT, "big");
    tarn_reader_close(reader);
}

static void an_unfinished_file_is_removed(void **state)
{
    const scratch *place = *state;
    tarn_writer *writer = NULL;
    assert_ok(tarn_storage_begin(place->storage, at(place, "d/half").text, &writer, &err));
    assert_ok(tarn_writer_write(writer, tarn_bytes_of("half"), &err));
    tarn_writer_close(writer);
    assert_lists(place, "d", "");
}

static tarn_status refuse(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    (void)context;
    return tarn_fail(err, TARN_INVALID, "refused %s", entry->name);
}

static void a_visitor_stops_a_listing(void **state)
{
    const scratch *place = *state;
    assert_ok(tarn_storage_create(place->storage, at(place, "f").text, tarn_bytes_of("x"), &err));
    assert_fails(tarn_storage_list(place->storage, place->folder, refuse, NULL, &err), TARN_INVALID,
                 "refused f");
}

typedef struct race {
    tarn_storage *storage;
    uri_text uri;
    atomic_size_t winners, winner;
} race;

static tarn_status compete(void *context, size_t index, tarn_error *err)
{
    race *run = context;
    char mark = (char)('a' + index);
    tarn_status rc = tarn_storage_create(run->storage, run->uri.text, tarn_bytes_over(&mark, 1), err);
    if (rc == TARN_OK) {
        run->winners++;
        run->winner = index;
    }
    return rc == TARN_EXISTS ? TARN_OK : rc;
}

static void one_of_many_creators_wins(void **state)
{
    const scratch *place = *state;
    tarn_runtime_limit(8, tarn_memory_limit());
    for (char name[] = "a/new/folders/v1"; name[0] <= 'e'; name[0]++) {
        race run = {.storage = place->storage, .uri = at(place, name)};
        assert_ok(tarn_parallel(8, compete, &run, &err));
        assert_int_equal(run.winners, 1);
        const char mark[] = {(char)('a' + run.winner), '\0'};
        assert_holds(place, name, mark);
    }
}

static void a_folder_is_removed_with_all_in_it(void **state)
{
    const scratch *place = *state;
    static const char *const names[] = {"top/a", "top/deep/er/b", "c", "kept"};
    for (size_t i = 0; i < TARN_COUNT(names); i++)
        assert_ok(tarn_storage_create(place->storage, at(place, names[i]).text, tarn_bytes_of("x"), &err));
    for (int time = 0; time < 2; time++) {
        assert_ok(tarn_storage_remove_folder(place->storage, at(place, "top").text, &err));
        assert_ok(tarn_storage_remove_durably(place->storage, at(place, "c").text, &err));
    }
    assert_lists(place, "", "kept=1;");
}

static void a_lock_has_one_holder_at_a_time(void **state)
{
    const scratch *place = *state;
    tarn_lock *first = NULL, *second = NULL;
    assert_ok(tarn_storage_lock(place->storage, at(place, "new/lock").text, &first, &err));
    assert_int_equal(tarn_storage_lock(place->storage, at(place, "new/lock").text, &second, &(tarn_error){0}),
                     TARN_EXISTS);
    tarn_lock_release(first);
    assert_ok(tarn_storage_lock(place->storage, at(place, "new/lock").text, &second, &err));
    tarn_lock_release(second);
}

static void many_files_are_listed_and_removed(void **state)
{
    const scratch *place = *state;
    enum {
        COUNT = 25 /* More than a page of the HDFS that the tests start. */
    };
    uri_text names[COUNT];
    const char *uris[COUNT];
    tarn_buf entries = {0};
    for (size_t i = 0; i < COUNT; i++) {
        char name[32];
        snprintf(name, sizeof name, "d/a +&%%%02zu", 30 + i);
        names[i] = at(place, name);
        assert_ok(tarn_storage_create(place->storage, uris[i] = names[i].text, tarn_bytes_of("x"), &err));
    }
    assert_ok(tarn_storage_list(place->storage, at(place, "d").text, describe, &entries, &err));
    assert_int_equal(entries.size, COUNT * strlen("a +&%30=1;"));
    tarn_buf_dispose(&entries);
    for (int time = 0; time < 2; time++)
        assert_ok(tarn_storage_remove_all(place->storage, uris + 1, COUNT - 1, &err));
    assert_lists(place, "d", "a +&%30=1;");
}

static void an_empty_folder_stays_until_it_is_removed(void **state)
{
    const scratch *place = *state;
    for (int time = 0; time < 2; time++)
        assert_ok(tarn_storage_make_folder(place->storage, at(place, "d").text, &err));
    assert_lists(place, "", "d/;");
    assert_lists(place, "d", "");
    assert_ok(tarn_storage_remove_durably(place->storage, at(place, "d").text, &err));
    assert_lists(place, "", "");
}

static void a_copy_outlives_its_original(void **state)
{
    const scratch *place = *state;
    assert_ok(tarn_storage_create(place->storage, at(place, "a").text, tarn_bytes_of("text"), &err));
    assert_ok(tarn_storage_copy(place->storage, at(place, "a").text, at(place, "d/b").text, &err));
    assert_false(tarn_storage_is_same(place->storage, at(place, "a").text, at(place, "d/b").text));
    assert_ok(tarn_storage_remove(place->storage, at(place, "a").text, &err));
    assert_holds(place, "d/b", "text");
}

static void a_holder_publishes(void **state)
{
    const scratch *place = *state;
    tarn_lock *lock = NULL;
    assert_ok(tarn_storage_lock(place->storage, at(place, "lock").text, &lock, &err));
    for (char name[] = "1"; name[0] <= '2'; name[0]++) {
        assert_ok(
            tarn_lock_publish(lock, place->storage, "", at(place, name).text, tarn_bytes_of(name), &err));
        assert_ok(tarn_lock_check(lock, &err));
        assert_holds(place, name, name);
    }
    tarn_lock_release(lock);
}

static const char *remote_root;

static int remote_setup(void **state)
{
    char uuid[TARN_UUID_TEXT_SIZE];
    scratch *place = tarn_alloc(1, sizeof *place);
    tarn_random_uuid(uuid);
    require(place && (place->folder = tarn_sprintf("%s/%s", remote_root, uuid)));
    assert_ok(tarn_storage_router_new(&place->storage, &err));
    *state = place;
    return 0;
}

static int remote_teardown(void **state)
{
    scratch *place = *state;
    assert_ok(tarn_storage_remove_folder(place->storage, place->folder, &err));
    assert_lists(place, "", "");
    tarn_storage_free(place->storage);
    tarn_free(place->folder);
    tarn_free(place);
    return 0;
}

int main(int argc, char **argv)
{
    struct CMUnitTest tests[] = {
        cmocka_unit_test(create_never_replaces),
        cmocka_unit_test(replace_makes_or_replaces),
        cmocka_unit_test(missing_files_and_folders),
        cmocka_unit_test(get_appends),
        cmocka_unit_test(a_streamed_file_reads_back_by_range),
        cmocka_unit_test(an_unfinished_file_is_removed),
        cmocka_unit_test(a_visitor_stops_a_listing),
        cmocka_unit_test(one_of_many_creators_wins),
        cmocka_unit_test(a_folder_is_removed_with_all_in_it),
        cmocka_unit_test(a_lock_has_one_holder_at_a_time),
        cmocka_unit_test(many_files_are_listed_and_removed),
        cmocka_unit_test(an_empty_folder_stays_until_it_is_removed),
        cmocka_unit_test(a_copy_outlives_its_original),
        cmocka_unit_test(a_holder_publishes),
    };
    remote_root = argc > 1 ? argv[1] : NULL;
    tarn_runtime_limit(0, 64 << 20); /* So that a few megabytes are written in parts. */
    for (size_t i = 0; i < TARN_COUNT(tests); i++) {
        tests[i].setup_func = remote_root ? remote_setup : scratch_setup;
        tests[i].teardown_func = remote_root ? remote_teardown : scratch_teardown;
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
