/* The pipeline and the server take turns at the board. Neither holds it while it waits for the network. */
#include "monitor/monitor.h"

#include <pthread.h>

#include "base/runtime.h"
#include "catalog/json.h"
#include "monitor/metrics.h"
#include "monitor/page.h"
#include "monitor/server.h"

struct tarn_monitor {
    tarn_watcher watcher;
    tarn_observer observer;
    const tarn_observer *next;
    tarn_server *server;
    pthread_mutex_t lock;
    tarn_board board;
};

/* Returns the time, which is read under the lock so that nothing on the board is later. */
static int64_t take_board(tarn_monitor *self)
{
    pthread_mutex_lock(&self->lock);
    return tarn_monotonic_ms();
}

static void leave_board(tarn_monitor *self)
{
    pthread_mutex_unlock(&self->lock);
}

static bool on_progress(void *context, const tarn_progress *progress)
{
    tarn_monitor *self = context;
    tarn_board_progress(&self->board, progress, take_board(self));
    leave_board(self);
    return !self->next->progress || self->next->progress(self->next->context, progress);
}

static void on_commit(void *context, const tarn_commit_event *commit)
{
    tarn_monitor *self = context;
    tarn_board_commit(&self->board, commit, take_board(self));
    leave_board(self);
    if (self->next->committed)
        self->next->committed(self->next->context, commit);
}

static void on_warning(void *context, const char *line)
{
    tarn_monitor *self = context;
    take_board(self);
    self->board.warnings++;
    leave_board(self);
    if (self->next->warn)
        self->next->warn(self->next->context, line);
}

static void on_pulse(tarn_watcher *watcher, const tarn_pulse *pulse)
{
    tarn_monitor *self = (tarn_monitor *)watcher;
    tarn_board_pulse(&self->board, pulse, take_board(self));
    leave_board(self);
}

static void on_reject(tarn_watcher *watcher, const tarn_stream *stream, const tarn_reject *reject)
{
    tarn_monitor *self = (tarn_monitor *)watcher;
    tarn_board_reject(&self->board, stream, reject, take_board(self));
    leave_board(self);
}

static void on_survey(tarn_watcher *watcher, const char *name, const tarn_health *files)
{
    tarn_monitor *self = (tarn_monitor *)watcher;
    take_board(self);
    tarn_table_tally *table = tarn_board_table(&self->board, name);
    if (table) {
        table->files = *files;
        table->was_surveyed = true;
    }
    leave_board(self);
}

/* The failure stands until the next try has had its time. */
static void on_upkeep_failure(tarn_watcher *watcher, const char *name, int64_t rest_ms)
{
    tarn_monitor *self = (tarn_monitor *)watcher;
    int64_t now_ms = take_board(self);
    tarn_table_tally *table = tarn_board_table(&self->board, name);
    if (table) {
        table->upkeep_failures++;
        table->upkeep_failing_until_ms = now_ms + rest_ms + TARN_STALL_MS;
    }
    leave_board(self);
}

static bool show(tarn_monitor *self, void (*write)(const tarn_board *, int64_t, tarn_buf *), tarn_buf *body)
{
    write(&self->board, take_board(self), body);
    leave_board(self);
    return true;
}

static bool answer_page(void *context, tarn_buf *body)
{
    return show(context, tarn_page_write, body);
}

static bool answer_json(void *context, tarn_buf *body)
{
    return show(context, tarn_page_write_json, body);
}

static bool answer_metrics(void *context, tarn_buf *body)
{
    return show(context, tarn_metrics_write, body);
}

/* A stall is no reason to be killed: a restart mends no slow catalog, and may never finish loading keys. */
static bool answer_health(void *context, tarn_buf *body)
{
    (void)context;
    return tarn_buf_text(body, "ok\n");
}

static bool answer_readiness(void *context, tarn_buf *body)
{
    tarn_monitor *self = context;
    int64_t now_ms = take_board(self);
    bool is_ready = tarn_board_is_ready(&self->board, now_ms);
    tarn_buf_printf(body, "%s\n", tarn_board_state(&self->board, now_ms));
    leave_board(self);
    return is_ready;
}

static const tarn_endpoint endpoints[] = {
    {"/", "text/html; charset=utf-8", answer_page, .is_private = true},
    {"/status.json", "application/json", answer_json, .is_private = true},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", .answer = answer_metrics},
    {"/healthz", "text/plain; charset=utf-8", .answer = answer_health},
    {"/readyz", "text/plain; charset=utf-8", .answer = answer_readiness},
    {0},
};

tarn_status tarn_monitor_new(const tarn_address *address, const tarn_observer *observer, tarn_monitor **out,
                             tarn_error *err)
{
    tarn_monitor *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    self->watcher = (tarn_watcher){on_pulse, on_reject, on_survey, on_upkeep_failure};
    self->observer = (tarn_observer){self, on_progress, on_commit, on_warning};
    self->next = observer;
    tarn_json_use_runtime(); /* While no other thread can be using jansson. */
    pthread_mutex_init(&self->lock, NULL);
    tarn_board_init(&self->board, tarn_monotonic_ms());
    tarn_status rc = tarn_server_new(address, endpoints, self, &self->server, err);
    if (rc == TARN_OK)
        *out = self;
    else
        tarn_monitor_free(self);
    return rc;
}

void tarn_monitor_free(tarn_monitor *monitor)
{
    if (!monitor)
        return;
    tarn_server_free(monitor->server);
    tarn_board_dispose(&monitor->board);
    pthread_mutex_destroy(&monitor->lock);
    tarn_free(monitor);
}

void tarn_monitor_name(tarn_monitor *monitor, const char *group, const char *warehouse)
{
    take_board(monitor);
    monitor->board.group = tarn_stream_name_of(group);
    monitor->board.warehouse = tarn_stream_name_of(warehouse);
    leave_board(monitor);
}

const tarn_observer *tarn_monitor_observer(const tarn_monitor *monitor)
{
    return &monitor->observer;
}

tarn_watcher *tarn_monitor_watcher(tarn_monitor *monitor)
{
    return &monitor->watcher;
}
