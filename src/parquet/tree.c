#include "parquet/tree.h"

#include "base/runtime.h"
#include "parquet/convert.h"

enum {
    LONGEST_FIXED = 1 << 20
};

/* The elements come depth first. */
typedef struct builder {
    tarn_pq_tree *tree;
    const tarn_pq_element *next;
    size_t left;
    size_t unmet; /* Children that groups have claimed, and that are still to come. */
    int32_t made_up_id;
} builder;

/* A field that is being filled in. */
typedef struct place {
    tarn_field *field;
    tarn_pq_node *node;
    size_t depth;
} place;

static tarn_status add_field(builder *state, place at, tarn_pq_levels around, tarn_error *err);

/* Takes the next element, which its parent has claimed. */
static tarn_status take(builder *state, tarn_pq_element *out, tarn_error *err)
{
    *out = *state->next++;
    state->left--;
    state->unmet--;
    if (out->child_count < 0 || (size_t)out->child_count > state->left - state->unmet)
        return tarn_fail(err, TARN_CORRUPT, "the schema ends within \"%.*s\"", TARN_SHOW(out->name));
    state->unmet += (size_t)out->child_count;
    return TARN_OK;
}

static place child_of(place parent, size_t index)
{
    return (place){&parent.field->children[index], &parent.node->children[index], parent.depth + 1};
}

static tarn_status make_nested(builder *state, place at, tarn_kind kind, size_t child_count, tarn_error *err)
{
    if (at.depth > TARN_MAX_DEPTH - 1)
        return tarn_fail(err, TARN_UNSUPPORTED, "columns nest more than %d deep", TARN_MAX_DEPTH);
    at.field->type = tarn_type_of(kind);
    at.field->children = tarn_alloc(child_count, sizeof *at.field->children);
    at.node->children = tarn_arena_alloc(&state->tree->arena, child_count, sizeof *at.node->children);
    if (!at.field->children || !at.node->children)
        return tarn_nomem(err);
    at.field->child_count = child_count;
    return TARN_OK;
}

static tarn_pq_levels within_list(tarn_pq_levels list)
{
    return (tarn_pq_levels){list.repetition + 1, list.definition + 1, list.definition + 1};
}

static tarn_status add_children(builder *state, place at, tarn_kind kind, size_t count, tarn_error *err)
{
    tarn_pq_levels around = kind == TARN_STRUCT ? at.node->levels : within_list(at.node->levels);
    tarn_status rc = make_nested(state, at, kind, count, err);
    for (size_t i = 0; rc == TARN_OK && i < count; i++)
        rc = add_field(state, child_of(at, i), around, err);
    return rc;
}

static tarn_status make_leaf(builder *state, place at, const tarn_pq_element *element, tarn_error *err)
{
    bool fixed = element->physical == TARN_PQ_FIXED_LEN_BYTE_ARRAY;
    if (element->physical < TARN_PQ_BOOLEAN || element->physical > TARN_PQ_FIXED_LEN_BYTE_ARRAY ||
        (fixed && (element->type_length < 1 || element->type_length > LONGEST_FIXED)))
        return tarn_fail(err, TARN_CORRUPT, "\"%.*s\" has no valid type", TARN_SHOW(element->name));
    at.node->form =
        (tarn_pq_form){element->physical, tarn_pq_width(element->physical, (size_t)element->type_length),
                       element->annotation};
    at.node->chunk_index = state->tree->leaf_count++;
    at.field->type = tarn_pq_type_of(&at.node->form);
    return TARN_OK;
}

static tarn_status describe(builder *state, place at, const tarn_pq_element *element, tarn_pq_levels around,
                            tarn_error *err);

/* Makes a list whose items are the repeated element itself, as in the older layouts. */
static tarn_status make_bare_list(builder *state, place at, tarn_pq_element repeated, tarn_error *err)
{
    repeated.name = tarn_bytes_of("element");
    repeated.repetition = TARN_PQ_REQUIRED;
    tarn_status rc = make_nested(state, at, TARN_LIST, 1, err);
    return rc == TARN_OK ? describe(state, child_of(at, 0), &repeated, within_list(at.node->levels), err)
                         : rc;
}

