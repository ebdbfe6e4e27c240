#include "iceberg/plan.h"

#include <stdlib.h>

#include "base/runtime.h"
#include "iceberg/deletes.h"
#include "iceberg/files.h"
#include "iceberg/lineage.h"
#include "iceberg/puffin.h"
#include "iceberg/rewrite.h"
#include "iceberg/schema.h"
#include "iceberg/trail.h"
#include "table/tuple.h"

typedef enum fate {
    KEEP, /* With position deletes or a new vector, if it loses rows. */
    REWRITE,
    DROP, /* No row is left. */
} fate;

/* What happens to one data file that is staged, loses rows or changes type. */
typedef struct tarn_file_step {
    tarn_data_file *file;
    fate fate;
    tarn_bitset new_deletes;
    tarn_bitset next; /* What its `deleted` becomes if it is kept, or its `gone` if it is rewritten. */
    tarn_content_file rewritten;
} step;

/* The deletions of each partition, one partition after another. */
typedef struct writer {
    const tarn_iceberg_table *table;
    tarn_iceberg_plan *plan;
    tarn_deletion *deletions;
    size_t *starts;
} writer;

static const tarn_replacement *replacement_of(const tarn_iceberg_plan *plan)
{
    static const tarn_replacement none;
    return plan->replacement ? plan->replacement : &none;
}

static bool is_replaced(const tarn_iceberg_plan *plan, const tarn_data_file *file)
{
    return tarn_bitset_has(&replacement_of(plan)->data_files, file->number);
}

static bool is_restated(const tarn_iceberg_plan *plan, const tarn_data_file *file)
{
    return tarn_bitset_has(&replacement_of(plan)->restated, file->number);
}

static bool keep(tarn_iceberg_plan *plan, step *to)
{
    const tarn_data_file *file = to->file;
    return (!is_restated(plan, file) || tarn_bitset_add_all(&to->new_deletes, &file->deleted)) &&
           tarn_bitset_add_all(&to->next, &file->deleted) &&
           tarn_bitset_add_all(&to->next, &to->new_deletes) &&
           (!plan->has_vectors || to->new_deletes.word_count == 0 ||
            tarn_bitset_add(&plan->vectored, file->number));
}

static bool decide(tarn_iceberg_plan *plan, step *to, bool copy_on_write, bool retyped)
{
    const tarn_data_file *file = to->file;
    if (!tarn_data_file_new_deletes(file, &to->new_deletes))
        return false;
    uint64_t losses = tarn_bitset_count(&to->new_deletes);
    plan->rows_removed += (int64_t)losses;
    plan->rows_written += file->staged ? file->stored.record_count : 0;
    if (is_replaced(plan, file) ||
        losses + tarn_bitset_count(&file->deleted) == (uint64_t)file->stored.record_count)
        to->fate = DROP;
    else if (retyped || (losses > 0 && copy_on_write))
        to->fate = REWRITE;
    if (to->fate == KEEP)
        return keep(plan, to);
    tarn_bitset_dispose(&to->new_deletes);
    return tarn_bitset_add(&plan->leaving, file->number) &&
           (to->fate == DROP || tarn_data_file_dead_rows(file, &to->next));
}

static tarn_status make_steps(tarn_iceberg_table *table, tarn_iceberg_plan *plan, tarn_error *err)
{
    /* Version 1 has no delete files. */
    bool copy_on_write =
        tarn_iceberg_settings_of(table->properties).copy_on_write || tarn_iceberg_format_version(table) == 1;
    bool rewrites = false;
    bool retypes = tarn_iceberg_schema_retypes(&table->metadata.schema.root, &table->base.schema.root);
    tarn_status rc = retypes ? tarn_iceberg_load_files(table, err) : TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < table->inventory.count; i++) {
        tarn_data_file *file = table->inventory.files[i];
        if (!file || !(file->staged || retypes || file->removed.word_count > 0 || is_replaced(plan, file) ||
                       is_restated(plan, file)))
            continue;
        if (!TARN_RESERVE(plan->steps, plan->step_capacity, plan->step_count + 1))
            return tarn_nomem(err);
        step *added = &plan->steps[plan->step_count++];
        added->file = file;
        rc = tarn_allocated(decide(plan, added, copy_on_write, file->staged ? file->retyped : retypes), err);
        rewrites |= added->fate == REWRITE;
    }
    return rc == TARN_OK && rewrites ? tarn_lineage_catch_up(table, err) : rc;
}

