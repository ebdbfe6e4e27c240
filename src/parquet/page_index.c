#include "parquet/page_index.h"

#include "base/runtime.h"
#include "thrift/reader.h"

void tarn_pq_page_index_dispose(tarn_pq_page_index *index)
{
    tarn_free(index->pages);
    tarn_buf_dispose(&index->bytes);
    *index = (tarn_pq_page_index){0};
}

static tarn_pq_indexed_page read_location(tarn_thrift_reader *in)
{
    tarn_pq_indexed_page page = {.first_row = -1, .stated.null_count = -1};
    for (tarn_thrift_field field = {0}; tarn_thrift_next_field(in, &field);) {
        if (field.id == 1)
            page.offset = tarn_thrift_i64(in);
        else if (field.id == 3)
            page.first_row = tarn_thrift_i64(in);
    }
    return page;
}

/* False if memory ran out. */
static bool read_locations(tarn_pq_page_index *index, tarn_bytes bytes)
{
    tarn_thrift_reader in = tarn_thrift_reader_over(bytes);
    for (tarn_thrift_field field = {0}; tarn_thrift_next_field(&in, &field);) {
        if (field.id != 1)
            continue;
        for (tarn_thrift_list list = tarn_thrift_enter_list(&in); tarn_thrift_next_item(&in, &list);) {
            if (!TARN_RESERVE(index->pages, index->capacity, index->count + 1))
                return false;
            index->pages[index->count++] = read_location(&in);
        }
    }
    if (in.failed)
        index->count = 0;
    return true;
}

static bool are_in_order(const tarn_pq_page_index *index, const tarn_pq_extent *chunk, int64_t row_count)
{
    int64_t offset = chunk->offset - 1, row = -1;
    for (size_t i = 0; i < index->count; i++) {
        if (index->pages[i].offset <= offset || index->pages[i].first_row <= row)
            return false;
        offset = index->pages[i].offset;
        row = index->pages[i].first_row;
    }
    return index->count > 0 && index->pages[0].first_row == 0 && offset < chunk->offset + chunk->size &&
           row < row_count;
}

/* A ColumnIndex is a list for each thing that it says, with an item for each page. */
static bool read_bounds(tarn_pq_page_index *index, tarn_bytes bytes)
{
    tarn_thrift_reader in = tarn_thrift_reader_over(bytes);
    for (tarn_thrift_field field = {0}; tarn_thrift_next_field(&in, &field);) {
        if (field.id < 1 || field.id > 5 || field.id == 4)
            continue;
        tarn_thrift_list list = tarn_thrift_enter_list(&in);
        if (list.left != index->count)
            return false;
        for (tarn_pq_indexed_page *page = index->pages; tarn_thrift_next_item(&in, &list); page++) {
            if (field.id == 1)
                page->only_nulls = tarn_thrift_bool(&in);
            else if (field.id == 2)
                page->stated.lower = tarn_thrift_bytes(&in);
            else if (field.id == 3)
                page->stated.upper = tarn_thrift_bytes(&in);
            else
                page->stated.null_count = tarn_thrift_i64(&in);
        }
    }
    return !in.failed;
}

tarn_status tarn_pq_page_index_load(tarn_pq_page_index *index, tarn_reader *file, const tarn_pq_extent *chunk,
                                    int64_t row_count, bool with_bounds, tarn_error *err)
{
    size_t places_size = (size_t)chunk->offset_index.size,
           bounds_size = with_bounds ? (size_t)chunk->column_index.size : 0;
    index->count = index->bytes.size = 0;
    if (places_size == 0 || (with_bounds && bounds_size == 0))
        return TARN_OK;
    uint8_t *room = tarn_buf_extend(&index->bytes, places_size + bounds_size);
    if (!room)
        return tarn_nomem(err);
    const tarn_range ranges[] = {{(uint64_t)chunk->offset_index.offset, places_size, room},
                                 {(uint64_t)chunk->column_index.offset, bounds_size, room + places_size}};
    tarn_status rc = tarn_reader_read(file, ranges, 1 + with_bounds, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(read_locations(index, tarn_bytes_over(room, places_size)), err);
    if (rc != TARN_OK || !are_in_order(index, chunk, row_count) ||
        (with_bounds && !read_bounds(index, tarn_bytes_over(room + places_size, bounds_size))))
        index->count = 0;
    return rc;
}
