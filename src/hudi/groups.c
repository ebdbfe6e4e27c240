#include "hudi/groups.h"

#include <inttypes.h>

#include "base/runtime.h"
#include "hudi/base_file.h"

enum {
    SEGMENT_BITS = 64 - TARN_LOCATOR_SPARE_BITS - TARN_HUDI_POSITION_BITS
};

static void free_group(tarn_hudi_writer *writer, tarn_hudi_live_group *group)
{
    for (tarn_hudi_segment *segment = group->segments, *next; segment; segment = next) {
        next = segment->next;
        writer->segments[segment->number] = NULL;
        tarn_bitset_dispose(&segment->gone);
        tarn_bitset_dispose(&segment->removed);
        tarn_free(segment);
    }
    tarn_hudi_file_writer_free(group->open);
    tarn_free(group->partition);
    tarn_free(group->file_id);
    tarn_free(group->path);
    tarn_free(group);
}

tarn_hudi_live_group *tarn_hudi_group_add(tarn_hudi_writer *writer, const char *partition,
                                          const char *file_id)
{
    char uuid[TARN_UUID_TEXT_SIZE];
    tarn_hudi_live_group *group = NULL;
    if (writer->segment_count >> SEGMENT_BITS ||
        !TARN_RESERVE(writer->groups, writer->group_capacity, writer->group_count + 1) ||
        !TARN_RESERVE(writer->segments, writer->segment_capacity, writer->segment_count + 1) ||
        !(group = tarn_alloc(1, sizeof *group)))
        return NULL;
    if (!file_id) {
        tarn_random_uuid(uuid);
        uuid[0] = 'f'; /* So that it is never taken for a bucket's. */
    }
    group->file_id = file_id ? tarn_strdup(file_id) : tarn_sprintf("%s-0", uuid);
    group->partition = tarn_strdup(partition);
    if (!group->file_id || !group->partition || !(group->segments = tarn_alloc(1, sizeof *group->segments))) {
        free_group(writer, group);
        return NULL;
    }
    *group->segments =
        (tarn_hudi_segment){group, .number = (uint32_t)writer->segment_count, .is_counted = !file_id};
    writer->segments[writer->segment_count++] = group->segments;
    return writer->groups[writer->group_count++] = group;
}

void tarn_hudi_groups_drop(tarn_hudi_writer *writer, bool (*leaves)(const tarn_hudi_live_group *group))
{
    size_t kept = 0;
    for (size_t i = 0; i < writer->group_count; i++) {
        if (leaves(writer->groups[i]))
            free_group(writer, writer->groups[i]);
        else
            writer->groups[kept++] = writer->groups[i];
    }
    writer->group_count = kept;
}

static bool add_committed(tarn_hudi_writer *writer, const tarn_hudi_group *stored)
{
    const tarn_hudi_file *base = stored->current.base;
    if (stored->replaced.text[0] || !base)
        return true;
    tarn_hudi_live_group *group = tarn_hudi_group_add(writer, stored->partition, stored->file_id);
    if (!group)
        return false;
    group->committed = base->time;
    group->size_bytes = (int64_t)base->size;
    group->is_truncated = writer->is_truncated;
    return (group->path = tarn_strdup(base->path)) != NULL;
}

/* No property says so, but every group's id then starts with its bucket, as eight decimal digits. */
static bool has_bucket_index(const tarn_hudi_view *view)
{
    for (size_t i = 0; i < view->group_count; i++)
        if (strncmp(view->groups[i].file_id, "0000", 4) != 0 ||
            strspn(view->groups[i].file_id, "0123456789") != 8)
            return false;
    return view->group_count > 0;
}

