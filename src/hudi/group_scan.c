/* Reads a writer's group. Its segments say which rows are live, so the logs that this handle wrote need no
 * merging by key; only those that the group was found with do. */
#include "hudi/base_file.h"
#include "hudi/groups.h"
#include "hudi/slice.h"

/* The next row of a file. */
typedef struct place {
    tarn_hudi_segment *segment;
    uint64_t position;
} place;

typedef struct walk {
    const tarn_hudi_writer *writer;
    const tarn_hudi_group_scan *scan;
    bool *stop;
    place at;
    tarn_buf rows, locators; /* Those picked from one batch. */
} walk;

static bool is_wanted(const walk *self, place at)
{
    if (self->scan->located)
        return tarn_locators_reach(*self->scan->located, tarn_hudi_locator(at.segment, at.position), 1);
    if (self->scan->of_unclaimed && at.segment->is_claimed)
        return false;
    return self->scan->of_unnoted ? tarn_bitset_has(&at.segment->unnoted, at.position)
                                  : !tarn_bitset_has(&at.segment->removed, at.position);
}

/* Moves past the rows that are gone. False if the file's segments have no more. */
static bool find_row(place *at)
{
    for (;; at->position++) {
        for (; at->position == at->segment->count; *at = (place){at->segment->next, 0})
            if (!at->segment->next || at->segment->next->block.path)
                return false;
        if (!tarn_bitset_has(&at->segment->gone, at->position))
            return true;
    }
}

static void pick(walk *self, size_t row, place at)
{
    tarn_buf_append(&self->rows, &(uint32_t){(uint32_t)row}, sizeof(uint32_t));
    tarn_buf_append(&self->locators, &(tarn_locator){tarn_hudi_locator(at.segment, at.position)},
                    sizeof(tarn_locator));
}

static tarn_status visit_picked(walk *self, const tarn_column *batch, tarn_error *err)
{
    tarn_slice picked = {batch, (const void *)self->rows.data, 0, self->rows.size / sizeof(uint32_t)};
    tarn_status rc = tarn_allocated(!self->rows.failed && !self->locators.failed, err);
    if (rc == TARN_OK && picked.count > 0)
        rc = self->scan->visit(self->scan->context,
                               picked.count == batch->length ? tarn_slice_all(batch) : picked,
                               (const void *)self->locators.data, self->stop, err);
    self->rows.size = self->locators.size = 0;
    return rc;
}

static tarn_status visit_batch(walk *self, const tarn_column *batch, const char *path, tarn_error *err)
{
    for (size_t row = 0; row < batch->length; row++, self->at.position++) {
        if (!find_row(&self->at))
            return tarn_fail(err, TARN_CORRUPT, "%s has more rows than were written to it", path);
        if (is_wanted(self, self->at))
            pick(self, row, self->at);
    }
    return visit_picked(self, batch, err);
}

/* Passes over the next row group if none of its rows is wanted, or if all are and it can be copied. */
static tarn_status pass_row_group(walk *self, tarn_parquet_reader *reader, bool *passed, tarn_error *err)
{
    tarn_parquet_row_group group;
    place at = self->at;
    size_t row = 0, wanted = 0;
    if (!tarn_parquet_next_row_group(reader, &group))
        return TARN_OK;
    for (; row < group.row_count && (wanted == 0 || (wanted == row && self->scan->copy)) && find_row(&at);
         row++, at.position++)
        wanted += is_wanted(self, at);
    *passed = row == group.row_count && wanted == 0;
    tarn_status rc = wanted == group.row_count && self->scan->copy
                         ? tarn_hudi_file_copy(self->scan->copy, reader, &group, passed, err)
                         : TARN_OK;
    if (*passed) {
        tarn_parquet_skip_row_group(reader);
        self->at = at;
    }
    return rc;
}

static tarn_status scan_pruned(walk *self, tarn_hudi_base_file *file, const char *path, tarn_error *err)
{
    const tarn_hudi_group_scan *scan = self->scan;
    tarn_status rc =
        tarn_allocated(tarn_parquet_prune(file->reader, scan->sieve, scan->columns, scan->tally), err);
    for (uint64_t row = 0; rc == TARN_OK && !*self->stop &&
                           (rc = tarn_hudi_base_file_read(file, err)) == TARN_OK && file->batch.length > 0;
         row += file->batch.length) {
        for (; row < tarn_parquet_position(file->reader) && find_row(&self->at); row++)
            self->at.position++;
        rc = visit_batch(self, &file->batch, path, err);
    }
    return rc;
}

