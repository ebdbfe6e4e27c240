#include "sync/queue.h"

#include <pthread.h>

#include "base/runtime.h"
#include "sync/level.h"

enum {
    IDLE_MS = 20,
    FIRST_PAUSE_MS = 250,
    MOST_DOUBLINGS = 8,
    LAST_TRIES = 3,
    /* How long the end of a run waits for one table. */
    FINISH_PATIENCE_MS = 60 * 1000,
};

typedef struct tarn_sync_entry {
    struct tarn_sync_entry *next;
    tarn_table_name name;
    const char *partition_names;
    bool is_behind;
    int failures; /* In a row. */
    int64_t due_ms;
    char *fault; /* Of the last try, or NULL. */
    bool is_reported;
} tarn_sync_entry;

struct tarn_sync_queue {
    const tarn_sync_settings *settings;
    tarn_thread *thread;
    pthread_t starter;
    atomic_bool is_finishing;
    _Atomic int64_t progress_ms; /* When a table was last levelled. */
    pthread_mutex_t lock;        /* Of all below, and of the entries, but for their names and `next`. */
    tarn_arena arena;
    tarn_sync_entry *newest;
    tarn_sync_entry
        greeting; /* Stands for the first request, which finds a wrong address before any commit. */
};

static tarn_status greet(const tarn_sync_settings *settings, tarn_error *err)
{
    tarn_arena arena = {0};
    tarn_metastore_database database;
    tarn_status rc = tarn_metastore_get_database(settings->metastore, "default", &arena, &database, err);
    tarn_arena_dispose(&arena);
    return rc == TARN_NOT_FOUND ? TARN_OK : rc;
}

/* With the lock held. */
static void note_outcome(tarn_sync_queue *self, tarn_sync_entry *entry, const char *fault)
{
    entry->is_reported = entry->is_reported && fault && entry->fault && strcmp(fault, entry->fault) == 0;
    tarn_free(entry->fault);
    entry->fault = fault ? tarn_strdup(fault) : NULL;
    entry->is_behind |= fault != NULL;
    entry->due_ms =
        fault ? tarn_monotonic_ms() + ((int64_t)FIRST_PAUSE_MS << TARN_MIN(entry->failures, MOST_DOUBLINGS))
              : 0;
    entry->failures = fault ? entry->failures + 1 : 0;
    if (!fault)
        self->progress_ms = tarn_monotonic_ms();
}

/* One try at each table that is behind and due. Whether any is still behind. */
static bool make_round(tarn_sync_queue *self, bool hurries)
{
    bool is_any_behind = false;
    pthread_mutex_lock(&self->lock);
    for (tarn_sync_entry *entry = self->newest; entry; entry = entry->next) {
        if (entry->is_behind && !self->settings->metastore->is_abandoned &&
            (hurries || entry->due_ms <= tarn_monotonic_ms())) {
            const char *partition_names = entry->partition_names;
            tarn_error why;
            entry->is_behind = false;
            pthread_mutex_unlock(&self->lock);
            tarn_status rc = tarn_sync_level(self->settings, &entry->name, partition_names, &why);
            pthread_mutex_lock(&self->lock);
            note_outcome(self, entry, rc == TARN_OK ? NULL : why.message);
        }
        is_any_behind |= entry->is_behind;
    }
    pthread_mutex_unlock(&self->lock);
    return is_any_behind;
}

static void work(void *context)
{
    tarn_sync_queue *self = context;
    if (pthread_equal(pthread_self(), self->starter)) /* No thread could be started. */
        return;
    tarn_error why;
    bool has_answered = greet(self->settings, &why) == TARN_OK;
    pthread_mutex_lock(&self->lock);
    note_outcome(self, &self->greeting, has_answered ? NULL : why.message);
    pthread_mutex_unlock(&self->lock);
    while (!self->is_finishing) {
        make_round(self, false);
        tarn_sleep_ms(IDLE_MS);
    }
    for (int tries = 1; make_round(self, true) && has_answered && tries < LAST_TRIES; tries++)
        ;
}

tarn_status tarn_sync_queue_new(const tarn_sync_settings *settings, tarn_sync_queue **out, tarn_error *err)
{
    tarn_sync_queue *self = *out = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    self->settings = settings;
    self->starter = pthread_self();
    pthread_mutex_init(&self->lock, NULL);
    self->thread = tarn_thread_start(work, self);
    return self->thread ? TARN_OK : tarn_fail(err, TARN_NOMEM, "no thread can be started for the Hive sync");
}

