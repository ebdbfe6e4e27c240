#include "parquet/statistics.h"

#include <math.h>

#include "model/number.h"

enum {
    LONGEST_BOUND = 4096 /* A footer does without bounds that are longer. */
};

void tarn_pq_statistics_dispose(tarn_pq_statistics *statistics)
{
    tarn_buf_dispose(&statistics->lower.bytes);
    tarn_buf_dispose(&statistics->upper.bytes);
    *statistics = (tarn_pq_statistics){0};
}

/* `direction` is -1 for a lower bound and 1 for an upper one. */
static bool lies_beyond(const tarn_pq_bound *bound, const tarn_value *value, int direction)
{
    return !bound->known || tarn_value_compare(value, &bound->value) * direction > 0;
}

static void widen(tarn_pq_bound *bound, tarn_value value, int direction)
{
    if (!lies_beyond(bound, &value, direction))
        return;
    if (value.type.kind >= TARN_STRING) {
        bound->bytes.size = 0;
        tarn_buf_add(&bound->bytes, value.bytes);
        value.bytes = tarn_buf_bytes(&bound->bytes);
    }
    bound->value = value;
    bound->known = true;
}

/* The value of a PLAIN byte array, of any length or of a fixed one. */
static tarn_value value_at(const tarn_pq_leaf *leaf, const uint8_t *at)
{
    tarn_value value = {.type = leaf->self->field->type};
    size_t width = leaf->form.width;
    value.bytes =
        width ? tarn_bytes_over(at, width) : tarn_bytes_over(at + sizeof(uint32_t), tarn_pq_load32(at));
    return value;
}

static void scan_fixed(tarn_pq_statistics *statistics, const tarn_pq_leaf *leaf, tarn_bytes plain)
{
    for (size_t at = 0; at < plain.size; at += leaf->form.width) {
        tarn_value value = value_at(leaf, plain.data + at);
        widen(&statistics->lower, value, -1);
        widen(&statistics->upper, value, 1);
    }
}

/* Big-endian and signed, of up to 16 bytes. The padding lets it be loaded whole. */
static void scan_decimals(tarn_pq_statistics *statistics, tarn_type type, tarn_bytes plain, size_t width)
{
    tarn_int128 least = 0, most = 0;
    for (size_t at = 0; at < plain.size; at += width) {
        tarn_uint128 bits = (tarn_uint128)__builtin_bswap64(tarn_pq_load64(plain.data + at)) << 64 |
                            __builtin_bswap64(tarn_pq_load64(plain.data + at + sizeof(uint64_t)));
        tarn_int128 decimal = (tarn_int128)bits >> 8 * (sizeof bits - width);
        least = at == 0 || decimal < least ? decimal : least;
        most = at == 0 || decimal > most ? decimal : most;
    }
    widen(&statistics->lower, (tarn_value){type, .decimal = least}, -1);
    widen(&statistics->upper, (tarn_value){type, .decimal = most}, 1);
}

static void scan_booleans(tarn_pq_statistics *statistics, tarn_bytes plain)
{
    bool any_false = memchr(plain.data, 0, plain.size), any_true = memchr(plain.data, 1, plain.size);
    widen(&statistics->lower, tarn_value_integer(TARN_BOOLEAN, !any_false), -1);
    widen(&statistics->upper, tarn_value_integer(TARN_BOOLEAN, any_true), 1);
}

static tarn_value integer_value(tarn_type type, int64_t integer)
{
    return type.kind == TARN_DECIMAL ? (tarn_value){type, .decimal = integer}
                                     : (tarn_value){type, .integer = integer};
}

TARN_INLINE void scan_integers(tarn_pq_statistics *statistics, tarn_type type, tarn_bytes plain, size_t width)
{
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t at = 0; at < plain.size; at += width) {
        int64_t integer = tarn_pq_load_integer(plain.data + at, width);
        least = TARN_MIN(least, integer);
        most = TARN_MAX(most, integer);
    }
    widen(&statistics->lower, integer_value(type, least), -1);
    widen(&statistics->upper, integer_value(type, most), 1);
}

/* Turns the bits of a real number into an integer that sorts as it does, -0.0 below 0.0; and back. */
TARN_INLINE int64_t flip(int64_t bits, size_t width)
{
    return bits ^ (bits >> 63 & (width == 4 ? INT32_MAX : INT64_MAX));
}

TARN_INLINE tarn_value real_value(tarn_type type, int64_t bits, size_t width)
{
    union {
        int64_t bits;
        float single;
        double real;
    } as = {bits};
    return (tarn_value){type, .real = width == 4 ? as.single : as.real};
}

TARN_INLINE void scan_reals(tarn_pq_statistics *statistics, tarn_type type, tarn_bytes plain, size_t width)
{
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t at = 0; at < plain.size; at += width) {
        int64_t bits = tarn_pq_load_integer(plain.data + at, width), rank = flip(bits, width);
        if (TARN_UNLIKELY(isnan(real_value(type, bits, width).real))) {
            statistics->nan_count++;
            continue;
        }
        least = TARN_MIN(least, rank);
        most = TARN_MAX(most, rank);
    }
    if (least <= most) {
        widen(&statistics->lower, real_value(type, flip(least, width), width), -1);
        widen(&statistics->upper, real_value(type, flip(most, width), width), 1);
    }
}

