#include "sync/record.h"

#include <ctype.h>
#include <jansson.h>
#include <stdio.h>
#include <strings.h>

#include "base/runtime.h"

#define SPARK "spark.sql.sources."
#define PARQUET "org.apache.hadoop.hive.ql.io.parquet."

enum {
    SCHEMA_PART_BYTES = 4000 /* What older metastores take in a parameter. */
};

char *tarn_sync_name(tarn_arena *arena, tarn_bytes name, const char *suffix)
{
    char *text = tarn_arena_alloc(arena, name.size + strlen(suffix) + 1, 1);
    for (size_t i = 0; text && i < name.size; i++)
        text[i] = (char)(name.data[i] < 0x80 && isalnum(name.data[i]) ? tolower(name.data[i]) : '_');
    if (text)
        memcpy(text + name.size, suffix, strlen(suffix) + 1);
    return text;
}

static tarn_type_text primitive_name(tarn_type type, bool for_spark, bool has_timestamps)
{
    static const char *const names[][2] = {
        [TARN_BOOLEAN] = {"boolean", "boolean"},
        [TARN_INT] = {"int", "integer"},
        [TARN_LONG] = {"bigint", "long"},
        [TARN_FLOAT] = {"float", "float"},
        [TARN_DOUBLE] = {"double", "double"},
        [TARN_DATE] = {"date", "date"},
        [TARN_TIME] = {"bigint", "long"},
        [TARN_TIMESTAMP] = {"bigint", "timestamp"},
        [TARN_TIMESTAMPTZ] = {"bigint", "timestamp"},
        [TARN_STRING] = {"string", "string"},
        [TARN_UUID] = {"string", "string"},
        [TARN_FIXED] = {"binary", "binary"},
        [TARN_BINARY] = {"binary", "binary"},
    };
    tarn_type_text name;
    bool is_timestamp = type.kind == TARN_TIMESTAMP || type.kind == TARN_TIMESTAMPTZ;
    if (type.kind == TARN_DECIMAL)
        snprintf(name.text, sizeof name.text, "decimal(%d,%d)", type.precision, type.scale);
    else
        snprintf(name.text, sizeof name.text, "%s",
                 names[type.kind][for_spark || (is_timestamp && has_timestamps)]);
    return name;
}

static void spell_for_hive(const tarn_field *field, bool has_timestamps, tarn_buf *out)
{
    tarn_kind kind = field->type.kind;
    if (!tarn_type_is_nested(field->type)) {
        tarn_buf_text(out, primitive_name(field->type, false, has_timestamps).text);
        return;
    }
    tarn_buf_text(out, kind == TARN_STRUCT ? "struct<" : kind == TARN_LIST ? "array<" : "map<");
    for (size_t i = 0; i < field->child_count; i++) {
        tarn_buf_text(out, i > 0 ? "," : "");
        if (kind == TARN_STRUCT)
            tarn_buf_printf(out, "%s:", field->children[i].name);
        spell_for_hive(&field->children[i], has_timestamps, out);
    }
    tarn_buf_byte(out, '>');
}

static json_t *spark_type(const tarn_field *field);

static bool add_spark_field(json_t *fields, const tarn_field *field)
{
    return json_array_append_new(fields,
                                 json_pack("{ss so sb s{}}", "name", field->name, "type", spark_type(field),
                                           "nullable", !field->required, "metadata")) == 0;
}

static json_t *spark_type(const tarn_field *field)
{
    const tarn_field *children = field->children;
    if (!tarn_type_is_nested(field->type))
        return json_string(primitive_name(field->type, true, true).text);
    if (field->type.kind == TARN_LIST)
        return json_pack("{ss so sb}", "type", "array", "elementType", spark_type(children), "containsNull",
                         !children->required);
    if (field->type.kind == TARN_MAP)
        return json_pack("{ss so so sb}", "type", "map", "keyType", spark_type(&children[0]), "valueType",
                         spark_type(&children[1]), "valueContainsNull", !children[1].required);
    json_t *fields = json_array();
    for (size_t i = 0; i < field->child_count; i++) {
        if (!add_spark_field(fields, &children[i])) {
            json_decref(fields);
            return NULL;
        }
    }
    return json_pack("{ss so}", "type", "struct", "fields", fields);
}

