#include "generate/workflow.h"

#include "generate/members.h"

#define MAX_PAUSE_MS INT64_C(1000000000000) /* Thirty years: sums of them stay far from overflow. */

static tarn_status read_step(json_t *object, tarn_arena *arena, tarn_step *step, tarn_error *err)
{
    json_t *config = NULL, *for_other_producers;
    const tarn_gen_member members[] = {
        {"config", .required = true, .list = &config},
        {"duration", .number = &step->duration_ms, .least = TARN_ENDLESS, .most = MAX_PAUSE_MS},
        {"iterations", .number = &step->iterations, .least = TARN_ENDLESS, .most = INT64_MAX},
        {"producerConfig", .any = &for_other_producers},
        {0},
    };
    step->iterations = TARN_ENDLESS;
    tarn_status rc = tarn_members_read(object, members, err);
    if (rc != TARN_OK)
        return rc;
    step->template_count = json_array_size(config);
    if (!(step->templates = tarn_arena_alloc(arena, step->template_count, sizeof *step->templates)))
        return tarn_nomem(err);
    for (size_t i = 0; i < step->template_count; i++)
        if (tarn_template_compile(json_array_get(config, i), arena, &step->templates[i], err) != TARN_OK)
            return tarn_wrap(err, "config[%zu]", i);
    return TARN_OK;
}

static tarn_status read_steps(json_t *steps, tarn_arena *arena, tarn_workflow *workflow, tarn_error *err)
{
    bool makes_events = false;
    workflow->step_count = json_array_size(steps);
    if (!(workflow->steps = tarn_arena_alloc(arena, workflow->step_count, sizeof *workflow->steps)))
        return tarn_nomem(err);
    for (size_t i = 0; i < workflow->step_count; i++) {
        if (read_step(json_array_get(steps, i), arena, &workflow->steps[i], err) != TARN_OK)
            return tarn_wrap(err, "steps[%zu]", i);
        makes_events |= workflow->steps[i].iterations != 0;
    }
    return makes_events ? TARN_OK : tarn_fail(err, TARN_MISUSE, "every step has 0 iterations");
}

static tarn_status read_mode(const char *name, tarn_step_mode *out, tarn_error *err)
{
    static const char *const names[] = {[TARN_STEPS_IN_ORDER] = "sequential",
                                        [TARN_STEPS_SHUFFLED] = "random",
                                        [TARN_ONE_STEP] = "random-pick-one"};
    for (*out = 0; *out < TARN_COUNT(names); ++*out)
        if (strcmp(name, names[*out]) == 0)
            return TARN_OK;
    return tarn_fail(err, TARN_MISUSE, "stepRunMode \"%.*s\" is not sequential, random or random-pick-one",
                     TARN_SHOW(tarn_bytes_of(name)));
}

static tarn_status read_workflow(tarn_workflow *workflow, tarn_arena *arena, tarn_error *err)
{
    json_t *steps = NULL;
    const char *mode = "sequential";
    bool repeats = false;
    int64_t iterations = TARN_ENDLESS;
    const tarn_gen_member members[] = {
        {"eventFrequency", .number = &workflow->after_event.ms, .most = MAX_PAUSE_MS},
        {"varyEventFrequency", .flag = &workflow->after_event.varies},
        {"repeatWorkflow", .flag = &repeats},
        {"timeBetweenRepeat", .number = &workflow->after_round.ms, .most = MAX_PAUSE_MS},
        {"varyRepeatFrequency", .flag = &workflow->after_round.varies},
        {"iterations", .number = &iterations, .least = TARN_ENDLESS, .most = INT64_MAX},
        {"stepRunMode", .text = &mode},
        {"steps", .required = true, .list = &steps},
        {0},
    };
    tarn_status rc = tarn_members_read(workflow->document, members, err);
    if (rc == TARN_OK)
        rc = read_mode(mode, &workflow->mode, err);
    workflow->rounds = repeats && iterations != 0 ? iterations : 1;
    return rc == TARN_OK ? read_steps(steps, arena, workflow, err) : rc;
}

tarn_status tarn_workflow_load(const char *path, tarn_arena *arena, tarn_workflow *out, tarn_error *err)
{
    *out = (tarn_workflow){.path = path};
    tarn_status rc = tarn_members_load(path, &out->document, err);
    if (rc == TARN_OK)
        rc = read_workflow(out, arena, err);
    if (rc == TARN_INVALID) /* Here the input is a setting. */
        err->status = TARN_MISUSE;
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, "%s", path);
}

void tarn_workflow_dispose(tarn_workflow *workflow)
{
    json_decref(workflow->document);
    *workflow = (tarn_workflow){0};
}
