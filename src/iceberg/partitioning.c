#include "iceberg/partitioning.h"

#include "base/runtime.h"
#include "model/number.h"

enum {
    FIRST_FIELD_ID = 1000
};

tarn_status tarn_partitioning_parse(const json_t *fields, int32_t id, tarn_partitioning *out, tarn_error *err)
{
    *out = (tarn_partitioning){.id = id, .types = tarn_alloc(json_array_size(fields), sizeof *out->types)};
    if (!out->types)
        return tarn_nomem(err);
    if (!json_is_array(fields))
        return tarn_fail(err, TARN_CORRUPT, "partition spec %d has no list of fields", id);
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *item = json_array_get(fields, i);
        const char *name = tarn_json_member_text(item, "name"),
                   *transform = tarn_json_member_text(item, "transform");
        const json_t *sources = json_object_get(item, "source-ids"), *first = json_array_get(sources, 0);
        tarn_partition_field field = {
            .source_id = (int32_t)tarn_json_integer(item, "source-id",
                                                    json_is_integer(first) ? json_integer_value(first) : -1),
            .id = (int32_t)tarn_json_integer(item, "field-id", FIRST_FIELD_ID + (int64_t)i)};
        if (!name || !transform || field.source_id < 0)
            return tarn_fail(err, TARN_CORRUPT, "a field of partition spec %d is incomplete", id);
        if (json_array_size(sources) > 1 || !tarn_transform_parse(transform, &field.transform)) {
            field.transform = (tarn_transform){TARN_VOID, 0};
            out->unknown = json_array_size(sources) > 1 ? "that takes several columns" : transform;
        }
        if (!tarn_partition_spec_add(&out->spec, field, tarn_bytes_of(name)))
            return tarn_nomem(err);
        out->types[i] = tarn_type_of(TARN_INT);
    }
    return TARN_OK;
}

void tarn_partitioning_dispose(tarn_partitioning *partitioning)
{
    tarn_partition_spec_dispose(&partitioning->spec);
    tarn_free(partitioning->types);
    *partitioning = (tarn_partitioning){0};
}

bool tarn_partitioning_follow(tarn_partitioning *partitioning, const tarn_field *root)
{
    bool all = true;
    for (size_t i = 0; i < partitioning->spec.count; i++) {
        tarn_partition_field *field = &partitioning->spec.fields[i];
        const tarn_field *source = tarn_field_find(root, field->source_id);
        if (!source) {
            all = false;
        } else if (tarn_transform_accepts(field->transform, source->type)) {
            partitioning->types[i] = tarn_transform_result(field->transform, source->type);
        } else {
            field->transform = (tarn_transform){TARN_VOID, 0};
            partitioning->unknown = "that does not suit its column's type";
        }
    }
    return all;
}

tarn_status tarn_partitioning_check(const tarn_partitioning *partitioning, tarn_error *err)
{
    if (!partitioning->unknown)
        return TARN_OK;
    return tarn_fail(err, TARN_UNSUPPORTED, "cannot write with the partition transform %.80s",
                     partitioning->unknown);
}

/* A manifest gives a decimal only the bytes of its precision, and truncation rounds negative ones away from
 * 0. */
static bool truncation_fits(tarn_transform transform, tarn_type type)
{
    tarn_value lowest = {.type = type, .decimal = 0};
    uint8_t bytes[16];
    for (int digit = 0; digit < type.precision; digit++)
        lowest.decimal = lowest.decimal * 10 - 9;
    return tarn_decimal_to_bytes(tarn_transform_apply(transform, &lowest).decimal, bytes).size <=
           tarn_decimal_width(type.precision);
}

tarn_status tarn_partitioning_check_new(const tarn_partition_spec *spec, const tarn_field *root,
                                        tarn_error *err)
{
    for (size_t i = 0; i < spec->count; i++) {
        tarn_transform transform = spec->fields[i].transform;
        const tarn_field *source = tarn_field_find(root, spec->fields[i].source_id);
        if (!source)
            return tarn_fail(err, TARN_MISUSE, "the partition field %s has no column", spec->fields[i].name);
        /* Iceberg's Java library takes a fixed in a manifest to begin with a length, and loses its place. */
        if (transform.kind == TARN_IDENTITY && source->type.kind == TARN_FIXED)
            return tarn_fail(err, TARN_UNSUPPORTED,
                             "Spark cannot read a table partitioned by the %s column %s; make the column "
                             "binary, or partition by a bucket of it",
                             tarn_type_name(source->type).text, source->name);
        if (transform.kind == TARN_TRUNCATE && source->type.kind == TARN_DECIMAL &&
            !truncation_fits(transform, source->type))
            return tarn_fail(err, TARN_UNSUPPORTED, "%s is too wide for the %s column %s",
                             tarn_transform_name(transform).text, tarn_type_name(source->type).text,
                             source->name);
    }
    return TARN_OK;
}

json_t *tarn_partitioning_json(const tarn_partition_spec *spec)
{
    json_t *fields = json_array();
    for (size_t i = 0; i < spec->count; i++) {
        const tarn_partition_field *field = &spec->fields[i];
        if (!tarn_json_push(fields, json_pack("{ss ss si si}", "name", field->name, "transform",
                                              tarn_transform_name(field->transform).text, "source-id",
                                              field->source_id, "field-id", field->id))) {
            json_decref(fields);
            return NULL;
        }
    }
    return fields;
}

bool tarn_partitioning_same(const tarn_partition_spec *a, const tarn_partition_spec *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = a->fields[i].source_id == b->fields[i].source_id &&
               a->fields[i].transform.kind == b->fields[i].transform.kind &&
               a->fields[i].transform.argument == b->fields[i].transform.argument;
    return same;
}
