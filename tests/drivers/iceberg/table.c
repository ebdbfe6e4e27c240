/* Works on one table of a warehouse. Rows and schemas come and go as Parquet files with field ids.
 *
 *     table WAREHOUSE TABLE [COMMAND ARGUMENT]...
 *
 * The commands are in `commands` below. The first failure is printed, and ends the run with status 1. */
#include <stdio.h>
#include <stdlib.h>

#include "base/runtime.h"
#include "catalog/hadoop.h"
#include "iceberg/iceberg.h"
#include "model/predicate.h"
#include "parquet/reader.h"
#include "parquet/writer.h"
#include "storage/local.h"

typedef struct session {
    tarn_storage *storage;
    tarn_format *format;
    tarn_table_name name;
    tarn_partition_spec partition_by;
    tarn_table *table;
    tarn_predicate condition;
    tarn_parquet_writer *output;
} session;

static int32_t highest_id(const tarn_field *field)
{
    int32_t highest = field->id;
    for (size_t i = 0; i < field->child_count; i++) {
        int32_t below = highest_id(&field->children[i]);
        highest = TARN_MAX(highest, below);
    }
    return highest;
}

static tarn_status partition_by(session *self, const char *text, tarn_error *err)
{
    return tarn_partition_spec_parse(text, &self->partition_by, err);
}

/* Creates the table with the file's schema, or alters it to that. */
static tarn_status take_schema(session *self, const char *path, tarn_error *err)
{
    tarn_parquet_reader *reader = NULL;
    tarn_partition_spec spec = {0};
    tarn_status rc = tarn_parquet_reader_new(self->storage, path, &reader, err);
    if (rc != TARN_OK)
        return rc;
    const tarn_schema schema = {*tarn_parquet_schema(reader), highest_id(tarn_parquet_schema(reader))};
    if (self->table)
        rc = tarn_table_alter(self->table, &schema, err);
    else if ((rc = tarn_partition_spec_bind(&self->partition_by, &schema, &spec, err)) == TARN_OK)
        rc = tarn_format_create(self->format, &self->name, &(tarn_table_definition){&schema, &spec},
                                TARN_MODE_DEFAULT, &self->table, err);
    tarn_partition_spec_dispose(&spec);
    tarn_parquet_reader_free(reader);
    return rc;
}

static tarn_status open_table(session *self, const char *mode, tarn_error *err)
{
    tarn_write_mode chosen = strcmp(mode, "cow") == 0 ? TARN_COPY_ON_WRITE : TARN_MERGE_ON_READ;
    return tarn_format_open(self->format, &self->name, *mode ? chosen : TARN_MODE_DEFAULT, &self->table, err);
}

static tarn_status open_path(session *self, const char *path, tarn_error *err)
{
    return tarn_format_open_path(self->format, path, &self->table, err);
}

static tarn_status write_rows(session *self, const char *path, tarn_error *err)
{
    tarn_parquet_reader *reader = NULL;
    tarn_column batch = {0};
    tarn_status rc = tarn_parquet_reader_new(self->storage, path, &reader, err);
    if (rc == TARN_OK) {
        const tarn_field *stored = tarn_parquet_schema(reader);
        bool has_row_ids = tarn_field_child(stored, tarn_bytes_of("_row_id")) != NULL;
        rc = tarn_allocated(tarn_column_init(&batch, has_row_ids ? stored : &self->table->schema.root), err);
    }
    while (rc == TARN_OK && (rc = tarn_parquet_read(reader, &batch, err)) == TARN_OK && batch.length > 0)
        rc = tarn_table_write(self->table, &(tarn_slice){&batch, NULL, 0, batch.length}, 1, NULL, err);
    tarn_column_dispose(&batch);
    tarn_parquet_reader_free(reader);
    return rc;
}

static tarn_status remove_matches(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                                  tarn_error *err)
{
    session *self = context;
    tarn_status rc = TARN_OK;
    (void)stop;
    for (size_t i = 0; rc == TARN_OK && i < rows.count; i++)
        if (tarn_predicate_filter(&self->condition,
                                  (tarn_slice){rows.batch, NULL, tarn_slice_row(&rows, i), 1},
                                  &(uint32_t){0}))
            rc = tarn_table_remove(self->table, locators[i], err);
    return rc;
}

