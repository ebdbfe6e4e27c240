#include "metastore/hiveserver.h"

#include "base/runtime.h"
#include "metastore/hiveserver_session.h"

#define TYPE_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789()<>,:"
#define NULL_PARTITION "__HIVE_DEFAULT_PARTITION__"

enum {
    PARTITIONS_IN_A_STATEMENT = 100
};

static void put_name(tarn_buf *out, tarn_bytes name)
{
    tarn_buf_byte(out, '`');
    for (size_t i = 0; i < name.size; i++)
        tarn_buf_fill(out, name.data[i], name.data[i] == '`' ? 2 : 1);
    tarn_buf_byte(out, '`');
}

/* An escape in octal hides a character from all that looks at a statement before the parser does. */
static void put_text(tarn_buf *out, const char *before, const char *text)
{
    tarn_buf_printf(out, "%s'", before);
    for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
        if (*at < ' ' || strchr("'\"\\$;`", *at))
            tarn_buf_printf(out, "\\%03o", *at);
        else
            tarn_buf_byte(out, *at);
    }
    tarn_buf_byte(out, '\'');
}

/* The names of a struct's fields may be keywords. One that holds a type's punctuation falls into pieces, of
 * which none may reach the statement bare. */
static void put_type(tarn_buf *out, const char *type)
{
    while (*type) {
        tarn_bytes word = tarn_bytes_over(type, TARN_MAX(strcspn(type, "<>,:"), 1));
        type += word.size;
        if (*type == ':' || strspn((const char *)word.data, TYPE_CHARACTERS) < word.size)
            put_name(out, word);
        else
            tarn_buf_add(out, word);
    }
}

static void put_columns(tarn_buf *out, const char *before, tarn_metastore_columns columns)
{
    for (size_t i = 0; i < columns.count; i++) {
        tarn_buf_printf(out, "%s%s", i ? "" : before, i ? ", " : " (");
        put_name(out, tarn_bytes_of(columns.items[i].name));
        tarn_buf_byte(out, ' ');
        put_type(out, columns.items[i].type);
        if (columns.items[i].comment)
            put_text(out, " COMMENT ", columns.items[i].comment);
    }
    tarn_buf_text(out, columns.count ? ")" : "");
}

/* Those that `known` lacks. False if there are none. */
static bool put_parameters(tarn_buf *out, const char *before, const tarn_parameters *parameters,
                           const tarn_parameters *known)
{
    bool any = false;
    for (size_t i = 0; i < parameters->count; i++) {
        const struct tarn_parameter *item = &parameters->items[i];
        const char *value = known ? tarn_parameters_get(known, item->key) : NULL;
        if (value && strcmp(value, item->value) == 0)
            continue;
        tarn_buf_text(out, any ? "" : before);
        put_text(out, any ? ", " : " (", item->key);
        put_text(out, "=", item->value);
        any = true;
    }
    tarn_buf_text(out, any ? ")" : "");
    return any;
}

/* `name` is NULL for a database. */
static tarn_buf begin(const char *verb, const char *database, const char *name)
{
    tarn_buf out = {0};
    tarn_buf_printf(&out, "%s ", verb);
    put_name(&out, tarn_bytes_of(database));
    if (name) {
        tarn_buf_byte(&out, '.');
        put_name(&out, tarn_bytes_of(name));
    }
    return out;
}

static tarn_status get_database(tarn_metastore *self, const char *name, tarn_arena *arena,
                                tarn_metastore_database *out, tarn_error *err)
{
    tarn_hiveserver_rows rows = {0};
    tarn_buf statement = {0};
    tarn_buf_text(&statement, "SHOW DATABASES");
    tarn_status rc = tarn_hiveserver_run(self, &statement, NULL, &rows, err);
    bool is_found = false;
    for (size_t i = 0; i < rows.columns[0].count; i++)
        is_found |= strcmp(rows.columns[0].items[i], name) == 0;
    tarn_hiveserver_rows_dispose(&rows);
    if (rc != TARN_OK || !is_found)
        return rc != TARN_OK ? rc : tarn_fail(err, TARN_NOT_FOUND, "Hive has no database %s", name);
    *out = (tarn_metastore_database){.name = tarn_arena_copy(arena, tarn_bytes_of(name))};
    return tarn_allocated(out->name != NULL, err);
}

static tarn_status create_database(tarn_metastore *self, const tarn_metastore_database *database,
                                   tarn_error *err)
{
    tarn_buf statement = begin("CREATE DATABASE IF NOT EXISTS", database->name, NULL);
    return tarn_hiveserver_run(self, &statement, NULL, NULL, err);
}

/* Without the spaces that pad it. */
static const char *cell(tarn_hiveserver_rows *rows, size_t column, size_t row)
{
    if (row >= rows->columns[column].count)
        return "";
    char *text = rows->columns[column].items[row];
    for (size_t size = strlen(text); size > 0 && text[size - 1] == ' ';)
        text[--size] = '\0';
    return text;
}