/* Compares two padded PLAIN byte arrays a word at a time. */
TARN_INLINE bool sorts_before(const uint8_t *a, const uint8_t *b)
{
    size_t a_size = tarn_pq_load32(a), b_size = tarn_pq_load32(b), shared = TARN_MIN(a_size, b_size);
    for (size_t at = 0; at < shared; at += sizeof(uint64_t)) {
        unsigned beyond = shared - at < sizeof(uint64_t) ? 64 - 8 * (unsigned)(shared - at) : 0;
        uint64_t a_word = __builtin_bswap64(tarn_pq_load64(a + sizeof(uint32_t) + at)) >> beyond;
        uint64_t b_word = __builtin_bswap64(tarn_pq_load64(b + sizeof(uint32_t) + at)) >> beyond;
        if (a_word != b_word)
            return a_word < b_word;
    }
    return a_size < b_size;
}

/* The first bytes of a padded PLAIN byte array as a number. Where two differ, they sort as the arrays do. */
TARN_INLINE uint64_t head_of(const uint8_t *at)
{
    size_t size = tarn_pq_load32(at);
    uint64_t word = __builtin_bswap64(tarn_pq_load64(at + sizeof(uint32_t)));
    return size < sizeof word ? word & ~(UINT64_MAX >> 8 * size) : word;
}

static void scan_byte_arrays(tarn_pq_statistics *statistics, const tarn_pq_leaf *leaf, tarn_bytes plain)
{
    const uint8_t *least = plain.data, *most = plain.data, *end = plain.data + plain.size;
    uint64_t least_head = head_of(least), most_head = least_head;
    for (const uint8_t *at = plain.data; at < end; at += sizeof(uint32_t) + tarn_pq_load32(at)) {
        uint64_t head = head_of(at);
        if (head >= most_head && sorts_before(most, at)) {
            most = at;
            most_head = head;
        } else if (head <= least_head && sorts_before(at, least)) {
            least = at;
            least_head = head;
        }
    }
    widen(&statistics->lower, value_at(leaf, least), -1);
    widen(&statistics->upper, value_at(leaf, most), 1);
}

bool tarn_pq_statistics_scan(tarn_pq_statistics *statistics, const tarn_pq_leaf *leaf, tarn_bytes plain)
{
    tarn_type type = leaf->self->field->type;
    if (plain.size == 0)
        return true;
    switch (leaf->form.physical) {
    case TARN_PQ_BOOLEAN:
        scan_booleans(statistics, plain);
        break;
    case TARN_PQ_INT32:
        scan_integers(statistics, type, plain, 4);
        break;
    case TARN_PQ_INT64:
        scan_integers(statistics, type, plain, 8);
        break;
    case TARN_PQ_FLOAT:
        scan_reals(statistics, type, plain, 4);
        break;
    case TARN_PQ_DOUBLE:
        scan_reals(statistics, type, plain, 8);
        break;
    case TARN_PQ_BYTE_ARRAY:
        scan_byte_arrays(statistics, leaf, plain);
        break;
    default:
        if (type.kind == TARN_DECIMAL)
            scan_decimals(statistics, type, plain, leaf->form.width);
        else
            scan_fixed(statistics, leaf, plain);
    }
    return !statistics->lower.bytes.failed && !statistics->upper.bytes.failed;
}

static void take_if_beyond(tarn_pq_bound *bound, tarn_pq_bound *other, int direction)
{
    if (other->known && lies_beyond(bound, &other->value, direction)) {
        tarn_pq_bound before = *bound;
        *bound = *other;
        *other = before;
    }
}

void tarn_pq_statistics_absorb(tarn_pq_statistics *statistics, tarn_pq_statistics *part)
{
    statistics->entry_count += part->entry_count;
    statistics->null_count += part->null_count;
    statistics->nan_count += part->nan_count;
    take_if_beyond(&statistics->lower, &part->lower, -1);
    take_if_beyond(&statistics->upper, &part->upper, 1);
}

void tarn_pq_put_bound(tarn_thrift_writer *out, int16_t id, const tarn_pq_leaf *leaf,
                       const tarn_pq_bound *bound, double zero)
{
    const tarn_pq_form *form = &leaf->form;
    tarn_value value = bound->value;
    uint8_t big_endian[16];
    float single = 0;
    tarn_bytes bytes = tarn_bytes_over(&value.integer, form->width); /* The low bytes of any number. */
    if (form->physical == TARN_PQ_FLOAT || form->physical == TARN_PQ_DOUBLE)
        value.real = value.real == 0 ? zero : value.real;
    if (form->physical == TARN_PQ_FLOAT) {
        single = (float)value.real;
        bytes.data = (const uint8_t *)&single;
    } else if (value.type.kind >= TARN_STRING) {
        bytes = value.bytes;
    } else if (form->physical == TARN_PQ_FIXED_LEN_BYTE_ARRAY) {
        tarn_decimal_to_bytes(value.decimal, big_endian);
        bytes.data = big_endian + sizeof big_endian - form->width;
    }
    tarn_thrift_put_bytes(out, id, bound->known ? bytes : (tarn_bytes){0});
}

void tarn_pq_put_statistics(tarn_thrift_writer *out, int16_t id, const tarn_pq_leaf *leaf,
                            const tarn_pq_statistics *statistics)
{
    const tarn_pq_bound *lower = &statistics->lower, *upper = &statistics->upper;
    tarn_thrift_begin(out, id);
    tarn_thrift_put_i64(out, 3, statistics->null_count);
    /* Engines that sort NaN above all numbers would skip it, going by bounds that leave it out. */
    if (lower->known && statistics->nan_count == 0 &&
        TARN_MAX(lower->bytes.size, upper->bytes.size) <= LONGEST_BOUND) {
        tarn_pq_put_bound(out, 5, leaf, upper, 0.0);
        tarn_pq_put_bound(out, 6, leaf, lower, -0.0);
        tarn_thrift_put_bool(out, 7, true);
        tarn_thrift_put_bool(out, 8, true);
    }
    tarn_thrift_end(out);
}
