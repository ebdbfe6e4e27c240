#include "parquet/bounds.h"

#include <math.h>

#include "base/utf8.h"
#include "model/number.h"
#include "parquet/convert.h"
#include "thrift/reader.h"

/* The fields `min` and `max` are left alone: their writers sorted bytes as signed. */
tarn_pq_stated tarn_pq_stated_of(const tarn_pq_extent *chunk)
{
    const tarn_pq_stated none = {.null_count = -1};
    tarn_pq_stated found = none;
    tarn_thrift_reader in = tarn_thrift_reader_over(chunk->description);
    for (tarn_thrift_field member = {0}; tarn_thrift_next_field(&in, &member);) {
        for (tarn_thrift_field field = {0}; member.id == 12 && tarn_thrift_next_field(&in, &field);) {
            if (field.id == 3)
                found.null_count = tarn_thrift_i64(&in);
            else if (field.id == 5)
                found.upper = tarn_thrift_bytes(&in);
            else if (field.id == 6)
                found.lower = tarn_thrift_bytes(&in);
        }
    }
    return in.failed || found.null_count > chunk->entry_count ? none : found;
}

/* A bound of zero stands for both zeros, and becomes `zero`. */
static bool decode_real(tarn_bytes bytes, double zero, double *out)
{
    float single;
    if (bytes.size == sizeof single)
        *out = *(float *)memcpy(&single, bytes.data, sizeof single);
    else
        memcpy(out, bytes.data, sizeof *out);
    *out = *out == 0 ? zero : *out;
    return !isnan(*out);
}

/* `out` borrows from `bytes`. Only forms whose order is that of their type have bounds. */
static bool decode_bound(const tarn_pq_node *leaf, tarn_bytes bytes, double zero, tarn_value *out)
{
    const tarn_pq_form *form = &leaf->form;
    tarn_kind kind = leaf->field->type.kind;
    bool is_integer = tarn_pq_is_integer(form);
    *out = (tarn_value){.type = leaf->field->type};
    if (!bytes.data || (form->width > 0 && bytes.size != form->width) || form->annotation.is_unsigned ||
        (kind != TARN_DECIMAL && tarn_pq_needs_converting(form)))
        return false;
    if (kind == TARN_FLOAT || kind == TARN_DOUBLE)
        return decode_real(bytes, zero, &out->real);
    if (kind == TARN_DECIMAL && !is_integer)
        return bytes.size > 0 && tarn_decimal_from_bytes(bytes, &out->decimal);
    if (kind == TARN_DECIMAL)
        out->decimal = tarn_pq_load_integer(bytes.data, form->width);
    else if (kind >= TARN_STRING)
        out->bytes = bytes;
    else
        out->integer = is_integer ? tarn_pq_load_integer(bytes.data, form->width) : bytes.data[0] != 0;
    return kind != TARN_STRING || tarn_utf8_valid(bytes);
}

bool tarn_pq_decode_bounds(const tarn_pq_node *leaf, const tarn_pq_stated *stated, tarn_value *lower,
                           tarn_value *upper)
{
    return decode_bound(leaf, stated->lower, -0.0, lower) && decode_bound(leaf, stated->upper, 0.0, upper);
}
