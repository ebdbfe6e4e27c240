#include "parquet/selection.h"

#include "base/runtime.h"

bool tarn_pq_selection_init(tarn_pq_selection *out, const tarn_sieve *sieve, tarn_parquet_tally *tally)
{
    *out = (tarn_pq_selection){sieve, tally, tarn_alloc(sieve->field_count, sizeof *out->tested),
                               .summaries = tarn_alloc(sieve->field_count, sizeof *out->summaries)};
    return out->tested && out->summaries;
}

void tarn_pq_selection_dispose(tarn_pq_selection *selection)
{
    for (size_t i = 0; selection->tested && i < selection->sieve->field_count; i++)
        tarn_pq_page_index_dispose(&selection->tested[i].index);
    tarn_free(selection->tested);
    tarn_free(selection->summaries);
    tarn_free(selection->runs);
    *selection = (tarn_pq_selection){0};
}

static bool was_written_by(const tarn_pq_footer *footer, const char *writer)
{
    return tarn_bytes_starts(footer->creator, tarn_bytes_of(writer));
}

static void summarize(tarn_pq_selection *self, const tarn_pq_footer *footer, size_t place,
                      const tarn_pq_stated *stated, bool only_nulls)
{
    const tarn_pq_node *leaf = self->tested[place].leaf;
    tarn_value_summary *out = &self->summaries[place];
    /* Arrow's C++ library went by this name while it sorted decimals' bytes wrongly (PARQUET-1655). */
    bool is_missorted =
        leaf->field->type.kind == TARN_DECIMAL && was_written_by(footer, "parquet-cpp version");
    out->has_lower = out->has_upper = !only_nulls && !is_missorted &&
                                      tarn_pq_decode_bounds(leaf, stated, &out->lower, &out->upper) &&
                                      tarn_value_compare(&out->lower, &out->upper) <= 0;
    out->no_nulls = stated->null_count == 0 && !only_nulls;
    out->no_values = only_nulls;
    /* The format has no count of NaNs, but tarn gives no bounds where there is one. */
    out->no_nans = out->has_lower && was_written_by(footer, TARN_PQ_CREATOR);
    tarn_value_summary_cast(out, self->sieve->fields[place].type);
}

static bool group_passes(tarn_pq_selection *self, const tarn_pq_footer *footer,
                         const tarn_pq_row_group *group)
{
    for (size_t i = 0; i < self->sieve->field_count; i++) {
        if (!self->tested[i].leaf)
            continue;
        const tarn_pq_extent *chunk = &group->chunks[self->tested[i].leaf->chunk_index];
        tarn_pq_stated stated = tarn_pq_stated_of(chunk);
        bool only_nulls = stated.null_count == chunk->entry_count;
        summarize(self, footer, i, &stated, only_nulls);
        self->summaries[i].no_nans |= only_nulls;
    }
    return tarn_sieve_passes(self->sieve, self->summaries);
}

static bool add_run(tarn_pq_selection *self, size_t first, size_t end)
{
    if (self->run_count > 0 && self->runs[self->run_count - 1].end == first) {
        self->runs[self->run_count - 1].end = end;
        return true;
    }
    if (!TARN_RESERVE(self->runs, self->run_capacity, self->run_count + 1))
        return false;
    self->runs[self->run_count++] = (tarn_pq_run){first, end};
    return true;
}

static size_t page_end(const tarn_pq_tested *tested, size_t row_count)
{
    return tested->page + 1 < tested->index.count ? (size_t)tested->index.pages[tested->page + 1].first_row
                                                  : row_count;
}

/* Summarizes the pages that start at `row`, and returns the next row at which one does. A column without an
 * index keeps the summary of its whole chunk. */
static size_t enter_pages(tarn_pq_selection *self, const tarn_pq_footer *footer, size_t row, size_t row_count)
{
    size_t end = row_count;
    for (size_t i = 0; i < self->sieve->field_count; i++) {
        tarn_pq_tested *tested = &self->tested[i];
        if (tested->index.count == 0)
            continue;
        const tarn_pq_indexed_page *page = &tested->index.pages[tested->page];
        if ((size_t)page->first_row == row) {
            /* Some writers also mark as null the pages for which they kept no statistics. */
            int64_t rows = (int64_t)(page_end(tested, row_count) - row);
            bool only_nulls = page->only_nulls && page->stated.null_count == rows;
            const tarn_pq_stated unknown = {.null_count = -1};
            summarize(self, footer, i, page->only_nulls && !only_nulls ? &unknown : &page->stated,
                      only_nulls);
            self->summaries[i].no_nans |= only_nulls;
        }
        end = TARN_MIN(end, page_end(tested, row_count));
    }
    return end;
}

/* Moves past the pages that end at `end`. */
static void leave_pages(tarn_pq_selection *self, size_t end, size_t row_count, bool kept)
{
    for (size_t i = 0; i < self->sieve->field_count; i++) {
        tarn_pq_tested *tested = &self->tested[i];
        tested->keeps_page |= kept;
        if (tested->index.count == 0 || page_end(tested, row_count) != end)
            continue;
        self->tally->pages++;
        self->tally->pages_dropped += !tested->keeps_page;
        tested->page++;
        tested->keeps_page = false;
    }
}

static tarn_status load_indexes(tarn_pq_selection *self, tarn_reader *file, const tarn_pq_row_group *group,
                                tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < self->sieve->field_count; i++) {
        tarn_pq_tested *tested = &self->tested[i];
        tested->page = 0;
        tested->keeps_page = false;
        if (tested->leaf)
            rc = tarn_pq_page_index_load(&tested->index, file, &group->chunks[tested->leaf->chunk_index],
                                         group->row_count, true, err);
    }
    return rc;
}

tarn_status tarn_pq_select(tarn_pq_selection *selection, tarn_reader *file, const tarn_pq_footer *footer,
                           const tarn_pq_row_group *group, tarn_error *err)
{
    size_t row_count = (size_t)group->row_count;
    selection->run_count = 0;
    if (!selection->sieve)
        return tarn_allocated(add_run(selection, 0, row_count), err);
    selection->tally->row_groups++;
    if (!group_passes(selection, footer, group)) {
        selection->tally->row_groups_dropped++;
        return TARN_OK;
    }
    tarn_status rc = load_indexes(selection, file, group, err);
    /* Columns break their pages at different rows, so each stretch between two breaks is judged alone. */
    for (size_t row = 0, end; rc == TARN_OK && row < row_count; row = end) {
        end = enter_pages(selection, footer, row, row_count);
        bool kept = tarn_sieve_passes(selection->sieve, selection->summaries);
        leave_pages(selection, end, row_count, kept);
        rc = tarn_allocated(!kept || add_run(selection, row, end), err);
    }
    return rc;
}
