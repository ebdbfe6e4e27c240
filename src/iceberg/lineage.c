#include "iceberg/lineage.h"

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
