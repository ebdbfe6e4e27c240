/* Builds a chunk's dictionary (Encodings.md, "Dictionary Encoding"), and gives up early if it will not pay.
 */
#pragma once

#include "parquet/shred.h"

/* A zeroed one is closed. Its memory is kept from chunk to chunk. */
typedef struct tarn_pq_dictionary {
    bool open;
    size_t count;
    tarn_buf values;  /* PLAIN and padded, as in a draft: the dictionary page. */
    tarn_buf indexes; /* A uint16_t for each value of the last draft. */

    size_t width, most_entries, seen;
    tarn_buf offsets; /* Where each byte array starts in `values`. */
    tarn_buf slots;   /* A hash table of indexes plus one. */
    unsigned slot_bits;
    tarn_buf marks; /* Scratch. */
} tarn_pq_dictionary;

void tarn_pq_dictionary_dispose(tarn_pq_dictionary *dictionary);
/* Empties it for a chunk of that many rows. It stays closed if the chunk is better off without. */
TARN_NODISCARD bool tarn_pq_dictionary_start(tarn_pq_dictionary *dictionary, const tarn_pq_form *form,
                                             size_t row_count);
/* Sets `indexes` for the draft's values; or closes the dictionary, which keeps what earlier drafts added.
 * False if memory ran out. */
TARN_NODISCARD bool tarn_pq_dictionary_add(tarn_pq_dictionary *dictionary, const tarn_pq_draft *draft);
/* Replaces `out` with the distinct values of the last draft, PLAIN and padded. False if memory ran out. */
TARN_NODISCARD bool tarn_pq_dictionary_used(tarn_pq_dictionary *dictionary, tarn_buf *out);
