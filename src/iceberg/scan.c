#include "iceberg/scan.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/runtime.h"
#include "iceberg/append.h"
#include "iceberg/equality.h"
#include "iceberg/paths.h"
#include "iceberg/projection.h"
#include "iceberg/search.h"

/* Goes through one file's rows. */
typedef struct walker {
    const tarn_data_file *file;
    const tarn_locators *located; /* If not NULL, these rows are wanted instead of the live ones. */
    uint64_t physical, logical;   /* Of the next row. */
    uint32_t *rows;
    tarn_locator *locators;
    size_t row_capacity, locator_capacity;
} walker;

/* Passes over rows that were not read. */
static void move_to(walker *self, uint64_t physical)
{
    for (uint64_t left = physical - self->physical; left > 0;) {
        uint64_t from = self->logical;
        self->logical += left;
        left = tarn_bitset_count_between(&self->file->gone, from, self->logical);
    }
    self->physical = physical;
}

static bool select_live(walker *self, const tarn_column *batch, tarn_slice *out)
{
    const tarn_data_file *file = self->file;
    size_t count = 0;
    if (!TARN_RESERVE(self->rows, self->row_capacity, batch->length) ||
        !TARN_RESERVE(self->locators, self->locator_capacity, batch->length))
        return false;
    if (!self->located && file->gone.word_count + file->deleted.word_count + file->removed.word_count == 0) {
        tarn_locator first = tarn_locator_of(file, self->logical), *locators = self->locators;
        for (size_t row = 0, length = batch->length; row < length; row++)
            locators[row] = first + row;
        *out = tarn_slice_all(batch);
        return true;
    }
    for (size_t row = 0; row < batch->length; row++, self->physical++, self->logical++) {
        while (tarn_bitset_has(&file->gone, self->logical))
            self->logical++;
        if (self->located ? !tarn_locators_reach(*self->located, tarn_locator_of(file, self->logical), 1)
                          : tarn_bitset_has(&file->deleted, self->physical) ||
                                tarn_bitset_has(&file->removed, self->logical))
            continue;
        self->rows[count] = (uint32_t)row;
        self->locators[count++] = tarn_locator_of(file, self->logical);
    }
    *out = (tarn_slice){batch, count == batch->length ? NULL : self->rows, 0, count};
    return true;
}

/* Reads on, past the row groups that hold none of the located rows. */
static tarn_status read_batch(walker *self, tarn_projection *projection, tarn_error *err)
{
    tarn_parquet_row_group group;
    while (self->located && tarn_parquet_next_row_group(projection->reader, &group)) {
        walker after = *self;
        move_to(&after, self->physical + group.row_count);
        if (tarn_locators_reach(*self->located, tarn_locator_of(self->file, self->logical),
                                after.logical - self->logical))
            break;
        tarn_parquet_skip_row_group(projection->reader);
        *self = after;
    }
    return tarn_projection_read(projection, err);
}

static tarn_status scan_file(const tarn_iceberg_table *table, tarn_storage *storage,
                             const tarn_data_file *file, const tarn_scan *scan, const tarn_sieve *sieve,
                             bool *stop, tarn_error *err)
{
    walker self = {.file = file, .located = scan->view == TARN_VIEW_LOCATED ? &scan->located : NULL};
    tarn_projection projection;
    tarn_status rc = tarn_projection_init(&projection, table, storage, &file->stored, scan->columns, err);
    if (rc == TARN_OK && sieve)
        rc = tarn_allocated(
            tarn_parquet_prune(projection.reader, sieve, scan->columns, &scan->report->parquet), err);
    /* A commit trusts the count to tell when no row of a file is left. */
    if (rc == TARN_OK && !table->read_only &&
        tarn_parquet_row_count(projection.reader) != file->stored.record_count)
        rc = tarn_fail(err, TARN_CORRUPT, "%s has %" PRId64 " rows, but its manifest says %" PRId64,
                       file->stored.path, tarn_parquet_row_count(projection.reader),
                       file->stored.record_count);
    while (rc == TARN_OK && !*stop && (rc = read_batch(&self, &projection, err)) == TARN_OK &&
           projection.batch.length > 0) {
        tarn_slice live;
        move_to(&self, tarn_parquet_position(projection.reader));
        if (!select_live(&self, &projection.batch, &live))
            rc = tarn_nomem(err);
        else if (live.count > 0)
            rc = scan->visit(scan->context, live, self.locators, stop, err);
    }
    tarn_projection_dispose(&projection);
    tarn_free(self.rows);
    tarn_free(self.locators);
    return rc;
}

tarn_status tarn_iceberg_scan_file(const tarn_iceberg_table *table, const tarn_data_file *file,
                                   const tarn_scan *scan, bool *stop, tarn_error *err)
{
    return scan_file(table, table->base.storage, file, scan, NULL, stop, err);
}

