#include "broker.h"

#include <stdio.h>

#include "scheduler.h"
#include "world.h"

static struct {
    sim_partition partitions[SIM_MOST_PARTITIONS];
    sim_partition **order; /* Of each message. */
    size_t message_count;
} self;

size_t sim_partition_count(void)
{
    return sim.scenario->topics * sim.scenario->partitions_each;
}

sim_partition *sim_partition_at(size_t index)
{
    return &self.partitions[index];
}

void sim_broker_begin(void)
{
    const sim_scenario *scenario = sim.scenario;
    TARN_ASSERT(sim_partition_count() <= SIM_MOST_PARTITIONS);
    self.order = sim_alloc(scenario->messages * sizeof(sim_partition *));
    self.message_count = 0;
    for (size_t i = 0; i < sim_partition_count(); i++) {
        sim_partition *at = &self.partitions[i];
        *at = (sim_partition){.number = (int32_t)(i % scenario->partitions_each),
                              .messages = sim_alloc(scenario->messages * sizeof(tarn_bytes))};
        snprintf(at->topic, sizeof at->topic, "t%zu", i / scenario->partitions_each);
        snprintf(at->id, sizeof at->id, "kafka:cluster/t%zu", i / scenario->partitions_each);
    }
}

int64_t sim_broker_add(sim_partition *partition, tarn_bytes message)
{
    TARN_ASSERT(self.message_count < sim.scenario->messages);
    self.order[self.message_count++] = partition;
    partition->messages[partition->count] = tarn_bytes_over(sim_copy(message), message.size);
    return partition->count++;
}

void sim_broker_produce(void)
{
    for (size_t i = 0; i < self.message_count; i++) {
        sim_sleep(sim_between(0, 2 * sim.scenario->duration_us / (int64_t)self.message_count));
        sim_sleep(sim.dark_until_us - sim.now_us);
        self.order[i]->end++;
    }
}

bool sim_broker_is_drained(void)
{
    for (size_t i = 0; i < sim_partition_count(); i++)
        if (self.partitions[i].stored < self.partitions[i].count)
            return false;
    return true;
}
