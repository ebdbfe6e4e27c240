#include "parquet/decoder.h"

#include "parquet/convert.h"

enum {
    MOST_ENTRIES = 1 << 27 /* In one batch. A few damaged bytes could otherwise ask for any number. */
};

bool tarn_pq_decoder_init(tarn_pq_decoder *decoder, const tarn_pq_node *leaf, tarn_reader *file,
                          tarn_pq_codec *codec)
{
    *decoder = (tarn_pq_decoder){.leaf = leaf, .pages = {.file = file, .codec = codec}};
    return tarn_pq_values_init(&decoder->values, &leaf->form) &&
           tarn_column_init(&decoder->stored, &(tarn_field){.type = tarn_pq_stored_type(&leaf->form)});
}

void tarn_pq_decoder_dispose(tarn_pq_decoder *decoder)
{
    tarn_buf_dispose(&decoder->repetitions);
    tarn_buf_dispose(&decoder->definitions);
    tarn_pq_pages_dispose(&decoder->pages);
    tarn_pq_values_dispose(&decoder->values);
    tarn_column_dispose(&decoder->stored);
    tarn_pq_page_index_dispose(&decoder->index);
}

static tarn_pq_rle_decoder levels_over(tarn_bytes bytes, uint32_t highest)
{
    return (tarn_pq_rle_decoder){.in = tarn_cursor_over(bytes.data, bytes.size),
                                 .width = tarn_pq_bit_width(highest)};
}

/* Moves on, unless the current page has entries left. */
static tarn_status find_entries(tarn_pq_decoder *decoder, tarn_error *err)
{
    tarn_pq_levels levels = decoder->leaf->levels;
    while (decoder->left_in_page == 0) {
        tarn_pq_page page;
        tarn_status rc = tarn_pq_pages_next(&decoder->pages, levels, &page, err);
        if (rc != TARN_OK)
            return rc;
        if (!page.is_dictionary && page.entry_count > decoder->left_in_chunk)
            return tarn_fail(err, TARN_CORRUPT, "a page has more values than its column chunk");
        if ((rc = tarn_pq_values_start_page(&decoder->values, &page, err)) != TARN_OK)
            return rc;
        decoder->left_in_page = page.is_dictionary ? 0 : page.entry_count;
        decoder->page_repetitions = levels_over(page.repetitions, levels.repetition);
        decoder->page_definitions = levels_over(page.definitions, levels.definition);
    }
    return TARN_OK;
}

tarn_status tarn_pq_decoder_start(tarn_pq_decoder *decoder, const tarn_pq_extent *chunk, tarn_error *err)
{
    tarn_pq_values_start_chunk(&decoder->values);
    decoder->left_in_chunk = (size_t)chunk->entry_count;
    decoder->left_in_page = decoder->ahead_at = decoder->ahead_end = decoder->row = 0;
    decoder->chunk = chunk;
    decoder->has_skipped = false;
    return find_entries(decoder, err);
}

static tarn_status damaged_levels(tarn_error *err)
{
    return tarn_fail(err, TARN_CORRUPT, "a page's levels are damaged");
}

/* Takes the definition levels and values of the page's next `count` entries. */
static tarn_status take_entries(tarn_pq_decoder *decoder, size_t count, tarn_column *out, tarn_error *err)
{
    const uint32_t highest = decoder->leaf->levels.definition;
    size_t value_count = count;
    if (highest > 0) {
        uint32_t *levels = (void *)tarn_buf_extend(&decoder->definitions, count * sizeof *levels);
        uint32_t defined = 0, too_high = 0;
        if (!levels)
            return tarn_nomem(err);
        if (!tarn_pq_rle_decode(&decoder->page_definitions, levels, count))
            return damaged_levels(err);
        for (size_t i = 0; i < count; i++) {
            defined += levels[i] == highest;
            too_high |= levels[i] > highest;
        }
        if (too_high)
            return damaged_levels(err);
        value_count = defined;
    }
    decoder->entry_count += count;
    decoder->value_count += value_count;
    decoder->left_in_page -= count;
    decoder->left_in_chunk -= count;
    return out ? tarn_pq_values_decode(&decoder->values, value_count, out, err) : TARN_OK;
}

static tarn_status read_flat(tarn_pq_decoder *decoder, size_t row_count, tarn_column *out, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    while (rc == TARN_OK && decoder->entry_count < row_count && (rc = find_entries(decoder, err)) == TARN_OK)
        rc = take_entries(decoder, TARN_MIN(row_count - decoder->entry_count, decoder->left_in_page), out,
                          err);
    return rc;
}

