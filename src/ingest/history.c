#include "ingest/history.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MOST_SEEN = 64 /* A producer that restarts repeats its last minute or so. */
};

static json_t *load_part(const json_t *stored, const char *name, json_type type)
{
    const json_t *part = json_object_get(stored, name);
    if (part && json_typeof(part) == type)
        return json_deep_copy(part);
    return type == JSON_ARRAY ? json_array() : json_object();
}

static int64_t load_number(const json_t *stored, const char *part, const char *name)
{
    return json_integer_value(json_object_get(json_object_get(stored, part), name));
}

bool tarn_history_init(tarn_history *history, const json_t *stored)
{
    *history = (tarn_history){.dropped = load_part(stored, "dropped", JSON_OBJECT),
                              .former = load_part(stored, "former", JSON_OBJECT),
                              .pending = load_part(stored, "pending", JSON_ARRAY),
                              .seen = load_part(stored, "seen", JSON_ARRAY)};
    history->newest =
        (tarn_newest){load_number(stored, "newest", "time-ms"), load_number(stored, "newest", "stream")};
    history->truncate = (tarn_last_truncate){load_number(stored, "truncate", "time-ms"),
                                             load_number(stored, "truncate", "stream"),
                                             load_number(stored, "truncate", "position")};
    return history->dropped && history->former && history->pending && history->seen;
}

void tarn_history_dispose(tarn_history *history)
{
    json_decref(history->dropped);
    json_decref(history->former);
    json_decref(history->pending);
    json_decref(history->seen);
    *history = (tarn_history){0};
}

static bool store_part(json_t *object, const char *name, json_t *part)
{
    return json_object_size(part) + json_array_size(part) == 0 || json_object_set(object, name, part) == 0;
}

static bool store_time(json_t *object, const char *name, json_int_t time_ms, json_int_t stream,
                       json_int_t position)
{
    return time_ms == 0 || json_object_set_new(object, name,
                                               json_pack("{s:I, s:I, s:I}", "time-ms", time_ms, "stream",
                                                         stream, "position", position)) == 0;
}

bool tarn_history_to_json(const tarn_history *history, json_t **out)
{
    json_t *object = json_object();
    const tarn_last_truncate *last = &history->truncate;
    bool ok = object && store_time(object, "newest", history->newest.time_ms, history->newest.stream, 0) &&
              store_time(object, "truncate", last->time_ms, last->stream, last->position) &&
              store_part(object, "dropped", history->dropped) &&
              store_part(object, "former", history->former) &&
              store_part(object, "pending", history->pending) && store_part(object, "seen", history->seen);
    *out = ok && json_object_size(object) > 0 ? json_incref(object) : NULL;
    json_decref(object);
    return ok;
}

bool tarn_history_see(tarn_history *history, uint64_t identity, bool *is_repeat)
{
    char text[17];
    snprintf(text, sizeof text, "%016" PRIx64, identity);
    *is_repeat = false;
    for (size_t i = 0; !*is_repeat && i < json_array_size(history->seen); i++) {
        const char *seen = json_string_value(json_array_get(history->seen, i));
        *is_repeat = seen && strcmp(seen, text) == 0;
    }
    if (*is_repeat || identity == 0)
        return true;
    if (json_array_size(history->seen) >= MOST_SEEN)
        json_array_remove(history->seen, 0);
    return json_array_append_new(history->seen, json_string(text)) == 0;
}
