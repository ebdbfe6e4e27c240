#include "metastore/hive_records.h"

#include "base/runtime.h"

enum {
    DATABASE_NAME = 1,
    DATABASE_DESCRIPTION,
    DATABASE_LOCATION,
    DATABASE_PARAMETERS,
    DATABASE_OWNER = 6,
    DATABASE_OWNER_TYPE
};
enum {
    TABLE_NAME = 1,
    TABLE_DATABASE,
    TABLE_OWNER,
    TABLE_CREATED,
    TABLE_RETENTION = 6,
    TABLE_STORAGE,
    TABLE_KEYS,
    TABLE_PARAMETERS,
    TABLE_TYPE = 12
};
enum {
    STORAGE_COLUMNS = 1,
    STORAGE_LOCATION,
    STORAGE_INPUT,
    STORAGE_OUTPUT,
    STORAGE_SERDE = 7
};
enum {
    SERDE_LIBRARY = 2,
    SERDE_PARAMETERS
};
enum {
    COLUMN_NAME = 1,
    COLUMN_TYPE,
    COLUMN_COMMENT
};
enum {
    PARTITION_VALUES = 1,
    PARTITION_DATABASE,
    PARTITION_TABLE,
    PARTITION_STORAGE = 6,
    PARTITION_PARAMETERS
};
enum {
    PRINCIPAL_USER = 1
};

#define BIT(id) (UINT64_C(1) << (id))

/* A failed allocation is sticky. */
typedef struct reading {
    tarn_arena *arena;
    bool failed;
} reading;

static void *kept(reading *self, void *block)
{
    self->failed |= !block;
    return block;
}

static const char *copy_text(reading *self, tarn_binary value)
{
    return kept(self, tarn_arena_copy(self->arena, tarn_binary_text(value)));
}

static const char *read_name(reading *self, tarn_binary record, int id)
{
    return copy_text(self, tarn_binary_field(record, id));
}

static const char *read_optional(reading *self, tarn_binary record, int id)
{
    tarn_binary value = tarn_binary_field(record, id);
    return value.type ? copy_text(self, value) : NULL;
}

static tarn_bytes read_original(reading *self, tarn_binary record)
{
    return tarn_bytes_over(kept(self, tarn_arena_copy(self->arena, record.bytes)), record.bytes.size);
}

static tarn_parameters read_parameters(reading *self, tarn_binary record, int id)
{
    tarn_binary_items items = tarn_binary_enter(tarn_binary_field(record, id));
    tarn_parameters out = {.capacity = items.left / 2 + 1};
    out.items = kept(self, tarn_arena_alloc(self->arena, out.capacity, sizeof *out.items));
    for (tarn_binary key, value;
         out.items && tarn_binary_next(&items, &key) && tarn_binary_next(&items, &value);)
        out.items[out.count++] = (struct tarn_parameter){copy_text(self, key), copy_text(self, value)};
    return out;
}

static tarn_metastore_columns read_columns(reading *self, tarn_binary record, int id)
{
    tarn_binary_items items = tarn_binary_enter(tarn_binary_field(record, id));
    tarn_metastore_columns out = {
        kept(self, tarn_arena_alloc(self->arena, items.left + 1, sizeof *out.items)), 0};
    for (tarn_binary column; out.items && tarn_binary_next(&items, &column);)
        out.items[out.count++] =
            (tarn_metastore_column){.name = read_name(self, column, COLUMN_NAME),
                                    .type = read_name(self, column, COLUMN_TYPE),
                                    .comment = read_optional(self, column, COLUMN_COMMENT)};
    return out;
}

bool tarn_hive_read_database(tarn_binary record, tarn_arena *arena, tarn_metastore_database *out)
{
    reading self = {arena, false};
    *out = (tarn_metastore_database){
        .name = read_name(&self, record, DATABASE_NAME),
        .location = read_optional(&self, record, DATABASE_LOCATION),
        .description = read_optional(&self, record, DATABASE_DESCRIPTION),
        .owner = read_optional(&self, record, DATABASE_OWNER),
        .parameters = read_parameters(&self, record, DATABASE_PARAMETERS),
        .original = read_original(&self, record),
    };
    return !self.failed;
}

bool tarn_hive_read_table(tarn_binary record, tarn_arena *arena, tarn_metastore_table *out)
{
    reading self = {arena, false};
    tarn_binary storage = tarn_binary_field(record, TABLE_STORAGE);
    tarn_binary serde = tarn_binary_field(storage, STORAGE_SERDE);
    *out = (tarn_metastore_table){
        .database = read_name(&self, record, TABLE_DATABASE),
        .name = read_name(&self, record, TABLE_NAME),
        .owner = read_optional(&self, record, TABLE_OWNER),
        .type = read_optional(&self, record, TABLE_TYPE),
        .storage.columns = read_columns(&self, storage, STORAGE_COLUMNS),
        .storage.location = read_optional(&self, storage, STORAGE_LOCATION),
        .storage.input_format = read_optional(&self, storage, STORAGE_INPUT),
        .storage.output_format = read_optional(&self, storage, STORAGE_OUTPUT),
        .storage.serde = read_optional(&self, serde, SERDE_LIBRARY),
        .storage.serde_parameters = read_parameters(&self, serde, SERDE_PARAMETERS),
        .partition_keys = read_columns(&self, record, TABLE_KEYS),
        .parameters = read_parameters(&self, record, TABLE_PARAMETERS),
        .original = read_original(&self, record),
    };
    return !self.failed;
}

