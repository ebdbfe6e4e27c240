#include "iceberg/append.h"

#include "base/runtime.h"
#include "iceberg/files.h"
#include "iceberg/lineage.h"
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
    bool stays;                  /* It holds one of the places for open files. */
} open_file;

/* One call's work. */
typedef struct appender {
    tarn_iceberg_table *table;
    tarn_locator *locators;
    int64_t file_bytes;
    const tarn_field *shape; /* Of new files. */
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
    if (open->stays)
        atomic_fetch_sub(&table->format->open_files, 1);
    open->stays = false;
}

static void give_locators(const open_file *open, tarn_locator *locators)
{
    const tarn_split_part *part = open->part;
    tarn_locator next = tarn_locator_of(open->file, open->file->position_count);
    for (size_t s = 0; s < part->slice_count; s++)
        for (size_t i = 0; i < part->slices[s].count; i++)
            locators[tarn_split_ordinal(&part->origins[s], i)] = next++;
    open->file->located = true;
}

static tarn_status write_part(const appender *self, open_file *open, tarn_error *err)
{
    tarn_data_file *file = open->file;
    if (self->locators)
        give_locators(open, self->locators);
    file->position_count += open->part->row_count;
    tarn_status rc = TARN_OK;
    if (!open->writer) {
        open->has_row_ids = self->shape != &self->table->base.schema.root;
        rc = tarn_iceberg_begin_file(self->table, &file->stored, self->shape, &open->writer, err);
    }
    if (rc == TARN_OK)
        rc = tarn_parquet_write(open->writer, open->part->slices, open->part->slice_count, err);
    if (rc != TARN_OK)
        return rc;
    file->stored.size_bytes = tarn_parquet_writer_size(open->writer);
    if (file->stored.size_bytes >= self->file_bytes || file->position_count >> (TARN_POSITION_BITS - 1))
        leave_place(self->table, open);
    return TARN_OK;
}

static tarn_status serve(void *context, size_t index, tarn_error *err)
{
    const appender *self = context;
    open_file *open = &self->table->open_files[index];
    tarn_status rc = open->part ? write_part(self, open, err) : TARN_OK;
    if (rc != TARN_OK || open->stays)
        return rc;
    rc = tarn_iceberg_finish_file(self->table, open->writer, &open->file->stored, err);
    tarn_parquet_writer_free(open->writer);
    open->writer = NULL;
    return rc;
}

/* Writes each file's part, and finishes the files that hold no place. */
static tarn_status serve_all(appender *self, tarn_error *err)
{
    tarn_iceberg_table *table = self->table;
    tarn_status rc = tarn_parallel(table->open_count, serve, self, err);
    if (rc != TARN_OK)
        return rc;
    size_t kept = 0;
    for (size_t i = 0; i < table->open_count; i++) {
        table->open_files[i].part = NULL;
        if (table->open_files[i].stays)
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

/* The new files, largest first, take free places, and then those of the oldest files that got no rows. */
static void share_places(tarn_iceberg_table *table, size_t first_new)
{
    open_file *files = table->open_files;
    for (size_t i = first_new, held = first_new, idle = 0; i < table->open_count; i++) {
        if (take_place(table, held)) {
            held++;
        } else {
            while (idle < first_new && files[idle].part)
                idle++;
            if (idle == first_new)
                return;
            files[idle++].stays = false;
        }
        files[i].stays = true;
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
static tarn_status prepare_for_row_ids(tarn_iceberg_table *table, tarn_field *shape, tarn_error *err)
{
    if (!tarn_lineage_shape(&table->base.schema.root, 1, shape))
        return tarn_nomem(err);
    for (size_t i = 0; i < table->open_count; i++)
        if (!table->open_files[i].has_row_ids)
            return tarn_append_finish(table, err);
    return TARN_OK;
}

tarn_status tarn_append_rows(tarn_iceberg_table *table, const tarn_slice *slices, size_t count,
                             tarn_locator *locators, tarn_error *err)
{
    bool with_row_ids = tarn_iceberg_format_version(table) >= 3 && bring_row_ids(slices, count);
    tarn_field shape = {0};
    appender self = {table, locators, tarn_iceberg_settings_of(table->properties).file_bytes,
                     with_row_ids ? &shape : &table->base.schema.root};
    tarn_split split = {0};
    tarn_status rc = with_row_ids ? prepare_for_row_ids(table, &shape, err) : TARN_OK;
    size_t first_new = table->open_count;
    if (rc == TARN_OK)
        rc = tarn_split_rows(&table->base.schema, &table->base.spec, slices, count, &split, err);
    if (rc == TARN_OK)
        rc = assign_parts(table, &split, err);
    if (rc == TARN_OK) {
        share_places(table, first_new);
        rc = serve_all(&self, err);
    }
    tarn_split_dispose(&split);
    tarn_field_dispose(&shape);
    return rc;
}

tarn_status tarn_append_finish(tarn_iceberg_table *table, tarn_error *err)
{
    for (size_t i = 0; i < table->open_count; i++)
        leave_place(table, &table->open_files[i]);
    return serve_all(&(appender){.table = table}, err);
}

void tarn_append_abandon(tarn_iceberg_table *table)
{
    tarn_inventory *inventory = &table->inventory;
    for (size_t i = 0; i < table->open_count; i++) {
        leave_place(table, &table->open_files[i]);
        tarn_parquet_writer_free(table->open_files[i].writer);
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
