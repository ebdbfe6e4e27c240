#include "ingest/letter_list.h"

#include <stdlib.h>

#include "base/runtime.h"

void tarn_letter_list_dispose(tarn_letter_list *list)
{
    tarn_free(list->items);
    *list = (tarn_letter_list){0};
}

bool tarn_letter_list_add(tarn_letter_list *list, tarn_letter_id id, int64_t number)
{
    if (!TARN_RESERVE(list->items, list->capacity, list->count + 1))
        return false;
    list->items[list->count++] = (tarn_letter_entry){id, number};
    return true;
}

static int compare_ids(const tarn_letter_id *a, const tarn_letter_id *b)
{
    if (a->stream_hash != b->stream_hash)
        return a->stream_hash < b->stream_hash ? -1 : 1;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return (a->rest_hash > b->rest_hash) - (a->rest_hash < b->rest_hash);
}

static int compare_entries(const void *left, const void *right)
{
    const tarn_letter_entry *a = left, *b = right;
    int order = compare_ids(&a->id, &b->id);
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

void tarn_letter_list_sort(tarn_letter_list *list)
{
    if (list->sorted_count < list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_entries);
    list->sorted_count = list->count;
}

/* The last entry that is not above `id`, or NULL. */
static tarn_letter_entry *find_floor(const tarn_letter_list *list, tarn_letter_id id)
{
    size_t low = 0;
    for (size_t high = list->sorted_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_ids(&list->items[middle].id, &id) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? &list->items[low - 1] : NULL;
}

tarn_letter_entry *tarn_letter_list_find(const tarn_letter_list *list, tarn_letter_id id)
{
    tarn_letter_entry *entry = find_floor(list, id);
    return entry && compare_ids(&entry->id, &id) == 0 ? entry : NULL;
}

int64_t tarn_letter_list_floor(const tarn_letter_list *list, uint64_t stream_hash, int64_t offset)
{
    const tarn_letter_entry *entry = find_floor(list, (tarn_letter_id){stream_hash, offset, UINT64_MAX});
    return entry && entry->id.stream_hash == stream_hash ? entry->id.offset : -1;
}
