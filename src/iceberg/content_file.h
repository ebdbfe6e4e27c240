/* A data file or a delete file, as a manifest describes it (spec, "Data File Fields"). */
#pragma once

#include "model/value.h"

enum {
    TARN_DETAIL_COUNT = 11, /* The fields in a file's `details`. */
};

typedef enum tarn_content {
    TARN_DATA,
    TARN_POSITION_DELETES,
    TARN_EQUALITY_DELETES,
    TARN_CONTENT_COUNT,
} tarn_content;

/* Owns its members. */
typedef struct tarn_content_file {
    tarn_content content;
    char *path;
    char format[12]; /* "PARQUET" */
    int32_t spec_id;
    tarn_value *tuple;
    int64_t record_count, size_bytes;
    int64_t sequence; /* Of its data. */
    bool has_row_ids; /* A data file, from version 3 on, once a snapshot has given them out. */
    int64_t first_row_id;
    int64_t content_offset, content_size; /* Of a deletion vector within its file. Otherwise 0. */
    /* The fields from `column_sizes` to `referenced_data_file`, which tarn only carries, encoded as it writes
     * them. Empty if all are null, or if they were not read. */
    tarn_buf details;
} tarn_content_file;

/* Fills in `out`, which starts zeroed, with a copy of `model`, less its details. False if memory ran out. */
TARN_NODISCARD bool tarn_content_file_copy(const tarn_content_file *model, size_t tuple_size,
                                           tarn_content_file *out);
void tarn_content_file_dispose(tarn_content_file *file);

static inline bool tarn_content_file_is_vector(const tarn_content_file *file)
{
    return file->content_size > 0;
}

/* A vector counts only with its own part of its file. */
static inline int64_t tarn_content_file_size(const tarn_content_file *file)
{
    return file->content_size > 0 ? file->content_size : file->size_bytes;
}

/* Replaces `out` with what tells the file from the table's others, since vectors share paths. False if memory
 * ran out. */
TARN_NODISCARD bool tarn_content_file_key(const tarn_content_file *file, tarn_buf *out);

/* Borrows its files. */
typedef struct tarn_file_list {
    const tarn_content_file **items;
    size_t count, capacity;
} tarn_file_list;

/* False if memory ran out. */
TARN_NODISCARD bool tarn_file_list_add(tarn_file_list *list, const tarn_content_file *file);
