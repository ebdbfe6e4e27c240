/* A file is the same if its path, sequence number and size are, and if no row of it has come back, as after a
 * rollback. Any other is a new file to the caller. */
#include "iceberg/claims.h"

#include "base/hash.h"
#include "base/runtime.h"
#include "iceberg/commit.h"

enum {
    RANK_SPAN = 512,
};

/* Counting from the file's start for each row would take too long. */
static uint64_t gone_before(tarn_data_file *file, uint64_t position)
{
    uint64_t gone_count = file->position_count - (uint64_t)file->stored.record_count;
    size_t span_count = file->position_count / RANK_SPAN + 1;
    if (file->ranked_count != gone_count) {
        tarn_free(file->ranks);
        file->ranks = tarn_alloc(span_count, sizeof *file->ranks);
        file->ranked_count = gone_count;
        for (size_t i = 1; file->ranks && i < span_count; i++)
            file->ranks[i] = file->ranks[i - 1] +
                             tarn_bitset_count_between(&file->gone, (i - 1) * RANK_SPAN, i * RANK_SPAN);
    }
    size_t span = file->ranks ? position / RANK_SPAN : 0;
    return (span ? file->ranks[span] : 0) +
           tarn_bitset_count_between(&file->gone, span * RANK_SPAN, position);
}

bool tarn_iceberg_is_live(tarn_table *base, tarn_locator row)
{
    tarn_data_file *file = tarn_inventory_find(&((tarn_iceberg_table *)base)->inventory, row);
    uint64_t position = tarn_position_of(row);
    if (!file || position >= file->position_count || tarn_bitset_has(&file->removed, position) ||
        tarn_bitset_has(&file->gone, position))
        return false;
    if (file->gone.word_count > 0 && file->deleted.word_count > 0)
        position -= gone_before(file, position);
    return !tarn_bitset_has(&file->deleted, position);
}

static bool is_kept(const tarn_data_file *file)
{
    return file && file->claimed && !file->staged;
}

bool tarn_claims_detach(tarn_inventory *inventory, tarn_former_files *out)
{
    if (!TARN_RESERVE(out->items, out->capacity, inventory->count))
        return false;
    for (size_t i = 0; i < inventory->count; i++) {
        tarn_data_file *file = inventory->files[i];
        if (is_kept(file)) {
            out->items[out->count++] = *file;
            *file = (tarn_data_file){.number = file->number, .serial = file->serial};
        }
    }
    return true;
}

void tarn_former_files_dispose(tarn_former_files *former)
{
    for (size_t i = 0; i < former->count; i++)
        tarn_data_file_dispose(&former->items[i]);
    tarn_free(former->items);
    *former = (tarn_former_files){0};
}

/* Maps the paths of the committed files whose positions are still their physical ones. */
static tarn_status load_heirs(tarn_iceberg_table *table, tarn_map *out, tarn_error *err)
{
    const tarn_inventory *inventory = &table->inventory;
    tarn_status rc = tarn_iceberg_allow_for_expiry(table, tarn_iceberg_load_files(table, err), err);
    for (size_t i = 0; rc == TARN_OK && i < inventory->count; i++) {
        const tarn_data_file *file = inventory->files[i];
        if (file && !file->staged && file->gone.word_count + file->removed.word_count == 0)
            rc = tarn_allocated(tarn_map_put(out, tarn_bytes_of(file->stored.path), i), err);
    }
    return rc;
}

static void bequeath(tarn_inventory *inventory, const tarn_map *heirs, tarn_bytes path,
                     tarn_data_file *former)
{
    size_t number;
    if (!tarn_map_get(heirs, path, &number))
        return;
    tarn_data_file *file = inventory->files[number];
    if (file->stored.sequence != former->stored.sequence ||
        file->stored.size_bytes != former->stored.size_bytes ||
        file->stored.record_count != former->stored.record_count ||
        !tarn_bitset_includes(&file->deleted, &former->deleted))
        return;
    tarn_numbering_move(&inventory->serials, &file->serial, former->serial);
    TARN_SWAP(tarn_bitset, file->gone, former->gone);
    TARN_SWAP(tarn_bitset, file->removed, former->removed);
    file->position_count = former->position_count;
    file->located = file->claimed = true;
}

