#include "hudi/vacancies.h"

#include "base/budget.h"
#include "hudi/changes.h"
#include "hudi/description.h"
#include "hudi/schema.h"

enum {
    VACANCY_BYTES = 160,   /* With a short key, and its place in the maps that routing and checking make. */
    LEAST_PARTS = 256,     /* A table may always have this fraction of the room, whatever others hold. */
    LOG_BYTES_PER_KEY = 8, /* At least. */
};

static _Atomic size_t held_count; /* Of all tables. */

void tarn_hudi_vacancies_dispose(tarn_hudi_vacancies *vacancies)
{
    held_count -= vacancies->count;
    tarn_free(vacancies->items);
    tarn_arena_dispose(&vacancies->arena);
    *vacancies = (tarn_hudi_vacancies){0};
}

static bool add(tarn_hudi_vacancies *vacancies, tarn_bytes key, tarn_bytes rank, bool is_logged)
{
    uint8_t *both = tarn_arena_alloc(&vacancies->arena, key.size + rank.size, 1);
    if (!both || !TARN_RESERVE(vacancies->items, vacancies->capacity, vacancies->count + 1))
        return false;
    if (key.size > 0)
        memcpy(both, key.data, key.size);
    if (rank.size > 0)
        memcpy(both + key.size, rank.data, rank.size);
    held_count++;
    vacancies->items[vacancies->count++] =
        (tarn_hudi_vacancy){{both, key.size}, {both + key.size, rank.size}, is_logged, false};
    return true;
}

bool tarn_hudi_vacancies_logged(tarn_hudi_vacancies *vacancies)
{
    tarn_hudi_vacancies left = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < vacancies->count; i++)
        ok = vacancies->items[i].is_filled ||
             add(&left, vacancies->items[i].key, vacancies->items[i].rank, true);
    tarn_hudi_vacancies_dispose(vacancies);
    *vacancies = left;
    return ok;
}

tarn_status tarn_hudi_key_reader_init(tarn_hudi_key_reader *out, const tarn_hudi_writer *writer,
                                      tarn_error *err)
{
    const tarn_field *stored = &writer->stored;
    const char *ordering = tarn_hudi_ordering_fields(&writer->properties);
    *out = (tarn_hudi_key_reader){.columns = TARN_EMPTY_SCHEMA.root};
    /* Spark names a column "ts" by default, whether or not there is one. */
    if (!strchr(ordering, ',') && !tarn_field_resolve(stored, tarn_bytes_of(ordering)))
        ordering = "";
    tarn_status rc = tarn_hudi_columns_init(&out->ordering, TARN_HUDI_PRECOMBINE, ordering, stored, err);
    if (rc != TARN_OK)
        return rc;
    tarn_field *columns = out->columns.children = tarn_alloc(1 + stored->child_count, sizeof *columns);
    if (!columns)
        return tarn_nomem(err);
    columns[out->columns.child_count++] = tarn_hudi_meta_fields.children[TARN_HUDI_RECORD_KEY];
    for (size_t c = 0; c < stored->child_count; c++) {
        const tarn_field *column = &stored->children[c];
        bool orders = false;
        for (size_t i = 0; i < out->ordering.names.count; i++)
            orders |= column->id == out->ordering.ids[i] || tarn_field_find(column, out->ordering.ids[i]);
        if (orders)
            columns[out->columns.child_count++] = *column;
    }
    return TARN_OK;
}

void tarn_hudi_key_reader_dispose(tarn_hudi_key_reader *reader)
{
    tarn_free(reader->columns.children);
    tarn_hudi_columns_dispose(&reader->ordering);
}

typedef struct key_scan {
    const tarn_hudi_key_reader *reader;
    tarn_hudi_key_fn visit;
    void *context;
    tarn_buf rank;
} key_scan;

