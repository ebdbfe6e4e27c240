/* Each slice is cut into pieces, one for each partition that it touches, by a task of its own. Then the
 * pieces are joined by key, which costs nothing per row. */
#include "table/split.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/runtime.h"
#include "table/tuple.h"

typedef struct piece {
    tarn_bytes key;
    size_t first_index, count;
    uint32_t *indexes; /* NULL if it is the whole slice. */
    tarn_slice slice;
    size_t part;
} piece;

/* What one partition field reads from one batch. */
typedef struct source {
    const tarn_column *column; /* NULL if the batch is older than the column. */
    tarn_type type;
    tarn_transform transform;
} source;

/* The work on one slice. */
typedef struct cut {
    const tarn_schema *schema;
    const tarn_partition_spec *spec;
    const tarn_slice *slice;
    tarn_arena *arena;
    source *sources;
    piece *pieces;
    size_t count, capacity;
} cut;

static tarn_status find_sources(cut *c, tarn_error *err)
{
    if (!(c->sources = tarn_arena_alloc(c->arena, c->spec->count, sizeof *c->sources)))
        return tarn_nomem(err);
    for (size_t i = 0; i < c->spec->count; i++) {
        const tarn_partition_field *field = &c->spec->fields[i];
        const tarn_field *stored = tarn_field_find(&c->schema->root, field->source_id);
        const tarn_column *column = tarn_column_find(c->slice->batch, field->source_id);
        if (!stored || field->transform.kind == TARN_VOID)
            continue;
        if (column && !tarn_type_promotes(column->type, stored->type))
            return tarn_fail(err, TARN_INVALID, "the partition column %s is %s, but these rows have %s",
                             stored->name, tarn_type_name(stored->type).text,
                             tarn_type_name(column->type).text);
        c->sources[i] = (source){column, stored->type, field->transform};
    }
    return TARN_OK;
}

static tarn_value partition_value(const source *from, size_t row)
{
    if (!from->column)
        return (tarn_value){.type = from->type, .null = true};
    tarn_value value = tarn_column_value(from->column, row);
    value.type = from->type; /* A promotion changes nothing else. */
    return tarn_transform_apply(from->transform, &value);
}

/* Sets `tuple` to the row's, and says whether that changed it. */
static bool step_tuple(const cut *c, size_t index, tarn_value *tuple, bool changed)
{
    size_t row = tarn_slice_row(c->slice, index);
    for (size_t i = 0; i < c->spec->count; i++) {
        tarn_value value = partition_value(&c->sources[i], row);
        changed = changed || value.null != tuple[i].null ||
                  (!value.null && tarn_value_compare(&value, &tuple[i]) != 0);
        if (changed)
            tuple[i] = value;
    }
    return changed;
}

static bool find_piece(cut *c, tarn_map *known, tarn_bytes key, size_t index, size_t *out)
{
    if (tarn_map_get(known, key, out))
        return true;
    const char *copy = tarn_arena_copy(c->arena, key);
    if (!copy || !TARN_RESERVE(c->pieces, c->capacity, c->count + 1) || !tarn_map_put(known, key, c->count))
        return false;
    c->pieces[c->count] = (piece){tarn_bytes_over(copy, key.size), index, .slice = *c->slice};
    *out = c->count++;
    return true;
}

/* Neighbouring rows often share a partition, so only a change of tuple costs a look-up. */
static bool label_rows(cut *c, uint32_t *labels)
{
    tarn_map known = {0};
    tarn_buf key = {0};
    tarn_value *tuple = tarn_alloc(c->spec->count, sizeof *tuple);
    bool ok = tuple;
    for (size_t i = 0, label = 0; ok && i < c->slice->count; i++) {
        if (step_tuple(c, i, tuple, i == 0)) {
            tarn_buf_clear(&key);
            tarn_tuple_encode(tuple, c->spec->count, &key);
            ok = !key.failed && find_piece(c, &known, tarn_buf_bytes(&key), i, &label);
        }
        labels[i] = (uint32_t)label;
    }
    tarn_free(tuple);
    tarn_buf_dispose(&key);
    tarn_map_dispose(&known);
    return ok;
}

/* A counting sort of the slice's indexes by label. */
static bool deal_rows(cut *c, const uint32_t *labels)
{
    size_t total = c->slice->count;
    uint32_t *indexes = tarn_arena_alloc(c->arena, 2 * total, sizeof *indexes);
    if (!indexes)
        return false;
    uint32_t *rows = indexes + total;
    for (size_t i = 0; i < total; i++)
        c->pieces[labels[i]].count++;
    for (size_t p = 0, start = 0; p < c->count; start += c->pieces[p++].count) {
        c->pieces[p].indexes = indexes + start;
        c->pieces[p].slice = (tarn_slice){c->slice->batch, rows + start, 0, 0};
    }
    for (size_t i = 0; i < total; i++) {
        piece *to = &c->pieces[labels[i]];
        to->indexes[to->slice.count++] = (uint32_t)i;
    }
    for (size_t i = 0; i < total; i++)
        rows[i] = (uint32_t)tarn_slice_row(c->slice, indexes[i]);
    /* A run of the batch is cheaper to encode than a list of its rows. */
    for (piece *p = c->pieces; !c->slice->rows && p < c->pieces + c->count; p++)
        if (p->indexes[p->count - 1] - p->first_index == p->count - 1)
            p->slice = (tarn_slice){c->slice->batch, NULL, c->slice->first + p->first_index, p->count};
    return true;
}

