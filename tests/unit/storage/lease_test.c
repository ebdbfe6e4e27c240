/* A lease needs nothing but files, so a local folder serves, where a test can make one older. */
#include "storage/lease.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/scratch.h"

static int enter(void **state)
{
    return scratch_setup(state) || chdir(((scratch *)*state)->folder);
}

static tarn_status take(const scratch *place, tarn_lock **out)
{
    return tarn_lease_take(place->storage, "lock", out, &(tarn_error){0});
}

static void put(const scratch *place, const char *name)
{
    assert_ok(tarn_storage_create(place->storage, name, tarn_bytes_of(""), &err));
}

static void silence(const char *record)
{
    const struct timespec then = {.tv_sec = (tarn_now_ms() - 2 * (int64_t)TARN_LEASE_MS) / 1000};
    require(utimensat(AT_FDCWD, record, (struct timespec[]){then, then}, 0) == 0);
}

static void a_holder_that_was_replaced_publishes_nothing(void **state)
{
    const scratch *place = *state;
    tarn_lock *paused = NULL, *next = NULL;
    assert_int_equal(take(place, &paused), TARN_OK);
    assert_int_equal(take(place, &next), TARN_EXISTS);
    silence("lock.lease/1");
    for (int turn = 0; turn < 3; turn++) { /* Until the number that it would create is free again. */
        tarn_lock_release(next);
        assert_int_equal(take(place, &next), TARN_OK);
    }
    assert_fails(tarn_lock_publish(paused, place->storage, "guard", "commit", tarn_bytes_of("x"), &err),
                 TARN_CONFLICT, "taken over");
    assert_fails(tarn_lock_check(paused, &err), TARN_CONFLICT, "taken over");
    assert_int_not_equal(access("commit", F_OK), 0);
    tarn_lock_release(paused);
    assert_ok(tarn_lock_check(next, &err));
    assert_int_equal(take(place, &paused), TARN_EXISTS);
    tarn_lock_release(next);
}

static void a_successor_settles_what_was_being_published(void **state)
{
    static const struct {
        const char *name;
        bool has_guard, is_copy, lands;
    } cases[] = {
        {"pending", true, false, true}, {"rolled back", false, false, false}, {"copied", true, true, false}};
    const scratch *place = *state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_lock *lock = NULL;
        tarn_buf file = {0};
        require(chdir(place->folder) == 0 && mkdir(cases[i].name, 0777) == 0 && chdir(cases[i].name) == 0);
        put(place, "folder"); /* So that no file can be made in it. */
        if (cases[i].has_guard)
            put(place, "guard");
        assert_int_equal(take(place, &lock), TARN_OK);
        assert_fails(tarn_lock_publish(lock, place->storage, "guard", "folder/commit",
                                       tarn_bytes_over("a\n\0b", 4), &err),
                     TARN_COMMIT_UNKNOWN, "folder");
        tarn_lock_release(lock);
        require(unlink("folder") == 0);
        silence("lock.lease/2");
        require(!cases[i].is_copy || rename("lock.lease", "copy.lease") == 0);
        assert_ok(tarn_lease_take(place->storage, cases[i].is_copy ? "copy" : "lock", &lock, &err));
        tarn_status rc = tarn_storage_get(place->storage, "folder/commit", &file, &(tarn_error){0});
        if (cases[i].lands ? !tarn_bytes_equal(tarn_buf_bytes(&file), tarn_bytes_over("a\n\0b", 4))
                           : rc != TARN_NOT_FOUND)
            fail_msg("%s: status %d, %zu bytes", cases[i].name, rc, file.size);
        tarn_buf_dispose(&file);
        tarn_lock_release(lock);
    }
}

static void a_process_that_has_ended_is_not_waited_for(void **state)
{
    const scratch *place = *state;
    tarn_lock *lock = NULL;
    int status = 0;
    pid_t child = fork();
    if (child == 0)
        _exit((int)take(place, &lock));
    require(waitpid(child, &status, 0) == child && status == 0);
    assert_int_equal(take(place, &lock), TARN_OK);
    tarn_lock_release(lock);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_process_that_has_ended_is_not_waited_for, enter, scratch_teardown),
        cmocka_unit_test_setup_teardown(a_holder_that_was_replaced_publishes_nothing, enter,
                                        scratch_teardown),
        cmocka_unit_test_setup_teardown(a_successor_settles_what_was_being_published, enter,
                                        scratch_teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
