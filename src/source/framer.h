/* Cuts text into messages: JSON Lines, pretty-printed values, and the elements of arrays, in any mix.
 *
 * Offsets and hashes of messages are stored, so the cuts depend on the text alone, never on how much of it
 * has arrived: the framer asks for more rather than guess. It does not judge messages; a broken one is cut as
 * narrowly as its layout allows, and left for the decoder to reject.
 *
 * - Outside arrays a message is one line, or a valid object that spans lines.
 * - A "[" opens an array if "{", "]" or the end of the line follows. So "[INFO] up" and "[1,2]" are lines.
 * - A broken element runs to its own comma, or at most to the end of its line.
 * - A broken pretty-printed object runs as far as its indentation does. */
#pragma once

#include "base/core.h"

/* What follows the text at hand. */
typedef enum tarn_ending {
    TARN_ENDING_NONE,    /* More text. */
    TARN_ENDING_FOR_NOW, /* The end of a file, which may be half written. */
    TARN_ENDING_FOR_GOOD,
} tarn_ending;

/* A zeroed tarn_framer is at the start of its input. */
typedef struct tarn_framer {
    size_t indent;         /* Of the current line. */
    bool past_indent;      /* The line has had something other than white space. */
    bool in_array;         /* Between the elements of an array... */
    bool array_began_here; /* ...which opened on the current line. */
} tarn_framer;

/* Finds the next message, without the white space around it, at or after `*at`, and moves `*at` to its end.
 * If the text holds no whole one, the result is empty, and `*at` is where the unfinished one starts. */
tarn_bytes tarn_framer_next(tarn_framer *framer, tarn_bytes text, size_t *at, tarn_ending ending);
