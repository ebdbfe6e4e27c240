#include "metastore/glue.h"

#include <stdio.h>
#include <strings.h>

#include "aws/call.h"
#include "aws/text.h"
#include "base/runtime.h"
#include "metastore/glue_records.h"

enum {
    MOST_IN_BATCH = 100 /* Partitions, in a create and in an update. */
};

typedef struct glue {
    tarn_metastore base;
    tarn_aws *aws;
    const char *region;
    tarn_buf url;
    char catalog_id[256];
    atomic_bool has_answered;
} glue;

typedef enum repetition {
    ONCE,
    UNTIL_ANSWERED
} repetition;

static tarn_status status_of(const char *code)
{
    return strcmp(code, "EntityNotFoundException") == 0           ? TARN_NOT_FOUND
           : strcmp(code, "AlreadyExistsException") == 0          ? TARN_EXISTS
           : strcmp(code, "ConcurrentModificationException") == 0 ? TARN_CONFLICT
           : strcmp(code, "VersionMismatchException") == 0        ? TARN_CONFLICT
                                                                  : TARN_IO;
}

static int append_json(const char *text, size_t size, void *buf)
{
    return tarn_buf_append(buf, text, size) ? 0 : -1;
}

static tarn_status write_body(const glue *self, json_t *input, tarn_buf *out, tarn_error *err)
{
    if (!input ||
        (self->catalog_id[0] && json_object_set_new(input, "CatalogId", json_string(self->catalog_id))))
        return tarn_fail(err, TARN_INVALID, "a name or a value is not UTF-8, or memory ran out");
    return tarn_allocated(json_dump_callback(input, append_json, out, JSON_COMPACT) == 0, err);
}

/* Takes over `input`. `out` may be NULL. */
static tarn_status call(tarn_metastore *base, const char *action, json_t *input, repetition how, json_t **out,
                        tarn_error *err)
{
    glue *self = (glue *)base;
    char target[64];
    snprintf(target, sizeof target, "X-Amz-Target: AWSGlue.%s", action);
    const char *headers[] = {target, "Content-Type: application/x-amz-json-1.1", NULL},
               *url = (char *)self->url.data;
    tarn_buf body = {0};
    tarn_aws_answer answer = {0};
    tarn_status rc = write_body(self, input, &body, err);
    json_decref(input);
    const tarn_aws_call request = {
        .service = "glue",
        .region = self->region,
        .request = {.method = "POST", .url = url, .headers = headers, .body = tarn_buf_bytes(&body)},
        .is_repeatable = how == UNTIL_ANSWERED,
        .has_answered = &self->has_answered};
    if (rc == TARN_OK && (rc = tarn_aws_send(self->aws, &request, &answer, err)) == TARN_COMMIT_UNKNOWN &&
        how == UNTIL_ANSWERED)
        rc = err->status = TARN_IO;
    if (rc == TARN_OK && !tarn_aws_succeeded(&answer))
        rc = tarn_aws_refusal(
            url, &answer,
            answer.http.status >= 500 && how == ONCE ? TARN_COMMIT_UNKNOWN : status_of(answer.code), err);
    if (rc == TARN_OK && out &&
        !(*out = json_loadb((char *)answer.http.body.data, answer.http.body.size, 0, NULL))) {
        strcpy(answer.message, "it is not JSON; is that Glue's endpoint?");
        rc = tarn_aws_refusal(url, &answer, TARN_IO, err);
    }
    tarn_http_response_dispose(&answer.http);
    tarn_buf_dispose(&body);
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, "Glue's %s", action);
}

typedef tarn_status (*page_fn)(void *context, const json_t *items, tarn_error *err);