static bool keep(tarn_arena *arena, const char *text, const char **out)
{
    return (*out = tarn_arena_copy(arena, tarn_bytes_of(text))) != NULL;
}

/* DESCRIBE FORMATTED prints the columns, then sections under headings that start with "#". In those a row is
 * a label and its value, or a parameter of the last label. */
static bool read_description(tarn_hiveserver_rows *rows, tarn_arena *arena, tarn_metastore_table *out)
{
    size_t count = rows->columns[0].count;
    tarn_metastore_columns *columns = &out->storage.columns;
    columns->items = tarn_arena_alloc(arena, count + 1, sizeof *columns->items);
    out->partition_keys.items = tarn_arena_alloc(arena, count + 1, sizeof *columns->items);
    bool ok = columns->items && out->partition_keys.items, is_of_serde = false;
    for (size_t i = 0; ok && i < count; i++) {
        const char *label = cell(rows, 0, i), *value = cell(rows, 1, i), *remark = cell(rows, 2, i);
        if (label[0] == '#' && strcmp(label, "# col_name") != 0) {
            columns = strcmp(label, "# Partition Information") == 0 ? &out->partition_keys : NULL;
        } else if (columns && label[0] && label[0] != '#') {
            tarn_metastore_column *column = &columns->items[columns->count++];
            ok = keep(arena, label, &column->name) && keep(arena, value, &column->type) &&
                 (!remark[0] || keep(arena, remark, &column->comment));
        } else if (strcmp(label, "Location:") == 0) {
            ok = keep(arena, value, &out->storage.location);
        } else if (strcmp(label, "InputFormat:") == 0) {
            ok = keep(arena, value, &out->storage.input_format);
        } else if (label[0]) {
            is_of_serde = strcmp(label, "Storage Desc Params:") == 0;
        } else if (is_of_serde && value[0]) {
            ok = tarn_parameters_set(&out->storage.serde_parameters, arena, value, remark);
        }
    }
    return ok;
}

