#include "table/document.h"

#include <inttypes.h>

#include "catalog/json.h"

enum {
    VERSION = 1
};

tarn_status tarn_document_read(tarn_storage *storage, const char *uri, json_t **out, tarn_error *err)
{
    tarn_buf file = {0};
    *out = NULL;
    tarn_status rc = tarn_storage_get(storage, uri, &file, err);
    if (rc == TARN_OK && tarn_json_load(tarn_buf_bytes(&file), out, err) != TARN_OK)
        rc = tarn_wrap(err, "read %s", uri);
    tarn_buf_dispose(&file);

    int64_t version = json_integer_value(json_object_get(*out, "version"));
    if (rc != TARN_OK || version == VERSION)
        return rc;
    json_decref(*out);
    *out = NULL;
    return tarn_fail(err, TARN_UNSUPPORTED,
                     "read %s: it is of version %" PRId64 ", and this tarn reads only %d", uri, version,
                     VERSION);
}

tarn_status tarn_document_write(tarn_storage *storage, const char *uri, json_t *object, tarn_error *err)
{
    tarn_buf file = {0};
    tarn_json_dump(tarn_json_set_integer(object, "version", VERSION) ? object : NULL, &file);
    tarn_status rc = tarn_buf_status(&file, err);
    if (rc == TARN_OK)
        rc = tarn_storage_replace(storage, uri, tarn_buf_bytes(&file), err);
    tarn_buf_dispose(&file);
    json_decref(object);
    return rc;
}
