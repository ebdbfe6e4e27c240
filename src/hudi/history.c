/* The file _version_ names a manifest, which lists Parquet files with a row for each instant. */
#include "hudi/history.h"

#include <inttypes.h>

#include "base/runtime.h"
#include "hudi/base_file.h"
#include "hudi/instants.h"
#include "model/number.h"
#include "parquet/writer.h"

#define VERSION_FILE "_version_"
#define MANIFEST "manifest_"

enum {
    KEPT_MANIFESTS = 3, /* For readers that have just read the version. */
    MERGED_FILES = 10,
    TOP_LEVEL = 3, /* A merge holds up the writer, so the largest files are left as they are. */
};

static tarn_field columns[] = {
    {1, "instantTime", .type.kind = TARN_STRING}, {2, "completionTime", .type.kind = TARN_STRING},
    {3, "action", .type.kind = TARN_STRING},      {4, "metadata", .type.kind = TARN_BINARY},
    {5, "plan", .type.kind = TARN_BINARY},        {6, "version", .type.kind = TARN_INT},
};

static const tarn_field all_columns = {
    .type.kind = TARN_STRUCT, .children = columns, .child_count = TARN_COUNT(columns)};

static tarn_status add_rows(tarn_hudi_history *history, const tarn_column *batch, tarn_error *err)
{
    for (size_t row = 0; row < batch->length; row++) {
        tarn_value time = tarn_column_value(&batch->children[0], row),
                   end = tarn_column_value(&batch->children[1], row);
        if (!TARN_RESERVE(history->completions, history->capacity, history->count + 1))
            return tarn_nomem(err);
        if (!time.null && !end.null &&
            tarn_hudi_time_parse(end.bytes, &history->completions[history->count]) &&
            !tarn_map_put(&history->indexes, time.bytes, history->count++))
            return tarn_nomem(err);
    }
    return TARN_OK;
}

static tarn_status add_file(tarn_hudi_history *history, tarn_storage *storage, const char *folder,
                            const char *name, tarn_error *err)
{
    const tarn_field shape = {.type.kind = TARN_STRUCT, .children = columns, .child_count = 2};
    tarn_hudi_base_file file;
    if (!name)
        return tarn_fail(err, TARN_CORRUPT, "its manifest has a file with no name");
    tarn_status rc = tarn_hudi_base_file_open(&file, storage, folder, name, &shape, err);
    while (rc == TARN_OK && (rc = tarn_hudi_base_file_read(&file, err)) == TARN_OK && file.batch.length > 0)
        rc = add_rows(history, &file.batch, err);
    tarn_hudi_base_file_dispose(&file);
    return rc;
}

static tarn_status get(tarn_storage *storage, const char *folder, const char *prefix, const char *name,
                       tarn_buf *out, tarn_error *err)
{
    char *uri = tarn_sprintf("%s/%s%s", folder, prefix, name);
    tarn_status rc = uri ? tarn_storage_get(storage, uri, out, err) : tarn_nomem(err);
    tarn_free(uri);
    return rc;
}

/* A table with no history has version 0, and a manifest of no files. */
static tarn_status load_manifest(tarn_storage *storage, const char *folder, int64_t *version, json_t **out,
                                 tarn_error *err)
{
    tarn_buf number = {0}, text = {0};
    *version = 0;
    tarn_status rc = folder ? get(storage, folder, "", VERSION_FILE, &number, err) : tarn_nomem(err);
    if (rc == TARN_NOT_FOUND)
        rc = tarn_allocated((*out = json_pack("{s[]}", "files")) != NULL, err);
    else if (rc == TARN_OK && (!tarn_parse_integer(tarn_buf_bytes(&number), version) || *version > INT32_MAX))
        rc = tarn_fail(err, TARN_CORRUPT, "its " VERSION_FILE " holds no number");
    else if (rc == TARN_OK &&
             (rc = get(storage, folder, MANIFEST, tarn_buf_string(&number), &text, err)) == TARN_OK)
        rc = tarn_json_load(tarn_buf_bytes(&text), out, err);
    tarn_buf_dispose(&number);
    tarn_buf_dispose(&text);
    return rc;
}

