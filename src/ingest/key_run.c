#include "ingest/key_run.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/hash.h"
#include "base/runtime.h"
#include "storage/local_path.h"

enum {
    BUCKET_ENTRIES = 32,
    WORD_ENTRIES = 7,       /* About one in forty absent keys then passes the filter. */
    SMALL_WORD_ENTRIES = 3, /* One in four hundred, for runs whose filters cost little. */
    SMALL_FILTER_SHARE = 32,
    PIECE_BYTES = 64 << 10,
    PIECE_WORDS = PIECE_BYTES / sizeof(uint64_t),
    MOST_DESCRIPTORS = 48, /* Other runs are opened for each read. */
    GRAVE_BIT = 63,
    FINAL_BIT = 62,
};

typedef struct bucket_header {
    uint64_t size, checksum;
} bucket_header;

typedef struct run_path {
    char text[PATH_MAX + 128];
} run_path;

tarn_key_run_name tarn_key_run_name_of(const tarn_key_run *run)
{
    tarn_key_run_name name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64 TARN_KEY_RUN_SUFFIX, run->stored.id);
    return name;
}

static run_path path_of(const tarn_key_run *run)
{
    run_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", run->folder->path, tarn_key_run_name_of(run).text);
    return path;
}

static uint64_t checksum(const tarn_key_run *run, uint64_t place, tarn_bytes bytes)
{
    const uint64_t parts[] = {run->stored.id, place, tarn_hash(bytes)};
    return tarn_hash(tarn_bytes_over(parts, sizeof parts));
}

static tarn_status refuse_damage(const tarn_key_run *run, tarn_error *err)
{
    return tarn_fail(err, TARN_CORRUPT, "%s is damaged", path_of(run).text);
}

void tarn_key_run_close(tarn_key_run *run)
{
    if (run->is_open) {
        close(run->fd);
        run->store->descriptors--;
    }
    run->is_open = false;
}

static bool open_file(tarn_key_run *run, int flags)
{
    if (!run->is_open && (run->fd = open(path_of(run).text, flags | O_CLOEXEC, 0600)) >= 0) {
        run->is_open = true;
        run->store->descriptors++;
    }
    return run->is_open;
}

static tarn_status read_at(tarn_key_run *run, uint64_t offset, size_t size, void *into, tarn_error *err)
{
    if (!open_file(run, O_RDONLY | O_NOATIME) && !open_file(run, O_RDONLY))
        return tarn_local_fail(err, TARN_CORRUPT, "open", path_of(run).text);
    size_t got;
    if (!tarn_read_at(run->fd, offset, into, size, &got))
        return tarn_local_fail(err, TARN_CORRUPT, "read", path_of(run).text);
    if (got < size)
        return refuse_damage(run, err);
    if (run->store->descriptors > MOST_DESCRIPTORS)
        tarn_key_run_close(run);
    return TARN_OK;
}

void tarn_key_run_unload(tarn_key_run *run)
{
    tarn_key_run_close(run);
    run->store->summary_bytes -= tarn_key_run_memory(run);
    tarn_free(run->offsets);
    tarn_free(run->filter);
    run->offsets = run->filter = NULL;
    run->bucket_count = run->word_count = 0;
}

void tarn_key_run_remove(const tarn_key_run *run)
{
    unlink(path_of(run).text);
}

/* Halves the count of what is the better part to lose: a filter of under two bits an entry passes most keys.
 */
static bool halve(size_t *bucket_count, size_t *word_count)
{
    size_t *count = *word_count % 2 == 0 && (*word_count > 2 * *bucket_count || *bucket_count % 2 != 0)
                        ? word_count
                        : bucket_count;
    if (*count % 2 != 0)
        return false;
    *count /= 2;
    return true;
}

static bool allocate_summary(tarn_key_run *run, size_t bucket_count, size_t word_count, size_t most_bytes)
{
    while ((bucket_count + word_count) * sizeof(uint64_t) > most_bytes && halve(&bucket_count, &word_count))
        continue;
    run->offsets = tarn_alloc(run->bucket_count = bucket_count, sizeof *run->offsets);
    run->filter = tarn_alloc(run->word_count = word_count, sizeof *run->filter);
    run->store->summary_bytes += tarn_key_run_memory(run);
    return run->offsets && run->filter;
}

static void fold_array(tarn_key_run *run, uint64_t **words, size_t *count)
{
    uint64_t *at = *words;
    *count /= 2;
    for (size_t i = 0; i < *count; i++)
        at[i] = at[2 * i] | (at == run->filter ? at[2 * i + 1] : 0);
    if ((at = tarn_realloc(at, *count * sizeof *at)))
        *words = at;
    run->store->summary_bytes -= *count * sizeof *at;
}