/* Takes over `input`. A page may be empty and still not the last. */
static tarn_status each_page(tarn_metastore *self, const char *action, json_t *input, const char *member,
                             page_fn visit, void *context, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (bool has_more = true; rc == TARN_OK && has_more;) {
        json_t *page = NULL;
        rc = call(self, action, json_incref(input), UNTIL_ANSWERED, &page, err);
        const char *token = tarn_aws_member(page, "NextToken");
        if (rc == TARN_OK)
            rc = visit(context, json_object_get(page, member), err);
        has_more = token && token[0];
        if (rc == TARN_OK && has_more)
            rc = tarn_allocated(json_object_set_new(input, "NextToken", json_string(token)) == 0, err);
        json_decref(page);
    }
    json_decref(input);
    return rc;
}

typedef struct choice {
    const char *key, *value;
    tarn_strings *names;
} choice;

static tarn_status add_names(void *context, const json_t *items, tarn_error *err)
{
    const choice *self = context;
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        const char *name = tarn_aws_member(item, "Name");
        const char *value =
            self->key ? tarn_aws_member(json_object_get(item, "Parameters"), self->key) : NULL;
        bool is_chosen = name && (!self->key || (value && strcasecmp(value, self->value) == 0));
        if (is_chosen && !tarn_strings_add(self->names, tarn_bytes_of(name)))
            return tarn_nomem(err);
    }
    return TARN_OK;
}

static json_t *naming(const char *key, const char *name)
{
    return json_pack("{so}", key, tarn_glue_name(name));
}

static json_t *naming_table(const char *database, const char *key, const char *name)
{
    return json_pack("{soso}", "DatabaseName", tarn_glue_name(database), key, tarn_glue_name(name));
}

static tarn_status list_databases(tarn_metastore *self, tarn_strings *out, tarn_error *err)
{
    return each_page(self, "GetDatabases", json_object(), "DatabaseList", add_names, &(choice){.names = out},
                     err);
}

static tarn_status list_tables(tarn_metastore *self, const char *database, const char *key, const char *value,
                               tarn_strings *out, tarn_error *err)
{
    return each_page(self, "GetTables", naming("DatabaseName", database), "TableList", add_names,
                     &(choice){key, value, out}, err);
}

static tarn_status get_database(tarn_metastore *self, const char *name, tarn_arena *arena,
                                tarn_metastore_database *out, tarn_error *err)
{
    json_t *answer = NULL;
    tarn_status rc = call(self, "GetDatabase", naming("Name", name), UNTIL_ANSWERED, &answer, err);
    if (rc == TARN_OK && !tarn_glue_read_database(json_object_get(answer, "Database"), arena, out))
        rc = tarn_fail(err, TARN_IO, "Glue's record of the database %s cannot be read", name);
    json_decref(answer);
    return rc;
}

static tarn_status create_database(tarn_metastore *self, const tarn_metastore_database *database,
                                   tarn_error *err)
{
    return call(self, "CreateDatabase",
                json_pack("{so}", "DatabaseInput", tarn_glue_database_input(database)), ONCE, NULL, err);
}

static tarn_status alter_database(tarn_metastore *self, const tarn_metastore_database *database,
                                  tarn_error *err)
{
    json_t *input = json_pack("{soso}", "Name", tarn_glue_name(database->name), "DatabaseInput",
                              tarn_glue_database_input(database));
    return call(self, "UpdateDatabase", input, ONCE, NULL, err);
}

/* Glue itself would drop the tables with it. */
static tarn_status drop_database(tarn_metastore *self, const char *name, tarn_error *err)
{
    tarn_strings tables = {0};
    tarn_status rc = list_tables(self, name, NULL, NULL, &tables, err);
    if (rc == TARN_OK && tables.count > 0)
        rc =
            tarn_fail(err, TARN_CONFLICT, "Glue's database %s still has the table %s", name, tables.items[0]);
    tarn_strings_dispose(&tables);
    return rc == TARN_OK ? call(self, "DeleteDatabase", naming("Name", name), ONCE, NULL, err) : rc;
}

