/* The addresses and topics of a kafka:// source. Nothing here connects. */
#include "source/kafka_url.h"

#include "support/test.h"

static void urls_give_brokers_and_select_topics(void **state)
{
    static const char *const topics[] = {"logs", "logs.eu", "db.t1", "db.t22", "__consumer_offsets"};
    static const struct {
        const char *url, *brokers, *selected;
    } cases[] = {
        {"kafka://a:1/logs", "a:1", "logs "},
        {"kafka://a,b-2.example:65535/logs.eu,db.t1", "a:9092,b-2.example:65535", "logs.eu db.t1 "},
        {"kafka://[::1]:5,[::1]/db.t?", "[::1]:5,[::1]:9092", "db.t1 "},
        {"kafka://a/*", "a:9092", "logs logs.eu db.t1 db.t22 "},
        {"kafka://a/^db\\.t[0-9]{2,3}$,logs", "a:9092", "logs db.t22 "},
        {"kafka://a/__consumer_offsets", "a:9092", "__consumer_offsets "},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_kafka_url url;
        tarn_buf selected = {0};
        assert_ok(tarn_kafka_url_parse(cases[i].url, &url, &err));
        for (size_t t = 0; t < TARN_COUNT(topics); t++)
            for (size_t p = 0; p < url.topic_count; p++)
                if (tarn_topic_pattern_matches(&url.topics[p], topics[t]))
                    tarn_buf_printf(&selected, "%s ", topics[t]);
        assert_text(cases[i].url, url.brokers, cases[i].brokers);
        assert_text(cases[i].url, tarn_buf_string(&selected), cases[i].selected);
        tarn_buf_dispose(&selected);
        tarn_kafka_url_dispose(&url);
    }
}

static void malformed_urls_say_what_is_wrong(void **state)
{
    static const struct {
        const char *url, *cause;
    } cases[] = {
        {"kafka://a:1", "names no topic"},
        {"kafka://a:1/", "names no topic"},
        {"kafka:///logs", "is not the address"},
        {"kafka://a,/logs", "is not the address"},
        {"kafka://a:/logs", "is not the address"},
        {"kafka://a:65536/logs", "is not the address"},
        {"kafka://[::1/logs", "is not the address"},
        {"kafka://user:secret@a/logs", "takes no credentials"},
        {"kafka://a/logs,", "is not the name of a Kafka topic"},
        {"kafka://a/lo gs", "is not the name of a Kafka topic"},
        {"kafka://a/^(logs", "topic pattern ^(logs: "},
        {"kafka://a/^t\\d", "write [0-9]"},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_kafka_url url;
        assert_fails(tarn_kafka_url_parse(cases[i].url, &url, &err), TARN_MISUSE, cases[i].cause);
        tarn_kafka_url_dispose(&url);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_give_brokers_and_select_topics),
        cmocka_unit_test(malformed_urls_say_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