tarn_status tarn_hudi_groups_load(tarn_hudi_writer *writer, tarn_error *err)
{
    tarn_hudi_table *table = NULL;
    if (writer->has_committed_groups || !writer->newest.text[0])
        return TARN_OK;
    tarn_status rc = tarn_hudi_table_open(writer->base.storage, writer->location, &table, err);
    if (rc != TARN_OK)
        return rc == TARN_NOT_FOUND ? tarn_fail(err, TARN_CONFLICT, "another writer dropped the table") : rc;
    table->as_of = writer->newest;
    rc = tarn_hudi_load_view(table, err);
    if (rc == TARN_OK && has_bucket_index(&table->view))
        rc = tarn_fail(err, TARN_UNSUPPORTED, "writing a Hudi table with a bucket index is not supported");
    for (size_t i = 0; rc == TARN_OK && i < table->view.group_count; i++)
        rc = tarn_allocated(add_committed(writer, &table->view.groups[i]), err);
    tarn_table_free(&table->base);
    writer->has_committed_groups = true;
    return rc;
}

tarn_status tarn_hudi_groups_remove_row(tarn_hudi_writer *writer, tarn_locator row, tarn_error *err)
{
    uint64_t number = row >> TARN_HUDI_POSITION_BITS, position = (uint32_t)row;
    tarn_hudi_segment *segment = number < writer->segment_count ? writer->segments[number] : NULL;
    if (!segment || position >= segment->count || tarn_bitset_has(&segment->gone, position))
        return tarn_fail(err, TARN_MISUSE, "row %" PRIu64 " of segment %" PRIu64 " is not in the table",
                         position, number);
    segment->group->has_removals = true;
    writer->rows_removed += !tarn_bitset_has(&segment->removed, position);
    return tarn_allocated(tarn_bitset_add(&segment->removed, position), err);
}

/* Follows a file's rows through its segments. */
typedef struct walk {
    const tarn_hudi_segment *segment;
    uint64_t position;
    tarn_buf rows, locators;
} walk;

static tarn_status pick_live_rows(walk *self, size_t count, tarn_error *err)
{
    self->rows.size = self->locators.size = 0;
    for (uint32_t row = 0; row < count; self->position++) {
        for (; self->segment && self->position == self->segment->count; self->position = 0)
            self->segment = self->segment->next;
        if (!self->segment)
            return tarn_fail(err, TARN_CORRUPT, "it has more rows than were written to it");
        if (tarn_bitset_has(&self->segment->gone, self->position))
            continue;
        if (!tarn_bitset_has(&self->segment->removed, self->position)) {
            tarn_buf_append(&self->rows, &row, sizeof row);
            tarn_buf_append(&self->locators,
                            &(tarn_locator){tarn_hudi_locator(self->segment, self->position)},
                            sizeof(tarn_locator));
        }
        row++;
    }
    return tarn_allocated(!self->rows.failed && !self->locators.failed, err);
}

tarn_status tarn_hudi_group_scan(const tarn_hudi_writer *writer, const tarn_hudi_live_group *group,
                                 const tarn_scan *scan, bool *stop, tarn_error *err)
{
    tarn_hudi_base_file file;
    walk self = {.segment = group->segments};
    if (group->is_truncated)
        return TARN_OK;
    tarn_status rc = tarn_hudi_base_file_open(&file, writer->base.storage, writer->location, group->path,
                                              scan->columns, err);
    if (rc == TARN_NOT_FOUND)
        rc = tarn_fail(err, TARN_CONFLICT, "another writer has removed %s", group->path);
    if (rc == TARN_OK && !group->segments->is_counted) {
        group->segments->count = (uint32_t)tarn_parquet_row_count(file.reader);
        group->segments->is_counted = true;
    }
    while (rc == TARN_OK && !*stop && (rc = tarn_hudi_base_file_read(&file, err)) == TARN_OK &&
           file.batch.length > 0) {
        if (pick_live_rows(&self, file.batch.length, err) != TARN_OK) {
            rc = tarn_wrap(err, "read %s", group->path);
        } else if (self.rows.size > 0) {
            tarn_slice live = {&file.batch, (const void *)self.rows.data, 0,
                               self.rows.size / sizeof(uint32_t)};
            rc = scan->visit(scan->context,
                             live.count == file.batch.length ? tarn_slice_all(&file.batch) : live,
                             (const void *)self.locators.data, stop, err);
        }
    }
    tarn_hudi_base_file_dispose(&file);
    tarn_buf_dispose(&self.rows);
    tarn_buf_dispose(&self.locators);
    return rc;
}