static tarn_status get_table(tarn_metastore *self, const char *database, const char *name, tarn_arena *arena,
                             tarn_metastore_table *out, tarn_error *err)
{
    json_t *answer = NULL;
    tarn_status rc =
        call(self, "GetTable", naming_table(database, "Name", name), UNTIL_ANSWERED, &answer, err);
    json_t *table = json_object_get(answer, "Table");
    /* Through a resource link, the record names the database that the link leads to. */
    if (rc == TARN_OK && (json_object_set_new(table, "DatabaseName", tarn_glue_name(database)) != 0 ||
                          !tarn_glue_read_table(table, arena, out)))
        rc = tarn_fail(err, TARN_IO, "Glue's record of the table %s.%s cannot be read", database, name);
    json_decref(answer);
    return rc;
}

static tarn_status create_table(tarn_metastore *self, const tarn_metastore_table *table, tarn_error *err)
{
    json_t *input = json_pack("{soso}", "DatabaseName", tarn_glue_name(table->database), "TableInput",
                              tarn_glue_table_input(table));
    return call(self, "CreateTable", input, ONCE, NULL, err);
}

static tarn_status drop_table(tarn_metastore *self, const char *database, const char *name, tarn_error *err)
{
    return call(self, "DeleteTable", naming_table(database, "Name", name), ONCE, NULL, err);
}

/* Takes over `items`. Glue answers 200 whatever became of each. */
static tarn_status send_batch(tarn_metastore *self, const tarn_metastore_table *table, const char *action,
                              const char *member, json_t *items, tarn_status harmless, tarn_error *err)
{
    json_t *answer = NULL, *input = json_pack("{sososo}", "DatabaseName", tarn_glue_name(table->database),
                                              "TableName", tarn_glue_name(table->name), member, items);
    tarn_status rc = call(self, action, input, UNTIL_ANSWERED, &answer, err);
    const json_t *errors = json_object_get(answer, "Errors");
    for (size_t i = 0; rc == TARN_OK && i < json_array_size(errors); i++) {
        const json_t *detail = json_object_get(json_array_get(errors, i), "ErrorDetail");
        const char *code = tarn_aws_member(detail, "ErrorCode"),
                   *message = tarn_aws_member(detail, "ErrorMessage");
        if (!code || status_of(code) != harmless)
            rc = tarn_fail(err, TARN_IO, "Glue's %s: %s: %s", action, code ? code : "a partition failed",
                           message ? message : "no reason was given");
    }
    json_decref(answer);
    return rc;
}

static tarn_status add_partitions(tarn_metastore *self, const tarn_metastore_table *table,
                                  const tarn_metastore_partition *partitions, size_t count, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t at = 0; rc == TARN_OK && at < count;) {
        json_t *items = json_array();
        for (size_t end = TARN_MIN(at + MOST_IN_BATCH, count); at < end; at++)
            if (json_array_append_new(items, tarn_glue_partition_input(table, &partitions[at])) != 0) {
                json_decref(items);
                items = NULL;
            }
        rc = send_batch(self, table, "BatchCreatePartition", "PartitionInputList", items, TARN_EXISTS, err);
    }
    return rc;
}

typedef struct cascade {
    tarn_metastore *metastore;
    const tarn_metastore_table *table;
} cascade;

static tarn_status update_partitions(void *context, const json_t *partitions, tarn_error *err)
{
    const cascade *self = context;
    tarn_status rc = TARN_OK;
    for (size_t at = 0, count = json_array_size(partitions); rc == TARN_OK && at < count;) {
        json_t *items = json_array();
        for (size_t end = TARN_MIN(at + MOST_IN_BATCH, count); at < end; at++)
            if (json_array_append_new(
                    items, tarn_glue_partition_update(self->table, json_array_get(partitions, at)))) {
                json_decref(items);
                items = NULL;
            }
        rc = send_batch(self->metastore, self->table, "BatchUpdatePartition", "Entries", items,
                        TARN_NOT_FOUND, err);
    }
    return rc;
}

