#include "iceberg/inventory.h"

#include <inttypes.h>

#include "base/runtime.h"

void tarn_delete_file_dispose(tarn_delete_file *file)
{
    tarn_content_file_dispose(&file->stored);
    tarn_free(file->targets);
    tarn_buf_dispose(&file->equality_ids);
    tarn_buf_dispose(&file->referenced_file);
    *file = (tarn_delete_file){0};
}

bool tarn_delete_file_add_target(tarn_delete_file *file, const tarn_data_file *target)
{
    if (!TARN_RESERVE(file->targets, file->target_capacity, file->target_count + 1))
        return false;
    file->targets[file->target_count++] = target->number;
    return true;
}

void tarn_data_file_dispose(tarn_data_file *file)
{
    tarn_content_file_dispose(&file->stored);
    tarn_bitset_dispose(&file->gone);
    tarn_bitset_dispose(&file->removed);
    tarn_bitset_dispose(&file->deleted);
    tarn_free(file->ranks);
}

void tarn_inventory_forget(tarn_inventory *inventory, size_t number)
{
    tarn_data_file *file = inventory->files[number];
    if (!file)
        return;
    tarn_numbering_remove(&inventory->serials, file->serial, file);
    tarn_data_file_dispose(file);
    tarn_free(file);
    inventory->files[number] = NULL;
}

static void renumber_targets(tarn_delete_file *file, tarn_data_file *const *files)
{
    size_t kept = 0;
    for (size_t i = 0; i < file->target_count; i++)
        if (files[file->targets[i]])
            file->targets[kept++] = files[file->targets[i]]->number;
    file->has_other_targets |= kept < file->target_count;
    file->target_count = kept;
}

void tarn_inventory_close_gaps(tarn_inventory *inventory)
{
    tarn_data_file **files = inventory->files;
    uint32_t count = 0;
    if (inventory->serials.count >= inventory->count / 2)
        return;
    for (size_t i = 0; i < inventory->count; i++)
        if (files[i])
            files[i]->number = count++;
    for (size_t i = 0; i < inventory->delete_count; i++)
        renumber_targets(&inventory->deletes[i], files);
    for (size_t i = 0; i < inventory->count; i++)
        if (files[i])
            files[files[i]->number] = files[i];
    inventory->count = count;
}

void tarn_inventory_forget_committed(tarn_inventory *inventory)
{
    for (size_t i = 0; i < inventory->count; i++)
        if (inventory->files[i] && !inventory->files[i]->staged)
            tarn_inventory_forget(inventory, i);
    while (inventory->delete_count > 0)
        tarn_delete_file_dispose(&inventory->deletes[--inventory->delete_count]);
    inventory->complete = false;
}

void tarn_inventory_dispose(tarn_inventory *inventory)
{
    for (size_t i = 0; i < inventory->count; i++)
        tarn_inventory_forget(inventory, i);
    tarn_inventory_forget_committed(inventory);
    tarn_numbering_dispose(&inventory->serials);
    tarn_free(inventory->files);
    tarn_free(inventory->deletes);
    *inventory = (tarn_inventory){0};
}

tarn_status tarn_inventory_add(tarn_inventory *inventory, const tarn_content_file *model, size_t tuple_size,
                               tarn_data_file **out, tarn_error *err)
{
    if (inventory->serials.next >= TARN_NUMBER_LIMIT)
        return tarn_fail(err, TARN_UNSUPPORTED, "one run cannot handle more than %d files of a table",
                         TARN_NUMBER_LIMIT);
    if (model->record_count >> TARN_POSITION_BITS)
        return tarn_fail(err, TARN_UNSUPPORTED, "%s has too many rows: %" PRId64, model->path,
                         model->record_count);
    tarn_data_file *file = NULL;
    if (!TARN_RESERVE(inventory->files, inventory->capacity, inventory->count + 1) ||
        !(file = tarn_alloc(1, sizeof *file)) ||
        !tarn_numbering_add(&inventory->serials, file, &file->serial)) {
        tarn_free(file);
        return tarn_nomem(err);
    }
    file->number = (uint32_t)inventory->count;
    file->position_count = (uint64_t)model->record_count;
    *out = inventory->files[inventory->count++] = file;
    return tarn_allocated(tarn_content_file_copy(model, tuple_size, &file->stored), err);
}

tarn_status tarn_inventory_remove_row(tarn_inventory *inventory, tarn_locator row, tarn_error *err)
{
    uint64_t number = row >> TARN_POSITION_BITS, position = tarn_position_of(row);
    tarn_data_file *file = tarn_inventory_find(inventory, row);
    if (!file || position >= file->position_count || tarn_bitset_has(&file->gone, position))
        return tarn_fail(err, TARN_MISUSE, "row %" PRIu64 " of file %" PRIu64 " is not in the table",
                         position, number);
    return tarn_allocated(tarn_bitset_add(&file->removed, position), err);
}

bool tarn_data_file_new_deletes(const tarn_data_file *file, tarn_bitset *out)
{
    uint64_t gone_before = 0, counted_to = 0;
    for (uint64_t logical = 0; tarn_bitset_seek(&file->removed, &logical); logical++) {
        gone_before += tarn_bitset_count_between(&file->gone, counted_to, logical);
        counted_to = logical;
        if (!tarn_bitset_has(&file->deleted, logical - gone_before) &&
            !tarn_bitset_add(out, logical - gone_before))
            return false;
    }
    return true;
}

bool tarn_data_file_dead_rows(const tarn_data_file *file, tarn_bitset *out)
{
    bool ok = tarn_bitset_add_all(out, &file->gone) && tarn_bitset_add_all(out, &file->removed);
    if (file->deleted.word_count == 0)
        return ok;
    for (uint64_t logical = 0, physical = 0; ok && logical < file->position_count; logical++)
        if (!tarn_bitset_has(&file->gone, logical) && tarn_bitset_has(&file->deleted, physical++))
            ok = tarn_bitset_add(out, logical);
    return ok;
}
