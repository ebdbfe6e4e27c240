/* What a run is about: the pipeline's settings, the stream's size, and the faults that may strike. */
#pragma once

#include "base/buf.h"

enum {
    SIM_MOST_COPIES = 64,
    SIM_MOST_PARTITIONS = 64, /* Of all topics. */
    SIM_MOST_TABLES = 3,
};

typedef enum sim_fault {
    SIM_NO_FAULT,
    /* These strike at a call. */
    SIM_REFUSAL,     /* It fails, and changes nothing. */
    SIM_LOST_ANSWER, /* It takes effect, and fails. */
    SIM_DUPLICATE,   /* A request is applied twice, and the second answer comes back. */
    SIM_LATE,        /* A request fails, and is applied later. */
    SIM_STALL,
    SIM_PAUSE, /* Of the whole process. */
    SIM_KILL,
    SIM_POWER_CUT, /* Of all machines. */
    SIM_FULL,      /* For a while, no write finds room. */
    SIM_CUT_OFF,   /* For a while, all calls of the process fail. */
    SIM_NO_MEMORY, /* One of the next allocations fails. */
    /* These strike at any time. */
    SIM_STOP, /* As by SIGTERM. The copy comes back later. */
    SIM_CLOCK_JUMP,
    SIM_BLACKOUT, /* A power cut so long that its leftovers become orphans. */
    SIM_FAULT_COUNT,
} sim_fault;

extern const char *const sim_fault_names[SIM_FAULT_COUNT];

typedef enum sim_format {
    SIM_ICEBERG,
    SIM_HUDI,
    SIM_BOTH,
} sim_format;

typedef enum sim_store {
    SIM_DISK,
    SIM_BUCKET,
    SIM_BUCKET_AND_CATALOG,
} sim_store;

typedef enum sim_stream {
    SIM_LOG,             /* Plain JSON, appended to one table. */
    SIM_CHANGES,         /* Canal's, for keyed tables. */
    SIM_ORDERED_CHANGES, /* The same out of order, with --order-by. */
} sim_stream;

typedef struct sim_scenario {
    uint64_t seed;
    sim_format format;
    sim_store store;
    sim_stream stream;
    bool copies_on_write, is_partitioned, has_short_history, has_version_3;
    size_t copies, threads;
    bool shares; /* The copies are a group. Otherwise each reads all partitions. */
    int64_t commit_interval_ms;

    size_t topics, partitions_each, tables, messages;
    int64_t duration_us; /* Over which the messages come. */
    bool is_plain;       /* The stream has no bad messages or new columns, and fills its partitions evenly. */

    int64_t least_latency_us, most_latency_us; /* Of a call. */
    uint32_t fault_kinds;                      /* A bit for each sim_fault. */
    size_t most_faults, calls_per_fault;
    /* In place of those: one fault at the call, or the allocation, of this number, from 1. */
    sim_fault planted;
    int64_t planted_at;
    const char *planted_in; /* If it is not NULL, only writes to names with that ending are counted. */
} sim_scenario;

sim_scenario sim_scenario_draw(uint64_t seed);
/* A few commits, without faults. False once `index` is past the last. */
bool sim_scenario_small(size_t index, sim_scenario *out);
/* That many copies on one append table, each with a partition, without faults. */
sim_scenario sim_scenario_crowd(sim_format format, sim_store store, size_t copies, int64_t duration_us);

bool sim_fault_fits(sim_fault fault, sim_store store);
const char *sim_format_name(sim_format format);
/* One line, valid until the next call. */
const char *sim_scenario_text(const sim_scenario *scenario);
