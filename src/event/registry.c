#include "event/registry.h"

#include <inttypes.h>
#include <jansson.h>
#include <pthread.h>

#include "base/backoff.h"
#include "base/map.h"
#include "event/avro_json.h"
#include "http/http.h"

enum {
    MOST_REFERENCES = 1000,
    /* A replica of the registry may not have heard of a new schema yet. */
    REFUSAL_LIFE_MS = 10 * 1000,
    NO_SUCH_SUBJECT = 40401,
    NO_SUCH_SCHEMA = 40403,
};

struct tarn_registry {
    const char *url;
    char *user, *password; /* In one allocation. */
    tarn_http *http;
    pthread_mutex_t lock;
    bool has_answered;
    tarn_arena arena;
    tarn_map by_id;
    tarn_registered **schemas;
    size_t capacity;
    uint32_t refused_id;
    int64_t refused_until_ms;
    tarn_error refusal;
};

static tarn_status check_url(const char *url, tarn_error *err)
{
    if (strchr(url, '@'))
        return tarn_fail(err, TARN_MISUSE, "give the user and the password by --schema-registry-login");
    if ((strncmp(url, "http://", 7) != 0 && strncmp(url, "https://", 8) != 0) || strpbrk(url, ",?# "))
        return tarn_fail(err, TARN_MISUSE, "it must be one http:// or https:// URL, with no query");
    return TARN_OK;
}

tarn_status tarn_registry_new(const char *url, const char *login, tarn_registry **out, tarn_error *err)
{
    *out = NULL;
    if (check_url(url, err) != TARN_OK)
        return TARN_MISUSE;
    tarn_registry *self = *out = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    self->url = url;
    pthread_mutex_init(&self->lock, NULL);
    if (login && (self->password = tarn_strdup(login)))
        self->user = strsep(&self->password, ":");
    tarn_status rc = login && !self->user ? tarn_nomem(err) : tarn_http_new(&self->http, err);
    if (rc != TARN_OK) {
        tarn_registry_free(self);
        *out = NULL;
    }
    return rc;
}

void tarn_registry_free(tarn_registry *registry)
{
    if (!registry)
        return;
    pthread_mutex_destroy(&registry->lock);
    tarn_http_free(registry->http);
    tarn_arena_dispose(&registry->arena);
    tarn_map_dispose(&registry->by_id);
    tarn_free(registry->schemas);
    tarn_free(registry->user);
    tarn_free(registry);
}

static tarn_status send_patiently(tarn_registry *self, const char *url, tarn_http_response *response,
                                  tarn_error *err)
{
    const tarn_http_request request = {"GET", url, .user = self->user, .password = self->password};
    for (tarn_backoff backoff = {0};;) {
        tarn_status rc = tarn_http_send(self->http, &request, response, err);
        bool may_pass = rc == TARN_OK ? tarn_http_is_busy(response->status) : response->may_pass;
        self->has_answered |= rc == TARN_OK && !may_pass;
        if (!may_pass ||
            !tarn_backoff_pause(&backoff, self->has_answered ? TARN_PATIENCE_MS : TARN_PATIENCE_AT_FIRST_MS))
            return rc == TARN_OK ? rc : tarn_fail(err, TARN_IO, "the schema registry: %s", err->message);
    }
}

static tarn_status judge(const tarn_registry *self, int status, const json_t *answer, tarn_error *err)
{
    const char *kind = json_string_value(json_object_get(answer, "schemaType"));
    json_int_t code = json_integer_value(json_object_get(answer, "error_code"));
    if (status == 404 && code >= NO_SUCH_SUBJECT && code <= NO_SUCH_SCHEMA)
        return tarn_fail(err, TARN_INVALID, "the registry does not have it");
    if (status == 401 || status == 403)
        return tarn_fail(err, TARN_IO, "the schema registry %s answers %d; %s --schema-registry-login",
                         self->url, status, self->user ? "check" : "give");
    if (status != 200 || !json_is_string(json_object_get(answer, "schema")))
        return tarn_fail(err, TARN_IO, "%s answers %d, with no schema; is it a schema registry?", self->url,
                         status);
    if (kind && strcmp(kind, "AVRO") != 0)
        return tarn_fail(err, TARN_INVALID, "it is %.20s, and tarn reads only Avro", kind);
    return TARN_OK;
}

/* A schema and those that it refers to, as the branches of a union: each name is defined before its use. */
typedef struct gathering {
    tarn_registry *registry;
    tarn_buf text, url;
    tarn_map urls;
} gathering;

static void start_url(gathering *self)
{
    tarn_buf_clear(&self->url);
    tarn_buf_text(&self->url, self->registry->url);
    while (self->url.size > 0 && self->url.data[self->url.size - 1] == '/')
        self->url.size--;
}

