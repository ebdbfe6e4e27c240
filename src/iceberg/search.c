#include "iceberg/search.h"

#include "base/relay.h"
#include "base/runtime.h"
#include "iceberg/deletes.h"
#include "iceberg/paths.h"
#include "table/tuple.h"

/* The reading of one manifest. */
typedef struct task {
    const tarn_iceberg_filter *filter;
    const tarn_manifest_file *manifest;
    const tarn_partitioning *partitioning;
    tarn_value_summary *room;
    tarn_found_files found;
    int64_t verdicts[TARN_DROPPED_BY_METRICS + 1];
} task;

typedef struct search {
    tarn_storage *storage;
    const tarn_iceberg_metadata *metadata;
    task *tasks;
    size_t task_count;
    tarn_buf *contents; /* For each thread. */
    tarn_found_files *out;
    tarn_scan_report *report;
} search;

void tarn_found_files_dispose(tarn_found_files *found)
{
    for (size_t i = 0; i < found->data_count; i++)
        tarn_content_file_dispose(&found->data[i]);
    for (size_t i = 0; i < found->delete_count; i++)
        tarn_delete_file_dispose(&found->deletes[i]);
    tarn_free(found->data);
    tarn_free(found->deletes);
    *found = (tarn_found_files){0};
}

static tarn_bytes only_target(const tarn_manifest_entry *entry)
{
    tarn_avro_datum lower, upper;
    if (entry->file->content != TARN_POSITION_DELETES)
        return (tarn_bytes){0};
    bool has_one_path = entry->referenced_file.size == 0 &&
                        tarn_manifest_entry_metric(entry, TARN_LOWER_BOUNDS, TARN_DELETED_PATH_ID, &lower) &&
                        tarn_manifest_entry_metric(entry, TARN_UPPER_BOUNDS, TARN_DELETED_PATH_ID, &upper) &&
                        tarn_bytes_equal(lower.bytes, upper.bytes);
    return has_one_path ? lower.bytes : entry->referenced_file;
}

static bool keep(tarn_found_files *found, const tarn_manifest_entry *entry, size_t tuple_size)
{
    if (entry->file->content == TARN_DATA)
        return TARN_RESERVE(found->data, found->data_capacity, found->data_count + 1) &&
               tarn_content_file_copy(entry->file, tuple_size, &found->data[found->data_count++]);
    if (!TARN_RESERVE(found->deletes, found->delete_capacity, found->delete_count + 1))
        return false;
    tarn_delete_file *added = &found->deletes[found->delete_count++];
    tarn_bytes target = only_target(entry);
    return tarn_content_file_copy(entry->file, tuple_size, &added->stored) &&
           (entry->equality_ids.size == 0 || tarn_buf_add(&added->equality_ids, entry->equality_ids)) &&
           (target.size == 0 || tarn_buf_add(&added->referenced_file, target));
}

static tarn_status judge_entry(void *context, const tarn_manifest_entry *entry, tarn_error *err)
{
    task *self = context;
    tarn_verdict verdict =
        self->filter ? tarn_iceberg_filter_judge(self->filter, self->partitioning, entry, self->room)
                     : TARN_KEPT;
    self->verdicts[verdict]++;
    return tarn_allocated(verdict != TARN_KEPT || keep(&self->found, entry, self->partitioning->spec.count),
                          err);
}

static tarn_status read_manifest(void *context, size_t thread, size_t index, tarn_error *err)
{
    const search *self = context;
    task work = self->tasks[index]; /* Neighbouring tasks share cache lines. */
    tarn_buf *contents = &self->contents[thread];
    tarn_buf_clear(contents);
    work.room = tarn_alloc(work.filter ? work.filter->summary_count : 0, sizeof *work.room);
    tarn_status rc =
        work.room ? tarn_iceberg_fetch(self->storage, self->metadata, work.manifest->path, contents, err)
                  : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = tarn_manifest_read(self->metadata, work.manifest, tarn_buf_bytes(contents),
                                (tarn_manifest_visitor){judge_entry, &work, false}, err);
    tarn_free(work.room);
    self->tasks[index] = work;
    return rc;
}

