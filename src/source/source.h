/* Where messages come from. Each source embeds tarn_source first; callers use the wrappers, from one thread.
 *
 * A source delivers one or more streams: a Kafka partition, a file, a pipe. Order holds within a stream. */
#pragma once

#include "base/error.h"
#include "model/message.h"

typedef struct tarn_source tarn_source;
typedef struct tarn_member tarn_member;

/* A point in a stream: every message with a lower offset lies before it. */
typedef struct tarn_position {
    const char *source_id; /* See tarn_stream.id. */
    int32_t partition;
    int64_t offset;
    tarn_uint128 hash; /* A file's first `offset` bytes, or Kafka's last message before it. */
} tarn_position;

typedef enum tarn_stream_kind {
    TARN_STREAM_PARTITION, /* Resumed from the pipeline's mark. */
    TARN_STREAM_FILE,      /* Read from its start in every run. */
    TARN_STREAM_PIPE,      /* Cannot be read again, so it has no position. */
} tarn_stream_kind;

/* Owned by its source, and valid until that is freed. */
typedef struct tarn_stream {
    tarn_source *source;
    tarn_stream_kind kind;
    uint32_t number;
    const char *name; /* For people: the topic, or the path as given. Valid UTF-8. */
    /* The same in every run. Kafka: "kafka:CLUSTER_ID/TOPIC". A file: "file:" and a hash of its first
     * message, which other files may share. A pipe: "pipe:" and a random UUID. */
    const char *id;
    int32_t partition, partition_count; /* 0 of 1, except in Kafka. */
    int64_t next_offset;                /* Just past the last message delivered; at first, where it starts. */
    int64_t first_offset, first_end;    /* Where a partition started, and where it ended then. */
    /* A partition that is left to another copy. Once the caller clears this, the next poll reads it. */
    bool is_idle;
    bool finished; /* A file or pipe that will deliver no more. */
    /* The last message delivered is not the last of its database's transaction. */
    bool is_within_transaction;
    const struct tarn_layout *layout; /* The types of its rows, if they are not in its messages; or NULL. */
} tarn_stream;

/* All streams of a run, by number. Sources add theirs, when they open or poll, before any message of them. */
typedef struct tarn_streams {
    tarn_stream **items;
    size_t count, capacity;
} tarn_streams;

typedef struct tarn_poll {
    size_t max_messages; /* Above 0. Only the rest of a transaction may exceed it. */
    size_t max_bytes;    /* A target; one message may exceed it. */
    int64_t timeout_ms;  /* How long to wait if there is nothing at all. */
    /* A transaction that is too large for one delivery may not begin, nor a message that is too large end the
     * run: the delivery says so instead. */
    bool defers_large;
} tarn_poll;

/* Valid until the next poll. */
typedef struct tarn_delivery {
    const tarn_message *messages;
    size_t count;
    bool ended;        /* Nothing follows these. */
    bool has_deferred; /* See tarn_poll.defers_large. */
} tarn_delivery;

typedef tarn_status (*tarn_header_fn)(void *context, const char *name, tarn_bytes value, tarn_error *err);

typedef struct tarn_source_ops {
    tarn_status (*poll)(tarn_source *self, const tarn_poll *poll, tarn_delivery *out, tarn_error *err);
    /* Adds the hash to `out`, the stream's position at its `next_offset`. It works on a finished stream too.
     * NULL if the offset says it all. */
    tarn_status (*position)(tarn_source *self, const tarn_stream *stream, tarn_position *out,
                            tarn_error *err);
    /* Whether `position`, which has this stream's id and partition, is a point in it, read yet or not. Asked
     * only up to the poll after the stream's last message. It fails if the position should be in the stream
     * but cannot be, as in a topic that was made again. NULL in a pipe. */
    tarn_status (*contains)(tarn_source *self, const tarn_stream *stream, const tarn_position *position,
                            bool *out, tarn_error *err);
    /* Names a message of the last delivery for people: "app.jsonl line 12", "orders[3] offset 120". */
    void (*locate)(tarn_source *self, const tarn_message *message, char *out, size_t size);
    /* The rest may be NULL. Visits the headers of a message of the last delivery; a null value has no `data`.
     */
    tarn_status (*headers)(tarn_source *self, const tarn_message *message, tarn_header_fn visit,
                           void *context, tarn_error *err);
    /* When a message of the last delivery was sent, or -1. Any thread may ask. */
    int64_t (*time_ms)(const tarn_message *message);
    /* Says that all that was delivered is stored, for the source to show to lag monitors. It cannot fail. */
    void (*acknowledge)(tarn_source *self);
    /* How many messages wait behind those delivered, as far as is known without asking. */
    int64_t (*lag)(tarn_source *self);
    void (*destroy)(tarn_source *self);
} tarn_source_ops;

struct tarn_source {
    const tarn_source_ops *ops;
    bool endless;        /* Its deliveries never end. */
    bool is_cut_off;     /* As of the last call, some of its servers do not answer. */
    tarn_member *member; /* The caller's, which tells its share; or NULL. */
};

/* A copy of a path, with ? for what is not UTF-8; or NULL. */
char *tarn_stream_name_of(const char *path);
/* The stream with that id and partition, or NULL. */
const tarn_stream *tarn_streams_find(const tarn_streams *streams, const char *id, int32_t partition);
/* Gives the stream its number. */
TARN_NODISCARD bool tarn_streams_add(tarn_streams *streams, tarn_stream *stream);
void tarn_streams_dispose(tarn_streams *streams);

TARN_NODISCARD tarn_status tarn_source_poll(tarn_source *source, const tarn_poll *poll, tarn_delivery *out,
                                            tarn_error *err);
void tarn_source_acknowledge(tarn_source *source);
int64_t tarn_source_lag(tarn_source *source);
void tarn_source_free(tarn_source *source);

TARN_NODISCARD tarn_status tarn_stream_position(const tarn_stream *stream, tarn_position *out,
                                                tarn_error *err);
/* Takes a position of any stream. */
TARN_NODISCARD tarn_status tarn_stream_contains(const tarn_stream *stream, const tarn_position *position,
                                                bool *out, tarn_error *err);
int64_t tarn_stream_time_ms(const tarn_stream *stream, const tarn_message *message);
void tarn_stream_locate(const tarn_stream *stream, const tarn_message *message, char *out, size_t size);
TARN_NODISCARD tarn_status tarn_stream_headers(const tarn_stream *stream, const tarn_message *message,
                                               tarn_header_fn visit, void *context, tarn_error *err);
