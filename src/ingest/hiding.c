#include "ingest/hiding.h"

#include <openssl/hmac.h>
#include <stdio.h>

#include "event/ddl.h"
#include "ingest/targets.h"

#define COLUMNS_PROPERTY "tarn.hidden-columns"
#define CHECK_PROPERTY "tarn.hash-check"

typedef struct secret_check {
    char text[9];
} secret_check;

/* Tells secrets apart, and gives away no more than any stored hash does. Empty if nothing is hashed. */
static secret_check check_of(const tarn_tailoring *tailoring)
{
    const char *secret = tailoring->hash_secret ? tailoring->hash_secret : "";
    uint8_t digest[EVP_MAX_MD_SIZE];
    secret_check out = {""};
    if (tailoring->hashed.count > 0 &&
        HMAC(EVP_sha256(), secret, (int)strlen(secret), (const uint8_t *)CHECK_PROPERTY,
             strlen(CHECK_PROPERTY), digest, NULL))
        snprintf(out.text, sizeof out.text, "%02x%02x%02x%02x", digest[0], digest[1], digest[2], digest[3]);
    return out;
}

static bool add_missing(tarn_strings *list, const tarn_strings *more)
{
    bool ok = true;
    for (size_t i = 0; ok && i < more->count; i++)
        ok = tarn_names_include(list, tarn_bytes_of(more->items[i])) ||
             tarn_strings_add(list, tarn_bytes_of(more->items[i]));
    return ok;
}

static tarn_status hide_as_original(tarn_sink *sink, const tarn_table_name *source, tarn_error *err)
{
    const tarn_ingest_settings *settings = sink->run->settings;
    tarn_tailoring *own = &sink->rules.tailoring;
    tarn_bytes original = tarn_ddl_original_of(tarn_bytes_of(source->table));
    tarn_table_name name;
    tarn_rules rules = {0};
    tarn_error ignored;

    if (original.size == 0 || settings->dialect == TARN_PLAIN_JSON ||
        tarn_table_name_init(&name, tarn_bytes_of(source->database), original, &ignored) != TARN_OK)
        return TARN_OK;
    tarn_status rc = tarn_find_target(settings, &name, &(bool){false}, err);
    if (rc == TARN_OK)
        rc = tarn_rules_init(&rules, settings, name.text, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(add_missing(&own->omitted, &rules.tailoring.omitted) &&
                                add_missing(&own->hashed, &rules.tailoring.hashed),
                            err);
    if (!own->hash_secret)
        own->hash_secret = rules.tailoring.hash_secret;
    tarn_rules_dispose(&rules);
    return rc;
}

static const char *stored(const tarn_sink *sink, const char *key)
{
    const char *value = sink->table ? tarn_table_property(sink->table, key) : NULL;
    return value ? value : "";
}

/* --set outranks the table, and so is the way to change one's mind. */
static const char *expected(const tarn_sink *sink, const char *key)
{
    const char *given = tarn_rules_property(&sink->rules, key);
    return given ? given : stored(sink, key);
}

tarn_status tarn_hiding_open(tarn_sink *sink, const tarn_table_name *source, tarn_error *err)
{
    const tarn_tailoring *own = &sink->rules.tailoring;
    if (hide_as_original(sink, source, err) != TARN_OK)
        return tarn_error_status(err);
    for (const char *at = expected(sink, COLUMNS_PROPERTY); *at; at += *at == ',') {
        tarn_bytes name = tarn_bytes_over(at, strcspn(at, ","));
        if (!tarn_names_include(&own->omitted, name) && !tarn_names_include(&own->hashed, name))
            return tarn_fail(
                err, TARN_MISUSE,
                "%s hides the column %.*s; give the same --omit-column or --hash-column, or to store "
                "it from now on, --set " COLUMNS_PROPERTY "=",
                sink->name.text, TARN_SHOW(name));
        at += name.size;
    }
    const char *check = expected(sink, CHECK_PROPERTY);
    if (check[0] && own->hashed.count > 0 && strcmp(check, check_of(own).text) != 0)
        return tarn_fail(
            err, TARN_MISUSE,
            "%s was hashed with another --hash-secret; give the same, or to let new hashes differ "
            "from the stored ones, --set " CHECK_PROPERTY "=",
            sink->name.text);
    return TARN_OK;
}

static tarn_status record(tarn_sink *sink, const char *key, const char *value, tarn_error *err)
{
    return strcmp(stored(sink, key), value) == 0 ? TARN_OK
                                                 : tarn_table_set_property(sink->table, key, value, err);
}

tarn_status tarn_hiding_record(tarn_sink *sink, tarn_error *err)
{
    const tarn_tailoring *own = &sink->rules.tailoring;
    const tarn_strings *const lists[] = {&own->omitted, &own->hashed};
    tarn_buf names = {0};

    for (size_t i = 0; i < TARN_COUNT(lists); i++)
        for (size_t k = 0; k < lists[i]->count; k++)
            tarn_buf_printf(&names, "%s%s", names.size > 0 ? "," : "", lists[i]->items[k]);
    const char *text = tarn_buf_string(&names);
    tarn_status rc = names.failed ? tarn_nomem(err) : record(sink, COLUMNS_PROPERTY, text, err);
    tarn_buf_dispose(&names);
    return rc == TARN_OK ? record(sink, CHECK_PROPERTY, check_of(own).text, err) : rc;
}

/* A column that `a` hides, and `b` does not in the same way; or NULL. */
static const char *find_exposed(const tarn_tailoring *a, const tarn_tailoring *b)
{
    for (size_t i = 0; i < a->omitted.count; i++)
        if (!tarn_names_include(&b->omitted, tarn_bytes_of(a->omitted.items[i])))
            return a->omitted.items[i];
    for (size_t i = 0; i < a->hashed.count; i++)
        if (!tarn_names_include(&b->hashed, tarn_bytes_of(a->hashed.items[i])) ||
            strcmp(check_of(a).text, check_of(b).text) != 0)
            return a->hashed.items[i];
    return NULL;
}

tarn_status tarn_hiding_check_rename(const tarn_sink *old, const tarn_sink *sink, bool copies,
                                     tarn_error *err)
{
    const char *column = find_exposed(&old->rules.tailoring, &sink->rules.tailoring);
    if (column)
        return tarn_fail(err, TARN_INVALID,
                         "the source renames %s, which hides the column %s; hide it in the same way in %s",
                         old->name.text, column, sink->name.text);
    if (copies && (column = find_exposed(&sink->rules.tailoring, &old->rules.tailoring)))
        return tarn_fail(
            err, TARN_INVALID,
            "%s hides the column %s, and would start as a copy of %s, which does not; to start it "
            "empty, leave the old name out with --exclude",
            sink->name.text, column, old->name.text);
    return TARN_OK;
}
