/* Within a partition each row gets a label: its bucket, or else one more than the index of the group that has
 * a vacancy for its key. Spark's indexes look for keys only in base files, so it would double a row that was
 * anywhere but in that group. */
#include "hudi/route.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/runtime.h"
#include "hudi/delta.h"
#include "hudi/derived.h"
#include "hudi/groups.h"
#include "hudi/schema.h"
#include "hudi/vacancies.h"

typedef struct router {
    const tarn_hudi_writer *writer;
    tarn_hudi_routing *routing;
    tarn_hudi_live_group **homes; /* The groups that rows may belong to, by partition. */
    size_t home_count;
} router;

/* The work on one partition value. */
typedef struct sorter {
    const tarn_hudi_keying *keying;
    const tarn_split_part *part;
    tarn_hudi_fork *fork;
    const char *partition;
    tarn_hudi_live_group **homes; /* By label. */
    size_t label_count;
    tarn_map vacancies; /* From a key to its label. */
    uint32_t *labels;   /* For each row. */
} sorter;

bool tarn_hudi_place_tuple(const tarn_hudi_writer *writer, const tarn_value *tuple, tarn_strings *derived,
                           tarn_buf *path)
{
    const tarn_partition_spec *spec = &writer->base.spec;
    tarn_value *values = tarn_alloc(spec->count, sizeof *values);
    bool ok = values && tarn_hudi_derive_values(spec, tuple, derived);
    for (size_t i = 0, next = 0; ok && i < spec->count; i++)
        values[i] = spec->fields[i].transform.kind == TARN_IDENTITY
                        ? tuple[i]
                        : tarn_value_bytes(TARN_STRING, tarn_bytes_of(derived->items[next++]));
    if (ok)
        tarn_hudi_partition_path(&writer->keying, values, path);
    tarn_free(values);
    return ok && !path->failed;
}

static int by_partition(const void *left, const void *right)
{
    return strcmp((*(tarn_hudi_live_group *const *)left)->partition,
                  (*(tarn_hudi_live_group *const *)right)->partition);
}

static bool list_homes(router *self)
{
    const tarn_hudi_writer *writer = self->writer;
    if (!(self->homes = tarn_alloc(writer->group_count, sizeof(tarn_hudi_live_group *))))
        return false;
    for (size_t i = 0; i < writer->group_count; i++)
        if (!tarn_hudi_group_is_new(writer->groups[i]) &&
            (writer->keying.bucket_count > 0 || writer->groups[i]->vacancies.count > 0))
            self->homes[self->home_count++] = writer->groups[i];
    qsort(self->homes, self->home_count, sizeof(tarn_hudi_live_group *), by_partition);
    return true;
}

static bool find_homes(sorter *self, const router *all)
{
    size_t first = 0;
    for (size_t high = all->home_count; first < high;) {
        size_t middle = first + (high - first) / 2;
        if (strcmp(all->homes[middle]->partition, self->partition) < 0)
            first = middle + 1;
        else
            high = middle;
    }
    size_t end = first;
    while (end < all->home_count && strcmp(all->homes[end]->partition, self->partition) == 0)
        end++;
    if (!(self->homes = tarn_alloc(self->label_count + end - first, sizeof(tarn_hudi_live_group *))))
        return false;
    for (size_t g = first; g < end; g++) {
        tarn_hudi_live_group *group = all->homes[g];
        if (self->keying->bucket_count > 0) {
            self->homes[group->bucket] = group;
        } else {
            for (size_t i = 0; i < group->vacancies.count; i++)
                if (!tarn_map_put(&self->vacancies, group->vacancies.items[i].key, self->label_count))
                    return false;
            self->homes[self->label_count++] = group;
        }
    }
    return true;
}

static bool label_by_key(const sorter *self, tarn_slice rows, tarn_column *keys, uint32_t *labels)
{
    tarn_column_truncate(keys, 0);
    if (!tarn_hudi_add_keys(self->keying, rows, keys))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        size_t label = 0;
        tarn_map_get(&self->vacancies, tarn_column_value(keys, i).bytes, &label);
        labels[i] = (uint32_t)label;
    }
    return true;
}

static bool label_rows(sorter *self)
{
    const tarn_split_part *part = self->part;
    tarn_column keys;
    bool ok = tarn_column_init(&keys, &tarn_hudi_meta_fields.children[TARN_HUDI_RECORD_KEY]) &&
              (self->labels = tarn_alloc(part->row_count, sizeof *self->labels));
    for (size_t s = 0, done = 0; ok && s < part->slice_count; done += part->slices[s++].count)
        ok = self->keying->bucket_count > 0
                 ? tarn_hudi_find_buckets(self->keying, part->slices[s], self->labels + done)
                 : label_by_key(self, part->slices[s], &keys, self->labels + done);
    tarn_column_dispose(&keys);
    return ok;
}

static tarn_hudi_route *add_route(const sorter *self, size_t label, tarn_split_part rows)
{
    tarn_hudi_fork *fork = self->fork;
    fork->routes[fork->count] = (tarn_hudi_route){
        self->partition, &fork->derived,
        self->keying->bucket_count > 0 ? (int32_t)label : TARN_HUDI_NO_BUCKET, self->homes[label], rows};
    return &fork->routes[fork->count++];
}