static void stop(tarn_sync_queue *self)
{
    self->settings->metastore->is_abandoned = true;
    self->is_finishing = true;
    while (!tarn_thread_join(&self->thread, FINISH_PATIENCE_MS))
        ;
}

void tarn_sync_queue_free(tarn_sync_queue *queue)
{
    if (!queue)
        return;
    stop(queue);
    for (tarn_sync_entry *entry = queue->newest; entry; entry = entry->next)
        tarn_free(entry->fault);
    tarn_free(queue->greeting.fault);
    tarn_arena_dispose(&queue->arena);
    pthread_mutex_destroy(&queue->lock);
    tarn_free(queue);
}

static tarn_sync_entry *add_entry(tarn_sync_queue *self, const tarn_table_name *name)
{
    char *place = name->location
                      ? NULL
                      : tarn_sprintf("%s/%s/%s", self->settings->warehouse, name->database, name->table);
    const char *location = name->location ? name->location : place;
    tarn_sync_entry *entry = location ? tarn_arena_alloc(&self->arena, 1, sizeof *entry) : NULL;
    if (entry) {
        *entry = (tarn_sync_entry){.next = self->newest, .name = *name};
        entry->name.location = tarn_arena_copy(&self->arena, tarn_bytes_of(location));
    }
    tarn_free(place);
    return entry && entry->name.location ? self->newest = entry : NULL;
}

static tarn_sync_entry *find_entry(const tarn_sync_queue *self, const char *table)
{
    tarn_sync_entry *entry = self->newest;
    while (entry && strcmp(entry->name.text, table) != 0)
        entry = entry->next;
    return entry;
}

bool tarn_sync_queue_enter(tarn_sync_queue *queue, const tarn_table_name *name, const char *partition_names)
{
    pthread_mutex_lock(&queue->lock);
    tarn_sync_entry *entry = find_entry(queue, name->text);
    bool ok = entry || (entry = add_entry(queue, name));
    if (ok && partition_names && !entry->partition_names)
        ok =
            (entry->partition_names = tarn_arena_copy(&queue->arena, tarn_bytes_of(partition_names))) != NULL;
    if (ok)
        entry->is_behind = true;
    pthread_mutex_unlock(&queue->lock);
    return ok;
}

void tarn_sync_queue_touch(tarn_sync_queue *queue, const char *table)
{
    pthread_mutex_lock(&queue->lock);
    tarn_sync_entry *entry = find_entry(queue, table);
    if (entry)
        entry->is_behind = true;
    pthread_mutex_unlock(&queue->lock);
}

void tarn_sync_queue_report(tarn_sync_queue *queue, const tarn_warnings *warnings)
{
    pthread_mutex_lock(&queue->lock);
    tarn_sync_entry *greeting = &queue->greeting;
    if (greeting->fault && !greeting->is_reported)
        tarn_warn(warnings, "Hive sync failed, and will be tried again: %s", greeting->fault);
    greeting->is_reported = true;
    for (tarn_sync_entry *entry = queue->newest; entry; entry = entry->next) {
        if (entry->fault && !entry->is_reported &&
            (!greeting->fault || strcmp(entry->fault, greeting->fault) != 0))
            tarn_warn(warnings, "Hive sync of %s failed, and will be tried again: %s", entry->name.text,
                      entry->fault);
        entry->is_reported = true;
    }
    pthread_mutex_unlock(&queue->lock);
}

tarn_status tarn_sync_queue_finish(tarn_sync_queue *queue, tarn_error *err)
{
    queue->progress_ms = tarn_monotonic_ms();
    queue->is_finishing = true;
    while (!tarn_thread_join(&queue->thread, FIRST_PAUSE_MS) &&
           tarn_monotonic_ms() - queue->progress_ms < FINISH_PATIENCE_MS)
        ;
    stop(queue);
    const tarn_sync_entry *worst = NULL;
    for (const tarn_sync_entry *entry = queue->newest; entry; entry = entry->next)
        if (entry->is_behind && (!worst || entry->fault))
            worst = entry;
    if (!worst)
        return TARN_OK;
    return tarn_fail(err, TARN_IO,
                     "the rows are committed, but the Hive sync of %s is left to the next run: %s",
                     worst->name.text, worst->fault ? worst->fault : "the metastore is too slow");
}
