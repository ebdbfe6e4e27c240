/* Runs a bound query in SQLite. */
#pragma once

#include "sql/query.h"

typedef struct tarn_destination {
    const tarn_field *shape; /* A struct with a field for each column, but for a locator. */
    size_t batch_rows;
    /* Not called for an empty batch. Setting `*stop` ends the run with TARN_OK. */
    tarn_status (*take)(void *context, const tarn_column *batch, bool *stop, tarn_error *err);
    void *context;
    tarn_buf *locators; /* If not NULL, the relation's last column is a locator, which is appended here. */
} tarn_destination;

/* A failure fails the parser. */
TARN_NODISCARD tarn_status tarn_query_run(tarn_query *q, const tarn_relation *relation,
                                          const tarn_destination *destination);
