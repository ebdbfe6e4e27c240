#include "ingest/image.h"

#include "model/calendar.h"

bool tarn_image_find(tarn_bytes image, const tarn_field *column, tarn_json_token *out)
{
    bool found = tarn_json_find(image, column->name, out);
    for (size_t i = 0; !found && i < column->aliases.count; i++)
        found = tarn_json_find(image, column->aliases.items[i], out);
    return found;
}

static bool find_value(const tarn_shape *shape, tarn_bytes image, int32_t id, tarn_json_token *out)
{
    return tarn_image_find(image, tarn_field_find(&shape->schema.root, id), out);
}

bool tarn_image_has(const tarn_shape *shape, tarn_bytes image, int32_t id)
{
    tarn_json_token token;
    return find_value(shape, image, id, &token);
}

static bool is_filler(const tarn_value *value)
{
    static const uint8_t nil_uuid[16];
    switch (value->type.kind) {
    case TARN_FLOAT:
    case TARN_DOUBLE:
        return value->real == 0;
    case TARN_DECIMAL:
        return value->decimal == 0;
    case TARN_UUID:
        return tarn_bytes_equal(value->bytes, tarn_bytes_over(nil_uuid, sizeof nil_uuid));
    default:
        return value->type.kind >= TARN_STRING ? value->bytes.size == 0 : value->integer == 0;
    }
}

/* The same where columns are text, so that only the message's spelling tells. */
static bool spells_filler(const tarn_shape *shape, tarn_bytes image, int32_t id)
{
    tarn_json_token token;
    tarn_moment moment;
    if (shape->schema_policy != TARN_SCHEMA_TEXT || !find_value(shape, image, id, &token))
        return false;
    tarn_bytes text = token.text;
    size_t zeros = 0; /* Of a number, a uuid or a time of day. */
    while (zeros < text.size && strchr("0.-:Z", text.data[zeros]))
        zeros++;
    return (zeros == text.size && zeros > 0 && text.data[0] == '0') || tarn_bytes_is(text, "false") ||
           tarn_bytes_is(text, "AA==") || (tarn_parse_moment(text, &moment) && moment.wall_us == 0);
}

bool tarn_image_has_filler(const tarn_shape *shape, tarn_bytes image, int32_t id, const tarn_value *value)
{
    return is_filler(value) || spells_filler(shape, image, id);
}

static bool holds_default(const tarn_shape *shape, const tarn_layout *layout, tarn_bytes image, int32_t id)
{
    const tarn_field *field = tarn_field_find(&shape->schema.root, id);
    const tarn_wire *wire = layout ? tarn_wire_for(&layout->row, field) : NULL;
    tarn_json_token token;
    return wire && tarn_image_find(image, field, &token) &&
           tarn_bytes_equal(tarn_json_source(&token), wire->default_json);
}

bool tarn_image_may_be_unlogged(const tarn_shape *shape, const tarn_layout *layout, tarn_bytes image,
                                int32_t id, const tarn_value *value)
{
    return tarn_image_has_filler(shape, image, id, value) || holds_default(shape, layout, image, id);
}
