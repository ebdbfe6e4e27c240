/* The file as a whole (README.md, "File format"): row groups, their chunks in parallel, and the footer. */
#include "parquet/writer.h"

#include "base/relay.h"
#include "base/runtime.h"
#include "parquet/copy.h"
#include "parquet/encoder.h"

#define DELTAS_KEY "tarn.encodings" /* In the footer of a file that may have delta encodings. */

enum {
    COPY_BYTES = 2 << 20, /* Fetched at once, unless one chunk is larger. */
    DEFAULT_ROW_GROUP_ROWS = 256 * 1024,
    CHUNKS_PER_THREAD = 4,     /* Encoded at once, so that threads finish at about the same time. */
    VALUES_PER_THREAD = 32768, /* Less work than this is not worth waking one for. */
    SHORT_WRITE = 64 * 1024,   /* Writes below this size are joined. */
    MEMORY_SHARE = 8,          /* All threads' rows together take this part of the budget. */
    MIN_GROUP_BYTES = 1 << 20,
    MAX_GROUP_BYTES = 32 << 20,
};

struct tarn_parquet_writer {
    char *uri;
    tarn_writer *file;
    tarn_pq_layout layout;
    tarn_pq_codec codec;
    bool uses_deltas;
    size_t row_group_rows;
    size_t echo; /* The leaf that repeats the one before, or 0. */
    int64_t row_count, size_bytes;
    tarn_buf unwritten;
    tarn_buf row_groups;        /* The RowGroup structs of the footer. */
    tarn_buf row_group_offsets; /* An int64_t for each. */
    tarn_buf annotations;       /* The KeyValue structs of the footer. */
    size_t annotation_count;
    tarn_pq_index_writer indexes;
    /* For each leaf. */
    tarn_pq_statistics *statistics;
    tarn_parquet_metrics *metrics;
    tarn_bytes *constants; /* With no `data` where the rows give the values. */
};

/* The row groups that are encoded at once. Chunk `i` is of row group `i / leaf_count`. */
typedef struct wave {
    tarn_parquet_writer *writer;
    tarn_pq_encoder *encoders; /* One for each thread. */
    tarn_pq_rows *row_groups;
    tarn_pq_chunk *chunks;
    /* Of the row group that is being written. */
    tarn_thrift_writer footer;
    int64_t offset, uncompressed_bytes;
} wave;

void tarn_parquet_writer_free(tarn_parquet_writer *writer)
{
    if (!writer)
        return;
    for (size_t i = 0; writer->statistics && i < writer->layout.leaf_count; i++)
        tarn_pq_statistics_dispose(&writer->statistics[i]);
    tarn_writer_close(writer->file);
    tarn_pq_layout_dispose(&writer->layout);
    tarn_buf_dispose(&writer->unwritten);
    tarn_buf_dispose(&writer->row_groups);
    tarn_buf_dispose(&writer->row_group_offsets);
    tarn_buf_dispose(&writer->annotations);
    tarn_pq_index_writer_dispose(&writer->indexes);
    tarn_free(writer->statistics);
    tarn_free(writer->metrics);
    tarn_free(writer->constants);
    tarn_free(writer->uri);
    tarn_free(writer);
}

static tarn_status flush(tarn_parquet_writer *writer, tarn_error *err)
{
    tarn_status rc = tarn_buf_status(&writer->unwritten, err);
    if (rc == TARN_OK && writer->unwritten.size > 0)
        rc = tarn_writer_write(writer->file, tarn_buf_bytes(&writer->unwritten), err);
    writer->unwritten.size = 0;
    return rc;
}

static tarn_status emit(tarn_parquet_writer *writer, tarn_bytes bytes, tarn_error *err)
{
    writer->size_bytes += (int64_t)bytes.size;
    if (bytes.size < SHORT_WRITE) {
        tarn_buf_add(&writer->unwritten, bytes);
        return writer->unwritten.size < SHORT_WRITE ? TARN_OK : flush(writer, err);
    }
    tarn_status rc = flush(writer, err);
    return rc == TARN_OK ? tarn_writer_write(writer->file, bytes, err) : rc;
}

