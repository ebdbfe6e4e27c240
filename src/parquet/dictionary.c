#include "parquet/dictionary.h"

#include <math.h>

#include "base/hash.h"

enum {
    FEWEST_ROWS = 64,
    MOST_ENTRIES = 60000, /* With one more stride, an index plus one still fits 16 bits. */
    MOST_BYTES = 1 << 20,
    STRIDE = 2048, /* Values between two checks on whether it pays. */
};

void tarn_pq_dictionary_dispose(tarn_pq_dictionary *dictionary)
{
    tarn_buf_dispose(&dictionary->values);
    tarn_buf_dispose(&dictionary->indexes);
    tarn_buf_dispose(&dictionary->offsets);
    tarn_buf_dispose(&dictionary->slots);
    tarn_buf_dispose(&dictionary->marks);
}

bool tarn_pq_dictionary_start(tarn_pq_dictionary *dictionary, const tarn_pq_form *form, size_t row_count)
{
    dictionary->count = dictionary->seen = 0;
    tarn_buf_clear(&dictionary->values);
    tarn_buf_clear(&dictionary->offsets);
    tarn_buf_clear(&dictionary->slots);
    /* Java writes no dictionary of fixed-length values in version 1 pages, so its readers seldom meet one. */
    dictionary->open = row_count >= FEWEST_ROWS && form->physical != TARN_PQ_BOOLEAN &&
                       form->physical != TARN_PQ_FIXED_LEN_BYTE_ARRAY;
    if (!dictionary->open)
        return true;
    dictionary->width = form->width;
    dictionary->most_entries = TARN_MIN(row_count / 2, MOST_ENTRIES);
    dictionary->slot_bits = tarn_pq_bit_width((uint32_t)(dictionary->most_entries + STRIDE)) + 1;
    return tarn_buf_fill(&dictionary->slots, 0, sizeof(uint16_t) << dictionary->slot_bits);
}

TARN_INLINE uint64_t hash_of(const uint8_t *value, size_t size, size_t width)
{
    if (width == 0)
        return tarn_hash(tarn_bytes_over(value, size));
    uint64_t word = (uint64_t)tarn_pq_load_integer(value, width);
    return (word ^ word >> 32) * 0x9E3779B97F4A7C15;
}

TARN_INLINE bool holds(const tarn_pq_dictionary *dictionary, size_t index, const uint8_t *value, size_t size,
                       size_t width)
{
    if (width > 0)
        return memcmp(dictionary->values.data + index * width, value, width) == 0;
    const uint8_t *entry =
        dictionary->values.data + tarn_pq_load32(dictionary->offsets.data + index * sizeof(uint32_t));
    return tarn_pq_load32(entry) == tarn_pq_load32(value) && memcmp(entry, value, size) == 0;
}

static bool insert(tarn_pq_dictionary *dictionary, const uint8_t *value, size_t size)
{
    uint32_t offset = (uint32_t)dictionary->values.size;
    dictionary->count++;
    return offset + size <= MOST_BYTES && tarn_buf_append(&dictionary->offsets, &offset, sizeof offset) &&
           tarn_buf_reserve(&dictionary->values, size + TARN_PQ_PADDING) &&
           tarn_buf_append(&dictionary->values, value, size);
}

/* Returns the end of the values, or NULL if there is no room for one. */
TARN_INLINE const uint8_t *look_up(tarn_pq_dictionary *dictionary, const uint8_t *value, size_t count,
                                   size_t width, uint16_t *indexes)
{
    uint16_t *slots = (void *)dictionary->slots.data;
    const unsigned bits = dictionary->slot_bits;
    for (size_t i = 0; i < count; i++) {
        size_t size = width ? width : sizeof(uint32_t) + tarn_pq_load32(value);
        size_t slot = hash_of(value, size, width) >> (64 - bits);
        while (slots[slot] && !holds(dictionary, slots[slot] - 1, value, size, width))
            slot = (slot + 1) & (((size_t)1 << bits) - 1);
        if (TARN_UNLIKELY(!slots[slot])) {
            if (!insert(dictionary, value, size))
                return NULL;
            slots[slot] = (uint16_t)dictionary->count;
        }
        indexes[i] = slots[slot] - 1;
        value += size;
    }
    return value;
}

/* Drawing n values at random from k kinds turns up about k(1 - e^(-n/k)) of them. More than that, where k is
 * all the room there is, means that the room will run out; a stride of unique values already shows it. */
static bool pays(const tarn_pq_dictionary *dictionary)
{
    size_t by_size = MOST_BYTES * dictionary->count / dictionary->values.size;
    double room = (double)TARN_MIN(dictionary->most_entries, by_size);
    return (double)dictionary->count <= room * -expm1(-(double)dictionary->seen / room);
}

bool tarn_pq_dictionary_add(tarn_pq_dictionary *dictionary, const tarn_pq_draft *draft)
{
    size_t count_before = dictionary->count, size_before = dictionary->values.size;
    const uint8_t *value = draft->values.data;

    tarn_buf_clear(&dictionary->indexes);
    uint16_t *indexes = (void *)tarn_buf_extend(&dictionary->indexes, draft->value_count * sizeof *indexes);
    for (size_t at = 0; indexes && dictionary->open && at < draft->value_count; at += STRIDE) {
        size_t count = TARN_MIN(draft->value_count - at, STRIDE);
        if (dictionary->width == 8)
            value = look_up(dictionary, value, count, 8, indexes + at);
        else if (dictionary->width == 4)
            value = look_up(dictionary, value, count, 4, indexes + at);
        else
            value = look_up(dictionary, value, count, 0, indexes + at);
        dictionary->seen += count;
        dictionary->open = value && pays(dictionary);
    }
    /* No page may point into a dictionary that is never written. */
    dictionary->open &= dictionary->count > 0;
    if (!dictionary->open) {
        dictionary->count = count_before;
        dictionary->values.size = size_before;
    }
    return indexes && !dictionary->values.failed && !dictionary->offsets.failed;
}

bool tarn_pq_dictionary_used(tarn_pq_dictionary *dictionary, tarn_buf *out)
{
    const uint16_t *indexes = (const void *)dictionary->indexes.data;
    tarn_buf_clear(&dictionary->marks);
    tarn_buf_clear(out);
    if (!tarn_buf_fill(&dictionary->marks, 0, dictionary->count) ||
        !tarn_buf_reserve(out, dictionary->values.size + TARN_PQ_PADDING))
        return false;
    uint8_t *marks = dictionary->marks.data;
    for (size_t i = 0, count = dictionary->indexes.size / sizeof *indexes; i < count; i++)
        marks[indexes[i]] = 1;
    const uint8_t *value = dictionary->values.data;
    for (size_t i = 0; i < dictionary->count; i++) {
        size_t size = dictionary->width ? dictionary->width : sizeof(uint32_t) + tarn_pq_load32(value);
        if (marks[i])
            tarn_buf_append(out, value, size);
        value += size;
    }
    return true;
}
