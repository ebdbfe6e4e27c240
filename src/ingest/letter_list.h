/* Dead letters' ids, each with a number of the caller's, at 32 bytes a letter. A zeroed list is empty. */
#pragma once

#include "base/core.h"

/* What tells one dead letter from another. */
typedef struct tarn_letter_id {
    uint64_t stream_hash;
    int64_t offset;
    /* Of the row, the target and the value: files that begin alike share a stream hash. */
    uint64_t rest_hash;
} tarn_letter_id;

typedef struct tarn_letter_entry {
    tarn_letter_id id;
    int64_t number;
} tarn_letter_entry;

typedef struct tarn_letter_list {
    tarn_letter_entry *items;
    size_t count, capacity;
    size_t sorted_count; /* Only these are found. */
} tarn_letter_list;

void tarn_letter_list_dispose(tarn_letter_list *list);
TARN_NODISCARD bool tarn_letter_list_add(tarn_letter_list *list, tarn_letter_id id, int64_t number);
void tarn_letter_list_sort(tarn_letter_list *list);
/* The entry of that id with the greatest number, or NULL. */
tarn_letter_entry *tarn_letter_list_find(const tarn_letter_list *list, tarn_letter_id id);
/* The greatest offset up to `offset` that has a letter in that stream, or -1. */
int64_t tarn_letter_list_floor(const tarn_letter_list *list, uint64_t stream_hash, int64_t offset);
