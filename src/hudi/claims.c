/* A group is the same if its base file is, and its logs have as many bytes. Logs only grow, unless commits
 * are undone, and their names come again after that. So they count only if the commit that they were seen at
 * still does. */
#include "hudi/claims.h"

#include "base/map.h"
#include "base/runtime.h"
#include "hudi/groups.h"

bool tarn_hudi_is_live(tarn_table *base, tarn_locator row)
{
    const tarn_hudi_segment *segment =
        tarn_numbering_find(&((tarn_hudi_writer *)base)->segments, row >> TARN_HUDI_POSITION_BITS);
    uint64_t position = (uint32_t)row;
    return segment && position < segment->count && !segment->group->is_truncated &&
           !tarn_bitset_has(&segment->gone, position) && !tarn_bitset_has(&segment->removed, position);
}

static bool is_lasting(const tarn_hudi_live_group *group)
{
    bool is_claimed = !tarn_hudi_group_is_new(group) && group->path && !group->is_truncated &&
                      !(group->found && group->has_unsettled_logs);
    for (const tarn_hudi_segment *segment = group->segments; is_claimed && segment; segment = segment->next)
        is_claimed = segment->is_claimed;
    return is_claimed;
}

typedef struct heirs {
    tarn_hudi_writer *writer;
    tarn_map places; /* From a base file's path to its group's index. */
    bool trusts_logs;
} heirs;

/* Of the committed groups from `first` on, those that are as they were loaded. */
static bool list_heirs(heirs *self, size_t first, const tarn_hudi_time *before)
{
    const tarn_hudi_writer *writer = self->writer;
    bool ok = true;
    self->trusts_logs = writer->found && tarn_hudi_timeline_committed(&writer->found->timeline, before);
    for (size_t i = first; ok && i < writer->group_count; i++) {
        const tarn_hudi_live_group *group = writer->groups[i];
        const tarn_hudi_segment *segment = group->segments;
        if (!tarn_hudi_group_is_new(group) && group->path && !group->is_truncated && !segment->next &&
            segment->removed.word_count == 0 && (group->found || segment->gone.word_count == 0))
            ok = tarn_map_put(&self->places, tarn_bytes_of(group->path), i);
    }
    return ok;
}

static tarn_hudi_live_group *find_heir(const heirs *self, tarn_bytes path, int64_t log_bytes)
{
    size_t place;
    if (!tarn_map_get(&self->places, path, &place))
        return NULL;
    tarn_hudi_live_group *group = self->writer->groups[place];
    return group->log_bytes == log_bytes && (log_bytes == 0 || (self->trusts_logs && group->found)) ? group
                                                                                                    : NULL;
}

/* The heir gives up its own segment for those that `source` has. */
static void bequeath(tarn_hudi_writer *writer, tarn_hudi_live_group *heir, tarn_hudi_live_group *source)
{
    tarn_hudi_group_clear(writer, heir);
    tarn_hudi_group_join(heir, source);
    heir->merged_logs = source->found ? source->merged_logs : 0;
    heir->has_unsettled_logs = false;
}

static bool is_cleared(const tarn_hudi_live_group *group)
{
    return !group->segments;
}

tarn_status tarn_hudi_claims_carry_over(tarn_hudi_writer *writer, size_t first_loaded,
                                        const tarn_hudi_time *before, tarn_error *err)
{
    heirs self = {.writer = writer};
    bool ok = list_heirs(&self, first_loaded, before);
    for (size_t i = 0; i < first_loaded; i++) {
        tarn_hudi_live_group *group = writer->groups[i], *heir = NULL;
        if (tarn_hudi_group_is_new(group))
            continue;
        if (ok && is_lasting(group))
            heir = find_heir(&self, tarn_bytes_of(group->path), group->log_bytes);
        if (!heir) {
            writer->rows_removed -= group->has_removals ? group->removal_count : 0;
            tarn_hudi_group_clear(writer, group);
            continue;
        }
        /* Its vacancies are lost, but the commit will write it again if it has lost rows. */
        bequeath(writer, heir, group);
        heir->has_removals = group->has_removals;
        heir->removal_count = group->removal_count;
    }
    tarn_hudi_groups_drop(writer, is_cleared);
    tarn_map_dispose(&self.places);
    return tarn_allocated(ok, err);
}

typedef struct saved_group {
    int64_t log_bytes;
    uint64_t merged_logs, segment_count, path_size;
} saved_group;

typedef struct saved_segment {
    uint64_t number, count, block_offset, block_size, block_path_size;
} saved_segment;