/* The description has the parameters too, but escaped. */
static tarn_status read_table(tarn_metastore *self, tarn_arena *arena, tarn_metastore_table *out,
                              tarn_error *err)
{
    tarn_hiveserver_rows rows = {0};
    tarn_buf statement = begin("DESCRIBE FORMATTED", out->database, out->name);
    tarn_status rc = tarn_hiveserver_run(self, &statement, NULL, &rows, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(read_description(&rows, arena, out), err);
    if (rc == TARN_OK) {
        statement = begin("SHOW TBLPROPERTIES", out->database, out->name);
        rc = tarn_hiveserver_run(self, &statement, NULL, &rows, err);
    }
    for (size_t i = 0; rc == TARN_OK && i < rows.columns[1].count; i++)
        rc = tarn_allocated(
            tarn_parameters_set(&out->parameters, arena, cell(&rows, 0, i), rows.columns[1].items[i]), err);
    tarn_hiveserver_rows_dispose(&rows);
    return rc;
}

static bool copy_items(tarn_parameters *parameters, tarn_arena *arena)
{
    tarn_bytes items = tarn_bytes_over(parameters->items, parameters->count * sizeof *parameters->items);
    parameters->capacity = parameters->count;
    return (parameters->items = (void *)tarn_arena_copy(arena, items)) != NULL;
}

/* The record's `original` is a second record, against which an alter finds what has changed. */
static tarn_status get_table(tarn_metastore *self, const char *database, const char *name, tarn_arena *arena,
                             tarn_metastore_table *out, tarn_error *err)
{
    tarn_metastore_table *original = tarn_arena_alloc(arena, 1, sizeof *original);
    if (!original || !keep(arena, database, &original->database) || !keep(arena, name, &original->name))
        return tarn_nomem(err);
    tarn_status rc = read_table(self, arena, original, err);
    if (rc != TARN_OK)
        return rc;
    *out = *original;
    out->original = tarn_bytes_over(original, sizeof *original);
    return tarn_allocated(
        copy_items(&out->parameters, arena) && copy_items(&out->storage.serde_parameters, arena), err);
}

static tarn_status create_table(tarn_metastore *self, const tarn_metastore_table *table, tarn_error *err)
{
    const tarn_metastore_storage *storage = &table->storage;
    tarn_buf out = begin("CREATE EXTERNAL TABLE IF NOT EXISTS", table->database, table->name);
    put_columns(&out, "", storage->columns);
    put_columns(&out, " PARTITIONED BY", table->partition_keys);
    put_text(&out, " ROW FORMAT SERDE ", storage->serde);
    put_parameters(&out, " WITH SERDEPROPERTIES", &storage->serde_parameters, NULL);
    put_text(&out, " STORED AS INPUTFORMAT ", storage->input_format);
    put_text(&out, " OUTPUTFORMAT ", storage->output_format);
    put_text(&out, " LOCATION ", storage->location);
    put_parameters(&out, " TBLPROPERTIES", &table->parameters, NULL);
    return tarn_hiveserver_run(self, &out, NULL, NULL, err);
}

static tarn_status set_parameters(tarn_metastore *self, const tarn_metastore_table *table, const char *clause,
                                  const tarn_parameters *parameters, const tarn_parameters *known,
                                  tarn_error *err)
{
    tarn_buf out = begin("ALTER TABLE", table->database, table->name);
    if (put_parameters(&out, clause, parameters, known))
        return tarn_hiveserver_run(self, &out, NULL, NULL, err);
    tarn_buf_dispose(&out);
    return TARN_OK;
}

/* Columns count as changed if the record has another list of them. */
static tarn_status alter_table(tarn_metastore *self, const tarn_metastore_table *table,
                               const tarn_metastore_alteration *how, tarn_error *err)
{
    TARN_ASSERT(table->original.size == sizeof *table);
    const tarn_metastore_table *original = (const void *)table->original.data;
    tarn_status rc = TARN_OK;
    if (table->storage.columns.items != original->storage.columns.items) {
        tarn_buf out = begin("ALTER TABLE", table->database, table->name);
        put_columns(&out, " REPLACE COLUMNS", table->storage.columns);
        tarn_buf_text(&out, how->cascades ? " CASCADE" : "");
        rc = tarn_hiveserver_run(self, &out, NULL, NULL, err);
    }
    if (rc == TARN_OK)
        rc = set_parameters(self, table, " SET SERDEPROPERTIES", &table->storage.serde_parameters,
                            &original->storage.serde_parameters, err);
    return rc == TARN_OK ? set_parameters(self, table, " SET TBLPROPERTIES", &table->parameters,
                                          &original->parameters, err)
                         : rc;
}

/* Hive takes a partition's value as it stands between the quotes, and undoes no escape. */
static tarn_status put_value(tarn_buf *out, const char *value, tarn_error *err)
{
    char quote = strchr(value, '\'') ? '"' : '\'';
    bool ok = true;
    for (const char *at = value; *at; at++)
        ok = ok && (uint8_t)*at >= ' ' && *at != quote && *at != '\\';
    if (!ok)
        return tarn_fail(err, TARN_INVALID,
                         "no statement can hold its value as it is; sync through the metastore");
    tarn_buf_printf(out, "=%c%s%c", quote, value, quote);
    return TARN_OK;
}

static tarn_status add_some(tarn_metastore *self, const tarn_metastore_table *table,
                            const tarn_metastore_partition *partitions, size_t count, tarn_error *err)
{
    /* Otherwise Hive refuses the name that it gives the partition of nulls itself. */
    struct tarn_parameter for_nulls[] = {{"hive.exec.default.partition.name", "__TARN_UNUSED_PARTITION__"},
                                         {"hive.typecheck.on.insert", "false"}};
    tarn_parameters settings = {for_nulls, 0, 0};
    tarn_buf out = begin("ALTER TABLE", table->database, table->name);
    tarn_buf_text(&out, " ADD IF NOT EXISTS");
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < table->partition_keys.count; k++) {
            tarn_buf_text(&out, k ? ", " : " PARTITION (");
            put_name(&out, tarn_bytes_of(table->partition_keys.items[k].name));
            if (put_value(&out, partitions[i].values[k], err) != TARN_OK) {
                tarn_buf_dispose(&out);
                return tarn_error_status(err);
            }
            if (strcmp(partitions[i].values[k], NULL_PARTITION) == 0)
                settings.count = TARN_COUNT(for_nulls);
        }
        put_text(&out, ") LOCATION ", partitions[i].location);
    }
    return tarn_hiveserver_run(self, &out, &settings, NULL, err);
}

static tarn_status add_partitions(tarn_metastore *self, const tarn_metastore_table *table,
                                  const tarn_metastore_partition *partitions, size_t count, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < count; i += PARTITIONS_IN_A_STATEMENT)
        rc = add_some(self, table, partitions + i, TARN_MIN(count - i, PARTITIONS_IN_A_STATEMENT), err);
    return rc;
}

static void destroy(tarn_metastore *self)
{
    tarn_hiveserver_dispose((tarn_hiveserver *)self);
    tarn_free(self);
}

tarn_status tarn_hiveserver_new(const char *url, const char *user, const char *password, tarn_metastore **out,
                                tarn_error *err)
{
    static const tarn_metastore_ops ops = {
        .get_database = get_database,
        .create_database = create_database,
        .get_table = get_table,
        .create_table = create_table,
        .alter_table = alter_table,
        .add_partitions = add_partitions,
        .destroy = destroy,
    };
    tarn_hiveserver *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    self->base.ops = &ops;
    tarn_status rc = tarn_hiveserver_init(self, url, user, password, err);
    if (rc == TARN_OK)
        *out = &self->base;
    else
        destroy(&self->base);
    return rc;
}
