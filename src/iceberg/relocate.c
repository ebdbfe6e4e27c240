/* Manifests and their lists are copied field by field in their own Avro schemas, so that they keep their
 * format versions, what they leave to be inherited, and whatever tarn does not know of. */
#include "iceberg/relocate.h"

#include "base/runtime.h"
#include "base/utf8.h"
#include "iceberg/deletes.h"
#include "iceberg/manifest.h"
#include "iceberg/paths.h"

/* A manifest or a manifest list on its way. */
typedef struct transcript {
    tarn_relocation *self;
    tarn_avro_writer writer;
    /* Of the current record. */
    tarn_buf path, scratch;
    int64_t size; /* Negative if it stays. */
    bool deletes_positions, keeps_path_bounds;
} transcript;

bool tarn_relocation_path(const tarn_relocation *self, tarn_bytes path, const char *home, tarn_buf *out)
{
    tarn_bytes folder = tarn_bytes_of(self->metadata->folder);
    char *given = tarn_copy_text(path), *found = given ? tarn_iceberg_locate(self->metadata, given) : NULL;
    bool is_within = found && tarn_bytes_starts(tarn_bytes_of(found), folder) &&
                     (found[folder.size] == '/' || !found[folder.size]);
    const char *slash = found ? strrchr(found, '/') : NULL;
    out->size = 0;
    out->failed |= !found;
    if (is_within)
        tarn_buf_printf(out, "%s%s", self->folder, found + folder.size);
    else if (home && found)
        tarn_buf_printf(out, "%s/%s/%s", self->folder, home, slash ? slash + 1 : found);
    else
        tarn_buf_add(out, path);
    tarn_free(given);
    tarn_free(found);
    return is_within;
}

static tarn_status copy_as_is(tarn_relocation *self, const char *from, const char *to, int64_t *size,
                              tarn_error *err)
{
    *size = -1;
    return tarn_storage_copy(self->storage, from, to, err);
}

/* Brings a file over, once. With no `home`, one outside the table's folder stays there. */
static tarn_status bring(tarn_relocation *self, tarn_bytes path, const char *home, tarn_relocate_fn write,
                         tarn_buf *to, int64_t *size, tarn_error *err)
{
    size_t known = SIZE_MAX;
    bool moves = tarn_relocation_path(self, path, home, to) || home;
    if (!moves || tarn_map_get(&self->sizes, tarn_buf_bytes(to), &known) || !write) {
        *size = (int64_t)known;
        return tarn_buf_status(to, err);
    }
    char *given = tarn_copy_text(path), *from = given ? tarn_iceberg_locate(self->metadata, given) : NULL;
    const char *uri = tarn_buf_string(to);
    tarn_status rc = tarn_allocated(from && !to->failed, err);
    if (rc == TARN_OK && tarn_storage_is_same(self->storage, from, uri))
        rc = tarn_fail(err, TARN_UNSUPPORTED, "it lies in the new folder already");
    if (rc == TARN_OK)
        rc = tarn_storage_remove(self->storage, uri, err);
    if (rc == TARN_OK)
        rc = write(self, from, uri, size, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_map_put(&self->sizes, tarn_buf_bytes(to), (size_t)*size), err);
    if (rc == TARN_NOT_FOUND) /* To a caller, that would mean that there is no such table. */
        err->status = TARN_CORRUPT;
    if (rc != TARN_OK && from)
        rc = tarn_wrap(err, "move %s", from);
    tarn_free(given);
    tarn_free(from);
    return rc;
}

/* A pair's fields have other ids in each map, but always these places. */
static bool open_bound(const tarn_avro_datum *pair, tarn_avro_datum *key, tarn_avro_datum *value)
{
    tarn_cursor in = tarn_cursor_over(pair->encoded.data, pair->encoded.size);
    return pair->kind == TARN_AVRO_RECORD && pair->type->member_count == 2 &&
           tarn_avro_decode(&in, pair->type->members[0].type, key) &&
           tarn_avro_decode(&in, pair->type->members[1].type, value);
}

