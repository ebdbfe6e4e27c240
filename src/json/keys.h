/* Reading an object's members by predicting each from the one before.
 *
 * Messages of one stream repeat their keys in the same order. So a tarn_json_keys remembers, for one place in
 * the message, the bytes that lay between two values (`,"name":`, with whatever spaces) and which came next.
 * A right guess costs one comparison; a wrong one parses the name and looks it up. One thread at a time. */
#pragma once

#include "base/map.h"
#include "json/reader.h"

enum {
    TARN_JSON_UNTAGGED = -1
};

typedef struct tarn_json_key {
    uint64_t head[2], mask[2]; /* The first 16 bytes of `lead`. */
    tarn_bytes lead; /* From the end of the last value, or the opening brace, to this one's start. */
    struct tarn_json_key *next;
    int32_t tag;     /* The caller's: what the name means to it. At first TARN_JSON_UNTAGGED. */
    tarn_bytes name; /* Unescaped. */
} tarn_json_key;

/* A zeroed tarn_json_keys knows none. */
typedef struct tarn_json_keys {
    tarn_json_key *first;
    tarn_json_key **all;
    size_t capacity, bytes;
    tarn_map by_lead; /* To an index in `all`. */
    tarn_arena arena;
} tarn_json_keys;

/* The `fault` when memory ran out. */
extern const char tarn_json_no_memory[];

void tarn_json_keys_dispose(tarn_json_keys *keys);
tarn_json_key *tarn_json_learn_key(tarn_json *in, tarn_json_keys *keys, tarn_json_key *previous);

TARN_INLINE bool tarn_json_key_comes(const tarn_json *in, const tarn_json_key *key)
{
    size_t left = (size_t)(in->end - in->at);
    uint64_t head[2];
    if (TARN_UNLIKELY(left < sizeof head))
        return tarn_bytes_starts(tarn_bytes_over(in->at, left), key->lead);
    memcpy(head, in->at, sizeof head);
    if (((head[0] ^ key->head[0]) & key->mask[0]) | ((head[1] ^ key->head[1]) & key->mask[1]))
        return false;
    return key->lead.size <= sizeof head || tarn_bytes_starts(tarn_bytes_over(in->at, left), key->lead);
}

/* The key after `previous`, or with NULL the first of the object whose brace is at `in->at`. The caller reads
 * its value, and may keep the key until it starts the next object. NULL is the object's end, or a fault. */
TARN_INLINE tarn_json_key *tarn_json_next_key(tarn_json *in, tarn_json_keys *keys, tarn_json_key *previous)
{
    tarn_json_key *guess = previous ? previous->next : keys->first;
    if (TARN_LIKELY(guess && tarn_json_key_comes(in, guess))) {
        in->at += guess->lead.size;
        return guess;
    }
    if (previous && in->at < in->end && *in->at == '}') {
        in->at++;
        return NULL;
    }
    return tarn_json_learn_key(in, keys, previous);
}