typedef struct drafting {
    tarn_arena *arena;
    bool has_timestamps;
    tarn_metastore_table *record;
    json_t *spark_fields;
} drafting;

static bool set_numbered(drafting *self, const char *prefix, size_t index, const char *value)
{
    char key[80];
    snprintf(key, sizeof key, "%s%zu", prefix, index);
    return value && tarn_parameters_set(&self->record->parameters, self->arena, key, value);
}

static bool set_count(drafting *self, const char *key, size_t count)
{
    char text[24];
    snprintf(text, sizeof text, "%zu", count);
    return tarn_parameters_set(&self->record->parameters, self->arena, key, text);
}

static bool add_column(drafting *self, tarn_metastore_columns *columns, const tarn_field *field)
{
    tarn_buf type = {0};
    spell_for_hive(field, self->has_timestamps, &type);
    tarn_metastore_column *column = &columns->items[columns->count++];
    column->name = field->name;
    column->type = type.failed ? NULL : tarn_arena_copy(self->arena, tarn_buf_bytes(&type));
    tarn_buf_dispose(&type);
    return column->type && add_spark_field(self->spark_fields, field);
}

/* Takes the next of the outline's partition names, which may have its kind after a colon. */
static bool next_name(const char **list, tarn_bytes *out)
{
    *list += strspn(*list, ", ");
    *out = tarn_bytes_over(*list, strcspn(*list, ",: "));
    *list += strcspn(*list, ",");
    return out->size > 0;
}

static bool add_data_columns(drafting *self, const tarn_field *parent, const char *partition_names)
{
    bool ok = true;
    for (size_t i = 0; ok && i < parent->child_count; i++) {
        bool is_key = false;
        const char *list = partition_names;
        for (tarn_bytes name; next_name(&list, &name);)
            is_key |= tarn_field_child(parent, name) == &parent->children[i];
        ok = is_key || add_column(self, &self->record->storage.columns, &parent->children[i]);
    }
    return ok;
}

/* A key that is not a column, as a struct's field is not, is text that only Hive knows of. */
static bool add_keys(drafting *self, const tarn_field *root, const char *list)
{
    tarn_metastore_columns *keys = &self->record->partition_keys;
    size_t known_to_spark = 0;
    bool ok = true;
    for (tarn_bytes name; ok && next_name(&list, &name);) {
        const tarn_field *field = tarn_field_child(root, name);
        if (field) {
            ok = add_column(self, keys, field) &&
                 set_numbered(self, SPARK "schema.partCol.", known_to_spark++, field->name);
        } else {
            const char *plain = tarn_sync_name(self->arena, name, "");
            keys->items[keys->count++] = (tarn_metastore_column){.name = plain, .type = "string"};
            ok = plain != NULL;
        }
    }
    return ok && (known_to_spark == 0 || set_count(self, SPARK "schema.numPartCols", known_to_spark));
}

static bool add_spark_schema(drafting *self)
{
    json_t *schema = json_pack("{ss sO}", "type", "struct", "fields", self->spark_fields);
    char *text = schema ? json_dumps(schema, JSON_COMPACT | JSON_ENSURE_ASCII) : NULL;
    bool ok = text != NULL;
    size_t count = 0;
    for (tarn_bytes rest = tarn_bytes_of(ok ? text : ""); ok && rest.size > 0;) {
        tarn_bytes part = tarn_bytes_over(rest.data, TARN_MIN(rest.size, SCHEMA_PART_BYTES));
        ok = set_numbered(self, SPARK "schema.part.", count++, tarn_arena_copy(self->arena, part));
        rest = tarn_bytes_after(rest, part.size);
    }
    tarn_free(text);
    json_decref(schema);
    return ok && set_count(self, SPARK "schema.numParts", count);
}