static tarn_status start(tarn_parquet_writer *writer, tarn_storage *storage, const tarn_field *root,
                         bool fixed_decimals, tarn_error *err)
{
    tarn_status rc = tarn_pq_codec_check_level(&writer->codec, err);
    if (rc == TARN_OK)
        rc = tarn_pq_layout_init(&writer->layout, root, fixed_decimals, err);
    if (rc != TARN_OK)
        return rc;
    writer->statistics = tarn_alloc(writer->layout.leaf_count, sizeof *writer->statistics);
    writer->metrics = tarn_alloc(writer->layout.leaf_count, sizeof *writer->metrics);
    writer->constants = tarn_alloc(writer->layout.leaf_count, sizeof *writer->constants);
    if (!writer->uri || !writer->statistics || !writer->metrics || !writer->constants)
        return tarn_nomem(err);
    rc = tarn_storage_begin(storage, writer->uri, &writer->file, err);
    return rc == TARN_OK ? emit(writer, tarn_bytes_of(TARN_PQ_MAGIC), err) : rc;
}

size_t tarn_parquet_group_bytes(void)
{
    size_t share = tarn_memory_limit() / MEMORY_SHARE / tarn_thread_limit();
    return TARN_MIN(TARN_MAX(share, MIN_GROUP_BYTES), MAX_GROUP_BYTES);
}

tarn_status tarn_parquet_writer_new(tarn_storage *storage, const char *uri, const tarn_field *root,
                                    const tarn_parquet_options *options, tarn_parquet_writer **out,
                                    tarn_error *err)
{
    static const tarn_pq_compression compressions[] = {
        [TARN_ZSTD] = TARN_PQ_ZSTD,   [TARN_SNAPPY] = TARN_PQ_SNAPPY,
        [TARN_GZIP] = TARN_PQ_GZIP,   [TARN_UNCOMPRESSED] = TARN_PQ_UNCOMPRESSED,
        [TARN_LZ4] = TARN_PQ_LZ4_RAW,
    };
    tarn_parquet_options chosen = options ? *options : (tarn_parquet_options){0};
    tarn_parquet_writer *writer = tarn_alloc(1, sizeof *writer);
    *out = NULL;
    if (!writer)
        return tarn_nomem(err);
    writer->uri = tarn_strdup(uri);
    writer->codec = (tarn_pq_codec){.compression = compressions[chosen.codec], .level = chosen.level};
    writer->row_group_rows = chosen.row_group_rows ? chosen.row_group_rows : DEFAULT_ROW_GROUP_ROWS;
    if ((writer->uses_deltas = chosen.uses_deltas))
        tarn_parquet_annotate(writer, DELTAS_KEY, tarn_bytes_of("delta"));
    if (start(writer, storage, root, chosen.fixed_decimals, err) != TARN_OK) {
        tarn_parquet_writer_free(writer);
        return tarn_wrap(err, "write %s", uri);
    }
    *out = writer;
    return TARN_OK;
}

static tarn_status encode_chunk(void *context, size_t thread, size_t index, tarn_error *err)
{
    const wave *work = context;
    const tarn_pq_layout *layout = &work->writer->layout;
    const tarn_pq_leaf *leaf = &layout->leaves[index % layout->leaf_count];
    tarn_bytes constant = work->writer->constants[index % layout->leaf_count];
    tarn_pq_rows rows = work->row_groups[index / layout->leaf_count];
    if (work->writer->echo > 0 && index % layout->leaf_count == work->writer->echo)
        return TARN_OK;
    return constant.data ? tarn_pq_encode_constant(&work->encoders[thread], leaf, constant, rows.count,
                                                   &work->chunks[index], err)
                         : tarn_pq_encode(&work->encoders[thread], leaf, rows, &work->chunks[index], err);
}

