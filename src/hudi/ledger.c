#include "hudi/ledger.h"

#include "base/runtime.h"

#define PATH "%s/.hoodie/tarn/ledger.json"

enum {
    VERSION = 1
};

json_t *tarn_hudi_ledger_new(void)
{
    return json_pack("{si s{}}", "version", VERSION, "properties");
}

tarn_status tarn_hudi_ledger_load(tarn_storage *storage, const char *location, json_t **out, tarn_error *err)
{
    tarn_buf file = {0};
    char *uri = tarn_sprintf(PATH, location);
    tarn_status rc = uri ? tarn_storage_get(storage, uri, &file, err) : tarn_nomem(err);
    if (rc == TARN_NOT_FOUND)
        rc = tarn_allocated((*out = tarn_hudi_ledger_new()) != NULL, err);
    else if (rc == TARN_OK && tarn_json_load(tarn_buf_bytes(&file), out, err) != TARN_OK)
        rc = tarn_wrap(err, "read %s", uri);
    if (rc == TARN_OK && (tarn_json_integer(*out, "version", 0) != VERSION ||
                          !json_is_object(json_object_get(*out, "properties"))))
        rc = tarn_fail(err, TARN_UNSUPPORTED, "read %s: it is not of version %d", uri, VERSION);
    tarn_free(uri);
    tarn_buf_dispose(&file);
    return rc;
}

tarn_status tarn_hudi_ledger_store(tarn_storage *storage, const char *location, const json_t *ledger,
                                   tarn_error *err)
{
    tarn_buf file = {0};
    char *uri = tarn_sprintf(PATH, location);
    tarn_json_dump(ledger, &file);
    tarn_status rc = uri && !file.failed ? tarn_storage_replace(storage, uri, tarn_buf_bytes(&file), err)
                                         : tarn_nomem(err);
    tarn_free(uri);
    tarn_buf_dispose(&file);
    return rc == TARN_COMMIT_UNKNOWN ? err->status = TARN_IO : rc;
}

tarn_status tarn_hudi_find_state(const tarn_hudi_timeline *timeline, const json_t *ledger, char **out,
                                 tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = timeline->count; rc == TARN_OK && !*out && i-- > 0;) {
        json_t *metadata = NULL;
        if (tarn_hudi_is_commit(&timeline->instants[i]))
            rc = tarn_hudi_timeline_read(timeline, &timeline->instants[i], TARN_HUDI_COMPLETED, &metadata,
                                         err);
        const char *name =
            tarn_json_member_text(json_object_get(metadata, "extraMetadata"), TARN_HUDI_STATE_KEY);
        if (name)
            rc = tarn_allocated((*out = tarn_strdup(name)) != NULL, err);
        json_decref(metadata);
    }
    const char *name = tarn_json_member_text(ledger, "state"),
               *time = tarn_json_member_text(ledger, "state-time");
    if (rc != TARN_OK || *out || !name || !time)
        return rc;
    if (strcmp(time, timeline->start.text) < 0)
        return tarn_allocated((*out = tarn_strdup(name)) != NULL, err);
    return tarn_fail(err, TARN_INVALID,
                     "tarn's commit %.24s was rolled back, and no earlier one is left to tell which messages "
                     "the table holds; "
                     "if it holds none, take \"state\" out of .hoodie/tarn/ledger.json",
                     time);
}
