/* What the commands that take an ingest's options do before their own work. */
#pragma once

#include "api/request.h"
#include "ingest/pipeline.h"

/* Names the group, sets the process's limits, and finds the warehouse, which borrows from the request. Only
 * if it `creates` may it change anything. */
TARN_NODISCARD tarn_status tarn_request_warehouse(tarn_request *request, const tarn_options *options,
                                                  bool creates, tarn_warehouse *out, tarn_error *err);
