#include "catalog/rest.h"

#include <pthread.h>

#include "base/backoff.h"
#include "catalog/json.h"
#include "catalog/requirements.h"
#include "catalog/rest_change.h"
#include "catalog/rest_tables.h"
#include "catalog/table_folder.h"
#include "catalog/updates.h"
#include "http/http.h"

typedef struct rest_catalog {
    tarn_catalog base;
    tarn_catalog_settings settings;
    tarn_rest *rest;
    pthread_mutex_t lock;
    json_t *staged; /* From the name of a table that is to be created, to the uuid that the server gave it. */
} rest_catalog;

static rest_catalog *own(tarn_catalog *catalog)
{
    return (rest_catalog *)catalog;
}

static tarn_status rest_load(tarn_catalog *catalog, const tarn_table_name *name, tarn_catalog_entry *out,
                             tarn_error *err)
{
    rest_catalog *self = own(catalog);
    json_t *answer = NULL;
    tarn_status rc = tarn_rest_fetch(self->rest, self->settings.storage, name, NULL, &answer, err);
    if (rc == TARN_OK)
        rc = tarn_rest_entry(answer, out, err);
    json_decref(answer);
    if (rc == TARN_NOT_FOUND)
        return tarn_fail(err, rc, "there is no table %s in %s", name->text, self->settings.address);
    return rc;
}

/* It looks first, since many who may create tables may not create databases. */
static tarn_status rest_create_database(tarn_catalog *catalog, const char *database, tarn_error *err)
{
    tarn_rest *rest = own(catalog)->rest;
    char *path = tarn_rest_path(database, "", NULL);
    json_t *body = json_pack("{s[s] s{}}", "namespace", database, "properties");
    tarn_status rc = tarn_rest_send(rest, (tarn_rest_call){"GET", .path = path}, NULL, err);
    if (rc == TARN_NOT_FOUND)
        rc = tarn_rest_send(rest, (tarn_rest_call){"POST", "namespaces", body, true}, NULL, err);
    json_decref(body);
    tarn_free(path);
    return rc == TARN_CONFLICT ? TARN_OK : rc;
}

static tarn_status rest_drop_database(tarn_catalog *catalog, const char *database, tarn_error *err)
{
    char *path = tarn_rest_path(database, "", NULL);
    tarn_status rc =
        tarn_rest_send(own(catalog)->rest, (tarn_rest_call){"DELETE", path, NULL, true}, NULL, err);
    tarn_free(path);
    return rc == TARN_NOT_FOUND ? TARN_OK : rc;
}

/* Staging creates nothing, but gives the folder and the credentials for it. The commit brings the schema. */
static tarn_status stage(rest_catalog *self, const tarn_table_name *name, const char *location, char **out,
                         tarn_error *err)
{
    json_t *answer = NULL;
    json_t *draft = json_pack("{ss ss* sb s{ss si s[{si ss sb ss}]}}", "name", name->table, "location",
                              location, "stage-create", true, "schema", "type", "struct", "schema-id", 0,
                              "fields", "id", 1, "name", "staged", "required", false, "type", "string");
    tarn_status rc = draft ? tarn_rest_fetch(self->rest, self->settings.storage, name, draft, &answer, err)
                           : tarn_nomem(err);
    const json_t *metadata = json_object_get(answer, "metadata");
    const char *folder = tarn_json_member_text(metadata, "location");
    if (rc == TARN_OK && (!folder || !tarn_json_member_text(metadata, "table-uuid")))
        rc = tarn_fail(err, TARN_CORRUPT, "the catalog gives %s no location or no uuid", name->text);
    pthread_mutex_lock(&self->lock);
    if (rc == TARN_OK)
        rc = tarn_allocated(
            json_object_set(self->staged, name->text, json_object_get(metadata, "table-uuid")) == 0 &&
                (*out = tarn_copy_text(tarn_location_trim(folder))),
            err);
    pthread_mutex_unlock(&self->lock);
    json_decref(answer);
    json_decref(draft);
    return rc;
}

