/* A run: a file of index entries in the order of their keys' hashes, which is never changed.
 *
 *     bucket...  directory  filter
 *
 * A bucket holds the entries of one range of hashes, after its size and a checksum that also covers where it
 * belongs. The directory has each bucket's offset, and the filter is a Bloom filter with all of a hash's bits
 * in one word. Those two, the summary, are held in memory. Both go by the top bits of a hash, so either can
 * be folded to half its size at any time, at the price of longer or more reads. */
#pragma once

#include "base/cursor.h"
#include "ingest/key_store.h"

/* A row or a remembered delete of one key. */
typedef struct tarn_key_entry {
    uint32_t hash;
    bool is_grave;
    bool is_final;   /* While it counts, no older run has an entry of its key that does. */
    uint64_t number; /* The row's locator, or when it was deleted. Below 2^62. */
    tarn_bytes key, order;
} tarn_key_entry;

typedef struct tarn_key_run_header {
    uint64_t id, count, data_size, bucket_count, word_count, summary_checksum;
} tarn_key_run_header;

typedef struct tarn_key_run {
    tarn_key_run_header stored;
    tarn_key_store *store;
    const tarn_key_folder *folder;
    uint64_t *offsets, *filter;
    size_t bucket_count, word_count; /* As they are now folded. */
    bool is_open;
    int fd;
    bool is_listed;       /* The folder's manifest names it. */
    bool has_void_graves; /* They have been learnt again since. */
} tarn_key_run;

typedef struct tarn_key_run_name {
    char text[24];
} tarn_key_run_name;

tarn_key_run_name tarn_key_run_name_of(const tarn_key_run *run);

static inline size_t tarn_key_range(uint32_t hash, size_t count)
{
    return (size_t)((uint64_t)hash * count >> 32);
}

static inline uint64_t tarn_key_bits(uint32_t hash)
{
    uint64_t mixed = hash * UINT64_C(0x9E3779B97F4A7C15), one = 1;
    return one << (mixed >> 58) | one << (mixed >> 52 & 63) | one << (mixed >> 46 & 63) |
           one << (mixed >> 40 & 63);
}

static inline bool tarn_key_run_may_hold(const tarn_key_run *run, uint32_t hash)
{
    return (~run->filter[tarn_key_range(hash, run->word_count)] & tarn_key_bits(hash)) == 0;
}

static inline size_t tarn_key_run_memory(const tarn_key_run *run)
{
    return (run->bucket_count + run->word_count) * sizeof(uint64_t);
}

/* Reading fails with TARN_CORRUPT whatever keeps the file from giving what was written. */

/* Reads the summary, folded to about `most_bytes`, of a run whose first three members are set. */
TARN_NODISCARD tarn_status tarn_key_run_load(tarn_key_run *run, size_t most_bytes, tarn_error *err);
/* False if the summary can get no smaller. */
bool tarn_key_run_fold(tarn_key_run *run);
void tarn_key_run_close(tarn_key_run *run);
/* Closes it, and frees its summary. It can still be read in order, or loaded again. */
void tarn_key_run_unload(tarn_key_run *run);
void tarn_key_run_remove(const tarn_key_run *run);

typedef void (*tarn_key_entry_fn)(void *context, const tarn_key_entry *entry);

/* Some of a run's buckets. */
typedef struct tarn_key_window {
    tarn_buf data;
    uint64_t offset;
} tarn_key_window;

/* Reads the buckets of the hashes from `first` to `last`. */
TARN_NODISCARD tarn_status tarn_key_run_fetch(tarn_key_run *run, uint32_t first, uint32_t last,
                                              tarn_key_window *window, tarn_error *err);
/* Visits the entries of a key whose bucket has been fetched. */
TARN_NODISCARD tarn_status tarn_key_run_find(const tarn_key_run *run, const tarn_key_window *window,
                                             uint32_t hash, tarn_bytes key, tarn_key_entry_fn visit,
                                             void *context, tarn_error *err);

/* Reads a run in order. Set `run` and zero the rest, and dispose of `data` afterwards. */
typedef struct tarn_key_run_reader {
    tarn_key_run *run;
    tarn_buf data;
    uint64_t offset;           /* Of the next bucket. */
    tarn_cursor ahead, bucket; /* Into `data`. */
    tarn_key_entry entry;
    bool has_ended;
} tarn_key_run_reader;

TARN_NODISCARD tarn_status tarn_key_run_next(tarn_key_run_reader *reader, tarn_error *err);

typedef struct tarn_key_run_writer {
    tarn_key_run run;
    tarn_buf data;       /* What is not yet in the file. */
    size_t bucket_start; /* Of the last bucket in `data`. */
    size_t next_bucket;  /* The first that has no offset yet. */
} tarn_key_run_writer;

/* For up to `count` entries, with a summary of about `most_bytes` at most. Dispose it after a failure too. */
TARN_NODISCARD tarn_status tarn_key_run_begin(tarn_key_run_writer *writer, tarn_key_store *store,
                                              const tarn_key_folder *folder, uint64_t count,
                                              size_t most_bytes, tarn_error *err);
TARN_NODISCARD tarn_status tarn_key_run_add(tarn_key_run_writer *writer, const tarn_key_entry *entry,
                                            tarn_error *err);
/* The file is not synced: its checksums tell if it has not survived. */
TARN_NODISCARD tarn_status tarn_key_run_finish(tarn_key_run_writer *writer, tarn_key_run *out,
                                               tarn_error *err);
/* Removes the file, unless it was finished. */
void tarn_key_run_writer_dispose(tarn_key_run_writer *writer);
