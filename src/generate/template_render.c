/* Makes one event from a compiled template. */
#include "base/runtime.h"
#include "generate/event_text.h"
#include "generate/template.h"

enum {
    MAX_EVENT_BYTES = 64 << 20,
    VALUE_BYTES = 64, /* About what jansson spends on a value, beside its text. */
};

typedef struct renderer {
    tarn_function_state *state;
    json_t **slots;   /* Borrowed from the event. NULL where a choice or a repeat has made nothing. */
    tarn_arena arena; /* For arguments that were references. */
    size_t event_bytes;
} renderer;

static tarn_status render(renderer *self, const tarn_template_node *node, json_t **out, tarn_error *err);

static tarn_status fill_argument(renderer *self, json_t *value, tarn_argument *out, tarn_error *err)
{
    if (!value || json_is_null(value))
        return tarn_fail(err, TARN_INVALID, "%.80s has no value in this event", out->text);
    out->quoted = json_is_string(value);
    if (out->quoted) {
        out->text = json_string_value(value);
        return TARN_OK;
    }
    tarn_buf text = {0};
    tarn_event_text(value, &text);
    out->text = text.failed ? NULL : tarn_arena_copy(&self->arena, tarn_buf_bytes(&text));
    tarn_buf_dispose(&text);
    return tarn_allocated(out->text != NULL, err);
}

static tarn_status render_call(renderer *self, const tarn_template_node *node, json_t **out, tarn_error *err)
{
    tarn_call call = node->call;
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < call.count; i++) {
        if (node->argument_slots[i] == TARN_NO_SLOT)
            continue;
        if (call.arguments == node->call.arguments) {
            if (!(call.arguments = tarn_arena_alloc(&self->arena, call.count, sizeof *call.arguments)))
                return tarn_nomem(err);
            memcpy(call.arguments, node->call.arguments, call.count * sizeof *call.arguments);
        }
        rc = fill_argument(self, self->slots[node->argument_slots[i]], &call.arguments[i], err);
    }
    if (rc == TARN_OK)
        rc = tarn_function_run(node->function, &call, self->state, out, err);
    tarn_arena_dispose(&self->arena);
    return rc == TARN_OK ? TARN_OK : tarn_template_blame(node->path, node->source, err);
}

static tarn_status add_child(renderer *self, const tarn_template_node *child, json_t *parent, tarn_error *err)
{
    json_t *value = NULL;
    tarn_status rc = render(self, child, &value, err);
    if (rc != TARN_OK) {
        json_decref(value);
        return rc;
    }
    self->event_bytes += VALUE_BYTES + json_string_length(value) + (child->key ? strlen(child->key) : 0);
    if ((child->key ? json_object_set_new(parent, child->key, value)
                    : json_array_append_new(parent, value)) != 0)
        return tarn_nomem(err);
    if (self->event_bytes > MAX_EVENT_BYTES)
        return tarn_fail(err, TARN_INVALID, "%.*s: the event needs more than %d MiB",
                         TARN_SHOW(tarn_bytes_of(child->path)), MAX_EVENT_BYTES >> 20);
    return TARN_OK;
}

static tarn_status add_children(renderer *self, const tarn_template_node *node, json_t *parent,
                                tarn_error *err)
{
    tarn_dice *dice = &self->state->dice;
    if (!parent)
        return tarn_nomem(err);
    if (node->kind == TARN_TEMPLATE_CHOICE)
        return add_child(self, &node->children[tarn_dice_below(dice, node->child_count)], parent, err);
    int64_t times =
        node->kind == TARN_TEMPLATE_ARRAY ? tarn_dice_between(dice, node->least_times, node->most_times) : 1;
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < (size_t)times * node->child_count; i++)
        rc = add_child(self, &node->children[i % node->child_count], parent, err);
    return rc;
}

/* The caller owns `out` after a failure too. */
static tarn_status render(renderer *self, const tarn_template_node *node, json_t **out, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    switch (node->kind) {
    case TARN_TEMPLATE_OBJECT:
        return add_children(self, node, *out = json_object(), err);
    case TARN_TEMPLATE_ARRAY:
    case TARN_TEMPLATE_CHOICE:
        return add_children(self, node, *out = json_array(), err);
    case TARN_TEMPLATE_LITERAL:
        *out = json_incref(node->source);
        break;
    case TARN_TEMPLATE_REFERENCE:
        *out = self->slots[node->referred] ? json_incref(self->slots[node->referred]) : json_null();
        break;
    case TARN_TEMPLATE_CALL:
        rc = render_call(self, node, out, err);
        break;
    }
    self->slots[node->slot] = *out;
    return rc;
}

tarn_status tarn_template_render(const tarn_template *template, tarn_function_state *state, json_t **out,
                                 tarn_error *err)
{
    renderer self = {.state = state, .slots = tarn_alloc(template->slot_count, sizeof *self.slots)};
    *out = NULL;
    tarn_status rc = self.slots ? render(&self, &template->root, out, err) : tarn_nomem(err);
    tarn_free(self.slots);
    if (rc != TARN_OK) {
        json_decref(*out);
        *out = NULL;
    }
    return rc;
}
