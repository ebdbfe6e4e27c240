/* The folder holds numbered records, and whoever made the highest has the lease. An empty record is a lease
 * that was given up. Any other names its holder, who writes it again every few seconds.
 *
 * - To take the lease is to create the next number. So is to publish: that record also holds the file that is
 *   to be made. A holder and its successor thus race for one name, and only one of them wins.
 * - A successor first makes the file that the last record holds, since its author may wake up and make it.
 * - The highest record is never removed. Lower ones are, so whoever creates a number then lists the folder,
 *   to see that it has not just filled a gap. */
#include "storage/lease.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/process.h"
#include "base/strings.h"

#define CLOCK_NAME "clock"

enum {
    RENEWAL_S = 4,
};

typedef struct lease {
    tarn_lock base;
    tarn_storage *storage;
    char *folder, *holder; /* The second is a line: "PID PLACE TOKEN". */
    pthread_t taker;
    tarn_thread *renewer;
    pthread_mutex_t lock; /* For the rest, and held while a record is written. */
    pthread_cond_t changed;
    uint64_t number;
    bool is_held;
} lease;

typedef struct survey {
    const char *folder;
    uint64_t highest, size;
    int64_t modified_ms, clock_ms;
    tarn_strings uris; /* Of all records. */
} survey;

static tarn_status note_record(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    survey *self = context;
    char *end = NULL;
    uint64_t number = strtoull(entry->name, &end, 10);
    if (strcmp(entry->name, CLOCK_NAME) == 0)
        self->clock_ms = entry->modified_ms;
    if (number == 0 || *end != '\0')
        return TARN_OK;
    if (number > self->highest) {
        self->highest = number;
        self->size = entry->size;
        self->modified_ms = entry->modified_ms;
    }
    char *uri = tarn_sprintf("%s/%s", self->folder, entry->name);
    bool ok = uri && tarn_strings_add(&self->uris, tarn_bytes_of(uri));
    tarn_free(uri);
    return tarn_allocated(ok, err);
}

/* `out` starts zeroed, or as an earlier survey. */
static tarn_status look(const lease *self, survey *out, tarn_error *err)
{
    tarn_strings_dispose(&out->uris);
    *out = (survey){.folder = self->folder};
    return tarn_storage_list(self->storage, self->folder, note_record, out, err);
}

static char *record_uri(const lease *self, uint64_t number)
{
    return tarn_sprintf("%s/%" PRIu64, self->folder, number);
}

static tarn_status write_record(const lease *self, uint64_t number, tarn_bytes record, bool is_new,
                                tarn_error *err)
{
    char *uri = record_uri(self, number);
    tarn_status rc =
        uri ? (is_new ? tarn_storage_create : tarn_storage_replace)(self->storage, uri, record, err)
            : tarn_nomem(err);
    tarn_free(uri);
    return rc;
}

/* So that a restart on the same machine need not wait. */
static bool has_ended(const char *holder)
{
    char place[TARN_PLACE_BYTES], *rest = NULL;
    long pid = strtol(holder, &rest, 10);
    return tarn_process_place(place) && rest[0] == ' ' && strncmp(rest + 1, place, strlen(place)) == 0 &&
           rest[1 + strlen(place)] == ' ' && tarn_process_has_ended(pid);
}

/* The time of a file that was just written is the storage's own, whatever this machine's clock says. */
static tarn_status is_silent(const lease *self, survey *seen, bool *out, tarn_error *err)
{
    uint64_t number = seen->highest;
    char *uri = tarn_sprintf("%s/" CLOCK_NAME, self->folder);
    tarn_status rc = uri ? tarn_storage_replace(self->storage, uri, tarn_bytes_of(""), err) : tarn_nomem(err);
    tarn_free(uri);
    if (rc == TARN_OK)
        rc = look(self, seen, err);
    *out = seen->highest == number && seen->clock_ms - seen->modified_ms > TARN_LEASE_MS;
    return rc;
}

