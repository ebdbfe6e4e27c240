/* Where generated messages come from: a built-in stream or a simulation. A feed never waits. */
#pragma once

#include "base/buf.h"
#include "generate/settings.h"

/* The caller empties the buffers before each message. */
typedef struct tarn_gen_feed_message {
    tarn_buf value;
    tarn_buf key;  /* Empty if there is none. */
    tarn_buf flat; /* The value without nesting; filled only if `wants_flat`. */
    bool wants_flat;
} tarn_gen_feed_message;

typedef struct tarn_gen_feed tarn_gen_feed;
typedef struct tarn_gen_feed_ops {
    /* Moves on to the next message, and says when it is due, counted from the start of the run. False at the
     * end. NULL in a feed that neither pauses nor ends. */
    bool (*advance)(tarn_gen_feed *self, int64_t elapsed_ms, int64_t *due_ms);
    /* Writes that message. The caller checks the buffers for a failed allocation. */
    tarn_status (*write)(tarn_gen_feed *self, tarn_gen_feed_message *out, tarn_error *err);
    void (*destroy)(tarn_gen_feed *self);
} tarn_gen_feed_ops;
struct tarn_gen_feed {
    const tarn_gen_feed_ops *ops;
};

/* The built-in streams start at 2024-01-01 UTC, whatever the clock says, so that a seed repeats them. */
#define TARN_FEED_EPOCH_S INT64_C(1704067200)

/* These return NULL if memory ran out. */
tarn_gen_feed *tarn_log_feed_new(uint64_t seed);
/* `kind` is Canal or Debezium. A known `count` spreads the changes over one year. */
tarn_gen_feed *tarn_order_feed_new(tarn_generated_kind kind, uint64_t seed, int64_t count);
