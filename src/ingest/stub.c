#include "ingest/stub.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/runtime.h"
#include "table/document.h"

tarn_status tarn_stub_load(tarn_stub *stub, const tarn_warehouse *warehouse, const char *table,
                           tarn_error *err)
{
    json_t *stored = NULL;
    uint64_t hash = tarn_hash(tarn_bytes_of(table));
    if (warehouse->catalog)
        hash ^= tarn_hash(tarn_bytes_of(warehouse->catalog));
    *stub = (tarn_stub){.uri = tarn_sprintf("%s/_tarn/tables/%s-%016" PRIx64 ".json", warehouse->uri,
                                            warehouse->format->name, hash)};
    tarn_status rc =
        stub->uri ? tarn_document_read(warehouse->storage, stub->uri, &stored, err) : tarn_nomem(err);
    if (rc == TARN_OK &&
        tarn_positions_from_json(json_object_get(stored, "positions"), &stub->positions, err) != TARN_OK)
        rc = tarn_wrap(err, "read %s", stub->uri);
    stub->has_existed = json_is_true(json_object_get(stored, "has-existed"));
    stub->removed_ms = json_integer_value(json_object_get(stored, "removed-ms"));
    json_decref(stored);
    return rc == TARN_NOT_FOUND ? TARN_OK : rc;
}

tarn_status tarn_stub_store(const tarn_stub *stub, const tarn_warehouse *warehouse, const char *table,
                            tarn_error *err)
{
    json_t *object =
        json_pack("{s:s, s:b, s:I, s:o}", "table", table, "has-existed", stub->has_existed, "removed-ms",
                  (json_int_t)stub->removed_ms, "positions", tarn_positions_to_json(&stub->positions));
    return tarn_document_write(warehouse->storage, stub->uri, object, err);
}

void tarn_stub_dispose(tarn_stub *stub)
{
    tarn_free(stub->uri);
    tarn_positions_dispose(&stub->positions);
    *stub = (tarn_stub){0};
}
