#include "hudi/groups.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/runtime.h"
#include "hudi/claims.h"
#include "hudi/layout.h"
#include "hudi/rollback.h"
#include "hudi/vacancies.h"

enum {
    BUCKET_DIGITS = 8,
    MOST_SEGMENTS = 64,
};

void tarn_hudi_segment_free(tarn_hudi_segment *segment)
{
    tarn_bitset_dispose(&segment->gone);
    tarn_bitset_dispose(&segment->removed);
    tarn_bitset_dispose(&segment->unnoted);
    tarn_bitset_dispose(&segment->staged);
    tarn_free(segment->block.path);
    tarn_free(segment);
}

static void free_segment(tarn_hudi_writer *writer, tarn_hudi_segment *segment)
{
    tarn_numbering_remove(&writer->segments, segment->number, segment);
    tarn_hudi_segment_free(segment);
}

void tarn_hudi_group_clear(tarn_hudi_writer *writer, tarn_hudi_live_group *group)
{
    for (tarn_hudi_segment *segment = group->segments, *next; segment; segment = next) {
        next = segment->next;
        free_segment(writer, segment);
    }
    group->segments = NULL;
}

static void free_group(tarn_hudi_writer *writer, tarn_hudi_live_group *group)
{
    tarn_hudi_group_clear(writer, group);
    tarn_hudi_file_writer_free(group->open);
    tarn_pile_dispose(&group->pile);
    tarn_strings_dispose(&group->derived);
    tarn_hudi_vacancies_dispose(&group->vacancies);
    tarn_free(group->partition);
    tarn_free(group->file_id);
    tarn_free(group->path);
    tarn_free(group->new_log);
    tarn_free(group);
}

char *tarn_hudi_new_file_id(int32_t bucket)
{
    char uuid[TARN_UUID_TEXT_SIZE];
    tarn_random_uuid(uuid);
    /* The letter keeps it from being taken for a bucket's. */
    return bucket == TARN_HUDI_NO_BUCKET
               ? tarn_sprintf("f%s-0", uuid + 1)
               : tarn_sprintf("%0*d%s-0", BUCKET_DIGITS, bucket, uuid + BUCKET_DIGITS);
}

bool tarn_hudi_group_rename(tarn_hudi_live_group *group)
{
    tarn_free(group->file_id);
    return (group->file_id = tarn_hudi_new_file_id(group->bucket)) != NULL;
}

int64_t tarn_hudi_group_rows(const tarn_hudi_live_group *group)
{
    uint64_t rows = 0;
    for (const tarn_hudi_segment *segment = group->segments; segment; segment = segment->next)
        rows += segment->count - tarn_bitset_count(&segment->gone);
    return (int64_t)rows;
}

tarn_hudi_live_group *tarn_hudi_group_add(tarn_hudi_writer *writer, const char *partition, int32_t bucket)
{
    tarn_hudi_live_group *group = NULL;
    if (!TARN_RESERVE(writer->groups, writer->group_capacity, writer->group_count + 1) ||
        !(group = tarn_alloc(1, sizeof *group)))
        return NULL;
    *group = (tarn_hudi_live_group){tarn_strdup(partition), .bucket = bucket, .takes_logs = true};
    if (!group->partition || !tarn_hudi_group_rename(group) ||
        !(group->segments = tarn_alloc(1, sizeof *group->segments)) ||
        !tarn_numbering_add(&writer->segments, group->segments, &group->segments->number)) {
        free_group(writer, group);
        return NULL;
    }
    group->segments->group = group;
    group->segments->is_counted = true;
    return writer->groups[writer->group_count++] = group;
}

tarn_hudi_live_group *tarn_hudi_group_add_scratch(tarn_hudi_writer *writer, tarn_hudi_live_group *home)
{
    tarn_hudi_live_group *group = tarn_hudi_group_add(writer, home->partition, home->bucket);
    if (!group)
        return NULL;
    group->is_written = group->is_scratch = true;
    group->home = home;
    tarn_free(group->file_id);
    return (group->file_id = tarn_strdup(home->file_id)) ? group : NULL;
}

void tarn_hudi_group_join(tarn_hudi_live_group *target, tarn_hudi_live_group *source)
{
    tarn_hudi_segment **end = &target->segments;
    while (*end)
        end = &(*end)->next;
    for (tarn_hudi_segment *segment = *end = source->segments; segment; segment = segment->next)
        segment->group = target;
    source->segments = NULL;
}

void tarn_hudi_groups_drop(tarn_hudi_writer *writer, bool (*leaves)(const tarn_hudi_live_group *group))
{
    size_t kept = 0;
    bool needs_found = false;
    for (size_t i = 0; i < writer->group_count; i++) {
        tarn_hudi_live_group *group = writer->groups[i];
        if (leaves(group)) {
            free_group(writer, group);
            continue;
        }
        writer->groups[kept++] = group;
        needs_found |= group->found != NULL;
    }
    writer->group_count = kept;
    if (writer->found && !needs_found) {
        tarn_table_free(&writer->found->base);
        writer->found = NULL;
    }
}