static tarn_status find_file(tarn_storage *storage, const char *uri, tarn_error *err)
{
    tarn_reader *file = NULL;
    tarn_status rc = tarn_storage_open(storage, uri, &file, err);
    tarn_reader_close(file);
    return rc;
}

/* After the holder's line come the folder, the guard and the file's name, each with a NUL, and the file. */
static tarn_status finish_publishing(const lease *self, tarn_bytes record, tarn_error *err)
{
    const char *words[4];
    for (size_t i = 0; i < TARN_COUNT(words); i++) {
        const uint8_t *end = record.size ? memchr(record.data, i == 0 ? '\n' : '\0', record.size) : NULL;
        if (!end)
            return TARN_OK;
        words[i] = (const char *)record.data;
        record = tarn_bytes_after(record, (size_t)(end + 1 - record.data));
    }
    if (!tarn_storage_is_same(self->storage, words[1], self->folder)) /* The folder is a copy. */
        return TARN_OK;
    tarn_status rc = find_file(self->storage, words[2], err);
    if (rc == TARN_OK)
        rc = tarn_storage_create(self->storage, words[3], record, err);
    return rc == TARN_NOT_FOUND || rc == TARN_EXISTS ? TARN_OK : rc;
}

/* TARN_EXISTS unless the holder is gone. */
static tarn_status succeed(const lease *self, survey *seen, tarn_error *err)
{
    tarn_buf record = {0};
    char *uri = record_uri(self, seen->highest);
    tarn_status rc = uri ? tarn_storage_get(self->storage, uri, &record, err) : tarn_nomem(err);
    bool is_gone = record.size == 0 || has_ended(tarn_buf_string(&record));
    if (rc == TARN_OK && !is_gone)
        rc = is_silent(self, seen, &is_gone, err);
    if (rc == TARN_OK && is_gone)
        rc = finish_publishing(self, tarn_buf_bytes(&record), err);
    tarn_buf_dispose(&record);
    tarn_free(uri);
    return rc == TARN_NOT_FOUND || (rc == TARN_OK && !is_gone) ? TARN_EXISTS : rc;
}

static void renew(void *context)
{
    lease *self = context;
    if (pthread_equal(pthread_self(), self->taker)) /* No thread could start, so the lease will run out. */
        return;
    pthread_mutex_lock(&self->lock);
    while (self->is_held) {
        struct timespec due;
        clock_gettime(CLOCK_MONOTONIC, &due);
        due.tv_sec += RENEWAL_S;
        if (pthread_cond_timedwait(&self->changed, &self->lock, &due) == ETIMEDOUT && self->is_held)
            (void)write_record(self, self->number, tarn_bytes_of(self->holder), false, &(tarn_error){0});
    }
    pthread_mutex_unlock(&self->lock);
}

static tarn_status lost(lease *self, tarn_error *err)
{
    self->is_held = false;
    return tarn_fail(err, TARN_CONFLICT, "another writer has taken over %s", self->folder);
}

static tarn_status check_highest(lease *self, tarn_error *err)
{
    survey seen = {0};
    tarn_status rc = self->is_held ? look(self, &seen, err) : TARN_OK;
    tarn_strings_dispose(&seen.uris);
    return rc == TARN_OK && seen.highest != self->number ? lost(self, err) : rc;
}

static tarn_status lease_check(tarn_lock *lock, tarn_error *err)
{
    lease *self = (lease *)lock;
    pthread_mutex_lock(&self->lock);
    tarn_status rc = check_highest(self, err);
    pthread_mutex_unlock(&self->lock);
    return rc;
}

/* From here on a successor may make the file, so no failure proves that it is not there. */
static tarn_status follow_through(lease *self, const char *uri, tarn_bytes data, tarn_error *err)
{
    self->number++;
    tarn_status rc = check_highest(self, err);
    if (rc == TARN_OK)
        rc = tarn_storage_create(self->storage, uri, data, err);
    if (rc == TARN_CONFLICT && find_file(self->storage, uri, &(tarn_error){0}) == TARN_OK)
        rc = TARN_OK;
    return rc == TARN_OK || rc == TARN_EXISTS ? TARN_OK : (err->status = TARN_COMMIT_UNKNOWN);
}

