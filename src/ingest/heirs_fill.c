/* Making heirs and departures whole. An heir's donor may be an heir too, so each column is traced back to the
 * first row that has it. Such a line ends in at most one stored row. Those are read in the order of their
 * files, and what is whole is written whenever it fills its share of the memory. */
#include <stdlib.h>

#include "base/budget.h"
#include "ingest/sink.h"

enum {
    WHOLE_SHARE = 4 /* This fraction of the rows' memory. */
};

/* One row to make whole. */
typedef struct task {
    tarn_locator stored; /* That it needs. */
    tarn_whereabouts start;
    tarn_departure *departure; /* NULL for an heir. */
    bool is_done;
} task;

typedef struct filler {
    tarn_sink *sink;
    const tarn_field *root;
    size_t *batch_starts;
    tarn_whereabouts *sources; /* For each column of the row that was traced last. */
    bool *is_wanted;           /* For each column: whether some task needs it of a stored row. */
    task *tasks;               /* Those that need a stored row, by its locator. */
    size_t task_count, task_capacity;
    tarn_column whole, spare;
    tarn_buf whole_rows; /* Of size_t: which buffered row each of `whole` stands for. */
    bool stows;
} filler;

static int by_row(const void *key, const void *item)
{
    uint64_t row = *(const uint64_t *)key, other = ((const tarn_heir *)item)->row;
    return (row > other) - (row < other);
}

static const tarn_heir *find_heir(const tarn_heirs *heirs, tarn_whereabouts row)
{
    return row.kind == TARN_BUFFERED_ROW && heirs->list.size > 0
               ? bsearch(&row.number, heirs->list.data, heirs->list.size / sizeof(tarn_heir),
                         sizeof(tarn_heir), by_row)
               : NULL;
}

/* Fills `sources`, and returns the earliest row that gives a value. */
static tarn_whereabouts trace(filler *self, tarn_whereabouts at)
{
    const tarn_heirs *heirs = &self->sink->heirs;
    size_t count = self->root->child_count;
    for (size_t c = 0; c < count; c++)
        self->sources[c] = at;
    for (const tarn_heir *heir; (heir = find_heir(heirs, at)); at = heir->donor) {
        const int32_t *ids = (const int32_t *)(const void *)heirs->ids.data + heir->first_id;
        bool inherits = false;
        /* Gaps are nearly always in the columns' order, so each search goes on from the last. */
        for (size_t i = 0, c = 0; i < heir->id_count; i++) {
            for (size_t left = count; left > 0 && self->root->children[c].id != ids[i]; left--)
                c = (c + 1) % count;
            tarn_whereabouts *source = &self->sources[c];
            if (self->root->children[c].id == ids[i] && source->kind == at.kind &&
                source->number == at.number) {
                *source = heir->donor;
                inherits = true;
            }
        }
        if (!inherits)
            break;
    }
    return at;
}

static tarn_slice buffered_row(const filler *self, size_t row)
{
    size_t low = 0, high = self->sink->buffered.count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(self->batch_starts[middle] <= row ? &low : &high) = middle;
    }
    return (tarn_slice){&self->sink->buffered.items[low], NULL, row - self->batch_starts[low], 1};
}

/* The task has just been traced. `stored` is its stored row, if it needs one. */
static tarn_status complete(filler *self, task *job, tarn_slice stored, tarn_error *err)
{
    tarn_column *into = job->departure ? &self->spare : &self->whole;
    tarn_status rc = TARN_OK;
    for (size_t c = 0; rc == TARN_OK && c < into->child_count; c++) {
        tarn_whereabouts source = self->sources[c];
        tarn_slice row = source.kind == TARN_BUFFERED_ROW ? buffered_row(self, source.number)
                         : source.kind == TARN_SPARE_ROW
                             ? (tarn_slice){&self->sink->heirs.spare, NULL, source.number, 1}
                             : stored;
        int32_t id = into->children[c].id;
        row.batch = c < row.batch->child_count && row.batch->children[c].id == id
                        ? &row.batch->children[c]
                        : tarn_column_child(row.batch, id);
        rc = tarn_column_gather(&into->children[c], row, err);
    }
    if (job->departure)
        job->departure->row = (tarn_whereabouts){TARN_SPARE_ROW, into->length};
    else
        tarn_buf_append(&self->whole_rows, &(size_t){job->start.number}, sizeof(size_t));
    into->length++;
    job->is_done = true;
    return rc == TARN_OK ? tarn_buf_status(&self->whole_rows, err) : rc;
}

