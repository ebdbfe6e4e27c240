/* Rows to make seeds from, and checks of the rows that a parser gives. */
#pragma once

#include "event/wire.h"
#include "fuzz/fuzz.h"
#include "model/column.h"

/* Columns of most types, of which the first is `id`. It lasts for ever. */
const tarn_schema *fuzz_schema(void);
/* Makes a batch of that schema, with the ids from `first`. */
void fuzz_rows(int first, int count, tarn_column *out);
/* Checks that the lengths and offsets agree, and prints each value. */
void fuzz_check_column(const tarn_column *column);
/* Takes a JSON row as ingestion does: grows `schema`, and reads the row by it. `wire` may be NULL. It passes
 * over a very long row. */
void fuzz_ingest_row(tarn_schema *schema, const tarn_wire *wire, tarn_bytes row);