static int compare_partitions(const tarn_iceberg_table *table, const tarn_content_file *a,
                              const tarn_content_file *b)
{
    const tarn_partitioning *partitioning = NULL;
    if (a->spec_id != b->spec_id)
        return a->spec_id < b->spec_id ? -1 : 1;
    if (tarn_iceberg_find_spec(&table->metadata, a->spec_id, &partitioning, &(tarn_error){0}) != TARN_OK)
        return 0; /* Writing the deletes reports it. */
    return tarn_tuple_compare(a->tuple, b->tuple, partitioning->spec.count);
}

static int by_partition_and_path(const void *left, const void *right, void *table)
{
    const tarn_content_file *a = &((const tarn_deletion *)left)->file->stored;
    const tarn_content_file *b = &((const tarn_deletion *)right)->file->stored;
    int order = compare_partitions(table, a, b);
    return order ? order : strcmp(a->path, b->path);
}

/* Returns the number of files to write: one for each partition, or one for all vectors. */
static size_t group_deletions(writer *self)
{
    tarn_iceberg_plan *plan = self->plan;
    size_t count = 0, groups = 0;
    for (const step *at = plan->steps; at && at < plan->steps + plan->step_count; at++)
        if (at->new_deletes.word_count > 0)
            self->deletions[count++] =
                (tarn_deletion){at->file, plan->has_vectors ? &at->next : &at->new_deletes};
    qsort_r(self->deletions, count, sizeof *self->deletions, by_partition_and_path, (void *)self->table);
    for (size_t i = 0; i < count; i++)
        if (i == 0 ||
            (!plan->has_vectors && compare_partitions(self->table, &self->deletions[i - 1].file->stored,
                                                      &self->deletions[i].file->stored) != 0))
            self->starts[groups++] = i;
    self->starts[groups] = count;
    plan->delete_count = plan->has_vectors ? count : groups;
    return groups;
}

/* The first tasks are the steps, and the rest the delete files. */
static tarn_status write_file(void *context, size_t index, tarn_error *err)
{
    const writer *self = context;
    tarn_iceberg_plan *plan = self->plan;
    if (index < plan->step_count) {
        step *at = &plan->steps[index];
        return at->fate == REWRITE ? tarn_iceberg_rewrite(self->table, at->file, &at->rewritten, err)
                                   : TARN_OK;
    }
    if (plan->has_vectors)
        return tarn_puffin_write(self->table, self->deletions, plan->delete_count, plan->deletes, err);
    const size_t *start = &self->starts[index - plan->step_count];
    return tarn_deletes_write(self->table, self->deletions + start[0], start[1] - start[0],
                              &plan->deletes[index - plan->step_count], err);
}

static tarn_status write_files(const tarn_iceberg_table *table, tarn_iceberg_plan *plan, tarn_error *err)
{
    writer self = {table, plan, tarn_alloc(plan->step_count, sizeof *self.deletions),
                   tarn_alloc(plan->step_count + 1, sizeof *self.starts)};
    plan->deletes = tarn_alloc(plan->step_count, sizeof *plan->deletes);
    tarn_status rc = tarn_allocated(self.deletions && self.starts && plan->deletes, err);
    size_t bytes_each = TARN_WRITER_BYTES;
    for (size_t i = 0; i < plan->step_count; i++)
        if (plan->steps[i].fate == REWRITE && plan->steps[i].file->stored.size_bytes > TARN_WRITER_BYTES / 8)
            bytes_each = TARN_REWRITER_BYTES;
    if (rc == TARN_OK)
        rc = tarn_storage_parallel(table->metadata.folder, plan->step_count + group_deletions(&self),
                                   bytes_each, write_file, &self, err);
    tarn_free(self.deletions);
    tarn_free(self.starts);
    return rc;
}

/* Whether the delete file stops mattering to that data file. A new vector takes over all deletes by position.
 */
