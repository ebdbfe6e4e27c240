#include "hudi/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/runtime.h"
#include "hudi/derived.h"
#include "hudi/description.h"
#include "hudi/groups.h"
#include "hudi/mapping.h"

/* A setting that stands for a property. */
static const struct twin {
    const char *setting, *property;
    bool is_list;
    bool may_differ; /* It bears only on which version wins, and tarn's own flags decide that. */
} twins[] = {
    {TARN_HUDI_SET_KEY, TARN_HUDI_KEY_FIELDS, .is_list = true},
    {TARN_HUDI_SET_PARTITIONS, TARN_HUDI_PARTITION_FIELDS, .is_list = true},
    {TARN_HUDI_SET_PRECOMBINE, TARN_HUDI_PRECOMBINE, .is_list = true, .may_differ = true},
    {TARN_PAYLOAD_PROPERTY, TARN_HUDI_PAYLOAD, .may_differ = true},
    {TARN_HUDI_SET_GENERATOR, TARN_HUDI_GENERATOR, .is_list = false},
    {TARN_HUDI_HIVE_STYLE, TARN_HUDI_HIVE_STYLE, .is_list = false},
    {TARN_HUDI_URL_ENCODE, TARN_HUDI_URL_ENCODE, .is_list = false},
};

static const char *setting(const tarn_hudi_writer *writer, const char *key)
{
    return tarn_json_member_text(tarn_hudi_writer_properties(writer), key);
}

/* Appends the list under the stored names. Its own may be those, or the source's. */
static tarn_status spell_list(const tarn_hudi_writer *writer, const char *key, const char *list,
                              tarn_buf *out, tarn_error *err)
{
    tarn_strings names = {0};
    tarn_status rc = tarn_allocated(tarn_hudi_split_names(list, &names), err);
    for (size_t i = 0; rc == TARN_OK && i < names.count; i++) {
        tarn_bytes name = tarn_bytes_of(names.items[i]);
        const tarn_field *field = tarn_field_resolve(&writer->stored, name);
        if (!field)
            field = tarn_field_resolve(&writer->base.schema.root, name);
        tarn_buf_text(out, i > 0 ? "," : "");
        if (field)
            tarn_hudi_spell_path(&writer->stored, field->id, out);
        else if (tarn_field_child(&writer->derived, name))
            tarn_buf_add(out, name);
        else
            rc = tarn_fail(err, TARN_MISUSE, "%s names %.*s, which is no column of the table", key,
                           TARN_SHOW(name));
    }
    tarn_strings_dispose(&names);
    return rc == TARN_OK ? tarn_buf_status(out, err) : rc;
}

static tarn_status follow_twin(tarn_hudi_writer *writer, const struct twin *twin, const char *given,
                               tarn_error *err)
{
    bool is_new = !writer->base.exists && !writer->is_keyed;
    const char *own = strcmp(twin->property, TARN_HUDI_GENERATOR) == 0
                          ? tarn_hudi_generator(&writer->properties)
                          : tarn_hudi_properties_text(&writer->properties, twin->property);
    bool is_open =
        is_new ? !twin->is_list || (!own[0] && strcmp(twin->property, TARN_HUDI_PARTITION_FIELDS) != 0)
               : !own[0] && !writer->is_keyed && writer->version < TARN_HUDI_DESCRIBED_VERSION;
    if (!is_open && twin->may_differ)
        return TARN_OK;
    if (!own[0] && !twin->is_list)
        own = "false";
    tarn_buf wanted = {0};
    tarn_status rc =
        twin->is_list
            ? spell_list(writer, twin->setting, given, &wanted, err)
            : tarn_allocated(tarn_buf_text(&wanted, tarn_hudi_spell_setting(twin->setting, given)), err);
    const char *text = tarn_buf_string(&wanted);
    if (rc == TARN_OK && is_open && text[0])
        rc = tarn_allocated(tarn_hudi_properties_set(&writer->properties, twin->property, text), err);
    else if (rc == TARN_OK && strcasecmp(own, text) != 0)
        rc = tarn_fail(err, TARN_MISUSE, "%s is %.200s in the table, and cannot change", twin->setting,
                       own[0] ? own : "empty");
    tarn_buf_dispose(&wanted);
    return rc;
}

/* Spark reads a partition column from the path, so it must be of a type whose text comes back as it was. */
static tarn_status find_identity(const tarn_hudi_writer *writer, const char *name, tarn_partition_field *out,
                                 tarn_error *err)
{
    const tarn_field *stored = tarn_field_child(&writer->stored, tarn_bytes_of(name));
    if (!stored)
        return tarn_fail(err, TARN_UNSUPPORTED, "tarn cannot partition a Hudi table by %s, which is %s", name,
                         strchr(name, '.') ? "within a struct" : "no column of it");
    const tarn_field *source = tarn_field_find(&writer->base.schema.root, stored->id);
    tarn_kind kind = source->type.kind;
    if (kind > TARN_LONG && kind != TARN_DATE && kind != TARN_STRING)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "tarn cannot partition a Hudi table by %s, which is of type %s", source->name,
                         tarn_type_name(source->type).text);
    *out = (tarn_partition_field){.source_id = source->id, .name = source->name};
    return TARN_OK;
}

