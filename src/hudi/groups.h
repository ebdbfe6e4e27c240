/* A writer's file groups: knowing them, reading them, and writing them. */
#pragma once

#include "base/runtime.h"
#include "hudi/reading.h"
#include "hudi/writer.h"

static inline tarn_locator tarn_hudi_locator(const tarn_hudi_segment *segment, uint64_t position)
{
    return (tarn_locator)segment->number << TARN_HUDI_POSITION_BITS | position;
}

static inline bool tarn_hudi_group_is_new(const tarn_hudi_live_group *group)
{
    return !group->committed.text[0];
}

static inline bool tarn_hudi_group_takes_rows(const tarn_hudi_live_group *group)
{
    return group->open || group->pile.bytes > 0;
}

/* In groups.c. Functions that return a pointer or a bool fail only if memory ran out. */

/* Adds a new group with one segment and no file. */
tarn_hudi_live_group *tarn_hudi_group_add(tarn_hudi_writer *writer, const char *partition, int32_t bucket);
/* The same for one whose rows are meant for the log of `home`. */
tarn_hudi_live_group *tarn_hudi_group_add_scratch(tarn_hudi_writer *writer, tarn_hudi_live_group *home);
char *tarn_hudi_new_file_id(int32_t bucket);
/* In its files, removed ones too, as far as they have been counted. */
int64_t tarn_hudi_group_rows(const tarn_hudi_live_group *group);
/* Of one that no writer has numbered. */
void tarn_hudi_segment_free(tarn_hudi_segment *segment);
/* Gives the group an id that no other has had. */
TARN_NODISCARD bool tarn_hudi_group_rename(tarn_hudi_live_group *group);
/* Moves the segments of `source` to the end of the target's. A group with none is left to be dropped. */
void tarn_hudi_group_join(tarn_hudi_live_group *target, tarn_hudi_live_group *source);
/* Frees its segments. */
void tarn_hudi_group_clear(tarn_hudi_writer *writer, tarn_hudi_live_group *group);
/* Forgets the groups that `leaves` picks. */
void tarn_hudi_groups_drop(tarn_hudi_writer *writer, bool (*leaves)(const tarn_hudi_live_group *group));
/* Forgets all. */
void tarn_hudi_groups_forget(tarn_hudi_writer *writer);
/* Forgets the groups that have been joined to others, and the segments that no file has a row of. */
void tarn_hudi_groups_sweep(tarn_hudi_writer *writer);
/* Of a group that has just been written and committed. One that takes rows with each commit gains a segment
 * with each, so when it has many this makes them one, with new locators. Returns whether it did. */
bool tarn_hudi_group_renumber(tarn_hudi_writer *writer, tarn_hudi_live_group *group);
/* Learns the committed groups, unless the writer has. */
TARN_NODISCARD tarn_status tarn_hudi_groups_load(tarn_hudi_writer *writer, tarn_error *err);
/* Moves onto another writer's commit, keeping the segments of the claimed groups that it has left alone. */
TARN_NODISCARD tarn_status tarn_hudi_groups_move(tarn_hudi_writer *writer, tarn_hudi_time newest,
                                                 tarn_error *err);
TARN_NODISCARD tarn_status tarn_hudi_groups_remove_row(tarn_hudi_writer *writer, tarn_locator row,
                                                       tarn_error *err);

/* In group_scan.c. */

typedef struct tarn_hudi_group_scan {
    const tarn_field *columns; /* Under their stored names. */
    tarn_rows_fn visit;
    void *context;
    bool of_unnoted;             /* Visits those rows instead of the live ones. */
    tarn_hudi_file_writer *copy; /* If not NULL, whole row groups that it can copy are not visited. */
    const tarn_sieve *sieve;     /* If not NULL, rows that it does not pass may be left out. */
    tarn_parquet_tally *tally;
    bool of_unclaimed;              /* Leaves out the claimed segments. */
    tarn_hudi_segment *first_block; /* If not NULL, only the logs from that segment on are read. */
    const tarn_locators *located;   /* If not NULL, it visits those rows instead of the live ones. */
} tarn_hudi_group_scan;

