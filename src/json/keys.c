#include "json/keys.h"

#include "base/runtime.h"

/* Keys that never repeat, such as ids used as names, must not fill the memory. */
enum {
    MOST_REMEMBERED_BYTES = 4 << 20
};

const char tarn_json_no_memory[] = "out of memory";

void tarn_json_keys_dispose(tarn_json_keys *keys)
{
    tarn_free(keys->all);
    tarn_map_dispose(&keys->by_lead);
    tarn_arena_dispose(&keys->arena);
    *keys = (tarn_json_keys){0};
}

static tarn_json_key *add_key(tarn_json_keys *keys, tarn_bytes lead, const tarn_json_token *name)
{
    tarn_buf scratch = {0};
    tarn_bytes text = tarn_json_text(name, &scratch);
    size_t index = keys->by_lead.count;
    tarn_json_key *key = tarn_arena_alloc(&keys->arena, 1, sizeof *key);
    const char *lead_copy = tarn_arena_copy(&keys->arena, lead),
               *name_copy = tarn_arena_copy(&keys->arena, text);
    bool ok = key && lead_copy && name_copy && !scratch.failed &&
              TARN_RESERVE(keys->all, keys->capacity, index + 1) && tarn_map_put(&keys->by_lead, lead, index);
    tarn_buf_dispose(&scratch);
    if (!ok)
        return NULL;
    key->lead = tarn_bytes_over(lead_copy, lead.size);
    key->name = tarn_bytes_over(name_copy, text.size);
    key->tag = TARN_JSON_UNTAGGED;
    memcpy(key->head, lead.data, TARN_MIN(lead.size, sizeof key->head));
    memset(key->mask, 0xFF, TARN_MIN(lead.size, sizeof key->mask));
    keys->bytes += sizeof *key + 3 * lead.size;
    if (keys->bytes > MOST_REMEMBERED_BYTES)
        keys->first = NULL; /* So that the next object starts with a wrong guess, where all is forgotten. */
    return keys->all[index] = key;
}

tarn_json_key *tarn_json_learn_key(tarn_json *in, tarn_json_keys *keys, tarn_json_key *previous)
{
    const uint8_t *start = in->at;
    size_t count = previous != NULL, index;
    tarn_json_token name;
    if (!tarn_json_member(in, &count, &name))
        return NULL;
    tarn_json_peek(in);
    if (!previous && keys->bytes > MOST_REMEMBERED_BYTES)
        tarn_json_keys_dispose(keys);
    tarn_bytes lead = tarn_bytes_over(start, (size_t)(in->at - start));
    tarn_json_key *key =
        tarn_map_get(&keys->by_lead, lead, &index) ? keys->all[index] : add_key(keys, lead, &name);
    if (!key)
        in->fault = tarn_json_no_memory;
    *(previous ? &previous->next : &keys->first) = key;
    return key;
}
