#include "hudi/avro_schema.h"

#include "base/runtime.h"
#include "catalog/json.h"
#include "model/number.h"

static json_t *spell_type(const tarn_field *field, const char *space, const char *name);

static json_t *spell_nullable(const tarn_field *field, const char *space, const char *name)
{
    json_t *type = spell_type(field, space, name);
    return field->required ? type : json_pack("[so]", "null", type);
}

static json_t *spell_record(const tarn_field *record, const char *space, const char *name)
{
    char *inner = tarn_sprintf("%s%s%s", space, space[0] ? "." : "", name);
    json_t *fields = json_array();
    bool ok = inner;
    for (size_t i = 0; ok && i < record->child_count; i++) {
        const tarn_field *field = &record->children[i];
        ok = tarn_json_push(fields, json_pack("{ss so ss* so*}", "name", field->name, "type",
                                              spell_nullable(field, inner, field->name), "doc", field->doc,
                                              "default", field->required ? NULL : json_null()));
    }
    tarn_free(inner);
    json_t *type = json_pack("{ss ss ss sO}", "type", "record", "name", name, "namespace", space, "fields",
                             ok ? fields : NULL);
    json_decref(fields);
    return type;
}

static json_t *spell_fixed(tarn_type type, const char *space, const char *name)
{
    if (type.kind == TARN_FIXED)
        return json_pack("{ss ss ss++ si}", "type", "fixed", "name", "fixed", "namespace", space, ".", name,
                         "size", type.precision);
    return json_pack("{ss ss ss++ si ss si si}", "type", "fixed", "name", "fixed", "namespace", space, ".",
                     name, "size", (int)tarn_decimal_width(type.precision), "logicalType", "decimal",
                     "precision", type.precision, "scale", type.scale);
}

/* `name` is that of the nearest field of a record: an element or a value has none of its own. */
static json_t *spell_type(const tarn_field *field, const char *space, const char *name)
{
    switch (field->type.kind) {
    case TARN_DECIMAL:
    case TARN_FIXED:
        return spell_fixed(field->type, space, name);
    case TARN_DATE:
        return json_pack("{ss ss}", "type", "int", "logicalType", "date");
    case TARN_TIMESTAMPTZ:
        return json_pack("{ss ss}", "type", "long", "logicalType", "timestamp-micros");
    case TARN_BINARY:
        return json_string("bytes");
    case TARN_STRUCT:
        return spell_record(field, space, name);
    case TARN_LIST:
        return json_pack("{ss so}", "type", "array", "items",
                         spell_nullable(&field->children[0], space, name));
    case TARN_MAP:
        return json_pack("{ss so}", "type", "map", "values",
                         spell_nullable(&field->children[1], space, name));
    default:
        TARN_ASSERT(field->type.kind <= TARN_DOUBLE || field->type.kind == TARN_STRING);
        return json_string(tarn_type_name(field->type).text);
    }
}

void tarn_hudi_spell_avro(const tarn_field *root, const char *space, const char *name, tarn_buf *out)
{
    json_t *schema = spell_record(root, space, name);
    tarn_json_dump(schema, out);
    json_decref(schema);
}