tarn_status tarn_claims_carry_over(tarn_iceberg_table *table, tarn_former_files *former, tarn_error *err)
{
    tarn_map heirs = {0};
    tarn_status rc = former->count > 0 ? load_heirs(table, &heirs, err) : TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < former->count; i++)
        bequeath(&table->inventory, &heirs, tarn_bytes_of(former->items[i].stored.path), &former->items[i]);
    tarn_map_dispose(&heirs);
    return rc;
}

typedef struct saved_file {
    int64_t sequence, size_bytes, record_count;
    uint64_t position_count, serial, path_size;
} saved_file;

static uint64_t identity_of(const tarn_iceberg_table *table)
{
    const char *uuid = json_string_value(tarn_iceberg_member(&table->metadata, "table-uuid"));
    return tarn_hash(tarn_bytes_of(uuid ? uuid : "iceberg"));
}

void tarn_iceberg_save_claims(const tarn_table *base, tarn_buf *out)
{
    const tarn_iceberg_table *table = (const tarn_iceberg_table *)base;
    const tarn_inventory *inventory = &table->inventory;
    tarn_buf_varint(out, identity_of(table));
    tarn_buf_varint(out, inventory->serials.next);
    for (size_t i = 0; i < inventory->count; i++) {
        const tarn_data_file *file = inventory->files[i];
        if (!is_kept(file) || file->removed.word_count > 0)
            continue;
        const tarn_content_file *stored = &file->stored;
        const saved_file saved = {stored->sequence,     stored->size_bytes, stored->record_count,
                                  file->position_count, file->serial,       strlen(stored->path)};
        tarn_buf_append(out, &saved, sizeof saved);
        tarn_buf_text(out, stored->path);
        tarn_bitset_encode(&file->gone, out);
        tarn_bitset_encode(&file->deleted, out);
    }
}

static tarn_status reclaim_file(tarn_inventory *inventory, const tarn_map *heirs, tarn_cursor *in,
                                tarn_error *err)
{
    tarn_data_file former = {0};
    saved_file saved;
    tarn_bytes path;
    bool ok = tarn_cursor_read(in, &saved, sizeof saved) && tarn_cursor_bytes(in, saved.path_size, &path) &&
              tarn_bitset_decode(in, &former.gone) && tarn_bitset_decode(in, &former.deleted);
    if (ok) {
        former.stored = (tarn_content_file){
            .sequence = saved.sequence, .size_bytes = saved.size_bytes, .record_count = saved.record_count};
        former.position_count = saved.position_count;
        former.serial = (uint32_t)saved.serial;
        bequeath(inventory, heirs, path, &former);
    }
    tarn_data_file_dispose(&former);
    return tarn_allocated(ok, err);
}

tarn_status tarn_iceberg_reclaim(tarn_table *base, tarn_bytes saved, bool *taken, tarn_error *err)
{
    tarn_iceberg_table *table = (tarn_iceberg_table *)base;
    tarn_inventory *inventory = &table->inventory;
    tarn_cursor in = tarn_cursor_over(saved.data, saved.size);
    tarn_map heirs = {0};
    uint64_t identity = 0, next = 0;

    for (size_t i = 0; i < inventory->count; i++)
        if (inventory->files[i])
            inventory->files[i]->claimed = false;
    *taken = false;
    bool is_own = tarn_cursor_varint(&in, &identity) && identity == identity_of(table) &&
                  tarn_cursor_varint(&in, &next) && tarn_numbering_skip_to(&inventory->serials, next);
    if (!is_own)
        return TARN_OK;
    for (size_t i = 0; i < inventory->count; i++)
        if (inventory->files[i])
            tarn_numbering_move(&inventory->serials, &inventory->files[i]->serial, inventory->serials.next);
    tarn_status rc = load_heirs(table, &heirs, err);
    while (rc == TARN_OK && in.left > 0)
        rc = reclaim_file(inventory, &heirs, &in, err);
    for (size_t i = 0; i < inventory->count; i++)
        *taken |= is_kept(inventory->files[i]);
    tarn_map_dispose(&heirs);
    return rc;
}
