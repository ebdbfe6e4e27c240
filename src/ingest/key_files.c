#include "ingest/key_files.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/runtime.h"
#include "storage/local_path.h"

/* Change it with the form of a run, of the manifest, of an encoded key or of any format's saved claims. */
#define VERSION "tarn keys 1"

enum {
    MERGE_WIDTH = 4,
    MOST_RUNS = 16,
};

static size_t summary_bytes(const tarn_key_files *files)
{
    size_t total = 0;
    for (size_t i = 0; i < files->count; i++)
        total += tarn_key_run_memory(&files->runs[i]);
    return total;
}

static uint64_t entries_from(const tarn_key_files *files, size_t first)
{
    uint64_t total = 0;
    for (size_t i = first; i < files->count; i++)
        total += files->runs[i].stored.count;
    return total;
}

/* Summaries get half the memory, which the tables share by their numbers of entries. */
static size_t fair_bytes(const tarn_key_files *files, uint64_t more_entries)
{
    const tarn_key_store *store = files->store;
    return (size_t)((tarn_uint128)(store->share / 2) * (entries_from(files, 0) + more_entries) /
                    (store->run_entries + more_entries + 1));
}

/* What the others leave. If they have too much, they give it up only when they rest. */
static size_t allowed_bytes(const tarn_key_files *files, uint64_t more_entries)
{
    size_t most = files->store->share / 2, others = files->store->summary_bytes - summary_bytes(files);
    return TARN_MAX(most - TARN_MIN(others, most), fair_bytes(files, more_entries) / 2);
}

/* The largest first: each run costs a read for the same share of absent keys, whatever its size. */
static void fold_to(tarn_key_files *files, size_t most_bytes)
{
    while (summary_bytes(files) > most_bytes) {
        tarn_key_run *largest = files->runs;
        for (size_t i = 1; i < files->count; i++)
            if (tarn_key_run_memory(&files->runs[i]) > tarn_key_run_memory(largest))
                largest = &files->runs[i];
        if (!tarn_key_run_fold(largest))
            return;
    }
}

void tarn_key_files_rest(tarn_key_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        tarn_key_run_close(&files->runs[i]);
    size_t fair = files->count > 0 ? fair_bytes(files, 0) : 0;
    if (files->count > 0 && files->store->summary_bytes > files->store->share / 2)
        fold_to(files, fair);
}

static void push(tarn_key_files *files, const tarn_key_run *run)
{
    files->runs[files->count++] = *run;
    files->store->run_entries += run->stored.count;
}

/* A run that the manifest names stays on the disk, for the process that follows a crash. */
static void drop_from(tarn_key_files *files, size_t first)
{
    while (files->count > first) {
        tarn_key_run *run = &files->runs[--files->count];
        files->store->run_entries -= run->stored.count;
        tarn_key_run_unload(run);
        if (!run->is_listed)
            tarn_key_run_remove(run);
    }
}

void tarn_key_files_clear(tarn_key_files *files)
{
    drop_from(files, 0);
    tarn_key_folder_close(files->store, &files->folder, true);
    files->is_damaged = false;
}

void tarn_key_files_dispose(tarn_key_files *files)
{
    drop_from(files, 0);
    tarn_key_folder_close(files->store, &files->folder, false);
    tarn_buf_dispose(&files->heading);
    tarn_free(files->runs);
    *files = (tarn_key_files){0};
}

static tarn_status make_folder(tarn_key_files *files, tarn_error *err)
{
    return tarn_key_folder_make(files->store, files->table->state_folder, &files->folder, err);
}

tarn_status tarn_key_files_begin(tarn_key_files *files, uint64_t count, tarn_key_run_writer *writer,
                                 tarn_error *err)
{
    size_t allowed = allowed_bytes(files, count),
           free_bytes = allowed - TARN_MIN(summary_bytes(files), allowed);
    tarn_status rc = TARN_RESERVE(files->runs, files->capacity, files->count + 1) ? make_folder(files, err)
                                                                                  : tarn_nomem(err);
    return rc == TARN_OK ? tarn_key_run_begin(writer, files->store, &files->folder, count,
                                              TARN_MAX(free_bytes, allowed / 8), err)
                         : rc;
}

/* The new run takes the place of those from `first` on. */
static tarn_status finish(tarn_key_files *files, size_t first, tarn_key_run_writer *writer, tarn_error *err)
{
    tarn_key_run run;
    tarn_status rc = tarn_key_run_finish(writer, &run, err);
    if (rc != TARN_OK)
        return rc;
    drop_from(files, first);
    push(files, &run);
    if (run.stored.count == 0)
        drop_from(files, first);
    fold_to(files, allowed_bytes(files, 0));
    return TARN_OK;
}