static inline bool tarn_hudi_segment_has(const tarn_hudi_segment *segment, tarn_locators rows)
{
    return tarn_locators_reach(rows, tarn_hudi_locator(segment, 0), UINT64_C(1) << TARN_HUDI_POSITION_BITS);
}

/* Visits the rows of the group's finished files. Threads may scan different groups. */
TARN_NODISCARD tarn_status tarn_hudi_scan_group(const tarn_hudi_writer *writer,
                                                const tarn_hudi_live_group *group,
                                                const tarn_hudi_group_scan *scan, bool *stop,
                                                tarn_error *err);
/* How to read the slices that groups were found with, as batches of `wanted`. Not yet prepared. */
tarn_hudi_reading tarn_hudi_found_reading(const tarn_hudi_writer *writer, const tarn_field *wanted);

/* In append.c. */

/* Begins the pending write, unless it has begun. */
TARN_NODISCARD tarn_status tarn_hudi_begin(tarn_hudi_writer *writer, tarn_error *err);
/* The same, for a write that makes no keys and places no new rows. */
TARN_NODISCARD tarn_status tarn_hudi_announce(tarn_hudi_writer *writer, tarn_error *err);
/* The path of a base file of the pending write, or that a draft is to have. NULL if memory ran out. */
char *tarn_hudi_base_path(const tarn_hudi_writer *writer, const tarn_hudi_live_group *group, size_t serial);
/* Starts the group's next file, and gives its path, which the file writer borrows. Any thread may call it. */
TARN_NODISCARD tarn_status tarn_hudi_start_file(tarn_hudi_writer *writer, const tarn_hudi_live_group *group,
                                                char **path, tarn_hudi_file_writer **out, tarn_error *err);
/* Copies a finished file to `path`, as a base file of the pending write. Both are within the table. Any
 * thread may call it. */
TARN_NODISCARD tarn_status tarn_hudi_place_file(tarn_hudi_writer *writer, const char *partition,
                                                const char *source, const char *path, tarn_error *err);
/* Removes the group's file, which is of the pending write: after the commit it would count as data, named or
 * not. */
TARN_NODISCARD tarn_status tarn_hudi_withdraw_file(const tarn_hudi_writer *writer,
                                                   const tarn_hudi_live_group *group, tarn_error *err);
TARN_NODISCARD tarn_status tarn_hudi_append(tarn_hudi_writer *writer, const tarn_slice *slices, size_t count,
                                            tarn_locator *locators, tarn_error *err);
TARN_NODISCARD tarn_status tarn_hudi_finish_file(tarn_hudi_live_group *group, tarn_error *err);
TARN_NODISCARD tarn_status tarn_hudi_finish_files(tarn_hudi_writer *writer, tarn_error *err);

/* In rewrite.c. */

/* As tarn_parallel, with no more tasks at once than memory allows. */
TARN_NODISCARD tarn_status tarn_hudi_parallel(const tarn_hudi_writer *writer, size_t count, size_t bytes_each,
                                              tarn_task_fn run, void *context, tarn_error *err);
/* Lists the group among those that the pending write replaces. False if memory ran out. */
TARN_NODISCARD bool tarn_hudi_replace_group(tarn_hudi_writer *writer, const tarn_hudi_live_group *group);
/* Writes each target again, without its removed rows and with the rows of the groups that are packed into it.
 * Their files are finished, and of the schemas `schema` and `stored`. Reorders `targets`. */
TARN_NODISCARD tarn_status tarn_hudi_rewrite_groups(tarn_hudi_writer *writer, tarn_hudi_live_group **targets,
                                                    size_t count, const tarn_field *schema,
                                                    const tarn_field *stored, tarn_error *err);
