/* Whether a table can take the changes of type in a draft of its schema. */
#pragma once

#include "ingest/sink.h"

/* Undoes each change in `draft` that needs a rewrite which cannot be made, and warns of it once. A declared
 * type that cannot be given is TARN_MISUSE. `*refusal` becomes the reason for one of them, if there is any;
 * it belongs to the sink. */
TARN_NODISCARD tarn_status tarn_vet_types(tarn_sink *sink, tarn_schema *draft, tarn_bytes key_names,
                                          const char **refusal, tarn_error *err);
/* The same for the columns in which the draft has kept a type that may not hold what the source now sends. */
TARN_NODISCARD tarn_status tarn_vet_kept_types(tarn_sink *sink, const tarn_schema *draft,
                                               const tarn_wire *row, const char **refusal, tarn_error *err);
