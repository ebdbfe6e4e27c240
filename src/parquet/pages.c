#include "parquet/pages.h"

#include "thrift/reader.h"

enum {
    FETCH_BYTES = 512 * 1024,
    MOST_PAGE_BYTES = 1 << 30,
};

typedef struct header {
    int32_t type, size, stored_size, crc;
    int32_t entry_count, encoding;
    int32_t repetition_encoding, definition_encoding; /* Version 1. */
    int32_t repetition_size, definition_size;         /* Version 2. */
    bool has_crc, left_uncompressed;
} header;

void tarn_pq_pages_dispose(tarn_pq_pages *pages)
{
    tarn_buf_dispose(&pages->window);
    tarn_buf_dispose(&pages->expanded);
}

/* Makes room in the window for at least `size` more bytes of the chunk. */
static tarn_range next_range(tarn_pq_pages *pages, size_t size)
{
    size_t more = TARN_MIN(TARN_MAX(size, FETCH_BYTES), pages->end - pages->offset);
    pages->offset += more;
    return (tarn_range){pages->offset - more, more, tarn_buf_extend(&pages->window, more)};
}

tarn_range tarn_pq_pages_start(tarn_pq_pages *pages, const tarn_pq_extent *chunk)
{
    pages->compression = chunk->compression;
    pages->offset = (uint64_t)chunk->offset;
    pages->end = (uint64_t)(chunk->offset + chunk->size);
    pages->consumed = 0;
    tarn_buf_clear(&pages->window);
    return next_range(pages, 0);
}

void tarn_pq_pages_seek(tarn_pq_pages *pages, uint64_t offset)
{
    if (offset <= pages->offset && pages->offset - offset <= pages->window.size) {
        pages->consumed = pages->window.size - (pages->offset - offset);
    } else {
        pages->offset = offset;
        pages->consumed = pages->window.size = 0;
    }
}

static tarn_bytes unread(const tarn_pq_pages *pages)
{
    return tarn_bytes_after(tarn_buf_bytes(&pages->window), pages->consumed);
}

/* Makes at least `size` bytes unread. */
static tarn_status fetch(tarn_pq_pages *pages, size_t size, tarn_error *err)
{
    tarn_bytes kept = unread(pages);
    if (kept.size >= size)
        return TARN_OK;
    if (size - kept.size > pages->end - pages->offset)
        return tarn_fail(err, TARN_CORRUPT, "a page reaches beyond its column chunk");
    if (kept.size > 0)
        memmove(pages->window.data, kept.data, kept.size);
    pages->window.size = kept.size;
    pages->consumed = 0;
    tarn_range range = next_range(pages, size - kept.size);
    return range.into ? tarn_reader_read(pages->file, &range, 1, err) : tarn_nomem(err);
}

/* A DataPageHeader, or a DictionaryPageHeader, which starts the same. */
static void read_version_1(tarn_thrift_reader *in, bool has_levels, header *out)
{
    for (tarn_thrift_field field = {0}; tarn_thrift_next_field(in, &field);) {
        if (field.id == 1)
            out->entry_count = tarn_thrift_i32(in);
        else if (field.id == 2)
            out->encoding = tarn_thrift_i32(in);
        else if (field.id == 3 && has_levels)
            out->definition_encoding = tarn_thrift_i32(in);
        else if (field.id == 4 && has_levels)
            out->repetition_encoding = tarn_thrift_i32(in);
    }
}

static void read_version_2(tarn_thrift_reader *in, header *out)
{
    for (tarn_thrift_field field = {0}; tarn_thrift_next_field(in, &field);) {
        if (field.id == 1)
            out->entry_count = tarn_thrift_i32(in);
        else if (field.id == 4)
            out->encoding = tarn_thrift_i32(in);
        else if (field.id == 5)
            out->definition_size = tarn_thrift_i32(in);
        else if (field.id == 6)
            out->repetition_size = tarn_thrift_i32(in);
        else if (field.id == 7)
            out->left_uncompressed = !tarn_thrift_bool(in);
    }
}

static bool parse_header(tarn_thrift_reader *in, header *out)
{
    *out = (header){.type = -1};
    for (tarn_thrift_field field = {0}; tarn_thrift_next_field(in, &field);) {
        int32_t *const numbers[] = {NULL, &out->type, &out->size, &out->stored_size, &out->crc};
        out->has_crc |= field.id == 4;
        if (field.id >= 1 && field.id <= 4)
            *numbers[field.id] = tarn_thrift_i32(in);
        else if (field.id == 5 || field.id == 7)
            read_version_1(in, field.id == 5, out);
        else if (field.id == 8)
            read_version_2(in, out);
    }
    return !in->failed;
}

