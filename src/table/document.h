/* tarn's own small files in the warehouse: one JSON object each, with a `version`. */
#pragma once

#include <jansson.h>

#include "storage/storage.h"

/* TARN_NOT_FOUND if there is no such file, and TARN_UNSUPPORTED if a later release wrote it. */
TARN_NODISCARD tarn_status tarn_document_read(tarn_storage *storage, const char *uri, json_t **out,
                                              tarn_error *err);
/* Takes over `object`, which may be NULL after a failed allocation. The file is replaced in one step. */
TARN_NODISCARD tarn_status tarn_document_write(tarn_storage *storage, const char *uri, json_t *object,
                                               tarn_error *err);
