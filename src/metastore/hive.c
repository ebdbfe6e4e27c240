/* Uses only calls that Hive 2.3 and 4 share. The numbers of fields are those of hive_metastore.thrift. */
#include "metastore/hive.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/runtime.h"
#include "metastore/hive_call.h"
#include "metastore/hive_records.h"

#define META_EXCEPTION TARN_COMMIT_UNKNOWN

enum {
    DEFAULT_PORT = 9083,
    CREATION_PATIENCE_MS = 60 * 1000,
    TABLES_IN_A_REQUEST = 50,
    PARTITIONS_IN_A_REQUEST = 100,
    CAPABILITY_INSERT_ONLY_TABLES = 2,
};

static char own_name[256] = "tarn";

static void find_own_name(void)
{
    char room[4096];
    struct passwd entry, *found = NULL;
    if (getpwuid_r(geteuid(), &entry, room, sizeof room, &found) == 0 && found)
        snprintf(own_name, sizeof own_name, "%s", found->pw_name);
}

const char *tarn_hive_user(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const char *chosen = getenv("HADOOP_USER_NAME");
    if (chosen && *chosen)
        return chosen;
    pthread_once(&once, find_own_name);
    return own_name;
}

bool tarn_hive_refuses_columns(const tarn_error *err)
{
    return strstr(err->message, "types incompatible") != NULL;
}

/* No call tells the version, and Hive 2 stores types that it then cannot read. Catalogs came with Hive 3. */
static tarn_status find_version(tarn_metastore *self, tarn_connection *connection, tarn_error *err)
{
    tarn_binary result;
    tarn_status rc = tarn_connection_call(connection, "get_catalogs", &(tarn_buf){0}, &result, err);
    if (rc == TARN_NOMEM || tarn_connection_is_broken(connection))
        return rc;
    self->is_hive_2 = rc == TARN_MISUSE;
    return TARN_OK;
}

/* Hive compares a table's old and new columns by position, and refuses a struct that has gained a field.
 * Files are read by name or id here. A server may refuse either call and still be of use. */
static tarn_status greet(void *context, tarn_connection *connection, tarn_error *err)
{
    tarn_buf arguments = {0};
    tarn_binary result;
    tarn_binary_put_text(&arguments, 1, tarn_hive_user());
    tarn_binary_begin_list(&arguments, 2, TARN_BINARY_TEXT, 0);
    tarn_status rc = tarn_connection_call(connection, "set_ugi", &arguments, &result, err);
    tarn_buf_clear(&arguments);
    tarn_binary_put_text(&arguments, 1, "hive.metastore.disallow.incompatible.col.type.changes");
    tarn_binary_put_text(&arguments, 2, "false");
    if (rc == TARN_OK) {
        rc = tarn_connection_call(connection, "setMetaConf", &arguments, &result, err);
        rc = rc == TARN_NOMEM || tarn_connection_is_broken(connection) ? rc : TARN_OK;
    }
    tarn_buf_dispose(&arguments);
    return rc == TARN_OK ? find_version(context, connection, err) : rc;
}

static bool take_names(void *out, tarn_binary list)
{
    tarn_binary_items names = tarn_binary_enter(list);
    for (tarn_binary name; tarn_binary_next(&names, &name);)
        if (!tarn_strings_add(out, tarn_binary_text(name)))
            return false;
    return true;
}

static tarn_status list_databases(tarn_metastore *self, tarn_strings *out, tarn_error *err)
{
    return tarn_hive_send(
        self, &(tarn_hive_call){"get_all_databases", true, .take = take_names, .context = out}, err);
}

typedef struct destination {
    tarn_arena *arena;
    void *record;
} destination;

static bool take_database(void *context, tarn_binary record)
{
    const destination *to = context;
    return tarn_hive_read_database(record, to->arena, to->record);
}

static tarn_status get_database(tarn_metastore *self, const char *name, tarn_arena *arena,
                                tarn_metastore_database *out, tarn_error *err)
{
    tarn_hive_call call = {"get_database",
                           true,
                           {TARN_NOT_FOUND},
                           .take = out ? take_database : NULL,
                           .context = &(destination){arena, out}};
    tarn_binary_put_text(&call.arguments, 1, name);
    tarn_status rc = tarn_hive_send(self, &call, err);
    return rc == TARN_NOT_FOUND ? tarn_fail(err, rc, "the metastore has no database %s", name) : rc;
}

