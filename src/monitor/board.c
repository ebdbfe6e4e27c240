#include "monitor/board.h"

#include "base/runtime.h"
#include "base/utf8.h"

enum {
    SECOND_MS = 1000,
    REJECTING_MS = 5 * 60 * SECOND_MS, /* How long a reject counts against its table. */
};

const int64_t tarn_commit_bucket_ms[] = {10, 50, 250, 1000, 2500, 10000, 30000, 60000, TARN_STALL_MS};

void tarn_board_init(tarn_board *board, int64_t now_ms)
{
    board->started_ms = board->heard_ms = now_ms;
    board->started_wall_ms = tarn_now_ms();
    board->samples[board->sample_count++] = (tarn_sample){.at_ms = now_ms};
}

static void dispose_reject(tarn_shown_reject *reject)
{
    tarn_free(reject->place);
    tarn_free(reject->target);
    tarn_free(reject->reason);
}

void tarn_board_dispose(tarn_board *board)
{
    for (size_t i = 0; i < board->table_count; i++)
        tarn_free(board->tables[i].name);
    for (size_t i = 0; i < TARN_BOARD_REJECTS; i++)
        dispose_reject(&board->rejects[i]);
    tarn_free(board->tables);
    tarn_map_dispose(&board->by_name);
    tarn_free(board->group);
    tarn_free(board->warehouse);
}

tarn_table_tally *tarn_board_table(tarn_board *board, const char *name)
{
    tarn_bytes key = tarn_bytes_of(name);
    size_t place = board->table_count;
    if (tarn_map_get(&board->by_name, key, &place))
        return &board->tables[place];
    if (place == TARN_BOARD_TABLES || key.size == 0 || !tarn_utf8_valid(key))
        return NULL;
    char *copy = tarn_strdup(name);
    if (!copy || !TARN_RESERVE(board->tables, board->table_capacity, place + 1) ||
        !tarn_map_put(&board->by_name, key, place)) {
        tarn_free(copy);
        return NULL;
    }
    board->tables[board->table_count++].name = copy;
    return &board->tables[place];
}

static void walk_tables(tarn_board *board, const tarn_router *router, int64_t now_ms)
{
    for (size_t i = 0; i < router->count; i++) {
        const tarn_sink *sink = router->routes[i]->sink;
        tarn_table_tally *table = sink ? tarn_board_table(board, sink->name.text) : NULL;
        if (table)
            table->has_changes = sink->has_changes;
    }
    board->partitions = 0;
    for (size_t i = 0; router->run && i < router->run->streams.count; i++) {
        const tarn_stream *stream = router->run->streams.items[i];
        board->partitions += stream->kind == TARN_STREAM_PARTITION && !stream->is_idle;
    }
    board->walked_ms = now_ms;
}

static void count_round(tarn_board *board, int64_t took_ms)
{
    board->rounds++;
    board->rounds_ms += took_ms;
    for (size_t i = 0; i < TARN_COMMIT_BUCKETS; i++)
        board->rounds_within[i] += took_ms <= tarn_commit_bucket_ms[i];
}

/* A pipeline that the fence keeps sending back owes its first commit all the while, unless another writer has
 * left it nothing to read. */
static void follow_debt(tarn_board *board, const tarn_pulse *pulse)
{
    bool is_idle =
        pulse->stage == TARN_STAGE_READING && pulse->waiting_messages == 0 && pulse->totals->lag == 0;
    board->waiting_messages = pulse->waiting_messages;
    if (pulse->stage == TARN_STAGE_COMMITTED || is_idle) {
        board->owes_commit = false;
        for (size_t i = 0; board->stage != pulse->stage && i < board->table_count; i++)
            board->tables[i].has_changes = false;
    } else if (pulse->waiting_messages > 0 && !board->owes_commit) {
        board->owes_commit = true;
        board->due_ms = pulse->due_ms;
    }
}

void tarn_board_pulse(tarn_board *board, const tarn_pulse *pulse, int64_t now_ms)
{
    follow_debt(board, pulse);
    if (pulse->stage == TARN_STAGE_STARTING || pulse->stage == TARN_STAGE_RESHARING) {
        board->restarts += pulse->stage == TARN_STAGE_STARTING;
        board->last_reported = *pulse->totals;
    } else if (pulse->stage == TARN_STAGE_COMMITTING) {
        board->commit_began_ms = now_ms;
        board->due_ms = TARN_MIN(board->due_ms, now_ms);
    } else if (pulse->stage == TARN_STAGE_COMMITTED) {
        count_round(board, now_ms - board->commit_began_ms);
    }
    if (pulse->stage == TARN_STAGE_COMMITTING ||
        (pulse->stage == TARN_STAGE_READING && now_ms - board->walked_ms >= SECOND_MS))
        walk_tables(board, pulse->router, now_ms);
    board->stage = pulse->stage;
    board->heard_ms = now_ms;
}