static int oldest_first(const void *left, const void *right)
{
    const tarn_data_file *a = *(const tarn_data_file *const *)left,
                         *b = *(const tarn_data_file *const *)right;
    if (a->stored.sequence != b->stored.sequence)
        return a->stored.sequence < b->stored.sequence ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

/* Adds to `out` the numbers of the committed files that may hold a match, which the inventory then has. */
static tarn_status choose_committed(tarn_iceberg_table *table, const tarn_scan *scan,
                                    const tarn_iceberg_filter *filter, tarn_bitset *out, tarn_error *err)
{
    tarn_storage *storage = table->base.storage;
    size_t known_files = table->inventory.count;
    tarn_found_files found = {0};
    int64_t started_us = tarn_stopwatch_us();
    tarn_status rc = tarn_iceberg_search(storage, &table->metadata, filter->metrics.root ? filter : NULL,
                                         &found, scan->report, err);
    scan->report->planning_us += tarn_stopwatch_us() - started_us;
    for (size_t i = 0; i < found.data_count; i++)
        tarn_scan_report_file(scan->report, found.data[i].path);
    if (rc == TARN_OK && !scan->plan_only)
        rc = tarn_inventory_take(&table->inventory, storage, &table->metadata, &found, out, err);
    tarn_found_files_dispose(&found);
    return rc == TARN_OK && table->inventory.count > known_files
               ? tarn_equality_deletes_apply(table, known_files, err)
               : rc;
}

/* With no `chosen`, all the committed files are. */
static bool is_in_view(const tarn_data_file *file, const tarn_scan *scan, const tarn_bitset *chosen)
{
    tarn_scan_view view = scan->view;
    if (view == TARN_VIEW_LOCATED)
        return tarn_locators_reach(scan->located, tarn_locator_of(file, 0),
                                   UINT64_C(1) << TARN_POSITION_BITS);
    if (view == TARN_VIEW_UNCLAIMED)
        return !file->claimed;
    return file->staged ? view == TARN_VIEW_STAGED : !chosen || tarn_bitset_has(chosen, file->number);
}

static bool reads_staged(const tarn_inventory *inventory, const tarn_scan *scan)
{
    for (size_t i = 0; i < inventory->count; i++)
        if (inventory->files[i] && inventory->files[i]->staged && is_in_view(inventory->files[i], scan, NULL))
            return true;
    return false;
}

static tarn_status scan_files(tarn_iceberg_table *table, const tarn_scan *scan, const tarn_sieve *sieve,
                              const tarn_bitset *chosen, tarn_error *err)
{
    const tarn_inventory *inventory = &table->inventory;
    const tarn_data_file **files = tarn_alloc(inventory->count, sizeof *files);
    size_t count = 0;
    if (!files)
        return tarn_nomem(err);
    for (size_t i = 0; i < inventory->count; i++) {
        tarn_data_file *file = inventory->files[i];
        if (file && is_in_view(file, scan, chosen)) {
            file->located = true;
            file->claimed |= scan->view == TARN_VIEW_UNCLAIMED;
            scan->report->files += file->staged;
            files[count++] = file;
        }
    }
    qsort(files, count, sizeof *files, oldest_first);
    tarn_status rc = TARN_OK;
    bool stop = false;
    scan->report->read_data = true;
    tarn_preload preload = {0};
    for (size_t i = 0; i < count; i++)
        tarn_iceberg_expect(&preload, &table->metadata, files[i]->stored.path, files[i]->stored.size_bytes);
    tarn_storage *storage = tarn_preload_over(&preload, table->base.storage);
    for (size_t i = 0; rc == TARN_OK && !stop && i < count; i++)
        rc = scan_file(table, storage, files[i], scan, sieve, &stop, err);
    tarn_preload_dispose(&preload);
    tarn_free(files);
    return rc;
}

tarn_status tarn_iceberg_scan(tarn_iceberg_table *table, const tarn_scan *scan, tarn_error *err)
{
    tarn_scan_report unwanted = {0};
    tarn_scan reported = *scan;
    tarn_iceberg_filter filter = {0};
    tarn_bitset chosen = {0};
    reported.report = scan->report ? scan->report : &unwanted;

    tarn_status rc = reads_staged(&table->inventory, scan) ? tarn_append_finish(table, err) : TARN_OK;
    if (rc == TARN_OK)
        rc = tarn_iceberg_filter_init(&filter, &table->metadata, scan, err);
    bool searches = !table->truncated && scan->view != TARN_VIEW_LOCATED &&
                    (filter.metrics.root || scan->report || !table->inventory.complete);
    if (rc == TARN_OK && searches)
        rc = choose_committed(table, &reported, &filter, &chosen, err);
    if (rc == TARN_OK && !scan->plan_only)
        rc = scan_files(table, &reported, &filter.rows, searches ? &chosen : NULL, err);
    tarn_iceberg_filter_dispose(&filter);
    tarn_bitset_dispose(&chosen);
    return rc;
}
