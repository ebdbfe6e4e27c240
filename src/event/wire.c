#include "event/wire.h"

#include "base/utf8.h"

const tarn_wire *tarn_wire_child(const tarn_wire *parent, tarn_bytes name)
{
    for (size_t i = 0; parent && i < parent->child_count; i++)
        if (tarn_bytes_equal(parent->children[i].name, name))
            return &parent->children[i];
    for (size_t i = 0; parent && i < parent->child_count; i++)
        if (tarn_utf8_same_name(parent->children[i].name, name))
            return &parent->children[i];
    return NULL;
}

void tarn_wire_set_decimal(tarn_wire *wire, int32_t precision, int32_t scale)
{
    /* Postgres lets the scale be negative, or above the precision. */
    int64_t digits = scale < 0 ? (int64_t)precision - scale : TARN_MAX(precision, scale);
    wire->scale = scale;
    if (precision >= 1 && digits <= TARN_MAX_PRECISION)
        wire->type = (tarn_type){TARN_DECIMAL, (int32_t)digits, TARN_MAX(scale, 0)};
    else
        wire->type = tarn_type_of(TARN_STRING);
}

void tarn_wire_set_bits(tarn_wire *wire, int32_t count)
{
    wire->type = count < 64 ? tarn_type_of(TARN_LONG) : (tarn_type){TARN_DECIMAL, 20, 0};
}

const tarn_wire *tarn_wire_for(const tarn_wire *parent, const tarn_field *field)
{
    const tarn_wire *found = tarn_wire_child(parent, tarn_bytes_of(field->name));
    for (size_t i = 0; !found && i < field->aliases.count; i++)
        found = tarn_wire_child(parent, tarn_bytes_of(field->aliases.items[i]));
    return found;
}
