/* Where a table's files are, and where new ones go. Results are the caller's to free; NULL if memory ran out.
 */
#pragma once

#include "iceberg/metadata.h"
#include "storage/preload.h"

/* A URI without its scheme and authority, which engines spell in different ways for one file. */
tarn_bytes tarn_iceberg_path_key(tarn_bytes uri);
/* Where to open a file that the metadata names. Those of a moved or copied table are under its new folder. */
char *tarn_iceberg_locate(const tarn_iceberg_metadata *metadata, const char *uri);
/* Says that such a file is the next to be read. */
void tarn_iceberg_expect(tarn_preload *preload, const tarn_iceberg_metadata *metadata, const char *uri,
                         int64_t size_bytes);
/* Appends the whole of such a file to `out`. */
TARN_NODISCARD tarn_status tarn_iceberg_fetch(tarn_storage *storage, const tarn_iceberg_metadata *metadata,
                                              const char *uri, tarn_buf *out, tarn_error *err);
/* Writes a durable file under a name that nobody else uses. A failure leaves none. */
TARN_NODISCARD tarn_status tarn_iceberg_store(tarn_storage *storage, const char *uri, tarn_bytes contents,
                                              tarn_error *err);
/* Appends a partition value as people read it: "2008-01" for a month. */
void tarn_iceberg_partition_text(tarn_transform_kind transform, const tarn_value *value, tarn_buf *out);
/* Appends "/name=value" for each field. The folders are only for people: nothing reads values from them. */
void tarn_iceberg_partition_path(const tarn_partition_spec *spec, const tarn_value *tuple, tarn_buf *out);
