/* Writes groups again: without their removed rows, with those of small new groups, or under a new schema. */
#include <stdlib.h>

#include "base/runtime.h"
#include "hudi/groups.h"
#include "hudi/mapping.h"

typedef struct rewriting {
    tarn_hudi_writer *writer;
    tarn_field columns; /* What to read. */
    tarn_hudi_live_group **targets;
    size_t count;
} rewriting;

typedef struct copier {
    tarn_hudi_file_writer *file;
    int64_t row_count;
} copier;

static tarn_status copy_rows(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                             tarn_error *err)
{
    copier *self = context;
    (void)locators, (void)stop;
    self->row_count += (int64_t)rows.count;
    return tarn_hudi_file_add(self->file, rows, err);
}

/* Brings the segments of `source`, which may be the target itself, to what the target's new file holds. */
static bool absorb(tarn_hudi_live_group *target, tarn_hudi_live_group *source)
{
    bool ok = true;
    for (tarn_hudi_segment *segment = source->segments; segment; segment = segment->next) {
        int64_t removed = (int64_t)tarn_bitset_count(&segment->removed);
        if (tarn_hudi_group_is_new(source))
            source->inserts -= removed;
        else
            source->deletes += removed;
        ok = ok && tarn_bitset_add_all(&segment->gone, &segment->removed);
        tarn_bitset_dispose(&segment->removed);
        segment->group = target;
        if (source->is_truncated) {
            segment->count = 0;
            segment->is_counted = true;
        }
    }
    if (source == target)
        return ok;
    tarn_hudi_segment **end = &target->segments;
    while (*end)
        end = &(*end)->next;
    *end = source->segments;
    source->segments = NULL;
    target->inserts += source->inserts;
    return ok;
}

static tarn_status rewrite_one(void *context, size_t index, tarn_error *err)
{
    const rewriting *self = context;
    tarn_hudi_writer *writer = self->writer;
    tarn_hudi_live_group *target = self->targets[index];
    copier copy = {0};
    const tarn_scan scan = {TARN_VIEW_STAGED, &self->columns, copy_rows, &copy};
    char *path = NULL;

    TARN_ASSERT(target);
    tarn_status rc = tarn_hudi_start_file(writer, target, &path, &copy.file, err);
    for (const tarn_hudi_live_group *source = target; rc == TARN_OK && source; source = source->packed)
        rc = tarn_hudi_group_scan(writer, source, &scan, &(bool){false}, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_file_finish(copy.file, &target->size_bytes, err);
    tarn_hudi_file_writer_free(copy.file);
    for (tarn_hudi_live_group *source = target; rc == TARN_OK && source; source = source->packed) {
        rc = tarn_allocated(absorb(target, source), err);
        if (rc == TARN_OK && source->is_written)
            rc = tarn_hudi_withdraw_file(writer, source, err);
    }
    tarn_free(target->path);
    target->path = path;
    target->packed = NULL;
    target->row_count = copy.row_count;
    target->is_written = true;
    target->has_removals = target->is_truncated = false;
    return rc;
}

static bool is_absorbed(const tarn_hudi_live_group *group)
{
    return !group->segments;
}

static int largest_first(const void *left, const void *right)
{
    int64_t a = (*(tarn_hudi_live_group *const *)left)->size_bytes,
            b = (*(tarn_hudi_live_group *const *)right)->size_bytes;
    return (a < b) - (a > b);
}

/* Takes over the targets. The files are of the schemas `schema` and `stored`. */
static tarn_status rewrite_all(rewriting *self, const tarn_field *schema, const tarn_field *stored,
                               tarn_error *err)
{
    tarn_field named = {0};
    tarn_status rc = tarn_allocated(tarn_hudi_stored_names(schema, stored, &named) &&
                                        (self->columns = tarn_hudi_with_meta(&named)).children,
                                    err);
    for (size_t i = 0; i < self->count; i++)
        self->writer->is_rewritten |= !tarn_hudi_group_is_new(self->targets[i]);
    qsort(self->targets, self->count, sizeof(tarn_hudi_live_group *), largest_first);
    if (rc == TARN_OK)
        rc = tarn_parallel(self->count, rewrite_one, self, err);
    tarn_hudi_groups_drop(self->writer, is_absorbed);
    tarn_free(self->columns.children);
    tarn_field_dispose(&named);
    tarn_free(self->targets);
    return rc;
}

static bool must_change(const tarn_hudi_live_group *group)
{
    return group->has_removals || group->is_truncated || group->packed;
}

/* Within a partition, committed groups come first, and of those the ones that are written again anyway. */
static int by_preference(const void *left, const void *right)
{
    const tarn_hudi_live_group *a = *(tarn_hudi_live_group *const *)left,
                               *b = *(tarn_hudi_live_group *const *)right;
    const int orders[] = {
        strcmp(a->partition, b->partition), tarn_hudi_group_is_new(a) - tarn_hudi_group_is_new(b),
        must_change(b) - must_change(a), (a->size_bytes > b->size_bytes) - (a->size_bytes < b->size_bytes)};
    for (size_t i = 0; i < TARN_COUNT(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}

/* Hands a new group to the first of its partition's others that is small and has room. */
static bool pack(tarn_hudi_live_group *group, tarn_hudi_live_group **others, size_t count,
                 const tarn_hudi_settings *settings)
{
    for (size_t i = 0; i < count; i++) {
        tarn_hudi_live_group *target = others[i], **end = &target->packed;
        if (target->size_bytes >= settings->small_file_bytes ||
            target->size_bytes + group->size_bytes > settings->file_bytes)
            continue;
        while (*end)
            end = &(*end)->packed;
        *end = group;
        target->size_bytes += group->size_bytes;
        return true;
    }
    return false;
}

tarn_status tarn_hudi_settle_groups(tarn_hudi_writer *writer, tarn_error *err)
{
    tarn_hudi_settings settings = tarn_hudi_writer_settings(writer);
    rewriting self = {writer, .targets = tarn_alloc(writer->group_count, sizeof(tarn_hudi_live_group *))};
    size_t kept = 0;
    if (!self.targets)
        return tarn_nomem(err);
    for (size_t i = 0; i < writer->group_count; i++) {
        self.targets[i] = writer->groups[i];
        self.targets[i]->size_bytes *= !self.targets[i]->is_truncated;
    }
    qsort(self.targets, writer->group_count, sizeof(tarn_hudi_live_group *), by_preference);
    for (size_t i = 0, first = 0; i < writer->group_count; i++) {
        tarn_hudi_live_group *group = self.targets[i];
        if (first < kept && strcmp(self.targets[first]->partition, group->partition) != 0)
            first = kept;
        if (!tarn_hudi_group_is_new(group) || !pack(group, self.targets + first, kept - first, &settings))
            self.targets[kept++] = group;
    }
    for (size_t i = 0; i < kept; i++)
        if (must_change(self.targets[i]))
            self.targets[self.count++] = self.targets[i];
    return rewrite_all(&self, &writer->stored, &writer->stored, err);
}

tarn_status tarn_hudi_convert_groups(tarn_hudi_writer *writer, const tarn_field *schema,
                                     const tarn_field *stored, tarn_error *err)
{
    rewriting self = {writer, .targets = tarn_alloc(writer->group_count, sizeof(tarn_hudi_live_group *))};
    if (!self.targets)
        return tarn_nomem(err);
    for (; self.count < writer->group_count; self.count++)
        self.targets[self.count] = writer->groups[self.count];
    return rewrite_all(&self, schema, stored, err);
}