static tarn_status remove_rows(session *self, const char *condition, tarn_error *err)
{
    const tarn_field *root = &self->table->schema.root;
    tarn_arena arena = {0};
    tarn_status rc = tarn_predicate_parse(condition, root, &arena, &self->condition, err);
    if (rc == TARN_OK)
        rc = tarn_table_scan(self->table,
                             &(tarn_scan){.view = TARN_VIEW_STAGED,
                                          .columns = root,
                                          .visit = remove_matches,
                                          .context = self,
                                          .filter = &self->condition},
                             err);
    tarn_arena_dispose(&arena);
    return rc;
}

static tarn_status copy_rows(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                             tarn_error *err)
{
    (void)locators;
    (void)stop;
    return tarn_parquet_write(((session *)context)->output, &rows, 1, err);
}

static tarn_status dump_rows(session *self, const char *path, tarn_error *err)
{
    const tarn_field *root = &self->table->schema.root;
    tarn_status rc =
        tarn_parquet_writer_new(self->storage, path, root, &(tarn_parquet_options){0}, &self->output, err);
    if (rc != TARN_OK)
        return rc;
    rc = tarn_table_scan(
        self->table,
        &(tarn_scan){.view = TARN_VIEW_STAGED, .columns = root, .visit = copy_rows, .context = self}, err);
    if (rc == TARN_OK)
        rc = tarn_parquet_finish(self->output, &(tarn_parquet_summary){0}, err);
    tarn_parquet_writer_free(self->output);
    return rc;
}

static tarn_status set_property(session *self, const char *setting, tarn_error *err)
{
    size_t size = strcspn(setting, "=");
    char *key = tarn_copy_text(tarn_bytes_over(setting, size));
    tarn_status rc = key ? tarn_table_set_property(self->table, key, setting + size + !!setting[size], err)
                         : tarn_nomem(err);
    tarn_free(key);
    return rc;
}

static tarn_status truncate_table(session *self, const char *unused, tarn_error *err)
{
    (void)unused;
    return tarn_table_truncate(self->table, err);
}

static tarn_status commit(session *self, const char *state, tarn_error *err)
{
    return tarn_table_commit(self->table, *state ? state : NULL, &(tarn_commit_report){0}, err);
}

static tarn_status print_state(session *self, const char *unused, tarn_error *err)
{
    const char *state = NULL;
    (void)unused;
    tarn_status rc = tarn_table_state(self->table, &state, err);
    if (state)
        puts(state);
    return rc;
}

static const struct command {
    const char *name;
    tarn_status (*run)(session *self, const char *argument, tarn_error *err);
    bool needs_table;
} commands[] = {
    {"partition-by", partition_by, false},
    {"schema", take_schema, false},
    {"open", open_table, false},
    {"open-path", open_path, false},
    {"write", write_rows, true},
    {"remove", remove_rows, true},
    {"dump", dump_rows, true},
    {"set", set_property, true},
    {"truncate", truncate_table, true},
    {"commit", commit, true},
    {"state", print_state, true},
};

static tarn_status run(session *self, const char *name, const char *argument, tarn_error *err)
{
    for (size_t i = 0; i < TARN_COUNT(commands); i++)
        if (strcmp(name, commands[i].name) == 0 && (self->table || !commands[i].needs_table))
            return commands[i].run(self, argument, err);
    return tarn_fail(err, TARN_MISUSE, "%s is no command, or needs an open table", name);
}

int main(int argc, char **argv)
{
    session self = {0};
    tarn_catalog *catalog = NULL;
    tarn_error err;
    tarn_status rc = argc < 3 || argc % 2 == 0
                         ? tarn_fail(&err, TARN_MISUSE, "usage: table WAREHOUSE TABLE [COMMAND ARGUMENT]...")
                         : tarn_table_name_parse(argv[2], &self.name, &err);
    if (rc == TARN_OK)
        rc = tarn_local_storage_new(&self.storage, &err);
    if (rc == TARN_OK)
        rc = tarn_hadoop_catalog_new(self.storage, argv[1], &catalog, &err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_new(self.storage, catalog, &self.format, &err);
    for (int i = 3; rc == TARN_OK && i < argc; i += 2)
        rc = run(&self, argv[i], argv[i + 1], &err);
    if (rc != TARN_OK)
        fprintf(stderr, "%s\n", err.message);
    tarn_table_free(self.table);
    tarn_partition_spec_dispose(&self.partition_by);
    tarn_format_free(self.format);
    tarn_catalog_free(catalog);
    tarn_storage_free(self.storage);
    return rc == TARN_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