static bool any_group(const tarn_hudi_live_group *group)
{
    return group != NULL;
}

void tarn_hudi_groups_forget(tarn_hudi_writer *writer)
{
    tarn_hudi_groups_drop(writer, any_group);
}

static bool is_joined(const tarn_hudi_live_group *group)
{
    return !group->segments;
}

/* Whether two neighbours can be one, since nobody has a locator into the second. Appends would otherwise add
 * a segment with each commit. */
static bool is_anonymous(const tarn_hudi_writer *writer, const tarn_hudi_segment *first,
                         const tarn_hudi_segment *second)
{
    return !writer->has_given_locators && !first->is_claimed && !second->block.path &&
           second->removed.word_count == 0;
}

void tarn_hudi_groups_sweep(tarn_hudi_writer *writer)
{
    tarn_hudi_groups_drop(writer, is_joined);
    for (size_t i = 0; i < writer->group_count; i++) {
        tarn_hudi_segment *kept = writer->groups[i]->segments;
        for (tarn_hudi_segment *segment; writer->groups[i]->is_written && (segment = kept->next);) {
            uint64_t rows = segment->count - tarn_bitset_count(&segment->gone);
            if (rows > 0 && !is_anonymous(writer, kept, segment)) {
                kept = segment;
                continue;
            }
            kept->count += rows;
            kept->next = segment->next;
            free_segment(writer, segment);
        }
    }
}

bool tarn_hudi_group_renumber(tarn_hudi_writer *writer, tarn_hudi_live_group *group)
{
    size_t count = 0;
    for (const tarn_hudi_segment *segment = group->segments; segment; segment = segment->next)
        count++;
    tarn_hudi_segment *whole =
        count > MOST_SEGMENTS && !group->has_logs ? tarn_alloc(1, sizeof *whole) : NULL;
    if (!whole || !tarn_numbering_add(&writer->segments, whole, &whole->number)) {
        tarn_free(whole);
        return false;
    }
    whole->group = group;
    whole->is_counted = true;
    whole->count = (uint64_t)tarn_hudi_group_rows(group);
    tarn_hudi_group_clear(writer, group);
    group->segments = whole;
    return true;
}

/* No property says that a table has the bucket index, but each group's id then starts with its bucket. */
static int32_t bucket_of(const char *file_id)
{
    return strncmp(file_id, "000", 3) == 0 && strspn(file_id, "0123456789") == BUCKET_DIGITS
               ? (int32_t)strtol(file_id, NULL, 10)
               : TARN_HUDI_NO_BUCKET;
}

/* Whether there are writes, other than the writer's own, that its commit does not include. */
static bool has_later_writes(const tarn_hudi_writer *writer)
{
    const tarn_hudi_timeline *timeline = &writer->found->timeline;
    for (size_t i = 0; i < timeline->count; i++) {
        const tarn_hudi_instant *instant = &timeline->instants[i];
        if (instant->action <= TARN_HUDI_CLUSTERING &&
            tarn_hudi_time_compare(&instant->time, &writer->pending.instant.time) != 0 &&
            (instant->state != TARN_HUDI_COMPLETED ||
             tarn_hudi_time_exceeds(&instant->time, &writer->newest)))
            return true;
    }
    return false;
}

static bool add_committed(tarn_hudi_writer *writer, const tarn_hudi_group *stored, bool has_buckets)
{
    const tarn_hudi_slice *slice = &stored->current;
    tarn_hudi_live_group *group = tarn_hudi_group_add(
        writer, stored->partition, has_buckets ? bucket_of(stored->file_id) : TARN_HUDI_NO_BUCKET);
    if (!group)
        return false;
    group->committed = slice->time;
    group->segments->is_counted = false;
    group->is_truncated = writer->is_truncated;
    /* Before version 8, Hudi 1.x may give a log to the wrong one of two slices, depending on its time zone.
     */
    group->takes_logs = slice->base && !stored->hidden &&
                        (stored->slice_count == 1 || writer->version >= TARN_HUDI_COMPLETION_VERSION);
    group->has_logs = group->has_unnoted_logs = slice->log_count > 0;
    group->found = group->has_logs ? slice : NULL;
    group->merged_logs = slice->log_count;
    group->log_count = (int64_t)slice->log_count;
    group->has_unsettled_logs = group->has_logs && has_later_writes(writer);
    for (size_t i = 0; i < slice->log_count; i++) {
        group->log_version = TARN_MAX(group->log_version, slice->logs[i].log_version);
        group->log_bytes += (int64_t)slice->logs[i].size;
    }
    const tarn_hudi_file *base = stored->hidden ? stored->hidden : slice->base;
    group->is_hidden = stored->hidden != NULL;
    group->size_bytes = base ? (int64_t)base->size : 0;
    tarn_free(group->file_id);
    return (group->file_id = tarn_strdup(stored->file_id)) &&
           (!base || (group->path = tarn_strdup(base->path)));
}

