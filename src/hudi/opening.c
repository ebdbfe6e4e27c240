#include "hudi/opening.h"

#include "base/runtime.h"
#include "hudi/description.h"
#include "hudi/groups.h"
#include "hudi/instants.h"
#include "hudi/ledger.h"
#include "hudi/mapping.h"

static tarn_status deliver(tarn_hudi_writer *writer, tarn_status rc, tarn_table **out)
{
    if (rc == TARN_OK)
        *out = &writer->base;
    else if (writer)
        tarn_table_free(&writer->base);
    return rc;
}

static bool take_record_name(tarn_hudi_writer *writer, const char *avro)
{
    json_t *record = json_loads(avro, 0, NULL);
    const char *name = tarn_json_member_text(record, "name"),
               *space = tarn_json_member_text(record, "namespace");
    writer->record_name = name ? tarn_strdup(name) : NULL;
    writer->record_space = tarn_strdup(space ? space : "");
    json_decref(record);
    return writer->record_name && writer->record_space;
}

/* Spark reads a partition column from the path, so it must be of a type whose text comes back as it was. */
static tarn_status add_identities(tarn_hudi_writer *writer, const int32_t *ids, size_t count, tarn_error *err)
{
    const tarn_field *root = &writer->base.schema.root;
    for (size_t i = 0; i < count; i++) {
        const tarn_field *source = tarn_field_find(root, ids[i]);
        tarn_kind kind = source->type.kind;
        if (tarn_field_child(root, tarn_bytes_of(source->name)) != source)
            return tarn_fail(err, TARN_UNSUPPORTED,
                             "tarn cannot partition a Hudi table by %s, which is within a struct",
                             source->name);
        if (kind > TARN_LONG && kind != TARN_DATE && kind != TARN_STRING)
            return tarn_fail(err, TARN_UNSUPPORTED,
                             "tarn cannot partition a Hudi table by %s, which is of type %s", source->name,
                             tarn_type_name(source->type).text);
        if (!tarn_partition_spec_add(&writer->base.spec, (tarn_partition_field){.source_id = ids[i]},
                                     tarn_bytes_of(source->name)))
            return tarn_nomem(err);
    }
    return TARN_OK;
}

/* Takes what it needs out of `table`. */
static tarn_status take_over(tarn_hudi_writer *writer, tarn_hudi_table *table, tarn_error *err)
{
    /* As tarn leaves it when it is stopped just before its first commit. */
    if (!table->avro_schema && table->config.version == TARN_HUDI_NEW_VERSION && !table->config.merge_on_read)
        return tarn_fail(err, TARN_NOT_FOUND, "the table has no commit");
    if (!table->avro_schema)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "the table has no schema yet; remove it, and tarn makes a new one");
    tarn_status rc = tarn_hudi_check_writable(&table->properties, &table->config, table->avro_schema, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_ledger_find(&table->timeline, writer->location, &writer->ledger, err);
    if (rc != TARN_OK)
        return rc;
    writer->base.exists = true;
    writer->version = table->config.version;
    writer->newest = tarn_hudi_newest_commit(&table->timeline);
    TARN_SWAP(tarn_hudi_properties, writer->properties, table->properties);
    TARN_SWAP(tarn_field, writer->stored, table->base.schema.root);
    if (!tarn_hudi_ledger_recall(writer->ledger, &writer->stored, &writer->base.schema) ||
        !tarn_field_copy(&writer->stored, &writer->committed_stored) ||
        !take_record_name(writer, table->avro_schema))
        return tarn_nomem(err);
    const tarn_hudi_columns *partition = &writer->keying.partition;
    rc = tarn_hudi_keying_init(&writer->keying, &writer->properties, writer->version, &writer->stored, err);
    return rc == TARN_OK ? add_identities(writer, partition->ids, partition->names.count, err) : rc;
}

tarn_status tarn_hudi_writer_open(tarn_storage *storage, const char *location, tarn_table **out,
                                  tarn_error *err)
{
    tarn_hudi_table *table = NULL;
    tarn_status rc = tarn_hudi_table_open(storage, location, &table, err);
    if (rc != TARN_OK)
        return rc;
    tarn_hudi_writer *writer = tarn_hudi_writer_new(storage, location);
    rc = writer ? take_over(writer, table, err) : tarn_nomem(err);
    tarn_table_free(&table->base);
    return deliver(writer, rc == TARN_OK ? rc : tarn_wrap(err, "open %s", location), out);
}

