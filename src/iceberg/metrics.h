/* Column metrics for manifests (spec, "Data File Fields"). */
#pragma once

#include "catalog/json.h"
#include "parquet/writer.h"

/* Appends a manifest entry's details (see tarn_content_file) for a data file. `properties` say which of
 * `root`'s columns get which metrics. A count below 0 is unknown. */
void tarn_metrics_encode_data(const tarn_parquet_summary *summary, const tarn_field *root,
                              const json_t *properties, tarn_buf *out);
/* Adds to those details that the rows are in the sort order with that id. */
void tarn_metrics_set_order(tarn_buf *details, int32_t order_id);
/* The details of a position delete file, whose bounds stay whole so that readers can tell its data files. */
void tarn_metrics_encode_deletes(const tarn_parquet_summary *summary, tarn_buf *out);
/* The same for the deletion vector of that data file. */
void tarn_metrics_encode_vector(const char *data_path, tarn_buf *out);