static bool is_path_bound_within(transcript *t, const tarn_avro_datum *bounds)
{
    tarn_avro_datum pair, key, value;
    for (tarn_avro_items items = tarn_avro_items_of(bounds); tarn_avro_next_item(&items, &pair);)
        if (open_bound(&pair, &key, &value) && key.integer == TARN_DELETED_PATH_ID)
            return tarn_relocation_path(t->self, value.bytes, NULL, &t->scratch);
    return false;
}

/* Each pair becomes a block of its own, so that none has to be counted. */
static void put_bounds(transcript *t, const tarn_avro_datum *bounds)
{
    tarn_buf *out = &t->writer.record;
    tarn_avro_datum pair, key, value;
    for (tarn_avro_items items = tarn_avro_items_of(bounds); tarn_avro_next_item(&items, &pair);) {
        bool is_path = open_bound(&pair, &key, &value) && key.integer == TARN_DELETED_PATH_ID;
        if (is_path && !t->keeps_path_bounds)
            continue;
        tarn_buf_zigzag(out, 1);
        if (!is_path) {
            tarn_buf_add(out, pair.encoded);
            continue;
        }
        tarn_relocation_path(t->self, value.bytes, NULL, &t->scratch);
        tarn_buf_zigzag(out, key.integer);
        tarn_avro_put_bytes(out, tarn_buf_bytes(&t->scratch));
    }
    tarn_buf_byte(out, 0);
}

static void put_record(transcript *t, const tarn_avro_datum *record);

static void put_value(transcript *t, tarn_bytes name, const tarn_avro_datum *value)
{
    tarn_buf *out = &t->writer.record;
    if (tarn_bytes_is(name, "data_file")) {
        put_record(t, value);
    } else if (tarn_bytes_is(name, "file_path") || tarn_bytes_is(name, "manifest_path")) {
        tarn_avro_put_bytes(out, tarn_buf_bytes(&t->path));
    } else if (t->size >= 0 &&
               (tarn_bytes_is(name, "file_size_in_bytes") || tarn_bytes_is(name, "manifest_length"))) {
        tarn_buf_zigzag(out, t->size);
    } else if (tarn_bytes_is(name, "referenced_data_file")) {
        tarn_relocation_path(t->self, value->bytes, NULL, &t->scratch);
        tarn_avro_put_bytes(out, tarn_buf_bytes(&t->scratch));
    } else if (t->deletes_positions &&
               (tarn_bytes_is(name, "lower_bounds") || tarn_bytes_is(name, "upper_bounds"))) {
        put_bounds(t, value);
    } else {
        tarn_buf_add(out, value->encoded);
    }
}

static void put_record(transcript *t, const tarn_avro_datum *record)
{
    tarn_cursor in = tarn_cursor_over(record->encoded.data, record->encoded.size);
    tarn_avro_datum value;
    for (size_t i = 0; i < record->type->member_count; i++) {
        const tarn_avro_member *field = &record->type->members[i];
        const uint8_t *start = in.at;
        TARN_ASSERT(tarn_avro_decode(&in, field->type, &value)); /* The whole record has been decoded. */
        bool is_nullable =
            field->type->kind == TARN_AVRO_UNION && field->type->members[0].type->kind == TARN_AVRO_NULL;
        if (t->deletes_positions && is_nullable && strcmp(field->name, "split_offsets") == 0) {
            tarn_avro_put_optional(&t->writer.record, false);
            continue;
        }
        tarn_buf_append(&t->writer.record, start,
                        (size_t)(value.encoded.data - start)); /* A union's index. */
        if (value.kind != TARN_AVRO_NULL)
            put_value(t, tarn_bytes_of(field->name), &value);
    }
}

static tarn_status end_record(transcript *t, const tarn_avro_datum *record, tarn_error *err)
{
    put_record(t, record);
    tarn_avro_end_record(&t->writer);
    return tarn_buf_status(&t->scratch, err);
}

