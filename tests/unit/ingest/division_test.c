#include "ingest/division.h"

#include "support/test.h"

enum {
    MOST = 100
};

static void divide(size_t topic_count, size_t copy_count, size_t owners[MOST])
{
    uint64_t numbers[MOST];
    for (size_t i = 0; i < MOST; i++)
        numbers[i] = 1000 + i;
    assert_true(tarn_divide(numbers, topic_count, numbers, copy_count, owners));
}

static void no_copy_gets_more_than_its_part_and_the_youngest_stand_by(void **state)
{
    (void)state;
    for (size_t topics = 1; topics <= 40; topics++) {
        for (size_t copies = 1; copies <= 12; copies++) {
            size_t owners[MOST], loads[MOST] = {0};
            divide(topics, copies, owners);
            for (size_t i = 0; i < topics; i++) {
                assert_in_range(owners[i], 0, TARN_MIN(topics, copies) - 1);
                assert_in_range(++loads[owners[i]], 1, (topics + copies - 1) / copies);
            }
        }
    }
}

static size_t count_moves(size_t topics_before, size_t copies_before, size_t topics, size_t copies)
{
    size_t before[MOST], after[MOST], moves = 0;
    divide(topics_before, copies_before, before);
    divide(topics, copies, after);
    for (size_t i = 0; i < topics_before; i++)
        moves += before[i] != after[i];
    return moves;
}

static void a_change_moves_few_topics(void **state)
{
    (void)state;
    assert_int_equal(count_moves(3, 3, 3, 4), 0);
    assert_in_range(count_moves(MOST, 4, MOST, 5), MOST / 5, MOST / 3);
    assert_in_range(count_moves(80, 4, 81, 4), 0, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_copy_gets_more_than_its_part_and_the_youngest_stand_by),
        cmocka_unit_test(a_change_moves_few_topics),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
