/* The copy is an object of a "ledger", the "time" of its commit, and the "next" time if a commit has been
 * begun. */
#include "hudi/ledger.h"

#include "base/runtime.h"
#include "hudi/instants.h"

#define COPY ".hoodie/tarn/ledger.json"

enum {
    VERSION = 1
};

json_t *tarn_hudi_ledger_new(void)
{
    return json_pack("{si s{}}", "version", VERSION, "properties");
}

static tarn_status load_copy(tarn_storage *storage, const char *location, json_t **out, tarn_error *err)
{
    tarn_buf file = {0};
    char *uri = tarn_sprintf("%s/" COPY, location);
    tarn_status rc = uri ? tarn_storage_get(storage, uri, &file, err) : tarn_nomem(err);
    if (rc == TARN_NOT_FOUND)
        rc = tarn_allocated((*out = json_object()) != NULL, err);
    else if (rc == TARN_OK && tarn_json_load(tarn_buf_bytes(&file), out, err) != TARN_OK)
        rc = tarn_wrap(err, "read %s", uri);
    tarn_free(uri);
    tarn_buf_dispose(&file);
    return rc;
}

/* Takes over `copy`, which may be NULL after a failed allocation. */
static tarn_status store_copy(tarn_storage *storage, const char *location, json_t *copy, tarn_error *err)
{
    tarn_buf file = {0};
    char *uri = tarn_sprintf("%s/" COPY, location);
    tarn_json_dump(copy, &file);
    tarn_status rc = uri && !file.failed ? tarn_storage_replace(storage, uri, tarn_buf_bytes(&file), err)
                                         : tarn_nomem(err);
    tarn_free(uri);
    tarn_buf_dispose(&file);
    json_decref(copy);
    return tarn_hudi_not_a_commit(rc, err);
}

tarn_status tarn_hudi_ledger_announce(tarn_storage *storage, const char *location, const tarn_hudi_time *time,
                                      tarn_error *err)
{
    json_t *copy = NULL;
    tarn_status rc = load_copy(storage, location, &copy, err);
    if (rc == TARN_OK)
        rc = json_object_set_new(copy, "next", json_string(time->text)) == 0
                 ? store_copy(storage, location, json_incref(copy), err)
                 : tarn_nomem(err);
    json_decref(copy);
    return rc;
}

tarn_status tarn_hudi_ledger_copy(tarn_storage *storage, const char *location, const tarn_hudi_time *time,
                                  json_t *ledger, tarn_error *err)
{
    return store_copy(storage, location, json_pack("{ss sO}", "time", time->text, "ledger", ledger), err);
}

/* For a timeline with no commit of tarn's: so one at or after its start did not land, or was rolled back. */
static tarn_status recall(const tarn_hudi_timeline *timeline, const char *location, json_t **out,
                          tarn_error *err)
{
    json_t *copy = NULL;
    tarn_status rc = load_copy(timeline->storage, location, &copy, err);
    const char *time = tarn_json_member_text(copy, "time"), *next = tarn_json_member_text(copy, "next");
    if (next && strcmp(next, timeline->start.text) < 0)
        rc = tarn_fail(err, TARN_INVALID,
                       "tarn stopped during its commit %.24s, and the timeline no longer tells whether that "
                       "landed; to go on from "
                       "the commit before, which may repeat messages, take \"next\" out of " COPY,
                       next);
    else if (time && strcmp(time, timeline->start.text) >= 0)
        rc = tarn_fail(err, TARN_INVALID,
                       "tarn's commit %.24s was rolled back, and no earlier one is left to tell which "
                       "messages the table holds; "
                       "if it holds none, remove " COPY,
                       time);
    else if (rc == TARN_OK)
        *out = time ? json_incref(json_object_get(copy, "ledger")) : tarn_hudi_ledger_new();
    json_decref(copy);
    return rc == TARN_OK && !time ? tarn_allocated(*out != NULL, err) : rc;
}

tarn_status tarn_hudi_ledger_find(const tarn_hudi_timeline *timeline, const char *location, json_t **out,
                                  tarn_error *err)
{
    tarn_status rc = TARN_OK;
    *out = NULL;
    for (size_t i = timeline->count; rc == TARN_OK && !*out && i-- > 0;) {
        json_t *metadata = NULL;
        if (tarn_hudi_is_commit(&timeline->instants[i]))
            rc = tarn_hudi_timeline_read(timeline, &timeline->instants[i], TARN_HUDI_COMPLETED, &metadata,
                                         err);
        const char *text =
            tarn_json_member_text(json_object_get(metadata, "extraMetadata"), TARN_HUDI_LEDGER_KEY);
        if (text)
            rc = tarn_json_load(tarn_bytes_of(text), out, err);
        json_decref(metadata);
    }
    if (rc == TARN_OK && !*out)
        rc = recall(timeline, location, out, err);
    if (rc == TARN_OK && (tarn_json_integer(*out, "version", 0) != VERSION ||
                          !json_is_object(json_object_get(*out, "properties"))))
        return tarn_fail(err, TARN_UNSUPPORTED, "its " TARN_HUDI_LEDGER_KEY " is not of version %d", VERSION);
    return rc;
}