tarn_status tarn_key_files_add(tarn_key_files *files, tarn_key_run_writer *writer, tarn_error *err)
{
    return finish(files, files->count, writer, err);
}

/* Each takes what is left, and the larger ones then make room. */
static tarn_status load_from(tarn_key_files *files, size_t first, tarn_error *err)
{
    size_t allowed = allowed_bytes(files, 0);
    tarn_status rc = TARN_OK;
    for (size_t i = first; rc == TARN_OK && i < files->count; i++) {
        size_t left = allowed - TARN_MIN(summary_bytes(files), allowed);
        rc = tarn_key_run_load(&files->runs[i], TARN_MAX(left, allowed / 8), err);
        fold_to(files, allowed);
    }
    return rc;
}

static tarn_status copy_entries(const tarn_key_files *files, tarn_key_run_reader *readers, size_t count,
                                int64_t forget_before_ms, tarn_key_run_writer *writer, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < count; i++)
        rc = tarn_key_run_next(&readers[i], err);
    while (rc == TARN_OK) {
        uint64_t least = UINT64_MAX; /* A hash, and below it the reader's index. */
        for (size_t i = 0; i < count; i++)
            least = TARN_MIN(least,
                             readers[i].has_ended ? UINT64_MAX : (uint64_t)readers[i].entry.hash << 32 | i);
        if (least == UINT64_MAX)
            break;
        tarn_key_run_reader *next = &readers[(uint32_t)least];
        const tarn_key_entry *entry = &next->entry;
        if (entry->is_grave ? !next->run->has_void_graves && (int64_t)entry->number >= forget_before_ms
                            : tarn_table_is_live(files->table, entry->number))
            rc = tarn_key_run_add(writer, entry, err);
        if (rc == TARN_OK)
            rc = tarn_key_run_next(next, err);
    }
    return rc;
}

static tarn_status merge_from(tarn_key_files *files, size_t first, int64_t forget_before_ms, tarn_error *err)
{
    size_t count = files->count - first;
    tarn_key_run_writer writer = {0};
    tarn_key_run_reader *readers = tarn_alloc(count, sizeof *readers);
    if (!readers)
        return tarn_nomem(err);
    for (size_t i = first; i < files->count; i++)
        tarn_key_run_unload(&files->runs[i]);
    tarn_status rc = tarn_key_files_begin(files, entries_from(files, first), &writer, err);
    for (size_t i = 0; i < count; i++)
        readers[i].run = &files->runs[first + i];
    if (rc == TARN_OK)
        rc = copy_entries(files, readers, count, forget_before_ms, &writer, err);
    if (rc == TARN_OK)
        rc = finish(files, first, &writer, err);
    tarn_key_run_writer_dispose(&writer);
    for (size_t i = 0; i < count; i++)
        tarn_buf_dispose(&readers[i].data);
    tarn_free(readers);
    return rc == TARN_IO ? load_from(files, first, err) : rc;
}

tarn_status tarn_key_files_merge(tarn_key_files *files, int64_t forget_before_ms, tarn_error *err)
{
    size_t first = 0;
    /* With a tenth to spare, since runs of one tier differ a little. */
    while (first + 1 < files->count &&
           files->runs[first].stored.count * (MERGE_WIDTH - 1) * 9 > entries_from(files, first + 1) * 10)
        first++;
    if (files->count > MOST_RUNS)
        first = TARN_MIN(first, files->count - MERGE_WIDTH);
    if (files->dead_count > entries_from(files, 0) / 3)
        first = 0;
    if (first == 0)
        files->dead_count = 0;
    tarn_status rc = first + 1 < files->count ? merge_from(files, first, forget_before_ms, err) : TARN_OK;
    files->is_damaged |= rc == TARN_CORRUPT;
    return rc;
}

/* The manifest is the heading, the runs' headers after their number, the table's claims, and a checksum. */

static char *path_of(const tarn_key_files *files, const char *name)
{
    return tarn_sprintf("%s/%s", files->folder.path, name);
}

static bool read_manifest(const tarn_key_files *files, tarn_buf *out)
{
    char *path = path_of(files, TARN_KEY_MANIFEST);
    FILE *file = path ? fopen(path, "re") : NULL;
    struct stat about;
    uint64_t sum = 0;
    bool ok = file && fstat(fileno(file), &about) == 0 && (size_t)about.st_size >= sizeof sum &&
              tarn_buf_extend(out, (size_t)about.st_size) && fread(out->data, out->size, 1, file) == 1;
    if (ok) {
        out->size -= sizeof sum;
        memcpy(&sum, out->data + out->size, sizeof sum);
    }
    if (file)
        fclose(file);
    tarn_free(path);
    return ok && sum == tarn_hash(tarn_buf_bytes(out));
}

