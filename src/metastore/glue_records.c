#include "metastore/glue_records.h"

#include <ctype.h>

#include "aws/text.h"
#include "base/runtime.h"

enum {
    MOST_COMMENT_BYTES = 255
};

typedef struct reading {
    tarn_arena *arena;
    bool failed;
} reading;

static const char *read_text(reading *self, const json_t *object, const char *key)
{
    const char *text = tarn_aws_member(object, key);
    const char *copy = text ? tarn_arena_copy(self->arena, tarn_bytes_of(text)) : NULL;
    self->failed |= text && !copy;
    return copy;
}

static tarn_parameters read_parameters(reading *self, const json_t *owner)
{
    tarn_parameters out = {0};
    const char *key;
    json_t *all = json_object_get(owner, "Parameters"), *value;
    json_object_foreach(all, key, value)
    {
        self->failed |= !tarn_parameters_set(&out, self->arena, key, json_string_value(value));
    }
    return out;
}

static tarn_metastore_columns read_columns(reading *self, const json_t *list)
{
    tarn_metastore_columns out = {tarn_arena_alloc(self->arena, json_array_size(list) + 1, sizeof *out.items),
                                  0};
    self->failed |= !out.items;
    for (; out.items && out.count < json_array_size(list); out.count++) {
        const json_t *column = json_array_get(list, out.count);
        const char *name = read_text(self, column, "Name"), *type = read_text(self, column, "Type");
        out.items[out.count] = (tarn_metastore_column){
            name, type ? type : "string", read_text(self, column, "Comment"), read_parameters(self, column)};
        self->failed |= !name;
    }
    return out;
}

static tarn_bytes keep_original(reading *self, const json_t *record)
{
    size_t size = json_dumpb(record, NULL, 0, JSON_COMPACT);
    char *text = size ? tarn_arena_alloc(self->arena, size, 1) : NULL;
    self->failed |= !text || json_dumpb(record, text, size, JSON_COMPACT) != size;
    return tarn_bytes_over(text, text ? size : 0);
}

bool tarn_glue_read_database(const json_t *record, tarn_arena *arena, tarn_metastore_database *out)
{
    reading self = {arena, false};
    *out = (tarn_metastore_database){.name = read_text(&self, record, "Name"),
                                     .location = read_text(&self, record, "LocationUri"),
                                     .description = read_text(&self, record, "Description"),
                                     .parameters = read_parameters(&self, record),
                                     .original = keep_original(&self, record)};
    return !self.failed && out->name;
}

bool tarn_glue_read_table(const json_t *record, tarn_arena *arena, tarn_metastore_table *out)
{
    reading self = {arena, false};
    const json_t *storage = json_object_get(record, "StorageDescriptor");
    const json_t *serde = json_object_get(storage, "SerdeInfo");
    *out = (tarn_metastore_table){
        .database = read_text(&self, record, "DatabaseName"),
        .name = read_text(&self, record, "Name"),
        .owner = read_text(&self, record, "Owner"),
        .type = read_text(&self, record, "TableType"),
        .storage = {.columns = read_columns(&self, json_object_get(storage, "Columns")),
                    .location = read_text(&self, storage, "Location"),
                    .input_format = read_text(&self, storage, "InputFormat"),
                    .output_format = read_text(&self, storage, "OutputFormat"),
                    .serde = read_text(&self, serde, "SerializationLibrary"),
                    .serde_parameters = read_parameters(&self, serde)},
        .partition_keys = read_columns(&self, json_object_get(record, "PartitionKeys")),
        .parameters = read_parameters(&self, record),
        .original = keep_original(&self, record)};
    return !self.failed && out->database && out->name;
}