static bool is_named_as_item(tarn_bytes name, tarn_bytes list_name)
{
    return tarn_bytes_is(name, "array") || (tarn_bytes_starts(name, list_name) &&
                                            tarn_bytes_is(tarn_bytes_after(name, list_name.size), "_tuple"));
}

/* For a group marked as a list or a map, whose only child is repeated. A map without values is a list. */
static tarn_status make_collection(builder *state, place at, const tarn_pq_element *group, tarn_error *err)
{
    tarn_pq_element repeated;
    tarn_status rc = take(state, &repeated, err);
    if (rc != TARN_OK)
        return rc;
    if (group->annotation.logical == TARN_PQ_MAP && repeated.child_count == 2)
        return add_children(state, at, TARN_MAP, 2, err);
    if (repeated.child_count != 1 || state->next->repetition == TARN_PQ_REPEATED ||
        is_named_as_item(repeated.name, group->name))
        return make_bare_list(state, at, repeated, err);
    return add_children(state, at, TARN_LIST, 1, err);
}

static tarn_status describe(builder *state, place at, const tarn_pq_element *element, tarn_pq_levels around,
                            tarn_error *err)
{
    if (element->repetition < TARN_PQ_REQUIRED || element->repetition > TARN_PQ_REPEATED)
        return tarn_fail(err, TARN_CORRUPT, "\"%.*s\" has no valid repetition", TARN_SHOW(element->name));
    at.field->id = element->has_id ? element->id : --state->made_up_id;
    at.field->required = element->repetition != TARN_PQ_OPTIONAL;
    if (!(at.field->name = tarn_copy_text(element->name)))
        return tarn_nomem(err);
    around.definition += !at.field->required;
    *at.node = (tarn_pq_node){.field = at.field, .levels = around};
    state->tree->has_ids |= element->has_id;

    if (element->repetition == TARN_PQ_REPEATED) {
        tarn_pq_element item = *element;
        item.has_id = false;
        return make_bare_list(state, at, item, err);
    }
    if (element->child_count == 0)
        return make_leaf(state, at, element, err);
    if ((element->annotation.logical == TARN_PQ_LIST || element->annotation.logical == TARN_PQ_MAP) &&
        element->child_count == 1 && state->next->repetition == TARN_PQ_REPEATED)
        return make_collection(state, at, element, err);
    return add_children(state, at, TARN_STRUCT, (size_t)element->child_count, err);
}

static tarn_status add_field(builder *state, place at, tarn_pq_levels around, tarn_error *err)
{
    tarn_pq_element element;
    tarn_status rc = take(state, &element, err);
    return rc == TARN_OK ? describe(state, at, &element, around, err) : rc;
}

/* Siblings come before their children, so that columns get 1, 2, 3, as Iceberg numbers them. */
static void number_fields(tarn_field *parent, int32_t *last_id)
{
    for (size_t i = 0; i < parent->child_count; i++)
        parent->children[i].id = ++*last_id;
    for (size_t i = 0; i < parent->child_count; i++)
        number_fields(&parent->children[i], last_id);
}

tarn_status tarn_pq_tree_build(tarn_pq_tree *tree, const tarn_pq_element *elements, size_t count,
                               tarn_error *err)
{
    builder state = {tree, elements, count, .unmet = 1};
    tarn_pq_element root;
    if (count == 0)
        return tarn_fail(err, TARN_CORRUPT, "the file has no schema");
    tree->root.field = &tree->fields;
    tarn_status rc = take(&state, &root, err);
    if (rc == TARN_OK)
        rc = add_children(&state, (place){&tree->fields, &tree->root, 0}, TARN_STRUCT,
                          (size_t)root.child_count, err);
    if (rc == TARN_OK && state.left > 0)
        return tarn_fail(err, TARN_CORRUPT, "the schema has fields that belong to no group");
    if (rc == TARN_OK && !tree->has_ids)
        number_fields(&tree->fields, &(int32_t){0});
    return rc;
}

void tarn_pq_tree_dispose(tarn_pq_tree *tree)
{
    tarn_field_dispose(&tree->fields);
    tarn_arena_dispose(&tree->arena);
}