tarn_status tarn_hudi_read_layout(tarn_hudi_writer *writer, tarn_error *err)
{
    const tarn_strings *names = &writer->keying.partition_names;
    tarn_hudi_keying_dispose(&writer->keying);
    tarn_partition_spec_dispose(&writer->base.spec);
    tarn_status rc =
        tarn_hudi_keying_init(&writer->keying, &writer->properties, writer->version, &writer->stored, err);
    for (size_t i = 0; rc == TARN_OK && i < names->count; i++) {
        tarn_partition_field field = {0};
        if (!tarn_hudi_derived_field(writer->ledger, names->items[i], &field))
            rc = find_identity(writer, names->items[i], &field, err);
        else if (!tarn_field_find(&writer->stored, field.source_id))
            rc = tarn_fail(err, TARN_UNSUPPORTED, "the column that %s is made from is gone", names->items[i]);
        if (rc == TARN_OK)
            rc = tarn_allocated(tarn_partition_spec_add(&writer->base.spec, field, tarn_bytes_of(field.name)),
                                err);
    }
    return rc;
}

tarn_status tarn_hudi_follow_settings(tarn_hudi_writer *writer, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (const struct twin *twin = twins; rc == TARN_OK && twin < twins + TARN_COUNT(twins); twin++)
        if (setting(writer, twin->setting))
            rc = follow_twin(writer, twin, setting(writer, twin->setting), err);
    if (rc != TARN_OK || writer->is_keyed)
        return rc;
    if (!writer->base.exists && !setting(writer, TARN_HUDI_SET_GENERATOR) &&
        !tarn_hudi_choose_generator(&writer->properties))
        return tarn_nomem(err);
    return tarn_hudi_read_layout(writer, err);
}

static tarn_status check_generator(const tarn_hudi_writer *writer, tarn_error *err)
{
    const char *generator = tarn_hudi_generator(&writer->properties);
    size_t key_count = writer->keying.key.names.count, partition_count = writer->keying.partition_names.count;
    if (!generator[0] || (writer->version < TARN_HUDI_DESCRIBED_VERSION && key_count == 0))
        return tarn_fail(err, TARN_MISUSE,
                         "the table does not say how its keys are made; give --set what Spark had "
                         "for " TARN_HUDI_SET_GENERATOR ", .recordkey.field and .partitionpath.field");
    if (!writer->base.exists &&
        (strcmp(generator, TARN_HUDI_SIMPLE_GENERATOR) == 0
             ? key_count > 1 || partition_count != 1
             : strcmp(generator, TARN_HUDI_FLAT_GENERATOR) == 0 && partition_count > 0))
        return tarn_fail(err, TARN_MISUSE, "%s does not suit %zu key columns and %zu partition columns",
                         generator, key_count, partition_count);
    return TARN_OK;
}

/* Spark SQL takes its options from the properties too, so a new table's say how it is hashed. */
static bool describe_buckets(tarn_hudi_writer *writer, const char *hashed)
{
    char count[16];
    snprintf(count, sizeof count, "%" PRIu32, writer->keying.bucket_count);
    return tarn_hudi_properties_set(&writer->properties, TARN_INDEX_PROPERTY, "BUCKET") &&
           tarn_hudi_properties_set(&writer->properties, TARN_HUDI_BUCKETS, count) &&
           (!hashed[0] || tarn_hudi_properties_set(&writer->properties, TARN_HUDI_HASH_FIELDS, hashed));
}

static tarn_status settle_buckets(tarn_hudi_writer *writer, tarn_error *err)
{
    tarn_hudi_keying *keying = &writer->keying;
    const char *given = setting(writer, TARN_HUDI_HASH_FIELDS);
    tarn_buf hashed = {0};
    if (!(keying->bucket_count = (uint32_t)tarn_hudi_writer_settings(writer).bucket_count))
        return TARN_OK;
    if (keying->key.names.count == 0)
        return tarn_fail(err, TARN_MISUSE, "the bucket index needs a key; name one with --key");
    keying->hashes_name = writer->version >= TARN_HUDI_COMPLETION_VERSION;
    tarn_status rc = spell_list(writer, TARN_HUDI_HASH_FIELDS, given ? given : "", &hashed, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_columns_init(&keying->hashed, TARN_HUDI_HASH_FIELDS, tarn_buf_string(&hashed),
                                    &writer->stored, err);
    for (size_t i = 0; rc == TARN_OK && i < keying->hashed.names.count; i++)
        if (!tarn_hudi_columns_have(&keying->key, keying->hashed.ids[i]))
            rc = tarn_fail(err, TARN_MISUSE,
                           TARN_HUDI_HASH_FIELDS " names %.80s, which is not part of the key",
                           keying->hashed.names.items[i]);
    if (rc == TARN_OK && !writer->base.exists)
        rc = tarn_allocated(describe_buckets(writer, tarn_buf_string(&hashed)), err);
    tarn_buf_dispose(&hashed);
    return rc;
}

tarn_status tarn_hudi_settle_layout(tarn_hudi_writer *writer, tarn_error *err)
{
    tarn_status rc = tarn_hudi_follow_settings(writer, err);
    if (rc == TARN_OK)
        rc = check_generator(writer, err);
    if (rc == TARN_OK)
        rc = settle_buckets(writer, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_groups_load(writer, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_check_buckets(writer, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_probe_rows(writer, err);
    writer->is_keyed = true;
    return rc;
}
