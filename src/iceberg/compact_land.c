/* Checks each of a job's groups against the version that the handle is on, and commits those that still hold.
 *
 * New data files are staged like any others, and rows that were deleted while the job ran are staged as
 * removals from them. So the commit stores those as the table's version and mode ask. The files take the new
 * sequence number, since all deletes so far, by equality too, are then applied to them. */
#include "base/runtime.h"
#include "iceberg/commit.h"
#include "iceberg/compact_job.h"
#include "iceberg/files.h"
#include "iceberg/schema.h"

typedef struct lander {
    tarn_iceberg_table *table;
    tarn_iceberg_job *job;
    tarn_map numbers, places; /* Of the table's data files by path, and its delete files by their keys. */
    tarn_buf key;
    tarn_replacement replacement;
} lander;

static bool index_files(lander *self)
{
    const tarn_inventory *inventory = &self->table->inventory;
    bool ok = true;
    for (size_t i = 0; ok && i < inventory->count; i++)
        if (inventory->files[i])
            ok = tarn_map_put(&self->numbers, tarn_bytes_of(inventory->files[i]->stored.path), i);
    for (size_t i = 0; ok && i < inventory->delete_count; i++)
        ok = tarn_content_file_key(&inventory->deletes[i].stored, &self->key) &&
             tarn_map_put(&self->places, tarn_buf_bytes(&self->key), i);
    return ok;
}

/* Here and below, TARN_NOT_FOUND means that the group no longer holds. */
static tarn_status overtaken(tarn_error *err)
{
    return tarn_fail(err, TARN_NOT_FOUND, "another commit has overtaken the compaction");
}

/* Adds to `lost` the ordinals of the input's rows that have been deleted since, which start at `first`. */
static tarn_status find_losses(const lander *self, const tarn_data_file *input, uint64_t first,
                               tarn_bitset *heirs, tarn_bitset *lost, tarn_error *err)
{
    const tarn_data_file *heir = NULL;
    tarn_bitset dead = {0};
    tarn_status rc = tarn_trail_follow(self->job->trail, &input->stored, &self->table->inventory,
                                       &self->numbers, &heir, &dead, err);
    if (rc == TARN_OK && !tarn_bitset_includes(&dead, &input->deleted))
        rc = overtaken(err); /* A rollback has brought back rows that the new files lack. */
    if (rc == TARN_OK && heir)
        rc = tarn_allocated(tarn_bitset_add(heirs, heir->number), err);
    tarn_bitset_remove_all(&dead, &input->deleted);
    for (uint64_t at = 0, counted_to = 0, left_out = 0; rc == TARN_OK && tarn_bitset_seek(&dead, &at); at++) {
        left_out += tarn_bitset_count_between(&input->deleted, counted_to, at);
        counted_to = at;
        rc = tarn_allocated(tarn_bitset_add(lost, first + at - left_out), err);
    }
    tarn_bitset_dispose(&dead);
    return rc;
}

static tarn_status read_origins(const tarn_iceberg_job *job, uint64_t first, size_t count, uint64_t *out,
                                tarn_error *err)
{
    uint64_t offset = first * sizeof *out, stored = job->origins.size;
    size_t size = count * sizeof *out, from_file = offset < stored ? TARN_MIN(stored - offset, size) : 0;
    if (from_file < size)
        memcpy((uint8_t *)out + from_file, job->last_origins.data + (offset + from_file - stored),
               size - from_file);
    return from_file > 0 ? tarn_scratch_read(&job->origins, offset, from_file, out, err) : TARN_OK;
}

/* Turns ordinals into places among the sorted rows. */
static tarn_status follow_sort(const tarn_iceberg_job *job, const tarn_rewrite *rewrite, uint64_t rows,
                               tarn_bitset *lost, tarn_error *err)
{
    uint64_t origins[4096] = {0};
    tarn_bitset places = {0};
    tarn_status rc = TARN_OK;
    for (uint64_t first = 0; rc == TARN_OK && first < rows; first += TARN_COUNT(origins)) {
        size_t count = TARN_MIN(rows - first, TARN_COUNT(origins));
        rc = read_origins(job, rewrite->first_origin + first, count, origins, err);
        for (size_t i = 0; rc == TARN_OK && i < count; i++)
            if (tarn_bitset_has(lost, origins[i]))
                rc = tarn_allocated(tarn_bitset_add(&places, first + i), err);
    }
    tarn_bitset_dispose(lost);
    *lost = places;
    return rc;
}