tarn_status tarn_hudi_history_load(tarn_hudi_history *history, const tarn_hudi_timeline *timeline,
                                   const tarn_hudi_config *config, tarn_error *err)
{
    json_t *manifest = NULL;
    int64_t version;
    char *folder = tarn_sprintf("%s/%s", timeline->folder, config->history_folder);
    tarn_status rc = load_manifest(timeline->storage, folder, &version, &manifest, err);
    const json_t *files = json_object_get(manifest, "files");
    for (size_t i = 0; rc == TARN_OK && i < json_array_size(files); i++)
        rc = add_file(history, timeline->storage, folder,
                      tarn_json_member_text(json_array_get(files, i), "fileName"), err);
    json_decref(manifest);
    tarn_free(folder);
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, "load the timeline's history");
}

tarn_hudi_time tarn_hudi_history_completion(const tarn_hudi_history *history, const tarn_hudi_time *time)
{
    size_t index;
    return tarn_map_get(&history->indexes, tarn_bytes_of(time->text), &index) ? history->completions[index]
                                                                              : *time;
}

void tarn_hudi_history_dispose(tarn_hudi_history *history)
{
    tarn_map_dispose(&history->indexes);
    tarn_free(history->completions);
    *history = (tarn_hudi_history){0};
}

static tarn_status add_state(const tarn_hudi_timeline *timeline, const tarn_hudi_instant *instant,
                             tarn_hudi_state state, tarn_column *column, tarn_error *err)
{
    size_t start = column->values.size;
    tarn_status rc = get(timeline->storage, timeline->folder, "", tarn_hudi_instant_file(instant, state).text,
                         &column->values, err);
    if (rc != TARN_OK && rc != TARN_NOT_FOUND)
        return rc;
    return tarn_allocated(column->values.size > start ? tarn_column_end_row(column, column->values.size)
                                                      : tarn_column_add_nulls(column, 1),
                          err);
}

static tarn_status add_instant(const tarn_hudi_timeline *timeline, const tarn_hudi_instant *instant,
                               tarn_column *batch, tarn_error *err)
{
    tarn_column *to = batch->children;
    if (!tarn_column_add_bytes(&to[0], tarn_bytes_of(instant->time.text)) ||
        !tarn_column_add_bytes(&to[1], tarn_bytes_of(instant->completion.text)) ||
        !tarn_column_add_bytes(&to[2], tarn_bytes_of(tarn_hudi_action_name(instant->action))) ||
        !tarn_column_add_fixed(&to[5], &(int32_t){1}, sizeof(int32_t)))
        return tarn_nomem(err);
    batch->length++;
    tarn_status rc = add_state(timeline, instant, TARN_HUDI_COMPLETED, &to[3], err);
    return rc == TARN_OK ? add_state(timeline, instant, TARN_HUDI_REQUESTED, &to[4], err) : rc;
}

static tarn_status write_instants(const tarn_hudi_timeline *timeline, size_t count, const char *uri,
                                  int64_t *size_bytes, tarn_error *err)
{
    tarn_parquet_writer *file = NULL;
    tarn_parquet_summary summary = {0};
    tarn_column batch;
    tarn_status rc = tarn_allocated(tarn_column_init(&batch, &all_columns), err);
    for (size_t i = 0; rc == TARN_OK && i < count; i++)
        if (timeline->instants[i].state == TARN_HUDI_COMPLETED)
            rc = add_instant(timeline, &timeline->instants[i], &batch, err);
    if (rc == TARN_OK) /* An earlier try may have left it. */
        rc = tarn_storage_remove(timeline->storage, uri, err);
    if (rc == TARN_OK)
        rc = tarn_parquet_writer_new(timeline->storage, uri, &all_columns, NULL, &file, err);
    if (rc == TARN_OK)
        rc = tarn_parquet_write(file, &(tarn_slice){&batch, NULL, 0, batch.length}, 1, err);
    if (rc == TARN_OK)
        rc = tarn_parquet_finish(file, &summary, err);
    *size_bytes = summary.size_bytes;
    tarn_parquet_writer_free(file);
    tarn_column_dispose(&batch);
    return rc;
}