static tarn_status rest_place(tarn_catalog *catalog, const tarn_table_name *name, char **out, tarn_error *err)
{
    rest_catalog *self = own(catalog);
    tarn_catalog_entry rival = {0};
    char *usual = NULL, *vacant = NULL;
    tarn_status rc = rest_create_database(catalog, name->database, err);
    if (rc == TARN_OK)
        rc = stage(self, name, name->location, &usual, err);
    if (rc == TARN_OK && !name->location)
        rc = tarn_folder_find_vacant(self->settings.storage, usual, &vacant, err);
    if (rc == TARN_OK && vacant && strcmp(vacant, usual) != 0)
        rc = stage(self, name, vacant, out, err);
    else if (rc == TARN_OK)
        rc = tarn_allocated((*out = tarn_strdup(usual)), err);
    /* Another writer has just created it. As in any catalog, the commit will find that out. */
    if (rc == TARN_CONFLICT && rest_load(catalog, name, &rival, &(tarn_error){0}) == TARN_OK &&
        tarn_json_member_text(rival.metadata, "location"))
        rc = tarn_allocated((*out = tarn_strdup(tarn_json_member_text(rival.metadata, "location"))), err);
    tarn_catalog_entry_dispose(&rival);
    tarn_free(usual);
    tarn_free(vacant);
    return rc == TARN_CONFLICT || rc == TARN_NOT_FOUND ? err->status = TARN_IO : rc;
}

static tarn_status post_change(rest_catalog *self, const tarn_table_name *name, const json_t *body,
                               tarn_catalog_entry *out, tarn_error *err)
{
    json_t *answer = NULL;
    char *path = tarn_rest_path(name->database, "/tables/", name->table);
    tarn_status rc = tarn_rest_send(self->rest, (tarn_rest_call){"POST", path, body, false}, &answer, err);
    if (rc == TARN_OK && tarn_rest_entry(answer, out, err) != TARN_OK)
        rc = err->status = TARN_COMMIT_UNKNOWN;
    json_decref(answer);
    tarn_free(path);
    return rc == TARN_NOT_FOUND ? err->status = TARN_CONFLICT : rc;
}

/* Once a try is in doubt, a later one's failure proves nothing: the first may have landed in between. */
static tarn_status settle(rest_catalog *self, const tarn_change *change, const tarn_catalog_entry *before,
                          const json_t *body, tarn_catalog_entry *out, tarn_error *err)
{
    tarn_backoff backoff = {0};
    for (tarn_status rc = TARN_COMMIT_UNKNOWN; tarn_backoff_pause(&backoff, TARN_PATIENCE_MS);) {
        tarn_catalog_entry now = {0};
        tarn_status loaded = rest_load(&self->base, change->name, &now, &(tarn_error){0});
        tarn_fate fate = loaded == TARN_OK || loaded == TARN_NOT_FOUND
                             ? tarn_rest_change_fate(change, before, &now)
                             : TARN_UNTOLD;
        if (fate == TARN_LANDED) {
            *out = now;
            return TARN_OK;
        }
        tarn_catalog_entry_dispose(&now);
        if (fate == TARN_BEATEN)
            return tarn_fail(err, TARN_CONFLICT, "another writer committed to %s first", change->name->text);
        if (fate == TARN_UNTOLD || rc != TARN_COMMIT_UNKNOWN)
            break;
        if ((rc = post_change(self, change->name, body, out, err)) == TARN_OK)
            return rc;
    }
    return err->status = TARN_COMMIT_UNKNOWN;
}

/* A proxy that repeats a request makes it conflict with itself. Only a snapshot has files to lose by that. */
static tarn_status confirm_conflict(rest_catalog *self, const tarn_change *change,
                                    const tarn_catalog_entry *before, tarn_catalog_entry *out,
                                    tarn_error *err)
{
    tarn_catalog_entry now = {0};
    if (!tarn_rest_change_snapshot(change))
        return TARN_CONFLICT;
    tarn_status rc = rest_load(&self->base, change->name, &now, &(tarn_error){0});
    if (rc == TARN_OK && tarn_rest_change_fate(change, before, &now) == TARN_LANDED) {
        *out = now;
        return TARN_OK;
    }
    bool is_sure =
        rc == TARN_NOT_FOUND || (rc == TARN_OK && !tarn_rest_change_may_have_expired(change, &now));
    tarn_catalog_entry_dispose(&now);
    return is_sure ? TARN_CONFLICT : (err->status = TARN_COMMIT_UNKNOWN);
}

static tarn_status send_change(rest_catalog *self, const tarn_change *change,
                               const tarn_catalog_entry *before, const json_t *body, tarn_catalog_entry *out,
                               tarn_error *err)
{
    tarn_status rc = post_change(self, change->name, body, out, err);
    if (rc == TARN_CONFLICT)
        return confirm_conflict(self, change, before, out, err);
    return rc == TARN_COMMIT_UNKNOWN ? settle(self, change, before, body, out, err) : rc;
}

