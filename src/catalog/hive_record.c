#include "catalog/hive_record.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "catalog/json.h"

#define HANDLER_PACKAGE "org.apache.iceberg.mr.hive."

enum {
    MAX_PARAMETER_BYTES = 32672, /* What the metastore's own database holds. */
    MAX_COMMENT_BYTES = 255,
};

typedef struct writer {
    tarn_metastore_table *record;
    tarn_arena *arena;
    tarn_record_style style;
    const json_t *metadata;
    tarn_buf text;
    bool failed;
} writer;

static const json_t *chosen(const json_t *metadata, const char *list, const char *id, const char *choice)
{
    return tarn_json_item(json_object_get(metadata, list), id, tarn_json_integer(metadata, choice, -1));
}

static const char *text_or_empty(const json_t *object, const char *key)
{
    const char *text = tarn_json_member_text(object, key);
    return text ? text : "";
}

static void put_primitive(writer *self, const char *type)
{
    static const char *const names[][2] = {
        {"long", "bigint"},  {"timestamp", "timestamp"}, {"time", "string"},     {"uuid", "string"},
        {"fixed", "binary"}, {"geo", "binary"},          {"variant", "unknown"},
    };
    if (self->style == TARN_RECORD_HIVE_3 && strncmp(type, "timestamptz", strlen("timestamptz")) == 0)
        type = "timestamp with local time zone";
    else
        for (size_t i = 0; i < TARN_COUNT(names); i++)
            if (strncmp(type, names[i][0], strlen(names[i][0])) == 0) {
                type = names[i][1];
                break;
            }
    for (bool is_decimal = type[0] == 'd'; *type; type++)
        if (*type != ' ' || !is_decimal)
            tarn_buf_byte(&self->text, (uint8_t)*type);
}

static void put_type(writer *self, const json_t *type)
{
    const json_t *fields = json_object_get(type, "fields");
    if (json_is_string(type)) {
        put_primitive(self, json_string_value(type));
        return;
    }
    if (tarn_json_member_is(type, "type", "list")) {
        tarn_buf_text(&self->text, "array<");
        put_type(self, json_object_get(type, "element"));
    } else if (tarn_json_member_is(type, "type", "map")) {
        tarn_buf_text(&self->text, "map<");
        put_type(self, json_object_get(type, "key"));
        tarn_buf_byte(&self->text, ',');
        put_type(self, json_object_get(type, "value"));
    } else {
        tarn_buf_text(&self->text, "struct<");
        for (size_t i = 0; i < json_array_size(fields); i++) {
            tarn_buf_printf(&self->text, "%s%s:", i ? "," : "",
                            text_or_empty(json_array_get(fields, i), "name"));
            put_type(self, json_object_get(json_array_get(fields, i), "type"));
        }
    }
    tarn_buf_byte(&self->text, '>');
}

static void set(writer *self, tarn_parameters *parameters, const char *key, const char *value)
{
    self->failed |= !tarn_parameters_set(parameters, self->arena, key, value);
}

/* A value that is too long for the metastore is left out. The metadata file has it. */
static void put(writer *self, const char *key, const char *value)
{
    set(self, &self->record->parameters, key, value && strlen(value) <= MAX_PARAMETER_BYTES ? value : NULL);
}

static void set_number(writer *self, tarn_parameters *parameters, const char *key, int64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, number);
    set(self, parameters, key, text);
}

static void put_json(writer *self, const char *key, const json_t *json)
{
    self->text.size = 0;
    if (json)
        tarn_json_dump(json, &self->text);
    put(self, key, json ? tarn_buf_string(&self->text) : NULL);
}

static const tarn_metastore_column *column_named(const tarn_metastore_columns *columns, const char *name)
{
    for (size_t i = 0; i < columns->count; i++)
        if (strcasecmp(columns->items[i].name, name) == 0)
            return &columns->items[i];
    return NULL;
}

