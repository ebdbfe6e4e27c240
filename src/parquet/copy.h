/* What the writer needs to take a column chunk from another file as it is. */
#pragma once

#include "parquet/footer.h"
#include "parquet/reader.h"
#include "thrift/writer.h"

/* Borrowed from a reader. */
typedef struct tarn_pq_original {
    tarn_reader *file;
    const tarn_pq_footer *footer;
} tarn_pq_original;

tarn_pq_original tarn_pq_original_of(const tarn_parquet_reader *reader);
/* Writes the ColumnChunk struct, as an item of a list, for a chunk of tarn's that now starts at `offset`. */
void tarn_pq_put_moved_chunk(tarn_thrift_writer *out, const tarn_pq_extent *chunk, int64_t offset);