/* For a failure whose cause Hive does not tell: TARN_NOT_FOUND if there is no such database. */
static tarn_status blame_database(tarn_metastore *self, const char *name, tarn_error *err)
{
    tarn_error why;
    if (get_database(self, name, NULL, NULL, &why) == TARN_NOT_FOUND)
        *err = why;
    return tarn_error_status(err);
}

/* Of two who create a database at once, Hive deletes the loser's folder: the one in which the winner may have
 * a table by then. So they take turns, where the metastore has locks that work. */
static tarn_status create_database(tarn_metastore *self, const tarn_metastore_database *database,
                                   tarn_error *err)
{
    tarn_hive_call call = {"create_database", .exceptions = {TARN_EXISTS, TARN_INVALID, META_EXCEPTION}};
    int64_t lock = 0;
    bool is_locked = tarn_hive_lock(self, database->name, "tarn_creates_the_database", CREATION_PATIENCE_MS,
                                    &lock, &(tarn_error){0}) == TARN_OK;
    tarn_hive_put_database(&call.arguments, 1, database);
    tarn_status rc = tarn_hive_send(self, &call, err);
    if (is_locked)
        tarn_hive_unlock(self, lock, &(tarn_error){0});
    return rc;
}

static tarn_status alter_database(tarn_metastore *self, const tarn_metastore_database *database,
                                  tarn_error *err)
{
    tarn_hive_call call = {"alter_database", .exceptions = {META_EXCEPTION, TARN_NOT_FOUND}};
    tarn_binary_put_text(&call.arguments, 1, database->name);
    tarn_hive_put_database(&call.arguments, 2, database);
    return tarn_hive_send(self, &call, err);
}

static tarn_status drop_database(tarn_metastore *self, const char *name, tarn_error *err)
{
    tarn_status rc = get_database(self, name, NULL, NULL, err); /* Hive 2.3 trips over one that is missing. */
    if (rc != TARN_OK)
        return rc;
    tarn_hive_call call = {"drop_database", .exceptions = {TARN_NOT_FOUND, TARN_CONFLICT, META_EXCEPTION}};
    tarn_binary_put_text(&call.arguments, 1, name);
    tarn_binary_put_integer(&call.arguments, 2, TARN_BINARY_BOOL, false); /* deleteData */
    tarn_binary_put_integer(&call.arguments, 3, TARN_BINARY_BOOL, false); /* cascade */
    return tarn_hive_send(self, &call, err);
}

/* Without them Hive refuses even to show some kinds of table. */
static void put_capabilities(tarn_buf *out, int id)
{
    tarn_binary_begin_struct(out, id);
    tarn_binary_begin_list(out, 1, TARN_BINARY_I32, 1);
    tarn_binary_put_integer(out, TARN_BINARY_ITEM, TARN_BINARY_I32, CAPABILITY_INSERT_ONLY_TABLES);
    tarn_binary_end_struct(out);
}

typedef struct selection {
    const char *key, *value;
    tarn_strings *names;
} selection;

static bool take_selected(void *context, tarn_binary result)
{
    const selection *self = context;
    tarn_binary_items records = tarn_binary_enter(tarn_binary_field(result, 1));
    bool ok = true;
    for (tarn_binary record; ok && tarn_binary_next(&records, &record);) {
        tarn_arena arena = {0};
        tarn_metastore_table table;
        ok = tarn_hive_read_table(record, &arena, &table);
        const char *value = ok ? tarn_parameters_get(&table.parameters, self->key) : NULL;
        if (value && strcasecmp(value, self->value) == 0)
            ok = tarn_strings_add(self->names, tarn_bytes_of(table.name));
        tarn_arena_dispose(&arena);
    }
    return ok;
}

