/* Plans a job, and runs it. */
#include "hudi/compaction.h"

#include "base/runtime.h"
#include "hudi/mapping.h"
#include "hudi/upkeep.h"

static bool copy_text(const char *text, char **out)
{
    return !text || (*out = tarn_strdup(text));
}

/* Rows whose removal is only staged stay, as those do that are removed later. */
static bool copy_segment(const tarn_hudi_segment *from, tarn_hudi_segment **out)
{
    tarn_hudi_segment *to = *out = tarn_alloc(1, sizeof *to);
    if (!to)
        return false;
    *to = (tarn_hudi_segment){.number = from->number,
                              .is_counted = from->is_counted,
                              .count = from->count,
                              .block = {NULL, from->block.offset, from->block.size}};
    bool ok =
        tarn_bitset_add_all(&to->gone, &from->gone) && tarn_bitset_add_all(&to->removed, &from->removed);
    tarn_bitset_remove_all(&to->removed, &from->staged);
    return ok && copy_text(from->block.path, &to->block.path);
}

static bool copy_group(const tarn_hudi_live_group *from, tarn_hudi_live_group *to)
{
    *to = (tarn_hudi_live_group){.committed = from->committed,
                                 .bucket = from->bucket,
                                 .found = from->found,
                                 .merged_logs = from->merged_logs,
                                 .has_unsettled_logs = from->has_unsettled_logs,
                                 .log_bytes = from->log_bytes};
    bool ok = copy_text(from->partition, &to->partition) && copy_text(from->file_id, &to->file_id) &&
              copy_text(from->path, &to->path);
    tarn_hudi_segment **end = &to->segments;
    for (const tarn_hudi_segment *segment = from->segments; ok && segment; segment = segment->next)
        if ((ok = copy_segment(segment, end)))
            end = &(*end)->next;
    return ok;
}

static void dispose_copy(tarn_hudi_live_group *group)
{
    for (tarn_hudi_segment *segment = group->segments, *next; segment; segment = next) {
        next = segment->next;
        tarn_hudi_segment_free(segment);
    }
    tarn_free(group->partition);
    tarn_free(group->file_id);
    tarn_free(group->path);
}

static void release_found(tarn_hudi_job *job)
{
    tarn_table_free(job->table.found ? &job->table.found->base : NULL);
    job->table.found = NULL;
}

/* A file that has landed has another name too. */
static void job_destroy(tarn_compaction *base)
{
    tarn_hudi_job *job = (tarn_hudi_job *)base;
    for (tarn_hudi_merge *merge = job->merges; merge && merge < job->merges + job->count; merge++) {
        char *uri = merge->path ? tarn_sprintf("%s/%s", job->table.location, merge->path) : NULL;
        if (uri)
            tarn_storage_discard(job->table.base.storage, uri);
        for (size_t i = 0; i < merge->count; i++)
            dispose_copy(&merge->sources[i]);
        tarn_free(uri);
        tarn_free(merge->sources);
        tarn_free(merge->file_id);
        tarn_free(merge->path);
    }
    release_found(job);
    tarn_field_dispose(&job->table.stored);
    tarn_field_dispose(&job->table.derived);
    tarn_free(job->table.location);
    tarn_free(job->merges);
    tarn_free(job);
}

typedef struct pouring {
    tarn_hudi_file_writer *file;
    const atomic_bool *cancelled;
} pouring;

// NOLINTNEXTLINE(readability-non-const-parameter): it is a tarn_rows_fn.
static tarn_status pour(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                        tarn_error *err)
{
    const pouring *self = context;
    (void)locators, (void)stop;
    tarn_status rc = tarn_check_cancelled(self->cancelled, err);
    return rc == TARN_OK ? tarn_hudi_file_add(self->file, rows, err) : rc;
}

/* The file's name will hold the time of its landing, so its rows name only their group, as those in logs do.
 */
static tarn_status run_merge(const tarn_hudi_job *job, tarn_hudi_merge *merge, const tarn_field *columns,
                             const atomic_bool *cancelled, tarn_error *err)
{
    const tarn_hudi_writer *table = &job->table;
    pouring self = {NULL, cancelled};
    if (!(merge->path = tarn_sprintf(TARN_HUDI_COMPACTING "/%s", merge->file_id)))
        return tarn_nomem(err);
    const tarn_hudi_file_spec spec = {
        table->base.storage, table->location,        merge->sources->partition, merge->path,
        merge->file_id,      &table->stored,         &table->derived,           &table->keying,
        .has_bloom = true,   .parquet = job->parquet};
    tarn_status rc = tarn_hudi_file_writer_new(&spec, &self.file, err);
    const tarn_hudi_group_scan scan = {columns, pour, &self, .copy = self.file};
    for (size_t i = 0; rc == TARN_OK && i < merge->count; i++)
        if ((rc = tarn_check_cancelled(cancelled, err)) == TARN_OK)
            rc = tarn_hudi_scan_group(table, &merge->sources[i], &scan, &(bool){false}, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_file_finish(self.file, &merge->size_bytes, &merge->row_count, err);
    tarn_hudi_file_writer_free(self.file);
    return rc;
}

static tarn_status job_run(tarn_compaction *base, const atomic_bool *cancelled, tarn_error *err)
{
    tarn_hudi_job *job = (tarn_hudi_job *)base;
    tarn_field columns = tarn_hudi_carried_columns(&job->table.stored, &job->table.derived);
    tarn_status rc = tarn_allocated(columns.children != NULL, err);
    for (size_t i = 0; rc == TARN_OK && i < job->count; i++)
        rc = run_merge(job, &job->merges[i], &columns, cancelled, err);
    tarn_free(columns.children);
    release_found(job);
    return rc;
}

static bool plan_merge(const tarn_hudi_writer *writer, const tarn_file_group *files, tarn_hudi_merge *out)
{
    if (!(out->sources = tarn_alloc(files->count, sizeof *out->sources)))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < files->count; i++)
        ok = copy_group(writer->groups[files->files[i].id], &out->sources[out->count++]);
    return ok && (out->file_id = tarn_hudi_new_file_id(out->sources->bucket));
}

tarn_status tarn_hudi_plan_compaction(tarn_table *table, const tarn_file_group *groups, size_t count,
                                      tarn_compaction **out, tarn_error *err)
{
    static const tarn_compaction_ops ops = {job_run, job_destroy};
    tarn_hudi_writer *writer = (tarn_hudi_writer *)table;
    tarn_hudi_job *job = tarn_alloc(1, sizeof *job);
    if (!job)
        return tarn_nomem(err);
    job->base.ops = &ops;
    job->table.base.storage = table->storage;
    job->reclaim_count = writer->reclaim_count;
    job->parquet = tarn_hudi_writer_settings(writer).parquet;
    if ((job->table.found = writer->found))
        writer->found->sharers++;
    bool ok = copy_text(writer->location, &job->table.location) &&
              tarn_field_copy(&writer->committed_stored, &job->table.stored) &&
              tarn_field_copy(&writer->derived, &job->table.derived) &&
              (job->merges = tarn_alloc(count, sizeof *job->merges));
    for (size_t i = 0; ok && i < count; i++)
        ok = plan_merge(writer, &groups[i], &job->merges[job->count++]);
    if (ok)
        *out = &job->base;
    else
        job_destroy(&job->base);
    return tarn_allocated(ok, err);
}