bool tarn_key_run_fold(tarn_key_run *run)
{
    size_t bucket_count = run->bucket_count, word_count = run->word_count;
    if (!run->filter || !halve(&bucket_count, &word_count))
        return false;
    if (word_count < run->word_count)
        fold_array(run, &run->filter, &run->word_count);
    else
        fold_array(run, &run->offsets, &run->bucket_count);
    return true;
}

/* Reads the directory or the filter, and folds it on the way. */
static tarn_status load_array(tarn_key_run *run, bool is_filter, uint64_t *piece, uint64_t *sum,
                              tarn_error *err)
{
    const tarn_key_run_header *stored = &run->stored;
    uint64_t start = stored->data_size + (is_filter ? stored->bucket_count * sizeof *piece : 0);
    size_t count = is_filter ? stored->word_count : stored->bucket_count;
    int folds = __builtin_ctzll(count / (is_filter ? run->word_count : run->bucket_count));
    for (size_t done = 0; done < count; done += PIECE_WORDS) {
        size_t words = TARN_MIN(count - done, PIECE_WORDS);
        tarn_status rc = read_at(run, start + done * sizeof *piece, words * sizeof *piece, piece, err);
        if (rc != TARN_OK)
            return rc;
        *sum = checksum(run, *sum, tarn_bytes_over(piece, words * sizeof *piece));
        for (size_t i = 0, at = done; i < words; i++, at++)
            if (is_filter)
                run->filter[at >> folds] |= piece[i];
            else if (at >> folds << folds == at)
                run->offsets[at >> folds] = piece[i];
    }
    return TARN_OK;
}

tarn_status tarn_key_run_load(tarn_key_run *run, size_t most_bytes, tarn_error *err)
{
    uint64_t *piece = tarn_alloc(PIECE_WORDS, sizeof *piece), sum = 0;
    tarn_status rc = tarn_allocated(
        piece && allocate_summary(run, run->stored.bucket_count, run->stored.word_count, most_bytes), err);
    if (rc == TARN_OK)
        rc = load_array(run, false, piece, &sum, err);
    if (rc == TARN_OK)
        rc = load_array(run, true, piece, &sum, err);
    tarn_free(piece);
    return rc == TARN_OK && sum != run->stored.summary_checksum ? refuse_damage(run, err) : rc;
}

/* Of the bucket that is at `offset` in the file. */
static bool take_bucket(const tarn_key_run *run, uint64_t offset, tarn_cursor *in, tarn_cursor *out)
{
    bucket_header header;
    tarn_bytes entries;
    if (!tarn_cursor_read(in, &header, sizeof header) || !tarn_cursor_bytes(in, header.size, &entries) ||
        checksum(run, offset, entries) != header.checksum)
        return false;
    *out = tarn_cursor_over(entries.data, entries.size);
    return true;
}

TARN_INLINE bool take_size(tarn_cursor *in, uint64_t *out)
{
    if (TARN_UNLIKELY(in->left == 0 || in->at[0] >= 0x80))
        return tarn_cursor_varint(in, out);
    *out = in->at[0];
    return tarn_cursor_skip(in, 1);
}

TARN_INLINE bool take_entry(tarn_cursor *in, tarn_key_entry *out)
{
    uint64_t place = 0, key_size = 0, order_size = 0;
    bool ok = tarn_cursor_read(in, &out->hash, sizeof out->hash) &&
              tarn_cursor_read(in, &place, sizeof place) && take_size(in, &key_size) &&
              take_size(in, &order_size) && tarn_cursor_bytes(in, key_size, &out->key) &&
              tarn_cursor_bytes(in, order_size, &out->order);
    out->is_grave = place >> GRAVE_BIT;
    out->is_final = place >> FINAL_BIT & 1;
    out->number = place & ((UINT64_C(1) << FINAL_BIT) - 1);
    return ok;
}

static uint64_t start_of(const tarn_key_run *run, uint32_t hash)
{
    return run->offsets[tarn_key_range(hash, run->bucket_count)];
}

static uint64_t end_of(const tarn_key_run *run, uint32_t hash)
{
    size_t next = tarn_key_range(hash, run->bucket_count) + 1;
    return next < run->bucket_count ? run->offsets[next] : run->stored.data_size;
}