static tarn_status stage_outputs(tarn_iceberg_table *table, const tarn_rewrite *rewrite,
                                 const tarn_bitset *lost, tarn_error *err)
{
    uint64_t first = 0;
    for (size_t i = 0; i < rewrite->output_count; i++) {
        const tarn_content_file *output = &rewrite->outputs[i];
        tarn_data_file *file = NULL;
        tarn_status rc =
            tarn_inventory_add(&table->inventory, output, tarn_iceberg_tuple_size(table, output), &file, err);
        if (rc != TARN_OK)
            return rc;
        file->staged = true;
        file->stored.sequence = INT64_MAX;
        bool ok = tarn_buf_add(&file->stored.details, tarn_buf_bytes(&output->details));
        for (uint64_t at = first; ok && tarn_bitset_seek(lost, &at) && at - first < file->position_count;
             at++)
            ok = tarn_bitset_add(&file->removed, at - first);
        if (!ok)
            return tarn_nomem(err);
        first += file->position_count;
    }
    return TARN_OK;
}

static tarn_status replace_rows(lander *self, const tarn_rewrite *rewrite, tarn_error *err)
{
    tarn_bitset heirs = {0}, lost = {0};
    uint64_t rows = 0;
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < rewrite->inputs.count; i++) {
        const tarn_data_file *input = rewrite->inputs.files[i];
        rc = find_losses(self, input, rows, &heirs, &lost, err);
        rows += input->position_count - tarn_bitset_count(&input->deleted);
    }
    if (rc == TARN_OK && heirs.word_count == 0)
        rc = overtaken(err);
    if (rc == TARN_OK && lost.word_count > 0 && self->job->view->base.order.count > 0)
        rc = follow_sort(self->job, rewrite, rows, &lost, err);
    if (rc == TARN_OK)
        rc = stage_outputs(self->table, rewrite, &lost, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_bitset_add_all(&self->replacement.data_files, &heirs), err);
    tarn_bitset_dispose(&heirs);
    tarn_bitset_dispose(&lost);
    return rc;
}

/* Of the group's delete files that remain: their places, and the numbers of their data files that stay. */
static tarn_status find_deletes(lander *self, const tarn_rewrite *rewrite, tarn_bitset *places,
                                tarn_bitset *targets, tarn_error *err)
{
    bool ok = true;
    for (size_t i = 0, place = 0; ok && i < rewrite->inputs.delete_count; i++) {
        ok = tarn_content_file_key(&rewrite->inputs.deletes[i].stored, &self->key);
        if (!ok || !tarn_map_get(&self->places, tarn_buf_bytes(&self->key), &place))
            continue;
        const tarn_delete_file *file = &self->table->inventory.deletes[place];
        ok = tarn_bitset_add(places, place);
        for (size_t t = 0; ok && t < file->target_count; t++)
            ok = tarn_bitset_add(targets, file->targets[t]);
    }
    tarn_bitset_remove_all(targets, &self->replacement.data_files);
    return !ok ? tarn_nomem(err) : places->word_count == 0 ? overtaken(err) : TARN_OK;
}

/* The merged file must delete no row that is live, and serve every data file in `needed`. */
static tarn_status describe_merged(const lander *self, const tarn_rewrite *rewrite, tarn_bitset *needed,
                                   tarn_delete_file *out, tarn_error *err)
{
    tarn_bitset served = {0};
    tarn_status rc = TARN_OK;
    for (size_t i = 0, number = 0; rc == TARN_OK && i < rewrite->inputs.count; i++) {
        const tarn_data_file *input = rewrite->inputs.files[i];
        if (!tarn_map_get(&self->numbers, tarn_bytes_of(input->stored.path), &number))
            continue;
        const tarn_data_file *file = self->table->inventory.files[number];
        rc = tarn_bitset_includes(&file->deleted, &input->deleted)
                 ? tarn_allocated(tarn_delete_file_add_target(out, file) && tarn_bitset_add(&served, number),
                                  err)
                 : overtaken(err);
    }
    if (rc == TARN_OK && !tarn_bitset_includes(&served, needed))
        rc = overtaken(err);
    tarn_bitset_dispose(&served);
    if (rc != TARN_OK || out->target_count == 0)
        return rc;
    const tarn_content_file *output = rewrite->outputs;
    return tarn_allocated(
        tarn_content_file_copy(output, tarn_iceberg_tuple_size(self->table, output), &out->stored) &&
            tarn_buf_add(&out->stored.details, tarn_buf_bytes(&output->details)),
        err);
}

