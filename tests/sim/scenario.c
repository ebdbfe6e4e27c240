#include "scenario.h"

#include <stdio.h>

#include "world.h"

const char *const sim_fault_names[SIM_FAULT_COUNT] = {
    "none",      "refusal",   "lost answer", "duplicate", "late request", "stall",      "pause",   "kill",
    "power cut", "full disk", "cut off",     "no memory", "stop",         "clock jump", "blackout"};

static void set_latency(sim_scenario *self)
{
    self->least_latency_us = self->store == SIM_DISK ? 10 : 5 * SIM_MS;
    self->most_latency_us = self->store == SIM_DISK ? 3 * SIM_MS : 25 * SIM_MS;
}

static bool one_in(tarn_dice *dice, size_t count)
{
    return tarn_dice_below(dice, count) == 0;
}

static void draw_pipeline(sim_scenario *self, tarn_dice *dice)
{
    static const struct {
        sim_format format;
        sim_store store;
    } places[] = {
        {SIM_ICEBERG, SIM_DISK},
        {SIM_ICEBERG, SIM_DISK},
        {SIM_ICEBERG, SIM_BUCKET},
        {SIM_ICEBERG, SIM_BUCKET_AND_CATALOG},
        {SIM_ICEBERG, SIM_BUCKET_AND_CATALOG},
        {SIM_HUDI, SIM_DISK},
        {SIM_HUDI, SIM_DISK},
        {SIM_HUDI, SIM_DISK},
        {SIM_HUDI, SIM_BUCKET},
        {SIM_BOTH, SIM_DISK},
    };
    static const sim_stream streams[] = {SIM_LOG, SIM_LOG, SIM_CHANGES, SIM_CHANGES, SIM_ORDERED_CHANGES};
    size_t place = tarn_dice_below(dice, TARN_COUNT(places));
    self->format = places[place].format;
    self->store = places[place].store;
    self->stream = TARN_DICE_PICK(dice, streams);
    self->copies_on_write = one_in(dice, 2) || self->format == SIM_BOTH;
    self->is_partitioned = one_in(dice, 4);
    self->has_short_history = one_in(dice, 2);
    self->has_version_3 = self->format == SIM_ICEBERG && one_in(dice, 4);
    self->copies = (size_t)tarn_dice_between(dice, 1, 3) + one_in(dice, 4);
    self->threads = 1 + one_in(dice, 2);
    self->shares = !one_in(dice, 3);
    self->commit_interval_ms = tarn_dice_between(dice, 500, 3000);
    set_latency(self);
}

/* Only a long stream gives a table enough files to be compacted. */
static void draw_stream(sim_scenario *self, tarn_dice *dice)
{
    bool is_long = one_in(dice, 8);
    int64_t intervals = is_long ? tarn_dice_between(dice, 14, 22) : tarn_dice_between(dice, 2, 5);
    self->tables =
        self->stream == SIM_LOG || is_long ? 1 : (size_t)tarn_dice_between(dice, 1, SIM_MOST_TABLES);
    self->topics = (self->stream == SIM_LOG || self->tables > 1) && one_in(dice, 2) ? 2 : 1;
    self->partitions_each = (size_t)tarn_dice_between(dice, 1, 3);
    self->messages = (size_t)(intervals * tarn_dice_between(dice, 3, 6));
    self->duration_us = intervals * self->commit_interval_ms * SIM_MS;
}

/* A run has only some kinds, so that the others do not cut short what those lead to. */
static void draw_faults(sim_scenario *self, tarn_dice *dice)
{
    static const size_t calls_per_fault[] = {20, 60, 200};
    self->fault_kinds = (uint32_t)tarn_dice_bits(dice);
    if (one_in(dice, 2))
        self->fault_kinds &= (uint32_t)tarn_dice_bits(dice);
    for (sim_fault fault = SIM_REFUSAL; fault < SIM_FAULT_COUNT; fault++)
        if (!sim_fault_fits(fault, self->store))
            self->fault_kinds &= ~(1U << fault);
    self->most_faults = (size_t)tarn_dice_between(dice, 2, 10);
    self->calls_per_fault = TARN_DICE_PICK(dice, calls_per_fault);
}

sim_scenario sim_scenario_draw(uint64_t seed)
{
    sim_scenario self = {.seed = seed};
    tarn_dice dice = {seed};
    draw_pipeline(&self, &dice);
    draw_stream(&self, &dice);
    draw_faults(&self, &dice);
    return self;
}

bool sim_scenario_small(size_t index, sim_scenario *out)
{
    static const sim_scenario kinds[] = {
        {.format = SIM_ICEBERG, .store = SIM_DISK, .stream = SIM_CHANGES},
        {.format = SIM_HUDI, .store = SIM_DISK, .stream = SIM_CHANGES, .copies_on_write = true},
        {.format = SIM_ICEBERG, .store = SIM_BUCKET_AND_CATALOG, .stream = SIM_LOG},
        {.format = SIM_HUDI, .store = SIM_BUCKET, .stream = SIM_ORDERED_CHANGES},
        {.format = SIM_ICEBERG, .store = SIM_BUCKET, .stream = SIM_ORDERED_CHANGES, .copies_on_write = true},
        {.format = SIM_BOTH, .store = SIM_DISK, .stream = SIM_LOG, .copies_on_write = true},
        {.format = SIM_HUDI, .store = SIM_BUCKET, .stream = SIM_LOG, .copies_on_write = true, .copies = 2},
        {.format = SIM_HUDI, .store = SIM_BUCKET, .stream = SIM_CHANGES, .copies_on_write = true},
    };
    if (index >= TARN_COUNT(kinds))
        return false;
    *out = kinds[index];
    out->seed = index;
    out->copies = TARN_MAX(out->copies, 1);
    out->threads = out->topics = out->tables = 1;
    out->has_short_history = true;
    out->shares = out->copies == 1;
    out->partitions_each = 2;
    out->messages = 14;
    out->commit_interval_ms = 2000;
    out->duration_us = 5 * SIM_SECOND;
    set_latency(out);
    return true;
}

sim_scenario sim_scenario_crowd(sim_format format, sim_store store, size_t copies, int64_t duration_us)
{
    sim_scenario self = {.format = format,
                         .store = store,
                         .stream = SIM_LOG,
                         .copies_on_write = true,
                         .copies = copies,
                         .threads = 1,
                         .shares = true,
                         .commit_interval_ms = 60 * 1000,
                         .topics = 1,
                         .partitions_each = copies,
                         .tables = 1,
                         .messages = copies * (size_t)(duration_us / (5 * SIM_SECOND)),
                         .duration_us = duration_us,
                         .is_plain = true};
    set_latency(&self);
    return self;
}

bool sim_fault_fits(sim_fault fault, sim_store store)
{
    return store != SIM_DISK || (fault != SIM_DUPLICATE && fault != SIM_LATE);
}

const char *sim_format_name(sim_format format)
{
    static const char *const names[] = {"iceberg", "hudi", "both"};
    return names[format];
}

const char *sim_scenario_text(const sim_scenario *scenario)
{
    static const char *const stores[] = {"disk", "S3", "S3 with REST"};
    static const char *const streams[] = {"log", "changes", "ordered changes"};
    static char text[256];
    snprintf(text, sizeof text, "%s %s on %s, %s, %zu %s", sim_format_name(scenario->format),
             scenario->copies_on_write ? "cow" : "mor", stores[scenario->store], streams[scenario->stream],
             scenario->copies,
             scenario->copies == 1 ? "copy"
             : scenario->shares    ? "copies in a group"
                                   : "rival copies");
    return text;
}
