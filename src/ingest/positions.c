#include "ingest/positions.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/runtime.h"

enum {
    HASH_DIGITS = 32
};

const char *tarn_topic_of(const tarn_position *position)
{
    const char *slash = strrchr(position->source_id, '/');
    return slash && strncmp(position->source_id, "kafka:", strlen("kafka:")) == 0 ? slash + 1 : NULL;
}

void tarn_positions_dispose(tarn_positions *list)
{
    for (size_t i = 0; i < list->count; i++)
        tarn_free((char *)list->items[i].source_id);
    tarn_free(list->items);
    *list = (tarn_positions){0};
}

bool tarn_positions_add(tarn_positions *list, const tarn_position *position)
{
    tarn_position copy = *position;
    if (!TARN_RESERVE(list->items, list->capacity, list->count + 1) ||
        !(copy.source_id = tarn_strdup(position->source_id)))
        return false;
    list->items[list->count++] = copy;
    return true;
}

bool tarn_positions_add_all(tarn_positions *list, const tarn_positions *more)
{
    for (size_t i = 0; i < more->count; i++)
        if (!tarn_positions_add(list, &more->items[i]))
            return false;
    return true;
}

static bool is_in(const tarn_position *position, const char *source_id, int32_t partition)
{
    return position->partition == partition && strcmp(position->source_id, source_id) == 0;
}

static tarn_position *find_equal(const tarn_positions *list, const tarn_position *wanted)
{
    for (size_t i = 0; i < list->count; i++) {
        tarn_position *item = &list->items[i];
        if (item->offset == wanted->offset && item->hash == wanted->hash &&
            is_in(item, wanted->source_id, wanted->partition))
            return item;
    }
    return NULL;
}

void tarn_positions_remove(tarn_positions *list, const tarn_position *position)
{
    tarn_position *item = find_equal(list, position);
    if (!item)
        return;
    tarn_free((char *)item->source_id);
    memmove(item, item + 1, (size_t)(list->items + --list->count - item) * sizeof *item);
}

tarn_position *tarn_positions_find(const tarn_positions *list, const char *source_id, int32_t partition)
{
    for (size_t i = 0; i < list->count; i++)
        if (is_in(&list->items[i], source_id, partition))
            return &list->items[i];
    return NULL;
}

static bool includes(const tarn_positions *whole, const tarn_positions *part, const tarn_stream *stream)
{
    for (size_t i = 0; i < part->count; i++)
        if ((!stream || is_in(&part->items[i], stream->id, stream->partition)) &&
            !find_equal(whole, &part->items[i]))
            return false;
    return true;
}

bool tarn_positions_agree(const tarn_positions *a, const tarn_positions *b, const tarn_stream *stream)
{
    return includes(a, b, stream) && includes(b, a, stream);
}

json_t *tarn_positions_to_json(const tarn_positions *list)
{
    json_t *array = json_array();
    for (size_t i = 0; array && i < list->count; i++) {
        const tarn_position *item = &list->items[i];
        char hash[HASH_DIGITS + 1];
        snprintf(hash, sizeof hash, "%016" PRIx64 "%016" PRIx64, (uint64_t)(item->hash >> 64),
                 (uint64_t)item->hash);
        json_t *object =
            json_pack("{s:s, s:i, s:I, s:s*}", "source", item->source_id, "partition", item->partition,
                      "offset", (json_int_t)item->offset, "hash", item->hash ? hash : NULL);
        if (json_array_append_new(array, object) != 0) {
            json_decref(array);
            return NULL;
        }
    }
    return array;
}

static bool parse_hash(const char *text, tarn_uint128 *out)
{
    for (size_t i = 0; i < HASH_DIGITS; i++) {
        int digit = tarn_hex_digit((uint8_t)text[i]);
        if (digit < 0)
            return false;
        *out = *out << 4 | (unsigned)digit;
    }
    return text[HASH_DIGITS] == '\0';
}

tarn_status tarn_positions_from_json(const json_t *array, tarn_positions *out, tarn_error *err)
{
    if (!json_is_array(array))
        return tarn_fail(err, TARN_CORRUPT, "it lists no positions");
    for (size_t i = 0; i < json_array_size(array); i++) {
        tarn_position position = {0};
        json_int_t offset = 0;
        const char *hash = NULL;
        if (json_unpack(json_array_get(array, i), "{s:s, s:i, s:I, s?s}", "source", &position.source_id,
                        "partition", &position.partition, "offset", &offset, "hash", &hash) != 0 ||
            offset < 0 || (hash && !parse_hash(hash, &position.hash)))
            return tarn_fail(err, TARN_CORRUPT, "its position %zu is malformed", i + 1);
        position.offset = offset;
        if (!tarn_positions_add(out, &position))
            return tarn_nomem(err);
    }
    return TARN_OK;
}
