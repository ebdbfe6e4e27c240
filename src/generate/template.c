#include "generate/template.h"

#include "base/map.h"
#include "base/runtime.h"
#include "model/number.h"

enum {
    MAX_DEPTH = 64,
    MAX_REPEATS = 1000000,
    MOST_REPEATS_BY_DEFAULT = 10,
};

typedef struct compiler {
    tarn_arena *arena;
    tarn_map slots; /* By path, of the scalars so far. */
    tarn_buf path;
} compiler;

/* What a node knows of those around it. */
typedef struct scope {
    const char *object; /* The path of the nearest one, where "cur." starts. */
    int depth;
} scope;

static tarn_status compile(compiler *self, scope around, tarn_template_node *node, tarn_error *err);

tarn_status tarn_template_blame(const char *path, const json_t *string, tarn_error *err)
{
    return tarn_wrap(err, "%.*s: %.*s", TARN_SHOW(tarn_bytes_of(path)),
                     TARN_SHOW(tarn_bytes_of(json_string_value(string))));
}

static bool is_reference(const char *text)
{
    return strncmp(text, "this.", 5) == 0 || strncmp(text, "cur.", 4) == 0;
}

static tarn_status resolve(compiler *self, scope around, const char *reference, size_t *slot, tarn_error *err)
{
    const char *base = reference[0] == 'c' ? around.object : "";
    tarn_buf_clear(&self->path);
    if (!tarn_buf_printf(&self->path, "%s%s%s", base, *base ? "." : "", strchr(reference, '.') + 1))
        return tarn_nomem(err);
    if (tarn_map_get(&self->slots, tarn_buf_bytes(&self->path), slot))
        return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "no string, number or boolean comes earlier at %.*s",
                     TARN_SHOW(tarn_buf_bytes(&self->path)));
}

/* A trial run finds what is wrong with arguments that are the same each time. */
static tarn_status try_call(const tarn_template_node *node, tarn_error *err)
{
    tarn_function_state state = {.now_ms = tarn_now_ms()};
    json_t *result;
    tarn_status rc = tarn_function_run(node->function, &node->call, &state, &result, err);
    json_decref(result);
    tarn_function_state_dispose(&state);
    return rc;
}

static tarn_status compile_call(compiler *self, scope around, tarn_template_node *node, tarn_error *err)
{
    bool constant = true;
    tarn_status rc = tarn_call_parse(json_string_value(node->source), self->arena, &node->call, err);
    if (rc != TARN_OK)
        return rc;
    if (strcmp(node->call.name, "repeat") == 0)
        return tarn_fail(err, TARN_INVALID, "repeat belongs at the start of an array");
    if (!(node->argument_slots = tarn_arena_alloc(self->arena, node->call.count + 1, sizeof(size_t))))
        return tarn_nomem(err);
    rc = tarn_function_find(&node->call, &node->function, err);
    for (size_t i = 0; rc == TARN_OK && i < node->call.count; i++) {
        const tarn_argument *argument = &node->call.arguments[i];
        node->argument_slots[i] = TARN_NO_SLOT;
        if (!argument->quoted && is_reference(argument->text)) {
            constant = false;
            rc = resolve(self, around, argument->text, &node->argument_slots[i], err);
        }
    }
    return rc == TARN_OK && constant ? try_call(node, err) : rc;
}

static tarn_status compile_scalar(compiler *self, scope around, tarn_template_node *node, tarn_error *err)
{
    const char *text = json_string_value(node->source);
    tarn_status rc = TARN_OK;
    if (text && is_reference(text)) {
        node->kind = TARN_TEMPLATE_REFERENCE;
        rc = resolve(self, around, text, &node->referred, err);
    } else if (text && (tarn_is_call(text) || tarn_function_leads(text))) {
        node->kind = TARN_TEMPLATE_CALL;
        rc = compile_call(self, around, node, err);
    }
    if (rc != TARN_OK)
        return tarn_template_blame(node->path, node->source, err);
    /* The alternatives of a choice have one path, and so they share a slot. */
    node->slot = self->slots.count;
    if (tarn_map_get(&self->slots, tarn_bytes_of(node->path), &node->slot))
        return TARN_OK;
    return tarn_allocated(tarn_map_put(&self->slots, tarn_bytes_of(node->path), node->slot), err);
}

