#include "generate/instance.h"

#include "base/runtime.h"
#include "generate/event_text.h"

static const tarn_step *current_step(const tarn_instance *self)
{
    return &self->workflow->steps[self->order[self->place]];
}

static bool takes_each_template_once(const tarn_step *step)
{
    return step->duration_ms == 0 && step->iterations == TARN_ENDLESS;
}

static bool step_is_over(const tarn_instance *self)
{
    const tarn_step *step = current_step(self);
    if (takes_each_template_once(step))
        return (size_t)self->step_events == step->template_count;
    return self->step_events == step->iterations ||
           (step->duration_ms > 0 && self->due_ms - self->step_began_ms >= step->duration_ms);
}

static void take_pause(tarn_instance *self, tarn_pause pause)
{
    self->due_ms +=
        pause.varies ? tarn_dice_between(&self->dice, pause.ms - pause.ms / 2, pause.ms) : pause.ms;
}

/* A round of one step takes the first of a shuffle. */
static void begin_round(tarn_instance *self)
{
    self->place = 0;
    for (size_t i = 0; i < self->workflow->step_count; i++) {
        size_t other = self->workflow->mode == TARN_STEPS_IN_ORDER ? i : tarn_dice_below(&self->dice, i + 1);
        self->order[i] = self->order[other];
        self->order[other] = i;
    }
}

static void skip_finished_steps(tarn_instance *self)
{
    const tarn_workflow *workflow = self->workflow;
    while (!self->ended && step_is_over(self)) {
        if (++self->place == workflow->step_count || workflow->mode == TARN_ONE_STEP) {
            self->ended = ++self->round == workflow->rounds;
            take_pause(self, workflow->after_round);
            begin_round(self);
        }
        self->step_events = 0;
        self->step_began_ms = self->due_ms;
    }
}

static bool time_may_stand_still(const tarn_workflow *workflow)
{
    bool has_duration = false;
    for (size_t i = 0; i < workflow->step_count; i++)
        has_duration |= workflow->steps[i].duration_ms != 0;
    return workflow->after_event.ms == 0 && (has_duration || workflow->after_round.ms == 0);
}

bool tarn_instance_init(tarn_instance *instance, const tarn_workflow *workflow, tarn_dice *seeds,
                        tarn_arena *arena)
{
    *instance = (tarn_instance){.workflow = workflow, .follows_clock = time_may_stand_still(workflow)};
    instance->dice.state = tarn_dice_bits(seeds);
    instance->state.dice.state = tarn_dice_bits(seeds);
    if (!(instance->order = tarn_arena_alloc(arena, workflow->step_count, sizeof *instance->order)))
        return false;
    begin_round(instance);
    skip_finished_steps(instance);
    return true;
}

void tarn_instance_dispose(tarn_instance *instance)
{
    tarn_function_state_dispose(&instance->state);
}

tarn_status tarn_instance_write(tarn_instance *instance, tarn_gen_feed_message *out, tarn_error *err)
{
    const tarn_step *step = current_step(instance);
    size_t index = takes_each_template_once(step) ? (size_t)instance->step_events
                                                  : tarn_dice_below(&instance->dice, step->template_count);
    json_t *event;
    instance->state.now_ms = tarn_now_ms();
    if (tarn_template_render(&step->templates[index], &instance->state, &event, err) != TARN_OK)
        return tarn_wrap(err, "%s: steps[%zu]: config[%zu]", instance->workflow->path,
                         instance->order[instance->place], index);
    tarn_event_text(event, &out->value);
    if (out->wants_flat)
        tarn_event_flat_text(event, &out->flat);
    json_decref(event);
    return TARN_OK;
}

void tarn_instance_advance(tarn_instance *instance, int64_t elapsed_ms)
{
    instance->step_events++;
    take_pause(instance, instance->workflow->after_event);
    if (instance->follows_clock)
        instance->due_ms = TARN_MAX(instance->due_ms, elapsed_ms);
    skip_finished_steps(instance);
}
