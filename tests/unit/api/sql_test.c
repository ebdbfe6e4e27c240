/* Statements under failed allocations, and statements with their words mixed up. */
#include "support/no_sync.h"
#include "support/scratch.h"
#include "tarn/sql.h"

static const char *const queries[] = {
    "with x ( k , v ) as ( select id , s . b from t where id in ( 1 , 2 ) and d > '2020-01-01' ) select k , "
    "upper ( v ) || 1.50 * k , rank ( ) over ( partition by v order by k desc ) from x full join ( values "
    "( 1 ) , ( 5 ) ) y ( k ) using ( k ) order by 1 limit 9",
    "select count ( * ) , max ( s ) , avg ( id ) filter ( where l [ 0 ] like 'a%' ) from t where id % 2 = 1",
    "select d + interval 1 day , sum ( distinct id ) n , cast ( map ( 'a' , array ( max ( s ) ) ) as string "
    ") from t a where not exists ( select 1 from t where id = a . id + 2 ) group by d having n between 0 "
    "and ( select max ( id ) from t ) union select null , 1 , case 1 when 2 then 'x' end order by all",
    "update t set s . a = id , l = array ( ) where id > ( select min ( id ) + 7 from t )",
    "insert overwrite t partition ( id = 9 ) ( d ) select max ( d ) from t where false having false",
};

typedef struct session {
    tarn_options *options;
    tarn_sql *sql;
    char printed[4096];
    size_t size;
} session;

static bool keep_output(void *context, const void *data, size_t size)
{
    session *self = context;
    size = TARN_MIN(size, sizeof self->printed - 1 - self->size);
    memcpy(self->printed + self->size, data, size);
    self->printed[self->size += size] = '\0';
    return true;
}

static tarn_status run(session *self, const char *text, tarn_error *err)
{
    self->printed[self->size = 0] = '\0';
    return tarn_sql_run(self->sql, text, strlen(text), err);
}

static void session_open(session *self, const scratch *place)
{
    assert_ok(tarn_options_new("sql", &self->options, &err));
    assert_ok(tarn_options_set(self->options, "warehouse", place->folder, &err));
    assert_ok(tarn_sql_new(self->options, NULL, keep_output, self, &self->sql, &err));
    assert_ok(run(self,
                  "create or replace table t (id int, d date, s struct<a: int, b: string>, l array<string>) "
                  "partitioned by (id); insert into t values (1, '2020-01-02', struct(1, 'x'), array('ab')), "
                  "(3, null, null, null)",
                  &err));
}

static void session_close(session *self)
{
    tarn_sql_free(self->sql);
    tarn_options_free(self->options);
}

static size_t allocations_left;

static void *fail_once(void *block, size_t size)
{
    return allocations_left-- == 0 ? NULL : tarn_system_runtime.reallocate(block, size);
}

/* The last query commits, which the tables' own suite covers. */
static void any_allocation_may_fail(void **state)
{
    session self;
    char want[sizeof self.printed];
    tarn_runtime runtime = tarn_system_runtime;
    runtime.reallocate = fail_once;
    tarn_runtime_limit(1, tarn_memory_limit());
    session_open(&self, *state);
    for (size_t i = 0; i + 1 < TARN_COUNT(queries); i++) {
        assert_ok(run(&self, queries[i], &err));
        memcpy(want, self.printed, sizeof want);
        for (size_t allowed = 0, reached = true; reached; allowed++) {
            tarn_error err = {0};
            allocations_left = allowed;
            tarn_runtime_install(&runtime);
            tarn_status rc = run(&self, queries[i], &err);
            tarn_runtime_install(&tarn_system_runtime);
            reached = allocations_left > allowed;
            if (rc == TARN_OK)
                assert_text(queries[i], self.printed, want);
            else if (rc != TARN_NOMEM || !reached)
                fail_msg("query %zu, allocation %zu: %s", i, allowed, err.message);
        }
    }
    session_close(&self);
}

static size_t roll(uint64_t *dice, size_t sides)
{
    *dice = *dice * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*dice >> 33) % sides;
}

/* Puts some word of any query in the place of one word, or before it; or leaves that out. */
static void mix_up(uint64_t *dice, tarn_buf *out)
{
    const char *query = queries[roll(dice, TARN_COUNT(queries))],
               *donor = queries[roll(dice, TARN_COUNT(queries))];
    const char *at = query + roll(dice, strlen(query)), *word = donor + roll(dice, strlen(donor));
    size_t how = roll(dice, 4);
    at += strcspn(at, " ");
    word += strcspn(word, " ");
    tarn_buf_append(out, query, (size_t)(at - query));
    if (how > 0 && *word)
        tarn_buf_append(out, word, 1 + strcspn(word + 1, " "));
    tarn_buf_text(out, how == 1 || !*at ? at : at + 1 + strcspn(at + 1, " "));
}

static void a_mixed_up_statement_runs_or_is_refused_by_tarn(void **state)
{
    enum {
        ROUNDS = 2000
    };
    session self;
    uint64_t dice = 1;
    size_t ran = 0;
    session_open(&self, *state);
    for (size_t i = 0; i < ROUNDS; i++) {
        tarn_buf text = {0};
        tarn_error err = {0};
        mix_up(&dice, &text);
        tarn_status rc = run(&self, tarn_buf_string(&text), &err);
        ran += rc == TARN_OK;
        if (rc != TARN_OK && (err.status != rc || strstr(err.message, "SQLite")))
            fail_msg("%s: %s", tarn_buf_string(&text), err.message);
        tarn_buf_dispose(&text);
    }
    assert_in_range(ran, ROUNDS / 50, ROUNDS / 2);
    session_close(&self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(a_mixed_up_statement_runs_or_is_refused_by_tarn),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