static tarn_status move_entry(void *context, const tarn_avro_datum *record, tarn_error *err)
{
    enum {
        STATUS,
        FILE_RECORD,
        CONTENT,
        PATH,
        FORMAT,
        LOWER,
        UPPER
    };
    static const tarn_avro_wanted wanted[] = {
        {0, "status", TARN_AVRO_INT, true},           {2, "data_file", TARN_AVRO_RECORD, true},
        {134, "content", TARN_AVRO_INT, false},       {100, "file_path", TARN_AVRO_STRING, true},
        {101, "file_format", TARN_AVRO_STRING, true}, {125, "lower_bounds", TARN_AVRO_ARRAY, false},
        {128, "upper_bounds", TARN_AVRO_ARRAY, false}};
    transcript *t = context;
    tarn_avro_datum got[TARN_COUNT(wanted)];
    if (tarn_avro_pick(record, wanted, CONTENT, got, err) != TARN_OK ||
        tarn_avro_pick(&got[FILE_RECORD], wanted + CONTENT, TARN_COUNT(wanted) - CONTENT, got + CONTENT,
                       err) != TARN_OK)
        return tarn_error_status(err);
    t->deletes_positions = got[CONTENT].integer == TARN_POSITION_DELETES;
    /* The paths between two such bounds all change alike, so they stay between them. */
    t->keeps_path_bounds =
        t->deletes_positions && is_path_bound_within(t, &got[LOWER]) && is_path_bound_within(t, &got[UPPER]);
    tarn_relocate_fn write = got[STATUS].integer == TARN_DELETED ? NULL /* It may have expired. */
                             : !t->deletes_positions             ? copy_as_is
                             : tarn_utf8_same_name(got[FORMAT].bytes, tarn_bytes_of("puffin"))
                                 ? tarn_relocate_vectors
                                 : tarn_relocate_position_deletes;
    tarn_status rc =
        bring(t->self, got[PATH].bytes, t->deletes_positions ? "data" : NULL, write, &t->path, &t->size, err);
    return rc == TARN_OK ? end_record(t, record, err) : rc;
}

