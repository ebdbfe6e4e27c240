/* Makes calls to a Hive Metastore, one for each line of the input, and prints a line for each: its status,
 * and what it gave or its error.
 *
 *     drivers_metastore_hive URIS < calls */
#include "metastore/hive.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_WORDS = 6
};

typedef struct session {
    tarn_metastore *metastore;
    tarn_arena arena;
    tarn_strings names;
    int64_t lock;
} session;

static tarn_status create_table(session *self, char **words, tarn_error *err)
{
    tarn_metastore_table table = {
        .database = words[1],
        .name = words[2],
        .type = "EXTERNAL_TABLE",
        .storage = {{&(tarn_metastore_column){.name = "id", .type = "int"}, 1}, .location = words[3]},
    };
    TARN_ASSERT(tarn_parameters_set(&table.parameters, &self->arena, "EXTERNAL", "TRUE"));
    return tarn_metastore_create_table(self->metastore, &table, err);
}

/* "set DATABASE TABLE KEY VALUE [EXPECTED]" or "rename DATABASE TABLE DATABASE TABLE" */
static tarn_status change_table(session *self, char **words, tarn_error *err)
{
    tarn_metastore_table table;
    tarn_status rc = tarn_metastore_get_table(self->metastore, words[1], words[2], &self->arena, &table, err);
    if (rc != TARN_OK)
        return rc;
    if (strcmp(words[0], "rename") == 0)
        return tarn_metastore_rename_table(self->metastore, &table, words[3], words[4], err);
    TARN_ASSERT(tarn_parameters_set(&table.parameters, &self->arena, words[3], words[4]));
    const tarn_metastore_alteration how = {words[5] ? words[3] : NULL, words[5], false};
    return tarn_metastore_alter_table(self->metastore, &table, &how, err);
}

static tarn_status describe_database(session *self, char **words, tarn_error *err)
{
    tarn_metastore_database database;
    tarn_status rc = tarn_metastore_get_database(self->metastore, words[1], &self->arena, &database, err);
    database.description = words[2];
    return rc == TARN_OK ? tarn_metastore_alter_database(self->metastore, &database, err) : rc;
}

static tarn_status call(session *self, char **words, tarn_error *err)
{
    tarn_metastore *metastore = self->metastore;
    tarn_bytes verb = tarn_bytes_of(words[0]);
    if (tarn_bytes_is(verb, "databases"))
        return tarn_metastore_list_databases(metastore, &self->names, err);
    if (tarn_bytes_is(verb, "create-database"))
        return tarn_metastore_create_database(metastore, &(tarn_metastore_database){.name = words[1]}, err);
    if (tarn_bytes_is(verb, "describe-database"))
        return describe_database(self, words, err);
    if (tarn_bytes_is(verb, "drop-database"))
        return tarn_metastore_drop_database(metastore, words[1], err);
    if (tarn_bytes_is(verb, "tables"))
        return tarn_metastore_list_tables(metastore, words[1], words[2], words[3], &self->names, err);
    if (tarn_bytes_is(verb, "create"))
        return create_table(self, words, err);
    if (tarn_bytes_is(verb, "drop"))
        return tarn_metastore_drop_table(metastore, words[1], words[2], err);
    if (tarn_bytes_is(verb, "lock"))
        return tarn_metastore_lock(metastore, words[1], words[2], 0, &self->lock, err);
    if (tarn_bytes_is(verb, "heartbeat"))
        return tarn_metastore_heartbeat(metastore, self->lock, err);
    if (tarn_bytes_is(verb, "unlock"))
        return tarn_metastore_unlock(metastore, self->lock, err);
    return change_table(self, words, err);
}

int main(int argc, char **argv)
{
    static const char *const statuses[TARN_COMMIT_UNKNOWN + 1] = {
        [TARN_OK] = "ok",
        [TARN_IO] = "io",
        [TARN_NOT_FOUND] = "not-found",
        [TARN_EXISTS] = "exists",
        [TARN_INVALID] = "invalid",
        [TARN_CONFLICT] = "conflict",
        [TARN_COMMIT_UNKNOWN] = "unknown",
    };
    session self = {0};
    tarn_error err;
    TARN_ASSERT(argc == 2 && tarn_hive_metastore_new(argv[1], &self.metastore, &err) == TARN_OK);
    for (char line[1024]; fgets(line, sizeof line, stdin);) {
        char *words[MOST_WORDS], *rest = NULL;
        for (size_t i = 0; i < MOST_WORDS; i++)
            words[i] = strtok_r(i ? NULL : line, " \n", &rest);
        tarn_status rc = call(&self, words, &err);
        fputs(statuses[rc] ? statuses[rc] : "other", stdout);
        tarn_strings_sort_distinct(&self.names);
        for (size_t i = 0; i < self.names.count; i++)
            printf(" %s", self.names.items[i]);
        printf("%s%s\n", rc ? ": " : "", rc ? err.message : "");
        fflush(stdout);
        tarn_strings_dispose(&self.names);
    }
    tarn_arena_dispose(&self.arena);
    tarn_metastore_free(self.metastore);
    return EXIT_SUCCESS;
}
