#include "base/strings.h"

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