void tarn_board_progress(tarn_board *board, const tarn_progress *totals, int64_t now_ms)
{
    const tarn_progress before = board->totals, *last = &board->last_reported;
    board->totals = *totals;
    board->totals.changes = before.changes + totals->changes - last->changes;
    board->totals.rejected = before.rejected + totals->rejected - last->rejected;
    board->totals.dropped_deletes = before.dropped_deletes + totals->dropped_deletes - last->dropped_deletes;
    board->last_reported = *totals;
    board->heard_ms = now_ms;
    board->peak_lag = TARN_MAX(board->peak_lag, totals->lag);
    if (now_ms - board->samples[(board->sample_count - 1) % TARN_BOARD_SAMPLES].at_ms < SECOND_MS)
        return;
    board->samples[board->sample_count++ % TARN_BOARD_SAMPLES] =
        (tarn_sample){now_ms, totals->messages, board->peak_lag};
    board->peak_lag = 0;
}

void tarn_board_commit(tarn_board *board, const tarn_commit_event *commit, int64_t now_ms)
{
    tarn_table_tally *table = tarn_board_table(board, commit->table);
    board->totals.commits++;
    board->heard_ms = now_ms;
    if (!table)
        return;
    table->commits++;
    table->rows_added += commit->rows_added;
    table->rows_removed += commit->rows_removed;
    table->files_added += commit->files_added;
    table->bytes_added += commit->bytes_added;
    table->last_commit_ms = tarn_now_ms();
    table->has_changes = false;
}

/* Finding a message's line can be slow, so of a flood only the first few of each second are shown. */
void tarn_board_reject(tarn_board *board, const tarn_stream *stream, const tarn_reject *reject,
                       int64_t now_ms)
{
    tarn_table_tally *table = tarn_board_table(board, reject->target);
    tarn_shown_reject *oldest = &board->rejects[board->reject_count % TARN_BOARD_REJECTS];
    int64_t time_ms = tarn_now_ms();
    char place[512];

    if (table) {
        table->rejected++;
        table->rejecting_until_ms = now_ms + REJECTING_MS;
    }
    if (oldest->time_ms / SECOND_MS == time_ms / SECOND_MS)
        return;
    tarn_stream_locate(stream, reject->message, place, sizeof place);
    tarn_shown_reject fresh = {time_ms, tarn_stream_name_of(place), tarn_stream_name_of(reject->target),
                               tarn_stream_name_of(reject->reason)};
    if (fresh.place && fresh.target && fresh.reason) {
        TARN_SWAP(tarn_shown_reject, fresh, *oldest);
        board->reject_count++;
    }
    dispose_reject(&fresh);
}

int64_t tarn_board_overdue_ms(const tarn_board *board, int64_t now_ms)
{
    return board->owes_commit ? TARN_MAX(now_ms - board->due_ms, 0) : 0;
}

static bool is_stalled(const tarn_board *board, int64_t now_ms)
{
    return TARN_MAX(tarn_board_overdue_ms(board, now_ms), now_ms - board->heard_ms) > TARN_STALL_MS;
}

const char *tarn_board_state(const tarn_board *board, int64_t now_ms)
{
    return is_stalled(board, now_ms)             ? "stalled"
           : board->stage == TARN_STAGE_STARTING ? "starting"
           : board->stage == TARN_STAGE_CUT_OFF  ? "disconnected"
           : board->stage == TARN_STAGE_STOPPING ? "stopping"
                                                 : "running";
}

bool tarn_board_is_ready(const tarn_board *board, int64_t now_ms)
{
    return strcmp(tarn_board_state(board, now_ms), "running") == 0;
}

const char *tarn_board_table_health(const tarn_board *board, const tarn_table_tally *table, int64_t now_ms)
{
    return table->has_changes && is_stalled(board, now_ms) ? "stalled"
           : now_ms < table->upkeep_failing_until_ms       ? "upkeep failing"
           : now_ms < table->rejecting_until_ms            ? "rejecting"
                                                           : "healthy";
}
