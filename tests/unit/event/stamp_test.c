#include "event/stamp.h"

#include "base/runtime.h"
#include "support/test.h"

/* Messages have single quotes for double ones. */
static const struct {
    const char *name;
    tarn_dialect dialect;
    tarn_role role;
    const char *message;
    int64_t time_ms;
    uint64_t position, transaction;
} cases[] = {
    {"columns named as Canal's members", TARN_CANAL, TARN_ROLE_ROW,
     "{'data':[{'es':'5','isDdl':'true','v':'\\'es\\':6'}],'es':7000,'isDdl':false,'sqlType':{'es':4}}",
     .time_ms = 7000},
    {"TiCDC's order, with spaces", TARN_CANAL, TARN_ROLE_STATEMENT,
     "{'isDdl' : true, 'es' : 7000, '_tidb': {'commitTs': 429918007904436226}}", 7000,
     .position = 429918007904436226},
    {"Flink's row with a column named es", TARN_CANAL, TARN_ROLE_NONE, "{'data':[{'es':5}],'type':'INSERT'}",
     .time_ms = 0},
    {"Maxwell's seconds", TARN_MAXWELL, TARN_ROLE_ROW,
     "{'type':'insert','ts':1700000000,'position':'log.000002:9','data':{'type':'table-alter','ts':1}}",
     1700000000000, .position = (2ULL << 36) + 9},
    {"Maxwell's DDL", TARN_MAXWELL, TARN_ROLE_STATEMENT,
     "{'type':'table-alter','def':{'columns':[{'type':'int','name':'ts'}]},'ts':1700000000000}",
     .time_ms = 1700000000000},
    {"columns named as Debezium's members", TARN_DEBEZIUM, TARN_ROLE_ROW,
     "{'after':{'op':'t','ts_ms':1,'source':{'ts_ms':2},'transaction':{'id':'3:4'}},'source':{'ts_ms':7000,'"
     "file':'b.1.000002','pos':9},'transaction':null,'op':'c','ts_ms':8000}",
     7000, .position = (2ULL << 36) + 9},
    {"a truncate in a transaction", TARN_DEBEZIUM, TARN_ROLE_STATEMENT,
     "{'source':{'ts_ms':7000,'lsn':99},'op':'t','ts_ms':8000,'transaction':{'id':'571:99'}}", 7000, 99, 571},
    {"members in another order", TARN_DEBEZIUM, TARN_ROLE_ROW,
     "{'op':'c','source':{'ts_ms':7000},'after':{'id':1},'transaction':{'id':'571:99'}}", 7000, 0, 571},
    {"a source with no time", TARN_DEBEZIUM, TARN_ROLE_STATEMENT,
     "{'source':{'db':'d'},'op':'t','ts_ms':8000}", .time_ms = 0},
    {"a schema change", TARN_DEBEZIUM, TARN_ROLE_STATEMENT,
     "{'source':{'ts_ms':7000},'ts_ms':8000,'ddl':'x'}", .time_ms = 7000},
    {"a marker", TARN_DEBEZIUM, TARN_ROLE_END, "{'status':'END','id':'571:100','event_count':2,'ts_ms':7000}",
     7000, 0, 571},
    {"a flattened row", TARN_DEBEZIUM, TARN_ROLE_NONE, "{'id':'1','status':'BEGIN','source':{'ts_ms':1}}",
     .time_ms = 0},
    {"a heartbeat", TARN_DEBEZIUM, TARN_ROLE_NONE, "{'ts_ms':8000}", .time_ms = 0},
};

/* Each beginning of a message is read too, from a copy of just that size, for a sanitizer to watch. */
static void finds_time_position_and_transaction(void **state)
{
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_stamp got = {0};
        uint64_t position = 0;
        for (size_t size = 0; size <= strlen(cases[i].message); size++) {
            uint8_t *copy = tarn_alloc(size, 1);
            require(copy);
            for (size_t at = 0; at < size; at++)
                copy[at] = cases[i].message[at] == '\'' ? '"' : (uint8_t)cases[i].message[at];
            got = tarn_stamp_of(cases[i].dialect, tarn_bytes_over(copy, size));
            position = tarn_log_position_of(cases[i].dialect, tarn_bytes_over(copy, size));
            tarn_free(copy);
        }
        if (got.role != cases[i].role || got.time_ms != cases[i].time_ms || position != cases[i].position ||
            got.transaction != cases[i].transaction)
            fail_msg("%s: role %d, time %lld", cases[i].name, (int)got.role, (long long)got.time_ms);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(finds_time_position_and_transaction)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
