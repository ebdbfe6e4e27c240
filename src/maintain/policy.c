/* Small files are merged in tiers: a file joins a merge only if the result is several times its size, so each
 * row is rewritten a logarithmic number of times, and a partition keeps a logarithmic number of files. Delete
 * files are merged by the same rule. Sizes are those of the live rows. */
#include "maintain/policy.h"

#include <stdlib.h>

#include "base/runtime.h"

enum {
    LEAST_FILES = 12, /* In a merge. */
    GROWTH = 5,
    BACKLOG_LEAST_FILES = 48,
    BACKLOG_DELETED_PERCENT = 50,
    /* A partition that has had no new file for this many versions is tidied more closely. */
    COLD_AGE = 60,
    COLD_LEAST_FILES = 3,
    COLD_GROWTH = 2,

    DELETED_PERCENT = 20, /* A file is rewritten for its deleted rows, or its logs, from this share on. */
    /* A delete costs a reader as much as several narrow rows do. So a file of some age goes sooner: once it
     * has a deleted row for every so many of its bytes. */
    BYTES_PER_DELETE = 500,
    BURDEN_AGE = 100,
    LEAST_DELETED_PERCENT = 5,
    LEAST_DELETED_ROWS = 10000,
    LEAST_LOG_BYTES = 1 << 20,
    MOST_LOGS = 12,
    BYTES_PER_LOG = 512 << 10, /* While commits keep coming, a larger file bears a log for each so many. */
    DRAINING_AGE = 16,         /* A file that is on course to be empty at this age is left to drain. */

    /* Delete files are merged once this fraction of their deletes is of files that are gone. */
    STALE_SHARE = 4,

    TIDY_BYTES = 128 << 20,
    JOB_BYTES = 1 << 30,
    JOB_FILES = 10000,
};

/* Some of a partition's files, all of rows or all of deletes. */
typedef struct pile {
    const tarn_file_facts **files;
    size_t count;
} pile;

typedef struct chooser {
    tarn_zeal zeal;
    double target_bytes;
    tarn_choice *out;
} chooser;

/* In floating point, since the numbers come from metadata that anyone may have written. */
static double live_share(const tarn_file_facts *file)
{
    return file->rows > 0 ? 1 - (double)file->deleted_rows / (double)file->rows : 0;
}

static double live_bytes(const tarn_file_facts *file)
{
    return (double)file->size_bytes * live_share(file) + (double)file->log_bytes;
}

/* A tiny file is mostly footer, so its bytes say little of what merging it gains. */
static double weight(const tarn_file_facts *file)
{
    return (double)file->rows * live_share(file);
}

static int lightest_first(const void *left, const void *right)
{
    const tarn_file_facts *a = *(const tarn_file_facts *const *)left,
                          *b = *(const tarn_file_facts *const *)right;
    return weight(a) != weight(b) ? (weight(a) > weight(b)) - (weight(a) < weight(b)) : (a > b) - (a < b);
}

static int as_listed(const void *left, const void *right)
{
    const tarn_file_facts *a = *(const tarn_file_facts *const *)left,
                          *b = *(const tarn_file_facts *const *)right;
    return (a > b) - (a < b);
}

static bool holds_rows(const tarn_file_facts *file)
{
    return file->kind == TARN_FILE_OF_ROWS;
}

static int by_partition_and_kind(const void *left, const void *right)
{
    const tarn_file_facts *a = *(const tarn_file_facts *const *)left,
                          *b = *(const tarn_file_facts *const *)right;
    if (a->partition != b->partition)
        return a->partition < b->partition ? -1 : 1;
    return holds_rows(a) != holds_rows(b) ? holds_rows(b) - holds_rows(a) : as_listed(left, right);
}

/* Moves the files that pass to the front, and returns them. */
static pile sift(const chooser *self, pile from, bool (*passes)(const chooser *, const tarn_file_facts *))
{
    size_t kept = 0;
    for (size_t i = 0; i < from.count; i++) {
        if (passes(self, from.files[i])) {
            TARN_SWAP(const tarn_file_facts *, from.files[kept], from.files[i]);
            kept++;
        }
    }
    return (pile){from.files, kept};
}

static pile after(pile all, size_t count)
{
    return (pile){all.files + count, all.count - count};
}

static bool is_settled(const chooser *self, const tarn_file_facts *file)
{
    return self->zeal > TARN_ZEAL_BUSY || file->age >= DRAINING_AGE || file->deleted_rows == 0 ||
           (1 - live_share(file)) * DRAINING_AGE < (double)file->age;
}

static bool is_thorough(const chooser *self)
{
    return self->zeal >= TARN_ZEAL_TIDY;
}

