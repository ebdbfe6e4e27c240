/* Lists a table's files, and copies what a job needs of them. A file's id is its place in the inventory. */
#include "base/runtime.h"
#include "iceberg/commit.h"
#include "iceberg/compact_job.h"
#include "iceberg/files.h"
#include "iceberg/lineage.h"
#include "table/tuple.h"

typedef struct surveyor {
    const tarn_iceberg_table *table;
    tarn_survey *out;
    int64_t sequence;
    tarn_map partitions;
    tarn_buf key;
} surveyor;

/* Version 1 has no sequence numbers, so there all files count as new. */
static bool list_file(surveyor *self, const tarn_content_file *file, tarn_file_facts facts)
{
    const tarn_partitioning *partitioning = NULL;
    tarn_error ignored;
    if (tarn_iceberg_find_spec(&self->table->metadata, file->spec_id, &partitioning, &ignored) != TARN_OK ||
        tarn_partitioning_check(partitioning, &ignored) != TARN_OK)
        return true;
    self->key.size = 0;
    tarn_buf_zigzag(&self->key, file->spec_id);
    tarn_tuple_encode(file->tuple, partitioning->spec.count, &self->key);
    facts.partition = self->partitions.count;
    facts.path = file->path;
    facts.size_bytes = tarn_content_file_size(file);
    facts.age = file->sequence >= 0 && file->sequence < self->sequence ? self->sequence - file->sequence : 0;
    tarn_bytes key = tarn_buf_bytes(&self->key);
    tarn_file_facts *added = tarn_survey_add(self->out);
    if (!added || self->key.failed ||
        !(tarn_map_get(&self->partitions, key, &facts.partition) ||
          tarn_map_put(&self->partitions, key, facts.partition)))
        return false;
    *added = facts;
    return true;
}

static bool is_old(const tarn_iceberg_table *table, const tarn_delete_file *file)
{
    return file->target_count > 0 &&
           (file->stored.content == TARN_EQUALITY_DELETES || table->metadata.format_version >= 3);
}

/* Engines apply a delete file that names one data file by that path, but a merged one only in its partition.
 * And the deletes of a file that is not listed would pass for stale, however often they were merged. */
static bool can_merge(const tarn_iceberg_table *table, const tarn_delete_file *file)
{
    for (size_t i = 0; i < file->target_count; i++) {
        const tarn_content_file *target = &table->inventory.files[file->targets[i]]->stored;
        if (!tarn_iceberg_is_parquet(target) || target->spec_id != file->stored.spec_id ||
            tarn_tuple_compare(target->tuple, file->stored.tuple, tarn_iceberg_tuple_size(table, target)) !=
                0)
            return false;
    }
    return true;
}

/* A deletion vector is replaced whole by each commit that adds to it, so those in use never pile up. */
static bool list_files(surveyor *self)
{
    const tarn_inventory *inventory = &self->table->inventory;
    bool ok = true;
    for (size_t i = 0; ok && i < inventory->count; i++) {
        const tarn_data_file *file = inventory->files[i];
        if (file && !file->staged && tarn_iceberg_is_parquet(&file->stored))
            ok = list_file(self, &file->stored,
                           (tarn_file_facts){TARN_FILE_OF_ROWS, i, .rows = file->stored.record_count,
                                             .deleted_rows = (int64_t)tarn_bitset_count(&file->deleted)});
    }
    for (size_t i = 0; ok && i < inventory->delete_count; i++) {
        const tarn_delete_file *file = &inventory->deletes[i];
        if (file->has_other_targets ||
            (tarn_content_file_is_vector(&file->stored) && file->target_count > 0) ||
            !(is_old(self->table, file) || can_merge(self->table, file)))
            continue;
        ok = list_file(
            self, &file->stored,
            (tarn_file_facts){is_old(self->table, file) ? TARN_FILE_OF_OLD_DELETES : TARN_FILE_OF_DELETES, i,
                              .rows = file->target_count > 0 ? file->stored.record_count : 0});
    }
    return ok;
}

tarn_status tarn_iceberg_load_for_upkeep(tarn_iceberg_table *table, tarn_error *err)
{
    tarn_inventory *inventory = &table->inventory;
    size_t known_files = inventory->count, known_deletes = inventory->delete_count;
    tarn_status rc = tarn_iceberg_allow_for_expiry(table, tarn_iceberg_load_files(table, err), err);
    if (rc == TARN_OK)
        return TARN_OK;
    for (size_t i = known_files; i < inventory->count; i++)
        tarn_inventory_forget(inventory, i);
    while (inventory->delete_count > known_deletes)
        tarn_delete_file_dispose(&inventory->deletes[--inventory->delete_count]);
    inventory->complete = false;
    return rc;
}

