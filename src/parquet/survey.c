#include "parquet/survey.h"

#include <math.h>

#include "base/utf8.h"
#include "model/number.h"
#include "parquet/convert.h"
#include "parquet/footer.h"
#include "thrift/reader.h"

/* A bound that is absent has no data. */
typedef struct chunk_statistics {
    int64_t null_count;
    tarn_bytes lower, upper;
} chunk_statistics;

/* The fields `min` and `max` are left alone: their writers sorted bytes as signed. */
static chunk_statistics read_statistics(const tarn_pq_extent *chunk)
{
    const chunk_statistics none = {.null_count = -1};
    chunk_statistics found = none;
    tarn_thrift_reader in = tarn_thrift_reader_over(chunk->description);
    for (tarn_thrift_field member = {0}; tarn_thrift_next_field(&in, &member);) {
        for (tarn_thrift_field field = {0}; member.id == 12 && tarn_thrift_next_field(&in, &field);) {
            if (field.id == 3)
                found.null_count = tarn_thrift_i64(&in);
            else if (field.id == 5)
                found.upper = tarn_thrift_bytes(&in);
            else if (field.id == 6)
                found.lower = tarn_thrift_bytes(&in);
        }
    }
    return in.failed || found.null_count > chunk->entry_count ? none : found;
}

/* A bound of zero stands for both zeros, and becomes `zero`. */
static bool decode_real(tarn_bytes bytes, double zero, double *out)
{
    float single;
    if (bytes.size == sizeof single)
        *out = *(float *)memcpy(&single, bytes.data, sizeof single);
    else
        memcpy(out, bytes.data, sizeof *out);
    *out = *out == 0 ? zero : *out;
    return !isnan(*out);
}

/* `out` borrows from `bytes`. Only forms whose order is that of their type have bounds. */
static bool decode_bound(const tarn_pq_node *leaf, tarn_bytes bytes, double zero, tarn_value *out)
{
    const tarn_pq_form *form = &leaf->form;
    tarn_kind kind = leaf->field->type.kind;
    bool is_integer = form->physical == TARN_PQ_INT32 || form->physical == TARN_PQ_INT64;
    *out = (tarn_value){.type = leaf->field->type};
    if (!bytes.data || (form->width > 0 && bytes.size != form->width) || form->annotation.is_unsigned ||
        (kind != TARN_DECIMAL && tarn_pq_needs_converting(form)))
        return false;
    if (kind == TARN_FLOAT || kind == TARN_DOUBLE)
        return decode_real(bytes, zero, &out->real);
    if (kind == TARN_DECIMAL && !is_integer)
        return bytes.size > 0 && tarn_decimal_from_bytes(bytes, &out->decimal);
    if (kind == TARN_DECIMAL)
        out->decimal = tarn_pq_load_integer(bytes.data, form->width);
    else if (kind >= TARN_STRING)
        out->bytes = bytes;
    else
        out->integer = is_integer ? tarn_pq_load_integer(bytes.data, form->width) : bytes.data[0] != 0;
    return kind != TARN_STRING || tarn_utf8_valid(bytes);
}

static bool widen(tarn_parquet_metrics *column, const tarn_pq_node *leaf, const chunk_statistics *chunk)
{
    tarn_value lower, upper;
    if (!decode_bound(leaf, chunk->lower, -0.0, &lower) || !decode_bound(leaf, chunk->upper, 0.0, &upper))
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
        chunk_statistics statistics = read_statistics(chunk);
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
