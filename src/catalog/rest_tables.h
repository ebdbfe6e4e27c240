/* A table as a REST catalog hands it out: its metadata, and the settings and credentials for its files, which
 * go to the storage. The client must outlive the storage's use of them. */
#pragma once

#include "catalog/rest_client.h"

/* Of the answer to a load or a commit. */
TARN_NODISCARD tarn_status tarn_rest_entry(const json_t *answer, tarn_catalog_entry *out, tarn_error *err);
/* Sets `*out` to the answer. With a `draft`, a CreateTableRequest, it stages the table instead of loading it.
 */
TARN_NODISCARD tarn_status tarn_rest_fetch(tarn_rest *rest, tarn_storage *storage,
                                           const tarn_table_name *name, json_t *draft, json_t **out,
                                           tarn_error *err);