static bool has_buckets(const tarn_hudi_view *view)
{
    for (size_t i = 0; i < view->group_count; i++)
        if (!view->groups[i].replaced.text[0] && bucket_of(view->groups[i].file_id) == TARN_HUDI_NO_BUCKET)
            return false;
    return true;
}

static tarn_status load_groups(tarn_hudi_writer *writer, tarn_error *err)
{
    TARN_ASSERT(!writer->found);
    tarn_status rc = tarn_hudi_table_open(writer->base.storage, writer->location, &writer->found, err);
    if (rc != TARN_OK)
        return rc == TARN_NOT_FOUND ? tarn_fail(err, TARN_CONFLICT, "another writer dropped the table") : rc;
    tarn_hudi_view *view = &writer->found->view;
    writer->found->as_of = writer->newest;
    rc = tarn_hudi_load_view(writer->found, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_skip_pending_logs(writer->location, &writer->found->timeline, view, err);
    if (rc != TARN_OK) { /* The handle outlives a failure of its upkeep. */
        tarn_table_free(&writer->found->base);
        writer->found = NULL;
        return rc;
    }
    bool is_bucketed = has_buckets(view);
    for (size_t i = 0; rc == TARN_OK && i < view->group_count; i++)
        if (!view->groups[i].replaced.text[0] &&
            (view->groups[i].current.base || view->groups[i].current.log_count > 0))
            rc = tarn_allocated(add_committed(writer, &view->groups[i], is_bucketed), err);
    tarn_hudi_groups_drop(writer, is_joined);
    writer->has_committed_groups = true;
    writer->lacks_groups |= rc != TARN_OK;
    return rc;
}

tarn_status tarn_hudi_groups_load(tarn_hudi_writer *writer, tarn_error *err)
{
    if (writer->lacks_groups)
        return tarn_nomem(err);
    if (writer->has_committed_groups || !writer->newest.text[0])
        return TARN_OK;
    tarn_status rc = load_groups(writer, err);
    return rc == TARN_OK && writer->is_keyed ? tarn_hudi_check_buckets(writer, err) : rc;
}

static bool is_committed(const tarn_hudi_live_group *group)
{
    return !tarn_hudi_group_is_new(group);
}

tarn_status tarn_hudi_groups_move(tarn_hudi_writer *writer, tarn_hudi_time newest, tarn_error *err)
{
    tarn_hudi_time before = writer->newest;
    size_t count = writer->group_count;
    bool has_claims = false;
    for (size_t i = 0; i < count; i++) {
        writer->groups[i]->home = NULL;
        has_claims |= is_committed(writer->groups[i]) && writer->groups[i]->segments->is_claimed;
    }
    writer->newest = newest;
    writer->has_committed_groups = false;
    if (!has_claims) {
        tarn_hudi_groups_drop(writer, is_committed);
        writer->rows_removed = 0;
        return TARN_OK;
    }
    tarn_hudi_table *earlier = writer->found;
    writer->found = NULL;
    tarn_status rc = load_groups(writer, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_claims_carry_over(writer, count, &before, err);
    tarn_table_free(earlier ? &earlier->base : NULL);
    return rc == TARN_OK && writer->is_keyed ? tarn_hudi_check_buckets(writer, err) : rc;
}

tarn_status tarn_hudi_groups_remove_row(tarn_hudi_writer *writer, tarn_locator row, tarn_error *err)
{
    uint64_t number = row >> TARN_HUDI_POSITION_BITS, position = (uint32_t)row;
    tarn_hudi_segment *segment = tarn_numbering_find(&writer->segments, number);
    if (!segment || position >= segment->count || tarn_bitset_has(&segment->gone, position))
        return tarn_fail(err, TARN_MISUSE, "row %" PRIu64 " of segment %" PRIu64 " is not in the table",
                         position, number);
    if (tarn_bitset_has(&segment->removed, position))
        return TARN_OK;
    bool leaves_vacancy = writer->merges_on_read && !tarn_hudi_group_is_new(segment->group);
    segment->group->removal_count = segment->group->has_removals ? segment->group->removal_count + 1 : 1;
    segment->group->has_removals = true;
    segment->group->has_unnoted |= leaves_vacancy;
    writer->rows_removed++;
    return tarn_allocated(tarn_bitset_add(&segment->removed, position) &&
                              (!leaves_vacancy || (tarn_bitset_add(&segment->unnoted, position) &&
                                                   tarn_bitset_add(&segment->staged, position))),
                          err);
}
