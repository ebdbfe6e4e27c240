/* A table that is open for writing, as the parts of the writer share it.
 *
 * New rows go to new file groups at once, which may be drafts (drafts.h), and the commit settles them
 * (settle.c). It either writes each group that has lost rows again, and packs small new groups into others,
 * or gives such groups a log (delta.c).
 *
 * A locator is a segment's number and a position in it. A segment is the rows that one file had when this
 * handle first knew it. A group's files are its segments, one after another, less the rows that rewrites left
 * out. So locators outlive rewrites, packing and compaction. */
#pragma once

#include "hudi/file_writer.h"
#include "hudi/handle.h"
#include "hudi/pending.h"
#include "hudi/settings.h"
#include "table/bitset.h"
#include "table/numbering.h"
#include "table/pile.h"

enum {
    TARN_HUDI_POSITION_BITS = 32,
    TARN_HUDI_NO_BUCKET = -1,
};

/* The Parquet file that a log of this handle's holds as its data block. */
typedef struct tarn_hudi_block_place {
    char *path;
    uint64_t offset, size;
} tarn_hudi_block_place;

typedef struct tarn_hudi_segment {
    struct tarn_hudi_live_group *group;
    struct tarn_hudi_segment *next;
    uint32_t number;
    bool is_counted; /* Not until a committed file has been opened. */
    bool is_claimed; /* See table.h. */
    uint64_t count;
    tarn_bitset gone;            /* Not in its file. */
    tarn_bitset removed;         /* In its file, but no longer rows of the table. */
    tarn_bitset unnoted;         /* Removed, and not yet among the group's vacancies. */
    tarn_bitset staged;          /* Removed since the last commit, from a group that may take a log. */
    tarn_hudi_block_place block; /* If it starts one; else it is in the file of the segment before. */
} tarn_hudi_segment;

/* A key that a merge-on-read group's files hold, and whose row has been removed. */
typedef struct tarn_hudi_vacancy {
    tarn_bytes key;
    tarn_bytes rank; /* Its last ordering value, encoded. Empty if that is null or unknown. */
    bool is_logged;  /* A committed log deletes it. */
    bool is_filled;  /* The pending log has a row for it. */
} tarn_hudi_vacancy;

typedef struct tarn_hudi_vacancies {
    tarn_hudi_vacancy *items;
    size_t count, capacity;
    tarn_arena arena;
} tarn_hudi_vacancies;

typedef struct tarn_hudi_live_group {
    char *partition, *file_id;
    char *path;               /* Of its newest base file, within the table. NULL if it has only logs. */
    tarn_hudi_time committed; /* The time of its committed slice. Empty for a new group. */
    int32_t bucket;
    int64_t size_bytes;
    tarn_hudi_segment *segments;
    tarn_hudi_file_writer *open;         /* While its file takes more rows. */
    tarn_pile pile;                      /* Stowed rows, which follow those of that file. */
    tarn_strings derived;                /* The values of its new rows' derived columns. */
    struct tarn_hudi_live_group *packed; /* A list of groups whose rows its next rewrite takes. */
    bool is_written;                     /* Its base file belongs to the pending write. */
    bool has_removals, is_truncated;     /* Since the last commit. */
    int64_t removal_count;               /* Likewise, if it has removals. */
    int64_t surveyed_rows;               /* Of its base file, if only its footer has been read. */
    int64_t packed_rows;                 /* While a commit is planned: its own, and those of `packed`. */
    bool is_hidden;  /* Readers miss its base file (see view.h), until the next commit writes it again. */
    bool is_leaving; /* While a compaction lands. */
    int64_t row_count, inserts, deletes; /* Of the file that the pending write gave it. */

    /* The rest is for merge-on-read. A scratch group is no part of the table: its rows are meant for its
     * home's log. */
    bool is_scratch, is_outdated;                  /* The schema has changed since its file was written. */
    struct tarn_hudi_live_group *home, *scratches; /* The latter is a list, through `packed`. */
    const tarn_hudi_slice *found;                  /* If it had logs when it was loaded. */
    size_t merged_logs;      /* How many of those make its first segment, with the base file. */
    bool has_unsettled_logs; /* They may hold blocks of a write that did not count yet. */
    tarn_hudi_vacancies vacancies;
    bool takes_logs, has_logs, has_unnoted, has_unnoted_logs;
    int64_t log_version; /* The highest so far. */
    int64_t log_count, log_bytes;
    char *new_log; /* The path of the one that the pending write gave it. */
    int64_t new_log_bytes;
} tarn_hudi_live_group;

typedef struct tarn_hudi_writer {
    tarn_table base;
    char *location;
    tarn_hudi_properties properties;
    int version;
    bool merges_on_read;
    tarn_hudi_time newest; /* The commit that changes are staged on. */
    tarn_buf commits;      /* The times of that one and of those before it, as the timeline then had them. */
    json_t *ledger;        /* See ledger.h. Its settings include the staged ones. */
    tarn_field stored, committed_stored;
    tarn_field derived; /* See derived.h. */
    char *record_name, *record_space;
    tarn_hudi_keying keying;
    bool is_keyed; /* `keying` is settled. */
    bool has_given_locators;
    bool is_upserted; /* The caller removes a key's row before it writes another. */

    tarn_hudi_live_group **groups;
    size_t group_count, group_capacity;
    tarn_numbering segments;
    bool has_committed_groups;
    bool lacks_groups;      /* Memory ran out while they were added. */
    tarn_hudi_table *found; /* The table as the groups were loaded from it, if one of them points into it. */

    tarn_hudi_pending pending;
    tarn_hudi_time draft_time; /* Empty unless its new files are drafts. */
    uint32_t draft_salt;       /* Keeps made-up keys apart from those of another writer with the same time. */
    _Atomic size_t file_serial;
    json_t *replaced; /* The ids of the groups that the pending write replaces, by partition; or NULL. */
    bool is_truncated;
    bool is_rewritten; /* Committed groups have been, so what is staged holds only on this commit. */
    bool must_rewrite; /* The pending write may neither add logs nor leave any. */
    bool is_retiming;  /* Its files are being written again under a later time. */
    int64_t rows_added, rows_removed;

    int64_t reclaim_count;             /* Each lets segments take numbers that others have had. */
    int64_t commit_count;              /* Of this handle's. */
    int64_t cleaned_count, cleaned_ms; /* That count, and the time, when it last cleaned or was opened. */
} tarn_hudi_writer;

static inline json_t *tarn_hudi_writer_properties(const tarn_hudi_writer *writer)
{
    return json_object_get(writer->ledger, "properties");
}

static inline tarn_hudi_settings tarn_hudi_writer_settings(const tarn_hudi_writer *writer)
{
    return tarn_hudi_settings_of(tarn_hudi_writer_properties(writer));
}

/* One that knows nothing of the table yet: see opening.h. NULL if memory ran out. */
tarn_hudi_writer *tarn_hudi_writer_new(tarn_storage *storage, const char *location);
