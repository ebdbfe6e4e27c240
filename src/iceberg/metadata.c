#include "iceberg/metadata.h"

#include <inttypes.h>

#include "base/runtime.h"
#include "iceberg/schema.h"
#include "model/calendar.h"

const char *const tarn_statistics_members[] = {"statistics", "partition-statistics"};

/* A table's metadata files lie in FOLDER/metadata, unless a property puts them elsewhere. */
static char *find_folder(const tarn_iceberg_metadata *metadata)
{
    static const char child[] = "/metadata";
    const char *file = metadata->entry.metadata_location, *slash = file ? strrchr(file, '/') : NULL;
    size_t size = slash ? (size_t)(slash - file) : 0;
    if (size < sizeof child || strncmp(slash - strlen(child), child, strlen(child)) != 0 ||
        json_object_get(tarn_iceberg_member(metadata, "properties"), "write.metadata.path"))
        return tarn_copy_text(tarn_location_trim(metadata->location));
    return tarn_copy_text(tarn_bytes_over(file, size - strlen(child)));
}

static tarn_status parse_schema(const tarn_iceberg_metadata *metadata, int64_t id, tarn_schema *out,
                                tarn_error *err)
{
    const json_t *json = tarn_json_item(tarn_iceberg_member(metadata, "schemas"), "schema-id", id);
    if (!json && !(json = tarn_iceberg_member(metadata, "schema")))
        return tarn_fail(err, TARN_CORRUPT, "there is no schema %" PRId64, id);
    tarn_status rc = tarn_iceberg_schema_parse(json, out, err);
    int32_t last_id = (int32_t)tarn_json_integer(metadata->entry.metadata, "last-column-id", 0);
    out->last_id = TARN_MAX(out->last_id, last_id);
    return rc;
}

/* The source of an old spec's field may since have been dropped. Then the last schema to have it counts. */
static tarn_status find_types(const tarn_iceberg_metadata *metadata, tarn_partitioning *spec, tarn_error *err)
{
    const json_t *schemas = tarn_iceberg_member(metadata, "schemas");
    tarn_status rc = TARN_OK;
    if (tarn_partitioning_follow(spec, &metadata->schema.root))
        return TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < json_array_size(schemas); i++) {
        tarn_schema old;
        rc = tarn_iceberg_schema_parse(json_array_get(schemas, i), &old, err);
        if (rc == TARN_OK)
            tarn_partitioning_follow(spec, &old.root);
        tarn_schema_dispose(&old);
    }
    tarn_partitioning_follow(spec, &metadata->schema.root);
    return rc;
}

static tarn_status parse_specs(tarn_iceberg_metadata *metadata, tarn_error *err)
{
    const json_t *specs = tarn_iceberg_member(metadata, "partition-specs");
    int32_t default_id = (int32_t)tarn_json_integer(metadata->entry.metadata, "default-spec-id", 0);
    size_t count = specs ? json_array_size(specs) : 1;
    tarn_status rc = tarn_allocated((metadata->specs = tarn_alloc(count, sizeof *metadata->specs)), err);
    for (size_t i = 0; rc == TARN_OK && i < count; i++) {
        const json_t *item = json_array_get(specs, i);
        const json_t *fields =
            specs ? json_object_get(item, "fields") : tarn_iceberg_member(metadata, "partition-spec");
        tarn_partitioning *spec = &metadata->specs[metadata->spec_count++];
        rc = tarn_partitioning_parse(fields, (int32_t)tarn_json_integer(item, "spec-id", default_id), spec,
                                     err);
        if (rc == TARN_OK)
            rc = find_types(metadata, spec, err);
    }
    return rc == TARN_OK ? tarn_iceberg_find_spec(metadata, default_id, &metadata->default_spec, err) : rc;
}

static tarn_status parse(tarn_iceberg_metadata *metadata, tarn_error *err)
{
    const json_t *json = metadata->entry.metadata;
    int64_t snapshot_id = tarn_json_integer(json, "current-snapshot-id", TARN_NO_SNAPSHOT);
    metadata->format_version = tarn_json_integer(json, "format-version", 0);
    metadata->schema_id = tarn_json_integer(json, "current-schema-id", 0);
    metadata->location = tarn_json_member_text(json, "location");
    metadata->snapshot = tarn_iceberg_find_snapshot(json, snapshot_id);
    if (metadata->format_version < 1 || !metadata->location)
        return tarn_fail(err, TARN_CORRUPT, "this is not the metadata of an Iceberg table");
    if (metadata->format_version > 3)
        return tarn_fail(err, TARN_UNSUPPORTED, "Iceberg format-version %" PRId64 " is not supported",
                         metadata->format_version);
    if (!metadata->snapshot && snapshot_id != TARN_NO_SNAPSHOT)
        return tarn_fail(err, TARN_CORRUPT, "the current snapshot, %" PRId64 ", is not listed", snapshot_id);
    if (!(metadata->folder = find_folder(metadata)))
        return tarn_nomem(err);
    tarn_status rc = parse_schema(metadata, metadata->schema_id, &metadata->schema, err);
    return rc == TARN_OK ? parse_specs(metadata, err) : rc;
}