/* Of one label, while its rows are dealt. */
typedef struct pile {
    size_t row_count, slice_count;
    size_t last_slice; /* One more than the index of the last that had a row for it. */
    tarn_split_part *rows;
    uint32_t *batch_rows, *indexes; /* Where its next row goes. */
} pile;

static bool make_room(const sorter *self, pile *piles)
{
    tarn_arena *arena = &self->fork->arena;
    const uint32_t *label = self->labels;
    for (size_t s = 0; s < self->part->slice_count; s++)
        for (size_t i = 0; i < self->part->slices[s].count; i++, label++) {
            piles[*label].row_count++;
            piles[*label].slice_count += piles[*label].last_slice != s + 1;
            piles[*label].last_slice = s + 1;
        }
    for (pile *at = piles; at < piles + self->label_count; at++) {
        if (at->row_count == 0)
            continue;
        at->rows =
            &add_route(self, (size_t)(at - piles), (tarn_split_part){.row_count = at->row_count})->rows;
        at->last_slice = 0;
        if (!(at->rows->slices = tarn_arena_alloc(arena, at->slice_count, sizeof *at->rows->slices)) ||
            !(at->rows->origins = tarn_arena_alloc(arena, at->slice_count, sizeof *at->rows->origins)) ||
            !(at->batch_rows = tarn_arena_alloc(arena, 2 * at->row_count, sizeof *at->batch_rows)))
            return false;
        at->indexes = at->batch_rows + at->row_count;
    }
    return true;
}

static bool deal_rows(const sorter *self)
{
    const tarn_split_part *part = self->part;
    const uint32_t *label = self->labels;
    pile *piles = tarn_alloc(self->label_count, sizeof *piles);
    bool ok = piles && make_room(self, piles);
    for (size_t s = 0; ok && s < part->slice_count; s++)
        for (size_t i = 0; i < part->slices[s].count; i++) {
            pile *to = &piles[*label++];
            tarn_split_part *rows = to->rows;
            TARN_ASSERT(rows);
            if (to->last_slice != s + 1) {
                to->last_slice = s + 1;
                rows->origins[rows->slice_count] = (tarn_split_origin){part->origins[s].base, to->indexes};
                rows->slices[rows->slice_count++] = (tarn_slice){part->slices[s].batch, to->batch_rows, 0, 0};
            }
            rows->slices[rows->slice_count - 1].count++;
            *to->batch_rows++ = (uint32_t)tarn_slice_row(&part->slices[s], i);
            *to->indexes++ = (uint32_t)(tarn_split_ordinal(&part->origins[s], i) - part->origins[s].base);
        }
    tarn_free(piles);
    return ok;
}

static tarn_status route_part(void *context, size_t index, tarn_error *err)
{
    const router *all = context;
    const tarn_hudi_writer *writer = all->writer;
    size_t buckets = writer->keying.bucket_count;
    sorter self = {&writer->keying, &all->routing->split.parts[index], &all->routing->forks[index],
                   .label_count = TARN_MAX(buckets, 1)};
    tarn_arena *arena = &self.fork->arena;
    tarn_buf path = {0};

    bool ok = tarn_hudi_place_tuple(writer, self.part->tuple, &self.fork->derived, &path) &&
              (self.partition = tarn_arena_copy(arena, tarn_buf_bytes(&path))) && find_homes(&self, all) &&
              (self.fork->routes = tarn_arena_alloc(arena, TARN_MIN(self.label_count, self.part->row_count),
                                                    sizeof *self.fork->routes));
    if (ok && self.label_count == 1)
        add_route(&self, 0, *self.part);
    else if (ok)
        ok = label_rows(&self) && deal_rows(&self);
    tarn_buf_dispose(&path);
    tarn_map_dispose(&self.vacancies);
    tarn_free(self.labels);
    tarn_free(self.homes);
    return tarn_allocated(ok, err);
}

tarn_status tarn_hudi_route_rows(tarn_hudi_writer *writer, const tarn_slice *slices, size_t count,
                                 tarn_hudi_routing *out, tarn_error *err)
{
    router self = {writer, out, .home_count = 0};
    bool finds_homes = tarn_hudi_may_log(writer) && writer->keying.key.names.count > 0;
    *out = (tarn_hudi_routing){0};
    tarn_status rc = finds_homes ? tarn_hudi_groups_load(writer, err) : TARN_OK;
    if (rc == TARN_OK && finds_homes && writer->keying.bucket_count == 0)
        rc = tarn_hudi_note_vacancies(writer, err);
    if (rc == TARN_OK && finds_homes && tarn_hudi_may_log(writer))
        rc = tarn_allocated(list_homes(&self), err);
    if (rc == TARN_OK)
        rc = tarn_split_rows(&writer->base.schema, &writer->base.spec, slices, count, &out->split, err);
    if (rc == TARN_OK)
        rc = tarn_allocated((out->forks = tarn_alloc(out->split.count, sizeof *out->forks)) != NULL, err);
    if (rc == TARN_OK)
        rc = tarn_parallel(out->split.count, route_part, &self, err);
    tarn_free(self.homes);
    return rc;
}

void tarn_hudi_routing_dispose(tarn_hudi_routing *routing)
{
    for (size_t i = 0; routing->forks && i < routing->split.count; i++) {
        tarn_strings_dispose(&routing->forks[i].derived);
        tarn_arena_dispose(&routing->forks[i].arena);
    }
    tarn_free(routing->forks);
    tarn_split_dispose(&routing->split);
    *routing = (tarn_hudi_routing){0};
}
