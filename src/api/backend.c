#include "api/backend.h"

#include "base/runtime.h"
#include "hudi/hudi.h"
#include "iceberg/iceberg.h"
#include "ingest/rules.h"
#include "mirror/mirror.h"
#include "mirror/roll.h"
#include "storage/router.h"
#include "storage/uri.h"

tarn_status tarn_backend_open(tarn_backend *backend, const char *location, const char *writes,
                              tarn_error *err)
{
    bool writes_both = writes && strcmp(writes, "both") == 0;
    bool writes_hudi = writes_both || (writes && strcmp(writes, "hudi") == 0);
    tarn_status rc = tarn_uri_resolve(location, &backend->uri, err);
    if (rc == TARN_OK)
        rc = tarn_storage_router_new(&backend->storage, err);
    if (rc == TARN_OK)
        rc = tarn_catalog_choice_open(&backend->choice, backend->storage, backend->uri,
                                      backend->is_warehouse_named, &backend->catalog, err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_new(backend->storage, backend->catalog, &backend->iceberg, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_new(backend->storage, backend->uri, writes_hudi, &backend->hudi, err);
    const tarn_mirroring mirroring = {backend->storage, backend->uri, backend->hudi, backend->iceberg,
                                      writes_both};
    if (rc == TARN_OK && writes_hudi)
        rc = tarn_mirror_new(&mirroring, &backend->mirrored, err);
    backend->format = writes_hudi ? backend->mirrored : backend->iceberg;
    return rc;
}

void tarn_backend_shed_history(tarn_backend *backend)
{
    tarn_iceberg_shed_history(backend->iceberg);
}

typedef struct levelling {
    tarn_format *format;
    const tarn_ingest_settings *settings;
    const tarn_warnings *warnings;
} levelling;

/* Opening a table does it. */
static tarn_status level_mirror(void *context, const tarn_table_name *name, tarn_error *err)
{
    const levelling *self = context;
    tarn_table *table = NULL;
    tarn_status rc = tarn_rules_select(self->settings, name->text)
                         ? tarn_format_open(self->format, name, TARN_MODE_DEFAULT, &table, err)
                         : TARN_OK;
    tarn_table_free(table);
    if (rc != TARN_OK && rc != TARN_NOT_FOUND)
        tarn_warn(self->warnings, "%s", err->message);
    return TARN_OK;
}

tarn_status tarn_backend_level_mirrors(tarn_backend *backend, const tarn_ingest_settings *settings,
                                       const tarn_warnings *warnings, tarn_error *err)
{
    if (!backend->mirrored)
        return TARN_OK;
    return tarn_roll_visit(backend->storage, backend->uri, level_mirror,
                           &(levelling){backend->mirrored, settings, warnings}, err);
}

/* Opens by `name`, or without one by `location`. If no format has the table, the first says so. */
static tarn_status open_any(tarn_backend *backend, const char *only, const tarn_table_name *name,
                            const char *location, tarn_table **out, tarn_error *err)
{
    tarn_format *formats[] = {backend->iceberg, backend->hudi};
    tarn_status rc = TARN_NOT_FOUND;
    for (size_t i = 0, tried = 0; rc == TARN_NOT_FOUND && i < TARN_COUNT(formats); i++) {
        tarn_error why;
        if (only && strcmp(only, formats[i]->name) != 0)
            continue;
        rc = name ? tarn_format_open(formats[i], name, TARN_MODE_DEFAULT, out, &why)
                  : tarn_format_open_path(formats[i], location, out, &why);
        if (rc != TARN_OK && (rc != TARN_NOT_FOUND || tried++ == 0))
            *err = why;
    }
    return rc;
}

tarn_status tarn_backend_open_named(tarn_backend *backend, const tarn_table_name *name, const char *format,
                                    tarn_table **out, tarn_error *err)
{
    return open_any(backend, format, name, NULL, out, err);
}

tarn_status tarn_backend_open_path(tarn_backend *backend, const char *path, const char *format,
                                   tarn_table **out, tarn_error *err)
{
    char *location = NULL;
    tarn_status rc = tarn_uri_resolve(path, &location, err);
    if (rc == TARN_OK)
        rc = open_any(backend, format, NULL, location, out, err);
    tarn_free(location);
    return rc;
}

tarn_status tarn_backend_find_table(tarn_backend *backend, const char *table, const char *format,
                                    tarn_table **out, tarn_error *err)
{
    if (tarn_backend_is_path(table))
        return tarn_backend_open_path(backend, table, format, out, err);
    tarn_table_name name;
    if (tarn_table_name_parse(table, &name, err) != TARN_OK)
        return err->status = TARN_MISUSE;
    tarn_status rc = tarn_backend_open_named(backend, &name, format, out, err);
    /* A path needs no slash. If it is no path either, the name's failure is the one to report. */
    if (rc == TARN_NOT_FOUND &&
        tarn_backend_open_path(backend, table, format, out, &(tarn_error){0}) == TARN_OK)
        return TARN_OK;
    return rc;
}

tarn_status tarn_backend_enter_path(tarn_backend *backend, const char *path, const char *writes,
                                    tarn_table_name *name, tarn_error *err)
{
    char *location = NULL;
    tarn_status rc = tarn_uri_resolve(path, &location, err);
    if (rc != TARN_OK)
        return rc;
    char *root = location + (tarn_uri_split(location).path - location), *table = strrchr(root, '/');
    if (table)
        *table++ = '\0';
    char *database = strrchr(root, '/');
    if (table && database) {
        *database++ = '\0';
        rc = tarn_table_name_init(name, tarn_bytes_of(database), tarn_bytes_of(table), err);
    } else {
        rc = tarn_fail(err, TARN_UNSUPPORTED, "%s: a table right under / has no warehouse", path);
    }
    if (rc == TARN_OK) {
        tarn_backend_dispose(backend);
        rc = tarn_backend_open(backend, location[0] ? location : "/", writes, err);
    }
    tarn_free(location);
    return rc;
}

tarn_status tarn_backend_open_owner(tarn_backend *backend, const tarn_table_name *name, tarn_format *hudi,
                                    tarn_table **out, const char **format, tarn_error *err)
{
    tarn_error why;
    tarn_status rc = tarn_format_open(backend->iceberg, name, TARN_MODE_DEFAULT, out, err);
    *format = "iceberg";
    if (rc == TARN_OK ? !tarn_table_property(*out, TARN_MIRROR_PROPERTY) : rc != TARN_NOT_FOUND)
        return rc;
    *format = rc == TARN_OK ? "both" : "hudi";
    tarn_table_free(*out);
    *out = NULL;
    tarn_status found = tarn_format_open(hudi, name, TARN_MODE_DEFAULT, out, &why);
    if (found != TARN_OK && (found != TARN_NOT_FOUND || rc != TARN_NOT_FOUND))
        *err = why;
    return found;
}

void tarn_backend_dispose(tarn_backend *backend)
{
    tarn_format_free(backend->mirrored);
    tarn_format_free(backend->hudi);
    tarn_format_free(backend->iceberg);
    tarn_catalog_free(backend->catalog);
    tarn_storage_free(backend->storage);
    tarn_catalog_choice_dispose(&backend->choice);
    tarn_free(backend->uri);
    *backend = (tarn_backend){0};
}
