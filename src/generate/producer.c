#include "generate/producer.h"

#include <inttypes.h>

#include "base/runtime.h"
#include "generate/members.h"
#include "source/kafka_url.h"

static tarn_status read_kafka(json_t *producer, tarn_arena *arena, tarn_target *out, tarn_error *err)
{
    const char *type, *server = "", *topic = "";
    int64_t port = 9092;
    const tarn_gen_member members[] = {
        {"type", .text = &type},
        {"broker.server", .required = true, .text = &server},
        {"broker.port", .number = &port, .least = 1, .most = UINT16_MAX},
        {"topic", .required = true, .text = &topic},
        {"sync", .flag = &out->sync},
        {"flatten", .flag = &out->flatten},
        {0},
    };
    tarn_status rc = tarn_members_read(producer, members, err);
    if (rc != TARN_OK)
        return rc;
    char *url = tarn_sprintf(TARN_KAFKA_SCHEME "%s:%" PRId64 "/%s", server, port, topic);
    out->open = tarn_kafka_sink_open;
    out->address = url ? tarn_arena_copy(arena, tarn_bytes_of(url)) : NULL;
    tarn_free(url);
    return out->address ? tarn_kafka_sink_check(out->address, err) : tarn_nomem(err);
}

static tarn_status read_file(json_t *producer, tarn_target *out, tarn_error *err)
{
    const char *type;
    const tarn_gen_member members[] = {
        {"type", .text = &type},
        {"output.directory", .required = true, .text = &out->address},
        {"file.prefix", .text = &out->prefix},
        {"file.extension", .text = &out->extension},
        {0},
    };
    *out = (tarn_target){.open = tarn_folder_sink_open, .address = "", .prefix = "", .extension = ".json"};
    tarn_status rc = tarn_members_read(producer, members, err);
    if (rc == TARN_OK && !out->address[0])
        return tarn_fail(err, TARN_MISUSE, "output.directory is empty");
    if (rc == TARN_OK && (strchr(out->prefix, '/') || strchr(out->extension, '/')))
        return tarn_fail(err, TARN_MISUSE, "file.prefix and file.extension cannot hold a slash");
    return rc;
}

static tarn_status read_producer(json_t *producer, tarn_arena *arena, tarn_target *out, tarn_error *err)
{
    const char *type = json_string_value(json_object_get(producer, "type"));
    if (!type)
        return tarn_fail(err, TARN_MISUSE, "it needs a type: kafka, file or logger");
    if (strcmp(type, "kafka") == 0)
        return read_kafka(producer, arena, out, err);
    if (strcmp(type, "file") == 0)
        return read_file(producer, out, err);
    if (strcmp(type, "logger") != 0)
        return tarn_fail(err, TARN_MISUSE,
                         "tarn has no producer \"%.*s\"; use kafka, file or logger, or give --to",
                         TARN_SHOW(tarn_bytes_of(type)));
    out->open = tarn_output_sink_open;
    return tarn_members_read(producer, (const tarn_gen_member[]){{"type", .text = &type}, {0}}, err);
}

tarn_status tarn_producers_read(json_t *producers, tarn_arena *arena, tarn_targets *out, tarn_error *err)
{
    out->count = json_array_size(producers);
    if (!(out->items = tarn_arena_alloc(arena, out->count, sizeof *out->items)))
        return tarn_nomem(err);
    for (size_t i = 0; i < out->count; i++)
        if (read_producer(json_array_get(producers, i), arena, &out->items[i], err) != TARN_OK)
            return tarn_wrap(err, "producers[%zu]", i);
    return TARN_OK;
}
