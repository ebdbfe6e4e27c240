#include "hudi/timeline.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "avro/container.h"
#include "avro/json.h"
#include "base/runtime.h"

/* In the order of their enums. */
static const char *const action_names[] = {"commit",        "deltacommit", "replacecommit", "compaction",
                                           "logcompaction", "clustering",  "clean",         "rollback",
                                           "savepoint",     "restore",     "indexing"};
static const char *const state_suffixes[] = {".requested", ".inflight", ""};

bool tarn_hudi_time_parse(tarn_bytes text, tarn_hudi_time *out)
{
    tarn_hudi_time time = {0};
    if (text.size == 0 || text.size >= sizeof time.text)
        return false;
    memcpy(time.text, text.data, text.size);
    if (strspn(time.text, "0123456789") != text.size)
        return false;
    *out = time;
    return true;
}

tarn_hudi_time tarn_hudi_time_at(int64_t since_1970_ms, bool utc)
{
    time_t seconds = tarn_floor_div(since_1970_ms, 1000);
    tarn_hudi_time out = {0};
    struct tm parts;
    if (!(utc ? gmtime_r(&seconds, &parts) : localtime_r(&seconds, &parts)) || parts.tm_year < 1000 - 1900 ||
        parts.tm_year > 9999 - 1900) {
        memset(out.text, seconds < 0 ? '0' : '9', sizeof "yyyyMMddHHmmssSSS" - 1);
        return out;
    }
    size_t size = strftime(out.text, sizeof out.text, "%Y%m%d%H%M%S", &parts);
    snprintf(out.text + size, sizeof out.text - size, "%03d", (int)(since_1970_ms - seconds * 1000));
    return out;
}

const char *tarn_hudi_action_name(tarn_hudi_action action)
{
    return action_names[action];
}

tarn_hudi_instant_name tarn_hudi_instant_file(const tarn_hudi_instant *instant, tarn_hudi_state state)
{
    tarn_hudi_instant_name name;
    bool completed = state == TARN_HUDI_COMPLETED;
    tarn_hudi_action action = completed ? instant->action : instant->planned;
    const char *completion = completed ? instant->completion.text : "";
    if (action == TARN_HUDI_COMMIT && state == TARN_HUDI_INFLIGHT)
        snprintf(name.text, sizeof name.text, "%s.inflight", instant->time.text);
    else
        snprintf(name.text, sizeof name.text, "%s%s%s.%s%s", instant->time.text, completion[0] ? "_" : "",
                 completion, action_names[action], state_suffixes[state]);
    return name;
}

static bool take_time(const char **text, tarn_hudi_time *out)
{
    tarn_bytes digits = tarn_bytes_over(*text, strcspn(*text, "_."));
    *text += digits.size;
    return tarn_hudi_time_parse(digits, out);
}

static bool parse_name(const char *name, tarn_hudi_instant *out)
{
    *out = (tarn_hudi_instant){.state = TARN_HUDI_INFLIGHT};
    if (!take_time(&name, &out->time))
        return false;
    if (name[0] == '_') {
        name++;
        if (!take_time(&name, &out->completion))
            return false;
    }
    if (strcmp(name, ".inflight") == 0)
        return true;
    if (*name++ != '.')
        return false;
    tarn_bytes action = tarn_bytes_over(name, strcspn(name, "."));
    for (size_t a = 0; a < TARN_COUNT(action_names); a++)
        for (size_t s = 0; s < TARN_COUNT(state_suffixes); s++)
            if (tarn_bytes_is(action, action_names[a]) &&
                strcmp(name + action.size, state_suffixes[s]) == 0) {
                out->action = out->planned = (tarn_hudi_action)a;
                out->state = (tarn_hudi_state)s;
                return true;
            }
    return false;
}

static tarn_status add_file(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    tarn_hudi_timeline *timeline = context;
    tarn_hudi_instant instant;
    const char *rest = entry->name + 1;
    if (entry->name[0] == '.' && take_time(&rest, &instant.time) && strcmp(rest, TARN_HUDI_UNDONE) == 0)
        return tarn_allocated(tarn_strings_add(&timeline->undone, tarn_bytes_of(instant.time.text)), err);
    if (entry->is_folder || !parse_name(entry->name, &instant))
        return TARN_OK;
    if (!TARN_RESERVE(timeline->instants, timeline->capacity, timeline->count + 1))
        return tarn_nomem(err);
    instant.modified_ms = entry->modified_ms;
    timeline->instants[timeline->count++] = instant;
    return TARN_OK;
}

/* 0 for two states of one instant. */
static int by_identity(const void *left, const void *right)
{
    const tarn_hudi_instant *a = left, *b = right;
    int order = tarn_hudi_time_compare(&a->time, &b->time);
    return order ? order
                 : (int)TARN_MAX(a->action, TARN_HUDI_CLUSTERING) -
                       (int)TARN_MAX(b->action, TARN_HUDI_CLUSTERING);
}

static int by_state(const void *left, const void *right)
{
    const tarn_hudi_instant *a = left, *b = right;
    int order = by_identity(a, b);
    return order ? order : (int)a->state - (int)b->state;
}

static void join_states(tarn_hudi_timeline *timeline)
{
    size_t count = 0;
    qsort(timeline->instants, timeline->count, sizeof *timeline->instants, by_state);
    for (size_t i = 0; i < timeline->count; i++) {
        tarn_hudi_instant file = timeline->instants[i];
        if (count > 0 && by_identity(&timeline->instants[count - 1], &file) == 0)
            file.planned = timeline->instants[--count].planned;
        timeline->instants[count++] = file;
    }
    timeline->count = count;
}