static bool has_many_deletes(const chooser *self, const tarn_file_facts *file)
{
    double percent = (1 - live_share(file)) * 100;
    if (is_thorough(self))
        return file->deleted_rows > 0 &&
               (percent >= LEAST_DELETED_PERCENT || file->size_bytes < TARN_SMALL_FILE_BYTES);
    if (self->zeal == TARN_ZEAL_BACKLOG)
        return file->deleted_rows >= LEAST_DELETED_ROWS && percent >= BACKLOG_DELETED_PERCENT;
    bool is_burden = file->age >= BURDEN_AGE && file->deleted_rows >= file->size_bytes / BYTES_PER_DELETE;
    return file->deleted_rows >= LEAST_DELETED_ROWS &&
           percent >= (is_burden ? LEAST_DELETED_PERCENT : DELETED_PERCENT);
}

static bool has_many_logs(const chooser *self, const tarn_file_facts *file)
{
    if (is_thorough(self))
        return file->log_files > 0;
    return file->log_files >= MOST_LOGS &&
           (self->zeal == TARN_ZEAL_IDLE || file->log_files >= file->size_bytes / BYTES_PER_LOG);
}

static bool is_dirty(const chooser *self, const tarn_file_facts *file)
{
    return has_many_deletes(self, file) || has_many_logs(self, file) ||
           (file->log_bytes >= LEAST_LOG_BYTES &&
            (double)file->log_bytes * 100 >= (double)file->size_bytes * DELETED_PERCENT);
}

static bool is_small(const chooser *self, const tarn_file_facts *file)
{
    return live_bytes(file) < self->target_bytes / 2;
}

static bool is_cold(pile files)
{
    for (size_t i = 0; i < files.count; i++)
        if (files.files[i]->age < COLD_AGE)
            return false;
    return true;
}

/* How many of the lightest files to merge. It sorts them so. */
static size_t count_tier(const chooser *self, pile small, bool cold)
{
    size_t least = cold                              ? COLD_LEAST_FILES
                   : self->zeal == TARN_ZEAL_BACKLOG ? BACKLOG_LEAST_FILES
                                                     : LEAST_FILES;
    size_t count = 0;
    double growth = cold ? COLD_GROWTH : GROWTH, total = 0, bytes = 0;
    qsort(small.files, small.count, sizeof *small.files, lightest_first);
    if (is_thorough(self))
        return small.count > 1 ? small.count : 0;
    for (size_t i = 0; i < small.count; i++) {
        total += weight(small.files[i]);
        bytes += live_bytes(small.files[i]);
        /* A file of the target size is never merged again, so that result is as good as any growth. */
        if (i + 1 >= least && (weight(small.files[i]) * growth <= total || bytes >= self->target_bytes))
            count = i + 1;
    }
    return count;
}

static bool add_group(const chooser *self, pile files)
{
    tarn_choice *out = self->out;
    tarn_file_facts *copies = tarn_arena_alloc(&out->arena, files.count, sizeof *copies);
    if (!copies || !TARN_RESERVE(out->groups, out->capacity, out->count + 1))
        return false;
    for (size_t i = 0; i < files.count; i++)
        copies[i] = *files.files[i];
    out->groups[out->count++] = (tarn_file_group){copies, files.count};
    return true;
}

/* Neighbours in time go together, which keeps the files' ranges of times and ids narrow. */
static bool pack(const chooser *self, pile files)
{
    bool ok = true;
    qsort(files.files, files.count, sizeof *files.files, as_listed);
    while (ok && files.count > 0) {
        size_t count = 1;
        for (double bytes = live_bytes(files.files[0]); count < TARN_MIN(files.count, JOB_FILES); count++)
            if ((bytes += live_bytes(files.files[count])) > self->target_bytes)
                break;
        if (count > 1 || is_dirty(self, files.files[0]))
            ok = add_group(self, (pile){files.files, count});
        files = after(files, count);
    }
    return ok;
}

static bool choose_rows(const chooser *self, pile all)
{
    bool cold = is_cold(all);
    pile settled = sift(self, all, is_settled);
    size_t count = count_tier(self, sift(self, settled, is_small), cold);
    pile dirty = sift(self, after(settled, count), is_dirty);
    return pack(self, (pile){all.files, count + dirty.count});
}

static bool is_usual(const chooser *self, const tarn_file_facts *file)
{
    return file->kind == TARN_FILE_OF_DELETES || self->zeal == TARN_ZEAL_FULL;
}

static bool is_spent(const chooser *self, const tarn_file_facts *file)
{
    (void)self;
    return file->rows == 0;
}

