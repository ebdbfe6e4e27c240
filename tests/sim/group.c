/* The coordinator acts whenever a member polls. A member hears of that only in its own polls, and late, so
 * two may for a while both take a partition for theirs. One that was thrown out keeps to its old share until
 * it has joined again. */
#include "group.h"

#include "base/runtime.h"
#include "broker.h"
#include "scheduler.h"
#include "source/member.h"
#include "world.h"
#include "wrap.h"

typedef struct member {
    tarn_member base;
    const sim_process *process;
    uint64_t number, copies[SIM_MOST_COPIES];
    bool holds[SIM_MOST_PARTITIONS]; /* As far as it knows. */
    bool has_left;
    int64_t heard_us, look_us;
    int64_t outside_until_us; /* Before, it reads all by itself. */
    int64_t generation;       /* That `base` shows. */
} member;

static struct {
    member *members[4 * SIM_MOST_COPIES]; /* By number. */
    size_t count;
    const member *owners[SIM_MOST_PARTITIONS], *heirs[SIM_MOST_PARTITIONS];
    int64_t generation, session_us;
} self;

void sim_group_begin(void)
{
    memset(&self, 0, sizeof self);
    self.session_us = sim_between(SIM_SECOND, 6 * SIM_SECOND);
}

static size_t place_of(const member *wanted)
{
    size_t place = 0;
    while (place < self.count && self.members[place] != wanted)
        place++;
    return place;
}

static size_t count_among(const member *const *partitions, const member *wanted)
{
    size_t count = 0;
    for (size_t i = 0; i < sim_partition_count(); i++)
        count += partitions[i] == wanted;
    return count;
}

/* Moves as few partitions as it takes to make the shares even. */
static void rebalance(void)
{
    self.generation++;
    sim.outcome.rebalances++;
    while (self.count > 0) {
        const member *poorest = self.members[0], *richest = poorest;
        for (size_t i = 1; i < self.count; i++) {
            size_t count = count_among(self.heirs, self.members[i]);
            poorest = count < count_among(self.heirs, poorest) ? self.members[i] : poorest;
            richest = count > count_among(self.heirs, richest) ? self.members[i] : richest;
        }
        const member *giver = count_among(self.heirs, NULL) > 0 ? NULL : richest;
        if (giver && count_among(self.heirs, giver) <= count_among(self.heirs, poorest) + 1)
            return;
        size_t moved = 0;
        while (self.heirs[moved] != giver)
            moved++;
        self.heirs[moved] = poorest;
    }
}

static void admit(member *added)
{
    size_t place = self.count++;
    TARN_ASSERT(self.count <= TARN_COUNT(self.members));
    for (; place > 0 && self.members[place - 1]->number > added->number; place--)
        self.members[place] = self.members[place - 1];
    self.members[place] = added;
    added->heard_us = sim.now_us;
    sim_trace("joins the group", "");
    rebalance();
}

static void expel(size_t place)
{
    const member *gone = self.members[place];
    memmove(self.members + place, self.members + place + 1, (--self.count - place) * sizeof(member *));
    for (size_t i = 0; i < sim_partition_count(); i++) {
        self.owners[i] = self.owners[i] == gone ? NULL : self.owners[i];
        self.heirs[i] = self.heirs[i] == gone ? NULL : self.heirs[i];
    }
    rebalance();
}

static bool can_be_heard(const sim_process *process)
{
    return !process->is_dead && sim.now_us >= TARN_MAX(process->frozen_until_us, process->cut_off_until_us);
}

/* Heartbeats come from a thread of their own. */
static void expel_the_silent(void)
{
    for (size_t i = self.count; i-- > 0;) {
        if (!self.members[i]->has_left && can_be_heard(self.members[i]->process))
            self.members[i]->heard_us = sim.now_us;
        else if (sim.now_us - self.members[i]->heard_us > self.session_us)
            expel(i);
    }
}

static void take_assignment(member *own)
{
    for (size_t i = 0; i < sim_partition_count(); i++) {
        if (!self.owners[i] && self.heirs[i] == own)
            self.owners[i] = own;
        bool holds = self.owners[i] == own && self.heirs[i] == own;
        own->base.is_handing_over |= self.owners[i] == own && !holds;
        own->base.version += holds != own->holds[i];
        own->holds[i] = holds;
    }
}

static void take_roster(member *own)
{
    tarn_member *base = &own->base;
    if (own->generation == self.generation || memcmp(self.owners, self.heirs, sizeof self.owners) != 0)
        return;
    own->generation = self.generation;
    base->standing = self.count > 1 ? TARN_AMONG_OTHERS : TARN_ALONE;
    base->copy_count = 0;
    for (size_t i = 0; i < self.count; i++)
        if (count_among(self.owners, self.members[i]) > 0)
            own->copies[base->copy_count++] = self.members[i]->number;
    for (base->rank = 0; base->rank < base->copy_count && own->copies[base->rank] != own->number;)
        base->rank++;
    base->version++;
}

static tarn_status poll(tarn_member *base, const tarn_streams *streams, tarn_error *err)
{
    member *own = (member *)base;
    (void)streams, (void)err;
    if (sim.now_us < own->look_us || !can_be_heard(own->process))
        return TARN_OK;
    own->look_us = sim.now_us + sim_between(0, 300 * SIM_MS);
    if (sim.now_us < own->outside_until_us) {
        base->version += base->standing != TARN_ALONE;
        base->standing = TARN_ALONE;
        return TARN_OK;
    }
    expel_the_silent();
    if (place_of(own) == self.count)
        admit(own);
    take_assignment(own);
    if (base->is_handing_over && base->standing == TARN_ALONE) {
        base->standing = TARN_AMONG_OTHERS;
        own->copies[base->rank = 0] = own->number;
        base->copy_count = 1;
        base->version++;
    }
    take_roster(own);
    return TARN_OK;
}

static bool holds(const tarn_member *base, const tarn_stream *stream)
{
    return ((const member *)base)->holds[stream->number];
}

static void let_go(tarn_member *base)
{
    const member *own = (member *)base;
    for (size_t i = 0; base->is_handing_over && i < sim_partition_count(); i++)
        if (self.owners[i] == own && !own->holds[i])
            self.owners[i] = NULL;
    base->is_handing_over = false;
}

static void leave(tarn_member *base)
{
    member *own = (member *)base;
    size_t place = place_of(own);
    if (place < self.count && can_be_heard(own->process))
        expel(place);
    own->has_left = true;
}

SIM_WRAP(tarn_status, tarn_member_open, const char *from, const tarn_member_options *options,
         tarn_member **out, tarn_error *err)
{
    static const tarn_member_ops ops = {.poll = poll, .holds = holds, .let_go = let_go, .destroy = leave};
    member *own = sim_alloc(sizeof *own);
    (void)from, (void)err;
    *own = (member){{&ops, .copies = own->copies}, sim_self(), .number = options->copy};
    if (!sim.scenario->shares)
        own->outside_until_us = SIM_FOR_EVER;
    else if (!sim.scenario->is_plain && sim_one_in(6))
        own->outside_until_us = sim.now_us + sim_between(0, 3 * SIM_SECOND);
    *out = &own->base;
    return TARN_OK;
}
