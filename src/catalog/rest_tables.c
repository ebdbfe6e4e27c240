#include "catalog/rest_tables.h"

#include "base/runtime.h"
#include "catalog/json.h"
#include "catalog/legacy.h"
#include "storage/router.h"
#include "storage/uri.h"

/* How to get the credentials for a folder again. */
typedef struct source {
    tarn_rest *rest;
    tarn_table_name name;
    json_t *draft;
    char *folder;
} source;

tarn_status tarn_rest_entry(const json_t *answer, tarn_catalog_entry *out, tarn_error *err)
{
    const char *location = tarn_json_member_text(answer, "metadata-location");
    json_t *metadata = json_object_get(answer, "metadata");
    if (!location || !json_is_object(metadata))
        return tarn_fail(err, TARN_CORRUPT, "the catalog's answer lacks the table's metadata");
    if (!tarn_legacy_complete(metadata) || !(out->metadata_location = tarn_strdup(location)))
        return tarn_nomem(err);
    out->metadata = json_incref(metadata);
    return TARN_OK;
}

static tarn_status request(tarn_rest *rest, const tarn_table_name *name, const json_t *draft, json_t **out,
                           tarn_error *err)
{
    char *path = tarn_rest_path(name->database, draft ? "/tables" : "/tables/", draft ? NULL : name->table);
    tarn_status rc =
        tarn_rest_send(rest, (tarn_rest_call){draft ? "POST" : "GET", path, draft, true}, out, err);
    tarn_free(path);
    return rc;
}

/* s3:// and s3a:// are one. A prefix may be as short as "s3". */
static const char *past_scheme(const char *uri)
{
    return uri + strcspn(uri, ":");
}

static const json_t *credentials_for(const json_t *answer, const char *folder)
{
    const json_t *all = json_object_get(answer, "storage-credentials"), *best = NULL;
    size_t longest = 0;
    for (size_t i = 0; i < json_array_size(all); i++) {
        const char *prefix = tarn_json_member_text(json_array_get(all, i), "prefix");
        if (prefix && strncmp(prefix, "s3", 2) == 0 && strlen(prefix) > longest &&
            tarn_bytes_starts(tarn_bytes_of(past_scheme(folder)), tarn_bytes_of(past_scheme(prefix)))) {
            longest = strlen(prefix);
            best = json_object_get(json_array_get(all, i), "config");
        }
    }
    return best;
}

static bool is_credential(const char *key)
{
    return strstr(key, "access-key") || strstr(key, "session-token");
}

/* The most specific value of each setting counts, and the credentials all come from one place. */
static bool gather(const tarn_rest *rest, const json_t *answer, const char *folder, tarn_strings *out)
{
    const json_t *layers[] = {credentials_for(answer, folder), json_object_get(answer, "config"),
                              tarn_rest_properties(rest)};
    bool ok = true, has_key = false;
    for (size_t i = 0; i < TARN_COUNT(layers); i++) {
        const char *key;
        json_t *value;
        json_object_foreach((json_t *)layers[i], key, value)
        {
            bool is_hidden = has_key && is_credential(key);
            for (size_t k = 0; k < i; k++)
                is_hidden |= json_object_get(layers[k], key) != NULL;
            if (!is_hidden && json_is_string(value) &&
                (strncmp(key, "s3.", 3) == 0 || strcmp(key, "client.region") == 0))
                ok = ok && tarn_strings_add(out, tarn_bytes_of(key)) &&
                     tarn_strings_add(out, tarn_bytes_of(json_string_value(value)));
        }
        has_key |= json_object_get(layers[i], "s3.access-key-id") != NULL;
    }
    return ok;
}

/* Every server vends on a load, while the endpoint for credentials alone is optional. */
static tarn_status refresh(void *context, tarn_strings *out, tarn_error *err)
{
    const source *self = context;
    json_t *answer = NULL;
    tarn_status rc = request(self->rest, &self->name, NULL, &answer, err);
    if (rc == TARN_NOT_FOUND && self->draft)
        rc = request(self->rest, &self->name, self->draft, &answer, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(gather(self->rest, answer, self->folder, out), err);
    json_decref(answer);
    if (rc == TARN_NOT_FOUND || rc == TARN_CONFLICT)
        err->status = TARN_IO;
    return rc == TARN_OK ? rc : tarn_wrap(err, "renew the credentials for %s", self->name.text);
}

static void release(void *context)
{
    source *self = context;
    json_decref(self->draft);
    tarn_free(self->folder);
    tarn_free(self);
}

/* For the folder only, however wide the server's prefix: the next table's would take its place. */
static tarn_status grant(tarn_storage *storage, const source *model, const json_t *answer, const char *folder,
                         tarn_error *err)
{
    if (!folder || tarn_uri_split(folder).kind != TARN_URI_S3)
        return TARN_OK;
    source *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    *self = (source){model->rest, model->name, json_incref(model->draft),
                     tarn_sprintf("%.*s/", (int)tarn_location_trim(folder).size, folder)};
    tarn_strings settings = {0};
    tarn_status rc = tarn_allocated(self->folder && gather(self->rest, answer, self->folder, &settings), err);
    if (rc == TARN_OK && settings.count > 0)
        rc = tarn_storage_grant(storage, &(tarn_s3_grant){self->folder, &settings, refresh, release, self},
                                err);
    else
        release(self);
    tarn_strings_dispose(&settings);
    return rc;
}

tarn_status tarn_rest_fetch(tarn_rest *rest, tarn_storage *storage, const tarn_table_name *name,
                            json_t *draft, json_t **out, tarn_error *err)
{
    json_t *answer = NULL;
    tarn_status rc = request(rest, name, draft, &answer, err);
    const json_t *metadata = json_object_get(answer, "metadata");
    const json_t *properties = json_object_get(metadata, "properties");
    const char *folders[] = {tarn_json_member_text(metadata, "location"),
                             tarn_json_member_text(properties, "write.data.path"),
                             tarn_json_member_text(properties, "write.metadata.path")};
    const source model = {rest, *name, .draft = draft};
    for (size_t i = 0; rc == TARN_OK && i < TARN_COUNT(folders); i++)
        rc = grant(storage, &model, answer, folders[i], err);
    if (rc == TARN_OK)
        *out = answer;
    else
        json_decref(answer);
    return rc;
}
