#include "ingest/graves.h"

#include <stdio.h>

#include "base/runtime.h"
#include "ingest/state.h"
#include "parquet/reader.h"
#include "parquet/writer.h"

enum {
    KEY,
    ORDER,
    DELETED_MS,
    BATCH_BYTES = 2 << 20,
};

static tarn_field columns[] = {
    {.id = 1, .name = "key", .required = true, .type.kind = TARN_BINARY},
    {.id = 2, .name = "order", .required = true, .type.kind = TARN_BINARY},
    {.id = 3, .name = "deleted_ms", .required = true, .type.kind = TARN_LONG},
};
static const tarn_field root = {
    .type.kind = TARN_STRUCT, .children = columns, .child_count = TARN_COUNT(columns)};

void tarn_graves_dispose(tarn_graves *graves)
{
    tarn_free(graves->signature);
    tarn_free(graves->files);
    *graves = (tarn_graves){0};
}

static bool add_file(tarn_graves *graves, const char *signature, const tarn_grave_file *file)
{
    if ((!graves->signature && !(graves->signature = tarn_strdup(signature))) ||
        !TARN_RESERVE(graves->files, graves->capacity, graves->count + 1))
        return false;
    graves->files[graves->count++] = *file;
    return true;
}

bool tarn_graves_copy(const tarn_graves *graves, tarn_graves *out)
{
    *out = (tarn_graves){0};
    for (size_t i = 0; i < graves->count; i++)
        if (!add_file(out, graves->signature, &graves->files[i]))
            return false;
    return true;
}

json_t *tarn_graves_to_json(const tarn_graves *graves)
{
    json_t *files = json_array();
    for (size_t i = 0; files && i < graves->count; i++) {
        const tarn_grave_file *file = &graves->files[i];
        if (json_array_append_new(files, json_pack("{s:s, s:I, s:I}", "name", file->name, "rows",
                                                   (json_int_t)file->rows, "newest-ms",
                                                   (json_int_t)file->newest_ms)) != 0) {
            json_decref(files);
            return NULL;
        }
    }
    return json_pack("{s:s*, s:o}", "signature", graves->signature, "files", files);
}

tarn_status tarn_graves_from_json(const json_t *object, tarn_graves *out, tarn_error *err)
{
    const char *signature = json_string_value(json_object_get(object, "signature"));
    const json_t *files = json_object_get(object, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *name = NULL;
        json_int_t rows = 0, newest_ms = 0;
        if (!signature || json_unpack(json_array_get(files, i), "{s:s, s:I, s:I}", "name", &name, "rows",
                                      &rows, "newest-ms", &newest_ms) != 0)
            return tarn_fail(err, TARN_CORRUPT, "its list of remembered deletes is malformed");
        tarn_grave_file file = {.rows = rows, .newest_ms = newest_ms};
        snprintf(file.name, sizeof file.name, "%s", name);
        if (!add_file(out, signature, &file))
            return tarn_nomem(err);
    }
    return TARN_OK;
}

static tarn_status visit_file(tarn_table *table, const tarn_grave_file *file, int64_t since_ms,
                              tarn_grave_fn visit, void *context, tarn_error *err)
{
    tarn_parquet_reader *reader = NULL;
    tarn_column batch = {0};

    if (file->newest_ms < since_ms)
        return TARN_OK;
    char *uri = tarn_sprintf("%s/%s", table->state_folder, file->name);
    tarn_status rc = uri && tarn_column_init(&batch, &root)
                         ? tarn_parquet_reader_new(table->storage, uri, &reader, err)
                         : tarn_nomem(err);
    while (rc == TARN_OK && (rc = tarn_parquet_read(reader, &batch, err)) == TARN_OK && batch.length > 0) {
        for (size_t row = 0; rc == TARN_OK && row < batch.length; row++) {
            tarn_value key = tarn_column_value(&batch.children[KEY], row);
            tarn_value order = tarn_column_value(&batch.children[ORDER], row);
            tarn_value deleted = tarn_column_value(&batch.children[DELETED_MS], row);
            if (key.null || order.null || deleted.null || key.bytes.size == 0)
                rc = tarn_fail(err, TARN_CORRUPT, "read %s: a remembered delete is incomplete", uri);
            else if (deleted.integer >= since_ms)
                rc = visit(context, &(tarn_grave){key.bytes, order.bytes, deleted.integer}, err);
        }
    }
    if (uri && rc == TARN_NOT_FOUND)
        rc = tarn_state_explain_missing(table, uri, "which keys were deleted", err);
    tarn_parquet_reader_free(reader);
    tarn_column_dispose(&batch);
    tarn_free(uri);
    return rc;
}