static tarn_status look_ahead(tarn_pq_decoder *decoder, tarn_error *err)
{
    if (decoder->ahead_at < decoder->ahead_end)
        return TARN_OK;
    tarn_status rc = find_entries(decoder, err);
    if (rc != TARN_OK)
        return rc;
    decoder->ahead_at = 0;
    decoder->ahead_end = TARN_MIN(decoder->left_in_page, TARN_PQ_LOOKAHEAD);
    return tarn_pq_rle_decode(&decoder->page_repetitions, decoder->ahead, decoder->ahead_end)
               ? TARN_OK
               : damaged_levels(err);
}

static bool has_entries(const tarn_pq_decoder *decoder)
{
    return decoder->left_in_chunk > 0 &&
           !(decoder->has_skipped && decoder->left_in_page == 0 && tarn_pq_pages_ended(&decoder->pages));
}

/* A row may go on in the next page. */
static tarn_status read_repeated(tarn_pq_decoder *decoder, size_t row_count, tarn_column *out,
                                 tarn_error *err)
{
    size_t started = 0;
    while (has_entries(decoder)) {
        tarn_status rc = look_ahead(decoder, err);
        if (rc != TARN_OK)
            return rc;
        const uint32_t *levels = decoder->ahead + decoder->ahead_at;
        size_t count = 0, known = decoder->ahead_end - decoder->ahead_at;
        for (; count < known && (levels[count] > 0 || started < row_count); count++) {
            started += levels[count] == 0;
            if (started == 0 || levels[count] > decoder->leaf->levels.repetition)
                return damaged_levels(err);
        }
        if (count == 0)
            break;
        if (decoder->entry_count > MOST_ENTRIES)
            return tarn_fail(err, TARN_UNSUPPORTED, "lists of over %d items are not supported", MOST_ENTRIES);
        if (!tarn_buf_append(&decoder->repetitions, levels, count * sizeof *levels))
            return tarn_nomem(err);
        decoder->ahead_at += count;
        if ((rc = take_entries(decoder, count, out, err)) != TARN_OK)
            return rc;
    }
    return started == row_count ? TARN_OK : tarn_fail(err, TARN_CORRUPT, "the column chunk ends early");
}

static tarn_status read_rows(tarn_pq_decoder *decoder, size_t row_count, tarn_column *out, tarn_error *err)
{
    decoder->entry_count = decoder->value_count = 0;
    decoder->row += row_count;
    tarn_buf_clear(&decoder->repetitions);
    tarn_buf_clear(&decoder->definitions);
    tarn_column_truncate(&decoder->stored, 0);
    return decoder->leaf->levels.repetition ? read_repeated(decoder, row_count, out, err)
                                            : read_flat(decoder, row_count, out, err);
}

tarn_status tarn_pq_decoder_read(tarn_pq_decoder *decoder, size_t row_count, tarn_column *out,
                                 tarn_error *err)
{
    const tarn_pq_node *leaf = decoder->leaf;
    tarn_column *stored = out && tarn_pq_needs_converting(&leaf->form) ? &decoder->stored : out;
    tarn_status rc = read_rows(decoder, row_count, stored, err);
    if (rc != TARN_OK || !out)
        return rc;
    if (out->type.kind == TARN_STRING && !tarn_pq_strings_valid(out))
        return tarn_fail(err, TARN_CORRUPT, "a string is not valid UTF-8");
    return stored == out ? TARN_OK : tarn_pq_convert(&leaf->form, stored, out, err);
}

/* Moves to the start of the page that holds `row`, unless the decoder is already in it. */
static void leap(tarn_pq_decoder *decoder, size_t row)
{
    const tarn_pq_indexed_page *pages = decoder->index.pages;
    size_t count = decoder->index.count;
    while (count > 0 && (size_t)pages[count - 1].first_row > row)
        count--;
    if (count == 0 || (size_t)pages[count - 1].first_row <= decoder->row)
        return;
    tarn_pq_pages_seek(&decoder->pages, (uint64_t)pages[count - 1].offset);
    decoder->row = (size_t)pages[count - 1].first_row;
    decoder->left_in_page = decoder->ahead_at = decoder->ahead_end = 0;
}

tarn_status tarn_pq_decoder_skip_to(tarn_pq_decoder *decoder, size_t row, int64_t row_count,
                                    size_t batch_rows, tarn_error *err)
{
    tarn_status rc = decoder->has_skipped ? TARN_OK
                                          : tarn_pq_page_index_load(&decoder->index, decoder->pages.file,
                                                                    decoder->chunk, row_count, false, err);
    decoder->has_skipped = true;
    leap(decoder, row);
    while (rc == TARN_OK && decoder->row < row)
        rc = read_rows(decoder, TARN_MIN(row - decoder->row, batch_rows), &decoder->stored, err);
    return rc;
}
