#include "iceberg/lineage.h"

#include "iceberg/paths.h"

static tarn_field columns[] = {
    {.id = TARN_ROW_ID, .name = "_row_id", .type = {.kind = TARN_LONG}},
    {.id = TARN_LAST_UPDATED_ID, .name = "_last_updated_sequence_number", .type = {.kind = TARN_LONG}},
};
const tarn_field tarn_lineage_fields = {
    .type = {.kind = TARN_STRUCT}, .children = columns, .child_count = TARN_COUNT(columns)};

static void fill_nulls(tarn_column *column, uint64_t first, uint64_t step)
{
    TARN_ASSERT(column->type.kind == TARN_LONG);
    for (size_t row = 0; row < column->length; row++)
        if (tarn_column_is_null(column, row))
            memcpy(column->values.data + row * sizeof first, &(uint64_t){first + row * step}, sizeof first);
    column->validity.size = 0;
}

void tarn_lineage_inherit(tarn_column *batch, const tarn_content_file *file, uint64_t first)
{
    for (size_t i = 0; file->has_row_ids && i < batch->child_count; i++) {
        if (batch->children[i].id == TARN_ROW_ID)
            fill_nulls(&batch->children[i], (uint64_t)file->first_row_id + first, 1);
        else if (batch->children[i].id == TARN_LAST_UPDATED_ID)
            fill_nulls(&batch->children[i], (uint64_t)file->sequence, 0);
    }
}

bool tarn_lineage_shape(const tarn_field *root, size_t count, tarn_field *out)
{
    tarn_buf name = {0};
    bool ok = tarn_field_copy(root, out);
    for (size_t i = 0; ok && i < count; i++) {
        name.size = 0;
        ok = tarn_buf_text(&name, columns[i].name);
        /* The table may have a column of that name. Readers go by the id. */
        while (ok && tarn_field_child(root, tarn_buf_bytes(&name)))
            ok = tarn_buf_byte(&name, '_');
        ok = ok && tarn_field_add(out, columns[i].id, tarn_buf_bytes(&name), columns[i].type);
    }
    tarn_buf_dispose(&name);
    return ok;
}

/* The committed files whose row ids are not known. */
typedef struct learner {
    tarn_data_file *const *files;
    tarn_map numbers; /* By path. */
    int64_t min_sequence;
} learner;

static tarn_status learn_entry(void *context, const tarn_manifest_entry *entry, tarn_error *err)
{
    const learner *self = context;
    size_t number;
    (void)err;
    if (tarn_map_get(&self->numbers, tarn_bytes_of(entry->file->path), &number)) {
        self->files[number]->stored.has_row_ids = entry->file->has_row_ids;
        self->files[number]->stored.first_row_id = entry->file->first_row_id;
    }
    return TARN_OK;
}

static tarn_status read_manifests(learner *self, const tarn_iceberg_table *table, tarn_error *err)
{
    tarn_manifest_list list = {0};
    tarn_buf contents = {0};
    tarn_status rc = tarn_manifest_list_load(table->base.storage, &table->metadata, &list, err);
    for (size_t i = 0; rc == TARN_OK && i < list.count; i++) {
        const tarn_manifest_file *manifest = &list.items[i];
        if (!manifest->has_row_ids || manifest->sequence < self->min_sequence)
            continue;
        tarn_buf_clear(&contents);
        rc = tarn_iceberg_fetch(table->base.storage, &table->metadata, manifest->path, &contents, err);
        if (rc == TARN_OK)
            rc = tarn_manifest_read(&table->metadata, manifest, tarn_buf_bytes(&contents),
                                    (tarn_manifest_visitor){.visit = learn_entry, .context = self}, err);
    }
    tarn_buf_dispose(&contents);
    tarn_manifest_list_dispose(&list);
    return rc;
}

tarn_status tarn_lineage_catch_up(tarn_iceberg_table *table, tarn_error *err)
{
    const tarn_inventory *inventory = &table->inventory;
    learner self = {inventory->files, .min_sequence = INT64_MAX};
    tarn_status rc = TARN_OK;
    if (!json_object_get(table->metadata.snapshot, "first-row-id"))
        return TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < inventory->count; i++) {
        const tarn_data_file *file = inventory->files[i];
        if (!file || file->staged || file->stored.has_row_ids)
            continue;
        self.min_sequence = TARN_MIN(self.min_sequence, file->stored.sequence);
        rc = tarn_allocated(tarn_map_put(&self.numbers, tarn_bytes_of(file->stored.path), i), err);
    }
    if (rc == TARN_OK && self.min_sequence < INT64_MAX)
        rc = read_manifests(&self, table, err);
    tarn_map_dispose(&self.numbers);
    return rc;
}
