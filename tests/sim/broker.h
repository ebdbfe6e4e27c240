/* The topics. All messages are made before the run, and come into view as it goes. */
#pragma once

#include "scenario.h"

#define SIM_TOPICS_URL "kafka://broker.invalid:9092/"

typedef struct sim_partition {
    char topic[24], id[48]; /* As a stream's name and id. */
    int32_t number;         /* Within its topic. */
    tarn_bytes *messages;
    int64_t count;
    int64_t end;    /* Of those that are in view. */
    int64_t stored; /* The furthest that any copy has acknowledged, or found in the mark. */
} sim_partition;

void sim_broker_begin(void);
size_t sim_partition_count(void);
/* Those of the first topic come first. */
sim_partition *sim_partition_at(size_t index);
/* Copies the message, and gives its offset. */
int64_t sim_broker_add(sim_partition *partition, tarn_bytes message);
/* Brings the messages into view in their order, over the scenario's duration. */
void sim_broker_produce(void);
bool sim_broker_is_drained(void);