static tarn_status cut_slice(void *cuts, size_t index, tarn_error *err)
{
    cut *c = (cut *)cuts + index;
    if (c->slice->count == 0)
        return TARN_OK;
    if (c->spec->count == 0) {
        if (!TARN_RESERVE(c->pieces, c->capacity, 1))
            return tarn_nomem(err);
        c->pieces[c->count++].slice = *c->slice;
        return TARN_OK;
    }
    uint32_t *labels = tarn_alloc(c->slice->count, sizeof *labels);
    tarn_status rc = labels ? find_sources(c, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = tarn_allocated(label_rows(c, labels) && (c->count == 1 || deal_rows(c, labels)), err);
    tarn_free(labels);
    return rc;
}

static bool add_part(tarn_split *split, tarn_map *known, const cut *c, piece *first)
{
    tarn_value *tuple = tarn_arena_alloc(c->arena, c->spec->count, sizeof *tuple);
    if (!tuple || !TARN_RESERVE(split->parts, split->capacity, split->count + 1) ||
        !tarn_map_put(known, first->key, split->count))
        return false;
    step_tuple(c, first->first_index, tuple, true);
    split->parts[split->count] = (tarn_split_part){.key = first->key, .tuple = tuple};
    first->part = split->count++;
    return true;
}

/* Gives each piece its part, and each part room for its pieces. */
static bool make_parts(tarn_split *split, const cut *cuts, size_t count)
{
    tarn_map known = {0};
    bool ok = true;
    for (const cut *c = cuts; c < cuts + count; c++)
        for (size_t i = 0; ok && i < c->count; i++) {
            piece *p = &c->pieces[i];
            ok = tarn_map_get(&known, p->key, &p->part) || add_part(split, &known, c, p);
            if (ok)
                split->parts[p->part].slice_count++;
        }
    tarn_map_dispose(&known);
    for (size_t i = 0; ok && i < split->count; i++) {
        tarn_split_part *part = &split->parts[i];
        part->slices = tarn_arena_alloc(split->arenas, part->slice_count, sizeof *part->slices);
        part->origins = tarn_arena_alloc(split->arenas, part->slice_count, sizeof *part->origins);
        part->slice_count = 0;
        ok = part->slices && part->origins;
    }
    return ok;
}

static int largest_first(const void *left, const void *right)
{
    const tarn_split_part *a = left, *b = right;
    if (a->row_count != b->row_count)
        return a->row_count > b->row_count ? -1 : 1;
    return tarn_bytes_compare(a->key, b->key);
}

static void fill_parts(tarn_split *split, const cut *cuts, size_t count)
{
    size_t base = 0;
    for (const cut *c = cuts; c < cuts + count; base += c++->slice->count)
        for (size_t i = 0; i < c->count; i++) {
            tarn_split_part *part = &split->parts[c->pieces[i].part];
            part->origins[part->slice_count] = (tarn_split_origin){base, c->pieces[i].indexes};
            part->slices[part->slice_count++] = c->pieces[i].slice;
            part->row_count += c->pieces[i].slice.count;
        }
    if (split->count > 1)
        qsort(split->parts, split->count, sizeof *split->parts, largest_first);
}

tarn_status tarn_split_rows(const tarn_schema *schema, const tarn_partition_spec *spec,
                            const tarn_slice *slices, size_t count, tarn_split *out, tarn_error *err)
{
    *out = (tarn_split){.arenas = tarn_alloc(count, sizeof *out->arenas)};
    cut *cuts = out->arenas ? tarn_alloc(count, sizeof *cuts) : NULL;
    if (!cuts)
        return tarn_nomem(err);
    out->arena_count = count;
    for (size_t i = 0; i < count; i++)
        cuts[i] = (cut){schema, spec, &slices[i], .arena = &out->arenas[i]};

    tarn_status rc = tarn_parallel(count, cut_slice, cuts, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(make_parts(out, cuts, count), err);
    if (rc == TARN_OK)
        fill_parts(out, cuts, count);
    for (size_t i = 0; i < count; i++)
        tarn_free(cuts[i].pieces);
    tarn_free(cuts);
    return rc;
}

void tarn_split_dispose(tarn_split *split)
{
    for (size_t i = 0; i < split->arena_count; i++)
        tarn_arena_dispose(&split->arenas[i]);
    tarn_free(split->arenas);
    tarn_free(split->parts);
    *split = (tarn_split){0};
}