static const char *comment_of(writer *self, const json_t *field)
{
    const char *doc = tarn_json_member_text(field, "doc");
    if (!doc) {
        /* People write comments in Glue's console. */
        const tarn_metastore_column *old =
            self->style == TARN_RECORD_GLUE
                ? column_named(&self->record->storage.columns, text_or_empty(field, "name"))
                : NULL;
        return old ? old->comment : NULL;
    }
    size_t size = TARN_MIN(strlen(doc), MAX_COMMENT_BYTES);
    while (size > 0 && (doc[size] & 0xC0) == 0x80)
        size--;
    return tarn_arena_copy(self->arena, tarn_bytes_over(doc, size));
}

static void add_columns(writer *self, const json_t *schema, bool is_current, tarn_metastore_columns *out)
{
    const json_t *fields = json_object_get(schema, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i);
        if (!is_current && column_named(out, text_or_empty(field, "name")))
            continue;
        self->text.size = 0;
        put_type(self, json_object_get(field, "type"));
        tarn_metastore_column *column = &out->items[out->count++];
        *column = (tarn_metastore_column){text_or_empty(field, "name"),
                                          tarn_arena_copy(self->arena, tarn_buf_bytes(&self->text)),
                                          .comment = comment_of(self, field)};
        self->failed |= !column->type;
        if (self->style != TARN_RECORD_GLUE)
            continue;
        set_number(self, &column->parameters, "iceberg.field.id", tarn_json_integer(field, "id", 0));
        set(self, &column->parameters, "iceberg.field.optional",
            json_is_true(json_object_get(field, "required")) ? "false" : "true");
        set(self, &column->parameters, "iceberg.field.current", is_current ? "true" : "false");
    }
}

/* Glue lists former columns too, so that Lake Formation's permissions cover them. */
static void describe_columns(writer *self, const json_t *schema)
{
    const json_t *all = self->style == TARN_RECORD_GLUE ? json_object_get(self->metadata, "schemas") : NULL;
    size_t most = (size_t)json_array_size(json_object_get(schema, "fields"));
    for (size_t i = 0; i < json_array_size(all); i++)
        most += json_array_size(json_object_get(json_array_get(all, i), "fields"));
    tarn_metastore_columns columns = {tarn_arena_alloc(self->arena, most, sizeof *columns.items), 0};
    if (!columns.items) {
        self->failed = true;
        return;
    }
    add_columns(self, schema, true, &columns);
    for (size_t i = 0; i < json_array_size(all); i++)
        if (json_array_get(all, i) != schema)
            add_columns(self, json_array_get(all, i), false, &columns);
    self->record->storage.columns = columns;
}

static const char *parameter_for(const char *property)
{
    return strcmp(property, "gc.enabled") == 0 ? "external.table.purge" : property;
}

static void copy_properties(writer *self, const json_t *before)
{
    json_t *now = json_object_get(self->metadata, "properties"), *value;
    const char *key;
    json_object_foreach(json_object_get(before, "properties"), key, value)
    {
        if (!json_object_get(now, key))
            put(self, parameter_for(key), NULL);
    }
    json_object_foreach(now, key, value)
    {
        if (strcasecmp(key, "hive.metastore.table.owner") != 0)
            put(self, parameter_for(key), json_string_value(value));
        else if (!before)
            self->record->owner = json_string_value(value);
    }
}