static tarn_status alter_table(tarn_metastore *self, const tarn_metastore_table *table,
                               const tarn_metastore_alteration *how, tarn_error *err)
{
    json_t *original = tarn_glue_original(table->original);
    tarn_status rc = tarn_allocated(original, err);
    /* The version then proves that the record is still the one that was read. */
    if (rc == TARN_OK && how && how->expected_key) {
        const char *found = tarn_aws_member(json_object_get(original, "Parameters"), how->expected_key);
        if (!found || strcmp(found, how->expected_value) != 0)
            rc = tarn_fail(err, TARN_CONFLICT, "%s of %s.%s has changed in Glue", how->expected_key,
                           table->database, table->name);
    }
    /* Partitions go first, so that a table with its new columns has nothing left to catch up on. */
    if (rc == TARN_OK && how && how->cascades && table->partition_keys.count > 0) {
        json_t *input = json_pack("{sososb}", "DatabaseName", tarn_glue_name(table->database), "TableName",
                                  tarn_glue_name(table->name), "ExcludeColumnSchema", true);
        rc = each_page(self, "GetPartitions", input, "Partitions", update_partitions, &(cascade){self, table},
                       err);
    }
    /* A stream's commits would soon use up the account's archive of table versions. */
    if (rc == TARN_OK)
        rc = call(self, "UpdateTable",
                  json_pack("{sososbss*}", "DatabaseName", tarn_glue_name(table->database), "TableInput",
                            tarn_glue_table_input(table), "SkipArchive", true, "VersionId",
                            tarn_aws_member(original, "VersionId")),
                  ONCE, NULL, err);
    json_decref(original);
    return rc;
}

static tarn_status rename_table(tarn_metastore *self, const tarn_metastore_table *table, const char *database,
                                const char *name, tarn_error *err)
{
    if (table->partition_keys.count > 0)
        return tarn_fail(err, TARN_UNSUPPORTED, "Glue cannot rename %s.%s and keep its partitions",
                         table->database, table->name);
    tarn_metastore_table renamed = *table;
    renamed.database = database;
    renamed.name = name;
    tarn_status rc = create_table(self, &renamed, err);
    if (rc != TARN_OK)
        return rc;
    /* While the old name may be gone, the new one must stay. */
    if ((rc = drop_table(self, table->database, table->name, err)) == TARN_OK || rc == TARN_COMMIT_UNKNOWN)
        return rc;
    return drop_table(self, database, name, &(tarn_error){0}) == TARN_OK
               ? rc
               : (err->status = TARN_COMMIT_UNKNOWN);
}

static void destroy(tarn_metastore *base)
{
    glue *self = (glue *)base;
    tarn_aws_free(self->aws);
    tarn_buf_dispose(&self->url);
    tarn_free(self);
}

tarn_status tarn_glue_metastore_new(tarn_glue_options options, tarn_metastore **out, tarn_error *err)
{
    static const tarn_metastore_ops ops = {.list_databases = list_databases,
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
                                           .destroy = destroy};
    glue *self = tarn_alloc(1, sizeof *self);
    *out = NULL;
    if (!self)
        return tarn_nomem(err);
    self->base.ops = &ops;
    snprintf(self->catalog_id, sizeof self->catalog_id, "%s", options.catalog_id ? options.catalog_id : "");
    tarn_status rc = tarn_aws_new(&(tarn_aws_options){.region = options.region}, &self->aws, err);
    if (rc == TARN_OK)
        rc = tarn_aws_region(self->aws, &self->region, err);
    if (rc == TARN_OK)
        rc = tarn_aws_endpoint(options.endpoint ? options.endpoint
                                                : tarn_aws_custom_endpoint(self->aws, "glue"),
                               "glue", self->region, &self->url, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_buf_append(&self->url, "/", sizeof "/"), err);
    if (rc != TARN_OK) {
        destroy(&self->base);
        return tarn_wrap(err, "Glue");
    }
    *out = &self->base;
    return TARN_OK;
}