typedef struct pupil {
    tarn_upserts *upserts;
    tarn_upsert_clock clock;
} pupil;

static tarn_status teach(void *context, const tarn_grave *grave, tarn_error *err)
{
    const pupil *self = context;
    return tarn_upserts_remember(self->upserts, grave, self->clock, err);
}

tarn_status tarn_graves_load(const tarn_graves *graves, tarn_table *table, tarn_upsert_clock clock,
                             tarn_upserts *upserts, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < graves->count; i++)
        rc = visit_file(table, &graves->files[i], clock.forget_before_ms, teach, &(pupil){upserts, clock},
                        err);
    return rc;
}

/* The file is opened by its first batch. */
typedef struct grave_writer {
    tarn_table *table;
    tarn_grave_file file;
    tarn_column batch;
    size_t batch_bytes;
    tarn_parquet_writer *parquet;
} grave_writer;

static tarn_status write_batch(grave_writer *self, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    if (!self->parquet) {
        char uuid[TARN_UUID_TEXT_SIZE];
        tarn_random_uuid(uuid);
        snprintf(self->file.name, sizeof self->file.name, "deletes-%s.parquet", uuid);
        char *uri = tarn_sprintf("%s/%s", self->table->state_folder, self->file.name);
        rc = uri ? tarn_parquet_writer_new(self->table->storage, uri, &root, &(tarn_parquet_options){0},
                                           &self->parquet, err)
                 : tarn_nomem(err);
        tarn_free(uri);
    }
    tarn_slice rows = tarn_slice_all(&self->batch);
    if (rc == TARN_OK)
        rc = tarn_parquet_write(self->parquet, &rows, 1, err);
    tarn_column_truncate(&self->batch, 0);
    self->batch_bytes = 0;
    return rc;
}

static tarn_status write_grave(void *context, const tarn_grave *grave, tarn_error *err)
{
    grave_writer *self = context;
    tarn_status rc = self->batch_bytes >= BATCH_BYTES ? write_batch(self, err) : TARN_OK;
    if (rc != TARN_OK)
        return rc;
    if (!tarn_column_add_bytes(&self->batch.children[KEY], grave->key) ||
        !tarn_column_add_bytes(&self->batch.children[ORDER], grave->order) ||
        !tarn_column_add_fixed(&self->batch.children[DELETED_MS], &grave->deleted_ms, sizeof(int64_t)))
        return tarn_nomem(err);
    self->batch.length++;
    self->batch_bytes += grave->key.size + grave->order.size + 2 * sizeof(int64_t);
    self->file.rows++;
    self->file.newest_ms = TARN_MAX(self->file.newest_ms, grave->deleted_ms);
    return TARN_OK;
}

static void drop_stale_files(tarn_graves *graves, const char *signature, int64_t since_ms)
{
    size_t kept = 0;
    for (size_t i = 0; i < graves->count; i++)
        if (graves->files[i].newest_ms >= since_ms && strcmp(graves->signature, signature) == 0)
            graves->files[kept++] = graves->files[i];
    graves->count = kept;
    if (kept == 0)
        tarn_graves_dispose(graves);
}

tarn_status tarn_graves_add(tarn_graves *graves, tarn_table *table, const char *signature,
                            tarn_upsert_clock clock, const tarn_upserts *upserts, tarn_error *err)
{
    grave_writer writer = {.table = table};
    tarn_parquet_summary summary;

    drop_stale_files(graves, signature, clock.forget_before_ms);
    tarn_status rc = tarn_column_init(&writer.batch, &root)
                         ? tarn_upserts_graves(upserts, write_grave, &writer, err)
                         : tarn_nomem(err);
    if (rc != TARN_OK || writer.file.rows == 0)
        goto done;
    while (rc == TARN_OK && graves->count > 0 &&
           graves->files[graves->count - 1].rows / 2 <= writer.file.rows)
        rc = visit_file(table, &graves->files[--graves->count], clock.forget_before_ms, write_grave, &writer,
                        err);
    if (rc == TARN_OK)
        rc = write_batch(&writer, err);
    if (rc == TARN_OK)
        rc = tarn_parquet_finish(writer.parquet, &summary, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(add_file(graves, signature, &writer.file), err);
done:
    tarn_parquet_writer_free(writer.parquet);
    tarn_column_dispose(&writer.batch);
    return rc;
}
