#include <jansson.h>

#include "base/runtime.h"
#include "monitor/page.h"
#include "support/test.h"

enum {
    DUE_MS = 60 * 1000,
    DAY_MS = 24 * 60 * 60 * 1000,
};

static int set_up(void **state)
{
    tarn_board *board = tarn_alloc(1, sizeof *board);
    require(board);
    tarn_board_init(board, 0);
    *state = board;
    return 0;
}

static int tear_down(void **state)
{
    tarn_board_dispose(*state);
    tarn_free(*state);
    return 0;
}

static void pulse(tarn_board *board, tarn_stage stage, int64_t waiting, tarn_progress totals, int64_t now_ms)
{
    tarn_board_pulse(board, &(tarn_pulse){stage, &(tarn_router){0}, &totals, waiting, now_ms + DUE_MS},
                     now_ms);
}

static void idling_is_no_stall_but_silence_is(void **state)
{
    tarn_board *board = *state;
    assert_string_equal(tarn_board_state(board, 1), "starting");
    assert_false(tarn_board_is_ready(board, 1));
    pulse(board, TARN_STAGE_READING, 0, (tarn_progress){0}, DAY_MS);
    assert_int_equal(tarn_board_overdue_ms(board, DAY_MS), 0);
    assert_true(tarn_board_is_ready(board, DAY_MS));
    assert_string_equal(tarn_board_state(board, DAY_MS + TARN_STALL_MS + 1), "stalled");
    pulse(board, TARN_STAGE_STOPPING, 0, (tarn_progress){0}, DAY_MS);
    assert_string_equal(tarn_board_state(board, DAY_MS), "stopping");
}

static void a_commit_that_hangs_is_late_from_when_it_began(void **state)
{
    tarn_board *board = *state;
    const int64_t later_ms = 1000 + TARN_STALL_MS + 1;
    tarn_table_tally *table = tarn_board_table(board, "db.t");
    require(table);
    pulse(board, TARN_STAGE_READING, 5, (tarn_progress){0}, 0);
    assert_int_equal(tarn_board_overdue_ms(board, DUE_MS), 0);
    pulse(board, TARN_STAGE_COMMITTING, 5, (tarn_progress){0}, 1000);
    assert_int_equal(tarn_board_overdue_ms(board, later_ms), TARN_STALL_MS + 1);
    assert_false(tarn_board_is_ready(board, later_ms));
    assert_string_equal(tarn_board_table_health(board, table, later_ms), "healthy");
    table->has_changes = true;
    assert_string_equal(tarn_board_table_health(board, table, later_ms), "stalled");

    pulse(board, TARN_STAGE_COMMITTED, 0, (tarn_progress){0}, later_ms);
    assert_true(tarn_board_is_ready(board, later_ms));
    assert_int_equal(board->rounds_ms, TARN_STALL_MS + 1);
    assert_int_equal(board->rounds_within[TARN_COMMIT_BUCKETS - 1], 0);
}

static void the_fence_neither_forgives_a_commit_nor_lowers_a_count(void **state)
{
    tarn_board *board = *state;
    pulse(board, TARN_STAGE_READING, 9, (tarn_progress){0}, 0);
    tarn_board_progress(board, &(tarn_progress){.changes = 7, .rejected = 2}, 0);
    pulse(board, TARN_STAGE_STARTING, 9, (tarn_progress){0}, DUE_MS);
    pulse(board, TARN_STAGE_READING, 3, (tarn_progress){0}, DUE_MS + 10);
    tarn_board_progress(board, &(tarn_progress){.changes = 2, .rejected = 1}, DUE_MS + 10);
    assert_int_equal(board->totals.changes, 9);
    assert_int_equal(board->totals.rejected, 3);
    assert_int_equal(tarn_board_overdue_ms(board, DUE_MS + 10), 10);

    /* The other writer has taken it all. */
    pulse(board, TARN_STAGE_STARTING, 3, (tarn_progress){0}, DUE_MS + 20);
    pulse(board, TARN_STAGE_READING, 0, (tarn_progress){0}, DUE_MS + 30);
    assert_int_equal(tarn_board_overdue_ms(board, DAY_MS), 0);
    assert_int_equal(board->restarts, 2);
}

static void a_long_run_shows_its_last_hour_and_hides_no_spike(void **state)
{
    tarn_board *board = *state;
    const int64_t spike_ms = DAY_MS - 100500;
    int spikes = 0;
    tarn_buf text = {0};
    for (int64_t now_ms = 0; now_ms <= DAY_MS; now_ms += 500)
        tarn_board_progress(board, &(tarn_progress){.messages = now_ms, .lag = now_ms == spike_ms ? 99 : 7},
                            now_ms);
    tarn_page_write_json(board, DAY_MS, &text);
    json_t *status = json_loads(tarn_buf_string(&text), 0, NULL),
           *history = json_object_get(status, "history");
    assert_in_range(json_array_size(history), 200, 241);
    for (size_t i = 0; i < json_array_size(history); i++) {
        json_int_t age_ms = 0, messages = 0, lag = 0;
        assert_int_equal(json_unpack(json_array_get(history, i), "[III]", &age_ms, &messages, &lag), 0);
        assert_in_range(age_ms, i == 0 ? 3500 * 1000 : 0, 3600 * 1000);
        assert_int_equal(messages, DAY_MS - age_ms);
        assert_true(lag == 7 || lag == 99);
        spikes += lag == 99;
    }
    assert_int_equal(spikes, 1);
    json_decref(status);
    tarn_buf_dispose(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(idling_is_no_stall_but_silence_is, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_commit_that_hangs_is_late_from_when_it_began, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_fence_neither_forgives_a_commit_nor_lowers_a_count, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_long_run_shows_its_last_hour_and_hides_no_spike, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
