/* One running copy of a workflow: its place among the rounds and steps, and when its next event is due.
 *
 * An instance keeps its own time, which is the sum of its pauses. So how many events fit into a step, and the
 * order of several instances' events, follow from the seed and not from the machine's speed. Only a workflow
 * whose time might never pass that way follows the real clock. */
#pragma once

#include "generate/feed.h"
#include "generate/workflow.h"

typedef struct tarn_instance {
    const tarn_workflow *workflow;
    tarn_function_state state;
    tarn_dice dice; /* For pauses and steps, which then do not depend on what the templates draw. */
    bool follows_clock, ended;
    int64_t due_ms, step_began_ms;
    int64_t round, step_events;
    size_t *order; /* The steps of this round. */
    size_t place;  /* In `order`. */
} tarn_instance;

/* False if memory ran out. */
TARN_NODISCARD bool tarn_instance_init(tarn_instance *instance, const tarn_workflow *workflow,
                                       tarn_dice *seeds, tarn_arena *arena);
void tarn_instance_dispose(tarn_instance *instance);
/* Writes the event that is due. The instance has not ended. */
TARN_NODISCARD tarn_status tarn_instance_write(tarn_instance *instance, tarn_gen_feed_message *out,
                                               tarn_error *err);
/* Moves past that event, to the next one or the end. */
void tarn_instance_advance(tarn_instance *instance, int64_t elapsed_ms);