static bool loses_target(const tarn_iceberg_plan *plan, const tarn_delete_file *file, uint32_t number)
{
    return tarn_bitset_has(&plan->leaving, number) ||
           (file->stored.content == TARN_POSITION_DELETES && tarn_bitset_has(&plan->vectored, number));
}

/* One that never had a live target may be meant for paths that we fail to match, so it is left alone. */
static bool is_obsolete(const tarn_iceberg_plan *plan, const tarn_delete_file *file)
{
    for (size_t i = 0; i < file->target_count; i++)
        if (!loses_target(plan, file, file->targets[i]))
            return false;
    return file->target_count > 0;
}

static bool is_dropped(const tarn_iceberg_plan *plan, const tarn_inventory *inventory, size_t place)
{
    return tarn_bitset_has(&replacement_of(plan)->delete_files, place) ||
           is_obsolete(plan, &inventory->deletes[place]);
}

/* Java lets a rewrite pass equality deletes that came while it ran, since they apply to its files too. The
 * positions that take their place do not, and it looks for those only outside "replace" snapshots. */
static bool is_replace(const tarn_iceberg_plan *plan)
{
    for (size_t i = 0; replacement_of(plan)->restated.word_count > 0 && i < plan->dropped.count; i++)
        if (plan->dropped.items[i]->content == TARN_EQUALITY_DELETES)
            return false;
    return plan->replacement != NULL;
}

/* After a filtered scan, only the table's other files can tell whether a delete file has served its time. */
static tarn_status learn_other_targets(tarn_iceberg_table *table, const tarn_iceberg_plan *plan,
                                       tarn_error *err)
{
    const tarn_inventory *inventory = &table->inventory;
    for (size_t i = 0; i < inventory->delete_count; i++)
        if (inventory->deletes[i].has_other_targets && is_obsolete(plan, &inventory->deletes[i]))
            return tarn_iceberg_load_files(table, err);
    return TARN_OK;
}

static bool list_files(tarn_iceberg_plan *plan, const tarn_inventory *inventory)
{
    bool ok = true;
    for (size_t i = 0; ok && i < plan->step_count; i++) {
        const step *at = &plan->steps[i];
        if (at->fate == REWRITE || (at->fate == KEEP && at->file->staged))
            ok = tarn_file_list_add(&plan->added, at->fate == REWRITE ? &at->rewritten : &at->file->stored);
        if (at->fate != KEEP && !at->file->staged)
            ok = ok && tarn_file_list_add(&plan->dropped, &at->file->stored);
    }
    for (size_t i = 0; ok && i < plan->delete_count; i++)
        ok = tarn_file_list_add(&plan->added, &plan->deletes[i].stored);
    for (size_t i = 0; ok && i < replacement_of(plan)->merged_count; i++)
        ok = tarn_file_list_add(&plan->added, &plan->replacement->merged[i].stored);
    for (size_t i = 0; ok && i < inventory->delete_count; i++)
        if (is_dropped(plan, inventory, i))
            ok = tarn_file_list_add(&plan->dropped, &inventory->deletes[i].stored);
    plan->is_replace = is_replace(plan);
    return ok;
}

tarn_status tarn_iceberg_plan_make(tarn_iceberg_table *table, tarn_iceberg_plan *out, tarn_error *err)
{
    tarn_inventory *inventory = &table->inventory;
    out->has_vectors = tarn_iceberg_format_version(table) >= 3;
    tarn_status rc = make_steps(table, out, err);
    if (rc == TARN_OK)
        rc = learn_other_targets(table, out, err);
    if (rc == TARN_OK)
        rc = write_files(table, out, err);
    if (rc != TARN_OK)
        return rc;
    /* The room is made now, so that nothing can fail once the commit has landed. */
    return tarn_allocated(
        TARN_RESERVE(inventory->deletes, inventory->delete_capacity,
                     inventory->delete_count + out->delete_count + replacement_of(out)->merged_count) &&
            list_files(out, inventory),
        err);
}

static void replace_set(tarn_bitset *set, tarn_bitset *with)
{
    tarn_bitset_dispose(set);
    *set = *with;
    *with = (tarn_bitset){0};
}