static bool is_full(const filler *self)
{
    return self->whole.length > 0 &&
           tarn_column_memory(&self->whole) > tarn_share_bytes(TARN_SHARE_ROWS) / WHOLE_SHARE;
}

static tarn_status write_whole(filler *self, tarn_error *err)
{
    const tarn_slice rows = tarn_slice_all(&self->whole);
    const size_t *buffered = (const void *)self->whole_rows.data;
    if (rows.count == 0)
        return TARN_OK;
    tarn_locator *locators = tarn_alloc(rows.count, sizeof *locators);
    tarn_status rc = locators ? (self->stows ? tarn_table_stow : tarn_table_write)(self->sink->table, &rows,
                                                                                   1, locators, err)
                              : tarn_nomem(err);
    for (size_t i = 0; rc == TARN_OK && i < rows.count; i++)
        tarn_upserts_written_apart(&self->sink->upserts, buffered[i], locators[i]);
    tarn_free(locators);
    self->whole_rows.size = 0;
    tarn_column_dispose(&self->whole);
    return rc == TARN_OK ? tarn_allocated(tarn_column_init(&self->whole, self->root), err) : rc;
}

/* Completes it at once if it needs no stored row. */
static tarn_status add_task(filler *self, task job, tarn_error *err)
{
    tarn_whereabouts earliest = trace(self, job.start);
    if (earliest.kind != TARN_STORED_ROW) {
        tarn_status rc = complete(self, &job, tarn_slice_all(&self->spare), err);
        return rc == TARN_OK && is_full(self) ? write_whole(self, err) : rc;
    }
    for (size_t c = 0; c < self->root->child_count; c++)
        self->is_wanted[c] |= self->sources[c].kind == TARN_STORED_ROW;
    if (!TARN_RESERVE(self->tasks, self->task_capacity, self->task_count + 1))
        return tarn_nomem(err);
    job.stored = earliest.number;
    self->tasks[self->task_count++] = job;
    return TARN_OK;
}

static tarn_status add_tasks(filler *self, tarn_error *err)
{
    const tarn_heirs *heirs = &self->sink->heirs;
    const tarn_heir *list = (const void *)heirs->list.data;
    tarn_departure *departures = (void *)heirs->departures.data;
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < heirs->list.size / sizeof *list; i++)
        if (self->sink->upserts.buffered[list[i].row])
            rc = add_task(self, (task){.start = {TARN_BUFFERED_ROW, list[i].row}}, err);
    for (size_t i = 0; rc == TARN_OK && i < heirs->departures.size / sizeof *departures; i++)
        if (departures[i].row.kind != TARN_NO_ROW)
            rc = add_task(self, (task){.start = departures[i].row, .departure = &departures[i]}, err);
    return rc;
}

static int by_locator(const void *left, const void *right)
{
    tarn_locator a = ((const task *)left)->stored, b = ((const task *)right)->stored;
    return (a > b) - (a < b);
}

static tarn_status take_stored(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                               tarn_error *err)
{
    filler *self = context;
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < rows.count; i++) {
        task *job =
            bsearch(&(task){.stored = locators[i]}, self->tasks, self->task_count, sizeof *job, by_locator);
        while (job && job > self->tasks && job[-1].stored == locators[i])
            job--;
        for (; rc == TARN_OK && job && job < self->tasks + self->task_count && job->stored == locators[i];
             job++) {
            trace(self, job->start);
            rc = complete(self, job, (tarn_slice){rows.batch, NULL, tarn_slice_row(&rows, i), 1}, err);
        }
    }
    *stop = is_full(self);
    return rc;
}

