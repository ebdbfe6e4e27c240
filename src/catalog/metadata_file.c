#include "catalog/metadata_file.h"

#define ZLIB_CONST
#include <limits.h>
#include <strings.h>
#include <zlib.h>

#include "base/runtime.h"
#include "catalog/json.h"
#include "catalog/legacy.h"

enum {
    GZIP_WINDOW = 16 + MAX_WBITS,
    GZIP_MEMORY_LEVEL = 8,
    STEP_BYTES = 64 << 10,
    MAX_METADATA_BYTES = 1 << 30,
};

static void *allocate(void *unused, unsigned count, unsigned size)
{
    (void)unused;
    return tarn_alloc(count, size);
}

static void release(void *unused, void *block)
{
    (void)unused;
    tarn_free(block);
}

/* Replaces the contents of `data` with their gzipped form, or the reverse. */
static tarn_status recode(tarn_buf *data, bool compress, tarn_error *err)
{
    tarn_buf out = {0};
    z_stream stream = {.next_in = data->data,
                       .avail_in = (unsigned)TARN_MIN(data->size, UINT_MAX),
                       .zalloc = allocate,
                       .zfree = release};
    int result = compress ? deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY_LEVEL,
                                         Z_DEFAULT_STRATEGY)
                          : inflateInit2(&stream, GZIP_WINDOW);
    while (result == Z_OK && out.size < MAX_METADATA_BYTES && tarn_buf_reserve(&out, STEP_BYTES)) {
        stream.next_out = out.data + out.size;
        stream.avail_out = STEP_BYTES;
        result = compress ? deflate(&stream, Z_FINISH) : inflate(&stream, Z_NO_FLUSH);
        out.size += STEP_BYTES - stream.avail_out;
    }
    (compress ? deflateEnd : inflateEnd)(&stream);
    tarn_buf_dispose(data);
    *data = out;
    if (out.failed || result == Z_MEM_ERROR)
        return tarn_nomem(err);
    return result == Z_STREAM_END
               ? TARN_OK
               : tarn_fail(err, TARN_CORRUPT, "the gzip stream is damaged, or above 1 GiB");
}

tarn_status tarn_metadata_file_read(tarn_storage *storage, tarn_recent *recent, const char *uri,
                                    tarn_catalog_entry *out, tarn_error *err)
{
    tarn_buf text = {0};
    tarn_catalog_entry entry = {0};

    tarn_status rc = tarn_storage_get(storage, uri, &text, err);
    if (rc != TARN_OK)
        goto done;
    tarn_json_use_runtime(); /* Even for a recent tree, so that one failed allocation does not last. */
    if (tarn_bytes_starts(tarn_buf_bytes(&text), tarn_bytes_of("\x1f\x8b")))
        rc = recode(&text, false, err);
    if (rc == TARN_OK && !(entry.metadata = tarn_recent_find(recent, tarn_buf_bytes(&text))) &&
        (rc = tarn_json_load(tarn_buf_bytes(&text), &entry.metadata, err)) == TARN_OK)
        rc = tarn_allocated(tarn_legacy_complete(entry.metadata), err);
    if (rc == TARN_OK)
        rc = tarn_allocated((entry.metadata_location = tarn_strdup(uri)), err);
    if (rc == TARN_OK) {
        *out = entry;
    } else {
        tarn_catalog_entry_dispose(&entry);
        rc = tarn_wrap(err, "read %s", uri);
    }
done:
    tarn_buf_dispose(&text);
    return rc;
}

bool tarn_metadata_file_is_gzipped(const json_t *metadata)
{
    const char *codec = tarn_metadata_property(metadata, TARN_METADATA_CODEC_PROPERTY);
    return codec && strcasecmp(codec, "gzip") == 0;
}

tarn_status tarn_metadata_file_create(tarn_storage *storage, tarn_recent *recent,
                                      const tarn_catalog_entry *entry, const json_t *previous,
                                      tarn_error *err)
{
    tarn_buf text = {0};
    tarn_json_dump(entry->metadata, &text);
    tarn_status rc = tarn_buf_status(&text, err);
    if (rc == TARN_OK)
        tarn_recent_add(recent, tarn_buf_bytes(&text), entry->metadata, previous);
    if (rc == TARN_OK && tarn_metadata_file_is_gzipped(previous))
        rc = recode(&text, true, err);
    /* Writers race only for a vN. Other names are random, and so serve in a store that cannot refuse one. */
    const char *uri = entry->metadata_location, *name = strrchr(uri, '/');
    bool is_contested = !name || name[1] == 'v';
    if (rc == TARN_OK)
        rc = (is_contested ? tarn_storage_create : tarn_storage_replace)(storage, uri, tarn_buf_bytes(&text),
                                                                         err);
    tarn_buf_dispose(&text);
    return rc;
}
