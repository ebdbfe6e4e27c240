/* Opens what `--from` names. */
#pragma once

#include "base/strings.h"
#include "model/stamp.h"
#include "source/source.h"

enum {
    TARN_OFFSET_LATEST = -1,
    TARN_OFFSET_EARLIEST = -2,
};

/* All is borrowed, and must outlive the source. */
typedef struct tarn_source_options {
    tarn_streams *streams;
    tarn_warnings warnings;
    const tarn_stamper *stamper; /* With it, statements come in order, and transactions whole. May be NULL. */
    /* The rest concerns Kafka. */
    const char *group;
    tarn_member *member;                /* With it, every stream is idle at first. May be NULL. */
    const tarn_strings *kafka_settings; /* librdkafka's, each "key=value". */
    const tarn_position *mark;          /* Where partitions resume. */
    size_t mark_count;
    /* For a pipeline with no mark. A partition that a mark lacks is new: it starts earliest. */
    bool start_latest;
    /* Where a pipeline with no mark starts. Each has a topic as its `source_id`. */
    const tarn_position *floors;
    size_t floor_count;
    bool floors_outrank_mark; /* Another program has stored all that is before them. */
    bool skips_gaps;          /* Messages that were deleted before the source opened are only a warning. */
    bool until_end;           /* End where the partitions ended when the source was opened. */
    size_t memory_bytes;      /* For fetched messages that wait. */
} tarn_source_options;

/* `from` is a path, "-", or "kafka://host:port[,host:port]/topic[,topic]". A Kafka source has reached its
 * brokers and added its streams on return. A file is only checked; it is opened by the first poll. */
TARN_NODISCARD tarn_status tarn_source_open(const char *from, const tarn_source_options *options,
                                            tarn_source **out, tarn_error *err);