static tarn_bytes rank_row(key_scan *self, const tarn_column *batch, size_t row)
{
    const tarn_hudi_columns *ordering = &self->reader->ordering;
    self->rank.size = 0;
    for (size_t i = 0; i < ordering->names.count; i++) {
        tarn_value value = tarn_column_value(tarn_column_find(batch, ordering->ids[i]), row);
        if (value.null)
            return (tarn_bytes){0};
        tarn_value_encode(&value, &self->rank);
    }
    return tarn_buf_bytes(&self->rank);
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is a tarn_rows_fn.
static tarn_status visit_keys(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                              tarn_error *err)
{
    key_scan *self = context;
    tarn_status rc = TARN_OK;
    (void)locators, (void)stop;
    for (size_t i = 0; rc == TARN_OK && i < rows.count; i++) {
        size_t row = tarn_slice_row(&rows, i);
        tarn_value key = tarn_column_value(&rows.batch->children[0], row);
        rc = key.null ? tarn_fail(err, TARN_CORRUPT, "a row has no _hoodie_record_key")
                      : self->visit(self->context, key.bytes, rank_row(self, rows.batch, row), err);
    }
    return rc == TARN_OK ? tarn_buf_status(&self->rank, err) : rc;
}

static tarn_status scan_keys(key_scan self, const tarn_hudi_writer *writer, const tarn_hudi_live_group *group,
                             bool of_unnoted, tarn_error *err)
{
    const tarn_hudi_group_scan scan = {&self.reader->columns, visit_keys, &self, of_unnoted, .copy = NULL};
    tarn_status rc = tarn_hudi_scan_group(writer, group, &scan, &(bool){false}, err);
    tarn_buf_dispose(&self.rank);
    return rc;
}

tarn_status tarn_hudi_read_keys(const tarn_hudi_key_reader *reader, const tarn_hudi_writer *writer,
                                const tarn_hudi_live_group *group, tarn_hudi_key_fn visit, void *context,
                                tarn_error *err)
{
    return scan_keys((key_scan){reader, visit, context, {0}}, writer, group, false, err);
}

static tarn_status add_removed(void *vacancies, tarn_bytes key, tarn_bytes rank, tarn_error *err)
{
    return tarn_allocated(add(vacancies, key, rank, false), err);
}

/* The keys that the logs which the group was found with have deleted. */
static tarn_status note_logs(const tarn_hudi_writer *writer, tarn_hudi_live_group *group, tarn_error *err)
{
    const tarn_field nothing = TARN_EMPTY_SCHEMA.root;
    tarn_hudi_reading reading = tarn_hudi_found_reading(writer, &nothing);
    tarn_hudi_changes changes = {0};
    tarn_status rc = tarn_hudi_reading_prepare(&reading, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_changes_load(&changes, &reading, group->found, err);
    for (size_t i = 0; rc == TARN_OK && i < changes.count; i++)
        if (changes.items[i].is_delete && !changes.items[i].superseded)
            rc = tarn_allocated(add(&group->vacancies, changes.items[i].deleted_key, (tarn_bytes){0}, true),
                                err);
    tarn_hudi_changes_dispose(&changes);
    tarn_hudi_reading_dispose(&reading);
    return rc == TARN_NOT_FOUND ? err->status = TARN_CONFLICT : rc;
}

typedef struct noting {
    tarn_hudi_writer *writer;
    tarn_hudi_key_reader reader;
} noting;

static tarn_status note_group(void *context, size_t index, tarn_error *err)
{
    const noting *self = context;
    tarn_hudi_live_group *group = self->writer->groups[index];
    tarn_status rc = group->has_unnoted_logs ? note_logs(self->writer, group, err) : TARN_OK;
    group->has_unnoted_logs = false;
    if (rc != TARN_OK || !group->has_unnoted)
        return rc;
    rc = scan_keys((key_scan){&self->reader, add_removed, &group->vacancies, {0}}, self->writer, group, true,
                   err);
    for (tarn_hudi_segment *segment = group->segments; segment; segment = segment->next)
        tarn_bitset_dispose(&segment->unnoted);
    group->has_unnoted = false;
    return rc;
}

/* The footer with its bloom filter, and the keys of the logs that must be merged. */
static size_t memory_to_read(const tarn_hudi_live_group *group)
{
    return tarn_hudi_footer_memory(tarn_hudi_group_rows(group)) +
           (group->found ? (size_t)group->log_bytes / LOG_BYTES_PER_KEY * VACANCY_BYTES : 0);
}

/* To write groups again takes no memory for each key. Only those with removals are sure to be: a compaction
 * that lands leaves the others their logs. */
static void forgo_logs(tarn_hudi_writer *writer)
{
    writer->must_rewrite = true;
    for (size_t i = 0; i < writer->group_count; i++)
        if (writer->groups[i]->has_removals)
            tarn_hudi_vacancies_dispose(&writer->groups[i]->vacancies);
}

tarn_status tarn_hudi_note_vacancies(tarn_hudi_writer *writer, tarn_error *err)
{
    noting self = {.writer = writer};
    size_t coming = 0, own = 0, bytes_each = 0, room = tarn_share_bytes(TARN_SHARE_UPKEEP) / VACANCY_BYTES;
    for (size_t i = 0; i < writer->group_count; i++) {
        const tarn_hudi_live_group *group = writer->groups[i];
        for (const tarn_hudi_segment *segment = group->segments; group->has_unnoted && segment;
             segment = segment->next)
            coming += tarn_bitset_count(&segment->unnoted);
        own += group->vacancies.count;
        if (group->has_unnoted || group->has_unnoted_logs)
            bytes_each = TARN_MAX(bytes_each, memory_to_read(group));
    }
    if (coming > 0 && held_count + coming > room && own + coming > room / LEAST_PARTS) {
        forgo_logs(writer);
        return TARN_OK;
    }
    tarn_status rc = tarn_hudi_key_reader_init(&self.reader, writer, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_parallel(writer, writer->group_count, bytes_each, note_group, &self, err);
    tarn_hudi_key_reader_dispose(&self.reader);
    return rc;
}