/* Archival may pass over a commit that has a savepoint, and leave a hole after it. */
static void find_start(tarn_hudi_timeline *timeline)
{
    for (size_t i = 0; i < timeline->count; i++) {
        const tarn_hudi_instant *instant = &timeline->instants[i];
        if (!tarn_hudi_is_commit(instant))
            continue;
        timeline->start = instant->time;
        if (i + 1 == timeline->count || instant[1].action != TARN_HUDI_SAVEPOINT ||
            tarn_hudi_time_compare(&instant[1].time, &instant->time) != 0)
            return;
    }
}

/* A listing that met archival may have holes, and commits that look pending. Archival goes oldest first, so
 * if the oldest write is still there, it took none. */
static tarn_status check_whole(const tarn_hudi_timeline *timeline, bool *out, tarn_error *err)
{
    const tarn_hudi_instant *oldest = timeline->instants, *end = oldest + timeline->count;
    tarn_reader *file = NULL;
    while (oldest < end && oldest->action > TARN_HUDI_CLUSTERING)
        oldest++;
    if ((*out = oldest == end))
        return TARN_OK;
    char *uri = tarn_sprintf("%s/%s", timeline->folder, tarn_hudi_instant_file(oldest, oldest->state).text);
    tarn_status rc = uri ? tarn_storage_open(timeline->storage, uri, &file, err) : tarn_nomem(err);
    tarn_reader_close(file);
    tarn_free(uri);
    *out = rc == TARN_OK;
    return rc == TARN_NOT_FOUND ? TARN_OK : rc;
}

tarn_status tarn_hudi_timeline_load(tarn_storage *storage, const char *location,
                                    const tarn_hudi_config *config, tarn_hudi_timeline *out, tarn_error *err)
{
    enum {
        MOST_TRIES = 100
    };
    bool is_whole = false;
    *out = (tarn_hudi_timeline){.storage = storage};
    out->folder = config->version >= TARN_HUDI_COMPLETION_VERSION
                      ? tarn_sprintf("%s/.hoodie/%s", location, config->timeline_folder)
                      : tarn_sprintf("%s/.hoodie", location);
    tarn_status rc = tarn_allocated(out->folder != NULL, err);
    for (int tries = 0; rc == TARN_OK && !is_whole && tries < MOST_TRIES; tries++) {
        out->count = 0;
        tarn_strings_dispose(&out->undone);
        if ((rc = tarn_storage_list(storage, out->folder, add_file, out, err)) != TARN_OK || out->count == 0)
            return rc;
        join_states(out);
        rc = check_whole(out, &is_whole, err);
    }
    find_start(out);
    return rc;
}

void tarn_hudi_timeline_dispose(tarn_hudi_timeline *timeline)
{
    tarn_free(timeline->instants);
    tarn_free(timeline->folder);
    tarn_strings_dispose(&timeline->undone);
    *timeline = (tarn_hudi_timeline){0};
}

const tarn_hudi_instant *tarn_hudi_timeline_find(const tarn_hudi_timeline *timeline,
                                                 const tarn_hudi_time *time)
{
    tarn_hudi_instant wanted = {.time = *time, .action = TARN_HUDI_COMMIT};
    return timeline->count ? bsearch(&wanted, timeline->instants, timeline->count, sizeof wanted, by_identity)
                           : NULL;
}

bool tarn_hudi_timeline_has_undone(const tarn_hudi_timeline *timeline, const tarn_hudi_time *time)
{
    for (size_t i = 0; i < timeline->undone.count; i++)
        if (strcmp(timeline->undone.items[i], time->text) == 0)
            return true;
    return false;
}

bool tarn_hudi_timeline_committed(const tarn_hudi_timeline *timeline, const tarn_hudi_time *time)
{
    const tarn_hudi_instant *instant = tarn_hudi_timeline_find(timeline, time);
    return instant ? tarn_hudi_is_commit(instant)
                   : tarn_hudi_time_compare(time, &timeline->start) < 0 &&
                         !tarn_hudi_timeline_has_undone(timeline, time);
}

static tarn_status take_record(void *context, const tarn_avro_datum *record, tarn_error *err)
{
    json_t **out = context;
    if (*out || record->kind != TARN_AVRO_RECORD)
        return tarn_fail(err, TARN_CORRUPT, "it is not one Avro record");
    return tarn_avro_to_json(record, out, err);
}

static tarn_status parse_metadata(tarn_bytes file, json_t **out, tarn_error *err)
{
    if (!tarn_bytes_starts(file, tarn_bytes_of("Obj\x01")))
        return tarn_json_load(file.size ? file : tarn_bytes_of("{}"), out, err);
    tarn_status rc = tarn_avro_read(file, take_record, out, err);
    return rc == TARN_OK && !*out ? tarn_fail(err, TARN_CORRUPT, "it holds no Avro record") : rc;
}

tarn_status tarn_hudi_timeline_read(const tarn_hudi_timeline *timeline, const tarn_hudi_instant *instant,
                                    tarn_hudi_state state, json_t **out, tarn_error *err)
{
    tarn_buf file = {0};
    char *uri = tarn_sprintf("%s/%s", timeline->folder, tarn_hudi_instant_file(instant, state).text);
    *out = NULL;
    tarn_status rc = uri ? tarn_storage_get(timeline->storage, uri, &file, err) : tarn_nomem(err);
    if (rc == TARN_NOT_FOUND) /* It was archived since the listing; the table is still there. */
        rc = err->status = TARN_CONFLICT;
    if (rc == TARN_OK && parse_metadata(tarn_buf_bytes(&file), out, err) != TARN_OK) {
        json_decref(*out);
        *out = NULL;
        rc = tarn_wrap(err, "read %s", uri);
    }
    tarn_buf_dispose(&file);
    tarn_free(uri);
    return rc;
}