static tarn_status collect(void *context, size_t index, tarn_error *err)
{
    const search *self = context;
    task *done = &self->tasks[index];
    tarn_found_files *from = &done->found, *to = self->out;
    const int64_t *verdicts = done->verdicts;
    if (done->manifest->has_deletes) {
        self->report->delete_files += verdicts[TARN_KEPT] + verdicts[TARN_DROPPED_BY_PARTITION];
        self->report->delete_files_dropped += verdicts[TARN_DROPPED_BY_PARTITION];
    } else {
        self->report->files +=
            verdicts[TARN_KEPT] + verdicts[TARN_DROPPED_BY_PARTITION] + verdicts[TARN_DROPPED_BY_METRICS];
        self->report->files_dropped_by_partition += verdicts[TARN_DROPPED_BY_PARTITION];
        self->report->files_dropped_by_statistics += verdicts[TARN_DROPPED_BY_METRICS];
    }
    if (to->data_count + to->delete_count == 0) {
        TARN_SWAP(tarn_found_files, *from, *to);
        return TARN_OK;
    }
    if (!TARN_RESERVE(to->data, to->data_capacity, to->data_count + from->data_count) ||
        !TARN_RESERVE(to->deletes, to->delete_capacity, to->delete_count + from->delete_count))
        return tarn_nomem(err);
    for (size_t i = 0; i < from->data_count; i++)
        to->data[to->data_count++] = from->data[i];
    for (size_t i = 0; i < from->delete_count; i++)
        to->deletes[to->delete_count++] = from->deletes[i];
    from->data_count = from->delete_count = 0;
    tarn_found_files_dispose(from);
    return TARN_OK;
}

static void count_manifest(const tarn_manifest_file *manifest, bool passes, tarn_scan_report *report)
{
    if (!manifest->has_deletes) {
        report->manifests++;
        report->manifests_dropped += !passes;
    } else if (!passes) {
        int64_t files =
            (int64_t)(int32_t)manifest->files[TARN_ADDED] + (int32_t)manifest->files[TARN_EXISTING];
        report->delete_files += files;
        report->delete_files_dropped += files;
    }
}

static tarn_status choose_manifests(search *self, const tarn_manifest_list *list,
                                    const tarn_iceberg_filter *filter, tarn_error *err)
{
    tarn_value_summary *room = tarn_alloc(filter ? filter->summary_count : 0, sizeof *room);
    tarn_status rc =
        tarn_allocated(room && (self->tasks = tarn_alloc(list->count, sizeof *self->tasks)), err);
    for (size_t i = list->count; rc == TARN_OK && i-- > 0;) {
        task next = {filter, .manifest = &list->items[i]};
        if ((rc = tarn_iceberg_find_spec(self->metadata, next.manifest->spec_id, &next.partitioning, err)) !=
            TARN_OK)
            break;
        bool passes = !filter || tarn_iceberg_filter_passes(filter, next.partitioning, next.manifest, room);
        count_manifest(next.manifest, passes, self->report);
        if (passes)
            self->tasks[self->task_count++] = next;
    }
    tarn_free(room);
    return rc;
}

static tarn_status read_manifests(search *self, tarn_error *err)
{
    size_t threads = TARN_MIN(tarn_thread_limit(), self->task_count);
    if (threads == 0)
        return TARN_OK;
    if (!(self->contents = tarn_alloc(threads, sizeof *self->contents)))
        return tarn_nomem(err);
    tarn_storage *storage = self->storage;
    tarn_preload preload = {0};
    for (size_t i = 0; i < self->task_count; i++)
        tarn_iceberg_expect(&preload, self->metadata, self->tasks[i].manifest->path,
                            self->tasks[i].manifest->length);
    self->storage = tarn_preload_over(&preload, storage);
    tarn_status rc =
        tarn_relay_run((tarn_relay){read_manifest, collect, self}, threads, self->task_count, err);
    self->storage = storage;
    tarn_preload_dispose(&preload);
    for (size_t i = 0; i < threads; i++)
        tarn_buf_dispose(&self->contents[i]);
    tarn_free(self->contents);
    return rc;
}

