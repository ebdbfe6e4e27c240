#include "iceberg/suspects.h"

#include "base/runtime.h"

enum {
    ABSENT,
    OPEN,
    CLEARED,
};

/* Undoes one layer of escapes in place. False if there was none. */
static bool unescape(tarn_buf *text)
{
    size_t size = 0;
    for (size_t i = 0; i < text->size; i++) {
        uint8_t byte = text->data[i];
        if (byte == '%' && i + 2 < text->size && tarn_hex_digit(text->data[i + 1]) >= 0 &&
            tarn_hex_digit(text->data[i + 2]) >= 0) {
            byte = (uint8_t)(tarn_hex_digit(text->data[i + 1]) * 16 + tarn_hex_digit(text->data[i + 2]));
            i += 2;
        }
        text->data[size++] = byte == '+' ? ' ' : byte;
    }
    bool has_changed = size < text->size;
    text->size = size;
    return has_changed;
}

static tarn_bytes key_of(tarn_suspects *suspects, const char *path)
{
    tarn_buf *key = &suspects->key;
    const char *slash = strrchr(path, '/');
    key->size = 0;
    tarn_buf_text(key, slash ? slash + 1 : path);
    while (unescape(key))
        continue;
    size_t start = key->size;
    while (start > 0 && key->data[start - 1] != '/')
        start--;
    return tarn_bytes_after(tarn_buf_bytes(key), start);
}

static size_t standing_of(const tarn_suspects *suspects, tarn_bytes key)
{
    size_t standing = ABSENT;
    tarn_map_get(&suspects->names, key, &standing);
    return standing;
}

tarn_status tarn_suspects_add(tarn_suspects *suspects, tarn_litter suspect, tarn_error *err)
{
    tarn_bytes uri = tarn_bytes_of(suspect.name), key = key_of(suspects, suspect.name);
    if (tarn_map_get(&suspects->uris, uri, &(size_t){0}))
        return TARN_OK;
    bool is_new = standing_of(suspects, key) == ABSENT;
    if (suspects->key.failed || !TARN_RESERVE(suspects->items, suspects->capacity, suspects->count + 1) ||
        !(suspect.name = tarn_arena_copy(&suspects->arena, uri)) || !tarn_map_put(&suspects->uris, uri, 0) ||
        (is_new && !tarn_map_put(&suspects->names, key, OPEN)))
        return tarn_nomem(err);
    suspects->items[suspects->count++] = suspect;
    suspects->open_count += is_new;
    return TARN_OK;
}

tarn_status tarn_suspects_clear(tarn_suspects *suspects, const char *path, tarn_error *err)
{
    tarn_bytes key = key_of(suspects, path);
    if (suspects->key.failed || standing_of(suspects, key) != OPEN)
        return tarn_buf_status(&suspects->key, err);
    suspects->open_count--;
    return tarn_allocated(tarn_map_put(&suspects->names, key, CLEARED), err);
}

bool tarn_suspects_holds(tarn_suspects *suspects, const char *path)
{
    return standing_of(suspects, key_of(suspects, path)) == OPEN && !suspects->key.failed;
}

void tarn_suspects_dispose(tarn_suspects *suspects)
{
    tarn_free(suspects->items);
    tarn_map_dispose(&suspects->uris);
    tarn_map_dispose(&suspects->names);
    tarn_arena_dispose(&suspects->arena);
    tarn_buf_dispose(&suspects->key);
    *suspects = (tarn_suspects){0};
}