static tarn_status describe_partitions(tarn_hudi_writer *writer, const tarn_partition_spec *spec,
                                       tarn_error *err)
{
    int32_t *ids = tarn_alloc(spec->count, sizeof *ids);
    tarn_status rc = tarn_allocated(ids != NULL, err);
    for (size_t i = 0; rc == TARN_OK && i < spec->count; i++) {
        ids[i] = spec->fields[i].source_id;
        if (spec->fields[i].transform.kind != TARN_IDENTITY)
            rc = tarn_fail(err, TARN_UNSUPPORTED, "a Hudi table is partitioned by columns, not by %s of %s",
                           tarn_transform_name(spec->fields[i].transform).text,
                           tarn_field_find(&writer->base.schema.root, ids[i])->name);
    }
    if (rc == TARN_OK)
        rc = add_identities(writer, ids, spec->count, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(
            tarn_hudi_describe_partitions(&writer->properties, &writer->stored, ids, spec->count), err);
    tarn_free(ids);
    return rc;
}

static tarn_status draft(tarn_hudi_writer *writer, const tarn_table_name *name,
                         const tarn_table_definition *definition, tarn_error *err)
{
    char *table = tarn_hudi_avro_name(name->table);
    writer->record_name = table ? tarn_sprintf("%s_record", table) : NULL;
    writer->record_space = table ? tarn_sprintf("hoodie.%s", table) : NULL;
    tarn_free(table);
    writer->version = TARN_HUDI_NEW_VERSION;
    if (!writer->record_name || !writer->record_space || !(writer->ledger = tarn_hudi_ledger_new()) ||
        !tarn_schema_copy(definition->schema, &writer->base.schema) ||
        !tarn_hudi_describe(name, &writer->properties))
        return tarn_nomem(err);
    tarn_status rc =
        tarn_hudi_map_fields(&definition->schema->root, (tarn_hudi_former){0}, &writer->stored, err);
    return rc == TARN_OK && definition->spec ? describe_partitions(writer, definition->spec, err) : rc;
}

tarn_status tarn_hudi_writer_create(tarn_storage *storage, const char *location, const tarn_table_name *name,
                                    const tarn_table_definition *definition, tarn_table **out,
                                    tarn_error *err)
{
    tarn_hudi_writer *writer = tarn_hudi_writer_new(storage, location);
    return deliver(writer, writer ? draft(writer, name, definition, err) : tarn_nomem(err), out);
}

static bool lay_out_alike(const tarn_hudi_writer *ours, const tarn_hudi_writer *theirs)
{
    static const char *const keys[] = {TARN_HUDI_KEY_FIELDS, TARN_HUDI_PARTITION_FIELDS, TARN_HUDI_HIVE_STYLE,
                                       TARN_HUDI_URL_ENCODE};
    for (size_t i = 0; i < TARN_COUNT(keys); i++) {
        const char *a = tarn_hudi_properties_get(&ours->properties, keys[i]),
                   *b = tarn_hudi_properties_get(&theirs->properties, keys[i]);
        if (strcmp(a ? a : "", b ? b : "") != 0)
            return false;
    }
    return tarn_field_equal(&theirs->stored, &ours->committed_stored) ||
           tarn_field_equal(&theirs->stored, &ours->stored);
}

static bool is_committed(const tarn_hudi_live_group *group)
{
    return !tarn_hudi_group_is_new(group);
}

static tarn_status move_onto(tarn_hudi_writer *writer, tarn_hudi_writer *theirs, bool *rows_changed,
                             tarn_error *err)
{
    if (writer->is_rewritten || !lay_out_alike(writer, theirs))
        return tarn_fail(err, TARN_CONFLICT,
                         "another writer has changed the table in a way that this commit cannot follow");
    *rows_changed = tarn_hudi_time_compare(&theirs->newest, &writer->newest) != 0;
    if (*rows_changed) {
        tarn_hudi_groups_drop(writer, is_committed);
        writer->has_committed_groups = false;
        writer->rows_removed = 0;
    }
    writer->base.exists = true;
    writer->newest = theirs->newest;
    json_t *state = json_object_get(theirs->ledger, "state");
    if (json_object_set(writer->ledger, "state", state ? state : json_null()) != 0)
        return tarn_nomem(err);
    TARN_SWAP(tarn_field, writer->committed_stored, theirs->committed_stored);
    return TARN_OK;
}

tarn_status tarn_hudi_refresh(tarn_hudi_writer *writer, bool *rows_changed, tarn_error *err)
{
    tarn_table *theirs = NULL;
    *rows_changed = false;
    tarn_status rc =
        writer->pending.instant.time.text[0] ? tarn_hudi_pending_check(&writer->pending, err) : TARN_OK;
    if (rc == TARN_OK)
        rc = tarn_hudi_writer_open(writer->base.storage, writer->location, &theirs, err);
    if (rc == TARN_NOT_FOUND)
        return tarn_fail(err, TARN_CONFLICT, "another writer dropped the table");
    if (rc == TARN_OK)
        rc = move_onto(writer, (tarn_hudi_writer *)theirs, rows_changed, err);
    tarn_table_free(theirs);
    return rc;
}
