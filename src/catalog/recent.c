#include "catalog/recent.h"

#include "base/hash.h"
#include "base/runtime.h"

enum {
    MEMORY_PER_TEXT_BYTE = 256 /* A tree is about six times its text, so all take a fortieth of the limit. */
};

void tarn_recent_init(tarn_recent *recent)
{
    *recent = (tarn_recent){.lock = PTHREAD_MUTEX_INITIALIZER};
}

json_t *tarn_recent_find(tarn_recent *recent, tarn_bytes text)
{
    json_t *found = NULL;
    if (!recent)
        return NULL;
    uint64_t hash = tarn_hash(text);
    pthread_mutex_lock(&recent->lock);
    for (size_t i = 0; !found && i < recent->count; i++)
        if (recent->items[i].hash == hash && recent->items[i].size == text.size)
            found = json_incref(recent->items[i].tree);
    pthread_mutex_unlock(&recent->lock);
    return found;
}

static void forget(tarn_recent *recent, size_t place)
{
    struct tarn_recent_tree *item = &recent->items[place];
    json_decref(item->tree);
    recent->size -= item->size;
    memmove(item, item + 1, (--recent->count - place) * sizeof *item);
}

void tarn_recent_add(tarn_recent *recent, tarn_bytes text, json_t *tree, const json_t *successor_of)
{
    size_t room = tarn_memory_limit() / MEMORY_PER_TEXT_BYTE;
    if (!recent || text.size > room)
        return;
    uint64_t hash = tarn_hash(text);
    pthread_mutex_lock(&recent->lock);
    for (size_t i = recent->count; i-- > 0;)
        if (recent->items[i].tree == successor_of)
            forget(recent, i);
    while (recent->count == TARN_RECENT_COUNT || recent->size + text.size > room)
        forget(recent, 0);
    recent->items[recent->count++] = (struct tarn_recent_tree){json_incref(tree), hash, text.size};
    recent->size += text.size;
    pthread_mutex_unlock(&recent->lock);
}

void tarn_recent_dispose(tarn_recent *recent)
{
    while (recent->count > 0)
        forget(recent, recent->count - 1);
    pthread_mutex_destroy(&recent->lock);
}
