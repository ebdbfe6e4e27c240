/* Pages are of version 1, and PLAIN or PLAIN_DICTIONARY: what Iceberg's Java library writes, and so what
 * every reader is tested on. Once a chunk gives up its dictionary, its remaining pages are PLAIN, or on
 * request in a delta encoding. */
#include "parquet/encoder.h"

#include "parquet/delta.h"
#include "parquet/rle.h"

enum {
    PAGE_BYTES = 256 * 1024, /* Before compression. All the steps on a page then stay in a core's cache. */
    PAGE_ENTRIES = 64 * 1024,
    LARGEST_PAGE = INT32_MAX / 8 * 7, /* Leaves room for a codec that makes it larger. */
};

void tarn_pq_encoder_dispose(tarn_pq_encoder *encoder)
{
    tarn_pq_codec_dispose(&encoder->codec);
    tarn_pq_draft_dispose(&encoder->draft);
    tarn_pq_dictionary_dispose(&encoder->dictionary);
    tarn_buf_dispose(&encoder->page);
    tarn_buf_dispose(&encoder->compressed);
}

void tarn_pq_chunk_dispose(tarn_pq_chunk *chunk)
{
    tarn_buf_dispose(&chunk->dictionary_page);
    tarn_buf_dispose(&chunk->data_pages);
    tarn_pq_statistics_dispose(&chunk->statistics);
    tarn_pq_page_list_dispose(&chunk->pages);
}

typedef struct page {
    tarn_pq_page_type type;
    tarn_pq_encoding encoding;
    size_t count;
    tarn_bytes body;
} page;

static tarn_status add_page(tarn_pq_encoder *encoder, page plain, tarn_pq_chunk *chunk, tarn_error *err)
{
    bool is_data = plain.type == TARN_PQ_DATA_PAGE;
    tarn_thrift_writer out = {.out = is_data ? &chunk->data_pages : &chunk->dictionary_page};
    tarn_bytes stored = plain.body;
    size_t start = out.out->size;

    if (plain.body.size > LARGEST_PAGE || plain.count > INT32_MAX)
        return tarn_fail(err, TARN_INVALID, "a page of %zu bytes is too large for Parquet", plain.body.size);
    if (!tarn_pq_compress(&encoder->codec, &stored, &encoder->compressed))
        return tarn_nomem(err);
    tarn_thrift_begin(&out, TARN_THRIFT_ITEM);
    tarn_thrift_put_i32(&out, 1, plain.type);
    tarn_thrift_put_i32(&out, 2, (int32_t)plain.body.size);
    tarn_thrift_put_i32(&out, 3, (int32_t)stored.size);
    tarn_thrift_put_i32(&out, 4, tarn_pq_crc(stored));
    tarn_thrift_begin(&out, is_data ? 5 : 7);
    tarn_thrift_put_i32(&out, 1, (int32_t)plain.count);
    tarn_thrift_put_i32(&out, 2, plain.encoding);
    if (is_data) {
        tarn_thrift_put_i32(&out, 3, TARN_PQ_RLE);
        tarn_thrift_put_i32(&out, 4, TARN_PQ_RLE);
    }
    tarn_thrift_end(&out);
    tarn_thrift_end(&out);
    chunk->encodings |= 1U << plain.encoding;
    chunk->uncompressed_bytes += (int64_t)(out.out->size - start + plain.body.size);
    tarn_buf_add(out.out, stored);
    return tarn_buf_status(out.out, err);
}

/* Appends `count` levels after their size. No `levels` means that all are `highest`. */
static void put_levels(const tarn_buf *levels, size_t count, uint16_t highest, tarn_buf *out)
{
    size_t start = out->size;
    if (highest == 0 || !tarn_buf_extend(out, sizeof(uint32_t)))
        return;
    if (levels->size == 0)
        tarn_pq_rle_encode_run(highest, count, tarn_pq_bit_width(highest), out);
    else
        tarn_pq_rle_encode((const void *)levels->data, count, tarn_pq_bit_width(highest), out);
    uint32_t size = (uint32_t)(out->size - start - sizeof size);
    memcpy(out->data + start, &size, sizeof size);
}

