/* Sort orders (spec, "Sorting" and Appendix C). False means that memory ran out. */
#pragma once

#include "iceberg/metadata.h"

/* Replaces `out`, whose fields the caller frees, with the default order, up to a field that tarn cannot sort
 * by. */
TARN_NODISCARD bool tarn_iceberg_order_load(const tarn_iceberg_metadata *metadata, tarn_sort_order *out);
/* Appends the updates that make `order` the default. */
TARN_NODISCARD bool tarn_iceberg_order_set(const tarn_iceberg_metadata *metadata, tarn_sort_order order,
                                           json_t *updates);
/* The fields of the default order, or NULL. */
const json_t *tarn_iceberg_order_fields(const tarn_iceberg_metadata *metadata);
