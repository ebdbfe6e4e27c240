#include "api/catalogs.h"

#include <stdlib.h>
#include <strings.h>

#include "api/nearest.h"
#include "api/option_value.h"
#include "base/runtime.h"
#include "catalog/hadoop.h"
#include "catalog/hive.h"
#include "catalog/json.h"
#include "catalog/rest.h"
#include "catalog/sqlite.h"
#include "metastore/glue.h"
#include "metastore/hive.h"
#include "storage/local.h"
#include "storage/router.h"
#include "storage/uri.h"

#define HEADER_PREFIX "header."

enum {
    SQL = TARN_CATALOG_SQL,
    REST = TARN_CATALOG_REST,
    HIVE = TARN_CATALOG_HIVE,
    GLUE = TARN_CATALOG_GLUE,
    ANY = SQL | REST | HIVE | GLUE,
};

typedef struct property {
    const char *key;
    unsigned kinds;
    enum {
        TEXT,
        NAMING, /* It chooses among the catalogs at one address. */
        SECRET,
        SWITCH,
        NUMBER,
        URL,
    } form;
} property;

static const property properties[] = {
    {"warehouse", REST, NAMING},
    {"warehouse", SQL | HIVE | GLUE, TEXT},
    {"name", SQL, NAMING},
    {"prefix", REST, NAMING},
    {"credential", REST, SECRET},
    {"token", REST, SECRET},
    {"scope", REST, TEXT},
    {"audience", REST, TEXT},
    {"resource", REST, TEXT},
    {"oauth2-server-uri", REST, URL},
    {"rest-page-size", REST, NUMBER},
    {"rest.sigv4-enabled", REST, SWITCH},
    {"rest.signing-name", REST, TEXT},
    {"rest.signing-region", REST, TEXT},
    {"rest.access-key-id", REST, SECRET},
    {"rest.secret-access-key", REST, SECRET},
    {"rest.session-token", REST, SECRET},
    {"ssl.cabundle", REST, TEXT},
    {"iceberg.hive.lock-timeout-ms", HIVE, NUMBER},
    {"glue.id", GLUE, NAMING},
    {"glue.endpoint", GLUE, URL},
    {"glue.region", GLUE, NAMING},
    {"client.region", ANY, TEXT},
    {"s3.endpoint", ANY, URL},
    {"s3.region", ANY, TEXT},
    {"s3.path-style-access", ANY, SWITCH},
    {"s3.access-key-id", ANY, SECRET},
    {"s3.secret-access-key", ANY, SECRET},
    {"s3.session-token", ANY, SECRET},
};

static bool starts(const char *text, const char *prefix)
{
    return tarn_bytes_starts(tarn_bytes_of(text), tarn_bytes_of(prefix));
}

static tarn_status check_url(const char *url, tarn_error *err)
{
    const char *host = strstr(url, "://");
    if (strpbrk(url, "?#") || (host && host[3 + strcspn(host + 3, "@/")] == '@'))
        return tarn_fail(err, TARN_MISUSE,
                         "it can have no user, password or query; give those with --catalog-property");
    if (!host || strchr("/:", host[3]))
        return tarn_fail(err, TARN_MISUSE, "it names no host, as in http://host:8181");
    return TARN_OK;
}

static tarn_status refuse_uri(const char *uri, tarn_error *err)
{
    static const char *const forms[][2] = {
        {"hadoop", "hadoop"},      {"sqlite", "sqlite:PATH"},      {"jdbc", "sqlite:PATH"},
        {"sql", "sqlite:PATH"},    {"http", "http://HOST:PORT"},   {"rest", "http://HOST:PORT"},
        {"https", "https://HOST"}, {"hive", "thrift://HOST:PORT"}, {"thrift", "thrift://HOST:PORT"},
        {"glue", "glue:"},
    };
    char scheme[32] = "";
    memcpy(scheme, uri, TARN_MIN(strcspn(uri, ":@"), sizeof scheme - 1));
    tarn_nearest nearest = {.typed = scheme};
    for (size_t i = 0; i < TARN_COUNT(forms); i++)
        tarn_nearest_consider(&nearest, forms[i][0]);
    for (size_t i = 0; i < TARN_COUNT(forms); i++)
        if (nearest.best == forms[i][0])
            return tarn_fail(err, TARN_MISUSE, "there is no such catalog; did you mean %s?", forms[i][1]);
    return tarn_fail(err, TARN_MISUSE,
                     "a catalog is hadoop, sqlite:PATH, http(s)://HOST, thrift://HOST:PORT or glue:");
}

/* Other tools write the path after two or three more slashes. */
static tarn_status choose_file(tarn_catalog_choice *choice, const char *path, tarn_error *err)
{
    while (starts(path, "//"))
        path++;
    choice->kind = TARN_CATALOG_SQL;
    if (!path[0] || strstr(path, "://") || strstr(path, ":memory:"))
        return tarn_fail(err, TARN_MISUSE, "give the path of a local file, as in sqlite:catalog.db");
    return tarn_local_resolve(path, &choice->address, err);
}