static void put_booleans(tarn_bytes values, tarn_buf *out)
{
    size_t start = out->size;
    if (!tarn_buf_fill(out, 0, (values.size + 7) / 8))
        return;
    for (size_t i = 0; i < values.size; i++)
        out->data[start + i / 8] |= (uint8_t)(values.data[i] << i % 8);
}

static void put_indexes(const tarn_pq_dictionary *dictionary, size_t count, tarn_buf *out)
{
    unsigned width = tarn_pq_bit_width((uint32_t)(dictionary->count - 1) | 1);
    tarn_buf_byte(out, (uint8_t)width);
    tarn_pq_rle_encode((const void *)dictionary->indexes.data, count, width, out);
}

/* Adds the draft's statistics to the chunk's, and to its list of pages. False if memory ran out. */
static bool describe_page(tarn_pq_encoder *encoder, const tarn_pq_leaf *leaf, tarn_pq_chunk *chunk)
{
    const tarn_pq_draft *draft = &encoder->draft;
    tarn_pq_statistics statistics = {(int64_t)draft->entry_count,
                                     .null_count = (int64_t)(draft->entry_count - draft->value_count)};
    /* The distinct strings have the same bounds, and are far fewer to compare. */
    bool by_dictionary = encoder->dictionary.open && leaf->form.physical == TARN_PQ_BYTE_ARRAY;
    bool ok = (!by_dictionary || tarn_pq_dictionary_used(&encoder->dictionary, &encoder->page)) &&
              tarn_pq_statistics_scan(&statistics, leaf,
                                      tarn_buf_bytes(by_dictionary ? &encoder->page : &draft->values)) &&
              tarn_pq_page_list_add(&chunk->pages, leaf, chunk->data_pages.size, encoder->paged_rows,
                                    leaf->self->repetition == 0 ? &statistics : NULL);
    encoder->paged_rows = encoder->drafted_rows;
    tarn_pq_statistics_absorb(&chunk->statistics, &statistics);
    tarn_pq_statistics_dispose(&statistics);
    return ok;
}

/* Of the page that the draft becomes. */
static tarn_pq_encoding choose_encoding(const tarn_pq_encoder *encoder, const tarn_pq_form *form)
{
    if (encoder->dictionary.open)
        return TARN_PQ_PLAIN_DICTIONARY;
    return encoder->uses_deltas && encoder->draft.value_count > 0 ? tarn_pq_delta_encoding(form)
                                                                  : TARN_PQ_PLAIN;
}

/* Turns the draft into a data page, and empties it. */
static tarn_status add_data_page(tarn_pq_encoder *encoder, const tarn_pq_leaf *leaf, tarn_pq_chunk *chunk,
                                 tarn_error *err)
{
    tarn_pq_draft *draft = &encoder->draft;
    tarn_pq_dictionary *dictionary = &encoder->dictionary;
    tarn_bytes values = tarn_buf_bytes(&draft->values);
    tarn_buf *body = &encoder->page;

    if ((draft->definitions.size > 0 && !tarn_pq_draft_define_all(draft, leaf)) ||
        (dictionary->open && !tarn_pq_dictionary_add(dictionary, draft)) ||
        !describe_page(encoder, leaf, chunk))
        return tarn_nomem(err);
    tarn_pq_encoding encoding = choose_encoding(encoder, &leaf->form);
    if (!dictionary->open && !(chunk->encodings >> encoding & 1))
        encoder->codec.search = TARN_PQ_UNDECIDED;

    tarn_buf_clear(body);
    put_levels(&draft->repetitions, draft->entry_count, leaf->self->repetition, body);
    put_levels(&draft->definitions, draft->entry_count, leaf->self->definition, body);
    if (dictionary->open)
        put_indexes(dictionary, draft->value_count, body);
    else if (encoding != TARN_PQ_PLAIN)
        tarn_pq_delta_encode(&leaf->form, draft, &encoder->compressed, body);
    else if (leaf->form.physical == TARN_PQ_BOOLEAN)
        put_booleans(values, body);
    else
        tarn_buf_add(body, values);
    page data = {TARN_PQ_DATA_PAGE, encoding, draft->entry_count, tarn_buf_bytes(body)};
    tarn_pq_draft_clear(draft);
    return body->failed ? tarn_nomem(err) : add_page(encoder, data, chunk, err);
}