tarn_status tarn_key_run_fetch(tarn_key_run *run, uint32_t first, uint32_t last, tarn_key_window *window,
                               tarn_error *err)
{
    window->offset = start_of(run, first);
    tarn_buf_clear(&window->data);
    if (!tarn_buf_extend(&window->data, end_of(run, last) - window->offset))
        return tarn_nomem(err);
    return read_at(run, window->offset, window->data.size, window->data.data, err);
}

tarn_status tarn_key_run_find(const tarn_key_run *run, const tarn_key_window *window, uint32_t hash,
                              tarn_bytes key, tarn_key_entry_fn visit, void *context, tarn_error *err)
{
    uint64_t start = start_of(run, hash), end = end_of(run, hash);
    TARN_ASSERT(start >= window->offset && end <= window->offset + window->data.size);
    tarn_cursor in = tarn_cursor_over(window->data.data + (start - window->offset), end - start), bucket;
    while (in.left > 0) {
        if (!take_bucket(run, end - in.left, &in, &bucket))
            return refuse_damage(run, err);
        for (tarn_key_entry entry; take_entry(&bucket, &entry);) {
            if (entry.hash > hash)
                return TARN_OK;
            if (entry.hash == hash && tarn_bytes_equal(entry.key, key))
                visit(context, &entry);
        }
    }
    return TARN_OK;
}

static tarn_status look_ahead(tarn_key_run_reader *reader, uint64_t size, tarn_error *err)
{
    uint64_t left = reader->run->stored.data_size - reader->offset;
    if (size <= reader->ahead.left)
        return TARN_OK;
    if (size > left)
        return refuse_damage(reader->run, err);
    size = TARN_MIN(TARN_MAX(size, PIECE_BYTES), left);
    if (!tarn_buf_reserve(&reader->data, size))
        return tarn_nomem(err);
    reader->ahead = tarn_cursor_over(reader->data.data, size);
    return read_at(reader->run, reader->offset, size, reader->data.data, err);
}

static tarn_status next_bucket(tarn_key_run_reader *reader, tarn_error *err)
{
    bucket_header header;
    tarn_status rc = look_ahead(reader, sizeof header, err);
    if (rc != TARN_OK)
        return rc;
    memcpy(&header, reader->ahead.at, sizeof header);
    if (header.size > reader->run->stored.data_size)
        return refuse_damage(reader->run, err);
    rc = look_ahead(reader, sizeof header + header.size, err);
    if (rc == TARN_OK && !take_bucket(reader->run, reader->offset, &reader->ahead, &reader->bucket))
        return refuse_damage(reader->run, err);
    reader->offset += sizeof header + header.size;
    return rc;
}

tarn_status tarn_key_run_next(tarn_key_run_reader *reader, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    while (rc == TARN_OK && !take_entry(&reader->bucket, &reader->entry) &&
           !(reader->has_ended = reader->offset == reader->run->stored.data_size))
        rc = next_bucket(reader, err);
    return rc;
}

/* A little more than `count`, which can be halved again and again. */
static size_t foldable(uint64_t count)
{
    int shift = TARN_MAX(60 - __builtin_clzll(count | 1), 0);
    return (size_t)((count >> shift) + 1) << shift;
}

tarn_status tarn_key_run_begin(tarn_key_run_writer *writer, tarn_key_store *store,
                               const tarn_key_folder *folder, uint64_t count, size_t most_bytes,
                               tarn_error *err)
{
    tarn_key_run *run = &writer->run;
    size_t bucket_count = foldable(count / BUCKET_ENTRIES),
           most_words = most_bytes / sizeof(uint64_t) / 4 * 3;
    size_t small_words = store->share / SMALL_FILTER_SHARE / sizeof(uint64_t);
    size_t word_count = TARN_MIN(count / SMALL_WORD_ENTRIES, TARN_MAX(count / WORD_ENTRIES, small_words));
    *writer = (tarn_key_run_writer){.run = {.store = store, .folder = folder}};
    tarn_random(&run->stored.id, sizeof run->stored.id);
    if (!allocate_summary(run, bucket_count, foldable(TARN_MIN(word_count, most_words)), most_bytes))
        return tarn_nomem(err);
    return open_file(run, O_RDWR | O_CREAT | O_EXCL)
               ? TARN_OK
               : tarn_local_fail(err, TARN_IO, "create", path_of(run).text);
}

static tarn_status write_all(const tarn_key_run *run, tarn_bytes data, tarn_error *err)
{
    return tarn_write_all(run->fd, data) ? TARN_OK
                                         : tarn_local_fail(err, TARN_IO, "write", path_of(run).text);
}