static void begin_row_group(wave *work)
{
    tarn_thrift_begin(&work->footer, TARN_THRIFT_ITEM);
    tarn_thrift_put_list(&work->footer, 1, TARN_THRIFT_STRUCT, work->writer->layout.leaf_count);
    work->offset = work->writer->size_bytes;
    work->uncompressed_bytes = 0;
}

static tarn_status end_row_group(wave *work, size_t row_count, tarn_error *err)
{
    tarn_parquet_writer *writer = work->writer;
    tarn_thrift_put_i64(&work->footer, 2, work->uncompressed_bytes);
    tarn_thrift_put_i64(&work->footer, 3, (int64_t)row_count);
    tarn_thrift_put_i64(&work->footer, 5, work->offset);
    tarn_thrift_put_i64(&work->footer, 6, writer->size_bytes - work->offset);
    tarn_thrift_end(&work->footer);
    writer->row_count += (int64_t)row_count;
    return tarn_allocated(tarn_buf_append(&writer->row_group_offsets, &work->offset, sizeof work->offset) &&
                              !writer->row_groups.failed,
                          err);
}

static tarn_status emit_chunk(wave *work, const tarn_pq_leaf *leaf, const tarn_pq_chunk *chunk,
                              tarn_error *err)
{
    tarn_parquet_writer *writer = work->writer;
    tarn_pq_put_chunk(&work->footer, leaf, chunk, writer->codec.compression, writer->size_bytes);
    tarn_pq_index_writer_add(&writer->indexes, &chunk->pages,
                             writer->size_bytes + (int64_t)chunk->dictionary_page.size,
                             writer->size_bytes + tarn_pq_chunk_size(chunk), &writer->row_groups);
    work->uncompressed_bytes += chunk->uncompressed_bytes;
    tarn_status rc = emit(writer, tarn_buf_bytes(&chunk->dictionary_page), err);
    return rc == TARN_OK ? emit(writer, tarn_buf_bytes(&chunk->data_pages), err) : rc;
}

static tarn_status write_chunk(void *context, size_t index, tarn_error *err)
{
    wave *work = context;
    tarn_parquet_writer *writer = work->writer;
    tarn_pq_chunk *chunk = &work->chunks[index];
    size_t leaf_count = writer->layout.leaf_count, leaf = index % leaf_count;

    if (leaf == 0)
        begin_row_group(work);
    /* An echo's own chunk is empty. */
    tarn_status rc = leaf > 0 && leaf == writer->echo
                         ? TARN_OK
                         : emit_chunk(work, &writer->layout.leaves[leaf], chunk, err);
    if (rc == TARN_OK && leaf + 1 == writer->echo)
        rc = emit_chunk(work, &writer->layout.leaves[leaf + 1], chunk, err);
    tarn_pq_statistics_absorb(&writer->statistics[leaf], &chunk->statistics);
    writer->metrics[leaf].size_bytes += tarn_pq_chunk_size(chunk);
    if (rc == TARN_OK && leaf + 1 == leaf_count)
        rc = end_row_group(work, work->row_groups[index / leaf_count].count, err);
    return rc;
}

static size_t divide_up(size_t count, size_t divisor)
{
    return count / divisor + (count % divisor > 0);
}

/* Takes the next row group from `rest`, so that those of one call come out equally large. */
static tarn_pq_rows take_row_group(tarn_pq_rows *rest, size_t most_rows)
{
    while (rest->skipped >= rest->slices->count)
        rest->skipped -= rest->slices++->count;
    tarn_pq_rows taken = *rest;
    taken.count = divide_up(rest->count, divide_up(rest->count, most_rows));
    rest->skipped += taken.count;
    rest->count -= taken.count;
    return taken;
}

