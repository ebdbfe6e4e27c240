/* The partitions that a URL matches, and where each is read from. Those that are not idle are read by
 * assignment: the group is the member's concern. */
#pragma once

#include "base/map.h"
#include "source/kafka_client.h"
#include "source/kafka_url.h"
#include "source/kafka_witness.h"

typedef struct tarn_kafka_partition {
    tarn_stream stream;
    size_t index; /* Among the set's items, once it is read. */
    bool is_read;
    int64_t fetch_offset;   /* Where fetching starts. */
    int64_t known_end;      /* The partition has reached at least this offset. */
    int64_t stop_offset;    /* Where this run stops reading it; INT64_MAX if nowhere. */
    int64_t resumed_offset; /* Messages below it are fetched only to be checked. */
    tarn_uint128 last_read;
    tarn_witnesses witnesses;
    int32_t leader;
    int absences; /* From the cluster's latest descriptions, in a row. */
} tarn_kafka_partition;

/* Its owner sets the first four members, which are borrowed, and zeroes the rest. */
typedef struct tarn_kafka_partitions {
    tarn_source *source;
    tarn_kafka_client *client;
    const tarn_kafka_url *url;
    const tarn_source_options *options;

    tarn_kafka_partition **items; /* Those that are read. */
    size_t count, capacity;
    tarn_kafka_partition **all;
    size_t all_count, all_capacity;
    tarn_map by_name; /* To an index of `all`. */
    tarn_arena arena;
    char *cluster_id;
    rd_kafka_topic_partition_list_t *one_per_leader;
} tarn_kafka_partitions;

/* How many the URL matches now. It may be asked before the set is open. */
TARN_NODISCARD tarn_status tarn_kafka_partitions_count(const tarn_kafka_partitions *set, size_t *out,
                                                       tarn_error *err);
/* Reaches the cluster. Each topic and pattern of the URL must match something. */
TARN_NODISCARD tarn_status tarn_kafka_partitions_open(tarn_kafka_partitions *set, tarn_error *err);
/* Adds the partitions that have appeared since, and fails if one is gone. A cluster that does not
 * answer is no failure. */
TARN_NODISCARD tarn_status tarn_kafka_partitions_refresh(tarn_kafka_partitions *set, tarn_error *err);
/* Starts to read those that are not idle, and were not read before. */
TARN_NODISCARD tarn_status tarn_kafka_partitions_start(tarn_kafka_partitions *set, tarn_error *err);
void tarn_kafka_partitions_dispose(tarn_kafka_partitions *set);

/* NULL if it is not known. */
tarn_kafka_partition *tarn_kafka_partitions_get(const tarn_kafka_partitions *set, const char *topic,
                                                int32_t number);
/* Fails unless the partition has reached `offset`, asking the broker if need be. */
TARN_NODISCARD tarn_status tarn_kafka_partitions_check(tarn_kafka_partitions *set,
                                                       tarn_kafka_partition *partition, int64_t offset,
                                                       tarn_error *err);
TARN_NODISCARD tarn_status tarn_kafka_partition_deleted(const tarn_kafka_partition *partition,
                                                        tarn_error *err);
