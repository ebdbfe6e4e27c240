#include "hudi/instants.h"

#include <stdio.h>
#include <time.h>

#include "avro/json.h"
#include "base/runtime.h"
#include "hudi/instant_schemas.h"
#include "storage/uri.h"

enum {
    MILLISECOND_VERSION = 3, /* Before it, times end with their seconds. */
    SECOND_DIGITS = 14,
};

/* The time's digits are read as UTC, whatever zone they are in. */
static tarn_hudi_time millisecond_after(const tarn_hudi_time *time)
{
    struct tm parts = {0};
    const char *rest = strptime(time->text, "%Y%m%d%H%M%S", &parts);
    int64_t ms = 0;
    for (int i = 0; rest && i < 3; i++)
        ms = ms * 10 + (*rest ? *rest++ - '0' : 9);
    return tarn_hudi_time_at((int64_t)timegm(&parts) * 1000 + ms + 1, true);
}

tarn_hudi_time tarn_hudi_latest_time(const tarn_hudi_timeline *timeline)
{
    tarn_hudi_time newest = {0};
    for (const tarn_hudi_instant *at = timeline->instants; at && at < timeline->instants + timeline->count;
         at++) {
        const tarn_hudi_time *last =
            tarn_hudi_time_compare(&at->completion, &at->time) > 0 ? &at->completion : &at->time;
        newest = tarn_hudi_time_compare(last, &newest) > 0 ? *last : newest;
    }
    return newest;
}

tarn_hudi_time tarn_hudi_next_time(const tarn_hudi_timeline *timeline, const tarn_hudi_config *config)
{
    tarn_hudi_time now = tarn_hudi_time_at(tarn_now_ms(), config->utc),
                   newest = tarn_hudi_latest_time(timeline);
    if (config->version < MILLISECOND_VERSION)
        now.text[SECOND_DIGITS] = newest.text[SECOND_DIGITS] = '\0';
    tarn_hudi_time next = tarn_hudi_time_compare(&now, &newest) > 0 ? now : millisecond_after(&newest);
    next.text[strlen(now.text)] = '\0';
    for (size_t left = timeline->undone.count; left > 0 && tarn_hudi_timeline_has_undone(timeline, &next);
         left--) {
        next = millisecond_after(&next);
        next.text[strlen(now.text)] = '\0';
    }
    return next;
}

tarn_hudi_time tarn_hudi_newest_commit(const tarn_hudi_timeline *timeline)
{
    for (size_t i = timeline->count; i-- > 0;)
        if (tarn_hudi_is_commit(&timeline->instants[i]))
            return timeline->instants[i].time;
    return (tarn_hudi_time){0};
}

bool tarn_hudi_list_commits(const tarn_hudi_timeline *timeline, tarn_buf *out)
{
    out->size = 0;
    for (size_t i = 0; i < timeline->count; i++)
        if (tarn_hudi_is_commit(&timeline->instants[i]))
            tarn_buf_append(out, &timeline->instants[i].time, sizeof(tarn_hudi_time));
    return !out->failed;
}

bool tarn_hudi_commits_differ(const tarn_buf *before, const tarn_buf *now)
{
    const tarn_hudi_time *known = (const void *)before->data, *found = (const void *)now->data;
    size_t count = before->size / sizeof *known, at = 0;
    for (size_t i = 0; i < now->size / sizeof *found; i++) {
        while (at < count && tarn_hudi_time_compare(&known[at], &found[i]) < 0)
            at++; /* It has been archived. */
        if (at == count || tarn_hudi_time_compare(&known[at++], &found[i]) != 0)
            return true;
    }
    return at < count;
}

