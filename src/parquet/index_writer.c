#include "parquet/index_writer.h"

enum {
    LONGEST_BOUND = 128, /* A chunk with a longer one does without, since each page would repeat the cost. */
    UNORDERED = 0,
    META_DATA = 3, /* The last field of a ColumnChunk before those of the indexes. */
};

typedef struct indexed_chunk {
    size_t struct_end; /* In the row groups: the byte that ends its ColumnChunk. */
    size_t column_index_end, offset_index_end;
} indexed_chunk;

void tarn_pq_page_list_dispose(tarn_pq_page_list *list)
{
    tarn_buf_dispose(&list->places);
    tarn_buf_dispose(&list->only_nulls);
    tarn_buf_dispose(&list->lowers);
    tarn_buf_dispose(&list->uppers);
    tarn_buf_dispose(&list->null_counts);
}

void tarn_pq_page_list_clear(tarn_pq_page_list *list)
{
    list->places.size = list->only_nulls.size = list->lowers.size = list->uppers.size = 0;
    list->null_counts.size = 0;
    list->lacks_bounds = false;
}

bool tarn_pq_page_list_add(tarn_pq_page_list *list, const tarn_pq_leaf *leaf, size_t offset, size_t first_row,
                           const tarn_pq_statistics *statistics)
{
    const tarn_pq_indexed_page place = {(int64_t)offset, .first_row = (int64_t)first_row};
    /* The format has no way to say that a page has a NaN. */
    list->lacks_bounds |=
        !statistics || statistics->nan_count > 0 ||
        TARN_MAX(statistics->lower.bytes.size, statistics->upper.bytes.size) > LONGEST_BOUND;
    if (statistics && !list->lacks_bounds) {
        tarn_thrift_put_bool(&(tarn_thrift_writer){.out = &list->only_nulls}, TARN_THRIFT_ITEM,
                             !statistics->lower.known);
        tarn_pq_put_bound(&(tarn_thrift_writer){.out = &list->lowers}, TARN_THRIFT_ITEM, leaf,
                          &statistics->lower, -0.0);
        tarn_pq_put_bound(&(tarn_thrift_writer){.out = &list->uppers}, TARN_THRIFT_ITEM, leaf,
                          &statistics->upper, 0.0);
        tarn_buf_zigzag(&list->null_counts, statistics->null_count);
    }
    return tarn_buf_append(&list->places, &place, sizeof place) && !list->only_nulls.failed &&
           !list->lowers.failed && !list->uppers.failed && !list->null_counts.failed;
}

void tarn_pq_index_writer_dispose(tarn_pq_index_writer *writer)
{
    tarn_buf_dispose(&writer->column_indexes);
    tarn_buf_dispose(&writer->offset_indexes);
    tarn_buf_dispose(&writer->chunks);
}

static void put_items(tarn_thrift_writer *out, int16_t id, tarn_thrift_type type, size_t count,
                      const tarn_buf *items)
{
    tarn_thrift_put_list(out, id, type, count);
    tarn_buf_add(out->out, tarn_buf_bytes(items));
}

static void put_column_index(const tarn_pq_page_list *pages, size_t count, tarn_buf *to)
{
    tarn_thrift_writer out = {.out = to};
    tarn_thrift_begin(&out, TARN_THRIFT_ITEM);
    put_items(&out, 1, TARN_THRIFT_TRUE, count, &pages->only_nulls);
    put_items(&out, 2, TARN_THRIFT_BINARY, count, &pages->lowers);
    put_items(&out, 3, TARN_THRIFT_BINARY, count, &pages->uppers);
    tarn_thrift_put_i32(&out, 4, UNORDERED);
    put_items(&out, 5, TARN_THRIFT_I64, count, &pages->null_counts);
    tarn_thrift_end(&out);
}

