/* Turns tests of a column into tests of the partition fields made from it. */
#include "model/calendar.h"
#include "model/sieve_node.h"

typedef struct projector {
    const tarn_sieve *sieve;
    const tarn_partition_spec *spec;
    tarn_arena *arena;
} projector;

static bool truncates_integers(tarn_transform transform, tarn_type source)
{
    return transform.kind == TARN_TRUNCATE && (source.kind == TARN_INT || source.kind == TARN_LONG);
}

/* Whether the transform keeps the order around this value. A long may be in files from when it was an int. */
static bool is_orderly(tarn_transform transform, const tarn_value *value)
{
    int64_t integer = value->integer, width = transform.argument;
    if (truncates_integers(transform, value->type))
        return integer >= INT64_MIN + width && (integer < INT32_MIN || integer >= INT32_MIN + width);
    return transform.kind != TARN_HOUR || integer / TARN_HOUR_US == (int32_t)(integer / TARN_HOUR_US);
}

/* The next value up or down, so that `x < 2009-01-01` leaves out January. Itself if there is none. */
static tarn_value step(tarn_value value, int direction)
{
    int64_t most = value.type.kind == TARN_INT || value.type.kind == TARN_DATE ? INT32_MAX : INT64_MAX;
    if (value.type.kind == TARN_DECIMAL)
        value.decimal += direction;
    else if (value.type.kind < TARN_STRING && value.integer != (direction > 0 ? most : -most - 1))
        value.integer += direction;
    return value;
}

/* Iceberg's Java library, up to 0.10, put times before 1970 one period too high. */
static bool may_be_one_higher(tarn_transform transform, const tarn_value *result)
{
    return tarn_transform_is_temporal(transform) && result->integer < 0;
}

/* The lowest integers wrap around to the top when they are truncated, so `<=` must let their partition in. */
static bool admit_wrapped(const projector *self, tarn_transform transform, tarn_sieve_node *test)
{
    tarn_sieve_node *either = tarn_arena_alloc(self->arena, 2, sizeof *either);
    tarn_value *wrapped = tarn_arena_alloc(self->arena, 2, sizeof *wrapped);
    if (!either || !wrapped)
        return false;
    const tarn_value lowest[] = {tarn_value_integer(TARN_INT, INT32_MIN),
                                 tarn_value_integer(TARN_LONG, INT64_MIN)};
    for (size_t i = 0; i < TARN_COUNT(lowest); i++)
        wrapped[i] = tarn_value_integer(test->literals->type.kind,
                                        tarn_transform_apply(transform, &lowest[i]).integer);
    either[0] = *test;
    either[1] = (tarn_sieve_node){TARN_IN, .field = test->field, .literals = wrapped, .count = 2};
    tarn_sieve_join(TARN_OR, either, 2, test);
    return true;
}

/* Whether the transform's results say more of the test than whether the value is null. */
static bool is_projectable(const tarn_sieve_node *test, tarn_transform transform)
{
    for (size_t i = 0; i < test->count; i++)
        if (!is_orderly(transform, &test->literals[i]))
            return false;
    if (test->op == TARN_IN)
        return !test->negated;
    if (test->op != TARN_STARTS_WITH || transform.kind != TARN_TRUNCATE)
        return transform.kind != TARN_BUCKET;
    /* Values that do not start with a longer prefix may share a partition with those that do. */
    return !test->negated ||
           tarn_transform_apply(transform, test->literals).bytes.size == test->literals->bytes.size;
}

static bool project_test(const projector *self, const tarn_sieve_node *test, size_t place,
                         tarn_sieve_node *out)
{
    tarn_transform transform = self->spec->fields[place].transform;
    *out = *test;
    out->field = place;
    if (transform.kind == TARN_IDENTITY || test->op == TARN_IS_NULL)
        return true;
    if (!is_projectable(test, transform)) {
        *out = (tarn_sieve_node){.op = TARN_IS_NULL, .negated = true, .field = place};
        return true;
    }
    tarn_value *results = tarn_arena_alloc(self->arena, 2 * test->count, sizeof *results);
    if (!results)
        return false;
    out->op = test->op == TARN_LESS ? TARN_AT_MOST : test->op == TARN_GREATER ? TARN_AT_LEAST : test->op;
    out->literals = results;
    out->count = 0;
    for (size_t i = 0; i < test->count; i++) {
        tarn_value literal = test->literals[i], next = step(literal, test->op == TARN_LESS ? -1 : 1);
        bool steps = out->op != test->op && is_orderly(transform, &next);
        tarn_value result = tarn_transform_apply(transform, steps ? &next : &literal);
        if (may_be_one_higher(transform, &result) && out->op != TARN_AT_LEAST) {
            if (out->op == TARN_IN)
                results[out->count++] = result;
            result.integer++;
        }
        results[out->count++] = result;
    }
    return out->op != TARN_AT_MOST || !truncates_integers(transform, results->type) ||
           admit_wrapped(self, transform, out);
}

static bool is_made_from(const tarn_partition_field *field, const tarn_sieve_field *source)
{
    return field->source_id == source->id && field->transform.kind != TARN_VOID &&
           tarn_transform_accepts(field->transform, source->type);
}

static bool project(const projector *self, const tarn_sieve_node *node, tarn_sieve_node *out)
{
    bool is_test = node->op > TARN_OR;
    size_t count = is_test ? self->spec->count : node->count;
    tarn_sieve_node *operands = tarn_arena_alloc(self->arena, count, sizeof *operands);
    bool ok = operands != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        if (!is_test)
            ok = project(self, &node->operands[i], &operands[i]);
        else if (is_made_from(&self->spec->fields[i], &self->sieve->fields[node->field]))
            ok = project_test(self, node, i, &operands[i]);
        else
            operands[i] = (tarn_sieve_node){.op = TARN_AND};
    }
    if (ok)
        tarn_sieve_join(is_test ? TARN_AND : node->op, operands, count, out);
    return ok;
}

bool tarn_sieve_project(const tarn_sieve *sieve, const tarn_partition_spec *spec, tarn_arena *arena,
                        tarn_sieve *out)
{
    *out = (tarn_sieve){0};
    if (!sieve->root)
        return true;
    tarn_sieve_node *node = tarn_arena_alloc(arena, 1, sizeof *node);
    out->fields = tarn_arena_alloc(arena, spec->count, sizeof *out->fields);
    if (!node || !out->fields || !project(&(projector){sieve, spec, arena}, sieve->root, node))
        return false;
    for (; out->field_count < spec->count; out->field_count++) {
        const tarn_partition_field *field = &spec->fields[out->field_count];
        for (size_t i = 0; i < sieve->field_count; i++)
            if (is_made_from(field, &sieve->fields[i]))
                out->fields[out->field_count] = (tarn_sieve_field){
                    field->id, tarn_transform_result(field->transform, sieve->fields[i].type)};
    }
    out->root = tarn_sieve_node_passes_all(node) ? NULL : node;
    return true;
}
