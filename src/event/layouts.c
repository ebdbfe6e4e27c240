#include "event/layouts.h"

#include "base/runtime.h"
#include "json/keys.h"

enum {
    MOST_COMPARED = 64, /* With more, finding the text's end and hashing it is cheaper. */
    MOST_BYTES = 8 << 20,
};

void tarn_layouts_dispose(tarn_layouts *cache)
{
    tarn_free(cache->all);
    tarn_map_dispose(&cache->by_text);
    tarn_arena_dispose(&cache->arena);
    *cache = (tarn_layouts){.serial = cache->serial};
}

static tarn_layout *add(tarn_layouts *cache, tarn_bytes text)
{
    if (cache->bytes > MOST_BYTES)
        tarn_layouts_dispose(cache);
    size_t index = cache->by_text.count;
    tarn_layout *layout = tarn_arena_alloc(&cache->arena, 1, sizeof *layout);
    const char *copy = tarn_arena_copy(&cache->arena, text);
    if (!layout || !copy || !TARN_RESERVE(cache->all, cache->capacity, index + 1) ||
        !tarn_map_put(&cache->by_text, text, index))
        return NULL;
    *layout = (tarn_layout){.text = tarn_bytes_over(copy, text.size), .serial = ++cache->serial};
    cache->bytes += sizeof *layout + text.size;
    return cache->all[index] = layout;
}

static bool take_known(tarn_json *in, const tarn_layout *layout)
{
    bool comes = tarn_bytes_starts(tarn_bytes_over(in->at, (size_t)(in->end - in->at)), layout->text);
    in->at += comes ? layout->text.size : 0;
    return comes;
}

tarn_layout *tarn_layouts_take(tarn_layouts *cache, tarn_json *in)
{
    size_t count = cache->by_text.count, index;
    tarn_json_token token;

    if (cache->last && take_known(in, cache->last))
        return cache->last;
    for (size_t i = 0; count <= MOST_COMPARED && i < count; i++)
        if (take_known(in, cache->all[i]))
            return cache->last = cache->all[i];
    if (!tarn_json_value(in, &token))
        return NULL;
    cache->last =
        tarn_map_get(&cache->by_text, token.text, &index) ? cache->all[index] : add(cache, token.text);
    if (!cache->last)
        in->fault = tarn_json_no_memory;
    return cache->last;
}

tarn_status tarn_layouts_read(tarn_layouts *cache, tarn_layout *layout, tarn_wire_fn read, tarn_error *err)
{
    if (layout->is_read)
        return TARN_OK;
    cache->bytes += layout->text.size;
    tarn_status rc = read(layout->text, &cache->arena, &layout->row, err);
    layout->is_read = rc == TARN_OK;
    return rc;
}
