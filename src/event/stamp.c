/* One thread stamps all messages, so members are searched for rather than parsed. A string cannot hold a name
 * in bare quotes, but a row can have a column of that name. So each search starts at the end of the message
 * where the producer puts that member, and passes values of another shape. */
#include "event/stamp.h"

#include "base/hash.h"
#include "event/placeholder.h"

enum {
    TIME_DIGITS = 10, /* A smaller number is no time since 2001, in seconds or in milliseconds. */
    BLOCK_BYTES = 16,
};

typedef uint8_t block __attribute__((vector_size(BLOCK_BYTES)));

/* A bit for each byte of the block at which `quoted` may start, by its outer letters and closing quote. */
TARN_INLINE uint32_t starts_in(const uint8_t *at, const char *quoted, size_t size)
{
    block firsts, lasts, quotes;
    uint64_t halves[2];
    memcpy(&firsts, at + 1, sizeof firsts);
    memcpy(&lasts, at + size - 2, sizeof lasts);
    memcpy(&quotes, at + size - 1, sizeof quotes);
    block all =
        (block)((firsts == (uint8_t)quoted[1]) & (lasts == (uint8_t)quoted[size - 2]) & (quotes == '"'));
    memcpy(halves, &all, sizeof halves);
    if (TARN_LIKELY((halves[0] | halves[1]) == 0))
        return 0;
    const uint64_t bits = 0x8040201008040201, sum = 0x0101010101010101;
    return (uint32_t)((halves[0] & bits) * sum >> 56 | (halves[1] & bits) * sum >> 56 << 8);
}

/* The same for the `count` bytes from `from`, of `starts` that have room for the name after them. */
TARN_INLINE uint32_t starts_among(tarn_bytes text, size_t starts, size_t from, size_t count,
                                  const char *quoted)
{
    if (TARN_LIKELY(count >= BLOCK_BYTES))
        return starts_in(text.data + from, quoted, strlen(quoted));
    uint32_t all = (1U << count) - 1;
    if (starts < BLOCK_BYTES)
        return all;
    size_t block_from = TARN_MIN(from, starts - BLOCK_BYTES);
    return starts_in(text.data + block_from, quoted, strlen(quoted)) >> (from - block_from) & all;
}

/* Whether the member's name is at `at`, with a value that starts with `lead`: '0' for a number, and 0 for
 * any. If so `out` stands at the value. */
TARN_INLINE bool member_is_at(tarn_bytes text, size_t at, const char *quoted, int lead, tarn_json *out)
{
    if (memcmp(text.data + at, quoted, strlen(quoted)) != 0)
        return false;
    *out = tarn_json_over(tarn_bytes_after(text, at + strlen(quoted)));
    if (!tarn_json_take(out, ':'))
        return false;
    int first = tarn_json_peek(out);
    return lead == 0 || first == lead || (lead == '0' && first > '0' && first <= '9');
}

TARN_INLINE bool find_first(tarn_bytes text, const char *quoted, int lead, tarn_json *out)
{
    size_t size = strlen(quoted), starts = text.size < size ? 0 : text.size - size + 1;
    for (size_t from = 0; from < starts; from += BLOCK_BYTES) {
        uint32_t bits = starts_among(text, starts, from, starts - from, quoted);
        for (; bits; bits &= bits - 1)
            if (member_is_at(text, from + (size_t)__builtin_ctz(bits), quoted, lead, out))
                return true;
    }
    return false;
}

TARN_INLINE bool find_last(tarn_bytes text, const char *quoted, int lead, tarn_json *out)
{
    size_t size = strlen(quoted), starts = text.size < size ? 0 : text.size - size + 1;
    for (size_t end = starts, from; end > 0; end = from) {
        from = end - TARN_MIN(end, BLOCK_BYTES);
        uint32_t bits = starts_among(text, starts, from, end - from, quoted);
        for (unsigned top; bits; bits ^= 1U << top) {
            top = 31 - (unsigned)__builtin_clz(bits);
            if (member_is_at(text, from + top, quoted, lead, out))
                return true;
        }
    }
    return false;
}

static tarn_bytes rest_of(const tarn_json *in)
{
    return tarn_bytes_over(in->at, (size_t)(in->end - in->at));
}

TARN_INLINE bool comes(const tarn_json *in, const char *text)
{
    return (size_t)(in->end - in->at) >= strlen(text) && memcmp(in->at, text, strlen(text)) == 0;
}

static uint64_t take_number(tarn_json *in)
{
    uint64_t number = 0;
    const uint8_t *at = in->at;
    for (unsigned digit; at < in->end && (digit = *at - (unsigned)'0') <= 9; at++)
        number = number * 10 + digit;
    in->at = at;
    return number;
}

static int64_t take_time(tarn_json *in)
{
    uint64_t number = take_number(in);
    return (int64_t)TARN_MIN(number, (uint64_t)INT64_MAX / 1000);
}

