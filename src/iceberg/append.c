#include "iceberg/append.h"

#include "base/runtime.h"
#include "iceberg/files.h"
#include "iceberg/lineage.h"
#include "table/pile.h"
#include "table/split.h"
#include "table/tuple.h"

enum {
    MAX_OPEN_FILES = 400, /* Well within the usual limit of 1024 descriptors. */
    MAX_OPEN_FILES_PER_TABLE = 256,
};

typedef struct tarn_open_file {
    tarn_data_file *file;
    tarn_parquet_writer *writer; /* NULL before the first rows, and once it is finished. */
    const tarn_split_part *part; /* Its rows in the current call, if it has any. */
    bool has_row_ids;            /* It stores the column. */
    bool has_place;              /* Without one, it cannot keep a writer between calls. */
    bool is_ripe, ends;          /* In the current call: it has enough rows to write, and it is finished. */
    tarn_pile pile;
} open_file;

/* One call's work. */
typedef struct appender {
    tarn_iceberg_table *table;
    tarn_locator *locators;
    int64_t file_bytes;
    tarn_field with_row_ids; /* The shape of a file that has them. */
} appender;

static bool take_place(tarn_iceberg_table *table, size_t places_held)
{
    if (places_held >= MAX_OPEN_FILES_PER_TABLE)
        return false;
    if (atomic_fetch_add(&table->format->open_files, 1) < MAX_OPEN_FILES)
        return true;
    atomic_fetch_sub(&table->format->open_files, 1);
    return false;
}

static void leave_place(tarn_iceberg_table *table, open_file *open)
{
    if (open->has_place)
        atomic_fetch_sub(&table->format->open_files, 1);
    open->has_place = false;
}

static void give_locators(const open_file *open, tarn_locator *locators)
{
    const tarn_split_part *part = open->part;
    tarn_locator next = tarn_locator_of(open->file, open->file->position_count);
    for (size_t s = 0; s < part->slice_count; s++)
        for (size_t i = 0; i < part->slices[s].count; i++)
            locators[tarn_split_ordinal(&part->origins[s], i)] = next++;
    open->file->located = true;
    open->file->claimed |= open->file->position_count == 0;
}

/* A file's turn in one call. */
typedef struct turn {
    const appender *call;
    open_file *open;
} turn;

static const tarn_field *shape_of(const appender *self, const open_file *open)
{
    return open->has_row_ids ? &self->with_row_ids : &self->table->base.schema.root;
}

static tarn_status write_rows(void *context, const tarn_slice *slices, size_t count, tarn_error *err)
{
    const turn *self = context;
    open_file *open = self->open;
    tarn_status rc = open->writer ? TARN_OK
                                  : tarn_iceberg_begin_file(self->call->table, &open->file->stored,
                                                            shape_of(self->call, open), &open->writer, err);
    return rc == TARN_OK ? tarn_parquet_write(open->writer, slices, count, err) : rc;
}

static bool is_full(const appender *self, const open_file *open)
{
    return open->file->stored.size_bytes >= self->file_bytes ||
           open->file->position_count >> (TARN_POSITION_BITS - 1);
}

/* Without room for the pile, the rows are written after all. */
static tarn_status take_part(const appender *self, open_file *open, tarn_error *err)
{
    const tarn_split_part *part = open->part;
    const tarn_field *shape = shape_of(self, open);
    tarn_status rc = TARN_OK;
    if (self->locators)
        give_locators(open, self->locators);
    open->file->position_count += part->row_count;
    bool piles = self->table->base.is_stowing && !(open->is_ripe && open->has_place);
    if (piles)
        rc = tarn_pile_add(&open->pile, shape, part->slices, part->slice_count, err);
    if (!piles || rc == TARN_IO)
        rc = tarn_pile_drain(&open->pile, shape, part->slices, part->slice_count, write_rows,
                             &(turn){self, open}, err);
    open->file->stored.size_bytes = open->writer ? tarn_parquet_writer_size(open->writer) : 0;
    if (!open->has_place)
        open->file->stored.size_bytes += (int64_t)open->pile.bytes;
    open->ends = is_full(self, open) || (open->writer && !open->has_place);
    return rc;
}

