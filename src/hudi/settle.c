#include "hudi/settle.h"

#include <stdlib.h>

#include "base/runtime.h"
#include "hudi/delta.h"
#include "hudi/groups.h"

typedef enum aim {
    LOG,
    REWRITE,
    COMPACT,
} aim;

/* The groups to write again. */
typedef struct plan {
    tarn_hudi_live_group **targets;
    size_t count;
} plan;

static bool must_change(const tarn_hudi_live_group *group)
{
    return group->has_removals || group->is_truncated || group->packed || group->has_logs ||
           group->is_outdated || group->is_hidden;
}

/* Within a partition and bucket, committed groups come first, and of those the ones that are written again
 * anyway. */
static int by_preference(const void *left, const void *right)
{
    const tarn_hudi_live_group *a = *(tarn_hudi_live_group *const *)left,
                               *b = *(tarn_hudi_live_group *const *)right;
    const int orders[] = {strcmp(a->partition, b->partition), a->bucket - b->bucket,
                          tarn_hudi_group_is_new(a) - tarn_hudi_group_is_new(b),
                          must_change(b) - must_change(a),
                          (a->size_bytes > b->size_bytes) - (a->size_bytes < b->size_bytes)};
    for (size_t i = 0; i < TARN_COUNT(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}

static void enlist(tarn_hudi_live_group **list, tarn_hudi_live_group *group)
{
    while (*list)
        list = &(*list)->packed;
    *list = group;
}

/* Hands a group to the first of its neighbours that is small and has room. A bucket has one, however large.
 * To write a committed group again with each commit, only for new rows, would cost the square of its size. */
static bool pack(tarn_hudi_live_group *group, tarn_hudi_live_group **others, size_t count,
                 const tarn_hudi_settings *settings, aim goal)
{
    for (size_t i = 0; i < count; i++) {
        tarn_hudi_live_group *target = others[i];
        if (group->bucket == TARN_HUDI_NO_BUCKET &&
            (target->size_bytes >= settings->small_file_bytes ||
             target->size_bytes + group->size_bytes > settings->file_bytes ||
             target->packed_rows + group->packed_rows > tarn_hudi_most_file_rows() ||
             (goal != COMPACT && !tarn_hudi_group_is_new(target) && !must_change(target) &&
              target->size_bytes >= settings->packed_file_bytes)))
            continue;
        enlist(&target->packed, group);
        target->size_bytes += group->size_bytes;
        target->packed_rows += group->packed_rows;
        return true;
    }
    return false;
}

/* Packs among the plan's groups, and leaves in it those that take others in or must change anyway. */
static void pack_all(plan *self, const tarn_hudi_settings *settings, aim goal)
{
    tarn_hudi_live_group **groups = self->targets;
    size_t kept = 0;
    qsort(groups, self->count, sizeof(tarn_hudi_live_group *), by_preference);
    for (size_t i = 0, first = 0; i < self->count; i++) {
        tarn_hudi_live_group *group = groups[i];
        if (first < kept && (groups[first]->bucket != group->bucket ||
                             strcmp(groups[first]->partition, group->partition) != 0))
            first = kept;
        bool may_move = tarn_hudi_group_is_new(group) ||
                        (goal == COMPACT && group->size_bytes < settings->small_file_bytes);
        if (!may_move || !pack(group, groups + first, kept - first, settings, goal))
            groups[kept++] = group;
    }
    self->count = 0;
    for (size_t i = 0; i < kept; i++)
        if (must_change(groups[i]))
            groups[self->count++] = groups[i];
}

static bool make_plan(tarn_hudi_writer *writer, aim goal, plan *out)
{
    tarn_hudi_settings settings = tarn_hudi_writer_settings(writer);
    if (!(out->targets = tarn_alloc(writer->group_count, sizeof(tarn_hudi_live_group *))))
        return false;
    for (size_t i = 0; i < writer->group_count; i++) {
        tarn_hudi_live_group *group = writer->groups[i];
        if (group->home || (goal == LOG && !tarn_hudi_group_is_new(group)))
            continue;
        if (goal != LOG) {
            group->packed = group->scratches;
            group->scratches = NULL;
        }
        /* One that has lost its home becomes a group of the table. */
        if (group->is_scratch && !tarn_hudi_group_rename(group))
            return false;
        group->is_outdated = group->is_scratch;
        group->is_scratch = false;
        group->size_bytes *= !group->is_truncated;
        group->packed_rows = group->is_truncated ? 0 : tarn_hudi_group_rows(group);
        out->targets[out->count++] = group;
    }
    pack_all(out, &settings, goal);
    /* A log holds one file, of the present schema and with no removed row. */
    for (size_t i = 0; i < writer->group_count; i++)
        if (writer->groups[i]->scratches && must_change(writer->groups[i]->scratches))
            out->targets[out->count++] = writer->groups[i]->scratches;
    return true;
}

static tarn_status carry_out(tarn_hudi_writer *writer, aim goal, tarn_error *err)
{
    plan self = {0};
    tarn_status rc = tarn_allocated(make_plan(writer, goal, &self), err);
    if (rc == TARN_OK && goal == COMPACT && self.count > 0)
        rc = tarn_hudi_pending_next(&writer->pending, TARN_HUDI_REPLACECOMMIT, err);
    if (rc == TARN_OK)
        rc =
            tarn_hudi_rewrite_groups(writer, self.targets, self.count, &writer->stored, &writer->stored, err);
    tarn_free(self.targets);
    return rc;
}

tarn_status tarn_hudi_settle_groups(tarn_hudi_writer *writer, tarn_error *err)
{
    bool logs = false;
    for (size_t i = 0; i < writer->group_count; i++) {
        writer->must_rewrite |= writer->groups[i]->is_hidden;
        if (writer->groups[i]->home)
            enlist(&writer->groups[i]->home->scratches, writer->groups[i]);
    }
    tarn_status rc = tarn_hudi_check_logs(writer, &logs, err);
    if (rc == TARN_OK)
        rc = carry_out(writer, logs ? LOG : REWRITE, err);
    if (rc == TARN_OK && logs)
        rc = tarn_hudi_write_logs(writer, err);
    writer->is_rewritten |= rc != TARN_OK; /* Half settled, the groups cannot move onto another commit. */
    return rc;
}

tarn_status tarn_hudi_compact_groups(tarn_hudi_writer *writer, tarn_error *err)
{
    return carry_out(writer, COMPACT, err);
}

static tarn_status rewrite_all(tarn_hudi_writer *writer, bool only_new, const tarn_field *schema,
                               const tarn_field *stored, tarn_error *err)
{
    size_t count = 0;
    tarn_hudi_live_group **targets = tarn_alloc(writer->group_count, sizeof(tarn_hudi_live_group *));
    if (!targets)
        return tarn_nomem(err);
    for (size_t i = 0; i < writer->group_count; i++)
        if (!only_new || tarn_hudi_group_is_new(writer->groups[i]))
            targets[count++] = writer->groups[i];
    tarn_status rc = tarn_hudi_rewrite_groups(writer, targets, count, schema, stored, err);
    tarn_free(targets);
    return rc;
}

tarn_status tarn_hudi_convert_groups(tarn_hudi_writer *writer, const tarn_field *schema,
                                     const tarn_field *stored, tarn_error *err)
{
    return rewrite_all(writer, false, schema, stored, err);
}

tarn_status tarn_hudi_retime_new_groups(tarn_hudi_writer *writer, tarn_error *err)
{
    writer->is_retiming = true;
    tarn_status rc = rewrite_all(writer, true, &writer->stored, &writer->stored, err);
    writer->is_retiming = false;
    return rc;
}
