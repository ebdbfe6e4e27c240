#include "ingest/mark.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/runtime.h"
#include "base/utf8.h"
#include "ingest/document.h"

tarn_status tarn_mark_load(tarn_mark *mark, tarn_storage *storage, const char *warehouse, const char *group,
                           tarn_error *err)
{
    json_t *stored = NULL;
    *mark = (tarn_mark){.storage = storage, .group = group};
    if (!tarn_utf8_valid(tarn_bytes_of(group)))
        return tarn_fail(err, TARN_MISUSE, "--group is not UTF-8 text");
    /* A group's name may be any text, so the file is named by its hash. */
    mark->uri =
        tarn_sprintf("%s/_tarn/pipelines/%016" PRIx64 ".json", warehouse, tarn_hash(tarn_bytes_of(group)));
    if (!mark->uri)
        return tarn_nomem(err);

    tarn_status rc = tarn_document_read(storage, mark->uri, &stored, err);
    if (rc == TARN_OK &&
        tarn_positions_from_json(json_object_get(stored, "positions"), &mark->positions, err) != TARN_OK)
        rc = tarn_wrap(err, "read %s", mark->uri);
    mark->has_stored_rows = json_is_true(json_object_get(stored, "has-stored-rows"));
    json_decref(stored);
    return rc == TARN_NOT_FOUND ? TARN_OK : rc;
}

void tarn_mark_dispose(tarn_mark *mark)
{
    tarn_free(mark->uri);
    tarn_positions_dispose(&mark->positions);
    *mark = (tarn_mark){0};
}

tarn_status tarn_mark_advance(tarn_mark *mark, const tarn_streams *streams, bool stored_rows, tarn_error *err)
{
    bool changed = false;
    for (size_t i = 0; i < streams->count; i++) {
        const tarn_stream *stream = streams->items[i];
        if (stream->kind != TARN_STREAM_PARTITION)
            continue;
        tarn_position *known = tarn_positions_find(&mark->positions, stream->id, stream->partition);
        tarn_position now = {stream->id, stream->partition, stream->next_offset, 0};
        changed |= !known || known->offset != now.offset;
        if (known)
            known->offset = now.offset;
        else if (!tarn_positions_add(&mark->positions, &now))
            return tarn_nomem(err);
    }
    if (!changed)
        return TARN_OK;
    mark->has_stored_rows |= stored_rows;
    return tarn_document_write(mark->storage, mark->uri,
                               json_pack("{s:s, s:b, s:o}", "group", mark->group, "has-stored-rows",
                                         mark->has_stored_rows, "positions",
                                         tarn_positions_to_json(&mark->positions)),
                               err);
}