/* A header does not say how long it is, so one that cannot be read gets more bytes while there are any. */
static tarn_status read_header(tarn_pq_pages *pages, header *out, tarn_error *err)
{
    tarn_thrift_reader in = tarn_thrift_reader_over(unread(pages));
    while (!parse_header(&in, out)) {
        size_t size = unread(pages).size, rest = pages->end - pages->offset;
        if (rest == 0)
            return tarn_fail(err, TARN_CORRUPT,
                             size ? "a page header is damaged" : "the column chunk ends early");
        tarn_status rc = fetch(pages, size + TARN_MIN(size + 1, rest), err);
        if (rc != TARN_OK)
            return rc;
        in = tarn_thrift_reader_over(unread(pages));
    }
    pages->consumed = pages->window.size - in.in.left;
    if ((out->type | out->size | out->stored_size | out->entry_count | out->repetition_size |
         out->definition_size) < 0)
        return tarn_fail(err, TARN_CORRUPT, "a page header is damaged");
    if (TARN_MAX(out->size, out->stored_size) > MOST_PAGE_BYTES)
        return tarn_fail(err, TARN_UNSUPPORTED, "a page is larger than the limit of %d MiB",
                         MOST_PAGE_BYTES >> 20);
    return TARN_OK;
}

static tarn_status read_stored(tarn_pq_pages *pages, header *head, tarn_bytes *out, tarn_error *err)
{
    tarn_status rc = read_header(pages, head, err);
    if (rc != TARN_OK || (rc = fetch(pages, (size_t)head->stored_size, err)) != TARN_OK)
        return rc;
    *out = tarn_bytes_over(unread(pages).data, (size_t)head->stored_size);
    pages->consumed += out->size;
    if (head->has_crc && tarn_pq_crc(*out) != head->crc)
        return tarn_fail(err, TARN_CORRUPT, "a page fails its checksum");
    return TARN_OK;
}

static tarn_status expand(tarn_pq_pages *pages, tarn_bytes *bytes, size_t size, tarn_error *err)
{
    pages->codec->compression = pages->compression;
    return tarn_pq_decompress(pages->codec, bytes, size, &pages->expanded, err);
}

/* Splits off the levels that a version 1 page starts with, if the leaf has that kind. */
static tarn_status take_levels(tarn_bytes *body, uint32_t highest, int32_t encoding, tarn_bytes *out,
                               tarn_error *err)
{
    tarn_cursor in = tarn_cursor_over(body->data, body->size);
    uint32_t size = 0;
    if (highest == 0)
        return TARN_OK;
    if (encoding == TARN_PQ_BIT_PACKED)
        return tarn_fail(err, TARN_UNSUPPORTED, "the obsolete BIT_PACKED encoding is not supported");
    if (encoding != TARN_PQ_RLE || !tarn_cursor_read(&in, &size, sizeof size) ||
        !tarn_cursor_bytes(&in, size, out))
        return tarn_fail(err, TARN_CORRUPT, "a page's levels are damaged");
    *body = tarn_bytes_over(in.at, in.left);
    return TARN_OK;
}

/* In version 2 the levels come first and are never compressed. */
static tarn_status split_version_2(tarn_pq_pages *pages, const header *head, tarn_pq_page *page,
                                   tarn_error *err)
{
    tarn_cursor in = tarn_cursor_over(page->values.data, page->values.size);
    size_t level_size = (size_t)head->repetition_size + (size_t)head->definition_size;
    if (level_size > (size_t)head->size ||
        !tarn_cursor_bytes(&in, (size_t)head->repetition_size, &page->repetitions) ||
        !tarn_cursor_bytes(&in, (size_t)head->definition_size, &page->definitions))
        return tarn_fail(err, TARN_CORRUPT, "a page's levels are damaged");
    page->values = tarn_bytes_over(in.at, in.left);
    return head->left_uncompressed ? TARN_OK
                                   : expand(pages, &page->values, (size_t)head->size - level_size, err);
}

tarn_status tarn_pq_pages_next(tarn_pq_pages *pages, tarn_pq_levels levels, tarn_pq_page *out,
                               tarn_error *err)
{
    header head;
    tarn_bytes stored = {0};
    tarn_status rc;
    do {
        if ((rc = read_stored(pages, &head, &stored, err)) != TARN_OK)
            return rc;
    } while (head.type != TARN_PQ_DATA_PAGE && head.type != TARN_PQ_DATA_PAGE_V2 &&
             head.type != TARN_PQ_DICTIONARY_PAGE);

    *out = (tarn_pq_page){head.type == TARN_PQ_DICTIONARY_PAGE, head.encoding, (size_t)head.entry_count,
                          .values = stored};
    if (head.type == TARN_PQ_DATA_PAGE_V2)
        return split_version_2(pages, &head, out, err);
    rc = expand(pages, &out->values, (size_t)head.size, err);
    if (rc != TARN_OK || out->is_dictionary)
        return rc;
    rc = take_levels(&out->values, levels.repetition, head.repetition_encoding, &out->repetitions, err);
    return rc == TARN_OK ? take_levels(&out->values, levels.definition, head.definition_encoding,
                                       &out->definitions, err)
                         : rc;
}
