#include "hudi/opening.h"

#include <fnmatch.h>

#include "base/runtime.h"
#include "hudi/derived.h"
#include "hudi/description.h"
#include "hudi/groups.h"
#include "hudi/instants.h"
#include "hudi/layout.h"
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

/* A table that tarn made says how it is hashed, whoever has archived its commits since. */
static bool take_buckets(tarn_hudi_writer *writer)
{
    static const char *const keys[] = {TARN_INDEX_PROPERTY, TARN_HUDI_BUCKETS, TARN_HUDI_HASH_FIELDS};
    json_t *settings = tarn_hudi_writer_properties(writer);
    if (!tarn_index_hashes_keys(tarn_hudi_properties_text(&writer->properties, TARN_INDEX_PROPERTY)))
        return true;
    for (size_t i = 0; i < TARN_COUNT(keys); i++) {
        const char *value = tarn_hudi_properties_get(&writer->properties, keys[i]);
        if (value && !json_object_get(settings, keys[i]) &&
            json_object_set_new(settings, keys[i], json_string(value)) != 0)
            return false;
    }
    return true;
}

/* Spark's SQL keeps some of a table's options among its properties. */
static bool take_retention(tarn_hudi_writer *writer)
{
    const tarn_hudi_properties *properties = &writer->properties;
    json_t *settings = tarn_hudi_writer_properties(writer);
    for (size_t i = 0; i < properties->keys.count; i++) {
        const char *key = properties->keys.items[i], *value = properties->values.items[i];
        if ((fnmatch("hoodie.clean*", key, 0) == 0 || fnmatch("hoodie.keep.*", key, 0) == 0) &&
            !json_object_get(settings, key) &&
            tarn_hudi_check_property(key, value, &(tarn_error){0}) == TARN_OK &&
            json_object_set_new(settings, key, json_string(value)) != 0)
            return false;
    }
    return true;
}

static tarn_status refuse_file(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    (void)context, (void)entry;
    return tarn_fail(err, TARN_UNSUPPORTED,
                     "writing a Hudi table with consistent hashing, or with bucket counts for each "
                     "partition, is not supported");
}

static tarn_status check_hashing(const tarn_hudi_writer *writer, tarn_error *err)
{
    static const char *const folders[] = {"consistent_hashing_metadata",
                                          "partition_bucket_index_meta/configs"};
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < TARN_COUNT(folders); i++) {
        char *uri = tarn_sprintf("%s/.hoodie/.bucket_index/%s", writer->location, folders[i]);
        rc = uri ? tarn_storage_list(writer->base.storage, uri, refuse_file, NULL, err) : tarn_nomem(err);
        tarn_free(uri);
    }
    return rc;
}