/* Completes as many tasks as the memory allows, and drops them. */
static tarn_status read_some(filler *self, const tarn_field *columns, tarn_locator *locators, tarn_error *err)
{
    size_t count = self->task_count, left = 0;
    for (size_t i = 0; i < count; i++)
        locators[i] = self->tasks[i].stored;
    const tarn_scan scan = {TARN_VIEW_LOCATED, columns, take_stored, self, .located = {locators, count}};
    tarn_status rc = tarn_table_scan(self->sink->table, &scan, err);
    for (size_t i = 0; i < count; i++)
        if (!self->tasks[i].is_done)
            self->tasks[left++] = self->tasks[i];
    self->task_count = left;
    if (rc == TARN_OK && left == count)
        return tarn_fail(err, TARN_CORRUPT, "the files lack %zu rows that the key index has", left);
    return rc == TARN_OK && is_full(self) ? write_whole(self, err) : rc;
}

static tarn_status read_stored(filler *self, tarn_error *err)
{
    tarn_field columns = TARN_EMPTY_SCHEMA.root; /* Its children are borrowed. */
    tarn_locator *locators = tarn_alloc(self->task_count, sizeof *locators);

    columns.children = tarn_alloc(self->root->child_count, sizeof *columns.children);
    for (size_t c = 0; columns.children && c < self->root->child_count; c++)
        if (self->is_wanted[c])
            columns.children[columns.child_count++] = self->root->children[c];
    tarn_status rc = tarn_allocated(columns.children && locators, err);
    qsort(self->tasks, self->task_count, sizeof *self->tasks, by_locator);
    while (rc == TARN_OK && self->task_count > 0)
        rc = read_some(self, &columns, locators, err);
    tarn_free(columns.children);
    tarn_free(locators);
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, "read the values that updates left out");
}

static tarn_status fill(tarn_sink *sink, bool stows, tarn_error *err)
{
    const tarn_field *root = &sink->table->schema.root;
    filler self = {sink,
                   root,
                   tarn_alloc(sink->buffered.count, sizeof *self.batch_starts),
                   tarn_alloc(root->child_count, sizeof *self.sources),
                   tarn_alloc(root->child_count, sizeof *self.is_wanted),
                   .stows = stows};
    tarn_status rc =
        tarn_allocated(self.batch_starts && self.sources && self.is_wanted &&
                           tarn_column_init(&self.whole, root) && tarn_column_init(&self.spare, root),
                       err);
    for (size_t i = 1; rc == TARN_OK && i < sink->buffered.count; i++)
        self.batch_starts[i] = self.batch_starts[i - 1] + sink->buffered.items[i - 1].length;
    if (rc == TARN_OK)
        rc = add_tasks(&self, err);
    if (rc == TARN_OK && self.task_count > 0)
        rc = read_stored(&self, err);
    if (rc == TARN_OK)
        rc = write_whole(&self, err);
    TARN_SWAP(tarn_column, sink->heirs.spare, self.spare);
    tarn_column_dispose(&self.spare);
    tarn_column_dispose(&self.whole);
    tarn_buf_dispose(&self.whole_rows);
    tarn_free(self.tasks);
    tarn_free(self.is_wanted);
    tarn_free(self.sources);
    tarn_free(self.batch_starts);
    return rc;
}

tarn_status tarn_heirs_settle(tarn_sink *sink, bool stows, tarn_error *err)
{
    tarn_heirs *heirs = &sink->heirs;
    tarn_status rc = tarn_departures_load(sink, err);
    tarn_departures_age(sink);
    if (rc == TARN_OK && tarn_heirs_are_waiting(heirs))
        rc = fill(sink, stows, err);
    else
        tarn_column_dispose(&heirs->spare);
    tarn_buf_dispose(&heirs->list);
    tarn_buf_dispose(&heirs->ids);
    return rc;
}
