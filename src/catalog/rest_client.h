/* Requests to an Iceberg REST catalog (open-api/rest-catalog-open-api.yaml): its configuration, signing in,
 * and its errors. Any number of threads may use one client. */
#pragma once

#include "catalog/settings.h"

typedef struct tarn_rest tarn_rest;

TARN_NODISCARD tarn_status tarn_rest_new(const tarn_catalog_settings *settings, tarn_rest **out,
                                         tarn_error *err);
void tarn_rest_free(tarn_rest *rest);

typedef struct tarn_rest_call {
    const char *method;
    const char *path; /* What follows /v1/PREFIX/, encoded. NULL stands for a failed allocation. */
    const json_t *body;
    bool is_harmless; /* Though it is no GET, it may be repeated. */
} tarn_rest_call;

/* Unless `out` is NULL, the answer must be a JSON object. 404 is TARN_NOT_FOUND, and 409 TARN_CONFLICT.
 * TARN_COMMIT_UNKNOWN if a call that changes something may have done so, or may yet. */
TARN_NODISCARD tarn_status tarn_rest_send(tarn_rest *rest, tarn_rest_call call, json_t **out,
                                          tarn_error *err);
/* The user's properties between the server's defaults and its overrides. Only after a call has succeeded. */
const json_t *tarn_rest_properties(const tarn_rest *rest);
/* "namespaces/DATABASE", `middle`, and `table` unless that is NULL. The caller frees it. */
char *tarn_rest_path(const char *database, const char *middle, const char *table);