/* Seals the open bucket, and gives offsets to those before `end`. */
static tarn_status pass_buckets(tarn_key_run_writer *writer, size_t end, size_t least_written,
                                tarn_error *err)
{
    tarn_key_run *run = &writer->run;
    tarn_buf *data = &writer->data;
    tarn_status rc = tarn_buf_status(data, err);
    if (rc == TARN_OK && data->size > writer->bucket_start) {
        tarn_bytes entries =
            tarn_bytes_after(tarn_buf_bytes(data), writer->bucket_start + sizeof(bucket_header));
        bucket_header header = {entries.size,
                                checksum(run, run->stored.data_size + writer->bucket_start, entries)};
        memcpy(data->data + writer->bucket_start, &header, sizeof header);
    }
    if (rc == TARN_OK && data->size >= least_written) {
        rc = write_all(run, tarn_buf_bytes(data), err);
        run->stored.data_size += data->size;
        data->size = 0;
    }
    writer->bucket_start = data->size;
    while (writer->next_bucket < end)
        run->offsets[writer->next_bucket++] = run->stored.data_size + data->size;
    return rc;
}

TARN_INLINE void put_size(tarn_buf *out, size_t size)
{
    if (TARN_LIKELY(size < 0x80))
        tarn_buf_byte(out, (uint8_t)size);
    else
        tarn_buf_varint(out, size);
}

tarn_status tarn_key_run_add(tarn_key_run_writer *writer, const tarn_key_entry *entry, tarn_error *err)
{
    tarn_key_run *run = &writer->run;
    tarn_buf *out = &writer->data;
    size_t index = tarn_key_range(entry->hash, run->bucket_count);
    TARN_ASSERT(index + 1 >= writer->next_bucket);
    if (index >= writer->next_bucket) {
        if (pass_buckets(writer, index + 1, PIECE_BYTES, err) != TARN_OK)
            return tarn_error_status(err);
        tarn_buf_fill(out, 0, sizeof(bucket_header));
    }
    uint64_t place =
        entry->number | (uint64_t)entry->is_grave << GRAVE_BIT | (uint64_t)entry->is_final << FINAL_BIT;
    tarn_buf_append(out, &entry->hash, sizeof entry->hash);
    tarn_buf_append(out, &place, sizeof place);
    put_size(out, entry->key.size);
    put_size(out, entry->order.size);
    tarn_buf_add(out, entry->key);
    tarn_buf_add(out, entry->order);
    run->filter[tarn_key_range(entry->hash, run->word_count)] |= tarn_key_bits(entry->hash);
    run->stored.count++;
    return TARN_OK;
}

static tarn_status write_array(tarn_key_run *run, const uint64_t *words, size_t count, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t done = 0; rc == TARN_OK && done < count; done += PIECE_WORDS) {
        tarn_bytes piece = tarn_bytes_over(words + done, TARN_MIN(count - done, PIECE_WORDS) * sizeof *words);
        run->stored.summary_checksum = checksum(run, run->stored.summary_checksum, piece);
        rc = write_all(run, piece, err);
    }
    return rc;
}

tarn_status tarn_key_run_finish(tarn_key_run_writer *writer, tarn_key_run *out, tarn_error *err)
{
    tarn_key_run *run = &writer->run;
    tarn_status rc = pass_buckets(writer, run->bucket_count, 0, err);
    if (rc != TARN_OK)
        return rc;
    /* Most of the entries that it had room for may have been dead. */
    while (run->word_count % 2 == 0 && run->word_count / 2 * SMALL_WORD_ENTRIES >= run->stored.count)
        fold_array(run, &run->filter, &run->word_count);
    while (run->bucket_count % 2 == 0 && run->bucket_count / 2 * BUCKET_ENTRIES >= run->stored.count)
        fold_array(run, &run->offsets, &run->bucket_count);
    rc = write_array(run, run->offsets, run->stored.bucket_count = run->bucket_count, err);
    if (rc == TARN_OK)
        rc = write_array(run, run->filter, run->stored.word_count = run->word_count, err);
    if (rc != TARN_OK)
        return rc;
    tarn_key_run_close(run);
    *out = *run;
    *run = (tarn_key_run){0};
    return TARN_OK;
}

void tarn_key_run_writer_dispose(tarn_key_run_writer *writer)
{
    if (writer->run.is_open)
        tarn_key_run_remove(&writer->run);
    if (writer->run.store)
        tarn_key_run_unload(&writer->run);
    tarn_buf_dispose(&writer->data);
}