static tarn_status add_dictionary_page(tarn_pq_encoder *encoder, tarn_pq_chunk *chunk, tarn_error *err)
{
    const tarn_pq_dictionary *dictionary = &encoder->dictionary;
    page entries = {TARN_PQ_DICTIONARY_PAGE, TARN_PQ_PLAIN_DICTIONARY, dictionary->count,
                    tarn_buf_bytes(&dictionary->values)};
    encoder->codec.search = TARN_PQ_THOROUGH;
    return add_page(encoder, entries, chunk, err);
}

/* Adds a slice's rows to the draft, and makes a page of it whenever it is full. */
static tarn_status add_slice(tarn_pq_encoder *encoder, const tarn_pq_leaf *leaf, tarn_slice rest,
                             tarn_pq_chunk *chunk, tarn_error *err)
{
    tarn_pq_draft *draft = &encoder->draft;
    tarn_pq_trail trail;
    tarn_pq_trail_init(&trail, leaf, rest.batch);
    size_t row_bytes = tarn_pq_trail_row_bytes(&trail);
    tarn_status rc = TARN_OK;
    while (rc == TARN_OK && rest.count > 0) {
        size_t room =
            TARN_MIN((PAGE_BYTES - draft->values.size) / row_bytes, PAGE_ENTRIES - draft->entry_count);
        tarn_slice step = rest;
        step.count = TARN_MIN(rest.count, TARN_MAX(room, 1));
        rest = tarn_pq_slice_after(rest, step.count);
        encoder->drafted_rows += step.count;
        rc = tarn_pq_shred(draft, &trail, step, err);
        if (rc == TARN_OK && (draft->values.size >= PAGE_BYTES / 8 * 7 || draft->entry_count >= PAGE_ENTRIES))
            rc = add_data_page(encoder, leaf, chunk, err);
    }
    return rc;
}

static void start_chunk(tarn_pq_encoder *encoder, tarn_pq_chunk *chunk)
{
    tarn_pq_statistics_dispose(&chunk->statistics);
    *chunk = (tarn_pq_chunk){
        .dictionary_page = chunk->dictionary_page, .data_pages = chunk->data_pages, .pages = chunk->pages};
    tarn_pq_page_list_clear(&chunk->pages);
    encoder->paged_rows = encoder->drafted_rows = 0;
    tarn_buf_clear(&chunk->dictionary_page);
    tarn_buf_clear(&chunk->data_pages);
    tarn_pq_draft_clear(&encoder->draft);
    encoder->codec.search = TARN_PQ_THOROUGH;
}