tarn_status tarn_iceberg_metadata_init(tarn_iceberg_metadata *out, tarn_catalog_entry *entry, tarn_error *err)
{
    *out = (tarn_iceberg_metadata){.entry = *entry};
    *entry = (tarn_catalog_entry){0};
    tarn_status rc = parse(out, err);
    if (rc != TARN_OK && out->entry.metadata_location)
        tarn_error_prefix(err, "%s", out->entry.metadata_location);
    if (rc != TARN_OK)
        tarn_iceberg_metadata_dispose(out);
    return rc;
}

void tarn_iceberg_metadata_dispose(tarn_iceberg_metadata *metadata)
{
    for (size_t i = 0; i < metadata->spec_count; i++)
        tarn_partitioning_dispose(&metadata->specs[i]);
    tarn_free(metadata->specs);
    tarn_free(metadata->folder);
    tarn_schema_dispose(&metadata->schema);
    tarn_catalog_entry_dispose(&metadata->entry);
    *metadata = (tarn_iceberg_metadata){0};
}

const json_t *tarn_iceberg_find_snapshot(const json_t *metadata, int64_t id)
{
    return tarn_json_item(json_object_get(metadata, "snapshots"), "snapshot-id", id);
}

tarn_status tarn_iceberg_find_spec(const tarn_iceberg_metadata *metadata, int32_t id,
                                   const tarn_partitioning **out, tarn_error *err)
{
    for (size_t i = 0; i < metadata->spec_count; i++)
        if (metadata->specs[i].id == id) {
            *out = &metadata->specs[i];
            return TARN_OK;
        }
    return tarn_fail(err, TARN_CORRUPT, "the table has no partition spec %d", id);
}

/* The log, unlike the snapshots' own times, knows about rollbacks and other branches. */
static int64_t current_at(const tarn_iceberg_metadata *metadata, int64_t time_ms)
{
    const json_t *log = tarn_iceberg_member(metadata, "snapshot-log");
    for (size_t i = json_array_size(log); i-- > 0;)
        if (tarn_json_integer(json_array_get(log, i), "timestamp-ms", INT64_MAX) <= time_ms)
            return tarn_snapshot_id(json_array_get(log, i));
    return TARN_NO_SNAPSHOT;
}

static tarn_status no_such_version(const tarn_iceberg_metadata *metadata, tarn_version version,
                                   tarn_error *err)
{
    enum {
        MOST_SHOWN = 5
    };
    const json_t *snapshots = tarn_iceberg_member(metadata, "snapshots");
    size_t count = json_array_size(snapshots);
    tarn_buf text = {0};
    if (version.by_time)
        tarn_buf_text(&text, "the table has no snapshot as old as that");
    else
        tarn_buf_printf(&text, "the table has no snapshot %" PRId64, version.id_or_ms);
    tarn_buf_printf(&text, "; it has %zu", count);
    for (size_t i = 0; i < count; i++) {
        const json_t *snapshot = json_array_get(snapshots, i);
        int64_t time_us;
        if (i == 1 && count > MOST_SHOWN)
            tarn_buf_text(&text, ", ...");
        if ((i > 0 && i + MOST_SHOWN <= count) ||
            __builtin_mul_overflow(tarn_json_integer(snapshot, "timestamp-ms", 0), 1000, &time_us))
            continue;
        tarn_buf_printf(&text, "%s %" PRId64 " (", i ? "," : ":", tarn_snapshot_id(snapshot));
        tarn_format_timestamp(time_us, &text);
        tarn_buf_text(&text, "Z)");
    }
    tarn_error_set(err, TARN_NOT_FOUND, "%s", tarn_buf_string(&text));
    tarn_buf_dispose(&text);
    return TARN_NOT_FOUND;
}

tarn_status tarn_iceberg_find_version(const tarn_iceberg_metadata *metadata, tarn_version version,
                                      const json_t **out, tarn_error *err)
{
    int64_t id = version.ref       ? tarn_snapshot_id(tarn_iceberg_ref(metadata, version.ref))
                 : version.by_time ? current_at(metadata, version.id_or_ms)
                                   : version.id_or_ms;
    if ((*out = tarn_iceberg_find_snapshot(metadata->entry.metadata, id)))
        return TARN_OK;
    if (version.ref)
        return tarn_fail(err, TARN_NOT_FOUND, "the table has no tag or branch \"%.200s\"", version.ref);
    return no_such_version(metadata, version, err);
}

tarn_status tarn_iceberg_metadata_travel(tarn_iceberg_metadata *metadata, tarn_version version,
                                         tarn_error *err)
{
    const json_t *snapshot = NULL;
    tarn_status rc = tarn_iceberg_find_version(metadata, version, &snapshot, err);
    if (rc != TARN_OK)
        return rc;
    metadata->snapshot = snapshot;
    if (version.ref && tarn_json_member_is(tarn_iceberg_ref(metadata, version.ref), "type", "branch"))
        return TARN_OK;
    metadata->schema_id = tarn_json_integer(snapshot, "schema-id", metadata->schema_id);
    tarn_schema_dispose(&metadata->schema);
    return parse_schema(metadata, metadata->schema_id, &metadata->schema, err);
}