/* The caller's handle stands for the version that its own commit made, so it must not skip later ones. */
static tarn_status step_back(const tarn_change *change, const tarn_catalog_entry *before,
                             tarn_catalog_entry *result, tarn_error *err)
{
    json_t *ours = NULL;
    if (tarn_updates_apply(before->metadata ? before : NULL, change->updates, &ours, err) != TARN_OK)
        return err->status = TARN_COMMIT_UNKNOWN;
    if (tarn_json_integer(ours, "current-snapshot-id", -1) !=
        tarn_json_integer(result->metadata, "current-snapshot-id", -1)) {
        json_object_set(ours, "table-uuid", json_object_get(result->metadata, "table-uuid"));
        TARN_SWAP(json_t *, ours, result->metadata);
    }
    json_decref(ours);
    return TARN_OK;
}

/* It loads the table first, for the checks that no requirement can express. */
static tarn_status rest_commit(tarn_catalog *catalog, const tarn_change *change, tarn_catalog_entry *out,
                               tarn_error *err)
{
    rest_catalog *self = own(catalog);
    tarn_catalog_entry before = {0};
    json_t *body = NULL;
    tarn_status rc = rest_load(catalog, change->name, &before, err);
    if (rc == TARN_OK || rc == TARN_NOT_FOUND)
        rc = tarn_requirements_check(change, before.metadata, err);
    pthread_mutex_lock(&self->lock);
    json_t *uuid = change->base ? NULL : json_object_get(self->staged, change->name->text);
    if (rc == TARN_OK)
        rc = tarn_allocated((body = tarn_rest_change_body(change, before.metadata, uuid)), err);
    pthread_mutex_unlock(&self->lock);
    if (rc == TARN_OK)
        rc = send_change(self, change, &before, body, out, err);
    if (rc == TARN_OK && (rc = step_back(change, &before, out, err)) != TARN_OK)
        tarn_catalog_entry_dispose(out);
    json_decref(body);
    tarn_catalog_entry_dispose(&before);
    return rc;
}

/* 1 if the name leads to `table`, 0 if not, and -1 if that cannot be told. */
static int leads_to(tarn_catalog *catalog, const tarn_table_name *name, const tarn_catalog_entry *table)
{
    tarn_catalog_entry found = {0};
    tarn_status rc = rest_load(catalog, name, &found, &(tarn_error){0});
    bool is_same = json_equal(json_object_get(found.metadata, "table-uuid"),
                              json_object_get(table->metadata, "table-uuid"));
    tarn_catalog_entry_dispose(&found);
    return rc == TARN_OK || rc == TARN_NOT_FOUND ? is_same : -1;
}

/* Sends a call after which `name` leads to `table`, or with `gives` false no longer does. */
static tarn_status change_name(tarn_catalog *catalog, tarn_rest_call call, const tarn_table_name *name,
                               const tarn_catalog_entry *table, bool gives, tarn_error *err)
{
    tarn_backoff backoff = {0};
    tarn_status rc;
    while ((rc = tarn_rest_send(own(catalog)->rest, call, NULL, err)) == TARN_COMMIT_UNKNOWN &&
           tarn_backoff_pause(&backoff, TARN_PATIENCE_MS)) {
        int found = leads_to(catalog, name, table);
        if (found < 0 || found == gives)
            return found < 0 ? rc : TARN_OK;
    }
    return rc == TARN_CONFLICT && gives
               ? tarn_fail(err, TARN_EXISTS, "there is a table %s already", name->text)
               : rc;
}

static tarn_status rest_adopt(tarn_catalog *catalog, const tarn_table_name *name,
                              const tarn_catalog_entry *entry, tarn_error *err)
{
    char *path = tarn_rest_path(name->database, "/register", NULL);
    json_t *body = json_pack("{ss ss}", "name", name->table, "metadata-location", entry->metadata_location);
    tarn_status rc = rest_create_database(catalog, name->database, err);
    if (rc == TARN_OK)
        rc = change_name(catalog, (tarn_rest_call){"POST", path, body, false}, name, entry, true, err);
    json_decref(body);
    tarn_free(path);
    return rc;
}

static tarn_status rest_rename(tarn_catalog *catalog, const tarn_table_name *from, const tarn_table_name *to,
                               tarn_error *err)
{
    tarn_catalog_entry table = {0};
    json_t *body = json_pack("{s{s[s] ss} s{s[s] ss}}", "source", "namespace", from->database, "name",
                             from->table, "destination", "namespace", to->database, "name", to->table);
    tarn_status rc = rest_load(catalog, from, &table, err);
    if (rc == TARN_OK)
        rc = rest_create_database(catalog, to->database, err);
    if (rc == TARN_OK)
        rc = change_name(catalog, (tarn_rest_call){"POST", "tables/rename", body, false}, to, &table, true,
                         err);
    tarn_catalog_entry_dispose(&table);
    json_decref(body);
    return rc;
}

