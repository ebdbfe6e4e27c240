#include "hudi/peers.h"

#include "base/runtime.h"
#include "hudi/instants.h"

#define LOCK ".hoodie/lock"
#define SIGNATURE "tarn\n"

enum {
    YOUTH_MS = 60 * 1000
};

static bool is_signed(tarn_storage *storage, const char *uri)
{
    tarn_buf text = {0};
    bool is_ours = tarn_storage_get(storage, uri, &text, &(tarn_error){0}) == TARN_OK &&
                   tarn_bytes_is(tarn_buf_bytes(&text), SIGNATURE);
    tarn_buf_dispose(&text);
    return is_ours;
}

tarn_status tarn_hudi_shared_lock_take(tarn_storage *storage, const char *location, tarn_error *err)
{
    char *uri = tarn_sprintf("%s/" LOCK, location);
    int64_t deadline_ms = tarn_monotonic_ms() + TARN_HUDI_LOCK_PATIENCE_MS;
    tarn_status rc = TARN_OK;
    if (!uri)
        return tarn_nomem(err);
    while ((rc = tarn_storage_create(storage, uri, tarn_bytes_of(SIGNATURE), err)) == TARN_EXISTS &&
           tarn_monotonic_ms() < deadline_ms) {
        if (is_signed(storage, uri))
            tarn_storage_discard(storage, uri);
        else
            tarn_sleep_ms(TARN_HUDI_LOCK_PAUSE_MS);
    }
    if (rc == TARN_EXISTS)
        rc = tarn_fail(
            err, TARN_IO,
            "another engine has held the lock %s for two minutes; if it has died, remove that file", uri);
    tarn_free(uri);
    return tarn_hudi_not_a_commit(rc, err);
}

void tarn_hudi_shared_lock_drop(tarn_storage *storage, const char *location)
{
    char *uri = tarn_sprintf("%s/" LOCK, location);
    if (uri && is_signed(storage, uri))
        tarn_storage_discard(storage, uri);
    tarn_free(uri);
}

tarn_status tarn_hudi_heartbeat(tarn_storage *storage, const char *location, const tarn_hudi_time *time,
                                bool is_first, tarn_error *err)
{
    char *uri = tarn_sprintf("%s/" TARN_HUDI_HEARTBEATS "/%s", location, time->text);
    tarn_status rc = uri ? (is_first ? tarn_storage_create
                                     : tarn_storage_replace)(storage, uri, tarn_bytes_of(SIGNATURE), err)
                         : tarn_nomem(err);
    tarn_free(uri);
    return tarn_hudi_not_a_commit(rc, err);
}

typedef struct pulse {
    const char *time;
    int64_t last_ms; /* 0 unless another engine has left a heartbeat. */
} pulse;

/* Java's are empty. */
static tarn_status feel(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    pulse *self = context;
    (void)err;
    if (entry->size == 0 && strcmp(entry->name, self->time) == 0)
        self->last_ms = entry->modified_ms;
    return TARN_OK;
}

/* A replacecommit with a plan is a clustering, which Java tries again rather than rolls back. */
static tarn_status find_if_service(const tarn_hudi_timeline *timeline, const tarn_hudi_instant *instant,
                                   bool *out, tarn_error *err)
{
    json_t *request = NULL;
    tarn_status rc = TARN_OK;
    if (instant->planned == TARN_HUDI_REPLACECOMMIT)
        rc = tarn_hudi_timeline_read(timeline, instant, TARN_HUDI_REQUESTED, &request, err);
    *out = instant->action > TARN_HUDI_REPLACECOMMIT ||
           json_is_object(json_object_get(request, "clusteringPlan"));
    json_decref(request);
    return rc == TARN_CONFLICT ? TARN_OK : rc;
}

tarn_status tarn_hudi_judge_peer(const char *location, const tarn_hudi_timeline *timeline,
                                 const tarn_hudi_instant *instant, tarn_hudi_peer *out, tarn_error *err)
{
    pulse heart = {instant->time.text, 0};
    bool is_service = false;
    char *folder = tarn_sprintf("%s/" TARN_HUDI_HEARTBEATS, location);
    tarn_status rc =
        folder ? tarn_storage_list(timeline->storage, folder, feel, &heart, err) : tarn_nomem(err);
    tarn_free(folder);
    if (rc == TARN_OK)
        rc = find_if_service(timeline, instant, &is_service, err);
    int64_t now_ms = tarn_now_ms(), age_ms = now_ms - instant->modified_ms;
    bool beats = now_ms - heart.last_ms < TARN_HUDI_SILENCE_MS;
    /* A service has no heartbeat between its planning and its start, and some have none at all. */
    if (is_service)
        *out = beats || age_ms < TARN_HUDI_SILENCE_MS ? TARN_HUDI_LIVE_SERVICE : TARN_HUDI_IDLE_SERVICE;
    else
        *out = !beats              ? TARN_HUDI_DEAD_WRITE
               : age_ms < YOUTH_MS ? TARN_HUDI_YOUNG_WRITE
                                   : TARN_HUDI_LONG_WRITE;
    return rc;
}