static tarn_status scan_whole(walk *self, tarn_hudi_base_file *file, const char *path, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (bool passed = false; rc == TARN_OK && !*self->stop; passed = false) {
        if ((rc = pass_row_group(self, file->reader, &passed, err)) != TARN_OK || passed)
            continue;
        if ((rc = tarn_hudi_base_file_read(file, err)) != TARN_OK || file->batch.length == 0)
            break;
        rc = visit_batch(self, &file->batch, path, err);
    }
    return rc;
}

static tarn_status scan_file(walk *self, tarn_hudi_segment *first, const tarn_hudi_block_place *source,
                             tarn_error *err)
{
    const tarn_hudi_writer *writer = self->writer;
    tarn_hudi_base_file file;
    tarn_status rc = tarn_hudi_base_file_within(&file, writer->base.storage, writer->location, source->path,
                                                source->offset, source->size, self->scan->columns, err);
    if (rc == TARN_OK && !first->is_counted) {
        first->count = (uint32_t)tarn_parquet_row_count(file.reader);
        first->is_counted = true;
    }
    self->at = (place){first, 0};
    if (rc == TARN_OK)
        rc = (self->scan->sieve ? scan_pruned : scan_whole)(self, &file, source->path, err);
    tarn_hudi_base_file_dispose(&file);
    return rc;
}

/* The positions that the merge leaves out count as gone. */
// NOLINTNEXTLINE(readability-non-const-parameter): it is a tarn_rows_fn.
static tarn_status visit_merged(void *context, tarn_slice rows, const tarn_locator *positions, bool *stop,
                                tarn_error *err)
{
    walk *self = context;
    tarn_hudi_segment *segment = self->at.segment;
    (void)stop;
    for (size_t i = 0; i < rows.count; i++) {
        place at = {segment, positions[i]};
        for (; segment->count <= at.position; segment->count++)
            if (segment->count < at.position && !tarn_bitset_add(&segment->gone, segment->count))
                return tarn_nomem(err);
        if (is_wanted(self, at))
            pick(self, tarn_slice_row(&rows, i), at);
    }
    return visit_picked(self, rows.batch, err);
}

tarn_hudi_reading tarn_hudi_found_reading(const tarn_hudi_writer *writer, const tarn_field *wanted)
{
    const tarn_hudi_table *table = writer->found;
    return (tarn_hudi_reading){table->location, &table->config, &table->timeline, &table->base.schema.root,
                               wanted,          table->as_of,   .with_logs = true};
}

static tarn_status scan_found(walk *self, const tarn_hudi_live_group *group, tarn_error *err)
{
    tarn_hudi_reading reading = tarn_hudi_found_reading(self->writer, self->scan->columns);
    tarn_hudi_slice slice = *group->found;
    slice.log_count = group->merged_logs;
    self->at = (place){group->segments, 0};
    group->segments->is_counted = true;
    tarn_status rc = tarn_hudi_reading_prepare(&reading, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_slice_scan(&reading, &slice, 0, visit_merged, self, self->stop, err);
    tarn_hudi_reading_dispose(&reading);
    return rc;
}

static bool may_have_wanted(const walk *self, const tarn_hudi_segment *segment)
{
    do {
        if (self->scan->located      ? tarn_hudi_segment_has(segment, *self->scan->located)
            : self->scan->of_unnoted ? segment->unnoted.word_count > 0
                                     : !(self->scan->of_unclaimed && segment->is_claimed))
            return true;
    } while ((segment = segment->next) && !segment->block.path);
    return false;
}

tarn_status tarn_hudi_scan_group(const tarn_hudi_writer *writer, const tarn_hudi_live_group *group,
                                 const tarn_hudi_group_scan *scan, bool *stop, tarn_error *err)
{
    walk self = {writer, scan, stop, .at.position = 0};
    tarn_status rc = TARN_OK;
    if (group->is_truncated)
        return TARN_OK;
    if (!scan->first_block && may_have_wanted(&self, group->segments))
        rc = group->found && group->merged_logs > 0
                 ? scan_found(&self, group, err)
                 : scan_file(&self, group->segments, &(tarn_hudi_block_place){.path = group->path}, err);
    for (tarn_hudi_segment *segment = scan->first_block ? scan->first_block : group->segments;
         rc == TARN_OK && !*stop && segment; segment = segment->next)
        if (segment->block.path && may_have_wanted(&self, segment))
            rc = scan_file(&self, segment, &segment->block, err);
    tarn_buf_dispose(&self.rows);
    tarn_buf_dispose(&self.locators);
    return rc == TARN_NOT_FOUND
               ? tarn_fail(err, TARN_CONFLICT, "another writer has removed a file of the group %s",
                           group->file_id)
               : rc;
}
