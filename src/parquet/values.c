#include "parquet/values.h"

#include "parquet/convert.h"
#include "parquet/transcode.h"

enum {
    STEP = 1024 /* Numbers that are unpacked at a time. */
};

bool tarn_pq_values_init(tarn_pq_values *values, const tarn_pq_form *form)
{
    *values = (tarn_pq_values){.form = form};
    return tarn_column_init(&values->dictionary, &(tarn_field){.type = tarn_pq_stored_type(form)});
}

void tarn_pq_values_dispose(tarn_pq_values *values)
{
    tarn_column_dispose(&values->dictionary);
    tarn_buf_dispose(&values->transcoded);
}

void tarn_pq_values_start_chunk(tarn_pq_values *values)
{
    tarn_column_truncate(&values->dictionary, 0);
    values->longest_entry = 0;
}

static tarn_status too_few(tarn_error *err)
{
    return tarn_fail(err, TARN_CORRUPT, "a page has fewer values than it claims");
}

static tarn_status decode_byte_arrays(tarn_cursor *from, size_t count, tarn_column *out, tarn_error *err)
{
    tarn_cursor in = *from;
    for (size_t i = 0; i < count; i++) {
        uint32_t size = 0;
        tarn_bytes value;
        if (!tarn_cursor_read(&in, &size, sizeof size) || !tarn_cursor_bytes(&in, size, &value))
            return too_few(err);
        if (!tarn_column_add_short(out, value, size + in.left))
            return tarn_nomem(err);
    }
    *from = in;
    return TARN_OK;
}

static tarn_status decode_plain(tarn_cursor *in, size_t count, tarn_column *out, tarn_error *err)
{
    tarn_bytes bytes;
    if (out->width == 0)
        return decode_byte_arrays(in, count, out, err);
    if (!tarn_cursor_bytes(in, count * out->width, &bytes))
        return too_few(err);
    if (!tarn_buf_add(&out->values, bytes))
        return tarn_nomem(err);
    out->length += count;
    return TARN_OK;
}

static tarn_status load_dictionary(tarn_pq_values *values, const tarn_pq_page *page, tarn_error *err)
{
    tarn_column *dictionary = &values->dictionary;
    tarn_cursor in = tarn_cursor_over(page->values.data, page->values.size);
    if (dictionary->length > 0 || values->form->physical == TARN_PQ_BOOLEAN ||
        (page->encoding != TARN_PQ_PLAIN && page->encoding != TARN_PQ_PLAIN_DICTIONARY))
        return tarn_fail(err, TARN_CORRUPT, "a dictionary page is out of place");
    tarn_status rc = decode_plain(&in, page->entry_count, dictionary, err);
    const uint32_t *offsets = tarn_column_offsets(dictionary);
    for (size_t i = 0; dictionary->width == 0 && i < dictionary->length; i++)
        values->longest_entry = TARN_MAX(values->longest_entry, offsets[i + 1] - offsets[i]);
    return rc;
}

tarn_status tarn_pq_values_start_page(tarn_pq_values *values, const tarn_pq_page *page, tarn_error *err)
{
    tarn_cursor in = tarn_cursor_over(page->values.data, page->values.size);
    bool boolean = values->form->physical == TARN_PQ_BOOLEAN;
    if (page->is_dictionary)
        return load_dictionary(values, page, err);

    /* A page of nulls may lack even the bytes that its encoding starts with; then nothing is decoded. */
    values->indexed = page->encoding == TARN_PQ_PLAIN_DICTIONARY || page->encoding == TARN_PQ_RLE_DICTIONARY;
    if (values->indexed) {
        uint8_t width = 0;
        if (tarn_cursor_read(&in, &width, 1) && width > 32)
            return tarn_fail(err, TARN_CORRUPT, "a page has indexes of %d bits", width);
        values->numbers = (tarn_pq_rle_decoder){.in = in, .width = width};
    } else if (boolean && page->encoding == TARN_PQ_PLAIN) {
        values->numbers = (tarn_pq_rle_decoder){.width = 1, .left = in.left * 8, .packed = page->values};
    } else if (boolean && page->encoding == TARN_PQ_RLE) {
        tarn_cursor_skip(&in, TARN_MIN(in.left, sizeof(uint32_t))); /* The size of the rest. */
        values->numbers = (tarn_pq_rle_decoder){.in = in, .width = 1};
    } else if (page->encoding == TARN_PQ_PLAIN) {
        values->plain = in;
    } else {
        tarn_buf *plain = &values->transcoded;
        tarn_status rc =
            tarn_pq_transcode(values->form, page->encoding, page->values, page->entry_count, plain, err);
        values->plain = tarn_cursor_over(plain->data, plain->size);
        return rc;
    }
    return TARN_OK;
}

TARN_INLINE bool look_up_fixed(const uint8_t *entries, size_t width, const uint32_t *indexes, size_t count,
                               tarn_column *out)
{
    uint8_t *to = tarn_buf_extend(&out->values, count * width);
    if (!to)
        return false;
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * width, entries + indexes[i] * width, width);
    out->length += count;
    return true;
}

static bool look_up_byte_arrays(const tarn_column *dictionary, const uint32_t *indexes, size_t count,
                                tarn_column *out)
{
    const uint32_t *offsets = tarn_column_offsets(dictionary);
    const tarn_buf entries = dictionary->values;
    for (size_t i = 0; i < count; i++) {
        size_t start = offsets[indexes[i]];
        tarn_bytes entry = tarn_bytes_over(entries.data + start, offsets[indexes[i] + 1] - start);
        if (!tarn_column_add_short(out, entry, entries.capacity - start))
            return false;
    }
    return true;
}

static tarn_status look_up(const tarn_column *dictionary, const uint32_t *indexes, size_t count,
                           tarn_column *out, tarn_error *err)
{
    const uint8_t *entries = dictionary->values.data;
    uint32_t highest = 0;
    for (size_t i = 0; i < count; i++)
        highest = TARN_MAX(highest, indexes[i]);
    if (highest >= dictionary->length)
        return tarn_fail(err, TARN_CORRUPT, "a page points beyond its dictionary");
    switch (out->width) {
    case 0:
        return tarn_allocated(look_up_byte_arrays(dictionary, indexes, count, out), err);
    case 4:
        return tarn_allocated(look_up_fixed(entries, 4, indexes, count, out), err);
    case 8:
        return tarn_allocated(look_up_fixed(entries, 8, indexes, count, out), err);
    default:
        return tarn_allocated(look_up_fixed(entries, out->width, indexes, count, out), err);
    }
}

static bool add_booleans(const uint32_t *bits, size_t count, tarn_column *out)
{
    uint8_t *to = tarn_buf_extend(&out->values, count);
    if (!to)
        return false;
    for (size_t i = 0; i < count; i++)
        to[i] = bits[i] & 1;
    out->length += count;
    return true;
}

tarn_status tarn_pq_values_decode(tarn_pq_values *values, size_t count, tarn_column *out, tarn_error *err)
{
    if (!values->indexed && values->form->physical != TARN_PQ_BOOLEAN)
        return decode_plain(&values->plain, count, out, err);
    tarn_status rc = TARN_OK;
    for (size_t step; rc == TARN_OK && (step = TARN_MIN(count, STEP)) > 0; count -= step) {
        uint32_t numbers[STEP];
        if (!tarn_pq_rle_decode(&values->numbers, numbers, step))
            return too_few(err);
        rc = values->indexed ? look_up(&values->dictionary, numbers, step, out, err)
                             : tarn_allocated(add_booleans(numbers, step, out), err);
    }
    return rc;
}
