/* Decodes JSON objects straight into the columns of a batch. One thread at a time. */
#pragma once

#include "event/convert.h"
#include "model/column.h"

/* What a member that has no column does to its row. */
typedef enum tarn_unknown_policy {
    TARN_UNKNOWN_VALUE_FAILS, /* Unless it is blank. */
    TARN_UNKNOWN_NAME_FAILS,
    TARN_UNKNOWN_IS_SKIPPED,
} tarn_unknown_policy;

typedef struct tarn_row_reader {
    struct tarn_row_slot *root;
    tarn_converter *converter;
    tarn_unknown_policy unknown;
    bool outgrown; /* The last row failed in a way that tarn_infer_fields may mend. */
    /* If not NULL, it gets the index, as a uint32_t, of each column that a row lacks. Such a column is then
     * null even if it is required. */
    tarn_buf *absent;
} tarn_row_reader;

/* Rows will have the fields of `root`, spelled as `wire` says; it may be NULL. All three are borrowed. */
TARN_NODISCARD bool tarn_row_reader_init(tarn_row_reader *reader, const tarn_field *root,
                                         const tarn_wire *wire, tarn_converter *converter,
                                         tarn_unknown_policy unknown);
void tarn_row_reader_dispose(tarn_row_reader *reader);

/* Appends a row to `batch`, which has the reader's shape. A field that the object lacks is null.
 * TARN_INVALID says why the row does not fit, and leaves the batch as it was. */
TARN_NODISCARD tarn_status tarn_row_read(tarn_row_reader *reader, tarn_bytes json, tarn_column *batch,
                                         tarn_error *err);

/* Whether a value says nothing of its type: null, or an object of only such values. */
bool tarn_json_is_blank(const tarn_json_token *token);
/* The error for a reader of `text` that has a fault. */
tarn_status tarn_json_failure(const tarn_json *in, tarn_bytes text, tarn_error *err);
