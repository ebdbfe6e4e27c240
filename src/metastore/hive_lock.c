/* A request for a lock joins a queue, and keeps its place until it is unlocked or times out. It times out
 * only in a metastore that runs Hive's housekeeping, which many do not. */
#include <limits.h>
#include <unistd.h>

#include "base/runtime.h"
#include "metastore/hive.h"
#include "metastore/hive_call.h"

#define AGENT_PREFIX "tarn-"

enum {
    SHOWN_ID = 1,
    SHOWN_HEARTBEAT = 8,
    SHOWN_AGENT = 13,
};

enum {
    TYPE_EXCLUSIVE = 3,
    LEVEL_TABLE = 2,
    STATE_ACQUIRED = 1,
    STATE_WAITING = 2,
    MOST_REQUESTS = 5,
    /* The lock goes to the first in the queue only when that one asks again, so long pauses hold up all. */
    LONGEST_PAUSE_MS = 200,
    /* Longer than a living tarn waits for an answer between two heartbeats. */
    DEAD_AFTER_MS = 150 * 1000,
    SEARCH_INTERVAL_MS = 2000,
};

typedef struct request {
    const char *database, *name;
    char agent[8 + TARN_UUID_TEXT_SIZE]; /* Tells this request from all others. */
    int64_t id, state;                   /* The id is 0 until it is known. */
    int64_t dead;                        /* The id of a lock that is to be taken away, or 0. */
} request;

static bool take_state(void *context, tarn_binary response)
{
    request *self = context;
    self->id = tarn_binary_integer(tarn_binary_field(response, 1));
    self->state = tarn_binary_integer(tarn_binary_field(response, 2));
    return true;
}

static tarn_status enqueue(tarn_metastore *metastore, request *self, tarn_error *err)
{
    char host[HOST_NAME_MAX + 1] = "";
    (void)gethostname(host, sizeof host - 1);
    tarn_hive_call call = {"lock", false, {TARN_IO, TARN_IO}, .take = take_state, .context = self};
    tarn_buf *out = &call.arguments;
    tarn_binary_begin_struct(out, 1);
    tarn_binary_begin_list(out, 1, TARN_BINARY_STRUCT, 1);
    tarn_binary_put_integer(out, 1, TARN_BINARY_I32, TYPE_EXCLUSIVE);
    tarn_binary_put_integer(out, 2, TARN_BINARY_I32, LEVEL_TABLE);
    tarn_binary_put_text(out, 3, self->database);
    tarn_binary_put_text(out, 4, self->name);
    tarn_binary_end_struct(out);
    tarn_binary_put_text(out, 3, tarn_hive_user());
    tarn_binary_put_text(out, 4, host);
    tarn_binary_put_text(out, 5, self->agent);
    tarn_binary_end_struct(out);
    return tarn_hive_send(metastore, &call, err);
}

static bool take_own(void *context, tarn_binary response)
{
    request *self = context;
    tarn_binary_items locks = tarn_binary_enter(tarn_binary_field(response, 1));
    for (tarn_binary lock; tarn_binary_next(&locks, &lock);)
        if (tarn_bytes_is(tarn_binary_text(tarn_binary_field(lock, SHOWN_AGENT)), self->agent)) {
            self->id = tarn_binary_integer(tarn_binary_field(lock, SHOWN_ID));
            self->state = STATE_WAITING; /* Until it is checked. */
        }
    return true;
}

/* Finds a lock of tarn's that nobody will give back: this request's double, or that of a process that was
 * killed. Both times are the server's. */
static bool take_dead(void *context, tarn_binary response)
{
    request *self = context;
    int64_t now_ms = 0, oldest_ms = INT64_MAX, oldest = 0;
    tarn_binary_items locks = tarn_binary_enter(tarn_binary_field(response, 1));
    for (tarn_binary lock; tarn_binary_next(&locks, &lock);) {
        tarn_bytes agent = tarn_binary_text(tarn_binary_field(lock, SHOWN_AGENT));
        int64_t id = tarn_binary_integer(tarn_binary_field(lock, SHOWN_ID));
        int64_t heard_ms = tarn_binary_integer(tarn_binary_field(lock, SHOWN_HEARTBEAT));
        if (id == self->id) {
            now_ms = heard_ms;
        } else if (tarn_bytes_is(agent, self->agent)) {
            self->dead = id;
        } else if (tarn_bytes_starts(agent, tarn_bytes_of(AGENT_PREFIX)) && heard_ms > 0 &&
                   heard_ms < oldest_ms) {
            oldest_ms = heard_ms;
            oldest = id;
        }
    }
    if (now_ms > oldest_ms && now_ms - oldest_ms > DEAD_AFTER_MS)
        self->dead = oldest;
    return true;
}

