#include "ingest/receipt.h"

#include <inttypes.h>

#include "base/runtime.h"
#include "catalog/json.h"
#include "table/document.h"
#include "table/state_folder.h"

static char *uri_of(const tarn_table *table, tarn_uint128 name)
{
    return tarn_sprintf("%s/" TARN_RECEIPT_PREFIX "%016" PRIx64 ".json", table->state_folder, (uint64_t)name);
}

static tarn_status read_receipt(const tarn_table *table, const tarn_positions *positions, json_t **out,
                                tarn_error *err)
{
    const tarn_position *position = tarn_positions_find(positions, TARN_RECEIPT_SOURCE, 0);
    if (!position || !position->hash)
        return TARN_OK;
    char *uri = uri_of(table, position->hash);
    tarn_status rc = uri ? tarn_document_read(table->storage, uri, out, err) : tarn_nomem(err);
    if (rc == TARN_NOT_FOUND)
        rc = tarn_fail(err, TARN_CORRUPT,
                       "%s is missing, and only it tells which dead letters the table holds", uri);
    tarn_free(uri);
    return rc;
}

tarn_status tarn_receipt_load(const tarn_table *table, const tarn_positions *positions, tarn_letter_list *out,
                              tarn_error *err)
{
    json_t *stored = NULL;
    tarn_status rc = read_receipt(table, positions, &stored, err);
    const json_t *letters = json_object_get(stored, "letters");
    for (size_t i = 0; rc == TARN_OK && i < json_array_size(letters); i++) {
        json_int_t stream, offset, rest;
        rc = json_unpack(json_array_get(letters, i), "[III]", &stream, &offset, &rest) == 0
                 ? tarn_allocated(tarn_letter_list_add(
                                      out, (tarn_letter_id){(uint64_t)stream, offset, (uint64_t)rest}, 0),
                                  err)
                 : tarn_fail(err, TARN_CORRUPT, "the list of replayed letters in %s is malformed",
                             table->state_folder);
    }
    tarn_letter_list_sort(out);
    json_decref(stored);
    return rc;
}

tarn_status tarn_receipt_load_mended(const tarn_table *table, const tarn_positions *positions, json_t **out,
                                     tarn_error *err)
{
    json_t *stored = NULL;
    tarn_status rc = read_receipt(table, positions, &stored, err);
    *out = json_incref(json_object_get(stored, "mended"));
    json_decref(stored);
    return rc;
}

tarn_status tarn_receipt_store(const tarn_table *table, const tarn_letter_list *letters, json_t *mended,
                               tarn_uint128 *out, tarn_error *err)
{
    uint64_t name = 0;
    while (name == 0 && letters->count + json_object_size(mended) > 0)
        tarn_random(&name, sizeof name);
    if ((*out = name) == 0)
        return TARN_OK;
    json_t *list = json_array();
    char *uri = uri_of(table, name);
    bool ok = list && uri;
    for (const tarn_letter_entry *at = letters->items; ok && at < letters->items + letters->count; at++)
        ok = tarn_json_push(list, json_pack("[III]", (json_int_t)at->id.stream_hash,
                                            (json_int_t)at->id.offset, (json_int_t)at->id.rest_hash));
    tarn_status rc = ok ? tarn_document_write(table->storage, uri,
                                              json_pack("{sO sO*}", "letters", list, "mended", mended), err)
                        : tarn_nomem(err);
    json_decref(list);
    tarn_free(uri);
    return rc;
}
