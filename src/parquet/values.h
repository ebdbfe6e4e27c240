/* Decodes the values of a leaf's pages, in any encoding, into a column laid out as they are stored. */
#pragma once

#include "model/column.h"
#include "parquet/pages.h"
#include "parquet/rle.h"

typedef struct tarn_pq_values {
    const tarn_pq_form *form;
    tarn_column dictionary;
    size_t longest_entry; /* Of the dictionary, in bytes. */
    /* The current page has `plain` values, or else `numbers`: booleans, or indexes into the dictionary. */
    bool indexed;
    tarn_cursor plain;
    tarn_pq_rle_decoder numbers;
    tarn_buf transcoded;
} tarn_pq_values;

TARN_NODISCARD bool tarn_pq_values_init(tarn_pq_values *values, const tarn_pq_form *form);
void tarn_pq_values_dispose(tarn_pq_values *values);
/* Forgets the dictionary. */
void tarn_pq_values_start_chunk(tarn_pq_values *values);
/* Keeps a dictionary page, or starts on a data page, whose bytes must last while it is decoded. */
TARN_NODISCARD tarn_status tarn_pq_values_start_page(tarn_pq_values *values, const tarn_pq_page *page,
                                                     tarn_error *err);
/* Appends the page's next `count` values to a column of the form's width. */
TARN_NODISCARD tarn_status tarn_pq_values_decode(tarn_pq_values *values, size_t count, tarn_column *out,
                                                 tarn_error *err);