tarn_status tarn_catalog_choose(tarn_catalog_choice *choice, const char *uri, tarn_error *err)
{
    tarn_catalog_choice_dispose(choice);
    if (strcmp(uri, "hadoop") == 0)
        return TARN_OK;
    tarn_json_use_runtime();
    if (!(choice->properties = json_object()))
        return tarn_nomem(err);
    if (starts(uri, "sqlite:"))
        return choose_file(choice, uri + strlen("sqlite:"), err);
    choice->kind = starts(uri, "http://") || starts(uri, "https://") ? TARN_CATALOG_REST
                   : starts(uri, "thrift://")                        ? TARN_CATALOG_HIVE
                   : strcmp(uri, "glue:") == 0                       ? TARN_CATALOG_GLUE
                                                                     : TARN_CATALOG_HADOOP;
    if (choice->kind == TARN_CATALOG_HADOOP)
        return refuse_uri(uri, err);
    tarn_status rc = choice->kind == TARN_CATALOG_GLUE ? TARN_OK : check_url(uri, err);
    return rc == TARN_OK ? tarn_allocated((choice->address = tarn_copy_text(tarn_location_trim(uri))), err)
                         : rc;
}

static tarn_status refuse_key(const tarn_catalog_choice *choice, const char *key, tarn_error *err)
{
    tarn_nearest nearest = {.typed = key};
    bool is_anothers = false;
    for (const property *known = properties; known < properties + TARN_COUNT(properties); known++) {
        is_anothers |= strcmp(known->key, key) == 0;
        if (known->kinds & choice->kind)
            tarn_nearest_consider(&nearest, known->key);
    }
    if (choice->kind == TARN_CATALOG_HADOOP)
        return tarn_fail(err, TARN_MISUSE, "the Hadoop catalog has no properties; give --catalog too");
    if (is_anothers)
        return tarn_fail(err, TARN_MISUSE, "%s is a property of another kind of catalog", key);
    if (nearest.best)
        return tarn_fail(err, TARN_MISUSE, "unknown property %.80s; did you mean %s?", key, nearest.best);
    /* It may be a secret that ends in "=", given without its key. */
    return tarn_fail(err, TARN_MISUSE, "unknown property; docs/catalogs.md lists them");
}

static tarn_status check_value(const property *known, const char *value, tarn_error *err)
{
    if (known->form == SWITCH && strcasecmp(value, "true") != 0 && strcasecmp(value, "false") != 0)
        return tarn_fail(err, TARN_MISUSE, "it is true or false");
    if (strpbrk(value, "\r\n"))
        return tarn_fail(err, TARN_MISUSE, "its value holds a line break");
    return known->form == NUMBER ? tarn_option_count(value, 1, INT32_MAX, &(int64_t){0}, err)
           : known->form == URL  ? check_url(value, err)
                                 : TARN_OK;
}

static tarn_status set(tarn_catalog_choice *choice, const char *key, const char *value, tarn_error *err)
{
    static const property header = {HEADER_PREFIX, REST, SECRET};
    const property *found = choice->kind == TARN_CATALOG_REST && starts(key, HEADER_PREFIX) ? &header : NULL;
    for (const property *known = properties; known < properties + TARN_COUNT(properties); known++)
        if ((known->kinds & choice->kind) && strcmp(known->key, key) == 0)
            found = known;
    if (!found)
        return refuse_key(choice, key, err);
    if (check_value(found, value, err) != TARN_OK)
        return tarn_wrap(err, "%s", key);
    return tarn_allocated(
        json_object_set_new_nocheck(choice->properties, key, json_string_nocheck(value)) == 0, err);
}

tarn_status tarn_catalog_choice_set(tarn_catalog_choice *choice, const char *pair, tarn_error *err)
{
    size_t size = strcspn(pair, "=");
    if (size == 0 || !pair[size])
        return tarn_fail(err, TARN_MISUSE, "a setting is written as key=value");
    char *key = tarn_copy_text(tarn_bytes_over(pair, size));
    tarn_status rc = key ? set(choice, key, pair + size + 1, err) : tarn_nomem(err);
    tarn_free(key);
    return rc;
}

bool tarn_catalog_property_is_secret(tarn_bytes key)
{
    for (const property *known = properties; known < properties + TARN_COUNT(properties); known++)
        if (tarn_bytes_is(key, known->key))
            return known->form == SECRET;
    return true;
}

void tarn_catalog_property_variable(tarn_bytes key, tarn_buf *out)
{
    tarn_buf_text(out, "TARN_CATALOG_");
    for (size_t i = 0; i < key.size; i++) {
        uint8_t upper = key.data[i] & 0xDF;
        bool is_digit = key.data[i] >= '0' && key.data[i] <= '9';
        tarn_buf_byte(out, is_digit ? key.data[i] : upper >= 'A' && upper <= 'Z' ? upper : '_');
    }
}