/* Takes over `name`. */
static tarn_status put(tarn_storage *storage, const char *folder, char *name, const tarn_buf *contents,
                       tarn_error *err)
{
    char *uri = name ? tarn_sprintf("%s/%s", folder, name) : NULL;
    tarn_status rc = uri && !contents->failed
                         ? tarn_hudi_replace_file(storage, uri, tarn_buf_bytes(contents), err)
                         : tarn_nomem(err);
    tarn_free(uri);
    tarn_free(name);
    return rc;
}

static tarn_status store_manifest(tarn_storage *storage, const char *folder, int64_t version,
                                  const json_t *manifest, tarn_error *err)
{
    tarn_buf text = {0}, number = {0};
    char *old = tarn_sprintf(MANIFEST "%" PRId64, version - KEPT_MANIFESTS);
    tarn_json_dump(manifest, &text);
    tarn_buf_printf(&number, "%" PRId64, version);
    tarn_status rc = put(storage, folder, tarn_sprintf(MANIFEST "%" PRId64, version), &text, err);
    if (rc == TARN_OK)
        rc = put(storage, folder, tarn_strdup(VERSION_FILE), &number, err);
    if (rc == TARN_OK)
        rc = old ? tarn_hudi_remove_file(storage, folder, old, err) : tarn_nomem(err);
    tarn_free(old);
    tarn_buf_dispose(&text);
    tarn_buf_dispose(&number);
    return rc;
}

static bool lists(const json_t *files, const char *name)
{
    for (size_t i = 0; i < json_array_size(files); i++)
        if (tarn_json_member_is(json_array_get(files, i), "fileName", name))
            return true;
    return false;
}

static const char *name_at(const json_t *files, size_t index)
{
    const char *name = tarn_json_member_text(json_array_get(files, index), "fileName");
    return name ? name : "";
}

/* A file's name is FIRST_LAST_LEVEL.parquet. -1 for any other. */
static int level_of(const char *name)
{
    const char *last = strrchr(name, '_');
    return last && last != strchr(name, '_') && last[1] >= '0' && last[1] <= '9' &&
                   strcmp(last + 2, ".parquet") == 0
               ? last[1] - '0'
               : -1;
}

static tarn_status append_file(tarn_storage *storage, const char *folder, const char *name,
                               tarn_parquet_writer *to, tarn_error *err)
{
    tarn_hudi_base_file file;
    tarn_status rc = tarn_hudi_base_file_open(&file, storage, folder, name, &all_columns, err);
    while (rc == TARN_OK && (rc = tarn_hudi_base_file_read(&file, err)) == TARN_OK && file.batch.length > 0)
        rc = tarn_parquet_write(to, &(tarn_slice){&file.batch, NULL, 0, file.batch.length}, 1, err);
    tarn_hudi_base_file_dispose(&file);
    return rc;
}

static bool list_file(json_t *files, const char *uri, int64_t size_bytes)
{
    return tarn_json_push(
        files, json_pack("{ss sI}", "fileName", tarn_hudi_last_name(uri), "fileLen", (json_int_t)size_bytes));
}