/* The child's path is in the compiler's buffer. */
static tarn_status add_child(compiler *self, scope around, tarn_template_node *parent, const char *key,
                             json_t *source, tarn_error *err)
{
    tarn_template_node *child = &parent->children[parent->child_count++];
    *child = (tarn_template_node){.key = key, .source = source};
    if (self->path.failed || !(child->path = tarn_arena_copy(self->arena, tarn_buf_bytes(&self->path))))
        return tarn_nomem(err);
    return compile(self, around, child, err);
}

static tarn_status compile_object(compiler *self, scope around, tarn_template_node *node, tarn_error *err)
{
    json_t *object = node->source;
    tarn_status rc = TARN_OK;
    node->kind = TARN_TEMPLATE_OBJECT;
    around.object = node->path;
    for (void *at = json_object_iter(object); rc == TARN_OK && at; at = json_object_iter_next(object, at)) {
        const char *key = json_object_iter_key(at);
        tarn_buf_clear(&self->path);
        tarn_buf_printf(&self->path, "%s%s%s", node->path, *node->path ? "." : "", key);
        rc = add_child(self, around, node, key, json_object_iter_value(at), err);
    }
    return rc;
}

/* Takes "repeat(n)" or "random()" at the start of an array. `first` is the first element after it. */
static tarn_status read_directive(compiler *self, tarn_template_node *node, size_t *first, tarn_error *err)
{
    const char *text = json_string_value(json_array_get(node->source, 0));
    tarn_call call;
    if (!text || !tarn_is_call(text))
        return TARN_OK;
    tarn_status rc = tarn_call_parse(text, self->arena, &call, err);
    if (rc != TARN_OK)
        return rc;
    bool chooses = strcmp(call.name, "random") == 0 && call.count == 0;
    if (!chooses && strcmp(call.name, "repeat") != 0)
        return TARN_OK;
    *first = 1;
    if (json_array_size(node->source) == 1)
        return tarn_fail(err, TARN_INVALID, "no element follows it");
    if (chooses) {
        node->kind = TARN_TEMPLATE_CHOICE;
    } else if (call.count == 0) {
        node->least_times = 0;
        node->most_times = MOST_REPEATS_BY_DEFAULT;
    } else {
        int64_t times;
        if (call.count > 1 || !tarn_parse_integer(tarn_bytes_of(call.arguments[0].text), &times) ||
            times < 0 || times > MAX_REPEATS)
            return tarn_fail(err, TARN_INVALID, "write repeat(), or repeat(n) with n from 0 to %d",
                             MAX_REPEATS);
        node->least_times = node->most_times = times;
    }
    return TARN_OK;
}

static tarn_status compile_array(compiler *self, scope around, tarn_template_node *node, tarn_error *err)
{
    size_t first = 0;
    node->kind = TARN_TEMPLATE_ARRAY;
    node->least_times = node->most_times = 1;
    tarn_status rc = read_directive(self, node, &first, err);
    if (rc != TARN_OK)
        return tarn_template_blame(node->path, json_array_get(node->source, 0), err);
    for (size_t i = first; rc == TARN_OK && i < json_array_size(node->source); i++) {
        tarn_buf_clear(&self->path);
        tarn_buf_printf(&self->path, "%s[%zu]", node->path,
                        node->kind == TARN_TEMPLATE_CHOICE ? 0 : i - first);
        rc = add_child(self, around, node, NULL, json_array_get(node->source, i), err);
    }
    return rc;
}

static tarn_status compile(compiler *self, scope around, tarn_template_node *node, tarn_error *err)
{
    bool is_object = json_is_object(node->source);
    if (!is_object && !json_is_array(node->source))
        return compile_scalar(self, around, node, err);
    if (++around.depth > MAX_DEPTH)
        return tarn_fail(err, TARN_INVALID, "it nests more than %d deep", MAX_DEPTH);
    size_t size = is_object ? json_object_size(node->source) : json_array_size(node->source);
    if (!(node->children = tarn_arena_alloc(self->arena, size + 1, sizeof *node->children)))
        return tarn_nomem(err);
    return is_object ? compile_object(self, around, node, err) : compile_array(self, around, node, err);
}

tarn_status tarn_template_compile(json_t *source, tarn_arena *arena, tarn_template *out, tarn_error *err)
{
    if (!json_is_object(source))
        return tarn_fail(err, TARN_INVALID, "it must be a JSON object");
    compiler self = {.arena = arena};
    out->root = (tarn_template_node){.path = "", .source = source};
    tarn_status rc = compile(&self, (scope){.object = ""}, &out->root, err);
    out->slot_count = self.slots.count;
    tarn_map_dispose(&self.slots);
    tarn_buf_dispose(&self.path);
    return rc;
}