/* The writers take over what they are given, and a NULL passes through them all. */
static json_t *with(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *followed_by(json_t *list, json_t *item)
{
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

/* Glue refuses an empty text in most places. */
static json_t *with_text(json_t *object, const char *key, const char *text)
{
    json_object_del(object, key);
    return text && text[0] ? with(object, key, json_string(text)) : object;
}

static json_t *with_parameters(json_t *object, const tarn_parameters *parameters)
{
    json_t *all = json_object();
    for (size_t i = 0; i < parameters->count; i++)
        all = with(all, parameters->items[i].key, json_string(parameters->items[i].value));
    return with(object, "Parameters", all);
}

static json_t *member_copy(const json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);
    return json_is_object(member) ? json_deep_copy(member) : json_object();
}

/* An input may not have the members that only Glue sets. */
static json_t *pick(const json_t *record, const char *const *keys)
{
    json_t *out = record ? json_object() : NULL;
    for (; *keys; keys++)
        if (json_object_get(record, *keys) && !json_is_null(json_object_get(record, *keys)))
            out = with(out, *keys, json_deep_copy(json_object_get(record, *keys)));
    return out;
}

json_t *tarn_glue_name(const char *name)
{
    char *lower = tarn_strdup(name);
    for (char *letter = lower; letter && *letter; letter++)
        *letter = (char)tolower((uint8_t)*letter);
    json_t *out = json_string(lower);
    tarn_free(lower);
    return out;
}

json_t *tarn_glue_original(tarn_bytes original)
{
    return original.size ? json_loadb((const char *)original.data, original.size, 0, NULL) : json_object();
}

/* Glue takes one short line. The table's own schema keeps the whole comment. */
static json_t *with_comment(json_t *column, const char *comment)
{
    char line[MOST_COMMENT_BYTES + 1] = "";
    size_t size = comment ? strnlen(comment, MOST_COMMENT_BYTES) : 0;
    while (size > 0 && (comment[size] & 0xC0) == 0x80)
        size--;
    for (size_t i = 0; i < size; i++)
        line[i] = (char)((uint8_t)comment[i] < ' ' ? ' ' : comment[i]);
    return with_text(column, "Comment", line);
}

static json_t *write_columns(tarn_metastore_columns columns)
{
    json_t *out = json_array();
    for (size_t i = 0; i < columns.count; i++) {
        const tarn_metastore_column *from = &columns.items[i];
        json_t *column =
            with_comment(json_pack("{ssss}", "Name", from->name, "Type", from->type), from->comment);
        out = followed_by(out, from->parameters.count ? with_parameters(column, &from->parameters) : column);
    }
    return out;
}

static json_t *write_storage(const tarn_metastore_storage *from, const json_t *original)
{
    json_t *out = member_copy(original, "StorageDescriptor");
    if (from->serde || from->serde_parameters.count || json_object_get(out, "SerdeInfo")) {
        json_t *serde = with_text(member_copy(out, "SerdeInfo"), "SerializationLibrary", from->serde);
        out = with(out, "SerdeInfo", with_parameters(serde, &from->serde_parameters));
    }
    out = with_text(with(out, "Columns", write_columns(from->columns)), "Location", from->location);
    return with_text(with_text(out, "InputFormat", from->input_format), "OutputFormat", from->output_format);
}

json_t *tarn_glue_database_input(const tarn_metastore_database *database)
{
    static const char *const kept[] = {"CreateTableDefaultPermissions", "TargetDatabase", "FederatedDatabase",
                                       NULL};
    json_t *original = tarn_glue_original(database->original);
    json_t *out = with(pick(original, kept), "Name", tarn_glue_name(database->name));
    json_decref(original);
    out = with_text(with_text(out, "LocationUri", database->location), "Description", database->description);
    return with_parameters(out, &database->parameters);
}

json_t *tarn_glue_table_input(const tarn_metastore_table *table)
{
    static const char *const kept[] = {
        "Description",      "LastAccessTime",   "LastAnalyzedTime", "Retention",
        "ViewOriginalText", "ViewExpandedText", "TargetTable",      NULL};
    json_t *original = tarn_glue_original(table->original);
    json_t *out = with(pick(original, kept), "Name", tarn_glue_name(table->name));
    out = with(out, "StorageDescriptor", write_storage(&table->storage, original));
    json_decref(original);
    out = with_text(with_text(out, "Owner", table->owner), "TableType", table->type);
    return with_parameters(with(out, "PartitionKeys", write_columns(table->partition_keys)),
                           &table->parameters);
}

json_t *tarn_glue_partition_input(const tarn_metastore_table *table,
                                  const tarn_metastore_partition *partition)
{
    json_t *values = json_array();
    for (size_t i = 0; i < table->partition_keys.count; i++)
        values = followed_by(values, json_string(partition->values[i]));
    json_t *storage = with_text(write_storage(&table->storage, NULL), "Location", partition->location);
    return with(with(json_object(), "Values", values), "StorageDescriptor", storage);
}

json_t *tarn_glue_partition_update(const tarn_metastore_table *table, const json_t *partition)
{
    static const char *const kept[] = {"Values", "LastAccessTime", "LastAnalyzedTime", "Parameters", NULL};
    json_t *storage =
        with(member_copy(partition, "StorageDescriptor"), "Columns", write_columns(table->storage.columns));
    json_t *out =
        with(json_object(), "PartitionValueList", json_deep_copy(json_object_get(partition, "Values")));
    return with(out, "PartitionInput", with(pick(partition, kept), "StorageDescriptor", storage));
}