/* The server purges what the metadata names. tarn's own files are left to us, if our credentials last. */
static tarn_status rest_drop(tarn_catalog *catalog, const tarn_table_name *name, bool with_data,
                             tarn_error *err)
{
    tarn_storage *storage = own(catalog)->settings.storage;
    tarn_catalog_entry table = {0};
    tarn_strings files = {0};
    char *table_path = tarn_rest_path(name->database, "/tables/", name->table);
    char *path =
        table_path ? tarn_sprintf("%s?purgeRequested=%s", table_path, with_data ? "true" : "false") : NULL;
    tarn_status rc = rest_load(catalog, name, &table, err);
    if (rc == TARN_OK && with_data)
        rc = tarn_folder_plan_purge(storage, &table, &files, err);
    if (rc == TARN_OK)
        rc = change_name(catalog, (tarn_rest_call){"DELETE", .path = path}, name, &table, false, err);
    if (rc == TARN_OK)
        rc = tarn_folder_purge(storage, &files, err);
    tarn_strings_dispose(&files);
    tarn_catalog_entry_dispose(&table);
    tarn_free(table_path);
    tarn_free(path);
    return rc;
}

static bool add_names(const json_t *page, bool of_tables, tarn_strings *out)
{
    const json_t *items = json_object_get(page, of_tables ? "identifiers" : "namespaces");
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        const char *name =
            json_string_value(of_tables ? json_object_get(item, "name") : json_array_get(item, 0));
        ok = !name || tarn_strings_add(out, tarn_bytes_of(name));
    }
    return ok;
}

static tarn_status rest_list(tarn_catalog *catalog, const char *database, tarn_strings *out, tarn_error *err)
{
    const char *size = tarn_json_member_text(own(catalog)->settings.properties, "rest-page-size");
    char *start = database ? tarn_rest_path(database, "/tables", NULL) : tarn_strdup("namespaces");
    tarn_buf path = {0};
    json_t *page = NULL;
    tarn_status rc = tarn_allocated(start, err);
    for (const char *token = ""; rc == TARN_OK && token;) {
        json_t *next = NULL;
        path.size = 0;
        tarn_buf_printf(&path, "%s?pageSize=%s&pageToken=", start, size ? size : "1000");
        tarn_http_escape(&path, tarn_bytes_of(token), "");
        const char *text = tarn_buf_string(&path);
        rc = tarn_rest_send(own(catalog)->rest, (tarn_rest_call){"GET", .path = path.failed ? NULL : text},
                            &next, err);
        if (rc == TARN_OK && token[0] && tarn_json_member_is(next, "next-page-token", token))
            rc = tarn_fail(err, TARN_IO, "the catalog gives the same page again");
        if (rc == TARN_OK)
            rc = tarn_allocated(add_names(next, database != NULL, out), err);
        json_decref(page);
        token = tarn_json_member_text(page = next, "next-page-token");
        token = token && token[0] ? token : NULL;
    }
    json_decref(page);
    tarn_buf_dispose(&path);
    tarn_free(start);
    return rc == TARN_NOT_FOUND && database ? TARN_OK : rc;
}

static void rest_destroy(tarn_catalog *catalog)
{
    tarn_rest_free(own(catalog)->rest);
    json_decref(own(catalog)->staged);
    pthread_mutex_destroy(&own(catalog)->lock);
    tarn_free(catalog);
}

tarn_status tarn_rest_catalog_new(const tarn_catalog_settings *settings, tarn_catalog **out, tarn_error *err)
{
    static const tarn_catalog_ops ops = {
        .load = rest_load,
        .place = rest_place,
        .commit = rest_commit,
        .drop = rest_drop,
        .list = rest_list,
        .create_database = rest_create_database,
        .drop_database = rest_drop_database,
        .destroy = rest_destroy,
        .rename = rest_rename,
        .adopt = rest_adopt,
    };
    tarn_json_use_runtime();
    rest_catalog *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    *self = (rest_catalog){{.ops = &ops}, *settings, .staged = json_object()};
    pthread_mutex_init(&self->lock, NULL);
    tarn_status rc = self->staged ? tarn_rest_new(settings, &self->rest, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        *out = &self->base;
    else
        rest_destroy(&self->base);
    return rc;
}