/* `*is_used` tells whether the commit adds the group's output. */
static tarn_status replace_deletes(lander *self, const tarn_rewrite *rewrite, bool *is_used, tarn_error *err)
{
    tarn_replacement *to = &self->replacement;
    tarn_bitset places = {0}, targets = {0};
    tarn_delete_file merged = {0};
    tarn_status rc = find_deletes(self, rewrite, &places, &targets, err);
    if (rc == TARN_OK)
        rc = rewrite->kind == TARN_MERGE_DELETES
                 ? describe_merged(self, rewrite, &targets, &merged, err)
                 : tarn_allocated(tarn_bitset_add_all(&to->restated, &targets), err);
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_bitset_add_all(&to->delete_files, &places), err);
    if ((*is_used = rc == TARN_OK && merged.target_count > 0))
        to->merged[to->merged_count++] = merged;
    else
        tarn_delete_file_dispose(&merged);
    tarn_bitset_dispose(&places);
    tarn_bitset_dispose(&targets);
    return rc;
}

static tarn_status stage_groups(lander *self, tarn_compaction_report *report, tarn_error *err)
{
    tarn_iceberg_job *job = self->job;
    self->replacement.merged = tarn_alloc(job->count, sizeof *self->replacement.merged);
    if (!self->replacement.merged || !index_files(self))
        return tarn_nomem(err);
    for (tarn_rewrite *at = job->rewrites; at < job->rewrites + job->count; at++) {
        bool is_used = true;
        tarn_status rc = at->kind == TARN_MERGE_ROWS ? replace_rows(self, at, err)
                                                     : replace_deletes(self, at, &is_used, err);
        if (rc != TARN_OK && rc != TARN_NOT_FOUND)
            return rc;
        at->is_named = rc == TARN_OK && is_used;
        report->groups += rc == TARN_OK;
        report->discarded_groups += rc != TARN_OK;
    }
    return TARN_OK;
}

static bool gives_row_ids(const tarn_iceberg_metadata *metadata)
{
    return json_object_get(metadata->snapshot, "first-row-id") != NULL;
}

/* Whether files that were written for `view` are valid in the table, and its commit would publish no more. */
static bool suits(const tarn_iceberg_table *table, const tarn_iceberg_table *view)
{
    return !tarn_iceberg_schema_is_staged(table) &&
           tarn_iceberg_format_version(table) == view->metadata.format_version &&
           gives_row_ids(&table->metadata) == gives_row_ids(&view->metadata) &&
           tarn_iceberg_schema_reads(&view->base.schema.root, &table->base.schema.root);
}

static bool has_staged_rows(const tarn_iceberg_table *table)
{
    const tarn_inventory *inventory = &table->inventory;
    for (size_t i = 0; i < inventory->count; i++)
        if (inventory->files[i] &&
            (inventory->files[i]->staged || inventory->files[i]->removed.word_count > 0))
            return true;
    return table->truncated;
}

static tarn_status stage_and_commit(lander *self, tarn_compaction_report *report, tarn_error *err)
{
    tarn_inventory *inventory = &self->table->inventory;
    size_t known_files = inventory->count;
    tarn_status rc = stage_groups(self, report, err);
    if (rc == TARN_OK && report->groups > 0)
        rc = tarn_iceberg_commit_replacement(self->table, &self->replacement, report, err);
    if (rc == TARN_OK)
        return TARN_OK;
    /* The handle is then half way onto the new version. */
    if (self->replacement.has_landed)
        return tarn_nomem(err);
    for (size_t i = known_files; i < inventory->count; i++)
        tarn_inventory_forget(inventory, i);
    for (size_t i = 0; rc != TARN_COMMIT_UNKNOWN && i < self->job->count; i++)
        self->job->rewrites[i].is_named = false;
    *report = (tarn_compaction_report){0};
    return rc;
}

tarn_status tarn_iceberg_land(tarn_table *base, tarn_compaction *compaction, tarn_compaction_report *report,
                              tarn_error *err)
{
    lander self = {(tarn_iceberg_table *)base, .job = (tarn_iceberg_job *)compaction};
    tarn_status rc = tarn_iceberg_check_writable(self.table, err);
    if (rc == TARN_OK && has_staged_rows(self.table))
        rc = tarn_fail(err, TARN_MISUSE, "a compaction cannot land while rows are staged");
    if (rc == TARN_OK && !suits(self.table, self.job->view))
        report->discarded_groups = (int64_t)self.job->count;
    else if (rc == TARN_OK && (rc = tarn_iceberg_load_for_upkeep(self.table, err)) == TARN_OK)
        rc = stage_and_commit(&self, report, err);
    tarn_replacement_dispose(&self.replacement);
    tarn_map_dispose(&self.numbers);
    tarn_map_dispose(&self.places);
    tarn_buf_dispose(&self.key);
    return rc;
}