static tarn_status show_locks(tarn_metastore *metastore, request *self, bool (*take)(void *, tarn_binary),
                              tarn_error *err)
{
    tarn_hive_call call = {"show_locks", true, .take = take, .context = self};
    tarn_binary_begin_struct(&call.arguments, 1);
    tarn_binary_put_text(&call.arguments, 1, self->database);
    tarn_binary_put_text(&call.arguments, 2, self->name);
    tarn_binary_end_struct(&call.arguments);
    return tarn_hive_send(metastore, &call, err);
}

/* A second request would wait behind a first whose answer was lost. */
static tarn_status enqueue_once(tarn_metastore *metastore, request *self, tarn_error *err)
{
    for (int tries = 0; tries < MOST_REQUESTS; tries++) {
        tarn_status rc = enqueue(metastore, self, err);
        if (rc != TARN_COMMIT_UNKNOWN)
            return rc;
        if (show_locks(metastore, self, take_own, &(tarn_error){0}) != TARN_OK)
            break;
        if (self->id)
            return TARN_OK;
    }
    return err->status = TARN_IO;
}

static tarn_status send_id(tarn_metastore *metastore, tarn_hive_call *call, int64_t lock, tarn_error *err)
{
    tarn_binary_begin_struct(&call->arguments, 1);
    tarn_binary_put_integer(&call->arguments, 1, TARN_BINARY_I64, lock);
    tarn_binary_end_struct(&call->arguments);
    return tarn_hive_send(metastore, call, err);
}

/* Should its holder live after all, the heartbeat before its change will stop it. */
static void remove_dead_lock(tarn_metastore *metastore, request *self)
{
    self->dead = 0;
    if (show_locks(metastore, self, take_dead, &(tarn_error){0}) == TARN_OK && self->dead)
        tarn_hive_unlock(metastore, self->dead, &(tarn_error){0});
}

static tarn_status await(tarn_metastore *metastore, request *self, int64_t patience_ms, tarn_error *err)
{
    int64_t start_ms = tarn_monotonic_ms(), search_ms = SEARCH_INTERVAL_MS;
    while (self->state == STATE_WAITING) {
        tarn_hive_call call = {
            "check_lock", true, {TARN_IO, TARN_IO, TARN_CONFLICT}, .take = take_state, .context = self};
        tarn_status rc = send_id(metastore, &call, self->id, err);
        int64_t waited_ms = tarn_monotonic_ms() - start_ms;
        if (rc != TARN_OK)
            return rc;
        if (self->state != STATE_WAITING || waited_ms >= patience_ms || metastore->is_abandoned)
            break;
        if (waited_ms >= search_ms) {
            remove_dead_lock(metastore, self);
            search_ms = waited_ms + SEARCH_INTERVAL_MS;
        }
        tarn_sleep_ms(TARN_MIN(waited_ms / 2 + 1, LONGEST_PAUSE_MS));
    }
    return self->state == STATE_ACQUIRED
               ? TARN_OK
               : tarn_fail(err, TARN_CONFLICT, "another writer holds it; Hive's SHOW LOCKS says who");
}

tarn_status tarn_hive_lock(tarn_metastore *self, const char *database, const char *name, int64_t patience_ms,
                           int64_t *out, tarn_error *err)
{
    request wanted = {database, name, .agent = AGENT_PREFIX};
    tarn_random_uuid(wanted.agent + strlen(wanted.agent));
    tarn_status rc = enqueue_once(self, &wanted, err);
    if (rc == TARN_OK)
        rc = await(self, &wanted, patience_ms, err);
    if (rc == TARN_OK) {
        *out = wanted.id;
        return TARN_OK;
    }
    if (wanted.id)
        tarn_hive_unlock(self, wanted.id, &(tarn_error){0});
    return tarn_wrap(err, "take the lock of %s.%s", database, name);
}

tarn_status tarn_hive_heartbeat(tarn_metastore *self, int64_t lock, tarn_error *err)
{
    return send_id(self,
                   &(tarn_hive_call){"heartbeat", true, .exceptions = {TARN_CONFLICT, TARN_IO, TARN_IO}},
                   lock, err);
}

tarn_status tarn_hive_unlock(tarn_metastore *self, int64_t lock, tarn_error *err)
{
    tarn_status rc =
        send_id(self, &(tarn_hive_call){"unlock", true, .exceptions = {TARN_NOT_FOUND, TARN_IO}}, lock, err);
    return rc == TARN_NOT_FOUND ? TARN_OK : rc;
}
