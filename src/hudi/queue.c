/* A ticket is an empty file, named by a number and a token. Its owner writes it again every second, so that
 * the others can tell by the storage's own clock when it has died or been paused. */
#include "hudi/queue.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/runtime.h"
#include "hudi/instants.h"
#include "storage/uri.h"

enum {
    RENEWAL_MS = 1000,
    SILENCE_MS = 3 * RENEWAL_MS,
    LOCAL_PAUSE_MS = 5,
    REMOTE_PAUSE_MS = 50,
};

typedef struct waiter {
    tarn_storage *storage;
    char *lock, *folder;
    char ticket[24 + TARN_UUID_TEXT_SIZE]; /* Empty until it has one. */
    int64_t clock_ms;                      /* The storage's time when it was written, as last seen. */
    uint64_t highest;
    size_t ahead;
} waiter;

static tarn_status note_ticket(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    waiter *self = context;
    uint64_t number = strtoull(entry->name, NULL, 10);
    int order = self->ticket[0] ? strcmp(entry->name, self->ticket) : -1;
    self->highest = TARN_MAX(self->highest, number);
    if (order == 0)
        self->clock_ms = entry->modified_ms;
    if (number == 0 || order >= 0)
        return TARN_OK;
    if (self->clock_ms - entry->modified_ms <= SILENCE_MS) {
        self->ahead++;
        return TARN_OK;
    }
    char *uri = tarn_sprintf("%s/%s", self->folder, entry->name);
    tarn_status rc = tarn_allocated(uri != NULL, err);
    if (uri)
        tarn_storage_discard(self->storage, uri);
    tarn_free(uri);
    return rc;
}

/* TARN_EXISTS if another is ahead, or has the lock. */
static tarn_status try_turn(waiter *self, tarn_lock **out, tarn_error *err)
{
    self->ahead = 0;
    tarn_status rc = tarn_storage_list(self->storage, self->folder, note_ticket, self, err);
    if (rc != TARN_OK)
        return rc;
    return self->ahead > 0 ? TARN_EXISTS : tarn_storage_lock(self->storage, self->lock, out, err);
}

static tarn_status wait_in_line(waiter *self, int64_t patience_ms, tarn_lock **out, tarn_error *err)
{
    char token[TARN_UUID_TEXT_SIZE];
    tarn_random_uuid(token);
    snprintf(self->ticket, sizeof self->ticket, "%020" PRIu64 "-%s", self->highest + 1, token);
    char *uri = tarn_sprintf("%s/%s", self->folder, self->ticket);
    if (!uri)
        return tarn_nomem(err);
    tarn_status rc = TARN_EXISTS;
    int64_t moved_ms = tarn_monotonic_ms(), renewed_ms = moved_ms - RENEWAL_MS;
    while (rc == TARN_EXISTS && tarn_monotonic_ms() - moved_ms < patience_ms) {
        size_t ahead = self->ahead;
        if (tarn_monotonic_ms() - renewed_ms >= RENEWAL_MS) {
            renewed_ms = tarn_monotonic_ms();
            rc =
                tarn_hudi_not_a_commit(tarn_storage_replace(self->storage, uri, tarn_bytes_of(""), err), err);
            if (rc != TARN_OK)
                break;
        }
        tarn_sleep_ms(tarn_uri_is_remote(uri) ? REMOTE_PAUSE_MS : LOCAL_PAUSE_MS);
        rc = try_turn(self, out, err);
        if (self->ahead < ahead)
            moved_ms = tarn_monotonic_ms();
    }
    tarn_storage_discard(self->storage, uri);
    tarn_free(uri);
    return rc;
}

tarn_status tarn_hudi_queue_for_lock(tarn_storage *storage, const char *location, int64_t patience_ms,
                                     tarn_lock **out, bool *has_waited, tarn_error *err)
{
    waiter self = {storage, tarn_sprintf("%s/.hoodie/tarn/lock", location),
                   .folder = tarn_sprintf("%s/.hoodie/tarn/queue", location)};
    tarn_status rc = self.lock && self.folder ? try_turn(&self, out, err) : tarn_nomem(err);
    if ((*has_waited = rc == TARN_EXISTS) && patience_ms > 0)
        rc = wait_in_line(&self, patience_ms, out, err);
    if (rc == TARN_EXISTS)
        rc = tarn_fail(err, TARN_CONFLICT, "another tarn has held the lock %s for %" PRId64 " seconds",
                       self.lock, patience_ms / 1000);
    tarn_free(self.lock);
    tarn_free(self.folder);
    return rc;
}
