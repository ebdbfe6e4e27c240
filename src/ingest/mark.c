#include "ingest/mark.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/runtime.h"
#include "base/utf8.h"
#include "table/document.h"

#define MARKS_FOLDER "_tarn/pipelines"

static tarn_status read_mark(tarn_mark *mark, tarn_positions *out, tarn_error *err)
{
    json_t *stored = NULL;
    tarn_positions_dispose(out);
    tarn_status rc = tarn_document_read(mark->storage, mark->uri, &stored, err);
    if (rc == TARN_OK && tarn_positions_from_json(json_object_get(stored, "positions"), out, err) != TARN_OK)
        rc = tarn_wrap(err, "read %s", mark->uri);
    const json_t *first = json_object_get(stored, "first");
    tarn_positions_dispose(&mark->first);
    if (rc == TARN_OK && first && tarn_positions_from_json(first, &mark->first, err) != TARN_OK)
        rc = tarn_wrap(err, "read %s", mark->uri);
    json_t *understood = json_object_get(stored, "understood");
    if (rc == TARN_OK && json_is_object(understood))
        rc = tarn_allocated(json_object_update(mark->understood, understood) == 0, err);
    mark->ties_topics = json_is_true(json_object_get(stored, "ties-topics"));
    json_decref(stored);
    return rc == TARN_NOT_FOUND ? TARN_OK : rc;
}

tarn_status tarn_mark_load(tarn_mark *mark, tarn_storage *storage, const char *warehouse, const char *group,
                           tarn_error *err)
{
    *mark = (tarn_mark){.storage = storage, .group = group, .understood = json_object()};
    if (!tarn_utf8_valid(tarn_bytes_of(group)))
        return tarn_fail(err, TARN_MISUSE, "--group is not UTF-8 text");
    /* A group's name may be any text, so the file is named by its hash. */
    mark->uri =
        tarn_sprintf("%s/" MARKS_FOLDER "/%016" PRIx64 ".json", warehouse, tarn_hash(tarn_bytes_of(group)));
    tarn_status rc = mark->uri && mark->understood ? read_mark(mark, &mark->start, err) : tarn_nomem(err);
    if (rc != TARN_OK || mark->start.count == 0)
        return rc;
    char *folder = tarn_sprintf("%s/" MARKS_FOLDER, warehouse);
    rc = folder ? tarn_storage_sync_folder(storage, folder, err) : tarn_nomem(err);
    tarn_free(folder);
    return rc;
}

void tarn_mark_dispose(tarn_mark *mark)
{
    tarn_free(mark->uri);
    json_decref(mark->understood);
    tarn_positions_dispose(&mark->start);
    tarn_positions_dispose(&mark->stored);
    tarn_positions_dispose(&mark->first);
    *mark = (tarn_mark){0};
}

static tarn_status write_mark(const tarn_mark *mark, tarn_error *err)
{
    return tarn_document_write(mark->storage, mark->uri,
                               json_pack("{s:s, s:O, s:o, s:o, s:b}", "group", mark->group, "understood",
                                         mark->understood, "positions", tarn_positions_to_json(&mark->stored),
                                         "first", tarn_positions_to_json(&mark->first), "ties-topics",
                                         mark->ties_topics),
                               err);
}

tarn_status tarn_mark_look(tarn_mark *mark, tarn_error *err)
{
    return read_mark(mark, &mark->stored, err);
}

tarn_status tarn_mark_tie(tarn_mark *mark, tarn_error *err)
{
    tarn_status rc = tarn_mark_look(mark, err);
    mark->ties_topics = true;
    return rc == TARN_OK ? write_mark(mark, err) : rc;
}

static int64_t offset_in(const tarn_positions *positions, const tarn_stream *stream)
{
    const tarn_position *known = tarn_positions_find(positions, stream->id, stream->partition);
    return known ? known->offset : -1;
}

bool tarn_mark_has_left(const tarn_mark *mark, const tarn_stream *stream)
{
    int64_t offset = offset_in(&mark->stored, stream);
    return offset != stream->next_offset && offset != offset_in(&mark->start, stream);
}

