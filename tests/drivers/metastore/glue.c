/* Makes one call to Glue. It prints the names that it gives, or its status and its error.
 *
 *     drivers_metastore_glue tables DATABASE
 *     drivers_metastore_glue drop-database DATABASE
 *     drivers_metastore_glue add-column DATABASE TABLE COLUMN COMMENT
 *     drivers_metastore_glue add-partitions DATABASE TABLE COUNT
 *     drivers_metastore_glue rename DATABASE TABLE DATABASE TABLE */
#include "metastore/glue.h"

#include <stdio.h>
#include <stdlib.h>

static tarn_status add_column(tarn_metastore *glue, tarn_metastore_table *table, tarn_arena *arena,
                              char **words, tarn_error *err)
{
    tarn_metastore_columns *columns = &table->storage.columns;
    tarn_metastore_column *items = tarn_arena_alloc(arena, columns->count + 1, sizeof *items);
    TARN_ASSERT(items);
    memcpy(items, columns->items, columns->count * sizeof *items);
    items[columns->count] = (tarn_metastore_column){.name = words[0], .type = "int", .comment = words[1]};
    *columns = (tarn_metastore_columns){items, columns->count + 1};
    return tarn_metastore_alter_table(glue, table, &(tarn_metastore_alteration){.cascades = true}, err);
}

static tarn_status add_partitions(tarn_metastore *glue, const tarn_metastore_table *table, tarn_arena *arena,
                                  size_t count, tarn_error *err)
{
    tarn_metastore_partition *partitions = tarn_arena_alloc(arena, count, sizeof *partitions);
    const char **values = tarn_arena_alloc(arena, count, sizeof *values);
    TARN_ASSERT(partitions && values);
    for (size_t i = 0; i < count; i++) {
        char text[64];
        snprintf(text, sizeof text, "s3://lake/t/it's %zu", i);
        const char *location = tarn_arena_copy(arena, tarn_bytes_of(text));
        TARN_ASSERT(location);
        values[i] = strrchr(location, '/') + 1;
        partitions[i] = (tarn_metastore_partition){&values[i], location};
    }
    return tarn_metastore_add_partitions(glue, table, partitions, count, err);
}

static tarn_status call(tarn_metastore *glue, char **words, tarn_arena *arena, tarn_strings *names,
                        tarn_error *err)
{
    tarn_metastore_table table;
    if (strcmp(words[0], "tables") == 0)
        return tarn_metastore_list_tables(glue, words[1], NULL, NULL, names, err);
    if (strcmp(words[0], "drop-database") == 0)
        return tarn_metastore_drop_database(glue, words[1], err);
    tarn_status rc = tarn_metastore_get_table(glue, words[1], words[2], arena, &table, err);
    if (rc != TARN_OK)
        return rc;
    if (strcmp(words[0], "add-column") == 0)
        return add_column(glue, &table, arena, words + 3, err);
    if (strcmp(words[0], "add-partitions") == 0)
        return add_partitions(glue, &table, arena, strtoul(words[3], NULL, 10), err);
    return tarn_metastore_rename_table(glue, &table, words[3], words[4], err);
}

int main(int argc, char **argv)
{
    static const char *const statuses[TARN_COMMIT_UNKNOWN + 1] = {
        [TARN_NOT_FOUND] = "not-found",
        [TARN_EXISTS] = "exists",
        [TARN_CONFLICT] = "conflict",
        [TARN_COMMIT_UNKNOWN] = "unknown",
    };
    tarn_metastore *glue = NULL;
    tarn_arena arena = {0};
    tarn_strings names = {0};
    tarn_error err;
    TARN_ASSERT(argc >= 3);
    tarn_status rc = tarn_glue_metastore_new((tarn_glue_options){0}, &glue, &err);
    if (rc == TARN_OK)
        rc = call(glue, argv + 1, &arena, &names, &err);
    if (rc != TARN_OK)
        printf("%s: %s\n", statuses[rc] ? statuses[rc] : "failed", err.message);
    for (size_t i = 0; i < names.count; i++)
        puts(names.items[i]);
    tarn_strings_dispose(&names);
    tarn_arena_dispose(&arena);
    tarn_metastore_free(glue);
    return EXIT_SUCCESS;
}
