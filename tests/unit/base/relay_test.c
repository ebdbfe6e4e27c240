/* The order of a relay's second step, and its failures. */
#include "base/relay.h"

#include <stdatomic.h>

#include "support/test.h"

enum {
    COUNT = 2000,
    THREADS = 4,
    NEVER = COUNT,
};

typedef struct record {
    size_t failing_prepare, failing_finish;
    atomic_bool is_busy[THREADS], is_wrong;
    bool is_prepared[COUNT];
    size_t finished;
} record;

static tarn_status prepare(void *context, size_t thread, size_t index, tarn_error *err)
{
    record *self = context;
    if (thread >= THREADS || atomic_exchange(&self->is_busy[thread], true) || self->is_prepared[index])
        self->is_wrong = true;
    if (index % 500 == 0)
        tarn_sleep_ms(2); /* So that later ones overtake it. */
    self->is_prepared[index] = true;
    self->is_busy[thread] = false;
    return index == self->failing_prepare ? tarn_fail(err, TARN_IO, "prepare") : TARN_OK;
}

static tarn_status finish(void *context, size_t index, tarn_error *err)
{
    record *self = context;
    if (index != self->finished++ || !self->is_prepared[index])
        self->is_wrong = true;
    return index == self->failing_finish ? tarn_fail(err, TARN_INVALID, "finish") : TARN_OK;
}

static void the_second_step_keeps_the_order_and_stops_at_a_failure(void **state)
{
    static const struct {
        const char *name;
        size_t failing_prepare, failing_finish, finished;
        tarn_status status;
    } cases[] = {
        {"none fails", NEVER, NEVER, COUNT, TARN_OK},
        {"a first step fails", 1000, NEVER, 1000, TARN_IO},
        {"a second step fails", NEVER, 1000, 1001, TARN_INVALID},
    };
    (void)state;
    tarn_runtime_limit(THREADS, tarn_memory_limit());
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        record seen = {.failing_prepare = cases[i].failing_prepare,
                       .failing_finish = cases[i].failing_finish};
        tarn_error err;
        tarn_status rc = tarn_relay_run((tarn_relay){prepare, finish, &seen}, THREADS, COUNT, &err);
        if (rc != cases[i].status || seen.finished != cases[i].finished || seen.is_wrong)
            fail_msg("%s: status %d after %zu", cases[i].name, rc, seen.finished);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_second_step_keeps_the_order_and_stops_at_a_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