int64_t tarn_mark_remaining(const tarn_mark *mark, const tarn_streams *streams)
{
    int64_t sum = 0;
    for (size_t i = 0; i < streams->count; i++) {
        const tarn_stream *stream = streams->items[i];
        int64_t done = stream->is_idle ? offset_in(&mark->stored, stream) : INT64_MAX;
        sum += done < stream->first_end ? stream->first_end - done : 0;
    }
    return sum;
}

static bool is_behind(const tarn_mark *mark, const tarn_stream *stream)
{
    return stream->kind == TARN_STREAM_PARTITION &&
           offset_in(&mark->stored, stream) < (stream->is_idle ? 0 : stream->next_offset);
}

static bool has_reached(const tarn_mark *mark, const tarn_streams *streams)
{
    for (size_t i = 0; i < streams->count; i++)
        if (is_behind(mark, streams->items[i]))
            return false;
    return true;
}

bool tarn_mark_has_stored_rows(const tarn_mark *mark, const tarn_streams *streams)
{
    for (size_t i = 0; i < streams->count; i++)
        if (json_object_get(mark->understood, streams->items[i]->id))
            return true;
    return false;
}

static tarn_status move_to(tarn_mark *mark, const tarn_stream *stream, bool stored_rows, tarn_error *err)
{
    tarn_position now, *known = tarn_positions_find(&mark->stored, stream->id, stream->partition);
    tarn_status rc = tarn_stream_position(stream, &now, err);
    if (rc != TARN_OK)
        return rc;
    const tarn_position first = {stream->id, stream->partition, .offset = stream->first_offset};
    if (known)
        *known = (tarn_position){known->source_id, now.partition, now.offset, now.hash};
    return tarn_allocated(
        (known || (tarn_positions_add(&mark->stored, &now) && tarn_positions_add(&mark->first, &first))) &&
            (!stored_rows || json_object_set(mark->understood, stream->id, json_true()) == 0),
        err);
}

tarn_status tarn_mark_advance(tarn_mark *mark, const tarn_streams *streams, bool stored_rows, tarn_error *err)
{
    if (has_reached(mark, streams))
        return TARN_OK;
    /* Other copies, and runs on other topics with the same group, have their parts of the mark. */
    tarn_status rc = tarn_mark_look(mark, err);
    if (rc != TARN_OK || has_reached(mark, streams))
        return rc;
    for (size_t i = 0; i < streams->count; i++)
        if (is_behind(mark, streams->items[i]) &&
            (rc = move_to(mark, streams->items[i], stored_rows, err)) != TARN_OK)
            return rc;
    return write_mark(mark, err);
}

typedef struct survey {
    tarn_storage *storage;
    const char *folder;
    tarn_positions *lowest;
} survey;

static tarn_status lower_to(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    const survey *self = context;
    const char *suffix = strchr(entry->name, '.');
    if (!suffix || strcmp(suffix, ".json") != 0)
        return TARN_OK;
    tarn_mark mark = {self->storage, tarn_sprintf("%s/%s", self->folder, entry->name),
                      .understood = json_object()};
    tarn_status rc = mark.uri && mark.understood ? read_mark(&mark, &mark.start, err) : tarn_nomem(err);
    for (size_t i = 0; rc == TARN_OK && i < mark.start.count; i++) {
        const tarn_position *next = &mark.start.items[i];
        tarn_position *known = tarn_positions_find(self->lowest, next->source_id, next->partition);
        if (known)
            known->offset = TARN_MIN(known->offset, next->offset);
        else
            rc = tarn_allocated(tarn_positions_add(self->lowest, next), err);
    }
    tarn_mark_dispose(&mark);
    return rc;
}

tarn_status tarn_marks_lowest(tarn_storage *storage, const char *warehouse, tarn_positions *out,
                              tarn_error *err)
{
    char *folder = tarn_sprintf("%s/" MARKS_FOLDER, warehouse);
    tarn_status rc = folder
                         ? tarn_storage_list(storage, folder, lower_to, &(survey){storage, folder, out}, err)
                         : tarn_nomem(err);
    tarn_free(folder);
    return rc;
}
