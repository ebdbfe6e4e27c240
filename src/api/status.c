/* tarn_run_status: looks at each table of the warehouse, and gathers what it finds as JSON. */
#include "api/home.h"
#include "api/outlet.h"
#include "api/request.h"
#include "api/status_text.h"
#include "base/runtime.h"
#include "catalog/hadoop_names.h"
#include "catalog/json.h"
#include "ingest/dead_letter.h"
#include "ingest/lag.h"

enum {
    MOST_TRIES = 5
};

typedef struct census {
    tarn_request request;
    tarn_lags lags;
    json_t *tables;
    json_t *rejects; /* From the name of a target to its count. NULL if they cannot be read. */
    tarn_error first_failure;
} census;

static json_t *count_or_null(int64_t count)
{
    return count == TARN_UNKNOWN ? json_null() : json_integer(count);
}

static json_t *share(int64_t part, double whole)
{
    return part == TARN_UNKNOWN ? json_null() : json_real(whole > 0 ? (double)part / whole : 0);
}

static json_t *time_json(int64_t time_ms)
{
    tarn_buf text = {0};
    tarn_value time = {.type.kind = TARN_TIMESTAMPTZ};
    if (__builtin_mul_overflow(time_ms, 1000, &time.integer))
        return json_null();
    tarn_value_format(&time, &text);
    json_t *json = text.failed ? NULL : json_stringn((const char *)text.data, text.size);
    tarn_buf_dispose(&text);
    return json;
}

static tarn_status add_health(tarn_table *table, json_t *out, tarn_error *err)
{
    tarn_health health;
    tarn_status rc = tarn_table_measure(table, &health, err);
    if (rc != TARN_OK)
        return rc;
    // clang-format off
    json_t *found = json_pack("{sI so so sI sI so sI sI sI so}",
        "rows", (json_int_t)health.rows, "deleted_rows", count_or_null(health.deleted_rows),
        "deleted_share", share(health.deleted_rows, (double)health.deleted_rows + (double)health.rows),
        "files", (json_int_t)health.data_files, "small_files", (json_int_t)health.small_files,
        "small_share", share(health.small_files, (double)health.data_files),
        "change_files", (json_int_t)health.change_files, "bytes", (json_int_t)health.size_bytes,
        "snapshots", (json_int_t)health.versions,
        "last_commit", health.versions > 0 ? time_json(health.last_commit_ms) : json_null());
    // clang-format on
    return tarn_allocated(json_object_update_new(out, found) == 0, err);
}

static tarn_status add_partitions(const census *self, tarn_table *table, json_t *out, tarn_error *err)
{
    tarn_positions positions = {0};
    json_t *list = json_array();
    tarn_status rc = json_object_set_new(out, "partitions", list) == 0
                         ? tarn_lags_locate(&self->lags, table, &positions, err)
                         : tarn_nomem(err);
    for (size_t i = 0; rc == TARN_OK && i < positions.count; i++) {
        const tarn_position *at = &positions.items[i];
        rc = tarn_allocated(
            tarn_json_push(list, json_pack("{ss si sI so}", "topic", tarn_topic_of(at), "partition",
                                           at->partition, "offset", (json_int_t)at->offset, "lag",
                                           count_or_null(tarn_lag_of(&self->lags, at)))),
            err);
    }
    tarn_positions_dispose(&positions);
    return rc;
}

static tarn_status open_table(census *self, const tarn_table_name *name, tarn_table **out,
                              const char **format, tarn_error *err)
{
    tarn_backend *backend = &self->request.backend;
    return tarn_backend_open_owner(backend, name, backend->hudi, out, format, err);
}

static tarn_status look_at(census *self, const tarn_table_name *name, json_t *entry, tarn_error *err)
{
    tarn_table *table = NULL;
    const char *format;
    tarn_status rc = open_table(self, name, &table, &format, err);
    if (json_object_set_new(entry, "format", json_string(format)) != 0)
        rc = tarn_nomem(err);
    if (rc == TARN_OK)
        rc = add_health(table, entry, err);
    if (rc == TARN_OK)
        rc = add_partitions(self, table, entry, err);
    tarn_table_free(table);
    return rc;
}

static void note_failure(census *self, const char *table, tarn_error *why)
{
    tarn_error_prefix(why, "%s", table);
    if (self->first_failure.status == TARN_OK)
        self->first_failure = *why;
}

/* A writer may clean away the version that is being read. */
static bool is_worth_repeating(tarn_status rc, int tries)
{
    return (rc == TARN_CONFLICT && tries < MOST_TRIES) || (rc == TARN_CORRUPT && tries < 2);
}

/* A table that cannot be read is listed with the reason, so that it hides no other. */
static tarn_status add_table(census *self, const tarn_table_name *name, tarn_error *err)
{
    int64_t rejects = self->rejects ? tarn_json_integer(self->rejects, name->text, 0) : TARN_UNKNOWN;
    json_t *entry = json_pack("{ss sn so}", "table", name->text, "format", "rejects", count_or_null(rejects));
    tarn_status rc = entry ? look_at(self, name, entry, err) : tarn_nomem(err);
    for (int tries = 1; is_worth_repeating(rc, tries); tries++)
        rc = look_at(self, name, entry, err);
    if (rc == TARN_NOT_FOUND || rc == TARN_NOMEM) {
        json_decref(entry);
        return rc;
    }
    if (!tarn_json_push(self->tables, entry))
        return tarn_nomem(err);
    if (rc == TARN_OK)
        return TARN_OK;
    bool is_noted = json_object_set_new(entry, "error", json_string(err->message)) == 0;
    note_failure(self, name->text, err);
    return is_noted ? TARN_OK : rc;
}