/* Leaves `in` at the claims. */
static bool take_runs(tarn_key_files *files, tarn_cursor *in)
{
    uint64_t count = 0;
    if (!tarn_cursor_match(in, files->heading.data, files->heading.size) || !tarn_cursor_varint(in, &count) ||
        !TARN_RESERVE(files->runs, files->capacity, count))
        return false;
    while (files->count < count) {
        tarn_key_run run = {
            .store = files->store, .folder = &files->folder, .is_listed = true, .has_void_graves = true};
        if (!tarn_cursor_read(in, &run.stored, sizeof run.stored))
            return false;
        push(files, &run);
    }
    return load_from(files, 0, &(tarn_error){0}) == TARN_OK;
}

static bool is_in_use(const void *context, const char *name)
{
    const tarn_key_files *files = context;
    for (size_t i = 0; i < files->count; i++)
        if (strcmp(name, tarn_key_run_name_of(&files->runs[i]).text) == 0)
            return true;
    return strcmp(name, TARN_KEY_MANIFEST) == 0;
}

tarn_status tarn_key_files_open(tarn_key_files *files, tarn_key_store *store, tarn_table *table,
                                tarn_bytes signature, tarn_error *err)
{
    tarn_buf manifest = {0};
    bool taken = false;

    *files = (tarn_key_files){.store = store, .table = table};
    tarn_buf_append(&files->heading, table->state_folder, strlen(table->state_folder) + 1);
    tarn_buf_text(&files->heading, VERSION);
    tarn_buf_varint(&files->heading, signature.size);
    if (!tarn_buf_add(&files->heading, signature) || files->heading.failed)
        return tarn_nomem(err);
    tarn_key_folder_find(store, table->state_folder, &files->folder);
    bool is_sound = files->folder.path && read_manifest(files, &manifest);
    tarn_cursor in = tarn_cursor_over(manifest.data, manifest.size);
    is_sound = is_sound && take_runs(files, &in);
    tarn_status rc = tarn_table_reclaim(table, tarn_bytes_over(in.at, is_sound ? in.left : 0), &taken, err);
    if (rc == TARN_OK && taken)
        tarn_key_folder_tidy(&files->folder, is_in_use, files);
    else if (rc == TARN_OK)
        tarn_key_files_clear(files);
    tarn_buf_dispose(&manifest);
    return rc;
}

static tarn_status write_manifest(const tarn_key_files *files, tarn_bytes contents, tarn_error *err)
{
    char *draft = path_of(files, TARN_KEY_DRAFT), *path = path_of(files, TARN_KEY_MANIFEST);
    tarn_status rc = tarn_allocated(draft && path, err);
    if (rc == TARN_OK) {
        FILE *file = fopen(draft, "we");
        uint64_t sum = tarn_hash(contents);
        bool ok = file && fwrite(contents.data, contents.size, 1, file) == 1 &&
                  fwrite(&sum, sizeof sum, 1, file) == 1;
        ok = file && fclose(file) == 0 && ok;
        rc = ok && rename(draft, path) == 0 ? TARN_OK : tarn_local_fail(err, TARN_IO, "write", path);
    }
    tarn_free(draft);
    tarn_free(path);
    return rc;
}

tarn_status tarn_key_files_publish(tarn_key_files *files, tarn_error *err)
{
    tarn_buf contents = {0};
    tarn_status rc = make_folder(files, err);
    if (rc != TARN_OK || files->folder.is_private)
        return rc;
    tarn_buf_add(&contents, tarn_buf_bytes(&files->heading));
    tarn_buf_varint(&contents, files->count);
    for (size_t i = 0; i < files->count; i++)
        tarn_buf_append(&contents, &files->runs[i].stored, sizeof files->runs[i].stored);
    tarn_table_save_claims(files->table, &contents);
    rc = contents.failed ? tarn_nomem(err) : write_manifest(files, tarn_buf_bytes(&contents), err);
    tarn_buf_dispose(&contents);
    for (size_t i = 0; rc == TARN_OK && i < files->count; i++)
        files->runs[i].is_listed = true;
    if (rc == TARN_OK)
        tarn_key_folder_tidy(&files->folder, is_in_use, files);
    return rc;
}