/* Takes what it needs out of `table`. */
static tarn_status take_over(tarn_hudi_writer *writer, tarn_hudi_table *table, tarn_error *err)
{
    /* As tarn leaves it when it is stopped just before its first commit. */
    if (!table->avro_schema && table->config.version == TARN_HUDI_NEW_VERSION)
        return tarn_fail(err, TARN_NOT_FOUND, "the table has no commit");
    if (!table->avro_schema)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "the table has no schema yet; remove it, and tarn makes a new one");
    tarn_status rc = tarn_hudi_check_writable(&table->properties, &table->config, table->avro_schema, err);
    if (rc == TARN_OK)
        rc = check_hashing(writer, err);
    if (rc == TARN_OK)
        rc = tarn_storage_sync_folder(writer->base.storage, table->timeline.folder, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_ledger_find(&table->timeline, writer->location, &writer->ledger, err);
    if (rc != TARN_OK)
        return rc;
    writer->base.exists = true;
    writer->version = table->config.version;
    writer->merges_on_read = table->config.merge_on_read;
    writer->newest = tarn_hudi_newest_commit(&table->timeline);
    TARN_SWAP(tarn_hudi_properties, writer->properties, table->properties);
    TARN_SWAP(tarn_field, writer->stored, table->base.schema.root);
    if (!tarn_hudi_recall_derived(writer->ledger, &writer->stored, &writer->derived) ||
        !take_buckets(writer) || !take_retention(writer) ||
        !tarn_hudi_list_commits(&table->timeline, &writer->commits) ||
        !tarn_hudi_ledger_recall(writer->ledger, &writer->stored, &writer->base.schema) ||
        !tarn_field_copy(&writer->stored, &writer->committed_stored) ||
        !take_record_name(writer, table->avro_schema))
        return tarn_nomem(err);
    return writer->version < TARN_HUDI_DESCRIBED_VERSION ? tarn_hudi_follow_settings(writer, err)
                                                         : tarn_hudi_read_layout(writer, err);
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

static bool describe_partitions(tarn_hudi_writer *writer, const tarn_partition_spec *spec)
{
    tarn_buf names = {0};
    bool ok =
        !spec || spec->count == 0 ||
        (tarn_hudi_derive_columns(spec, &writer->stored, writer->ledger, &writer->derived, &names) &&
         tarn_hudi_properties_set(&writer->properties, TARN_HUDI_PARTITION_FIELDS, tarn_buf_string(&names)) &&
         !names.failed);
    tarn_buf_dispose(&names);
    return ok;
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
        json_object_set_new(tarn_hudi_writer_properties(writer), TARN_ENCODINGS_PROPERTY,
                            json_string("delta")) != 0 ||
        !tarn_schema_copy(definition->schema, &writer->base.schema) ||
        !tarn_hudi_describe(name, writer->merges_on_read, &writer->properties))
        return tarn_nomem(err);
    tarn_status rc =
        tarn_hudi_map_fields(&definition->schema->root, (tarn_hudi_former){0}, &writer->stored, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(describe_partitions(writer, definition->spec), err);
    return rc == TARN_OK ? tarn_hudi_follow_settings(writer, err) : rc;
}

tarn_status tarn_hudi_writer_create(tarn_storage *storage, const char *location, const tarn_table_name *name,
                                    const tarn_table_definition *definition, bool merges_on_read,
                                    tarn_table **out, tarn_error *err)
{
    tarn_hudi_writer *writer = tarn_hudi_writer_new(storage, location);
    if (writer)
        writer->merges_on_read = merges_on_read;
    return deliver(writer, writer ? draft(writer, name, definition, err) : tarn_nomem(err), out);
}

static bool lay_out_alike(const tarn_hudi_writer *ours, const tarn_hudi_writer *theirs)
{
    static const char *const keys[] = {
        TARN_HUDI_KEY_FIELDS, TARN_HUDI_PARTITION_FIELDS, TARN_HUDI_HIVE_STYLE, TARN_HUDI_URL_ENCODE,
        TARN_HUDI_BUCKETS,    TARN_HUDI_HASH_FIELDS,      "hoodie.table.type"};
    for (size_t i = 0; i < TARN_COUNT(keys); i++)
        if (strcmp(tarn_hudi_properties_text(&ours->properties, keys[i]),
                   tarn_hudi_properties_text(&theirs->properties, keys[i])) != 0)
            return false;
    /* Logs are named otherwise after an upgrade. */
    if (ours->merges_on_read && ours->version != theirs->version)
        return false;
    return tarn_field_equal(&theirs->stored, &ours->committed_stored) ||
           tarn_field_equal(&theirs->stored, &ours->stored);
}

static tarn_status move_onto(tarn_hudi_writer *writer, tarn_hudi_writer *theirs, bool *rows_changed,
                             tarn_error *err)
{
    if (writer->is_rewritten || !lay_out_alike(writer, theirs))
        return tarn_fail(err, TARN_CONFLICT,
                         "another writer has changed the table in a way that this commit cannot follow");
    *rows_changed = tarn_hudi_commits_differ(&writer->commits, &theirs->commits);
    writer->must_rewrite |= *rows_changed;
    TARN_SWAP(tarn_buf, writer->commits, theirs->commits);
    if (*rows_changed && tarn_hudi_groups_move(writer, theirs->newest, err) != TARN_OK)
        return tarn_error_status(err);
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
    if (writer->pending.has_failed)
        return tarn_fail(err, TARN_CONFLICT,
                         writer->pending.lock ? "another writer has undone what was being written"
                                              : "another tarn has held the table's lock for two minutes");
    tarn_status rc = TARN_OK;
    if (writer->pending.instant.time.text[0] &&
        (rc = tarn_hudi_pending_reload(&writer->pending, err)) == TARN_OK)
        rc = tarn_hudi_pending_check(&writer->pending, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_writer_open(writer->base.storage, writer->location, &theirs, err);
    if (rc == TARN_NOT_FOUND)
        return tarn_fail(err, TARN_CONFLICT, "another writer dropped the table");
    if (rc == TARN_OK)
        rc = move_onto(writer, (tarn_hudi_writer *)theirs, rows_changed, err);
    tarn_table_free(theirs);
    return rc;
}