/* A delete file has one data file in its scope, or a partition, or the whole table, whose key is empty. */
static void name_partition(const tarn_iceberg_metadata *metadata, const tarn_content_file *file,
                           tarn_buf *out)
{
    const tarn_partitioning *partitioning = NULL;
    out->size = 0;
    if (tarn_iceberg_find_spec(metadata, file->spec_id, &partitioning, &(tarn_error){0}) != TARN_OK ||
        tarn_partition_spec_is_void(&partitioning->spec))
        return;
    tarn_buf_byte(out, 0); /* No path starts so. */
    tarn_buf_zigzag(out, file->spec_id);
    tarn_tuple_encode(file->tuple, partitioning->spec.count, out);
}

/* `oldest` maps each scope to the place of its oldest data file. */
static bool note_scope(tarn_map *oldest, tarn_bytes scope, const tarn_content_file *files, size_t place)
{
    size_t known;
    return (tarn_map_get(oldest, scope, &known) && files[known].sequence <= files[place].sequence) ||
           tarn_map_put(oldest, scope, place);
}

static bool drop_idle_deletes(const tarn_iceberg_metadata *metadata, tarn_found_files *found)
{
    tarn_map oldest = {0};
    tarn_buf partition = {0};
    bool ok = tarn_buf_reserve(&partition, 1);
    for (size_t i = 0; ok && i < found->data_count; i++) {
        name_partition(metadata, &found->data[i], &partition);
        ok = note_scope(&oldest, tarn_iceberg_path_key(tarn_bytes_of(found->data[i].path)), found->data, i) &&
             note_scope(&oldest, tarn_buf_bytes(&partition), found->data, i) &&
             note_scope(&oldest, tarn_bytes_of(""), found->data, i);
    }
    size_t kept = 0;
    for (size_t i = 0, place; i < found->delete_count; i++) {
        tarn_delete_file *file = &found->deletes[i];
        name_partition(metadata, &file->stored, &partition);
        tarn_bytes scope = file->referenced_file.size > 0
                               ? tarn_iceberg_path_key(tarn_buf_bytes(&file->referenced_file))
                               : tarn_buf_bytes(&partition);
        bool applies = tarn_map_get(&oldest, scope, &place) &&
                       (file->stored.content == TARN_EQUALITY_DELETES
                            ? found->data[place].sequence < file->stored.sequence
                            : found->data[place].sequence <= file->stored.sequence);
        if (applies)
            found->deletes[kept++] = *file;
        else
            tarn_delete_file_dispose(file);
    }
    found->delete_count = kept;
    ok = ok && !partition.failed;
    tarn_map_dispose(&oldest);
    tarn_buf_dispose(&partition);
    return ok;
}

tarn_status tarn_iceberg_search(tarn_storage *storage, const tarn_iceberg_metadata *metadata,
                                const tarn_iceberg_filter *filter, tarn_found_files *out,
                                tarn_scan_report *report, tarn_error *err)
{
    search self = {storage, metadata, .out = out, .report = report};
    tarn_manifest_list list = {0};
    tarn_status rc = tarn_manifest_list_load(storage, metadata, &list, err);
    if (rc == TARN_OK)
        rc = choose_manifests(&self, &list, filter, err);
    if (rc == TARN_OK)
        rc = read_manifests(&self, err);
    out->is_filtered = filter != NULL;
    size_t delete_count = out->delete_count;
    if (rc == TARN_OK && filter && delete_count > 0)
        rc = tarn_allocated(drop_idle_deletes(metadata, out), err);
    report->delete_files_dropped += (int64_t)(delete_count - out->delete_count);
    for (size_t i = 0; i < self.task_count; i++)
        tarn_found_files_dispose(&self.tasks[i].found);
    tarn_free(self.tasks);
    tarn_manifest_list_dispose(&list);
    return rc;
}