void tarn_hive_put_parameters(tarn_buf *out, int id, const tarn_parameters *parameters)
{
    tarn_binary_begin_text_map(out, id, parameters->count);
    for (size_t i = 0; i < parameters->count; i++) {
        tarn_binary_put_text(out, TARN_BINARY_ITEM, parameters->items[i].key);
        tarn_binary_put_text(out, TARN_BINARY_ITEM, parameters->items[i].value);
    }
}

static void put_columns(tarn_buf *out, int id, tarn_metastore_columns columns)
{
    tarn_binary_begin_list(out, id, TARN_BINARY_STRUCT, columns.count);
    for (size_t i = 0; i < columns.count; i++) {
        tarn_binary_put_text(out, COLUMN_NAME, columns.items[i].name);
        tarn_binary_put_text(out, COLUMN_TYPE, columns.items[i].type);
        tarn_binary_put_text(out, COLUMN_COMMENT, columns.items[i].comment);
        tarn_binary_end_struct(out);
    }
}

static tarn_binary as_record(tarn_bytes original)
{
    return (tarn_binary){TARN_BINARY_STRUCT, original};
}

void tarn_hive_put_database(tarn_buf *out, int id, const tarn_metastore_database *database)
{
    tarn_binary_begin_struct(out, id);
    tarn_binary_put_text(out, DATABASE_NAME, database->name);
    tarn_binary_put_text(out, DATABASE_DESCRIPTION, database->description);
    tarn_binary_put_text(out, DATABASE_LOCATION, database->location);
    tarn_hive_put_parameters(out, DATABASE_PARAMETERS, &database->parameters);
    tarn_binary_put_text(out, DATABASE_OWNER, database->owner);
    if (database->owner && database->original.size == 0)
        tarn_binary_put_integer(out, DATABASE_OWNER_TYPE, TARN_BINARY_I32, PRINCIPAL_USER);
    tarn_binary_put_fields(out, as_record(database->original),
                           BIT(DATABASE_NAME) | BIT(DATABASE_DESCRIPTION) | BIT(DATABASE_LOCATION) |
                               BIT(DATABASE_PARAMETERS) | BIT(DATABASE_OWNER));
    tarn_binary_end_struct(out);
}

static void put_storage(tarn_buf *out, int id, const tarn_metastore_table *table, const char *location)
{
    const tarn_metastore_storage *storage = &table->storage;
    tarn_binary original = tarn_binary_field(as_record(table->original), TABLE_STORAGE);
    tarn_binary_begin_struct(out, id);
    put_columns(out, STORAGE_COLUMNS, storage->columns);
    tarn_binary_put_text(out, STORAGE_LOCATION, location);
    tarn_binary_put_text(out, STORAGE_INPUT, storage->input_format);
    tarn_binary_put_text(out, STORAGE_OUTPUT, storage->output_format);

    tarn_binary_begin_struct(out, STORAGE_SERDE);
    tarn_binary_put_text(out, SERDE_LIBRARY, storage->serde);
    tarn_hive_put_parameters(out, SERDE_PARAMETERS, &storage->serde_parameters);
    tarn_binary_put_fields(out, tarn_binary_field(original, STORAGE_SERDE),
                           BIT(SERDE_LIBRARY) | BIT(SERDE_PARAMETERS));
    tarn_binary_end_struct(out);

    tarn_binary_put_fields(out, original,
                           BIT(STORAGE_COLUMNS) | BIT(STORAGE_LOCATION) | BIT(STORAGE_INPUT) |
                               BIT(STORAGE_OUTPUT) | BIT(STORAGE_SERDE));
    tarn_binary_end_struct(out);
}

void tarn_hive_put_table(tarn_buf *out, int id, const tarn_metastore_table *table)
{
    tarn_binary_begin_struct(out, id);
    tarn_binary_put_text(out, TABLE_NAME, table->name);
    tarn_binary_put_text(out, TABLE_DATABASE, table->database);
    tarn_binary_put_text(out, TABLE_OWNER, table->owner);
    if (table->original.size == 0) {
        tarn_binary_put_integer(out, TABLE_CREATED, TARN_BINARY_I32, tarn_now_ms() / 1000);
        tarn_binary_put_integer(out, TABLE_RETENTION, TARN_BINARY_I32, table->retention);
    }
    put_storage(out, TABLE_STORAGE, table, table->storage.location);
    put_columns(out, TABLE_KEYS, table->partition_keys);
    tarn_hive_put_parameters(out, TABLE_PARAMETERS, &table->parameters);
    tarn_binary_put_text(out, TABLE_TYPE, table->type);
    tarn_binary_put_fields(out, as_record(table->original),
                           BIT(TABLE_NAME) | BIT(TABLE_DATABASE) | BIT(TABLE_OWNER) | BIT(TABLE_STORAGE) |
                               BIT(TABLE_KEYS) | BIT(TABLE_PARAMETERS) | BIT(TABLE_TYPE));
    tarn_binary_end_struct(out);
}

void tarn_hive_put_partition(tarn_buf *out, const tarn_metastore_table *table,
                             const tarn_metastore_partition *partition)
{
    tarn_binary_begin_list(out, PARTITION_VALUES, TARN_BINARY_TEXT, table->partition_keys.count);
    for (size_t i = 0; i < table->partition_keys.count; i++)
        tarn_binary_put_text(out, TARN_BINARY_ITEM, partition->values[i]);
    tarn_binary_put_text(out, PARTITION_DATABASE, table->database);
    tarn_binary_put_text(out, PARTITION_TABLE, table->name);
    put_storage(out, PARTITION_STORAGE, table, partition->location);
    tarn_binary_begin_text_map(out, PARTITION_PARAMETERS, 0);
    tarn_binary_end_struct(out);
}
