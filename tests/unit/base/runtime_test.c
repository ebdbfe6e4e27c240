/* Allocation and the containers built on it, and parallel tasks. */
#include "base/runtime.h"

#include <stdatomic.h>

#include "base/map.h"
#include "base/strings.h"
#include "support/test.h"

enum {
    TASKS = 40
};

static size_t allocations_left;

static void *reallocate_or_fail(void *block, size_t size)
{
    if (allocations_left == 0)
        return NULL;
    allocations_left--;
    return tarn_system_runtime.reallocate(block, size);
}

static void sizes_that_overflow_are_refused(void **state)
{
    tarn_arena arena = {0};
    uint64_t *items = NULL;
    size_t capacity = 0;
    (void)state;
    assert_null(tarn_alloc(SIZE_MAX / 2 + 2, 2));
    assert_null(tarn_arena_alloc(&arena, SIZE_MAX / 2 + 2, 2));
    assert_null(tarn_arena_alloc(&arena, SIZE_MAX, 1));
    assert_false(TARN_RESERVE(items, capacity, SIZE_MAX / 8 + 2));
    assert_int_equal(capacity, 0);
}

static void arena_items_are_zeroed_aligned_and_apart(void **state)
{
    static const size_t sizes[] = {1, 0, 17, 1000, 3, 1 << 20, 5};
    uint8_t *items[TARN_COUNT(sizes)];
    tarn_arena arena = {0};
    size_t before = tarn_memory_used();
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(sizes); i++) {
        items[i] = tarn_arena_alloc(&arena, sizes[i], 1);
        require(items[i] && (uintptr_t)items[i] % _Alignof(max_align_t) == 0);
        for (size_t at = 0; at < sizes[i]; at++)
            items[i][at] += (uint8_t)i;
    }
    for (size_t i = 0; i < TARN_COUNT(sizes); i++)
        for (size_t at = 0; at < sizes[i]; at++)
            require(items[i][at] == i);
    assert_true(tarn_memory_used() > before + (1 << 20));
    tarn_arena_dispose(&arena);
    assert_int_equal(tarn_memory_used(), before);
}

static void a_map_adds_replaces_and_takes_the_empty_key(void **state)
{
    tarn_map map = {0};
    size_t got = 7;
    (void)state;
    assert_false(tarn_map_get(&map, (tarn_bytes){0}, &got));
    assert_true(tarn_map_put(&map, (tarn_bytes){0}, 1) && tarn_map_put(&map, tarn_bytes_of(""), 2));
    assert_false(tarn_map_get(&map, tarn_bytes_over("", 1), &got));
    assert_int_equal(got, 7);
    assert_true(tarn_map_get(&map, (tarn_bytes){0}, &got));
    assert_int_equal(got, 2);
    assert_int_equal(map.count, 1);
    tarn_map_dispose(&map);
}

static void containers_keep_what_they_had_when_any_allocation_fails(void **state)
{
    tarn_runtime failing = tarn_system_runtime;
    size_t before = tarn_memory_used(), added = 0;
    (void)state;
    failing.reallocate = reallocate_or_fail;
    for (size_t allowed = 0; added < 200; allowed++) {
        tarn_map map = {0};
        tarn_strings list = {0};
        allocations_left = allowed;
        tarn_runtime_install(&failing);
        for (added = 0; added < 200; added++)
            if (!tarn_strings_add(&list, tarn_bytes_of("item")) ||
                !tarn_map_put(&map, tarn_bytes_over(&added, sizeof added), added))
                break;
        tarn_runtime_install(&tarn_system_runtime);
        assert_int_equal(map.count, added);
        for (size_t key = 0, got = 0; key < added; key++)
            require(tarn_map_get(&map, tarn_bytes_over(&key, sizeof key), &got) && got == key &&
                    strcmp(list.items[key], "item") == 0);
        tarn_map_dispose(&map);
        tarn_strings_dispose(&list);
        assert_int_equal(tarn_memory_used(), before);
    }
}

static tarn_status count_call(void *context, size_t index, tarn_error *err)
{
    (void)err;
    ((atomic_int *)context)[index]++;
    return TARN_OK;
}

static tarn_status start_more(void *context, size_t index, tarn_error *err)
{
    return tarn_parallel(TASKS, count_call, (atomic_int *)context + index * TASKS, err);
}

static tarn_status fail_from_ten(void *context, size_t index, tarn_error *err)
{
    (void)context;
    if (index == 10)
        tarn_sleep_ms(2); /* Lets a later one fail first. */
    return index < 10 ? TARN_OK : tarn_fail(err, TARN_IO, "task %zu.", index);
}

static void nested_tasks_run_once_and_the_lowest_failure_wins(void **state)
{
    static const size_t thread_counts[] = {1, 8, 2};
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(thread_counts); i++) {
        atomic_int calls[TASKS * TASKS] = {0};
        tarn_runtime_limit(thread_counts[i], tarn_memory_limit());
        assert_ok(tarn_parallel(TASKS, start_more, calls, &err));
        for (size_t task = 0; task < TARN_COUNT(calls); task++)
            assert_int_equal(calls[task], 1);
        assert_ok(tarn_parallel(0, fail_from_ten, NULL, &err));
        assert_fails(tarn_parallel(TASKS, fail_from_ten, NULL, &err), TARN_IO, "task 10.");
    }
}

static void all_ones(void *out, size_t size)
{
    memset(out, 0xFF, size);
}

static void a_random_uuid_has_its_version_and_variant(void **state)
{
    tarn_runtime fixed = tarn_system_runtime;
    char text[TARN_UUID_TEXT_SIZE];
    (void)state;
    fixed.random = all_ones;
    tarn_runtime_install(&fixed);
    tarn_random_uuid(text);
    tarn_runtime_install(&tarn_system_runtime);
    assert_string_equal(text, "ffffffff-ffff-4fff-bfff-ffffffffffff");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_that_overflow_are_refused),
        cmocka_unit_test(arena_items_are_zeroed_aligned_and_apart),
        cmocka_unit_test(a_map_adds_replaces_and_takes_the_empty_key),
        cmocka_unit_test(containers_keep_what_they_had_when_any_allocation_fails),
        cmocka_unit_test(nested_tasks_run_once_and_the_lowest_failure_wins),
        cmocka_unit_test(a_random_uuid_has_its_version_and_variant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
