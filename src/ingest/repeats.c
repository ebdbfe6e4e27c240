#include "ingest/repeats.h"

#include "base/runtime.h"

#define PLACE_FORMAT "[I, I, I, I, I]"

enum {
    NOWHERE = -1 /* The time of a change with no place, in a stream that has had one. */
};

void tarn_repeats_forget(tarn_repeats *repeats)
{
    tarn_free(repeats->last);
    json_decref(repeats->stored);
    *repeats = (tarn_repeats){.is_watching = repeats->is_watching};
}

static char *name_of(const tarn_stream *stream)
{
    return tarn_sprintf("%s/%d", stream->id, stream->partition);
}

static bool recall(const tarn_repeats *repeats, const tarn_stream *stream, tarn_log_place *out)
{
    json_int_t n[5];
    char *name = name_of(stream);
    if (!name)
        return false;
    if (json_unpack(json_object_get(repeats->stored, name), PLACE_FORMAT, n, n + 1, n + 2, n + 3, n + 4) == 0)
        *out = (tarn_log_place){n[0], n[1], n[2], n[3], n[4]};
    tarn_free(name);
    return true;
}

/* A log's numbers start again after a restore or a failover, and clocks go back, but not both at once. */
static bool lies_before(const tarn_log_place *a, const tarn_log_place *b)
{
    return a->time_us > 0 && a->time_us <= b->time_us && a->log == b->log &&
           (a->part == b->part ? a->step < b->step : a->part_start < b->part_start);
}

bool tarn_repeats_check(tarn_repeats *repeats, const tarn_streams *streams, const tarn_stream_place *change,
                        bool *is_repeat)
{
    if (!TARN_RESERVE(repeats->last, repeats->capacity, (size_t)change->stream + 1))
        return false;
    tarn_log_place *last = &repeats->last[change->stream];
    if (last->time_us == 0 && !recall(repeats, streams->items[change->stream], last))
        return false;
    if (!(*is_repeat = lies_before(&change->place, last)))
        *last = change->place.time_us > 0 ? change->place : (tarn_log_place){.time_us = NOWHERE};
    return true;
}

bool tarn_repeats_ends_at(const tarn_repeats *repeats, const tarn_streams *streams, int64_t step)
{
    for (size_t i = 0; step != 0 && i < streams->count; i++) {
        tarn_log_place last = i < repeats->capacity ? repeats->last[i] : (tarn_log_place){0};
        if ((last.time_us != 0 || recall(repeats, streams->items[i], &last)) && last.step == step)
            return true;
    }
    return false;
}

bool tarn_repeats_store(tarn_repeats *repeats, const tarn_streams *streams)
{
    bool ok = !repeats->is_watching || repeats->stored || (repeats->stored = json_object());
    for (size_t i = 0; ok && i < repeats->capacity; i++) {
        const tarn_log_place *last = &repeats->last[i];
        if (last->time_us == 0 || streams->items[i]->kind == TARN_STREAM_PIPE)
            continue;
        char *name = name_of(streams->items[i]);
        ok =
            name && json_object_set_new(repeats->stored, name,
                                        json_pack(PLACE_FORMAT, (json_int_t)last->time_us,
                                                  (json_int_t)last->log, (json_int_t)last->part,
                                                  (json_int_t)last->part_start, (json_int_t)last->step)) == 0;
        tarn_free(name);
    }
    return ok;
}
