/* A table's metadata as a file: JSON, perhaps gzipped (Iceberg spec, Appendix F). */
#pragma once

#include "catalog/catalog.h"
#include "catalog/recent.h"
#include "storage/storage.h"

#define TARN_METADATA_CODEC_PROPERTY "write.metadata.compression-codec"

/* Tells gzip by the contents, not the name. `recent` may be NULL. */
TARN_NODISCARD tarn_status tarn_metadata_file_read(tarn_storage *storage, tarn_recent *recent,
                                                   const char *uri, tarn_catalog_entry *out, tarn_error *err);
/* Whether the table's properties ask for gzip. */
bool tarn_metadata_file_is_gzipped(const json_t *metadata);
/* Fails as tarn_storage_create does. `previous` is the version before, or NULL, and tells whether to gzip. */
TARN_NODISCARD tarn_status tarn_metadata_file_create(tarn_storage *storage, tarn_recent *recent,
                                                     const tarn_catalog_entry *entry, const json_t *previous,
                                                     tarn_error *err);