static tarn_stamp stamp_canal(tarn_bytes message)
{
    tarn_stamp stamp = {0};
    tarn_json in;
    if (!find_first(message, "\"es\"", '0', &in))
        return stamp;
    stamp.time_ms = take_time(&in);
    if (!find_first(rest_of(&in), "\"isDdl\"", 0, &in) && !find_first(message, "\"isDdl\"", 0, &in))
        return (tarn_stamp){0}; /* Flink sends neither, so that was a column. */
    stamp.role = comes(&in, "true") ? TARN_ROLE_STATEMENT : TARN_ROLE_ROW;
    return stamp;
}

static uint64_t position_in_canal(tarn_bytes message)
{
    tarn_json in;
    return find_last(message, "\"_tidb\"", '{', &in) && find_first(rest_of(&in), "\"commitTs\"", '0', &in)
               ? take_number(&in)
               : 0;
}

/* The producer's clock is no proof of order, since it is new in a replay, but there is nothing better. */
static uint64_t rank_canal(tarn_bytes message)
{
    tarn_json in;
    uint64_t position = position_in_canal(message);
    return !position && find_last(message, "\"ts\"", '0', &in) ? take_number(&in) : position;
}

static tarn_stamp stamp_maxwell(tarn_bytes message)
{
    tarn_stamp stamp = {0};
    tarn_json in;
    if (!find_first(message, "\"type\"", '"', &in))
        return stamp;
    stamp.role = comes(&in, "\"table-") ? TARN_ROLE_STATEMENT : TARN_ROLE_ROW;
    if (!find_first(message, "\"ts\"", '0', &in))
        return stamp;
    /* Rows have seconds, and DDL has milliseconds that are always zero. */
    const uint8_t *start = in.at;
    stamp.time_ms = take_time(&in);
    stamp.time_ms *= in.at - start > TIME_DIGITS ? 1 : 1000;
    return stamp;
}

/* `in` stands at the name of one of MySQL's log files, whose number is what follows the last dot. */
static uint64_t take_file_number(tarn_json *in)
{
    tarn_json_token name;
    const uint8_t *dot = tarn_json_value(in, &name) ? memrchr(name.text.data, '.', name.text.size) : NULL;
    return dot ? take_number(&(tarn_json){dot + 1, in->end, NULL}) : 0;
}

/* Maxwell's is "FILE:OFFSET", on request. */
static uint64_t position_in_maxwell(tarn_bytes message)
{
    tarn_json_token position;
    if (!tarn_json_find(message, "position", &position) || position.kind != TARN_JSON_STRING)
        return 0;
    tarn_json in = tarn_json_over(position.text);
    const uint8_t *dot = memrchr(in.at, '.', position.text.size);
    in.at = dot ? dot + 1 : in.end;
    uint64_t file = take_number(&in);
    return tarn_json_take(&in, ':') ? (file << 36) + take_number(&in) : 0;
}

/* Postgres's id is "TRANSACTION:LSN", with another LSN in each message. */
static uint64_t transaction_in(tarn_bytes object)
{
    tarn_json in;
    tarn_json_token id;
    if (!find_first(object, "\"id\"", '"', &in) || !tarn_json_value(&in, &id))
        return 0;
    tarn_json digits = tarn_json_over(id.text);
    uint64_t number = take_number(&digits);
    return number && comes(&digits, ":") ? number : tarn_hash(id.text) | 1;
}

static tarn_stamp stamp_marker(tarn_bytes message)
{
    tarn_json in, status;
    if (!find_last(message, "\"status\"", '"', &status) || !find_last(message, "\"event_count\"", 0, &in) ||
        !(comes(&status, "\"BEGIN\"") || comes(&status, "\"END\"")))
        return (tarn_stamp){0};
    return (tarn_stamp){.time_ms = find_last(message, "\"ts_ms\"", '0', &in) ? take_time(&in) : 0,
                        .transaction = transaction_in(message),
                        .role = comes(&status, "\"END\"") ? TARN_ROLE_END : TARN_ROLE_BEGIN};
}

/* Marks each byte of the block at which a string starts with the first two letters of a placeholder. */
TARN_INLINE block placeholders_in(const uint8_t *at)
{
    block quotes, firsts, seconds;
    memcpy(&quotes, at, sizeof quotes);
    memcpy(&firsts, at + 1, sizeof firsts);
    memcpy(&seconds, at + 2, sizeof seconds);
#define STARTS_AS(text) ((firsts == (uint8_t)(text)[0]) & (seconds == (uint8_t)(text)[1]))
    return (block)((quotes == '"') & (STARTS_AS(TARN_PLACEHOLDER_TEXT) | STARTS_AS(TARN_PLACEHOLDER_BASE64) |
                                      STARTS_AS(TARN_PLACEHOLDER_HEX)));
#undef STARTS_AS
}