static tarn_status put(const tarn_hudi_timeline *timeline, const tarn_hudi_config *config,
                       const tarn_hudi_instant *instant, tarn_hudi_state state, const json_t *contents,
                       tarn_lock *lock, tarn_error *err)
{
    tarn_buf file = {0};
    tarn_status rc = TARN_OK;
    if (contents && instant->action == TARN_HUDI_CLEAN)
        rc = tarn_avro_from_json(state == TARN_HUDI_COMPLETED ? clean_schema : clean_plan_schema, contents,
                                 &file, err);
    else if (contents && config->version >= TARN_HUDI_COMPLETION_VERSION)
        rc = tarn_avro_from_json(instant->action == TARN_HUDI_REPLACECOMMIT ? replace_schema : commit_schema,
                                 contents, &file, err);
    else if (contents)
        tarn_json_dump(contents, &file);
    char *uri = tarn_sprintf("%s/%s", timeline->folder, tarn_hudi_instant_file(instant, state).text);
    /* It goes when the write is rolled back or archived. */
    char *guard =
        tarn_sprintf("%s/%s", timeline->folder, tarn_hudi_instant_file(instant, TARN_HUDI_INFLIGHT).text);
    if (rc == TARN_OK)
        rc = uri && guard && !file.failed
                 ? tarn_lock_publish(lock, timeline->storage, guard, uri, tarn_buf_bytes(&file), err)
                 : tarn_nomem(err);
    tarn_free(guard);
    tarn_free(uri);
    tarn_buf_dispose(&file);
    return rc;
}

tarn_status tarn_hudi_instant_put(const tarn_hudi_timeline *timeline, const tarn_hudi_config *config,
                                  const tarn_hudi_instant *instant, tarn_hudi_state state,
                                  const json_t *contents, tarn_error *err)
{
    return put(timeline, config, instant, state, contents, NULL, err);
}

tarn_status tarn_hudi_instant_complete(const tarn_hudi_timeline *timeline, const tarn_hudi_config *config,
                                       const tarn_hudi_instant *instant, const json_t *contents,
                                       tarn_lock *lock, tarn_error *err)
{
    return put(timeline, config, instant, TARN_HUDI_COMPLETED, contents, lock, err);
}

json_t *tarn_hudi_partition_list(json_t *by_partition, const char *partition)
{
    json_t *list = json_object_get(by_partition, partition);
    return list || json_object_set_new(by_partition, partition, list = json_array()) == 0 ? list : NULL;
}

/* Hadoop keeps one beside each file that it writes to a local disk. */
static char *checksum_of(const char *uri)
{
    const char *name = tarn_hudi_last_name(uri);
    return tarn_sprintf("%.*s.%s.crc", (int)(name - uri), uri, name);
}

tarn_status tarn_hudi_remove_file(tarn_storage *storage, const char *folder, const char *path,
                                  tarn_error *err)
{
    char *uri = tarn_sprintf("%s/%s", folder, path), *checksum = uri ? checksum_of(uri) : NULL;
    tarn_status rc = checksum ? tarn_storage_remove_durably(storage, uri, err) : tarn_nomem(err);
    if (rc == TARN_OK && !tarn_uri_is_remote(uri))
        tarn_storage_discard(storage, checksum);
    tarn_free(uri);
    tarn_free(checksum);
    return rc;
}

tarn_status tarn_hudi_replace_file(tarn_storage *storage, const char *uri, tarn_bytes contents,
                                   tarn_error *err)
{
    if (tarn_uri_is_remote(uri))
        return tarn_storage_replace(storage, uri, contents, err);
    char *checksum = checksum_of(uri);
    tarn_status rc = checksum ? tarn_storage_remove(storage, checksum, err) : tarn_nomem(err);
    tarn_free(checksum);
    return rc == TARN_OK ? tarn_storage_replace(storage, uri, contents, err) : rc;
}

tarn_status tarn_hudi_instant_remove(const tarn_hudi_timeline *timeline, const tarn_hudi_instant *instant,
                                     tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (int state = TARN_HUDI_REQUESTED; rc == TARN_OK && state <= (int)instant->state; state++)
        rc = tarn_hudi_remove_file(timeline->storage, timeline->folder,
                                   tarn_hudi_instant_file(instant, (tarn_hudi_state)state).text, err);
    return rc;
}
