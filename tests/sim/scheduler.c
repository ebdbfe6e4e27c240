#include "scheduler.h"

#include <stdlib.h>
#include <ucontext.h>

#include "catalog/json.h"
#include "world.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#else
#define __sanitizer_start_switch_fiber(...)  // NOLINT(bugprone-reserved-identifier)
#define __sanitizer_finish_switch_fiber(...) // NOLINT(bugprone-reserved-identifier)
#endif

enum {
    STACK_BYTES = 512 << 10,
    MOST_FIBERS = 4096,
};

/* They are kept for later fibers, and later runs. */
typedef struct stack {
    char bytes[STACK_BYTES];
    ucontext_t context;
    struct stack *next_spare;
} stack;

struct sim_fiber {
    sim_process *process;
    void (*fn)(void *context);
    void *context;
    stack *stack;
    int64_t wake_us;
    const void *event;
    bool has_returned;
};

static struct {
    sim_fiber *fibers[MOST_FIBERS], *running;
    size_t count;
    stack *spares;
    ucontext_t context;
    const void *stack_bottom; /* These two are for ASan. */
    size_t stack_size;
} self;

static void enter(void)
{
    __sanitizer_finish_switch_fiber(NULL, &self.stack_bottom, &self.stack_size);
    self.running->fn(self.running->context);
    self.running->has_returned = true;
    sim_signal(self.running);
    __sanitizer_start_switch_fiber(NULL, self.stack_bottom, self.stack_size);
}

static void prepare(stack *own)
{
    getcontext(&own->context);
    own->context.uc_stack = (stack_t){.ss_sp = own->bytes, .ss_size = STACK_BYTES};
    own->context.uc_link = &self.context;
    makecontext(&own->context, enter, 0);
    own->context.uc_stack = (stack_t){0}; /* Or ASan would forget the stack's red zones at each switch. */
}

sim_fiber *sim_spawn(sim_process *process, void (*fn)(void *context), void *context)
{
    stack *own = self.spares;
    if (own)
        self.spares = own->next_spare;
    else
        own = malloc(sizeof *own);
    TARN_ASSERT(own && self.count < MOST_FIBERS);
    prepare(own);
    sim_fiber *fiber = sim_alloc(sizeof *fiber);
    *fiber = (sim_fiber){process, fn, context, own, .wake_us = sim.now_us};
    return self.fibers[self.count++] = fiber;
}

static int64_t due_us(const sim_fiber *fiber)
{
    return fiber->process ? TARN_MAX(fiber->wake_us, fiber->process->frozen_until_us) : fiber->wake_us;
}

/* Also moves the time there. */
static size_t choose_next(void)
{
    size_t next = 0;
    int64_t least_us = SIM_FOR_EVER;
    for (size_t i = 0; i < self.count; i++) {
        int64_t at_us = due_us(self.fibers[i]);
        next = at_us < least_us ? i : next;
        least_us = TARN_MIN(least_us, at_us);
    }
    bool is_deadlock = least_us == SIM_FOR_EVER;
    TARN_ASSERT(!is_deadlock);
    sim.now_us = TARN_MAX(sim.now_us, least_us);
    return next;
}

static void switch_to(ucontext_t *from, const ucontext_t *to, const void *stack_bottom, size_t stack_size)
{
    void *own_frames = NULL;
    (void)own_frames, (void)stack_bottom, (void)stack_size;
    __sanitizer_start_switch_fiber(&own_frames, stack_bottom, stack_size);
    swapcontext(from, to);
    __sanitizer_finish_switch_fiber(own_frames, NULL, NULL);
}

void sim_schedule(void)
{
    while (self.count > 0) {
        size_t place = choose_next();
        sim_fiber *fiber = self.running = self.fibers[place];
        tarn_json_use_runtime(); /* It forgets a failed allocation, which it notes for all of a thread. */
        switch_to(&self.context, &fiber->stack->context, fiber->stack->bytes, STACK_BYTES);
        self.running = NULL;
        if (fiber->has_returned) {
            fiber->stack->next_spare = self.spares;
            self.spares = fiber->stack;
            self.fibers[place] = self.fibers[--self.count];
        }
    }
}

sim_fiber *sim_running(void)
{
    return self.running;
}

sim_process *sim_self(void)
{
    return self.running ? self.running->process : NULL;
}

bool sim_wait(const void *event, int64_t timeout_us)
{
    sim_fiber *fiber = self.running;
    fiber->event = event;
    fiber->wake_us = timeout_us == SIM_FOR_EVER ? SIM_FOR_EVER : sim.now_us + TARN_MAX(timeout_us, 1);
    if (self.fibers[choose_next()] != fiber)
        switch_to(&fiber->stack->context, &self.context, self.stack_bottom, self.stack_size);
    bool was_signalled = fiber->event != event;
    fiber->event = NULL;
    return was_signalled;
}

void sim_sleep(int64_t duration_us)
{
    sim_wait(NULL, duration_us);
}

void sim_signal(const void *event)
{
    for (size_t i = 0; i < self.count; i++) {
        if (self.fibers[i]->event != event)
            continue;
        self.fibers[i]->event = NULL;
        self.fibers[i]->wake_us = sim.now_us;
    }
}

bool sim_join(const sim_fiber *fiber, int64_t timeout_us)
{
    if (!fiber->has_returned && timeout_us > 0)
        sim_wait(fiber, timeout_us);
    return fiber->has_returned;
}
