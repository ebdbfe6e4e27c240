#include "iceberg/paths.h"

#include <inttypes.h>

#include "base/runtime.h"
#include "model/calendar.h"
#include "storage/uri.h"

enum {
    MAX_PIECE_BYTES = 100 /* A name and a value together stay below the 255 bytes of a folder's name. */
};

tarn_bytes tarn_iceberg_path_key(tarn_bytes uri)
{
    size_t at = 0;
    while (at < uri.size && uri.data[at] != ':' && uri.data[at] != '/')
        at++;
    if (tarn_bytes_starts(tarn_bytes_after(uri, at), tarn_bytes_of("://"))) {
        for (at += 3; at < uri.size && uri.data[at] != '/';)
            at++;
        return tarn_bytes_after(uri, at);
    }
    if (tarn_bytes_starts(tarn_bytes_after(uri, at), tarn_bytes_of(":/")))
        return tarn_bytes_after(uri, at + 1);
    return tarn_bytes_starts(uri, tarn_bytes_of("./")) ? tarn_bytes_after(uri, 2) : uri;
}

/* How much of `path`, the key of `uri`, is `folder`; or 0 if it lies elsewhere. A bucket has one spelling. */
static size_t shared_size(const char *uri, tarn_bytes path, const char *folder)
{
    tarn_uri own = tarn_uri_split(uri), other = tarn_uri_split(folder);
    if (own.kind == TARN_URI_S3 && other.kind == TARN_URI_S3 &&
        !tarn_bytes_equal(own.authority, other.authority))
        return 0;
    tarn_bytes prefix = tarn_iceberg_path_key(tarn_location_trim(folder));
    bool within = path.size > prefix.size && tarn_bytes_starts(path, prefix) && path.data[prefix.size] == '/';
    return within ? prefix.size : 0;
}

/* Relative paths mean nothing without their writer's working folder. The manifest list's shows which part of
 * them is the table, where the table's location does not. */
static size_t relative_size(const tarn_iceberg_metadata *metadata, const char *uri, tarn_bytes path)
{
    const char *list = tarn_json_member_text(metadata->snapshot, "manifest-list");
    if (!list || uri[0] == '/' || strchr(uri, ':'))
        return 0;
    tarn_bytes folder = tarn_iceberg_path_key(tarn_bytes_of(list));
    const char *end = strstr((const char *)folder.data, "/metadata/");
    size_t size = end ? (size_t)(end - (const char *)folder.data) : 0;
    return size && tarn_bytes_starts(path, tarn_bytes_over(folder.data, size + 1)) ? size : 0;
}

char *tarn_iceberg_locate(const tarn_iceberg_metadata *metadata, const char *uri)
{
    tarn_bytes path = tarn_iceberg_path_key(tarn_bytes_of(uri));
    size_t old_size = shared_size(uri, path, metadata->location),
           new_size = shared_size(uri, path, metadata->folder);
    size_t size = old_size || new_size ? TARN_MAX(old_size, new_size) : relative_size(metadata, uri, path);
    return size ? tarn_sprintf("%s%s", metadata->folder, (const char *)path.data + size) : tarn_strdup(uri);
}

void tarn_iceberg_expect(tarn_preload *preload, const tarn_iceberg_metadata *metadata, const char *uri,
                         int64_t size_bytes)
{
    if (tarn_uri_is_remote(metadata->folder))
        tarn_preload_expect(preload, tarn_iceberg_locate(metadata, uri), (uint64_t)size_bytes);
}

tarn_status tarn_iceberg_fetch(tarn_storage *storage, const tarn_iceberg_metadata *metadata, const char *uri,
                               tarn_buf *out, tarn_error *err)
{
    char *located = tarn_iceberg_locate(metadata, uri);
    tarn_status rc = located ? tarn_storage_get(storage, located, out, err) : tarn_nomem(err);
    tarn_free(located);
    if (rc == TARN_OK && tarn_bytes_starts(tarn_buf_bytes(out), tarn_bytes_of("AGS1")))
        return tarn_fail(err, TARN_UNSUPPORTED, "%s is encrypted, and encryption is not supported", uri);
    /* To a caller, TARN_NOT_FOUND would mean that there is no such table. */
    return rc == TARN_NOT_FOUND ? tarn_fail(err, TARN_CORRUPT, "%s", err->message) : rc;
}

tarn_status tarn_iceberg_store(tarn_storage *storage, const char *uri, tarn_bytes contents, tarn_error *err)
{
    tarn_writer *writer = NULL;
    tarn_status rc = tarn_storage_begin(storage, uri, &writer, err);
    if (rc == TARN_OK)
        rc = tarn_writer_write(writer, contents, err);
    if (rc == TARN_OK)
        rc = tarn_writer_finish(writer, err);
    tarn_writer_close(writer);
    return rc;
}

/* Cuts only between characters, since some engines decode these names. */
static void put_escaped(tarn_bytes text, tarn_buf *out)
{
    size_t start = out->size;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (out->size - start >= MAX_PIECE_BYTES && (byte & 0xC0) != 0x80)
            break;
        bool plain = (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') ||
                     byte == '-' || byte == '_' || byte == '.';
        tarn_buf_printf(out, plain ? "%c" : "%%%02X", byte);
    }
}

void tarn_iceberg_partition_text(tarn_transform_kind transform, const tarn_value *value, tarn_buf *out)
{
    if (value->null) {
        tarn_buf_text(out, "null");
    } else if (transform == TARN_YEAR) {
        tarn_buf_printf(out, "%04" PRId64, 1970 + value->integer);
    } else if (transform == TARN_MONTH) {
        int64_t years = tarn_floor_div(value->integer, 12);
        tarn_buf_printf(out, "%04" PRId64 "-%02" PRId64, 1970 + years, value->integer - years * 12 + 1);
    } else if (transform == TARN_HOUR) {
        int64_t days = tarn_floor_div(value->integer, 24);
        tarn_format_date(days, out);
        tarn_buf_printf(out, "-%02" PRId64, value->integer - days * 24);
    } else {
        tarn_value_format(value, out);
    }
}

void tarn_iceberg_partition_path(const tarn_partition_spec *spec, const tarn_value *tuple, tarn_buf *out)
{
    tarn_buf text = {0};
    for (size_t i = 0; i < spec->count; i++) {
        text.size = 0;
        tarn_iceberg_partition_text(spec->fields[i].transform.kind, &tuple[i], &text);
        tarn_buf_byte(out, '/');
        put_escaped(tarn_bytes_of(spec->fields[i].name), out);
        tarn_buf_byte(out, '=');
        put_escaped(tarn_buf_bytes(&text), out);
    }
    out->failed |= text.failed;
    tarn_buf_dispose(&text);
}
