#include "run.h"

#include <inttypes.h>
#include <stdlib.h>

#include "broker.h"
#include "catalog/json.h"
#include "check.h"
#include "copies.h"
#include "disk.h"
#include "faults.h"
#include "group.h"
#include "model.h"
#include "runtime.h"
#include "servers.h"
#include "workload.h"

#define DRAIN_PATIENCE_US (10 * SIM_MINUTE)

void sim_install(void)
{
    static const char *const variables[][2] = {{"TZ", "UTC"},
                                               {"AWS_ENDPOINT_URL", SIM_BUCKET_SERVER},
                                               {"AWS_REGION", "us-east-1"},
                                               {"AWS_ACCESS_KEY_ID", "simulated"},
                                               {"AWS_SECRET_ACCESS_KEY", "simulated"},
                                               {"AWS_EC2_METADATA_DISABLED", "true"}};
    clearenv(); /* Without HOME there is no folder for caches either. */
    for (size_t i = 0; i < TARN_COUNT(variables); i++)
        setenv(variables[i][0], variables[i][1], true);
    tarn_runtime_install(&sim_runtime);
    tarn_json_use_runtime();
}

static void await_draining(void)
{
    for (int64_t waited_us = 0; !sim_broker_is_drained() && !sim.outcome.failure[0];
         waited_us += 100 * SIM_MS) {
        sim_sleep(100 * SIM_MS);
        if (waited_us > DRAIN_PATIENCE_US)
            sim_fail("ten minutes after the last message, some are not stored");
    }
    sim.outcome.drained_us = sim.now_us;
}

static void direct(void *unused)
{
    (void)unused;
    sim_faults_begin();
    sim_copies_start();
    sim_broker_produce();
    if (sim_one_in(2)) /* So that faults strike the last commits too. */
        sim_sleep(2 * sim.scenario->commit_interval_ms * SIM_MS);
    sim_faults_end();
    sim_sleep(sim.dark_until_us - sim.now_us);
    await_draining();
    sim_copies_stop();
    sim_sleep(SIM_MINUTE); /* For late requests. */
    sim_disk_lose_power();
    sim_check_tables();
}

sim_outcome sim_run(const sim_scenario *scenario)
{
    int64_t blocks_before = sim_live_blocks();
    sim_world_begin(scenario);
    sim_disk_begin();
    sim_bucket_begin();
    sim_catalog_begin();
    sim_broker_begin();
    sim_group_begin();
    sim_model_begin();
    sim_workload_make();
    sim_spawn(NULL, direct, NULL);
    sim_schedule();
    sim_model_end();
    sim_catalog_end();
    sim_world_end();
    if (sim_live_blocks() != blocks_before)
        sim_fail("%" PRId64 " blocks of memory were not freed", sim_live_blocks() - blocks_before);
    return sim.outcome;
}
