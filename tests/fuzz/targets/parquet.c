/* A Parquet file, read whole and then through a filter. */
#include <stdlib.h>

#include "fuzz/rows.h"
#include "fuzz/store.h"
#include "parquet/codec.h"
#include "parquet/writer.h"
#include "storage/memory.h"
#include "thrift/reader.h"

enum {
    MAX_BATCHES = 8 /* A few valid bytes can hold billions of equal rows. */
};

static void start(fuzz_seed_fn seed)
{
    tarn_column batch;
    fuzz_rows(0, 24, &batch);
    tarn_slice rows = tarn_slice_all(&batch);
    for (tarn_codec codec = TARN_ZSTD; codec <= TARN_LZ4; codec++) {
        const tarn_parquet_options options = {codec, .row_group_rows = codec == TARN_SNAPPY ? 12 : 0,
                                              .fixed_decimals = codec == TARN_GZIP};
        tarn_parquet_writer *writer;
        FUZZ_OK(
            tarn_parquet_writer_new(&fuzz_storage, "/seed", &fuzz_schema()->root, &options, &writer, &err));
        FUZZ_OK(tarn_parquet_write(writer, &rows, 1, &err));
        FUZZ_OK(tarn_parquet_finish(writer, &(tarn_parquet_summary){0}, &err));
        tarn_parquet_writer_free(writer);
        seed(tarn_buf_bytes(&fuzz_store_match("/seed")->contents));
        fuzz_store_reset();
    }
    tarn_column_dispose(&batch);
    TARN_ASSERT(fuzz_each_file("tests/fuzz/seeds/*.parquet", seed) > 0);
}

/* Makes the pages' checksums right where the new one fits, so that mutations reach the decoders. */
static void mend_checksums(uint8_t *file, size_t size)
{
    for (size_t at = strlen("PAR1"); at < size;) {
        tarn_thrift_reader header = tarn_thrift_reader_over(tarn_bytes_over(file + at, size - at));
        size_t page_size = 0, from = 0, to = 0;
        for (tarn_thrift_field field = {0}; tarn_thrift_next_field(&header, &field);)
            if (field.id == 3) {
                page_size = (uint32_t)tarn_thrift_i32(&header);
            } else if (field.id == 4) {
                from = size - header.in.left;
                tarn_thrift_i32(&header);
                to = size - header.in.left;
            }
        if (header.failed || page_size > header.in.left)
            return;
        int32_t checksum = tarn_pq_crc(tarn_bytes_over(header.in.at, page_size));
        uint32_t zigzag = (uint32_t)checksum << 1 ^ (checksum < 0 ? UINT32_MAX : 0);
        for (; from < to; from++, zigzag >>= 7)
            file[from] = (uint8_t)((zigzag & 0x7F) | (from + 1 < to ? 0x80 : 0));
        at = size - header.in.left + page_size;
    }
}

static void read_rows(tarn_parquet_reader *reader, const tarn_field *shape)
{
    tarn_column batch;
    tarn_error err = {0};
    TARN_ASSERT(tarn_column_init(&batch, shape));
    for (int i = 0;
         i < MAX_BATCHES && fuzz_worked(tarn_parquet_read(reader, &batch, &err), &err) && batch.length > 0;
         i++)
        fuzz_check_column(&batch);
    tarn_column_dispose(&batch);
}

static tarn_parquet_reader *open_file(tarn_bytes file)
{
    tarn_reader *bytes = tarn_memory_reader_new(file);
    tarn_parquet_reader *reader = NULL;
    tarn_error err = {0};
    TARN_ASSERT(bytes);
    return fuzz_worked(tarn_parquet_reader_over(bytes, "input", &reader, &err), &err) ? reader : NULL;
}

static void read_filtered(tarn_bytes file)
{
    tarn_parquet_reader *reader = open_file(file);
    const tarn_field *shape = &fuzz_schema()->root;
    tarn_arena arena = {0};
    tarn_predicate filter;
    tarn_sieve sieve;
    tarn_parquet_tally tally = {0};
    FUZZ_OK(tarn_predicate_parse("id > 15 and (name = 'é1' or x < 99 or price is null)", shape, &arena,
                                 &filter, &err));
    TARN_ASSERT(tarn_sieve_init(&sieve, &filter, shape, &arena) &&
                tarn_parquet_prune(reader, &sieve, shape, &tally));
    read_rows(reader, shape);
    tarn_parquet_reader_free(reader);
    tarn_arena_dispose(&arena);
}

static void take(tarn_bytes input)
{
    uint8_t *file = fuzz_copy(input);
    mend_checksums(file, input.size);
    tarn_parquet_reader *reader = open_file(tarn_bytes_over(file, input.size));
    if (reader) {
        read_rows(reader, tarn_parquet_schema(reader));
        tarn_parquet_reader_free(reader);
        read_filtered(tarn_bytes_over(file, input.size));
    }
    free(file);
}

const fuzz_target fuzz_parquet = {"parquet", start, take, .mutations = 300};
