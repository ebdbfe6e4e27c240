/* Partition transforms. Hudi partitions only by columns, so each transform's value is stored as a text column
 * of its own, after the table's. tarn's schema of the table leaves those out; the ledger lists them. */
#pragma once

#include <jansson.h>

#include "base/strings.h"
#include "model/partition.h"

/* Adds a column to `derived`, a struct, for each transform of `spec`, and lists it in the ledger. `names`
 * gets the stored name of every partition column. */
TARN_NODISCARD bool tarn_hudi_derive_columns(const tarn_partition_spec *spec, const tarn_field *stored,
                                             json_t *ledger, tarn_field *derived, tarn_buf *names);
/* Moves the columns that the ledger lists from `stored` to `derived`. */
TARN_NODISCARD bool tarn_hudi_recall_derived(const json_t *ledger, tarn_field *stored, tarn_field *derived);
/* The partition field that the column of that name was made for, with a borrowed name. False if none. */
bool tarn_hudi_derived_field(const json_t *ledger, const char *column, tarn_partition_field *out);
/* Adds the text of each of the tuple's transformed values, such as "2024-05"; "" for null. */
TARN_NODISCARD bool tarn_hudi_derive_values(const tarn_partition_spec *spec, const tarn_value *tuple,
                                            tarn_strings *out);
