#include "ingest/spark_checkpoint.h"

#include <inttypes.h>

#include "base/runtime.h"
#include "catalog/json.h"
#include "model/number.h"
#include "source/open.h"

enum {
    NO_BATCH = -1
};

static bool is_whole_number(const char *text, int64_t *out)
{
    return !text[strspn(text, "0123456789")] && tarn_parse_integer(tarn_bytes_of(text), out);
}

static tarn_status refuse_offsets(tarn_error *err)
{
    return tarn_fail(err, TARN_INVALID, "expected Kafka offsets, such as {\"topic\":{\"0\":400,\"1\":310}}");
}

static tarn_status add_topic(const char *topic, json_t *partitions, tarn_positions *out, tarn_error *err)
{
    if (!json_is_object(partitions))
        return refuse_offsets(err);
    for (void *at = json_object_iter(partitions); at; at = json_object_iter_next(partitions, at)) {
        const json_t *offset = json_object_iter_value(at);
        int64_t partition = 0;
        if (!is_whole_number(json_object_iter_key(at), &partition) || partition > INT32_MAX ||
            !json_is_integer(offset) || json_integer_value(offset) < TARN_OFFSET_EARLIEST)
            return refuse_offsets(err);
        if (!tarn_positions_add(out,
                                &(tarn_position){topic, (int32_t)partition, json_integer_value(offset), 0}))
            return tarn_nomem(err);
    }
    return TARN_OK;
}

tarn_status tarn_spark_offsets_parse(tarn_bytes text, tarn_positions *out, tarn_error *err)
{
    tarn_json_use_runtime();
    json_t *topics = json_loadb((const char *)text.data, text.size, JSON_REJECT_DUPLICATES, NULL);
    tarn_status rc = json_is_object(topics) ? TARN_OK : refuse_offsets(err);
    for (void *at = json_object_iter(topics); rc == TARN_OK && at; at = json_object_iter_next(topics, at))
        rc = add_topic(json_object_iter_key(at), json_object_iter_value(at), out, err);
    json_decref(topics);
    return rc;
}

static tarn_bytes take_line(tarn_bytes *rest)
{
    const uint8_t *end = rest->size > 0 ? memchr(rest->data, '\n', rest->size) : NULL;
    tarn_bytes line = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    *rest = tarn_bytes_after(*rest, line.size + (end != NULL));
    line.size -= line.size > 0 && line.data[line.size - 1] == '\r';
    return line;
}

/* TARN_NOT_FOUND if the batch has no offset for its source. */
static tarn_status parse_log(tarn_bytes rest, bool is_batch, tarn_positions *out, tarn_error *err)
{
    if (rest.size > 0 && rest.data[0] == 0)
        rest = tarn_bytes_after(rest, 1);
    if (!tarn_bytes_is(take_line(&rest), "v1"))
        return tarn_fail(err, TARN_UNSUPPORTED, "its first line is not v1, the only version that tarn knows");
    if (is_batch)
        take_line(&rest);
    tarn_bytes offsets = take_line(&rest);
    while (rest.size > 0)
        if (take_line(&rest).size > 0)
            return tarn_fail(err, TARN_UNSUPPORTED, "the query has more than one source");
    if (tarn_bytes_is(offsets, "-"))
        return tarn_fail(err, TARN_NOT_FOUND, "it has no offsets");
    return tarn_spark_offsets_parse(offsets, out, err);
}

/* Reads where the batch ends. For NO_BATCH, or one that read nothing, that is where the first starts. */
static tarn_status read_end(tarn_storage *storage, const char *folder, int64_t batch, tarn_positions *out,
                            tarn_error *err)
{
    tarn_buf file = {0};
    char *uri = batch == NO_BATCH ? tarn_sprintf("%s/sources/0/0", folder)
                                  : tarn_sprintf("%s/offsets/%" PRId64, folder, batch);
    tarn_status rc = uri ? tarn_storage_get(storage, uri, &file, err) : tarn_nomem(err);
    if (rc == TARN_OK && (rc = parse_log(tarn_buf_bytes(&file), batch != NO_BATCH, out, err)) != TARN_OK)
        rc = rc == TARN_NOT_FOUND && batch != NO_BATCH ? read_end(storage, folder, NO_BATCH, out, err)
                                                       : tarn_wrap(err, "read %s", uri);
    tarn_buf_dispose(&file);
    tarn_free(uri);
    return rc;
}

static tarn_status note_batch(void *last, const tarn_storage_entry *entry, tarn_error *err)
{
    int64_t batch = 0;
    (void)err;
    if (is_whole_number(entry->name, &batch))
        *(int64_t *)last = TARN_MAX(*(int64_t *)last, batch);
    return TARN_OK;
}

static tarn_status find_last_batch(tarn_storage *storage, const char *folder, const char *log, int64_t *out,
                                   tarn_error *err)
{
    char *uri = tarn_sprintf("%s/%s", folder, log);
    *out = NO_BATCH;
    tarn_status rc = uri ? tarn_storage_list(storage, uri, note_batch, out, err) : tarn_nomem(err);
    tarn_free(uri);
    return rc;
}

tarn_status tarn_spark_checkpoint_load(tarn_storage *storage, const char *folder, bool trusts_commits,
                                       tarn_spark_checkpoint *out, tarn_error *err)
{
    int64_t last_done = NO_BATCH;

    *out = (tarn_spark_checkpoint){0};
    tarn_status rc = find_last_batch(storage, folder, "offsets", &out->last_begun_batch, err);
    if (rc == TARN_OK && trusts_commits)
        rc = find_last_batch(storage, folder, "commits", &last_done, err);
    if (rc == TARN_OK) {
        rc = read_end(storage, folder, last_done, &out->done, err);
        out->exists = rc == TARN_OK || out->last_begun_batch != NO_BATCH;
        /* Without the first batch's start, the start of each partition is surely early enough. */
        if (rc == TARN_NOT_FOUND && last_done == NO_BATCH)
            rc = TARN_OK;
    }
    if (rc == TARN_OK && out->last_begun_batch > last_done)
        rc = read_end(storage, folder, out->last_begun_batch, &out->begun, err);
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, "Spark's checkpoint");
}

void tarn_spark_checkpoint_dispose(tarn_spark_checkpoint *checkpoint)
{
    tarn_positions_dispose(&checkpoint->done);
    tarn_positions_dispose(&checkpoint->begun);
}

bool tarn_spark_checkpoint_overlaps(const tarn_spark_checkpoint *checkpoint, const tarn_streams *streams)
{
    for (size_t i = 0; i < streams->count; i++) {
        const tarn_stream *stream = streams->items[i];
        const tarn_position *begun = tarn_positions_find(&checkpoint->begun, stream->name, stream->partition);
        if (stream->kind == TARN_STREAM_PARTITION && begun && begun->offset > stream->next_offset)
            return true;
    }
    return false;
}