tarn_status tarn_pq_encode_constant(tarn_pq_encoder *encoder, const tarn_pq_leaf *leaf, tarn_bytes text,
                                    size_t count, tarn_pq_chunk *chunk, tarn_error *err)
{
    tarn_buf *entry = &encoder->draft.values, *body = &encoder->page;
    start_chunk(encoder, chunk);
    tarn_buf_append(entry, &(uint32_t){(uint32_t)text.size}, sizeof(uint32_t));
    tarn_buf_add(entry, text);
    tarn_buf_clear(body);
    put_levels(&encoder->draft.definitions, count, leaf->self->definition, body);
    tarn_buf_byte(body, 1);
    tarn_pq_rle_encode_run(0, count, 1, body);
    if (!tarn_buf_reserve(entry, TARN_PQ_PADDING) || entry->failed || body->failed ||
        !tarn_pq_statistics_scan(&chunk->statistics, leaf, tarn_buf_bytes(entry)) ||
        !tarn_pq_page_list_add(&chunk->pages, leaf, 0, 0, NULL))
        return tarn_nomem(err);
    chunk->statistics.entry_count = (int64_t)count;
    const page entries = {TARN_PQ_DICTIONARY_PAGE, TARN_PQ_PLAIN_DICTIONARY, 1, tarn_buf_bytes(entry)},
               indexes = {TARN_PQ_DATA_PAGE, TARN_PQ_PLAIN_DICTIONARY, count, tarn_buf_bytes(body)};
    tarn_status rc = add_page(encoder, entries, chunk, err);
    return rc == TARN_OK ? add_page(encoder, indexes, chunk, err) : rc;
}

tarn_status tarn_pq_encode(tarn_pq_encoder *encoder, const tarn_pq_leaf *leaf, tarn_pq_rows rows,
                           tarn_pq_chunk *chunk, tarn_error *err)
{
    start_chunk(encoder, chunk);
    tarn_status rc =
        tarn_allocated(tarn_pq_dictionary_start(&encoder->dictionary, &leaf->form, rows.count), err);
    for (; rc == TARN_OK && rows.count > 0; rows.slices++, rows.skipped = 0) {
        tarn_slice slice = tarn_pq_slice_after(*rows.slices, rows.skipped);
        slice.count = TARN_MIN(slice.count, rows.count);
        rows.count -= slice.count;
        rc = add_slice(encoder, leaf, slice, chunk, err);
    }
    if (rc == TARN_OK && encoder->draft.entry_count > 0)
        rc = add_data_page(encoder, leaf, chunk, err);
    if (rc == TARN_OK && encoder->dictionary.count > 0)
        rc = add_dictionary_page(encoder, chunk, err);
    return rc;
}

void tarn_pq_put_chunk(tarn_thrift_writer *out, const tarn_pq_leaf *leaf, const tarn_pq_chunk *chunk,
                       tarn_pq_compression compression, int64_t offset)
{
    bool has_dictionary = chunk->dictionary_page.size > 0;
    tarn_thrift_begin(out, TARN_THRIFT_ITEM);
    tarn_thrift_put_i64(out, 2, 0); /* file_offset, which is required but no longer used. */
    tarn_thrift_begin(out, 3);
    tarn_thrift_put_i32(out, 1, leaf->form.physical);
    /* Readers take a chunk that lists no other encoding to hold nothing outside its dictionary. */
    unsigned encodings = chunk->encodings | 1U << TARN_PQ_RLE;
    tarn_thrift_put_list(out, 2, TARN_THRIFT_I32, (size_t)__builtin_popcount(encodings));
    for (; encodings; encodings &= encodings - 1)
        tarn_thrift_put_i32(out, TARN_THRIFT_ITEM, __builtin_ctz(encodings));
    tarn_pq_put_path(out, 3, leaf);
    tarn_thrift_put_i32(out, 4, compression);
    tarn_thrift_put_i64(out, 5, chunk->statistics.entry_count);
    tarn_thrift_put_i64(out, 6, chunk->uncompressed_bytes);
    tarn_thrift_put_i64(out, 7, tarn_pq_chunk_size(chunk));
    tarn_thrift_put_i64(out, 9, offset + (int64_t)chunk->dictionary_page.size);
    if (has_dictionary)
        tarn_thrift_put_i64(out, 11, offset);
    tarn_pq_put_statistics(out, 12, leaf, &chunk->statistics);
    tarn_thrift_end(out);
    tarn_thrift_end(out);
}
