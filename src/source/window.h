/* The part of a file or pipe that is in memory, and the messages cut from it.
 *
 * Its owner appends to `text`, has each block indexed, takes messages until the window is starved, and then
 * discards what was taken. Indexing is all the work that JSON Lines need, and can run in parallel. */
#pragma once

#include "base/buf.h"
#include "source/framer.h"
#include "source/open.h"
#include "source/transaction.h"

enum {
    TARN_WINDOW_BLOCK_BYTES = 128 << 10
};

typedef struct tarn_window {
    tarn_stream stream;
    char *name;
    tarn_warnings warnings;

    tarn_buf text;
    int64_t text_offset, lines_before; /* Where `text` starts in the input. */
    tarn_ending ending;                /* The owner sets it. */
    size_t taken;                      /* The bytes of `text` that are framed. */
    bool starved;                      /* The rest holds no whole message. */
    tarn_framer framer;

    struct tarn_newlines *blocks;
    size_t block_count, block_capacity;
    size_t next_block, next_newline; /* The first newline that framing has not passed. */

    const tarn_stamper *stamper; /* NULL unless messages may name their transactions. */
    tarn_transaction open;       /* The one that the last delivery ended within. */
    tarn_transaction held;       /* The one that starves the window, for lack of its end. */
    bool is_quiet;               /* The owner sets it when no text has come for TARN_QUIET_MS. */

    tarn_message *messages;
    size_t message_count, message_capacity;
    bool has_met_large; /* A message past the limit. */
} tarn_window;

TARN_NODISCARD bool tarn_window_init(tarn_window *window, tarn_source *source, tarn_stream_kind kind,
                                     const char *name, const tarn_source_options *options);
void tarn_window_dispose(tarn_window *window);

/* The size that `text` should reach before the next take. An unfinished message is given twice the room each
 * time, so that the work of measuring it again stays linear. */
size_t tarn_window_goal(const tarn_window *window, const tarn_poll *poll);
/* Drops the first `size` bytes, which must be taken. All blocks must then be indexed again. */
void tarn_window_discard(tarn_window *window, size_t size);
/* Makes room for `size` bytes of text, and for their index. */
TARN_NODISCARD bool tarn_window_reserve(tarn_window *window, size_t size);
/* Finds the newlines in the first `size` bytes of a block. Any threads, each with a block of its own. */
TARN_NODISCARD bool tarn_window_index(tarn_window *window, size_t block, size_t size);
/* Sets the size of the text, once all its blocks are indexed. */
void tarn_window_filled(tarn_window *window, size_t size);

/* Delivers the next messages; none only if it is starved, or has deferred what is too large. */
TARN_NODISCARD tarn_status tarn_window_take(tarn_window *window, const tarn_poll *poll, tarn_delivery *out,
                                            tarn_error *err);
/* Adds the stream to the run. Call it once, after the first take that delivers. `id` is borrowed. */
TARN_NODISCARD bool tarn_window_announce(tarn_window *window, tarn_streams *streams, const char *id);
/* Reports what the end of the input left unfinished, and frees the buffers. */
void tarn_window_finish(tarn_window *window);

/* Writes "NAME line N" for an offset of the input that lies in the window. */
void tarn_window_locate(const tarn_window *window, int64_t offset, char *out, size_t size);
