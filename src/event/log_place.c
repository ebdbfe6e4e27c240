/* Reads a change's place in its database's log from Debezium's "source". */
#include "base/hash.h"
#include "event/envelope.h"
#include "model/number.h"

enum {
    TS_MS,
    TS_US,
    TX_ID,
    SEQUENCE,
    LSN,
    FILE_NAME,
    POS,
    MEMBER_COUNT
};

static const char *const names[] = {"ts_ms", "ts_us", "txId", "sequence", "lsn", "file", "pos", NULL};

/* The first run of digits, or 0. */
static int64_t number_in(tarn_bytes text)
{
    size_t start = 0, size = 0;
    int64_t number = 0;
    while (start < text.size && (text.data[start] < '0' || text.data[start] > '9'))
        start++;
    while (start + size < text.size && text.data[start + size] >= '0' && text.data[start + size] <= '9')
        size++;
    return size > 0 && tarn_parse_integer(tarn_bytes_over(text.data + start, size), &number) ? number : 0;
}

tarn_log_place tarn_decode_log_place(const tarn_decoder *decoder, const tarn_event *event)
{
    tarn_json in = tarn_json_over(event->is_flat ? (tarn_bytes){0} : decoder->source_text);
    tarn_json_token members[MEMBER_COUNT] = {0}, name, value;
    for (size_t count = 0; tarn_json_member(&in, &count, &name) && tarn_json_value(&in, &value);) {
        int32_t tag = tarn_find_member(name.text, names);
        if (tag >= 0)
            members[tag] = value;
    }
    tarn_log_place place = {number_in(members[TS_US].text), .log = (int64_t)tarn_hash(event->origin)};
    if (place.time_us == 0 && __builtin_mul_overflow(number_in(members[TS_MS].text), 1000, &place.time_us))
        return (tarn_log_place){0};

    /* Postgres's transactions interleave in its log, and are sent in the order of their commits. The sequence
     * starts with the commit before, or with null. */
    if (members[LSN].kind == TARN_JSON_INTEGER && members[TX_ID].kind == TARN_JSON_INTEGER) {
        tarn_bytes sequence = members[SEQUENCE].text;
        place.part = number_in(members[TX_ID].text);
        place.part_start = tarn_bytes_starts(sequence, tarn_bytes_of("[null")) ? 0 : number_in(sequence);
        place.step = number_in(members[LSN].text);
        return place;
    }
    tarn_bytes file = members[FILE_NAME].text;
    const uint8_t *dot = file.size > 0 ? memrchr(file.data, '.', file.size) : NULL;
    if (!dot)
        return (tarn_log_place){0};
    place.part = place.part_start = number_in(tarn_bytes_after(file, (size_t)(dot - file.data)));
    place.step = number_in(members[POS].text);
    return place;
}
