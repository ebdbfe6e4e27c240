#include "audit/digest.h"

#include <ctype.h>
#include <math.h>

#include "base/hash.h"
#include "base/runtime.h"

enum {
    /* Of a value that the stored type cannot hold, and so equals none that is stored. */
    MISFIT = TARN_DIGEST_UNKNOWN + 1,
    LONGEST_PADDED = 48,
};

/* Each input has its own output. */
static inline uint64_t mix(uint64_t bits)
{
    bits = (bits + UINT64_C(0x9E3779B97F4A7C15)) * UINT64_C(0xD6E8FEB86659FD93);
    bits = (bits ^ bits >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    return bits ^ bits >> 32;
}

static inline uint64_t seal(uint64_t hash)
{
    return hash > MISFIT ? hash : ~hash;
}

/* Digits with the signs of a date or a time among them, and perhaps a fraction. */
static bool is_number_or_time(const uint8_t *text, size_t size)
{
    bool in_fraction = false;
    for (size_t i = 0; i < size; i++) {
        if (!isdigit(text[i]) && (in_fraction || !text[i] || !strchr("-: .", text[i])))
            return false;
        in_fraction |= text[i] == '.';
    }
    return true;
}

/* A rewrite to string spells 10:00:00 as 10:00:00.000000, and 1.50 as 1.5. Later values stay as they came. */
static uint64_t hash_unpadded(tarn_bytes text)
{
    uint8_t copy[LONGEST_PADDED];
    if (text.size == 0 || text.size > sizeof copy || (text.data[0] != '-' && !isdigit(text.data[0])))
        return tarn_hash(text);
    size_t size = text.size;
    memcpy(copy, text.data, size);
    if (size > 18 && copy[4] == '-' && copy[13] == ':') {
        copy[10] = copy[10] == 'T' ? ' ' : copy[10];
        size -= copy[size - 1] == 'Z' ? 1 : memcmp(copy + size - 6, "+00:00", 6) == 0 ? 6 : 0;
    }
    if (!is_number_or_time(copy, size))
        return tarn_hash(text);
    for (bool has_fraction = memchr(copy, '.', size);
         has_fraction && (copy[size - 1] == '0' || copy[size - 1] == '.');)
        has_fraction = copy[--size] != '.';
    return tarn_hash(tarn_bytes_over(copy, size));
}

static inline uint64_t hash_value(const tarn_value *value, bool is_lenient)
{
    uint64_t bits = (uint64_t)value->integer;
    if (value->type.kind >= TARN_STRING)
        return is_lenient ? hash_unpadded(value->bytes) : tarn_hash(value->bytes);
    if (value->type.kind == TARN_DECIMAL)
        return mix((uint64_t)value->decimal + mix((uint64_t)(value->decimal >> 64)));
    if (value->type.kind == TARN_FLOAT || value->type.kind == TARN_DOUBLE)
        memcpy(&bits, &(double){isnan(value->real) ? NAN : value->real}, sizeof bits);
    return mix(bits);
}

static bool digest_values(const tarn_column *column, tarn_digesting how, uint64_t *out, size_t stride)
{
    bool is_cast = !tarn_type_promotes(column->type, how.stored->type);
    tarn_buf scratch = {0};
    for (size_t row = 0; row < column->length; row++) {
        tarn_value value = tarn_column_value(column, row);
        out[row * stride] = value.null ? TARN_DIGEST_NULL
                            : is_cast && !tarn_value_cast(&value, how.stored->type, &scratch)
                                ? MISFIT
                                : seal(hash_value(&value, how.is_lenient));
    }
    bool ok = !scratch.failed;
    tarn_buf_dispose(&scratch);
    return ok;
}

/* Adds up, for each row of the children, the hashes of those that are not null. */
static bool digest_children(const tarn_column *column, tarn_digesting how, uint64_t *sums, size_t count)
{
    uint64_t *parts = tarn_alloc(count, sizeof *parts);
    bool ok = parts != NULL;
    for (size_t i = 0; ok && i < column->child_count; i++) {
        const tarn_field *field = &how.field->children[i];
        const tarn_field *stored = column->type.kind == TARN_STRUCT
                                       ? tarn_field_child(how.stored, tarn_bytes_of(field->name))
                                       : &how.stored->children[i];
        ok = tarn_digest_column(&column->children[i], (tarn_digesting){field, stored ? stored : field, false},
                                parts, 1);
        uint64_t salt = stored ? mix((uint64_t)stored->id) : 0;
        for (size_t row = 0; ok && row < count; row++)
            sums[row] += parts[row] == TARN_DIGEST_NULL ? 0 : mix(parts[row] ^ salt);
    }
    tarn_free(parts);
    return ok;
}

static bool digest_nested(const tarn_column *column, tarn_digesting how, uint64_t *out, size_t stride)
{
    size_t count = column->child_count > 0 ? column->children[0].length : column->length;
    const uint32_t *offsets = column->type.kind == TARN_STRUCT ? NULL : tarn_column_offsets(column);
    uint64_t *sums = tarn_alloc(count, sizeof *sums);
    bool ok = sums && digest_children(column, how, sums, count);
    for (size_t row = 0; ok && row < column->length; row++) {
        uint64_t hash = offsets ? 0 : sums[row];
        for (size_t i = offsets ? offsets[row] : 0; offsets && i < offsets[row + 1]; i++)
            hash = column->type.kind == TARN_LIST ? mix(hash + sums[i]) : hash + mix(sums[i]);
        out[row * stride] = tarn_column_is_null(column, row) ? TARN_DIGEST_NULL : seal(hash);
    }
    tarn_free(sums);
    return ok;
}

bool tarn_digest_column(const tarn_column *column, tarn_digesting how, uint64_t *out, size_t stride)
{
    if (!tarn_type_is_nested(column->type) && !tarn_type_is_nested(how.stored->type))
        return digest_values(column, how, out, stride);
    if (column->type.kind == how.stored->type.kind)
        return digest_nested(column, how, out, stride);
    for (size_t row = 0; row < column->length; row++)
        out[row * stride] = tarn_column_is_null(column, row) ? TARN_DIGEST_NULL : MISFIT;
    return true;
}

uint64_t tarn_digest_row(const uint64_t *digests, size_t count)
{
    return tarn_hash(tarn_bytes_over(digests, count * sizeof *digests));
}
