/* Runs a feed into its sinks, on time. */
#pragma once

#include "generate/settings.h"
#include "tarn/tarn.h"

/* Ends with the feed, at the count, when the observer says stop, or when `write` wants no more. On success
 * every sink but a closed one has all the messages that `totals` counts. */
TARN_NODISCARD tarn_status tarn_generator_run(const tarn_generate_settings *settings,
                                              const tarn_observer *observer, tarn_output_fn write,
                                              void *context, tarn_progress *totals, tarn_error *err);