tarn_status tarn_iceberg_survey(tarn_table *base, tarn_survey *out, tarn_error *err)
{
    tarn_iceberg_table *table = (tarn_iceberg_table *)base;
    surveyor self = {table, out,
                     .sequence = tarn_json_integer(table->metadata.snapshot, "sequence-number", 0)};
    out->target_bytes = tarn_iceberg_settings_of(table->properties).file_bytes;
    tarn_status rc = tarn_iceberg_load_for_upkeep(table, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(list_files(&self), err);
    tarn_map_dispose(&self.partitions);
    tarn_buf_dispose(&self.key);
    return rc;
}

static void destroy_job(tarn_compaction *base)
{
    tarn_iceberg_job *job = (tarn_iceberg_job *)base;
    for (tarn_rewrite *at = job->rewrites; at && at < job->rewrites + job->count; at++) {
        for (size_t i = 0; i < at->output_count; i++) {
            if (!at->is_named)
                tarn_iceberg_discard_file(job->view, &at->outputs[i]);
            tarn_content_file_dispose(&at->outputs[i]);
        }
        tarn_free(at->outputs);
        tarn_inventory_dispose(&at->inputs);
    }
    tarn_free(job->rewrites);
    tarn_scratch_dispose(&job->origins);
    tarn_buf_dispose(&job->last_origins);
    tarn_trail_release(job->trail);
    if (job->view)
        tarn_table_free(&job->view->base);
    tarn_free(job);
}

static tarn_status copy_data_file(const tarn_iceberg_table *table, size_t number, tarn_rewrite *to,
                                  tarn_error *err)
{
    const tarn_data_file *file = table->inventory.files[number];
    tarn_data_file *copy = NULL;
    tarn_status rc = tarn_inventory_add(&to->inputs, &file->stored,
                                        tarn_iceberg_tuple_size(table, &file->stored), &copy, err);
    return rc == TARN_OK && to->kind == TARN_MERGE_ROWS
               ? tarn_allocated(tarn_bitset_add_all(&copy->deleted, &file->deleted), err)
               : rc;
}

static tarn_status copy_rows(const tarn_iceberg_table *table, const tarn_file_group *group, tarn_rewrite *to,
                             tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < group->count; i++)
        rc = copy_data_file(table, group->files[i].id, to, err);
    return rc;
}

/* `rewritten` has the numbers of the data files that the job replaces. */
static tarn_status copy_deletes(const tarn_iceberg_table *table, const tarn_file_group *group,
                                const tarn_bitset *rewritten, tarn_rewrite *to, tarn_error *err)
{
    tarn_inventory *inputs = &to->inputs;
    tarn_bitset targets = {0};
    bool ok = TARN_RESERVE(inputs->deletes, inputs->delete_capacity, group->count);
    to->kind = TARN_MERGE_DELETES;
    for (size_t i = 0; ok && i < group->count; i++) {
        const tarn_delete_file *file = &table->inventory.deletes[group->files[i].id];
        tarn_delete_file *copy = &inputs->deletes[inputs->delete_count++];
        if (is_old(table, file))
            to->kind = TARN_RESTATE_DELETES;
        ok = tarn_content_file_copy(&file->stored, tarn_iceberg_tuple_size(table, &file->stored),
                                    &copy->stored);
        copy->stored.record_count = group->files[i].rows;
        for (size_t t = 0; ok && t < file->target_count; t++)
            ok = tarn_bitset_add(&targets, file->targets[t]);
    }
    tarn_bitset_remove_all(&targets, rewritten);
    tarn_status rc = tarn_allocated(ok, err);
    for (uint64_t number = 0;
         rc == TARN_OK && to->kind == TARN_MERGE_DELETES && tarn_bitset_seek(&targets, &number); number++)
        rc = copy_data_file(table, number, to, err);
    tarn_bitset_dispose(&targets);
    return rc;
}

/* Rewrites of rows come first, which landing relies on. */
static tarn_status copy_groups(const tarn_iceberg_table *table, const tarn_file_group *groups,
                               tarn_iceberg_job *job, tarn_error *err)
{
    tarn_rewrite *next = job->rewrites;
    tarn_bitset rewritten = {0};
    tarn_status rc = TARN_OK;
    for (const tarn_file_group *at = groups; rc == TARN_OK && at < groups + job->count; at++) {
        if (at->files->kind != TARN_FILE_OF_ROWS)
            continue;
        rc = copy_rows(table, at, next++, err);
        for (size_t i = 0; rc == TARN_OK && i < at->count; i++)
            rc = tarn_allocated(tarn_bitset_add(&rewritten, at->files[i].id), err);
    }
    for (const tarn_file_group *at = groups; rc == TARN_OK && at < groups + job->count; at++)
        if (at->files->kind != TARN_FILE_OF_ROWS)
            rc = copy_deletes(table, at, &rewritten, next++, err);
    tarn_bitset_dispose(&rewritten);
    return rc;
}

/* A version's JSON never changes, so threads can share it. */
static tarn_status open_view(const tarn_iceberg_table *table, tarn_iceberg_table **out, tarn_error *err)
{
    tarn_catalog_entry entry;
    tarn_status rc = tarn_catalog_entry_copy(&table->metadata.entry, &entry)
                         ? tarn_iceberg_table_new(table->format, &table->name, &entry, out, err)
                         : tarn_nomem(err);
    tarn_catalog_entry_dispose(&entry);
    return rc;
}

tarn_status tarn_iceberg_plan_compaction(tarn_table *base, const tarn_file_group *groups, size_t count,
                                         tarn_compaction **out, tarn_error *err)
{
    static const tarn_compaction_ops ops = {tarn_iceberg_run_job, destroy_job};
    tarn_iceberg_table *table = (tarn_iceberg_table *)base;
    tarn_iceberg_job *job = tarn_alloc(1, sizeof *job);
    if (!job)
        return tarn_nomem(err);
    *job = (tarn_iceberg_job){{&ops},
                              .trail = tarn_trail_share(&table->trail),
                              .rewrites = tarn_alloc(count, sizeof *job->rewrites),
                              .count = count};
    tarn_status rc = job->trail && job->rewrites ? tarn_iceberg_check_writable(table, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_allow_for_expiry(table, tarn_lineage_catch_up(table, err), err);
    if (rc == TARN_OK)
        rc = open_view(table, &job->view, err);
    if (rc == TARN_OK)
        rc = copy_groups(table, groups, job, err);
    if (rc == TARN_OK)
        *out = &job->base;
    else
        destroy_job(&job->base);
    return rc;
}
