#include "parquet/assemble.h"

static uint32_t level_at(const tarn_buf *levels, size_t entry)
{
    return levels->size ? ((const uint32_t *)(const void *)levels->data)[entry] : 0;
}

/* Sets the bitmap, and returns the number of rows. It must have room for a row for each entry. */
static size_t mark_rows(const tarn_pq_decoder *decoder, uint8_t *bitmap)
{
    const tarn_pq_levels levels = decoder->leaf->levels;
    const uint32_t *definitions = (const void *)decoder->definitions.data;
    size_t row = 0;
    for (size_t i = 0, count = decoder->entry_count; i < count; i++) {
        bool is_row = definitions[i] >= levels.presence,
             is_null = is_row & (definitions[i] < levels.definition);
        bitmap[row / 8] ^= (uint8_t)(is_null << row % 8);
        row += is_row;
    }
    return row;
}

/* These move the values to their rows, last first, so that none is overwritten before it has moved. */
TARN_INLINE void spread_fixed(tarn_column *column, size_t value_count, size_t width)
{
    const tarn_column view = *column;
    for (size_t row = view.length; row-- > value_count;) {
        if (tarn_column_is_null(&view, row))
            memset(view.values.data + row * width, 0, width);
        else
            memmove(view.values.data + row * width, view.values.data + --value_count * width, width);
    }
}

static void spread_offsets(tarn_column *column, size_t value_count)
{
    const tarn_column view = *column;
    uint32_t *offsets = (void *)view.offsets.data;
    for (size_t row = view.length; row-- > value_count;) {
        offsets[row + 1] = offsets[value_count];
        value_count -= !tarn_column_is_null(&view, row);
    }
}

bool tarn_pq_assemble_leaf(const tarn_pq_decoder *decoder, tarn_column *column)
{
    size_t value_count = decoder->value_count;
    if (decoder->entry_count == value_count)
        return true;
    if (!tarn_buf_fill(&column->validity, 0xFF, (decoder->entry_count + 7) / 8))
        return false;
    size_t row_count = mark_rows(decoder, column->validity.data), null_count = row_count - value_count;
    column->validity.size = null_count ? (row_count + 7) / 8 : 0;
    if (!(column->width ? tarn_buf_extend(&column->values, null_count * column->width)
                        : tarn_buf_extend(&column->offsets, null_count * sizeof(uint32_t))))
        return false;
    column->length = row_count;
    if (column->width == 0)
        spread_offsets(column, value_count);
    else if (column->width == 8)
        spread_fixed(column, value_count, 8);
    else if (column->width == 4)
        spread_fixed(column, value_count, 4);
    else
        spread_fixed(column, value_count, column->width);
    return true;
}

bool tarn_pq_assemble_nested(const tarn_pq_decoder *decoder, const tarn_pq_node *node, tarn_column *column)
{
    const tarn_pq_levels levels = node->levels;
    bool has_items = column->type.kind != TARN_STRUCT;
    uint32_t item_count = 0;
    if (has_items && !tarn_buf_reserve(&column->offsets, decoder->entry_count * sizeof item_count))
        return false;
    uint32_t *offsets = (void *)column->offsets.data;
    size_t row_count = 0;
    for (size_t i = 0; i < decoder->entry_count; i++) {
        uint32_t repetition = level_at(&decoder->repetitions, i),
                 definition = level_at(&decoder->definitions, i);
        if (repetition <= levels.repetition && definition >= levels.presence) {
            if (definition < levels.definition && !tarn_column_mark_null(column, row_count))
                return false;
            row_count++;
        }
        /* In a damaged file an item can come before any row. It is then not counted, and the caller notices.
         */
        if (has_items && row_count > 0) {
            item_count += repetition <= levels.repetition + 1 && definition > levels.definition;
            offsets[row_count] = item_count;
        }
    }
    column->length = row_count;
    column->offsets.size = has_items ? (row_count + 1) * sizeof item_count : 0;
    return true;
}
