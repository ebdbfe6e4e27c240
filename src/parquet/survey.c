#include "parquet/survey.h"

#include "parquet/bounds.h"

static bool widen(tarn_parquet_metrics *column, const tarn_pq_node *leaf, const tarn_pq_stated *chunk)
{
    tarn_value lower, upper;
    if (!tarn_pq_decode_bounds(leaf, chunk, &lower, &upper))
        return false;
    if (column->lower.null || tarn_value_compare(&lower, &column->lower) < 0)
        column->lower = lower;
    if (column->upper.null || tarn_value_compare(&upper, &column->upper) > 0)
        column->upper = upper;
    return true;
}

static void add_count(int64_t *total, int64_t count)
{
    if (*total < 0 || count < 0 || __builtin_add_overflow(*total, count, total))
        *total = -1;
}

static tarn_parquet_metrics measure(const tarn_pq_footer *footer, const tarn_pq_node *leaf)
{
    const tarn_value unknown = {leaf->field->type, .null = true};
    tarn_parquet_metrics column = {leaf->field->id, leaf->levels.repetition > 0, .nan_count = -1,
                                   .lower = unknown, .upper = unknown};
    bool is_bounded = true;
    for (size_t i = 0; i < footer->row_group_count; i++) {
        const tarn_pq_extent *chunk = &footer->row_groups[i].chunks[leaf->chunk_index];
        tarn_pq_stated statistics = tarn_pq_stated_of(chunk);
        add_count(&column.size_bytes, chunk->size);
        add_count(&column.value_count, chunk->entry_count);
        add_count(&column.null_count, statistics.null_count);
        if (statistics.null_count != chunk->entry_count)
            is_bounded = is_bounded && widen(&column, leaf, &statistics);
    }
    if (!is_bounded)
        column.lower = column.upper = unknown;
    return column;
}

static bool keep_bytes(tarn_value *bound, tarn_arena *arena)
{
    return bound->null || bound->type.kind < TARN_STRING ||
           (bound->bytes.data = (const uint8_t *)tarn_arena_copy(arena, bound->bytes));
}

static bool measure_leaves(const tarn_pq_footer *footer, const tarn_pq_node *node,
                           tarn_parquet_metrics *columns, tarn_arena *arena)
{
    bool ok = true;
    if (!tarn_type_is_nested(node->field->type)) {
        tarn_parquet_metrics *column = &columns[node->chunk_index];
        *column = measure(footer, node);
        return keep_bytes(&column->lower, arena) && keep_bytes(&column->upper, arena);
    }
    for (size_t i = 0; ok && i < node->field->child_count; i++)
        ok = measure_leaves(footer, &node->children[i], columns, arena);
    return ok;
}

static bool summarize(const tarn_pq_footer *footer, int64_t size_bytes, tarn_parquet_survey *out)
{
    tarn_parquet_metrics *columns = tarn_arena_alloc(&out->arena, footer->tree.leaf_count, sizeof *columns);
    int64_t *offsets = tarn_arena_alloc(&out->arena, footer->row_group_count, sizeof *offsets);
    if (!columns || !offsets)
        return false;
    for (size_t i = 0; i < footer->row_group_count; i++)
        offsets[i] = footer->row_groups[i].chunks[0].offset;
    out->has_ids = footer->tree.has_ids;
    out->summary = (tarn_parquet_summary){footer->row_count,       size_bytes, columns,
                                          footer->tree.leaf_count, offsets,    footer->row_group_count};
    return measure_leaves(footer, &footer->tree.root, columns, &out->arena) &&
           tarn_field_copy(&footer->tree.fields, &out->schema);
}

tarn_status tarn_parquet_survey_load(tarn_storage *storage, const char *uri, tarn_parquet_survey *out,
                                     tarn_error *err)
{
    tarn_pq_footer footer = {0};
    tarn_reader *file = NULL;
    tarn_status rc = tarn_storage_open(storage, uri, &file, err);
    if (rc == TARN_OK && tarn_pq_footer_load(&footer, file, err) != TARN_OK)
        rc = tarn_wrap(err, "read %s", uri);
    if (rc == TARN_OK)
        rc = tarn_allocated(summarize(&footer, (int64_t)file->size, out), err);
    tarn_pq_footer_dispose(&footer);
    tarn_reader_close(file);
    return rc;
}

void tarn_parquet_survey_dispose(tarn_parquet_survey *survey)
{
    tarn_field_dispose(&survey->schema);
    tarn_arena_dispose(&survey->arena);
}