static tarn_status serve(void *context, size_t index, tarn_error *err)
{
    const appender *self = context;
    open_file *open = &self->table->open_files[index];
    tarn_status rc = open->part ? take_part(self, open, err) : TARN_OK;
    if (rc != TARN_OK || !open->ends)
        return rc;
    leave_place(self->table, open);
    rc = tarn_pile_drain(&open->pile, shape_of(self, open), NULL, 0, write_rows, &(turn){self, open}, err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_finish_file(self->table, open->writer, &open->file->stored, err);
    tarn_parquet_writer_free(open->writer);
    open->writer = NULL;
    return rc;
}

/* Gives each file its part, and finishes those that end. */
static tarn_status serve_all(tarn_iceberg_table *table, tarn_locator *locators, tarn_error *err)
{
    appender self = {table, locators, tarn_iceberg_settings_of(table->properties).file_bytes,
                     .with_row_ids = {0}};
    tarn_status rc = tarn_allocated(tarn_iceberg_format_version(table) < 3 ||
                                        tarn_lineage_shape(&table->base.schema.root, 1, &self.with_row_ids),
                                    err);
    if (rc == TARN_OK)
        rc = tarn_storage_parallel(table->metadata.folder, table->open_count, TARN_WRITER_BYTES, serve, &self,
                                   err);
    tarn_field_dispose(&self.with_row_ids);
    if (rc != TARN_OK)
        return rc;
    size_t kept = 0;
    for (size_t i = 0; i < table->open_count; i++) {
        table->open_files[i].part = NULL;
        if (!table->open_files[i].ends)
            table->open_files[kept++] = table->open_files[i];
    }
    table->open_count = kept;
    return TARN_OK;
}

static tarn_status stage_file(tarn_iceberg_table *table, const tarn_split_part *part, tarn_error *err)
{
    const tarn_content_file model = {TARN_DATA, .spec_id = table->metadata.default_spec->id,
                                     .tuple = (tarn_value *)part->tuple, .sequence = INT64_MAX};
    tarn_data_file *file = NULL;
    if (!TARN_RESERVE(table->open_files, table->open_capacity, table->open_count + 1))
        return tarn_nomem(err);
    tarn_status rc = tarn_inventory_add(&table->inventory, &model, table->base.spec.count, &file, err);
    if (rc != TARN_OK)
        return rc;
    file->staged = true;
    table->open_files[table->open_count++] = (open_file){file, .part = part};
    return TARN_OK;
}

static tarn_status assign_parts(tarn_iceberg_table *table, const tarn_split *split, tarn_error *err)
{
    tarn_map places = {0};
    tarn_buf key = {0};
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < table->open_count; i++) {
        key.size = 0;
        tarn_tuple_encode(table->open_files[i].file->stored.tuple, table->base.spec.count, &key);
        rc = tarn_allocated(!key.failed && tarn_map_put(&places, tarn_buf_bytes(&key), i), err);
    }
    for (size_t i = 0, place = 0; rc == TARN_OK && i < split->count; i++) {
        if (tarn_map_get(&places, split->parts[i].key, &place))
            table->open_files[place].part = &split->parts[i];
        else
            rc = stage_file(table, &split->parts[i], err);
    }
    tarn_buf_dispose(&key);
    tarn_map_dispose(&places);
    return rc;
}

/* The files with rows to write, oldest and then largest first, take free places, and then those of the oldest
 * files that got no rows. */
static void share_places(tarn_iceberg_table *table)
{
    open_file *files = table->open_files, *end = files + table->open_count, *idle = files;
    size_t held = 0;
    for (open_file *open = files; open < end; open++) {
        held += open->has_place;
        open->is_ripe =
            open->part && (!table->base.is_stowing ||
                           tarn_pile_is_ripe(&open->pile, open->part->slices, open->part->slice_count));
    }
    for (open_file *open = files; open < end; open++) {
        if (open->has_place || !open->is_ripe)
            continue;
        if (take_place(table, held)) {
            held++;
        } else {
            while (idle < end && (idle->part || !idle->has_place))
                idle++;
            if (idle == end)
                return;
            idle->has_place = false;
            idle->ends = true;
        }
        open->has_place = true;
    }
}

static bool bring_row_ids(const tarn_slice *slices, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (slices[i].count > 0 && tarn_column_child(slices[i].batch, TARN_ROW_ID))
            return true;
    return false;
}

/* Files that were started without the column cannot take these rows. */
static tarn_status prepare_for_row_ids(tarn_iceberg_table *table, tarn_error *err)
{
    for (size_t i = 0; i < table->open_count; i++)
        if (!table->open_files[i].has_row_ids)
            return tarn_append_finish(table, err);
    return TARN_OK;
}

tarn_status tarn_append_rows(tarn_iceberg_table *table, const tarn_slice *slices, size_t count,
                             tarn_locator *locators, tarn_error *err)
{
    bool with_row_ids = tarn_iceberg_format_version(table) >= 3 && bring_row_ids(slices, count);
    tarn_split split = {0};
    tarn_status rc = with_row_ids ? prepare_for_row_ids(table, err) : TARN_OK;
    size_t first_new = table->open_count;
    if (rc == TARN_OK)
        rc = tarn_split_rows(&table->base.schema, &table->base.spec, slices, count, &split, err);
    if (rc == TARN_OK)
        rc = assign_parts(table, &split, err);
    for (size_t i = first_new; i < table->open_count; i++)
        table->open_files[i].has_row_ids = with_row_ids;
    if (rc == TARN_OK) {
        share_places(table);
        rc = serve_all(table, locators, err);
    }
    tarn_split_dispose(&split);
    return rc;
}

tarn_status tarn_append_finish(tarn_iceberg_table *table, tarn_error *err)
{
    for (size_t i = 0; i < table->open_count; i++)
        table->open_files[i].ends = true;
    return table->open_count > 0 ? serve_all(table, NULL, err) : TARN_OK;
}

void tarn_append_abandon(tarn_iceberg_table *table)
{
    tarn_inventory *inventory = &table->inventory;
    for (size_t i = 0; i < table->open_count; i++) {
        leave_place(table, &table->open_files[i]);
        tarn_parquet_writer_free(table->open_files[i].writer);
        tarn_pile_dispose(&table->open_files[i].pile);
    }
    table->open_count = 0;
    for (size_t i = 0; i < inventory->count; i++) {
        if (!inventory->files[i] || !inventory->files[i]->staged)
            continue;
        if (!table->in_doubt)
            tarn_iceberg_discard_file(table, &inventory->files[i]->stored);
        tarn_inventory_forget(inventory, i);
    }
}
