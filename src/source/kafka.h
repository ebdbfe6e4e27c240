/* Kafka topics as a source, with a stream for each partition. */
#pragma once

#include "source/open.h"

TARN_NODISCARD tarn_status tarn_kafka_source_new(const char *url, const tarn_source_options *options,
                                                 tarn_source **out, tarn_error *err);