static tarn_status lease_publish(tarn_lock *lock, const char *guard, const char *uri, tarn_bytes data,
                                 tarn_error *err)
{
    lease *self = (lease *)lock;
    tarn_buf record = {0};
    tarn_buf_printf(&record, "%s%s%c%s%c%s%c", self->holder, self->folder, 0, guard, 0, uri, 0);
    tarn_buf_add(&record, data);
    pthread_mutex_lock(&self->lock);
    tarn_status rc = record.failed ? tarn_nomem(err) : check_highest(self, err);
    if (rc == TARN_OK)
        rc = write_record(self, self->number + 1, tarn_buf_bytes(&record), true, err);
    if (rc == TARN_OK)
        rc = follow_through(self, uri, data, err);
    if (rc == TARN_EXISTS)
        rc = lost(self, err);
    if (rc == TARN_COMMIT_UNKNOWN) /* The record must stay as it is, for the next holder to settle. */
        self->is_held = false;
    pthread_mutex_unlock(&self->lock);
    tarn_buf_dispose(&record);
    return rc;
}

static void lease_release(tarn_lock *lock)
{
    lease *self = (lease *)lock;
    pthread_mutex_lock(&self->lock);
    if (self->is_held) /* If this fails, the lease runs out. */
        (void)write_record(self, self->number, tarn_bytes_of(""), false, &(tarn_error){0});
    self->is_held = false;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    while (!tarn_thread_join(&self->renewer, TARN_LEASE_MS))
        continue;
    pthread_cond_destroy(&self->changed);
    tarn_free(self->folder);
    tarn_free(self->holder);
    tarn_free(self);
}

static tarn_status take(lease *self, tarn_error *err)
{
    survey seen = {0};
    tarn_status rc = look(self, &seen, err);
    self->number = seen.highest + 1;
    if (rc == TARN_OK && seen.size > 0)
        rc = succeed(self, &seen, err);
    if (rc == TARN_OK)
        rc = write_record(self, self->number, tarn_bytes_of(self->holder), true, err);
    if ((self->is_held = rc == TARN_OK))
        rc = check_highest(self, err);
    if (rc == TARN_OK) /* The next holder removes any that stay. */
        (void)!tarn_storage_remove_all(self->storage, (const char *const *)seen.uris.items, seen.uris.count,
                                       &(tarn_error){0});
    tarn_strings_dispose(&seen.uris);
    if (rc == TARN_EXISTS || rc == TARN_CONFLICT)
        return tarn_fail(err, TARN_EXISTS, "another writer holds %s", self->folder);
    return rc == TARN_COMMIT_UNKNOWN ? (err->status = TARN_IO) : rc;
}

tarn_status tarn_lease_take(tarn_storage *storage, const char *uri, tarn_lock **out, tarn_error *err)
{
    char place[TARN_PLACE_BYTES], token[TARN_UUID_TEXT_SIZE];
    pthread_condattr_t steady;
    lease *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    tarn_process_place(place);
    tarn_random_uuid(token);
    *self = (lease){.base = {lease_release, lease_check, lease_publish},
                    .storage = storage,
                    .folder = tarn_sprintf("%s.lease", uri),
                    .holder = tarn_sprintf("%ld %s %s\n", (long)getpid(), place, token),
                    .taker = pthread_self(),
                    .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&self->changed, &steady);
    pthread_condattr_destroy(&steady);
    tarn_status rc = self->folder && self->holder ? take(self, err) : tarn_nomem(err);
    if (rc != TARN_OK) {
        lease_release(&self->base);
        return rc;
    }
    self->renewer = tarn_thread_start(renew, self);
    *out = &self->base;
    return TARN_OK;
}
