/* As much of Iceberg's REST protocol as an ingest uses. Every namespace exists. Requirements are checked, and
 * updates applied, by the code that tarn's other catalogs use. */
#include <stdio.h>

#include "base/runtime.h"
#include "catalog/json.h"
#include "catalog/requirements.h"
#include "catalog/updates.h"
#include "servers.h"
#include "world.h"

static json_t *tables; /* From "db/table" to the answer to a request to load it. */

void sim_catalog_begin(void)
{
    tables = json_object();
}

void sim_catalog_end(void)
{
    json_decref(tables);
}

static int stage(const char *database, const json_t *draft, json_t **answer)
{
    char uuid[TARN_UUID_TEXT_SIZE], key[160], usual[256];
    const char *location = tarn_json_member_text(draft, "location");
    snprintf(key, sizeof key, "%s/%s", database, tarn_json_member_text(draft, "name"));
    snprintf(usual, sizeof usual, SIM_BUCKET_WAREHOUSE "/%s", key);
    if (json_object_get(tables, key))
        return 409;
    tarn_random_uuid(uuid);
    *answer =
        json_pack("{s{ss ss}}", "metadata", "location", location ? location : usual, "table-uuid", uuid);
    return 200;
}

static int commit(const char *key, const json_t *body, json_t **answer)
{
    const json_t *stored = json_object_get(tables, key);
    const tarn_catalog_entry current = {(char *)tarn_json_member_text(stored, "metadata-location"),
                                        json_object_get(stored, "metadata")};
    const tarn_change change = {.requirements = json_object_get(body, "requirements")};
    json_t *next = NULL;
    char uuid[TARN_UUID_TEXT_SIZE];
    tarn_error err;
    tarn_status rc = tarn_requirements_check(&change, current.metadata, &err);
    if (rc == TARN_OK)
        rc = tarn_updates_apply(stored ? &current : NULL, json_object_get(body, "updates"), &next, &err);
    if (rc != TARN_OK) {
        *answer = json_pack("{s{ss}}", "error", "message", err.message);
        return rc == TARN_CONFLICT ? 409 : 400;
    }
    tarn_random_uuid(uuid);
    *answer =
        json_pack("{so so}", "metadata-location",
                  json_sprintf("%s/metadata/%s.metadata.json", tarn_json_member_text(next, "location"), uuid),
                  "metadata", next);
    json_object_set(tables, key, *answer);
    return 200;
}

static int route(const tarn_http_request *request, const json_t *body, json_t **answer)
{
    char database[64] = "", table[64] = "", key[160];
    sscanf(request->url, SIM_CATALOG_SERVER "/v1/namespaces/%63[^/]/tables/%63[^?]", database, table);
    snprintf(key, sizeof key, "%s/%s", database, table);
    if (body)
        return table[0] ? commit(key, body, answer) : stage(database, body, answer);
    *answer = table[0] ? json_incref(json_object_get(tables, key)) : json_object();
    return *answer ? 200 : 404;
}

void sim_catalog_serve(const tarn_http_request *request, tarn_http_response *out)
{
    json_t *body = NULL, *answer = NULL;
    bool is_understood =
        request->body.size == 0 || tarn_json_load(request->body, &body, &(tarn_error){0}) == TARN_OK;
    out->status = is_understood ? route(request, body, &answer) : 400;
    if (answer)
        tarn_json_dump(answer, &out->body);
    json_decref(answer);
    json_decref(body);
}