/* Adds the schema at `url`, unless that is done. */
static tarn_status gather(gathering *self, tarn_error *err)
{
    if (tarn_map_get(&self->urls, tarn_buf_bytes(&self->url), &(size_t){0}))
        return TARN_OK;
    if (self->urls.count > MOST_REFERENCES)
        return tarn_fail(err, TARN_INVALID, "it refers to more than %d others", MOST_REFERENCES);
    const char *url = tarn_buf_string(&self->url);
    if (self->url.failed || !tarn_map_put(&self->urls, tarn_buf_bytes(&self->url), 0))
        return tarn_nomem(err);

    tarn_http_response response = {0};
    tarn_status rc = send_patiently(self->registry, url, &response, err);
    json_t *answer = json_loads(tarn_buf_string(&response.body), 0, NULL);
    const json_t *references = json_object_get(answer, "references");
    if (rc == TARN_OK)
        rc = judge(self->registry, response.status, answer, err);
    tarn_http_response_dispose(&response);
    for (size_t i = 0; rc == TARN_OK && i < json_array_size(references); i++) {
        const json_t *reference = json_array_get(references, i),
                     *subject = json_object_get(reference, "subject");
        start_url(self);
        tarn_buf_text(&self->url, "/subjects/");
        tarn_http_escape(&self->url, tarn_bytes_over(json_string_value(subject), json_string_length(subject)),
                         "");
        tarn_buf_printf(&self->url, "/versions/%lld?deleted=true",
                        json_integer_value(json_object_get(reference, "version")));
        rc = gather(self, err);
    }
    if (rc == TARN_OK)
        tarn_buf_printf(&self->text, "%c%s", self->text.size > 0 ? ',' : '[',
                        json_string_value(json_object_get(answer, "schema")));
    json_decref(answer);
    return rc;
}

static tarn_status describe_records(tarn_arena *arena, const tarn_avro_type *type, tarn_registered *out,
                                    tarn_error *err)
{
    out->is_union = type->kind == TARN_AVRO_UNION;
    out->count = out->is_union ? type->member_count : 1;
    out->records = tarn_arena_alloc(arena, out->count, sizeof *out->records);
    tarn_status rc = tarn_allocated(out->records, err);
    tarn_buf text = {0};
    for (size_t i = 0; rc == TARN_OK && i < out->count; i++, text.size = 0) {
        tarn_registered_record *record = &out->records[i];
        record->type = out->is_union ? type->members[i].type : type;
        if ((rc = tarn_connect_schema_of(record->type, &text, err)) != TARN_OK)
            break;
        record->connect_schema = tarn_bytes_over(tarn_arena_copy(arena, tarn_buf_bytes(&text)), text.size);
        rc = tarn_allocated(record->connect_schema.data, err);
    }
    tarn_buf_dispose(&text);
    return rc;
}

static tarn_status fetch(tarn_registry *self, uint32_t id, tarn_registered *out, tarn_error *err)
{
    gathering all = {.registry = self};
    const tarn_avro_type *type = NULL;
    start_url(&all);
    tarn_buf_printf(&all.url, "/schemas/ids/%" PRIu32, id);
    tarn_status rc = gather(&all, err);
    tarn_buf_byte(&all.text, ']');
    if (rc == TARN_OK && (rc = tarn_buf_status(&all.text, err)) == TARN_OK)
        rc = tarn_avro_schema_parse(tarn_buf_bytes(&all.text), &self->arena, &type, err);
    if (rc == TARN_OK)
        rc = type->member_count > 0
                 ? describe_records(&self->arena, type->members[type->member_count - 1].type, out, err)
                 : tarn_fail(err, TARN_INVALID, "it is empty");
    tarn_buf_dispose(&all.text);
    tarn_buf_dispose(&all.url);
    tarn_map_dispose(&all.urls);
    if (rc == TARN_INVALID || rc == TARN_CORRUPT)
        return tarn_fail(err, TARN_INVALID, "schema %" PRIu32 ": %s", id, err->message);
    return rc;
}

static tarn_status find_locked(tarn_registry *self, uint32_t id, const tarn_registered **out, tarn_error *err)
{
    size_t index = self->by_id.count;
    tarn_bytes key = tarn_bytes_over(&id, sizeof id);
    if (tarn_map_get(&self->by_id, key, &index)) {
        *out = self->schemas[index];
        return TARN_OK;
    }
    if (id == self->refused_id && tarn_monotonic_ms() < self->refused_until_ms)
        return tarn_fail(err, TARN_INVALID, "%s", self->refusal.message);
    tarn_registered found = {0};
    tarn_status rc = fetch(self, id, &found, err);
    if (rc == TARN_INVALID) {
        self->refused_id = id;
        self->refused_until_ms = tarn_monotonic_ms() + REFUSAL_LIFE_MS;
        self->refusal = *err;
    }
    if (rc != TARN_OK)
        return rc;
    tarn_registered *kept = tarn_arena_alloc(&self->arena, 1, sizeof *kept);
    if (!kept || !TARN_RESERVE(self->schemas, self->capacity, self->by_id.count + 1) ||
        !tarn_map_put(&self->by_id, key, self->by_id.count))
        return tarn_nomem(err);
    *kept = found;
    *out = self->schemas[self->by_id.count - 1] = kept;
    return TARN_OK;
}

tarn_status tarn_registry_find(tarn_registry *registry, uint32_t id, const tarn_registered **out,
                               tarn_error *err)
{
    pthread_mutex_lock(&registry->lock);
    tarn_status rc = find_locked(registry, id, out, err);
    pthread_mutex_unlock(&registry->lock);
    return rc;
}
