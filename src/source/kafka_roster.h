/* Who is in a consumer group. A copy's client id tells its pipeline, its number and its process. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "base/buf.h"
#include "source/kafka_url.h"

typedef struct tarn_badge {
    uint64_t pipeline, copy;
    uint64_t place, pid; /* See base/process.h. The first is a hash, or 0. */
} tarn_badge;

tarn_badge tarn_badge_of_process(uint64_t pipeline, uint64_t copy);
/* Adds it to the client id that `conf` has. */
void tarn_badge_wear(const tarn_badge *badge, rd_kafka_conf_t *conf);

/* A zeroed one is empty. */
typedef struct tarn_roster {
    bool is_settled; /* No rebalance is under way, so the partitions that members hold are known. */
    bool has_self;
    bool has_dead;     /* A process of this machine that has ended. A rebalance would wait for it. */
    size_t others;     /* Copies of this pipeline that may be alive. */
    tarn_buf holders;  /* The numbers of the copies that hold a partition, as rising uint64_t. */
    char stranger[80]; /* The client id of a member that would take messages to other tables; or empty. */
} tarn_roster;

/* Replaces what `roster` had. */
TARN_NODISCARD bool tarn_roster_read(tarn_roster *roster, const rd_kafka_ConsumerGroupDescription_t *group,
                                     const tarn_badge *own, const tarn_kafka_url *url);
void tarn_roster_dispose(tarn_roster *roster);
