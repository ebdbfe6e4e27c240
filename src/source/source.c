#include "source/source.h"

#include "base/runtime.h"
#include "base/utf8.h"

char *tarn_stream_name_of(const char *path)
{
    char *name = tarn_strdup(path);
    for (size_t at = 0, size = name ? strlen(name) : 0; at < size;) {
        uint32_t code = 0;
        size_t width = tarn_utf8_decode(tarn_bytes_over(name + at, size - at), &code);
        if (width == 0)
            name[at++] = '?';
        at += width;
    }
    return name;
}

const tarn_stream *tarn_streams_find(const tarn_streams *streams, const char *id, int32_t partition)
{
    for (size_t i = 0; i < streams->count; i++)
        if (streams->items[i]->partition == partition && strcmp(streams->items[i]->id, id) == 0)
            return streams->items[i];
    return NULL;
}

bool tarn_streams_add(tarn_streams *streams, tarn_stream *stream)
{
    if (!TARN_RESERVE(streams->items, streams->capacity, streams->count + 1))
        return false;
    stream->number = (uint32_t)streams->count;
    streams->items[streams->count++] = stream;
    return true;
}

void tarn_streams_dispose(tarn_streams *streams)
{
    tarn_free(streams->items);
    *streams = (tarn_streams){0};
}

tarn_status tarn_source_poll(tarn_source *source, const tarn_poll *poll, tarn_delivery *out, tarn_error *err)
{
    TARN_ASSERT(poll->max_messages > 0);
    *out = (tarn_delivery){0};
    return source->ops->poll(source, poll, out, err);
}

void tarn_source_acknowledge(tarn_source *source)
{
    if (source->ops->acknowledge)
        source->ops->acknowledge(source);
}

int64_t tarn_source_lag(tarn_source *source)
{
    return source->ops->lag ? source->ops->lag(source) : 0;
}

void tarn_source_free(tarn_source *source)
{
    if (source)
        source->ops->destroy(source);
}

tarn_status tarn_stream_position(const tarn_stream *stream, tarn_position *out, tarn_error *err)
{
    *out = (tarn_position){stream->id, stream->partition, stream->next_offset, 0};
    if (!stream->source->ops->position)
        return TARN_OK;
    return stream->source->ops->position(stream->source, stream, out, err);
}

tarn_status tarn_stream_contains(const tarn_stream *stream, const tarn_position *position, bool *out,
                                 tarn_error *err)
{
    *out = false;
    if (!stream->source->ops->contains || position->partition != stream->partition ||
        strcmp(position->source_id, stream->id) != 0)
        return TARN_OK;
    return stream->source->ops->contains(stream->source, stream, position, out, err);
}

int64_t tarn_stream_time_ms(const tarn_stream *stream, const tarn_message *message)
{
    return stream->source->ops->time_ms ? stream->source->ops->time_ms(message) : -1;
}

void tarn_stream_locate(const tarn_stream *stream, const tarn_message *message, char *out, size_t size)
{
    stream->source->ops->locate(stream->source, message, out, size);
}

tarn_status tarn_stream_headers(const tarn_stream *stream, const tarn_message *message, tarn_header_fn visit,
                                void *context, tarn_error *err)
{
    if (!stream->source->ops->headers)
        return TARN_OK;
    return stream->source->ops->headers(stream->source, message, visit, context, err);
}
