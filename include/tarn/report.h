/* What a running pipeline tells its caller. Members are only ever added at the end of these structs. */
#ifndef TARN_REPORT_H
#define TARN_REPORT_H

#include <stdbool.h>
#include <stdint.h>

/* Counts since the run began. */
typedef struct tarn_progress {
    int64_t messages, bytes; /* Read from the sources. */
    int64_t changes;         /* Rows, deletes and truncates taken. */
    int64_t rejected;        /* Rows sent to the dead-letter table. */
    int64_t repeated;        /* Messages and rows that an earlier run had stored or rejected. */
    int64_t control;  /* Tombstones, heartbeats, transaction markers, and DDL that renames no column. */
    int64_t excluded; /* Messages of tables that were not selected. */
    int64_t commits;
    int64_t lag;             /* Messages waiting in Kafka. */
    int64_t dropped_deletes; /* Deleted rows that the "changes" option left in their tables. */
} tarn_progress;

typedef struct tarn_commit_event {
    const char *table;
    int64_t snapshot_id;
    int64_t rows_added, rows_removed, files_added, bytes_added;
    int64_t lag;
} tarn_commit_event;

/* Called on the thread that runs the pipeline. Any callback may be NULL. */
typedef struct tarn_observer {
    void *context;
    /* Called after every read, and several times a second while idle. False commits and ends the run. */
    bool (*progress)(void *context, const tarn_progress *progress);
    void (*committed)(void *context, const tarn_commit_event *commit);
    void (*warn)(void *context, const char *line);
} tarn_observer;

#endif
