/* How a schema follows its stream. Each function changes a draft: it knows nothing of stored rows, so the
 * caller decides whether the table can take a change of type. After a failure, drop the draft. */
#pragma once

#include "event/wire.h"
#include "model/schema.h"

typedef struct tarn_draft {
    tarn_schema schema;
    const tarn_field *declared; /* Its children are the user's columns, which outrank the stream's types. */
    bool as_text; /* Inference makes a string column of every member, null or not, in the order of their
                     names. */
} tarn_draft;

/* Adds the fields that the JSON object `row` has a value for, gives placeholders their type, and makes an
 * inferred long that meets a fraction a double. Values that still do not fit are left for the row reader. */
TARN_NODISCARD tarn_status tarn_infer_fields(tarn_draft *draft, tarn_bytes row, tarn_error *err);
/* Adds the source's new columns, and widens those that it has widened. */
TARN_NODISCARD tarn_status tarn_follow_wire(tarn_draft *draft, const tarn_wire *row, tarn_error *err);
/* The same, but only for columns that the draft lacks. */
TARN_NODISCARD tarn_status tarn_add_from_wire(tarn_draft *draft, const tarn_wire *row, tarn_error *err);
/* Adds the declared columns that are missing, and gives the others their declared types. */
TARN_NODISCARD tarn_status tarn_declare_fields(tarn_draft *draft, tarn_error *err);