tarn_status tarn_parquet_write(tarn_parquet_writer *writer, const tarn_slice *slices, size_t count,
                               tarn_error *err)
{
    tarn_pq_rows rest = {.slices = slices};
    for (size_t i = 0; i < count; i++)
        rest.count += slices[i].count;
    size_t leaf_count = writer->layout.leaf_count;
    size_t threads = TARN_MIN(tarn_thread_limit(), 1 + rest.count * leaf_count / VALUES_PER_THREAD);
    size_t most_row_groups = TARN_MAX(threads, divide_up(threads * CHUNKS_PER_THREAD, leaf_count));
    wave work = {
        .writer = writer,
        .footer.out = &writer->row_groups,
        .encoders = tarn_alloc(threads, sizeof *work.encoders),
        .row_groups = tarn_alloc(most_row_groups, sizeof *work.row_groups),
        .chunks = tarn_alloc(most_row_groups * leaf_count, sizeof *work.chunks),
    };
    tarn_status rc = tarn_allocated(work.encoders && work.row_groups && work.chunks, err);

    for (size_t i = 0; rc == TARN_OK && i < threads; i++)
        work.encoders[i] = (tarn_pq_encoder){writer->codec, .uses_deltas = writer->uses_deltas};
    while (rc == TARN_OK && rest.count > 0) {
        size_t taken = 0;
        while (taken < most_row_groups && rest.count > 0)
            work.row_groups[taken++] = take_row_group(&rest, writer->row_group_rows);
        rc = tarn_relay_run((tarn_relay){encode_chunk, write_chunk, &work}, threads, taken * leaf_count, err);
    }
    if (rc == TARN_OK)
        rc = flush(writer, err);

    tarn_buf_dispose(&writer->unwritten);
    for (size_t i = 0; work.encoders && i < threads; i++)
        tarn_pq_encoder_dispose(&work.encoders[i]);
    for (size_t i = 0; work.chunks && i < most_row_groups * leaf_count; i++)
        tarn_pq_chunk_dispose(&work.chunks[i]);
    tarn_free(work.encoders);
    tarn_free(work.row_groups);
    tarn_free(work.chunks);
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, "write %s", writer->uri);
}

void tarn_parquet_set_constant(tarn_parquet_writer *writer, int32_t id, const char *text)
{
    for (size_t i = 0; i < writer->layout.leaf_count; i++)
        if (writer->layout.leaves[i].self->field->id == id)
            writer->constants[i] = tarn_bytes_of(text);
}

void tarn_parquet_set_echo(tarn_parquet_writer *writer, int32_t id)
{
    for (size_t i = 1; i < writer->layout.leaf_count; i++)
        if (writer->layout.leaves[i].self->field->id == id)
            writer->echo = i;
}

bool tarn_parquet_can_copy(const tarn_parquet_writer *writer, const tarn_parquet_reader *from)
{
    const tarn_pq_footer *footer = tarn_pq_original_of(from).footer;
    tarn_buf schema = {0};
    tarn_pq_put_schema(&(tarn_thrift_writer){.out = &schema}, TARN_THRIFT_ITEM, &writer->layout);
    bool same = !schema.failed && tarn_bytes_equal(tarn_buf_bytes(&schema), footer->schema);
    tarn_buf_dispose(&schema);
    same &= writer->uses_deltas || tarn_parquet_annotation(from, DELTAS_KEY).size == 0;
    /* Some readers refuse a file in which only some chunks have an offset index. */
    return same && tarn_bytes_starts(footer->creator, tarn_bytes_of(TARN_PQ_CREATOR)) &&
           footer->row_group_count > 0 && footer->row_groups[0].chunks[0].offset_index.size > 0 &&
           footer->row_groups[0].chunks[0].compression == writer->codec.compression;
}

/* Chunks that follow each other, and were fetched together. */
typedef struct fetched {
    tarn_buf bytes;
    int64_t offset;
    size_t end; /* The chunk after the last. */
} fetched;

