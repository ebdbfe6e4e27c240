#include "generate/simulation.h"

#include "base/runtime.h"
#include "generate/instance.h"
#include "generate/members.h"
#include "generate/producer.h"

enum {
    MAX_INSTANCES = 10000
};

typedef struct simulation {
    tarn_gen_feed base;
    json_t *document;
    tarn_arena arena;
    tarn_workflow *workflows;
    size_t workflow_count;
    tarn_instance *instances;
    size_t instance_count, instance_capacity;
    tarn_instance *current; /* Whose event is next; NULL before the first. */
} simulation;

/* Instances that are due together take turns. */
static bool advance(tarn_gen_feed *feed, int64_t elapsed_ms, int64_t *due_ms)
{
    simulation *self = (simulation *)feed;
    size_t first = 0;
    if (self->current) {
        tarn_instance_advance(self->current, elapsed_ms);
        first = (size_t)(self->current - self->instances) + 1;
    }
    self->current = NULL;
    for (size_t i = 0; i < self->instance_count; i++) {
        tarn_instance *instance = &self->instances[(first + i) % self->instance_count];
        if (!instance->ended && (!self->current || instance->due_ms < *due_ms)) {
            self->current = instance;
            *due_ms = instance->due_ms;
        }
    }
    return self->current != NULL;
}

static tarn_status write_event(tarn_gen_feed *feed, tarn_gen_feed_message *out, tarn_error *err)
{
    return tarn_instance_write(((simulation *)feed)->current, out, err);
}

static void destroy(tarn_gen_feed *feed)
{
    simulation *self = (simulation *)feed;
    for (size_t i = 0; i < self->instance_count; i++)
        tarn_instance_dispose(&self->instances[i]);
    for (size_t i = 0; i < self->workflow_count; i++)
        tarn_workflow_dispose(&self->workflows[i]);
    tarn_free(self->instances);
    tarn_arena_dispose(&self->arena);
    json_decref(self->document);
    tarn_free(self);
}

static const char *path_beside(const char *path, const char *name, tarn_arena *arena)
{
    const char *slash = strrchr(path, '/');
    if (!slash || name[0] == '/')
        return name;
    char *joined = tarn_sprintf("%.*s/%s", (int)(slash - path), path, name);
    const char *kept = joined ? tarn_arena_copy(arena, tarn_bytes_of(joined)) : NULL;
    tarn_free(joined);
    return kept;
}

static tarn_status read_entry(json_t *entry, const char **file, int64_t *instances, tarn_error *err)
{
    const char *name;
    json_t *handlers = NULL;
    const tarn_gen_member members[] = {
        {"workflowName", .text = &name},
        {"workflowFilename", .required = true, .text = file},
        {"instances", .number = instances, .most = MAX_INSTANCES},
        {"customTypeHandlers", .list = &handlers},
        {0},
    };
    tarn_status rc = tarn_members_read(entry, members, err);
    if (rc == TARN_OK && json_array_size(handlers) > 0)
        return tarn_fail(err, TARN_MISUSE, "customTypeHandlers are Java classes, which tarn cannot run");
    return rc;
}

static tarn_status add_workflow(simulation *self, const char *path, json_t *entry, tarn_dice *seeds,
                                tarn_error *err)
{
    const char *file = "";
    int64_t instances = 1;
    if (read_entry(entry, &file, &instances, err) != TARN_OK)
        return tarn_wrap(err, "%s: workflows[%zu]", path, self->workflow_count);
    if (!(file = path_beside(path, file, &self->arena)))
        return tarn_nomem(err);
    tarn_workflow *workflow = &self->workflows[self->workflow_count++];
    tarn_status rc = tarn_workflow_load(file, &self->arena, workflow, err);
    for (int64_t i = 0; rc == TARN_OK && i < instances; i++) {
        if (!TARN_RESERVE(self->instances, self->instance_capacity, self->instance_count + 1) ||
            !tarn_instance_init(&self->instances[self->instance_count++], workflow, seeds, &self->arena))
            return tarn_nomem(err);
    }
    return rc;
}

tarn_status tarn_simulation_load(const char *path, uint64_t seed, tarn_targets *targets, tarn_gen_feed **out,
                                 tarn_error *err)
{
    static const tarn_gen_feed_ops ops = {advance, write_event, destroy};
    json_t *workflows = NULL, *producers = NULL;
    const tarn_gen_member members[] = {
        {"workflows", .required = true, .list = &workflows},
        {"producers", .required = targets != NULL, .list = &producers},
        {0},
    };
    tarn_dice seeds = {seed};
    simulation *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    self->base.ops = &ops;
    *out = &self->base;

    tarn_status rc = tarn_members_load(path, &self->document, err);
    if (rc == TARN_OK)
        rc = tarn_members_read(self->document, members, err);
    if (rc == TARN_OK && targets)
        rc = tarn_producers_read(producers, &self->arena, targets, err);
    if (rc != TARN_OK)
        return tarn_wrap(err, "%s", path);
    if (!(self->workflows =
              tarn_arena_alloc(&self->arena, json_array_size(workflows), sizeof *self->workflows)))
        return tarn_nomem(err);
    for (size_t i = 0; rc == TARN_OK && i < json_array_size(workflows); i++)
        rc = add_workflow(self, path, json_array_get(workflows, i), &seeds, err);
    return rc;
}