static bool may_hold_placeholder(tarn_bytes text)
{
    block found = {0};
    uint64_t halves[2];
    /* The bytes that no block covers are too few to hold one. */
    for (size_t from = 0; from + BLOCK_BYTES + 2 <= text.size; from += BLOCK_BYTES)
        found |= placeholders_in(text.data + from);
    memcpy(halves, &found, sizeof halves);
    return (halves[0] | halves[1]) != 0;
}

/* Only Postgres has arrays and maps, and so placeholders that start with a bracket. */
static bool may_hold_nested_placeholder(tarn_bytes image, tarn_bytes source)
{
    tarn_json in;
    return (memchr(image.data, '[', image.size) || memchr(image.data + 1, '{', image.size - 1)) &&
           find_first(source, "\"lsn\"", '0', &in);
}

/* Of an insert's text before its "source", and from there on. */
static bool lacks_values(tarn_bytes head, tarn_bytes source)
{
    tarn_json in;
    tarn_json_token name, value;
    if (!find_last(head, "\"after\"", '{', &in) ||
        !(may_hold_placeholder(rest_of(&in)) || may_hold_nested_placeholder(rest_of(&in), source)))
        return false;
    for (size_t count = 0; tarn_json_member(&in, &count, &name) && tarn_json_value(&in, &value);)
        if (tarn_is_placeholder(&value))
            return true;
    return false;
}

static tarn_stamp stamp_debezium(tarn_bytes message)
{
    tarn_stamp stamp = {.role = TARN_ROLE_ROW};
    tarn_json in, source;
    if (message.size == 0 || message.data[0] == 0) /* Avro, whose strings may hold any JSON. */
        return (tarn_stamp){0};
    if (!find_last(message, "\"source\"", '{', &source))
        return stamp_marker(message);
    tarn_bytes rest = rest_of(&source);
    const uint8_t *source_end = memchr(rest.data, '}', rest.size);
    size_t source_size = source_end ? (size_t)(source_end - rest.data) : rest.size;
    /* The one after the source's end is the producer's clock. */
    if (find_first(tarn_bytes_over(rest.data, source_size), "\"ts_ms\"", 0, &in))
        stamp.time_ms = take_time(&in);
    bool has_op = find_last(rest, "\"op\"", '"', &in) || find_first(message, "\"op\"", '"', &in);
    if (!has_op && !find_first(message, "\"ddl\"", '"', &in))
        return (tarn_stamp){0};
    /* The second half of a key change takes its values from the first, which may be in another partition. */
    if (!has_op || comes(&in, "\"t\"") ||
        (comes(&in, "\"c\"") && lacks_values(tarn_bytes_over(message.data, message.size - rest.size), rest)))
        stamp.role = TARN_ROLE_STATEMENT;
    if (has_op && find_last(tarn_bytes_after(rest, source_size), "\"transaction\"", 0, &in) &&
        comes(&in, "{"))
        stamp.transaction = transaction_in(rest_of(&in));
    return stamp;
}

static uint64_t position_in_debezium(tarn_bytes message)
{
    tarn_json in, file;
    if (!find_last(message, "\"source\"", '{', &in))
        return 0;
    tarn_bytes rest = rest_of(&in);
    if (find_first(rest, "\"file\"", '"', &file) && find_first(rest, "\"pos\"", '0', &in))
        return (take_file_number(&file) << 36) + take_number(&in);
    return find_first(rest, "\"lsn\"", '0', &in) ? take_number(&in) : 0;
}

static uint64_t rank_debezium(tarn_bytes message)
{
    tarn_json in;
    uint64_t position = position_in_debezium(message);
    if (!position)
        return find_last(message, "\"ts_ms\"", '0', &in) ? take_number(&in) : 0;
    /* MySQL's rows share their event's position, and a key change's delete and insert share everything. */
    tarn_bytes rest = find_last(message, "\"source\"", '{', &in) ? rest_of(&in) : message;
    if (find_first(rest, "\"row\"", '0', &in))
        position += take_number(&in);
    return 2 * position + (find_last(rest, "\"op\"", '"', &in) && comes(&in, "\"c\""));
}

const tarn_stamper *tarn_stamper_for(tarn_dialect dialect)
{
    static const tarn_stamper canal = {stamp_canal, rank_canal, false, false},
                              debezium = {stamp_debezium, rank_debezium, true, true},
                              maxwell = {stamp_maxwell, position_in_maxwell, false, false};
    return dialect == TARN_CANAL      ? &canal
           : dialect == TARN_DEBEZIUM ? &debezium
           : dialect == TARN_MAXWELL  ? &maxwell
                                      : NULL;
}

uint64_t tarn_log_position_of(tarn_dialect dialect, tarn_bytes message)
{
    return dialect == TARN_CANAL      ? position_in_canal(message)
           : dialect == TARN_DEBEZIUM ? position_in_debezium(message)
           : dialect == TARN_MAXWELL  ? position_in_maxwell(message)
                                      : 0;
}