static tarn_status fetch_chunks(fetched *out, tarn_reader *file, const tarn_pq_row_group *group, size_t first,
                                tarn_error *err)
{
    const tarn_pq_extent *chunks = group->chunks;
    int64_t size = chunks[first].size;
    for (out->end = first + 1;
         out->end < group->chunk_count && chunks[out->end].offset == chunks[first].offset + size &&
         size + chunks[out->end].size <= COPY_BYTES;
         out->end++)
        size += chunks[out->end].size;
    out->bytes.size = 0;
    out->offset = chunks[first].offset;
    tarn_range range = {(uint64_t)chunks[first].offset, (size_t)size,
                        tarn_buf_extend(&out->bytes, (size_t)size)};
    return range.into ? tarn_reader_read(file, &range, 1, err) : tarn_nomem(err);
}

static tarn_status copy_chunk(wave *work, tarn_reader *file, const tarn_pq_row_group *group, size_t index,
                              fetched *pages, tarn_error *err)
{
    const tarn_pq_extent *chunk = &group->chunks[index];
    tarn_status rc = index < pages->end ? TARN_OK : fetch_chunks(pages, file, group, index, err);
    if (rc != TARN_OK)
        return rc;
    tarn_pq_put_moved_chunk(&work->footer, chunk, work->writer->size_bytes);
    work->uncompressed_bytes += chunk->uncompressed_size;
    rc = tarn_pq_index_writer_copy(&work->writer->indexes, file, chunk, group->row_count,
                                   work->writer->size_bytes, &work->writer->row_groups, err);
    return rc == TARN_OK ? emit(work->writer,
                                tarn_bytes_over(pages->bytes.data + (chunk->offset - pages->offset),
                                                (size_t)chunk->size),
                                err)
                         : rc;
}

tarn_status tarn_parquet_copy(tarn_parquet_writer *writer, const tarn_parquet_reader *from, size_t row_group,
                              tarn_error *err)
{
    tarn_pq_original original = tarn_pq_original_of(from);
    const tarn_pq_row_group *group = &original.footer->row_groups[row_group];
    tarn_pq_encoder encoder = {.codec = writer->codec};
    tarn_pq_chunk chunk = {0};
    fetched pages = {0};
    wave work = {.writer = writer, .chunks = &chunk, .footer.out = &writer->row_groups};
    tarn_status rc = TARN_OK;

    begin_row_group(&work);
    for (size_t i = 0; rc == TARN_OK && i < writer->layout.leaf_count; i++) {
        const tarn_pq_leaf *leaf = &writer->layout.leaves[i];
        if (!writer->constants[i].data)
            rc = copy_chunk(&work, original.file, group, i, &pages, err);
        else if ((rc = tarn_pq_encode_constant(&encoder, leaf, writer->constants[i], (size_t)group->row_count,
                                               &chunk, err)) == TARN_OK)
            rc = emit_chunk(&work, leaf, &chunk, err);
    }
    tarn_buf_dispose(&pages.bytes);
    tarn_pq_chunk_dispose(&chunk);
    tarn_pq_encoder_dispose(&encoder);
    if (rc == TARN_OK)
        rc = end_row_group(&work, (size_t)group->row_count, err);
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, "write %s", writer->uri);
}

int64_t tarn_parquet_writer_size(const tarn_parquet_writer *writer)
{
    return writer->size_bytes;
}

bool tarn_parquet_may_come_late(const tarn_parquet_writer *writer)
{
    return writer->file && writer->file->may_come_late;
}

void tarn_parquet_annotate(tarn_parquet_writer *writer, const char *key, tarn_bytes value)
{
    tarn_thrift_writer out = {.out = &writer->annotations};
    tarn_thrift_begin(&out, TARN_THRIFT_ITEM);
    tarn_thrift_put_bytes(&out, 1, tarn_bytes_of(key));
    tarn_thrift_put_bytes(&out, 2, value);
    tarn_thrift_end(&out);
    writer->annotation_count++;
}

static size_t count_row_groups(const tarn_parquet_writer *writer)
{
    return writer->row_group_offsets.size / sizeof(int64_t);
}

