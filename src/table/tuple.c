#include "table/tuple.h"

#include "base/runtime.h"

static bool borrows_bytes(const tarn_value *value)
{
    return !value->null && value->type.kind >= TARN_STRING;
}

tarn_value *tarn_tuple_copy(const tarn_value *values, size_t count)
{
    size_t size = count * sizeof *values;
    for (size_t i = 0; i < count; i++)
        size += borrows_bytes(&values[i]) ? values[i].bytes.size : 0;
    tarn_value *copy = tarn_alloc(size, 1);
    if (!copy)
        return NULL;
    uint8_t *room = (uint8_t *)(copy + count);
    for (size_t i = 0; i < count; i++) {
        copy[i] = values[i];
        if (!borrows_bytes(&values[i]))
            continue;
        if (values[i].bytes.size > 0)
            memcpy(room, values[i].bytes.data, values[i].bytes.size);
        copy[i].bytes.data = room;
        room += values[i].bytes.size;
    }
    return copy;
}

int tarn_tuple_compare(const tarn_value *a, const tarn_value *b, size_t count)
{
    int order = 0;
    for (size_t i = 0; order == 0 && i < count; i++)
        order = a[i].null || b[i].null ? b[i].null - a[i].null : tarn_value_compare(&a[i], &b[i]);
    return order;
}

void tarn_tuple_encode(const tarn_value *values, size_t count, tarn_buf *out)
{
    for (size_t i = 0; i < count; i++)
        tarn_value_encode(&values[i], out);
}
