/* A copy-on-write table that is open for writing, as the parts of the writer share it.
 *
 * New rows go to new file groups at once. The commit then writes each group that has lost rows again, and
 * packs small new groups into others. A locator is a segment's number and a position in it: a segment is the
 * rows that one file had when this handle first knew it, and a group's file is its segments, one after
 * another, less the rows that rewrites left out. So locators outlive rewrites and packing. */
#pragma once

#include "hudi/file_writer.h"
#include "hudi/handle.h"
#include "hudi/pending.h"
#include "hudi/settings.h"
#include "table/bitset.h"

enum {
    TARN_HUDI_POSITION_BITS = 32
};

typedef struct tarn_hudi_segment {
    struct tarn_hudi_live_group *group;
    struct tarn_hudi_segment *next;
    uint32_t number;
    bool is_counted; /* Not until a committed file has been opened. */
    uint64_t count;
    tarn_bitset gone, removed; /* Left out by rewrites, and staged to be. */
} tarn_hudi_segment;

typedef struct tarn_hudi_live_group {
    char *partition, *file_id, *path; /* The path of its newest file, within the table. */
    tarn_hudi_time committed;         /* The time of its committed file. Empty for a new group. */
    int64_t size_bytes;
    tarn_hudi_segment *segments;
    tarn_hudi_file_writer *open;         /* While its file takes more rows. */
    struct tarn_hudi_live_group *packed; /* A list of new groups whose rows its next rewrite takes. */
    bool is_written;                     /* Its file belongs to the pending write. */
    bool has_removals, is_truncated;
    int64_t row_count, inserts, deletes; /* If it is written. */
} tarn_hudi_live_group;

typedef struct tarn_hudi_writer {
    tarn_table base;
    char *location;
    tarn_hudi_properties properties;
    int version;
    tarn_hudi_time newest; /* The commit that changes are staged on. */
    json_t *ledger;        /* See ledger.h. Its settings include the staged ones. */
    tarn_field stored, committed_stored;
    char *record_name, *record_space;
    tarn_hudi_keying keying;
    bool is_keyed; /* `keying` is settled. */

    tarn_hudi_live_group **groups;
    size_t group_count, group_capacity;
    tarn_hudi_segment **segments; /* By number. NULL once forgotten. */
    size_t segment_count, segment_capacity;
    bool has_committed_groups;

    tarn_hudi_pending pending;
    _Atomic size_t file_serial;
    bool is_truncated;
    bool is_rewritten; /* Committed groups have been, so what is staged holds only on this commit. */
    int64_t rows_added, rows_removed;
} tarn_hudi_writer;

static inline tarn_hudi_settings tarn_hudi_writer_settings(const tarn_hudi_writer *writer)
{
    return tarn_hudi_settings_of(json_object_get(writer->ledger, "properties"));
}

/* One that knows nothing of the table yet: see opening.h. NULL if memory ran out. */
tarn_hudi_writer *tarn_hudi_writer_new(tarn_storage *storage, const char *location);
