/* Takes deliveries into their tables' sinks, and into the rejects. Chunks of a delivery are decoded in
 * parallel and applied in order, so the result is that of one thread reading one message at a time. */
#pragma once

#include "ingest/rejects.h"
#include "ingest/router.h"

typedef struct tarn_intake tarn_intake;

/* All are borrowed. NULL if memory ran out. */
TARN_NODISCARD tarn_intake *tarn_intake_new(tarn_router *router, tarn_rejects *rejects,
                                            tarn_progress *totals);
void tarn_intake_free(tarn_intake *intake);

/* How much to ask a source for at once. */
size_t tarn_intake_delivery_bytes(void);
/* After a failure, some of the messages may have been taken: nothing may be committed. */
TARN_NODISCARD tarn_status tarn_intake_take(tarn_intake *intake, const tarn_delivery *delivery,
                                            tarn_error *err);
/* Where the first reject was, and its reason; or "". */
const char *tarn_intake_first_reject(const tarn_intake *intake);
/* Warns of the first few rejects, of each once. */
void tarn_intake_warn(tarn_intake *intake);