bool tarn_sync_describe(const tarn_outline *outline, const char *location, tarn_sync_view view,
                        bool has_timestamps, tarn_arena *arena, tarn_metastore_table *out)
{
    const tarn_field *root = &outline->table->schema.root, *hidden = outline->table->hidden;
    const char *names = outline->partition_names;
    *out = (tarn_metastore_table){
        .type = "EXTERNAL_TABLE",
        .storage.columns.items =
            tarn_arena_alloc(arena, hidden->child_count + root->child_count, sizeof(tarn_metastore_column)),
        .storage.location = location,
        .storage.input_format = view.merges_logs
                                    ? "org.apache.hudi.hadoop.realtime.HoodieParquetRealtimeInputFormat"
                                    : "org.apache.hudi.hadoop.HoodieParquetInputFormat",
        .storage.output_format = PARQUET "MapredParquetOutputFormat",
        .storage.serde = PARQUET "serde.ParquetHiveSerDe",
        .partition_keys.items = tarn_arena_alloc(arena, strlen(names) / 2 + 1, sizeof(tarn_metastore_column)),
    };
    tarn_parameters *serde = &out->storage.serde_parameters;
    drafting self = {arena, has_timestamps, out, json_array()};
    bool ok = out->storage.columns.items && out->partition_keys.items &&
              add_data_columns(&self, hidden, "") && add_data_columns(&self, root, names) &&
              add_keys(&self, root, names) && add_spark_schema(&self) &&
              tarn_parameters_set(&out->parameters, arena, "EXTERNAL", "TRUE") &&
              tarn_parameters_set(&out->parameters, arena, SPARK "provider", "hudi") &&
              tarn_parameters_set(serde, arena, "hoodie.query.as.ro.table",
                                  view.is_read_optimized ? "true" : "false") &&
              tarn_parameters_set(serde, arena, "path", location) &&
              tarn_parameters_set(serde, arena, "serialization.format", "1");
    json_decref(self.spark_fields);
    return ok;
}

static void unescape(char *text)
{
    char *to = text;
    for (; *text; text++) {
        int high = *text == '%' ? tarn_hex_digit((uint8_t)text[1]) : -1;
        int low = high >= 0 ? tarn_hex_digit((uint8_t)text[2]) : -1;
        bool is_escape = low >= 0 && high + low > 0; /* A NUL would cut the value short. */
        *to++ = (char)(is_escape ? high << 4 | low : *text);
        text += is_escape ? 2 : 0;
    }
    *to = '\0';
}

tarn_status tarn_sync_partition(const tarn_outline *outline, const tarn_metastore_table *table,
                                const char *path, tarn_arena *arena, tarn_metastore_partition *out,
                                tarn_error *err)
{
    size_t count = table->partition_keys.count;
    const char **values = tarn_arena_alloc(arena, count, sizeof *values);
    char *rest = tarn_arena_copy(arena, tarn_bytes_of(path));
    char *location = tarn_arena_alloc(arena, strlen(table->storage.location) + strlen(path) + 2, 1);
    if (!values || !rest || !location)
        return tarn_nomem(err);
    stpcpy(stpcpy(stpcpy(location, table->storage.location), "/"), path);
    const char *names = outline->partition_names;
    tarn_bytes name;
    for (size_t i = 0; i < count && next_name(&names, &name); i++) {
        /* Slashes that were not escaped go to the last value. */
        char *value = i + 1 < count ? strsep(&rest, "/") : rest;
        if (!value || !value[0])
            return tarn_fail(err, TARN_INVALID, "the folder \"%s\" lacks a value of %.*s", path,
                             TARN_SHOW(name));
        if (strncasecmp(value, (const char *)name.data, name.size) == 0 && value[name.size] == '=' &&
            value[name.size + 1])
            value += name.size + 1;
        if (outline->escapes_values)
            unescape(value);
        values[i] = value;
    }
    *out = (tarn_metastore_partition){values, location};
    return TARN_OK;
}