/* The pages lie `shift` bytes on from where they say, and the last reaches to `end`. */
static void end_chunk(tarn_pq_index_writer *writer, const tarn_pq_indexed_page *pages, size_t count,
                      int64_t shift, int64_t end, const tarn_buf *row_groups)
{
    tarn_thrift_writer out = {.out = &writer->offset_indexes};
    tarn_thrift_begin(&out, TARN_THRIFT_ITEM);
    tarn_thrift_put_list(&out, 1, TARN_THRIFT_STRUCT, count);
    for (size_t i = 0; i < count; i++) {
        int64_t offset = pages[i].offset + shift, next = i + 1 < count ? pages[i + 1].offset + shift : end;
        tarn_thrift_begin(&out, TARN_THRIFT_ITEM);
        tarn_thrift_put_i64(&out, 1, offset);
        tarn_thrift_put_i32(&out, 2, (int32_t)(next - offset));
        tarn_thrift_put_i64(&out, 3, pages[i].first_row);
        tarn_thrift_end(&out);
    }
    tarn_thrift_end(&out);
    const indexed_chunk chunk = {row_groups->size - 1, writer->column_indexes.size,
                                 writer->offset_indexes.size};
    tarn_buf_append(&writer->chunks, &chunk, sizeof chunk);
}

void tarn_pq_index_writer_add(tarn_pq_index_writer *writer, const tarn_pq_page_list *pages, int64_t offset,
                              int64_t end, const tarn_buf *row_groups)
{
    size_t count = pages->places.size / sizeof(tarn_pq_indexed_page);
    /* Of a single page, the footer says as much. */
    if (count > 1 && !pages->lacks_bounds)
        put_column_index(pages, count, &writer->column_indexes);
    end_chunk(writer, (const void *)pages->places.data, count, offset, end, row_groups);
}

tarn_status tarn_pq_index_writer_copy(tarn_pq_index_writer *writer, tarn_reader *file,
                                      const tarn_pq_extent *chunk, int64_t row_count, int64_t offset,
                                      const tarn_buf *row_groups, tarn_error *err)
{
    tarn_pq_page_index index = {0};
    tarn_status rc = tarn_pq_page_index_load(&index, file, chunk, row_count, false, err);
    if (rc == TARN_OK && index.count > 0 && chunk->column_index.size > 0) {
        size_t size = (size_t)chunk->column_index.size;
        tarn_range range = {(uint64_t)chunk->column_index.offset, size,
                            tarn_buf_extend(&writer->column_indexes, size)};
        rc = range.into ? tarn_reader_read(file, &range, 1, err) : tarn_nomem(err);
    }
    if (rc == TARN_OK && index.count > 0)
        end_chunk(writer, index.pages, index.count, offset - chunk->offset, offset + chunk->size, row_groups);
    tarn_pq_page_index_dispose(&index);
    return rc;
}

static void put_place(tarn_thrift_writer *out, int16_t id, int64_t offset, size_t start, size_t end)
{
    if (start == end)
        return;
    tarn_thrift_put_i64(out, id, offset + (int64_t)start);
    tarn_thrift_put_i32(out, (int16_t)(id + 1), (int32_t)(end - start));
}

void tarn_pq_index_writer_link(const tarn_pq_index_writer *writer, tarn_bytes row_groups, int64_t offset,
                               tarn_buf *out)
{
    const indexed_chunk *chunks = (const void *)writer->chunks.data;
    indexed_chunk before = {0};
    out->failed |= writer->column_indexes.failed || writer->offset_indexes.failed || writer->chunks.failed;
    for (size_t i = 0; i < writer->chunks.size / sizeof *chunks; before = chunks[i++]) {
        tarn_thrift_writer fields = tarn_thrift_writer_within(out, META_DATA);
        tarn_buf_append(out, row_groups.data + before.struct_end, chunks[i].struct_end - before.struct_end);
        put_place(&fields, 4, offset + (int64_t)writer->column_indexes.size, before.offset_index_end,
                  chunks[i].offset_index_end);
        put_place(&fields, 6, offset, before.column_index_end, chunks[i].column_index_end);
    }
    tarn_buf_add(out, tarn_bytes_after(row_groups, before.struct_end));
}
