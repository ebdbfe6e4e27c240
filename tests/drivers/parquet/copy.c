/* copy FROM TO CODEC ROW_GROUP_ROWS plain|delta: reads a Parquet file, writes its rows with one call, and
 * prints the writer's summary as JSON. Bounds are the hexadecimal of their text. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "parquet/reader.h"
#include "parquet/writer.h"
#include "storage/local.h"

static void print_bound(const char *name, const tarn_value *bound)
{
    tarn_buf text = {0};
    if (bound->null)
        return;
    tarn_value_format(bound, &text);
    printf(",\"%s\":\"", name);
    for (size_t i = 0; i < text.size; i++)
        printf("%02x", text.data[i]);
    putchar('"');
    tarn_buf_dispose(&text);
}

static void print_summary(const tarn_parquet_summary *summary)
{
    printf("{\"rows\":%" PRId64 ",\"size\":%" PRId64 ",\"offsets\":[", summary->row_count,
           summary->size_bytes);
    for (size_t i = 0; i < summary->row_group_count; i++)
        printf("%s%" PRId64, i ? "," : "", summary->row_group_offsets[i]);
    printf("],\"columns\":[");
    for (size_t i = 0; i < summary->column_count; i++) {
        const tarn_parquet_metrics *column = &summary->columns[i];
        printf("%s{\"id\":%d,\"repeated\":%d,\"size\":%" PRId64 ",\"values\":%" PRId64 ",\"nulls\":%" PRId64
               ",\"nans\":%" PRId64,
               i ? "," : "", column->id, column->repeated, column->size_bytes, column->value_count,
               column->null_count, column->nan_count);
        print_bound("lower", &column->lower);
        print_bound("upper", &column->upper);
        putchar('}');
    }
    puts("]}");
}

static tarn_status read_all(tarn_parquet_reader *reader, tarn_column *rows, tarn_error *err)
{
    const tarn_field *schema = tarn_parquet_schema(reader);
    tarn_column batch = {0};
    tarn_status rc = tarn_allocated(tarn_column_init(rows, schema) && tarn_column_init(&batch, schema), err);
    while (rc == TARN_OK && (rc = tarn_parquet_read(reader, &batch, err)) == TARN_OK && batch.length > 0)
        rc = tarn_column_gather(rows, tarn_slice_all(&batch), err);
    tarn_column_dispose(&batch);
    return rc;
}

static tarn_status write_all(tarn_parquet_writer *writer, const tarn_column *rows, tarn_error *err)
{
    tarn_slice all = tarn_slice_all(rows);
    tarn_parquet_summary summary;
    tarn_status rc = tarn_parquet_write(writer, &all, 1, err);
    if (rc == TARN_OK && (rc = tarn_parquet_finish(writer, &summary, err)) == TARN_OK)
        print_summary(&summary);
    return rc;
}

int main(int argc, char **argv)
{
    static const char *const codecs[] = {
        [TARN_ZSTD] = "zstd", [TARN_SNAPPY] = "snappy", [TARN_GZIP] = "gzip", [TARN_UNCOMPRESSED] = "none"};
    tarn_storage *storage = NULL;
    tarn_parquet_reader *reader = NULL;
    tarn_parquet_writer *writer = NULL;
    tarn_column rows = {0};
    tarn_error err = {0};
    if (argc != 6)
        return 2;
    tarn_parquet_options options = {.row_group_rows = strtoul(argv[4], NULL, 10),
                                    .uses_deltas = strcmp(argv[5], "delta") == 0};
    while (options.codec < TARN_UNCOMPRESSED && strcmp(argv[3], codecs[options.codec]) != 0)
        options.codec++;

    bool ok = tarn_local_storage_new(&storage, &err) == TARN_OK &&
              tarn_parquet_reader_new(storage, argv[1], &reader, &err) == TARN_OK &&
              read_all(reader, &rows, &err) == TARN_OK &&
              tarn_parquet_writer_new(storage, argv[2], tarn_parquet_schema(reader), &options, &writer,
                                      &err) == TARN_OK &&
              write_all(writer, &rows, &err) == TARN_OK;
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    tarn_parquet_writer_free(writer);
    tarn_column_dispose(&rows);
    tarn_parquet_reader_free(reader);
    tarn_storage_free(storage);
    return !ok;
}