static tarn_status read_environment(tarn_catalog_choice *choice, tarn_error *err)
{
    tarn_buf name = {0};
    tarn_status rc = TARN_OK;
    for (const property *known = properties; rc == TARN_OK && known < properties + TARN_COUNT(properties);
         known++) {
        name.size = 0;
        tarn_catalog_property_variable(tarn_bytes_of(known->key), &name);
        const char *value = getenv(tarn_buf_string(&name));
        if (value && value[0] && (known->kinds & choice->kind) &&
            !json_object_get(choice->properties, known->key) &&
            set(choice, known->key, value, err) != TARN_OK)
            rc = tarn_wrap(err, "%s", tarn_buf_string(&name));
    }
    if (rc == TARN_OK)
        rc = tarn_buf_status(&name, err);
    tarn_buf_dispose(&name);
    return rc;
}

/* Pipelines find their marks by it, so it must stay the same in every release. */
static tarn_status identify(tarn_catalog_choice *choice, tarn_error *err)
{
    tarn_buf text = {0};
    tarn_buf_text(&text, choice->address);
    for (const property *known = properties; known < properties + TARN_COUNT(properties); known++) {
        const char *value = tarn_json_member_text(choice->properties, known->key);
        if (value && known->form == NAMING && (known->kinds & choice->kind))
            tarn_buf_printf(&text, " %s=%s", known->key, value);
    }
    choice->identity = text.failed ? NULL : tarn_copy_text(tarn_buf_bytes(&text));
    tarn_buf_dispose(&text);
    return tarn_allocated(choice->identity, err);
}

static tarn_status grant_storage(const tarn_catalog_choice *choice, tarn_storage *storage, tarn_error *err)
{
    tarn_strings settings = {0};
    const char *key;
    json_t *value;
    bool ok = true;
    json_object_foreach(choice->properties, key, value)
    {
        if (starts(key, "s3.") || starts(key, "client."))
            ok = ok && tarn_strings_add(&settings, tarn_bytes_of(key)) &&
                 tarn_strings_add(&settings, tarn_bytes_of(json_string_value(value)));
    }
    tarn_status rc = tarn_allocated(ok, err);
    if (rc == TARN_OK && settings.count > 0)
        rc = tarn_storage_grant(storage, &(tarn_s3_grant){"", .settings = &settings}, err);
    tarn_strings_dispose(&settings);
    return rc;
}

static tarn_status open_metastore(const tarn_catalog_choice *choice, tarn_metastore **out, tarn_error *err)
{
    if (choice->kind == TARN_CATALOG_HIVE)
        return tarn_hive_metastore_new(choice->address, out, err);
    const char *region = tarn_json_member_text(choice->properties, "glue.region");
    const tarn_glue_options options = {
        .catalog_id = tarn_json_member_text(choice->properties, "glue.id"),
        .endpoint = tarn_json_member_text(choice->properties, "glue.endpoint"),
        .region = region ? region : tarn_json_member_text(choice->properties, "client.region"),
    };
    return tarn_glue_metastore_new(options, out, err);
}

tarn_status tarn_catalog_choice_open(tarn_catalog_choice *choice, tarn_storage *storage,
                                     const char *warehouse, bool is_warehouse_named, tarn_catalog **out,
                                     tarn_error *err)
{
    if (choice->kind == TARN_CATALOG_HADOOP)
        return tarn_hadoop_catalog_new(storage, warehouse, out, err);
    tarn_status rc = read_environment(choice, err);
    const char *own = tarn_json_member_text(choice->properties, "warehouse");
    if (rc == TARN_OK && own && choice->kind != TARN_CATALOG_REST &&
        (rc = tarn_uri_check(own, err)) == TARN_OK)
        rc = tarn_uri_resolve(own, &choice->warehouse, err);
    if (rc == TARN_OK)
        rc = identify(choice, err);
    if (rc == TARN_OK)
        rc = grant_storage(choice, storage, err);
    if (rc != TARN_OK)
        return rc;
    /* A server's other clients could not reach a table in this machine's ./warehouse. */
    if (!is_warehouse_named && choice->kind != TARN_CATALOG_SQL)
        warehouse = NULL;
    const tarn_catalog_settings settings = {
        storage, choice->address, choice->warehouse ? choice->warehouse : warehouse, choice->properties};
    if (choice->kind == TARN_CATALOG_SQL)
        return tarn_sqlite_catalog_new(&settings, out, err);
    if (choice->kind == TARN_CATALOG_REST)
        return tarn_rest_catalog_new(&settings, out, err);
    tarn_metastore *metastore = NULL;
    rc = open_metastore(choice, &metastore, err);
    return rc == TARN_OK ? tarn_hive_catalog_new(&settings, metastore, out, err) : rc;
}

void tarn_catalog_choice_dispose(tarn_catalog_choice *choice)
{
    json_decref(choice->properties);
    tarn_free(choice->address);
    tarn_free(choice->warehouse);
    tarn_free(choice->identity);
    *choice = (tarn_catalog_choice){0};
}
