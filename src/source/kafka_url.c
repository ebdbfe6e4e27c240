#include "source/kafka_url.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/runtime.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._-" DIGITS
#define SHAPE "; write " TARN_KAFKA_SCHEME "host:port/topic"

/* Up to the next comma, or `end`. A regular expression has commas of its own, in {1,2}. */
static tarn_bytes next_item(const char *at, const char *end)
{
    const char *start = at;
    for (bool in_braces = false; at < end && (*at != ',' || in_braces); at++)
        in_braces = *start == '^' && (*at == '{' || (in_braces && *at != '}'));
    return tarn_bytes_over(start, (size_t)(at - start));
}

static tarn_status add_broker(tarn_bytes item, tarn_buf *brokers, tarn_error *err)
{
    const char *text = (const char *)item.data;
    size_t host = strspn(text, NAME_CHARACTERS);
    long port = 9092;

    if (text[0] == '[') {
        size_t inside = strspn(text + 1, NAME_CHARACTERS ":%");
        host = inside > 0 && text[1 + inside] == ']' ? inside + 2 : 0;
    }
    if (host < item.size) {
        bool is_number = text[host] == ':' && host + 1 + strspn(text + host + 1, DIGITS) == item.size;
        port = is_number ? strtol(text + host + 1, NULL, 10) : 0;
    }
    if (host == 0 || port < 1 || port > UINT16_MAX)
        return tarn_fail(err, TARN_MISUSE, "\"%.*s\" is not the address of a Kafka broker" SHAPE,
                         TARN_SHOW(item));
    tarn_buf_printf(brokers, "%s%.*s:%ld", brokers->size ? "," : "", (int)host, text, port);
    return tarn_buf_status(brokers, err);
}

static tarn_status parse_brokers(const char *at, const char *end, tarn_kafka_url *url, tarn_error *err)
{
    tarn_buf brokers = {0};
    tarn_status rc = TARN_OK;
    while (rc == TARN_OK && at <= end) {
        tarn_bytes item = next_item(at, end);
        rc = add_broker(item, &brokers, err);
        at += item.size + 1;
    }
    if (rc == TARN_OK)
        rc = tarn_allocated((url->brokers = tarn_copy_text(tarn_buf_bytes(&brokers))) != NULL, err);
    tarn_buf_dispose(&brokers);
    return rc;
}

static tarn_status compile(tarn_topic_pattern *pattern, tarn_error *err)
{
    const char *text = pattern->text;
    if (text[0] != '^') {
        pattern->syntax = strpbrk(text, "*?") ? TARN_TOPIC_GLOB : TARN_TOPIC_NAME;
        if (pattern->syntax == TARN_TOPIC_NAME && (!text[0] || text[strspn(text, NAME_CHARACTERS)]))
            return tarn_fail(err, TARN_MISUSE, "\"%s\" is not the name of a Kafka topic" SHAPE, text);
        return TARN_OK;
    }
    /* Java's users expect a digit, but regcomp would quietly take it for the letter. */
    if (strstr(text, "\\d"))
        return tarn_fail(err, TARN_MISUSE, "topic pattern %s: write [0-9] for \\d", text);
    int code = regcomp(&pattern->regex, text, REG_EXTENDED | REG_NOSUB);
    if (code != 0) {
        char cause[128];
        regerror(code, &pattern->regex, cause, sizeof cause);
        return tarn_fail(err, TARN_MISUSE, "topic pattern %s: %s", text, cause);
    }
    pattern->syntax = TARN_TOPIC_REGEX;
    return TARN_OK;
}

static tarn_status parse_topics(const char *at, const char *end, tarn_kafka_url *url, tarn_error *err)
{
    size_t most = 1;
    for (const char *comma = at; comma < end; comma++)
        most += *comma == ',';
    url->topics = tarn_alloc(most, sizeof *url->topics);
    if (!url->topics)
        return tarn_nomem(err);

    tarn_status rc = TARN_OK;
    while (rc == TARN_OK && at <= end) {
        tarn_bytes item = next_item(at, end);
        tarn_topic_pattern *pattern = &url->topics[url->topic_count++];
        pattern->text = tarn_copy_text(item);
        rc = pattern->text ? compile(pattern, err) : tarn_nomem(err);
        at += item.size + 1;
    }
    return rc;
}

tarn_status tarn_kafka_url_parse(const char *text, tarn_kafka_url *out, tarn_error *err)
{
    const char *hosts = text + strlen(TARN_KAFKA_SCHEME), *slash = strchr(hosts, '/');

    *out = (tarn_kafka_url){0};
    if (strchr(hosts, '@'))
        return tarn_fail(
            err, TARN_MISUSE,
            "a Kafka address takes no credentials; give -X sasl.username=... -X sasl.password=...");
    if (!slash || !slash[1])
        return tarn_fail(err, TARN_MISUSE, "%s names no topic" SHAPE, text);
    tarn_status rc = parse_brokers(hosts, slash, out, err);
    return rc == TARN_OK ? parse_topics(slash + 1, slash + strlen(slash), out, err) : rc;
}

void tarn_kafka_url_dispose(tarn_kafka_url *url)
{
    for (size_t i = 0; i < url->topic_count; i++) {
        if (url->topics[i].syntax == TARN_TOPIC_REGEX)
            regfree(&url->topics[i].regex);
        tarn_free(url->topics[i].text);
    }
    tarn_free(url->topics);
    tarn_free(url->brokers);
    *url = (tarn_kafka_url){0};
}

bool tarn_topic_pattern_matches(const tarn_topic_pattern *pattern, const char *topic)
{
    if (pattern->syntax == TARN_TOPIC_NAME)
        return strcmp(pattern->text, topic) == 0;
    if (strncmp(topic, "__", 2) == 0)
        return false;
    if (pattern->syntax == TARN_TOPIC_GLOB)
        return fnmatch(pattern->text, topic, 0) == 0;
    return regexec(&pattern->regex, topic, 0, NULL, 0) == 0;
}

bool tarn_kafka_url_takes(const tarn_kafka_url *url, const char *topic)
{
    for (size_t i = 0; i < url->topic_count; i++)
        if (tarn_topic_pattern_matches(&url->topics[i], topic))
            return true;
    return false;
}

uint64_t tarn_kafka_url_hash(const tarn_kafka_url *url)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < url->topic_count; i++)
        sum += tarn_hash(tarn_bytes_of(url->topics[i].text));
    return sum;
}
