/* The file _version_ names a manifest, which lists Parquet files with a row for each instant. */
#include "hudi/history.h"

#include "base/runtime.h"
#include "hudi/base_file.h"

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
    tarn_field columns[] = {{1, "instantTime", .type.kind = TARN_STRING},
                            {2, "completionTime", .type.kind = TARN_STRING}};
    const tarn_field shape = {
        .type.kind = TARN_STRUCT, .children = columns, .child_count = TARN_COUNT(columns)};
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

tarn_status tarn_hudi_history_load(tarn_hudi_history *history, const tarn_hudi_timeline *timeline,
                                   const tarn_hudi_config *config, tarn_error *err)
{
    tarn_buf version = {0}, text = {0};
    json_t *manifest = NULL;
    char *folder = tarn_sprintf("%s/%s", timeline->folder, config->history_folder);
    tarn_status rc =
        folder ? get(timeline->storage, folder, "", "_version_", &version, err) : tarn_nomem(err);
    if (rc == TARN_NOT_FOUND)
        rc = TARN_OK;
    else if (rc == TARN_OK && (rc = get(timeline->storage, folder, "manifest_", tarn_buf_string(&version),
                                        &text, err)) == TARN_OK)
        rc = tarn_json_load(tarn_buf_bytes(&text), &manifest, err);
    const json_t *files = json_object_get(manifest, "files");
    for (size_t i = 0; rc == TARN_OK && i < json_array_size(files); i++)
        rc = add_file(history, timeline->storage, folder,
                      tarn_json_member_text(json_array_get(files, i), "fileName"), err);
    json_decref(manifest);
    tarn_buf_dispose(&version);
    tarn_buf_dispose(&text);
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