static tarn_status add_database(census *self, const char *database, tarn_error *err)
{
    tarn_strings tables = {0};
    tarn_status rc = tarn_format_list(self->request.backend.iceberg, database, &tables, err);
    if (rc == TARN_OK)
        rc = tarn_format_list(self->request.backend.hudi, database, &tables, err);
    tarn_strings_sort_distinct(&tables);
    for (size_t i = 0; rc == TARN_OK && i < tables.count; i++) {
        tarn_table_name name;
        if ((rc = tarn_table_name_init(&name, tarn_bytes_of(database), tarn_bytes_of(tables.items[i]),
                                       err)) == TARN_OK &&
            strcmp(name.text, TARN_HOME_TABLE) != 0)
            rc = add_table(self, &name, err);
        rc =
            rc == TARN_NOT_FOUND || rc == TARN_INVALID ? TARN_OK : rc; /* Just dropped, or no table's name. */
    }
    tarn_strings_dispose(&tables);
    return rc;
}

static tarn_status add_tables(census *self, tarn_error *err)
{
    tarn_strings databases = {0};
    const tarn_backend *backend = &self->request.backend;
    tarn_status rc = tarn_catalog_list(backend->catalog, NULL, &databases, err);
    if (rc == TARN_OK && tarn_catalog_keeps_pointers(backend->catalog)) /* It knows no Hudi table. */
        rc = tarn_hadoop_list_folders(backend->storage, backend->uri, &databases, err);
    tarn_strings_sort_distinct(&databases);
    for (size_t i = 0; rc == TARN_OK && i < databases.count; i++)
        rc = add_database(self, databases.items[i], err);
    tarn_strings_dispose(&databases);
    if (rc == TARN_OK && json_array_size(self->tables) == 0 && backend->choice.address)
        rc = tarn_fail(err, TARN_NOT_FOUND, "there is no table in %s", backend->choice.address);
    if (rc == TARN_OK && json_array_size(self->tables) == 0)
        rc = tarn_fail(err, TARN_NOT_FOUND, "there is no table in %s; --warehouse names the folder",
                       self->request.backend.uri);
    return rc;
}

static tarn_status count_rejects(census *self, tarn_error *err)
{
    tarn_table_name name;
    tarn_status rc = tarn_table_name_parse(TARN_REJECTS_TABLE, &name, err);
    for (int tries = 0; tries == 0 ? rc == TARN_OK : is_worth_repeating(rc, tries); tries++) {
        tarn_table *table = NULL;
        json_object_clear(self->rejects);
        if ((rc = open_table(self, &name, &table, &(const char *){NULL}, err)) == TARN_OK)
            rc = tarn_letters_count(table, self->rejects, err);
        tarn_table_free(table);
    }
    if (rc == TARN_OK || rc == TARN_NOT_FOUND || rc == TARN_NOMEM)
        return rc == TARN_NOMEM ? rc : TARN_OK;
    json_decref(self->rejects);
    self->rejects = NULL;
    note_failure(self, TARN_REJECTS_TABLE, err);
    return TARN_OK;
}

static tarn_status name_table(census *self, const char *table, tarn_table_name *out, tarn_error *err)
{
    if (tarn_backend_is_path(table))
        return tarn_backend_enter_path(&self->request.backend, table, NULL, out, err);
    return tarn_table_name_parse(table, out, err) == TARN_OK ? TARN_OK : (err->status = TARN_MISUSE);
}

static tarn_status print(const census *self, tarn_outlet *outlet, tarn_error *err)
{
    if (self->request.as_json) {
        json_t *whole = json_pack("{sO}", "tables", self->tables);
        tarn_outlet_json(outlet, whole);
        json_decref(whole);
    } else {
        tarn_status_text(self->tables, &outlet->text);
    }
    return tarn_outlet_flush(outlet, err);
}

tarn_status tarn_run_status(const tarn_options *options, const char *table, tarn_output_fn write,
                            void *context, tarn_error *err)
{
    census self = {0};
    tarn_outlet outlet = {.write = write, .context = context};
    tarn_table_name name;
    const tarn_backend *backend = &self.request.backend;
    char *home = NULL;
    tarn_status rc = tarn_request_init(&self.request, options, TARN_STATUS, err);
    if (rc == TARN_OK && table)
        rc = name_table(&self, table, &name, err);
    if (rc == TARN_OK) {
        backend->catalog->only_reads = true;
        rc = tarn_allocated((self.tables = json_array()) && (self.rejects = json_object()), err);
    }
    if (rc == TARN_OK)
        rc = tarn_home_find(backend, false, &home, err);
    if (rc == TARN_OK)
        rc = tarn_lags_load(backend->storage, home, &self.request.ingest, &self.lags, err);
    if (rc == TARN_OK)
        rc = count_rejects(&self, err);
    if (rc == TARN_OK)
        rc = table ? add_table(&self, &name, err) : add_tables(&self, err);
    if (rc == TARN_OK)
        rc = print(&self, &outlet, err);
    if (rc == TARN_OK && self.first_failure.status != TARN_OK)
        rc = (*err = self.first_failure).status;
    tarn_buf_dispose(&outlet.text);
    json_decref(self.tables);
    json_decref(self.rejects);
    tarn_lags_dispose(&self.lags);
    tarn_free(home);
    tarn_request_dispose(&self.request);
    return rc;
}