/* The indexes are still to be written, and come before it. */
static void put_footer(const tarn_parquet_writer *writer, tarn_buf *footer)
{
    tarn_thrift_writer out = {.out = footer};
    tarn_thrift_begin(&out, TARN_THRIFT_ITEM);
    tarn_thrift_put_i32(&out, 1, 1);
    tarn_pq_put_schema(&out, 2, &writer->layout);
    tarn_thrift_put_i64(&out, 3, writer->row_count);
    tarn_thrift_put_list(&out, 4, TARN_THRIFT_STRUCT, count_row_groups(writer));
    tarn_pq_index_writer_link(&writer->indexes, tarn_buf_bytes(&writer->row_groups), writer->size_bytes,
                              footer);
    if (writer->annotation_count > 0) {
        tarn_thrift_put_list(&out, 5, TARN_THRIFT_STRUCT, writer->annotation_count);
        tarn_buf_add(footer, tarn_buf_bytes(&writer->annotations));
    }
    footer->failed |= writer->annotations.failed;
    /* Java distrusts the statistics of a file unless it can parse this as "NAME version N (build ...)". */
    tarn_thrift_put_bytes(&out, 6, tarn_bytes_of(TARN_PQ_CREATOR TARN_VERSION " (build " TARN_VERSION ")"));
    tarn_thrift_put_list(&out, 7, TARN_THRIFT_STRUCT, writer->layout.leaf_count);
    for (size_t i = 0; i < writer->layout.leaf_count; i++) {
        tarn_thrift_begin(&out, TARN_THRIFT_ITEM);
        tarn_thrift_begin(&out, 1); /* Bounds follow the order of the column's type. */
        tarn_thrift_end(&out);
        tarn_thrift_end(&out);
    }
    tarn_thrift_end(&out);
    tarn_buf_append(footer, &(uint32_t){(uint32_t)footer->size}, sizeof(uint32_t));
    tarn_buf_text(footer, TARN_PQ_MAGIC);
}

static void fill_metrics(tarn_parquet_metrics *metrics, const tarn_pq_leaf *leaf,
                         const tarn_pq_statistics *statistics)
{
    tarn_value none = {.type = leaf->self->field->type, .null = true};
    metrics->id = leaf->self->field->id;
    metrics->repeated = leaf->self->repetition > 0;
    metrics->value_count = statistics->entry_count;
    metrics->null_count = statistics->null_count;
    metrics->nan_count = statistics->nan_count;
    metrics->lower = statistics->lower.known ? statistics->lower.value : none;
    metrics->upper = statistics->upper.known ? statistics->upper.value : none;
}

tarn_status tarn_parquet_finish(tarn_parquet_writer *writer, tarn_parquet_summary *out, tarn_error *err)
{
    tarn_buf footer = {0};
    put_footer(writer, &footer);
    tarn_status rc = tarn_buf_status(&footer, err);
    const tarn_buf *parts[] = {&writer->indexes.column_indexes, &writer->indexes.offset_indexes, &footer};
    for (size_t i = 0; rc == TARN_OK && i < TARN_COUNT(parts); i++)
        rc = emit(writer, tarn_buf_bytes(parts[i]), err);
    tarn_buf_dispose(&footer);
    if (rc != TARN_OK || flush(writer, err) != TARN_OK || tarn_writer_finish(writer->file, err) != TARN_OK)
        return tarn_wrap(err, "write %s", writer->uri);

    for (size_t i = 0; i < writer->layout.leaf_count; i++)
        fill_metrics(&writer->metrics[i], &writer->layout.leaves[i], &writer->statistics[i]);
    *out = (tarn_parquet_summary){
        .row_count = writer->row_count,
        .size_bytes = writer->size_bytes,
        .columns = writer->metrics,
        .column_count = writer->layout.leaf_count,
        .row_group_offsets = (const void *)writer->row_group_offsets.data,
        .row_group_count = count_row_groups(writer),
    };
    return TARN_OK;
}
