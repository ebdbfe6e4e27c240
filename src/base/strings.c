#include "base/strings.h"

#include <stdlib.h>

#include "base/runtime.h"

void tarn_strings_dispose(tarn_strings *list)
{
    for (size_t i = 0; i < list->count; i++)
        tarn_free(list->items[i]);
    tarn_free(list->items);
    *list = (tarn_strings){0};
}

bool tarn_strings_add(tarn_strings *list, tarn_bytes text)
{
    char *copy = TARN_RESERVE(list->items, list->capacity, list->count + 1) ? tarn_copy_text(text) : NULL;
    if (copy)
        list->items[list->count++] = copy;
    return copy != NULL;
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

void tarn_strings_sort_distinct(tarn_strings *list)
{
    size_t kept = 0;
    if (list->count > 0)
        qsort(list->items, list->count, sizeof *list->items, by_text);
    for (size_t i = 0; i < list->count; i++)
        if (kept > 0 && strcmp(list->items[kept - 1], list->items[i]) == 0)
            tarn_free(list->items[i]);
        else
            list->items[kept++] = list->items[i];
    list->count = kept;
}
