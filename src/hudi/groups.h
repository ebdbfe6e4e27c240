/* A writer's file groups: knowing them, reading them, and writing them. */
#pragma once

#include "hudi/writer.h"

static inline tarn_locator tarn_hudi_locator(const tarn_hudi_segment *segment, uint64_t position)
{
    return (tarn_locator)segment->number << TARN_HUDI_POSITION_BITS | position;
}

/* In groups.c. */

/* Adds a group with one segment, no file, and a new id if `file_id` is NULL. NULL if memory ran out. */
tarn_hudi_live_group *tarn_hudi_group_add(tarn_hudi_writer *writer, const char *partition,
                                          const char *file_id);
/* Forgets the groups that `leaves` picks. */
void tarn_hudi_groups_drop(tarn_hudi_writer *writer, bool (*leaves)(const tarn_hudi_live_group *group));
/* Learns the committed groups, unless the writer has. */
TARN_NODISCARD tarn_status tarn_hudi_groups_load(tarn_hudi_writer *writer, tarn_error *err);
TARN_NODISCARD tarn_status tarn_hudi_groups_remove_row(tarn_hudi_writer *writer, tarn_locator row,
                                                       tarn_error *err);
/* Visits the live rows of the group's finished file, with `columns` under their stored names. Threads may
 * scan different groups. */
TARN_NODISCARD tarn_status tarn_hudi_group_scan(const tarn_hudi_writer *writer,
                                                const tarn_hudi_live_group *group, const tarn_scan *scan,
                                                bool *stop, tarn_error *err);

static inline bool tarn_hudi_group_is_new(const tarn_hudi_live_group *group)
{
    return !group->committed.text[0];
}

/* In append.c. */

/* Begins the pending write, unless it has begun. */
TARN_NODISCARD tarn_status tarn_hudi_begin(tarn_hudi_writer *writer, tarn_error *err);
/* Starts the group's next file, and gives its path, which the file writer borrows. Any thread may call it. */
TARN_NODISCARD tarn_status tarn_hudi_start_file(tarn_hudi_writer *writer, const tarn_hudi_live_group *group,
                                                char **path, tarn_hudi_file_writer **out, tarn_error *err);
/* Removes the group's file, which is of the pending write: after the commit it would count as data, named or
 * not. */
TARN_NODISCARD tarn_status tarn_hudi_withdraw_file(const tarn_hudi_writer *writer,
                                                   const tarn_hudi_live_group *group, tarn_error *err);
TARN_NODISCARD tarn_status tarn_hudi_append(tarn_hudi_writer *writer, const tarn_slice *slices, size_t count,
                                            tarn_locator *locators, tarn_error *err);
TARN_NODISCARD tarn_status tarn_hudi_finish_files(tarn_hudi_writer *writer, tarn_error *err);

/* In rewrite.c. Both need the open files finished. */

/* Packs small new groups into others, and leaves removed rows out of their files. */
TARN_NODISCARD tarn_status tarn_hudi_settle_groups(tarn_hudi_writer *writer, tarn_error *err);
/* Writes every group under the writer's schemas. Its files are of the ones before: `schema` and `stored`. */
TARN_NODISCARD tarn_status tarn_hudi_convert_groups(tarn_hudi_writer *writer, const tarn_field *schema,
                                                    const tarn_field *stored, tarn_error *err);