/* Hive's own filter on parameters fails on Derby and Oracle, and minds case. */
static tarn_status select_tables(tarn_metastore *self, const char *database, char **names, size_t count,
                                 selection *wanted, tarn_error *err)
{
    tarn_hive_call call = {"get_table_objects_by_name_req",
                           true,
                           {META_EXCEPTION, TARN_IO, TARN_NOT_FOUND},
                           .take = take_selected,
                           .context = wanted};
    tarn_binary_begin_struct(&call.arguments, 1);
    tarn_binary_put_text(&call.arguments, 1, database);
    tarn_binary_begin_list(&call.arguments, 2, TARN_BINARY_TEXT, count);
    for (size_t i = 0; i < count; i++)
        tarn_binary_put_text(&call.arguments, TARN_BINARY_ITEM, names[i]);
    put_capabilities(&call.arguments, 3);
    tarn_binary_end_struct(&call.arguments);
    return tarn_hive_send(self, &call, err);
}

static tarn_status list_tables(tarn_metastore *self, const char *database, const char *key, const char *value,
                               tarn_strings *out, tarn_error *err)
{
    tarn_strings all = {0};
    tarn_status rc = get_database(self, database, NULL, NULL, err);
    if (rc == TARN_OK) {
        tarn_hive_call call = {"get_all_tables", true, .take = take_names, .context = key ? &all : out};
        tarn_binary_put_text(&call.arguments, 1, database);
        rc = tarn_hive_send(self, &call, err);
    }
    for (size_t i = 0; rc == TARN_OK && i < all.count; i += TABLES_IN_A_REQUEST)
        rc = select_tables(self, database, all.items + i, TARN_MIN(all.count - i, TABLES_IN_A_REQUEST),
                           &(selection){key, value, out}, err);
    tarn_strings_dispose(&all);
    return rc;
}

static bool take_table(void *context, tarn_binary result)
{
    const destination *to = context;
    return tarn_hive_read_table(tarn_binary_field(result, 1), to->arena, to->record);
}

static tarn_status get_table(tarn_metastore *self, const char *database, const char *name, tarn_arena *arena,
                             tarn_metastore_table *out, tarn_error *err)
{
    tarn_hive_call call = {"get_table_req",
                           true,
                           {META_EXCEPTION, TARN_NOT_FOUND},
                           .take = out ? take_table : NULL,
                           .context = &(destination){arena, out}};
    tarn_binary_begin_struct(&call.arguments, 1);
    tarn_binary_put_text(&call.arguments, 1, database);
    tarn_binary_put_text(&call.arguments, 2, name);
    put_capabilities(&call.arguments, 3);
    tarn_binary_end_struct(&call.arguments);
    tarn_status rc = tarn_hive_send(self, &call, err);
    return rc == TARN_NOT_FOUND ? tarn_fail(err, rc, "the metastore has no table %s.%s", database, name) : rc;
}

static tarn_status create_table(tarn_metastore *self, const tarn_metastore_table *table, tarn_error *err)
{
    tarn_hive_call call = {"create_table",
                           .exceptions = {TARN_EXISTS, TARN_INVALID, META_EXCEPTION, TARN_NOT_FOUND}};
    tarn_hive_put_table(&call.arguments, 1, table);
    tarn_status rc = tarn_hive_send(self, &call, err);
    return rc == TARN_INVALID ? blame_database(self, table->database, err) : rc;
}

/* Stores `table` in place of `old`. */
static tarn_status replace_table(tarn_metastore *self, const tarn_metastore_table *old,
                                 const tarn_metastore_table *table, const tarn_metastore_alteration *how,
                                 tarn_error *err)
{
    struct tarn_parameter items[4] = {{"DO_NOT_UPDATE_STATS", "true"},
                                      {"CASCADE", how->cascades ? "true" : "false"},
                                      {"expected_parameter_key", how->expected_key},
                                      {"expected_parameter_value", how->expected_value}};
    tarn_hive_call call = {"alter_table_with_environment_context",
                           .exceptions = {TARN_INVALID, META_EXCEPTION}};
    tarn_binary_put_text(&call.arguments, 1, old->database);
    tarn_binary_put_text(&call.arguments, 2, old->name);
    tarn_hive_put_table(&call.arguments, 3, table);
    tarn_binary_begin_struct(&call.arguments, 4);
    tarn_hive_put_parameters(
        &call.arguments, 1,
        &(tarn_parameters){items, .count = how->expected_key && how->expected_value ? 4 : 2});
    tarn_binary_end_struct(&call.arguments);
    tarn_status rc = tarn_hive_send(self, &call, err);
    tarn_error why;
    if (rc == TARN_INVALID && get_table(self, old->database, old->name, NULL, NULL, &why) == TARN_NOT_FOUND)
        return (*err = why).status;
    return rc;
}