static void save_group(const tarn_hudi_live_group *group, tarn_buf *out)
{
    saved_group saved = {group->log_bytes, group->found ? group->merged_logs : 0, 0, strlen(group->path)};
    for (const tarn_hudi_segment *segment = group->segments; segment; segment = segment->next)
        saved.segment_count++;
    tarn_buf_append(out, &saved, sizeof saved);
    tarn_buf_text(out, group->path);
    for (const tarn_hudi_segment *segment = group->segments; segment; segment = segment->next) {
        const char *path = segment->block.path ? segment->block.path : "";
        const saved_segment part = {segment->number, segment->count, segment->block.offset,
                                    segment->block.size, strlen(path)};
        tarn_buf_append(out, &part, sizeof part);
        tarn_buf_text(out, path);
        tarn_bitset_encode(&segment->gone, out);
        tarn_bitset_encode(&segment->removed, out);
    }
}

#define MAGIC "hudi"

void tarn_hudi_save_claims(const tarn_table *base, tarn_buf *out)
{
    const tarn_hudi_writer *writer = (const tarn_hudi_writer *)base;
    tarn_buf_text(out, MAGIC);
    tarn_buf_append(out, &writer->newest, sizeof writer->newest);
    tarn_buf_varint(out, writer->segments.next);
    for (size_t i = 0; i < writer->group_count; i++)
        if (is_lasting(writer->groups[i]) && !writer->groups[i]->has_removals)
            save_group(writer->groups[i], out);
}

/* Adds a segment at `end`, for the caller to free even after a failure. */
static bool restore_segment(tarn_hudi_writer *writer, tarn_cursor *in, tarn_hudi_segment **end)
{
    tarn_hudi_segment *segment = *end = tarn_alloc(1, sizeof *segment);
    saved_segment saved;
    tarn_bytes path;
    if (!segment || !tarn_cursor_read(in, &saved, sizeof saved) ||
        !tarn_cursor_bytes(in, saved.block_path_size, &path) || !tarn_bitset_decode(in, &segment->gone) ||
        !tarn_bitset_decode(in, &segment->removed) ||
        !tarn_numbering_add(&writer->segments, segment, &segment->number))
        return false;
    tarn_numbering_move(&writer->segments, &segment->number, (uint32_t)saved.number);
    segment->count = saved.count;
    segment->is_counted = segment->is_claimed = true;
    segment->block = (tarn_hudi_block_place){NULL, saved.block_offset, saved.block_size};
    return path.size == 0 || (segment->block.path = tarn_copy_text(path));
}

static bool reclaim_group(const heirs *self, tarn_cursor *in)
{
    tarn_hudi_live_group former = {0};
    saved_group saved;
    tarn_bytes path;
    bool ok = tarn_cursor_read(in, &saved, sizeof saved) && tarn_cursor_bytes(in, saved.path_size, &path);
    tarn_hudi_segment **end = &former.segments;
    for (size_t i = 0; ok && i < saved.segment_count; i++)
        if ((ok = restore_segment(self->writer, in, end)))
            end = &(*end)->next;
    tarn_hudi_live_group *heir = ok ? find_heir(self, path, saved.log_bytes) : NULL;
    if (heir) {
        former.found = heir->found;
        former.merged_logs = saved.merged_logs;
        bequeath(self->writer, heir, &former);
    }
    tarn_hudi_group_clear(self->writer, &former);
    return ok;
}

tarn_status tarn_hudi_reclaim(tarn_table *base, tarn_bytes saved, bool *taken, tarn_error *err)
{
    tarn_hudi_writer *writer = (tarn_hudi_writer *)base;
    tarn_cursor in = tarn_cursor_over(saved.data, saved.size);
    heirs self = {.writer = writer};
    tarn_hudi_time before;
    uint64_t next = 0;

    *taken = false;
    bool is_own = tarn_cursor_match(&in, MAGIC, strlen(MAGIC)) &&
                  tarn_cursor_read(&in, &before, sizeof before) && tarn_cursor_varint(&in, &next) &&
                  tarn_numbering_skip_to(&writer->segments, next);
    for (size_t i = 0; i < writer->group_count; i++) {
        for (tarn_hudi_segment *segment = writer->groups[i]->segments; segment; segment = segment->next) {
            segment->is_claimed = false;
            if (is_own)
                tarn_numbering_move(&writer->segments, &segment->number, writer->segments.next);
        }
    }
    if (!is_own)
        return TARN_OK;
    writer->reclaim_count++;
    tarn_status rc = tarn_hudi_groups_load(writer, err);
    bool ok = rc == TARN_OK && list_heirs(&self, 0, &before);
    while (ok && in.left > 0)
        ok = reclaim_group(&self, &in);
    for (size_t i = 0; i < writer->group_count; i++)
        *taken |= writer->groups[i]->segments->is_claimed;
    tarn_map_dispose(&self.places);
    return rc == TARN_OK ? tarn_allocated(ok, err) : rc;
}
