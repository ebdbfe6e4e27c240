/* Lists a writer's groups for the policy of compaction. */
#include "base/map.h"
#include "base/runtime.h"
#include "hudi/base_file.h"
#include "hudi/compaction.h"

/* Until a group has been read, its base file's footer stands in for it. */
static tarn_status count_rows(const tarn_hudi_writer *writer, tarn_hudi_live_group *group,
                              tarn_file_facts *out, tarn_error *err)
{
    tarn_hudi_base_file file = {0};
    tarn_status rc = TARN_OK;
    if (!group->segments->is_counted && group->path && group->surveyed_rows == 0 &&
        (rc = tarn_hudi_base_file_open(&file, writer->base.storage, writer->location, group->path,
                                       &TARN_EMPTY_SCHEMA.root, err)) == TARN_OK)
        group->surveyed_rows = (uint32_t)tarn_parquet_row_count(file.reader);
    tarn_hudi_base_file_dispose(&file);
    out->rows = tarn_hudi_group_rows(group) + (group->segments->is_counted ? 0 : group->surveyed_rows);
    for (const tarn_hudi_segment *segment = group->segments; segment; segment = segment->next)
        out->deleted_rows += (int64_t)tarn_bitset_count(&segment->removed);
    return rc == TARN_NOT_FOUND ? err->status = TARN_CONFLICT : rc;
}

static int64_t age_of(const tarn_hudi_writer *writer, const tarn_hudi_live_group *group)
{
    const tarn_hudi_time *commits = (const void *)writer->commits.data;
    size_t count = writer->commits.size / sizeof *commits, low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (tarn_hudi_time_compare(&commits[middle], &group->committed) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? (int64_t)(count - low) : INT32_MAX;
}

/* A bucket has one group, and a large group is merged only with its logs. */
static bool stays_alone(const tarn_hudi_live_group *group, const tarn_hudi_settings *settings)
{
    return group->bucket != TARN_HUDI_NO_BUCKET || group->size_bytes >= settings->small_file_bytes ||
           group->size_bytes >= settings->file_bytes / 2;
}

tarn_status tarn_hudi_survey(tarn_table *table, tarn_survey *out, tarn_error *err)
{
    tarn_hudi_writer *writer = (tarn_hudi_writer *)table;
    const tarn_hudi_settings settings = tarn_hudi_writer_settings(writer);
    tarn_map partitions = {0};
    double bytes = 0, rows = 0;

    out->target_bytes = settings.file_bytes;
    out->only_on_demand = writer->merges_on_read && !settings.compacts_beside;
    /* The committed groups of such a write are no longer what the handle has of them. */
    if (writer->is_rewritten || writer->is_truncated)
        return TARN_OK;
    tarn_status rc = tarn_hudi_groups_load(writer, err);
    for (size_t i = 0; rc == TARN_OK && i < writer->group_count; i++) {
        tarn_hudi_live_group *group = writer->groups[i];
        bool is_alone = stays_alone(group, &settings);
        if (tarn_hudi_group_is_new(group) || (is_alone && !group->has_logs) ||
            (group->has_removals && !writer->merges_on_read))
            continue;
        tarn_bytes partition = tarn_bytes_of(group->partition);
        tarn_file_facts *file = tarn_survey_add(out);
        if (!file) {
            rc = tarn_nomem(err);
            break;
        }
        *file = (tarn_file_facts){TARN_FILE_OF_ROWS,
                                  i,
                                  i,
                                  group->path ? group->path : group->file_id,
                                  group->size_bytes,
                                  .log_files = group->log_count,
                                  .log_bytes = group->log_bytes,
                                  .age = age_of(writer, group)};
        rc = is_alone || tarn_map_get(&partitions, partition, &file->partition) ||
                     tarn_map_put(&partitions, partition, i)
                 ? count_rows(writer, group, file, err)
                 : tarn_nomem(err);
        bytes += (double)(file->size_bytes + file->log_bytes);
        rows += (double)file->rows;
    }
    if (rows > 0 && bytes / rows * (double)tarn_hudi_most_file_rows() < (double)out->target_bytes)
        out->target_bytes = (int64_t)(bytes / rows * (double)tarn_hudi_most_file_rows());
    tarn_map_dispose(&partitions);
    return rc;
}
