/* A table's metadata as a file: JSON, perhaps gzipped (Iceberg spec, Appendix F). */
#pragma once

#include "catalog/catalog.h"
#include "storage/storage.h"

#define TARN_METADATA_CODEC_PROPERTY "write.metadata.compression-codec"

/* Tells gzip by the contents, not the name. */
TARN_NODISCARD tarn_status tarn_metadata_file_read(tarn_storage *storage, const char *uri,
                                                   tarn_catalog_entry *out, tarn_error *err);
/* Whether the table's properties ask for gzip. */
bool tarn_metadata_file_is_gzipped(const json_t *metadata);
/* Fails as tarn_storage_create does. */
TARN_NODISCARD tarn_status tarn_metadata_file_create(tarn_storage *storage, const tarn_catalog_entry *entry,
                                                     bool gzip, tarn_error *err);
