/* All that is known of a running pipeline. One thread at a time. `now_ms` is the monotonic clock.
 *
 * Whatever grows while a pipeline hangs is worked out when it is read, since a hung pipeline reports nothing.
 * Where memory runs out, a table or a reject goes unlisted and the run goes on. */
#pragma once

#include "ingest/watcher.h"

enum {
    TARN_STALL_MS = 5 * 60 * 1000,
    TARN_BOARD_TABLES = 10000, /* Their names come from the data. */
    TARN_BOARD_REJECTS = 20,
    TARN_BOARD_SAMPLES = 3600, /* At most one a second. */
    TARN_COMMIT_BUCKETS = 9,
};

extern const int64_t tarn_commit_bucket_ms[TARN_COMMIT_BUCKETS];

typedef struct tarn_table_tally {
    char *name;
    int64_t commits, rows_added, rows_removed, files_added, bytes_added, rejected, upkeep_failures;
    int64_t last_commit_ms; /* By the wall clock, or 0. */
    int64_t rejecting_until_ms, upkeep_failing_until_ms;
    bool has_changes, was_surveyed;
    tarn_health files;
} tarn_table_tally;

typedef struct tarn_shown_reject {
    int64_t time_ms;               /* By the wall clock. */
    char *place, *target, *reason; /* Valid UTF-8. */
} tarn_shown_reject;

typedef struct tarn_sample {
    int64_t at_ms, messages;
    int64_t peak_lag; /* Since the sample before. */
} tarn_sample;

typedef struct tarn_board {
    char *group, *warehouse; /* NULL until they are known. */
    int64_t started_ms, started_wall_ms, heard_ms, walked_ms;
    tarn_stage stage;
    /* A pipeline takes back its counts of what the fence has stopped. These never fall. */
    tarn_progress totals, last_reported;
    int64_t warnings, restarts, peak_lag, partitions;
    int64_t waiting_messages, due_ms;
    bool owes_commit;
    int64_t commit_began_ms, rounds, rounds_ms, rounds_within[TARN_COMMIT_BUCKETS];

    tarn_table_tally *tables;
    size_t table_count, table_capacity;
    tarn_map by_name;
    /* Two rings, each with the count of all that were ever added. */
    tarn_shown_reject rejects[TARN_BOARD_REJECTS];
    tarn_sample samples[TARN_BOARD_SAMPLES];
    size_t reject_count, sample_count;
} tarn_board;

/* `board` starts zeroed. */
void tarn_board_init(tarn_board *board, int64_t now_ms);
void tarn_board_dispose(tarn_board *board);

void tarn_board_pulse(tarn_board *board, const tarn_pulse *pulse, int64_t now_ms);
void tarn_board_progress(tarn_board *board, const tarn_progress *totals, int64_t now_ms);
void tarn_board_commit(tarn_board *board, const tarn_commit_event *commit, int64_t now_ms);
void tarn_board_reject(tarn_board *board, const tarn_stream *stream, const tarn_reject *reject,
                       int64_t now_ms);
/* Adds the table if it is new. NULL if it cannot be listed. Valid until the next change. */
tarn_table_tally *tarn_board_table(tarn_board *board, const char *name);

/* How long the messages that were read have waited beyond the time for their commit. 0 while idle. */
int64_t tarn_board_overdue_ms(const tarn_board *board, int64_t now_ms);
/* "starting", "running", "disconnected", "stalled" or "stopping". */
const char *tarn_board_state(const tarn_board *board, int64_t now_ms);
bool tarn_board_is_ready(const tarn_board *board, int64_t now_ms);
/* "stalled", "upkeep failing", "rejecting" or "healthy". */
const char *tarn_board_table_health(const tarn_board *board, const tarn_table_tally *table, int64_t now_ms);