static void describe_snapshot(writer *self)
{
    static const char *const totals[][2] = {
        {"numFiles", "total-data-files"}, {"numRows", "total-records"}, {"totalSize", "total-files-size"}};
    tarn_parameters *parameters = &self->record->parameters;
    const json_t *snapshot = chosen(self->metadata, "snapshots", "snapshot-id", "current-snapshot-id");
    json_t *summary = json_object_get(snapshot, "summary"), *shown = summary ? json_object() : NULL;
    for (size_t i = 0; i < TARN_COUNT(totals); i++)
        if (tarn_json_member_text(summary, totals[i][1]))
            put(self, totals[i][0], tarn_json_member_text(summary, totals[i][1]));
    self->failed |= summary && json_object_update(shown, summary) != 0;
    json_object_del(shown, "operation");
    put_json(self, "current-snapshot-summary", shown);
    json_decref(shown);
    put(self, "current-snapshot-id", NULL);
    put(self, "current-snapshot-timestamp-ms", NULL);
    if (snapshot) {
        set_number(self, parameters, "current-snapshot-id", tarn_json_integer(snapshot, "snapshot-id", 0));
        set_number(self, parameters, "current-snapshot-timestamp-ms",
                   tarn_json_integer(snapshot, "timestamp-ms", 0));
    }
    set_number(self, parameters, "snapshot-count",
               (int64_t)json_array_size(json_object_get(self->metadata, "snapshots")));
}

static const json_t *unless_empty(const json_t *layout)
{
    return json_array_size(json_object_get(layout, "fields")) > 0 ? layout : NULL;
}

/* A table that another engine made without the handler stays so, since that engine may lack its classes. */
static void describe_formats(writer *self, bool is_new)
{
    tarn_metastore_storage *storage = &self->record->storage;
    const char *wish = tarn_metadata_property(self->metadata, TARN_HIVE_ENABLED_PROPERTY);
    bool is_for_hive = wish ? strcasecmp(wish, "true") == 0
                            : is_new || tarn_parameters_get(&self->record->parameters, "storage_handler");
    put(self, "storage_handler", is_for_hive ? HANDLER_PACKAGE "HiveIcebergStorageHandler" : NULL);
    storage->input_format =
        is_for_hive ? HANDLER_PACKAGE "HiveIcebergInputFormat" : "org.apache.hadoop.mapred.FileInputFormat";
    storage->output_format =
        is_for_hive ? HANDLER_PACKAGE "HiveIcebergOutputFormat" : "org.apache.hadoop.mapred.FileOutputFormat";
    storage->serde = is_for_hive ? HANDLER_PACKAGE "HiveIcebergSerDe"
                                 : "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe";
}

static void describe_for_hive(writer *self, const json_t *schema, const tarn_catalog_entry *from)
{
    const json_t *metadata = self->metadata;
    copy_properties(self, from ? from->metadata : NULL);
    describe_formats(self, !from);
    describe_snapshot(self);
    put(self, "EXTERNAL", "TRUE"); /* Or a drop or a rename would take the files along. */
    put(self, "uuid", tarn_json_member_text(metadata, "table-uuid"));
    put_json(self, "current-schema", schema);
    put_json(self, "default-partition-spec",
             unless_empty(chosen(metadata, "partition-specs", "spec-id", "default-spec-id")));
    put_json(self, "default-sort-order",
             unless_empty(chosen(metadata, "sort-orders", "order-id", "default-sort-order-id")));
    put(self, "COLUMN_STATS_ACCURATE", NULL);
    /* A create uses it up. An alter is told so beside the record. */
    put(self, "DO_NOT_UPDATE_STATS", from ? NULL : "true");
}

bool tarn_record_describe(tarn_metastore_table *record, tarn_arena *arena, tarn_record_style style,
                          const tarn_catalog_entry *from, const tarn_catalog_entry *to)
{
    writer self = {record, arena, style, .metadata = to->metadata};
    const json_t *schema = chosen(to->metadata, "schemas", "schema-id", "current-schema-id");
    record->type = "EXTERNAL_TABLE";
    record->retention = INT32_MAX;
    record->storage.location = tarn_json_member_text(to->metadata, "location");
    describe_columns(&self, schema);
    if (style != TARN_RECORD_GLUE)
        describe_for_hive(&self, schema, from);
    put(&self, TARN_KIND_PARAMETER, "ICEBERG");
    put(&self, TARN_POINTER_PARAMETER, to->metadata_location);
    put(&self, "previous_" TARN_POINTER_PARAMETER, from ? from->metadata_location : NULL);
    bool ok = !self.failed && !self.text.failed;
    tarn_buf_dispose(&self.text);
    return ok;
}