/* `needed` is the number of deleted rows in the files that stay. The other deletes only burden readers. */
static bool choose_deletes(const chooser *self, pile all, double needed)
{
    pile usual = sift(self, all, is_usual);
    double held = 0;
    bool has_old = false;
    for (size_t i = 0; i < usual.count; i++) {
        held += (double)usual.files[i]->rows;
        has_old |= usual.files[i]->kind == TARN_FILE_OF_OLD_DELETES;
    }
    size_t count = usual.count;
    if (is_thorough(self) ? count < 2 && !has_old && held <= needed
                          : held - needed < TARN_MAX(held / STALE_SHARE, LEAST_DELETED_ROWS))
        count = count_tier(self, usual, is_cold(usual));
    if (count == 0)
        count = sift(self, usual, is_spent).count;
    return count == 0 || add_group(self, (pile){usual.files, count});
}

static bool choose_in_partition(const chooser *self, pile rows, pile deletes)
{
    size_t first = self->out->count;
    double needed = 0;
    if (!choose_rows(self, rows))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        needed += (double)rows.files[i]->deleted_rows;
    for (const tarn_file_group *group = self->out->groups; first < self->out->count; first++)
        for (size_t i = 0; i < group[first].count; i++)
            needed -= (double)group[first].files[i].deleted_rows;
    return choose_deletes(self, deletes, needed);
}

static double group_bytes(const tarn_file_group *group)
{
    double bytes = 0;
    for (size_t i = 0; i < group->count; i++)
        bytes += (double)group->files[i].size_bytes + (double)group->files[i].log_bytes;
    return bytes;
}

static bool has_old_deletes(const tarn_file_group *group)
{
    for (size_t i = 0; i < group->count; i++)
        if (group->files[i].kind == TARN_FILE_OF_OLD_DELETES)
            return true;
    return false;
}

/* Old deletes come last, and in a job of their own: rewriting rows may leave none to convert, and converting
 * them is a change that other writers must see. */
static int smallest_files_first(const void *left, const void *right)
{
    const tarn_file_group *a = left, *b = right;
    if (has_old_deletes(a) != has_old_deletes(b))
        return has_old_deletes(a) ? 1 : -1;
    double a_mean = group_bytes(a) / (double)a->count, b_mean = group_bytes(b) / (double)b->count;
    return (a_mean > b_mean) - (a_mean < b_mean);
}

static pile take_run(pile *rest, size_t partition, bool of_rows)
{
    pile run = {rest->files, 0};
    while (run.count < rest->count && run.files[run.count]->partition == partition &&
           holds_rows(run.files[run.count]) == of_rows)
        run.count++;
    *rest = after(*rest, run.count);
    return run;
}

static bool choose(const tarn_survey *survey, tarn_zeal zeal, tarn_choice *out)
{
    const chooser self = {zeal, (double)survey->target_bytes, out};
    const tarn_file_facts **files = tarn_alloc(survey->count, sizeof *files);
    if (!files)
        return false;
    for (size_t i = 0; i < survey->count; i++)
        files[i] = &survey->files[i];
    qsort(files, survey->count, sizeof *files, by_partition_and_kind);
    bool ok = true;
    for (pile rest = {files, survey->count}; ok && rest.count > 0;) {
        size_t partition = rest.files[0]->partition;
        pile rows = take_run(&rest, partition, true);
        ok = choose_in_partition(&self, rows, take_run(&rest, partition, false));
    }
    tarn_free(files);
    if (out->count > 1)
        qsort(out->groups, out->count, sizeof *out->groups, smallest_files_first);
    return ok;
}

bool tarn_choose_groups(const tarn_survey *survey, tarn_zeal zeal, tarn_choice *out)
{
    double bytes = 0;
    bool ok = choose(survey, zeal, out);
    for (size_t i = 0; i < out->count; i++)
        bytes += group_bytes(&out->groups[i]);
    if (!ok || zeal != TARN_ZEAL_TIDY || bytes <= TIDY_BYTES)
        return ok;
    tarn_choice_dispose(out);
    return choose(survey, TARN_ZEAL_IDLE, out);
}

size_t tarn_choice_first_job(const tarn_choice *choice)
{
    size_t count = 0, files = 0;
    for (double bytes = 0; count < choice->count && bytes < JOB_BYTES && files < JOB_FILES; count++) {
        if (has_old_deletes(&choice->groups[count]) != has_old_deletes(choice->groups))
            break;
        bytes += group_bytes(&choice->groups[count]);
        files += choice->groups[count].count;
    }
    return count;
}

void tarn_choice_dispose(tarn_choice *choice)
{
    tarn_free(choice->groups);
    tarn_arena_dispose(&choice->arena);
    *choice = (tarn_choice){0};
}