static tarn_status transcribe(tarn_relocation *self, const char *from, const char *to,
                              tarn_avro_record_fn visit, int64_t *size, tarn_error *err)
{
    transcript t = {self, .size = -1};
    tarn_buf file = {0};
    tarn_bytes result = {0};
    tarn_status rc = tarn_storage_get(self->storage, from, &file, err);
    if (rc == TARN_OK)
        rc = tarn_avro_writer_init_like(&t.writer, tarn_buf_bytes(&file), err);
    if (rc == TARN_OK)
        rc = tarn_avro_read(tarn_buf_bytes(&file), visit, &t, err);
    if (rc == TARN_OK)
        rc = tarn_avro_finish(&t.writer, &result, err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_store(self->storage, to, result, err);
    *size = (int64_t)result.size;
    tarn_avro_writer_dispose(&t.writer);
    tarn_buf_dispose(&t.path);
    tarn_buf_dispose(&t.scratch);
    tarn_buf_dispose(&file);
    return rc;
}

static tarn_status write_manifest(tarn_relocation *self, const char *from, const char *to, int64_t *size,
                                  tarn_error *err)
{
    return transcribe(self, from, to, move_entry, size, err);
}

static tarn_status move_manifest(void *context, const tarn_avro_datum *record, tarn_error *err)
{
    transcript *t = context;
    tarn_avro_datum path;
    tarn_status rc = tarn_avro_pick(record, &(tarn_avro_wanted){500, "manifest_path", TARN_AVRO_STRING, true},
                                    1, &path, err);
    if (rc == TARN_OK)
        rc = bring(t->self, path.bytes, "metadata", write_manifest, &t->path, &t->size, err);
    return rc == TARN_OK ? end_record(t, record, err) : rc;
}

static tarn_status write_list(tarn_relocation *self, const char *from, const char *to, int64_t *size,
                              tarn_error *err)
{
    return transcribe(self, from, to, move_manifest, size, err);
}

/* Brings over the file that a string of the metadata names, if it is one, and changes the string. */
static tarn_status move_named(tarn_relocation *self, json_t *name, const char *home, tarn_relocate_fn write,
                              tarn_error *err)
{
    tarn_buf path = {0};
    if (!json_is_string(name))
        return TARN_OK;
    tarn_status rc =
        bring(self, tarn_bytes_of(json_string_value(name)), home, write, &path, &(int64_t){0}, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(json_string_set(name, tarn_buf_string(&path)) == 0 && !path.failed, err);
    tarn_buf_dispose(&path);
    return rc;
}

static tarn_status move_history(tarn_relocation *self, json_t *metadata, tarn_error *err)
{
    const json_t *snapshots = json_object_get(metadata, "snapshots");
    tarn_status rc = TARN_OK;
    for (size_t s = 0; rc == TARN_OK && s < json_array_size(snapshots); s++) {
        const json_t *snapshot = json_array_get(snapshots, s),
                     *manifests = json_object_get(snapshot, "manifests");
        rc = move_named(self, json_object_get(snapshot, "manifest-list"), "metadata", write_list, err);
        for (size_t i = 0; rc == TARN_OK && i < json_array_size(manifests); i++)
            rc = move_named(self, json_array_get(manifests, i), "metadata", write_manifest, err);
    }
    for (size_t s = 0; s < TARN_COUNT(tarn_statistics_members); s++) {
        const json_t *files = json_object_get(metadata, tarn_statistics_members[s]);
        for (size_t i = 0; rc == TARN_OK && i < json_array_size(files); i++)
            rc = move_named(self, json_object_get(json_array_get(files, i), "statistics-path"), NULL,
                            copy_as_is, err);
    }
    return rc;
}

/* A cleaning may have just removed it. */
static tarn_status copy_if_left(tarn_relocation *self, const char *from, const char *to, int64_t *size,
                                tarn_error *err)
{
    tarn_status rc = copy_as_is(self, from, to, size, err);
    return rc == TARN_NOT_FOUND ? TARN_OK : rc;
}

static tarn_status move_state(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    tarn_relocation *self = context;
    if (entry->is_folder || entry->name[0] == '.')
        return TARN_OK;
    json_t *name = json_sprintf("%s/_tarn/%s", self->metadata->folder, entry->name);
    tarn_status rc = name ? move_named(self, name, NULL, copy_if_left, err) : tarn_nomem(err);
    json_decref(name);
    return rc;
}

tarn_status tarn_iceberg_relocate(tarn_storage *storage, const tarn_iceberg_metadata *metadata,
                                  const char *folder, json_t **out, tarn_error *err)
{
    tarn_relocation self = {storage, metadata, folder, {0}};
    tarn_buf text = {0};
    char *state_folder = tarn_sprintf("%s/_tarn", metadata->folder);
    /* Not json_deep_copy, which leaves members out when memory runs short. */
    tarn_json_dump(metadata->entry.metadata, &text);
    tarn_status rc =
        state_folder && !text.failed ? tarn_json_load(tarn_buf_bytes(&text), out, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = move_history(&self, *out, err);
    if (rc == TARN_OK)
        rc = tarn_storage_list(storage, state_folder, move_state, &self, err);
    if (rc == TARN_OK)
        rc = move_named(&self, json_object_get(json_object_get(*out, "properties"), "write.data.path"), NULL,
                        NULL, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(json_object_set_new(*out, "location", json_string(folder)) == 0 &&
                                json_object_set_new(*out, "metadata-log", json_array()) == 0,
                            err);
    tarn_map_dispose(&self.sizes);
    tarn_buf_dispose(&text);
    tarn_free(state_folder);
    return rc;
}
