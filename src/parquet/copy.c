#include "parquet/copy.h"

#include "thrift/reader.h"

/* The fields of ColumnMetaData that are places in the file. tarn writes no others that are. */
enum {
    DATA_PAGE_OFFSET = 9,
    DICTIONARY_PAGE_OFFSET = 11,
};

void tarn_pq_put_moved_chunk(tarn_thrift_writer *out, const tarn_pq_extent *chunk, int64_t offset)
{
    tarn_thrift_reader in = tarn_thrift_reader_over(chunk->description);
    tarn_bytes rest = chunk->description;
    tarn_thrift_begin(out, TARN_THRIFT_ITEM);
    tarn_thrift_put_i64(out, 2, 0);
    tarn_thrift_begin(out, 3);
    for (tarn_thrift_field field = {0}; tarn_thrift_next_field(&in, &field);) {
        if (field.id != DATA_PAGE_OFFSET && field.id != DICTIONARY_PAGE_OFFSET)
            continue;
        tarn_buf_append(out->out, rest.data, rest.size - in.in.left);
        tarn_buf_zigzag(out->out,
                        (int64_t)((uint64_t)tarn_thrift_i64(&in) + (uint64_t)(offset - chunk->offset)));
        rest = tarn_bytes_over(in.in.at, in.in.left);
    }
    tarn_buf_append(out->out, rest.data, rest.size - 1); /* Less the byte that ends the struct. */
    tarn_thrift_end(out);
    tarn_thrift_end(out);
}