static void apply_step(step *at, tarn_iceberg_table *table, int64_t sequence)
{
    tarn_data_file *file = at->file;
    if (file->staged && at->fate != KEEP)
        tarn_iceberg_discard_file(table, &file->stored);
    if (at->fate == REWRITE) {
        tarn_content_file_dispose(&file->stored);
        file->stored = at->rewritten;
        at->rewritten = (tarn_content_file){0};
        tarn_bitset_dispose(&file->deleted);
    }
    if (file->staged || at->fate == REWRITE)
        file->stored.sequence = sequence;
    replace_set(at->fate == KEEP ? &file->deleted : &file->gone, &at->next);
    tarn_bitset_dispose(&file->removed);
    tarn_buf_dispose(&file->stored.details);
    file->staged = file->retyped = false;
    if (at->fate == DROP || !(file->located || table->inventory.complete))
        tarn_inventory_forget(&table->inventory, file->number);
}

static void take_deletes(tarn_inventory *inventory, tarn_delete_file *files, size_t *count, int64_t sequence)
{
    for (size_t i = 0; i < *count; i++) {
        files[i].stored.sequence = sequence;
        tarn_buf_dispose(&files[i].stored.details);
        inventory->deletes[inventory->delete_count++] = files[i];
    }
    *count = 0;
}

static void apply_deletes(tarn_iceberg_plan *plan, tarn_inventory *inventory, int64_t sequence)
{
    size_t kept = 0;
    for (size_t i = 0; i < inventory->delete_count; i++) {
        tarn_delete_file *file = &inventory->deletes[i];
        if (is_dropped(plan, inventory, i)) {
            tarn_delete_file_dispose(file);
            continue;
        }
        for (size_t t = file->target_count;
             plan->leaving.word_count + plan->vectored.word_count > 0 && t-- > 0;)
            if (loses_target(plan, file, file->targets[t]))
                file->targets[t] = file->targets[--file->target_count];
        inventory->deletes[kept++] = *file;
    }
    inventory->delete_count = kept;
    take_deletes(inventory, plan->deletes, &plan->delete_count, sequence);
    if (plan->replacement)
        take_deletes(inventory, plan->replacement->merged, &plan->replacement->merged_count, sequence);
}

void tarn_iceberg_plan_apply(tarn_iceberg_plan *plan, tarn_iceberg_table *table, int64_t sequence)
{
    for (step *at = plan->steps; at && at < plan->steps + plan->step_count; at++) {
        if (at->fate != KEEP && !at->file->staged && !plan->replacement)
            tarn_trail_note(&table->trail, at->file, at->rewritten.path);
        apply_step(at, table, sequence);
    }
    apply_deletes(plan, &table->inventory, sequence);
}

void tarn_iceberg_plan_discard(const tarn_iceberg_plan *plan, const tarn_iceberg_table *table)
{
    for (size_t i = 0; i < plan->step_count; i++)
        tarn_iceberg_discard_file(table, &plan->steps[i].rewritten);
    for (size_t i = 0; i < plan->delete_count && (i == 0 || !plan->has_vectors); i++)
        tarn_iceberg_discard_file(table, &plan->deletes[i].stored);
}

void tarn_iceberg_plan_dispose(tarn_iceberg_plan *plan)
{
    for (size_t i = 0; i < plan->step_count; i++) {
        tarn_bitset_dispose(&plan->steps[i].new_deletes);
        tarn_bitset_dispose(&plan->steps[i].next);
        tarn_content_file_dispose(&plan->steps[i].rewritten);
    }
    for (size_t i = 0; i < plan->delete_count; i++)
        tarn_delete_file_dispose(&plan->deletes[i]);
    tarn_free(plan->steps);
    tarn_free(plan->deletes);
    tarn_free(plan->added.items);
    tarn_free(plan->dropped.items);
    tarn_bitset_dispose(&plan->leaving);
    tarn_bitset_dispose(&plan->vectored);
    *plan = (tarn_iceberg_plan){0};
}

void tarn_replacement_dispose(tarn_replacement *replacement)
{
    for (size_t i = 0; i < replacement->merged_count; i++)
        tarn_delete_file_dispose(&replacement->merged[i]);
    tarn_free(replacement->merged);
    tarn_bitset_dispose(&replacement->data_files);
    tarn_bitset_dispose(&replacement->delete_files);
    tarn_bitset_dispose(&replacement->restated);
    *replacement = (tarn_replacement){0};
}
