/* Partition evolution (spec, "Partition Evolution"). Fields get the names that Spark gives them. */
#include "base/runtime.h"
#include "iceberg/amend.h"

typedef struct builder {
    const tarn_iceberg_metadata *metadata;
    const tarn_field *root;
    tarn_partition_spec spec;
    int32_t last_id;
} builder;

static bool same_values(const tarn_partition_field *a, const tarn_partition_field *b)
{
    return a->source_id == b->source_id && a->transform.kind == b->transform.kind &&
           a->transform.argument == b->transform.argument;
}

static void put_usual_name(const builder *self, const tarn_partition_field *field, tarn_buf *out)
{
    tarn_transform transform = field->transform;
    tarn_field_path(self->root, field->source_id, out);
    if (transform.kind == TARN_BUCKET || transform.kind == TARN_TRUNCATE)
        tarn_buf_printf(out, "_%s_%d", transform.kind == TARN_BUCKET ? "bucket" : "trunc",
                        transform.argument);
    else if (transform.kind != TARN_IDENTITY)
        tarn_buf_printf(out, "_%s",
                        transform.kind == TARN_VOID ? "null" : tarn_transform_name(transform).text);
}

/* A field that comes back is the one that it was. Version 1 tells fields apart only by their places. */
static const tarn_partition_field *find_earlier(const builder *self, const tarn_partition_field *field)
{
    for (size_t s = 0; self->metadata->format_version > 1 && s < self->metadata->spec_count; s++) {
        const tarn_partition_spec *spec = &self->metadata->specs[s].spec;
        for (size_t i = 0; i < spec->count; i++)
            if (same_values(&spec->fields[i], field) &&
                (!field->name[0] || strcmp(field->name, spec->fields[i].name) == 0))
                return &spec->fields[i];
    }
    return NULL;
}

static tarn_status make_room(builder *self, const tarn_partition_field *field, const char *name,
                             tarn_error *err)
{
    const tarn_field *namesake = tarn_field_resolve(self->root, tarn_bytes_of(name));
    if (namesake && (field->transform.kind != TARN_IDENTITY || namesake->id != field->source_id))
        return tarn_fail(err, TARN_MISUSE,
                         "the partition field %s would have the name of a column; give it another with AS",
                         name);
    for (size_t i = 0; i < self->spec.count; i++) {
        tarn_partition_field *other = &self->spec.fields[i];
        bool same_name = strcmp(other->name, name) == 0;
        if (same_values(other, field) || (same_name && other->transform.kind != TARN_VOID))
            return tarn_fail(err, TARN_MISUSE, "the table has the partition field %s already", other->name);
        if (!same_name)
            continue;
        tarn_free(other->name);
        if (!(other->name = tarn_sprintf("%s_%d", name, other->id)))
            return tarn_nomem(err);
    }
    return TARN_OK;
}

static tarn_status add_new(builder *self, tarn_partition_field field, tarn_error *err)
{
    const tarn_partition_field *earlier = find_earlier(self, &field);
    tarn_buf name = {0};
    if (earlier || field.name[0])
        tarn_buf_text(&name, earlier ? earlier->name : field.name);
    else
        put_usual_name(self, &field, &name);
    field.id = earlier ? earlier->id : ++self->last_id;
    field.name = (char *)tarn_buf_string(&name);
    tarn_status rc = tarn_buf_status(&name, err);
    if (rc == TARN_OK)
        rc = tarn_partitioning_check_new(&(tarn_partition_spec){&field, 1}, self->root, err);
    if (rc == TARN_OK)
        rc = make_room(self, &field, field.name, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_partition_spec_add(&self->spec, field, tarn_buf_bytes(&name)), err);
    tarn_buf_dispose(&name);
    return rc;
}

/* In version 1 a dropped field keeps its place, and makes only nulls. */
static bool keep_fields(builder *self, const tarn_partition_spec *wanted)
{
    const tarn_partition_spec *old = &self->metadata->default_spec->spec;
    bool ok = true;
    for (size_t i = 0; ok && i < old->count; i++) {
        tarn_partition_field field = old->fields[i];
        const char *name = NULL;
        for (size_t w = 0; w < wanted->count; w++)
            if (wanted->fields[w].id == field.id)
                name = wanted->fields[w].name;
        if (!name)
            field.transform = (tarn_transform){TARN_VOID, 0};
        if (name || self->metadata->format_version == 1)
            ok = tarn_partition_spec_add(&self->spec, field, tarn_bytes_of(name ? name : field.name));
    }
    return ok;
}

static bool choose(const builder *self, json_t *updates)
{
    const json_t *specs = tarn_iceberg_member(self->metadata, "partition-specs");
    json_t *fields = tarn_partitioning_json(&self->spec);
    json_int_t id = (int32_t)tarn_json_greatest(specs, "spec-id", -1) + INT64_C(1);
    for (size_t i = 0; i < json_array_size(specs); i++)
        if (json_equal(json_object_get(json_array_get(specs, i), "fields"), fields))
            id = tarn_json_integer(json_array_get(specs, i), "spec-id", id);
    bool ok = (tarn_json_item(specs, "spec-id", id) ||
               tarn_json_push(updates, json_pack("{ss s{sI sO}}", "action", "add-spec", "spec", "spec-id", id,
                                                 "fields", fields))) &&
              tarn_json_push(updates, json_pack("{ss sI}", "action", "set-default-spec", "spec-id", id));
    json_decref(fields);
    return ok;
}

tarn_status tarn_iceberg_amend_spec(const tarn_iceberg_metadata *metadata, const tarn_field *root,
                                    const tarn_partition_spec *spec, json_t *updates, tarn_error *err)
{
    int64_t last_id = tarn_json_integer(metadata->entry.metadata, "last-partition-id", -1);
    if (last_id < 0 || last_id > INT32_MAX - (int64_t)spec->count)
        return tarn_fail(err, TARN_CORRUPT, "the table's last-partition-id is missing or out of range");
    builder self = {metadata, root, .last_id = (int32_t)last_id};
    tarn_status rc = tarn_allocated(keep_fields(&self, spec), err);
    for (size_t i = 0; rc == TARN_OK && i < spec->count; i++)
        if (spec->fields[i].id == 0)
            rc = add_new(&self, spec->fields[i], err);
    if (rc == TARN_OK)
        rc = tarn_allocated(choose(&self, updates), err);
    tarn_partition_spec_dispose(&self.spec);
    return rc;
}
