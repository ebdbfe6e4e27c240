#include "iceberg/content_file.h"

#include "base/runtime.h"
#include "iceberg/paths.h"
#include "table/tuple.h"

bool tarn_content_file_copy(const tarn_content_file *model, size_t tuple_size, tarn_content_file *out)
{
    *out = *model;
    out->details = (tarn_buf){0};
    out->path = model->path ? tarn_strdup(model->path) : NULL;
    out->tuple = tarn_tuple_copy(model->tuple, tuple_size);
    return out->tuple && (out->path || !model->path);
}

void tarn_content_file_dispose(tarn_content_file *file)
{
    tarn_free(file->path);
    tarn_free(file->tuple);
    tarn_buf_dispose(&file->details);
    *file = (tarn_content_file){0};
}

bool tarn_content_file_key(const tarn_content_file *file, tarn_buf *out)
{
    out->size = 0;
    return tarn_buf_add(out, tarn_iceberg_path_key(tarn_bytes_of(file->path))) &&
           tarn_buf_append(out, &file->content_offset, sizeof file->content_offset);
}

bool tarn_file_list_add(tarn_file_list *list, const tarn_content_file *file)
{
    if (!TARN_RESERVE(list->items, list->capacity, list->count + 1))
        return false;
    list->items[list->count++] = file;
    return true;
}