/* As in Java, enough files of one level become one of the next, so that their number hardly grows. */
static tarn_status merge_level(tarn_storage *storage, const char *folder, json_t *files, int level,
                               tarn_error *err)
{
    const char *first = NULL, *last = NULL;
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *name = name_at(files, i);
        if (level_of(name) != level)
            continue;
        first = !first || strcmp(name, first) < 0 ? name : first;
        last = !last || strcmp(strchr(name, '_'), last) > 0 ? strchr(name, '_') : last;
        count++;
    }
    if (count < MERGED_FILES)
        return TARN_OK;
    tarn_parquet_writer *merged = NULL;
    tarn_parquet_summary summary = {0};
    char *uri = tarn_sprintf("%s/%.*s%.*s_%d.parquet", folder, (int)strcspn(first, "_"), first,
                             (int)(strrchr(last, '_') - last), last, level + 1);
    tarn_status rc = uri ? tarn_storage_remove(storage, uri, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = tarn_parquet_writer_new(storage, uri, &all_columns, NULL, &merged, err);
    for (size_t i = 0; rc == TARN_OK && i < json_array_size(files);) {
        if (level_of(name_at(files, i)) != level)
            i++;
        else if ((rc = append_file(storage, folder, name_at(files, i), merged, err)) == TARN_OK)
            json_array_remove(files, i);
    }
    if (rc == TARN_OK && (rc = tarn_parquet_finish(merged, &summary, err)) == TARN_OK)
        rc = tarn_allocated(list_file(files, uri, summary.size_bytes), err);
    tarn_parquet_writer_free(merged);
    tarn_free(uri);
    return rc;
}

typedef struct listed {
    tarn_storage *storage;
    const char *folder;
    const json_t *files;
} listed;

/* One that was merged has outlasted its readers by the next archival. A young one may be Java's, and about to
 * be listed, unless a listed file of a higher level has its instants. */
static tarn_status remove_merged(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    const listed *self = context;
    if (entry->name[0] == '.' || level_of(entry->name) < 0 || lists(self->files, entry->name))
        return TARN_OK;
    for (size_t i = 0; i < json_array_size(self->files); i++) {
        const char *name = name_at(self->files, i);
        if (level_of(name) > level_of(entry->name) && strncmp(name, entry->name, strcspn(name, "_")) <= 0 &&
            strcmp(strchr(name, '_'), strchr(entry->name, '_')) >= 0)
            return tarn_hudi_remove_file(self->storage, self->folder, entry->name, err);
    }
    return TARN_OK;
}

static tarn_status add_to_history(const tarn_hudi_timeline *timeline, const tarn_hudi_config *config,
                                  size_t count, tarn_error *err)
{
    tarn_storage *storage = timeline->storage;
    json_t *manifest = NULL;
    int64_t version, size_bytes = 0;
    char *folder = tarn_sprintf("%s/%s", timeline->folder, config->history_folder);
    char *uri = folder ? tarn_sprintf("%s/%s_%s_0.parquet", folder, timeline->instants[0].time.text,
                                      timeline->instants[count - 1].time.text)
                       : NULL;
    tarn_status rc = uri ? load_manifest(storage, folder, &version, &manifest, err) : tarn_nomem(err);
    json_t *files = json_object_get(manifest, "files");
    if (rc == TARN_OK)
        rc = tarn_storage_list(storage, folder, remove_merged, &(listed){storage, folder, files}, err);
    if (rc == TARN_OK && !lists(files, tarn_hudi_last_name(uri))) {
        for (int level = 0; rc == TARN_OK && level < TOP_LEVEL; level++)
            rc = merge_level(storage, folder, files, level, err);
        if (rc == TARN_OK)
            rc = write_instants(timeline, count, uri, &size_bytes, err);
        if (rc == TARN_OK)
            rc = list_file(files, uri, size_bytes)
                     ? store_manifest(storage, folder, version + 1, manifest, err)
                     : tarn_nomem(err);
    }
    json_decref(manifest);
    tarn_free(uri);
    tarn_free(folder);
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, "add to the timeline's history");
}

/* Oldest first, so that no hole is left. */
tarn_status tarn_hudi_archive(const tarn_hudi_timeline *timeline, const tarn_hudi_config *config,
                              size_t count, tarn_error *err)
{
    tarn_status rc = count > 0 && config->version >= TARN_HUDI_COMPLETION_VERSION
                         ? add_to_history(timeline, config, count, err)
                         : TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < count; i++)
        rc = tarn_hudi_instant_remove(timeline, &timeline->instants[i], err);
    return rc;
}
