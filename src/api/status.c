/* tarn_run_status: looks at each table of the warehouse, and gathers what it finds as JSON. */
#include "api/outlet.h"
#include "api/request.h"
#include "api/status_text.h"
#include "base/runtime.h"
#include "catalog/json.h"
#include "ingest/dead_letter.h"
#include "ingest/lag.h"

typedef struct census {
    tarn_request request;
    tarn_lags lags;
    json_t *tables;
    json_t *rejects; /* From the name of a target to its count. */
    tarn_error first_failure;
} census;

static json_t *count_or_null(int64_t count)
{
    return count == TARN_UNKNOWN ? json_null() : json_integer(count);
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
    json_t *found = json_pack("{sI so sI sI sI sI sI so}",
        "rows", (json_int_t)health.rows, "deleted_rows", count_or_null(health.deleted_rows),
        "files", (json_int_t)health.data_files, "small_files", (json_int_t)health.small_files,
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

/* A table that cannot be read is listed with the reason, so that it hides no other. */
static tarn_status add_table(census *self, const tarn_table_name *name, tarn_error *err)
{
    tarn_table *table = NULL;
    const char *format;
    tarn_status rc = open_table(self, name, &table, &format, err);
    if (rc == TARN_NOT_FOUND)
        return rc;
    json_t *entry = json_pack("{ss ss sI}", "table", name->text, "format", format, "rejects",
                              (json_int_t)tarn_json_integer(self->rejects, name->text, 0));
    if (!tarn_json_push(self->tables, entry))
        rc = tarn_nomem(err);
    if (rc == TARN_OK)
        rc = add_health(table, entry, err);
    if (rc == TARN_OK)
        rc = add_partitions(self, table, entry, err);
    tarn_table_free(table);
    if (rc == TARN_OK || rc == TARN_NOMEM)
        return rc;
    bool is_noted = json_object_set_new(entry, "error", json_string(err->message)) == 0;
    tarn_error_prefix(err, "%s", name->text);
    if (self->first_failure.status == TARN_OK)
        self->first_failure = *err;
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
                                       err)) == TARN_OK)
            rc = add_table(self, &name, err);
        rc =
            rc == TARN_NOT_FOUND || rc == TARN_INVALID ? TARN_OK : rc; /* Just dropped, or no table's name. */
    }
    tarn_strings_dispose(&tables);
    return rc;
}

static tarn_status add_tables(census *self, const char *only, tarn_error *err)
{
    tarn_table_name name;
    tarn_strings databases = {0};
    if (only)
        return tarn_table_name_parse(only, &name, err) == TARN_OK ? add_table(self, &name, err)
                                                                  : (err->status = TARN_MISUSE);
    tarn_status rc = tarn_catalog_list(self->request.backend.catalog, NULL, &databases, err);
    tarn_strings_sort_distinct(&databases);
    for (size_t i = 0; rc == TARN_OK && i < databases.count; i++)
        rc = add_database(self, databases.items[i], err);
    tarn_strings_dispose(&databases);
    if (rc == TARN_OK && json_array_size(self->tables) == 0)
        rc = tarn_fail(err, TARN_NOT_FOUND, "there is no table in %s; --warehouse names the folder",
                       self->request.backend.uri);
    return rc;
}

static tarn_status count_rejects(census *self, tarn_error *err)
{
    tarn_table_name name;
    tarn_table *table = NULL;
    tarn_status rc = tarn_table_name_parse(TARN_REJECTS_TABLE, &name, err);
    if (rc == TARN_OK)
        rc = open_table(self, &name, &table, &(const char *){NULL}, err);
    if (rc == TARN_OK)
        rc = tarn_letters_count(table, self->rejects, err);
    tarn_table_free(table);
    return rc == TARN_OK || rc == TARN_NOT_FOUND ? TARN_OK : tarn_wrap(err, TARN_REJECTS_TABLE);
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
    const tarn_backend *backend = &self.request.backend;
    tarn_status rc = tarn_request_init(&self.request, options, TARN_STATUS, err);
    if (rc == TARN_OK)
        rc = tarn_allocated((self.tables = json_array()) && (self.rejects = json_object()), err);
    if (rc == TARN_OK)
        rc = tarn_lags_load(backend->storage, backend->uri, &self.request.ingest, &self.lags, err);
    if (rc == TARN_OK)
        rc = count_rejects(&self, err);
    if (rc == TARN_OK)
        rc = add_tables(&self, table, err);
    if (rc == TARN_OK)
        rc = print(&self, &outlet, err);
    if (rc == TARN_OK && self.first_failure.status != TARN_OK)
        rc = (*err = self.first_failure).status;
    tarn_buf_dispose(&outlet.text);
    json_decref(self.tables);
    json_decref(self.rejects);
    tarn_lags_dispose(&self.lags);
    tarn_request_dispose(&self.request);
    return rc;
}