static tarn_status alter_table(tarn_metastore *self, const tarn_metastore_table *table,
                               const tarn_metastore_alteration *how, tarn_error *err)
{
    return replace_table(self, table, table, how, err);
}

static tarn_status rename_table(tarn_metastore *self, const tarn_metastore_table *table, const char *database,
                                const char *name, tarn_error *err)
{
    tarn_metastore_table renamed = *table;
    renamed.database = database;
    renamed.name = name;
    tarn_status rc = get_database(self, database, NULL, NULL, err);
    if (rc == TARN_OK)
        rc = replace_table(self, table, &renamed, &(tarn_metastore_alteration){0}, err);
    if (rc == TARN_INVALID && get_table(self, database, name, NULL, NULL, &(tarn_error){0}) == TARN_OK)
        return tarn_fail(err, TARN_EXISTS, "the metastore has a table %s.%s already", database, name);
    return rc;
}

static tarn_status drop_table(tarn_metastore *self, const char *database, const char *name, tarn_error *err)
{
    tarn_hive_call call = {"drop_table", .exceptions = {TARN_NOT_FOUND, META_EXCEPTION}};
    tarn_binary_put_text(&call.arguments, 1, database);
    tarn_binary_put_text(&call.arguments, 2, name);
    tarn_binary_put_integer(&call.arguments, 3, TARN_BINARY_BOOL, false); /* deleteData */
    return tarn_hive_send(self, &call, err);
}

static tarn_status add_partitions(tarn_metastore *self, const tarn_metastore_table *table,
                                  const tarn_metastore_partition *partitions, size_t count, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t done = 0; rc == TARN_OK && done < count;) {
        size_t end = TARN_MIN(count, done + PARTITIONS_IN_A_REQUEST);
        tarn_hive_call call = {"add_partitions_req", true,
                               .exceptions = {TARN_INVALID, TARN_CONFLICT, META_EXCEPTION}};
        tarn_buf *out = &call.arguments;
        tarn_binary_begin_struct(out, 1);
        tarn_binary_put_text(out, 1, table->database);
        tarn_binary_put_text(out, 2, table->name);
        tarn_binary_begin_list(out, 3, TARN_BINARY_STRUCT, end - done);
        while (done < end)
            tarn_hive_put_partition(out, table, &partitions[done++]);
        tarn_binary_put_integer(out, 4, TARN_BINARY_BOOL, true);  /* ifNotExists */
        tarn_binary_put_integer(out, 5, TARN_BINARY_BOOL, false); /* needResult */
        tarn_binary_end_struct(out);
        rc = tarn_hive_send(self, &call, err);
    }
    return rc;
}

static void destroy(tarn_metastore *self)
{
    tarn_servers_dispose(&((tarn_hive *)self)->servers);
    tarn_free(self);
}

tarn_status tarn_hive_metastore_new(const char *uris, tarn_metastore **out, tarn_error *err)
{
    static const tarn_metastore_ops ops = {
        .list_databases = list_databases,
        .get_database = get_database,
        .create_database = create_database,
        .alter_database = alter_database,
        .drop_database = drop_database,
        .list_tables = list_tables,
        .get_table = get_table,
        .create_table = create_table,
        .alter_table = alter_table,
        .rename_table = rename_table,
        .drop_table = drop_table,
        .add_partitions = add_partitions,
        .lock = tarn_hive_lock,
        .heartbeat = tarn_hive_heartbeat,
        .unlock = tarn_hive_unlock,
        .destroy = destroy,
    };
    tarn_hive *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    self->base.ops = &ops;
    self->servers.settings =
        (tarn_connection_settings){.kind = "Hive Metastore", .is_abandoned = &self->base.is_abandoned};
    self->servers.greet = greet;
    self->servers.context = &self->base;
    tarn_status rc = tarn_servers_init(&self->servers, tarn_bytes_of(uris), "thrift://", DEFAULT_PORT, err);
    if (rc == TARN_OK)
        *out = &self->base;
    else
        destroy(&self->base);
    return rc;
}
