#include "generate/function.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "generate/time_text.h"
#include "model/number.h"

enum {
    MAX_TEXT_SIZE = 1 << 20
};

/* One call under way. A function sets `result`, or else writes `text`. */
typedef struct invocation {
    const tarn_argument *arguments;
    size_t count;
    tarn_function_state *state;
    tarn_dice *dice;
    json_t *result;
    tarn_buf text;
} invocation;

struct tarn_function {
    const char *name, *usage;
    size_t least, most; /* Arguments. */
    tarn_status (*run)(invocation *call, tarn_error *err);
};

static tarn_status give(invocation *call, json_t *result, tarn_error *err)
{
    call->result = result;
    return tarn_allocated(result != NULL, err);
}

/* Leaves `out` alone if the argument was not given. */
static tarn_status take_whole(const invocation *call, size_t index, int64_t least, int64_t most, int64_t *out,
                              tarn_error *err)
{
    if (index >= call->count)
        return TARN_OK;
    tarn_bytes text = tarn_bytes_of(call->arguments[index].text);
    if (tarn_parse_integer(text, out) && *out >= least && *out <= most)
        return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "\"%.*s\" is not a whole number from %" PRId64 " to %" PRId64,
                     TARN_SHOW(text), least, most);
}

static bool parse_finite(const char *text, double *out)
{
    return tarn_parse_real(tarn_bytes_of(text), false, out) && isfinite(*out);
}

static tarn_status refuse_bounds(tarn_error *err)
{
    return tarn_fail(err, TARN_INVALID, "the lower bound is above the upper one");
}

static tarn_status draw_text(invocation *call, const char *alphabet, tarn_error *err)
{
    int64_t size = 0;
    tarn_status rc = take_whole(call, 0, 0, MAX_TEXT_SIZE, &size, err);
    if (rc == TARN_OK)
        tarn_dice_text(call->dice, alphabet, (size_t)size, &call->text);
    return rc;
}

static tarn_status run_alpha(invocation *call, tarn_error *err)
{
    return draw_text(call, TARN_LETTERS, err);
}

static tarn_status run_alpha_numeric(invocation *call, tarn_error *err)
{
    return draw_text(call, TARN_LETTERS "0123456789", err);
}

static tarn_status run_first_name(invocation *call, tarn_error *err)
{
    static const char *const names[] = {"Aiko",  "Amara", "Bruno", "Chen", "Dalia", "Emil",
                                        "Farah", "Goran", "Hana",  "Ivan", "Jonas", "Kofi",
                                        "Leila", "Mateo", "Nora",  "Omar", "Priya", "Rosa",
                                        "Sven",  "Tomas", "Uma",   "Vera", "Wei",   "Zara"};
    return give(call, json_string(TARN_DICE_PICK(call->dice, names)), err);
}

static tarn_status run_last_name(invocation *call, tarn_error *err)
{
    static const char *const names[] = {"Adeyemi", "Berg",   "Costa",  "Dubois", "Evans",  "Fischer",
                                        "Garcia",  "Haddad", "Ito",    "Jensen", "Kim",    "Lopez",
                                        "Mensah",  "Novak",  "Okafor", "Patel",  "Quinn",  "Rossi",
                                        "Silva",   "Tanaka", "Varga",  "Wang",   "Yilmaz", "Zhang"};
    return give(call, json_string(TARN_DICE_PICK(call->dice, names)), err);
}

static tarn_status run_uuid(invocation *call, tarn_error *err)
{
    tarn_dice_uuid(call->dice, &call->text);
    return tarn_buf_status(&call->text, err);
}

static tarn_status run_string_merge(invocation *call, tarn_error *err)
{
    for (size_t i = 1; i < call->count; i++) {
        tarn_buf_printf(&call->text, "%s%s", i > 1 ? call->arguments[0].text : "", call->arguments[i].text);
        if (call->text.size > MAX_TEXT_SIZE)
            return tarn_fail(err, TARN_INVALID, "the result is longer than %d bytes", MAX_TEXT_SIZE);
    }
    return TARN_OK;
}

static tarn_status run_boolean(invocation *call, tarn_error *err)
{
    return give(call, json_boolean(tarn_dice_below(call->dice, 2)), err);
}

static tarn_status draw_whole(invocation *call, int64_t limit, tarn_error *err)
{
    int64_t bounds[] = {0, limit};
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < TARN_COUNT(bounds); i++)
        rc = take_whole(call, i, -limit - 1, limit, &bounds[i], err);
    if (rc != TARN_OK)
        return rc;
    if (bounds[0] > bounds[1])
        return refuse_bounds(err);
    return give(call, json_integer(tarn_dice_between(call->dice, bounds[0], bounds[1])), err);
}

static tarn_status run_integer(invocation *call, tarn_error *err)
{
    return draw_whole(call, INT32_MAX, err);
}

static tarn_status run_long(invocation *call, tarn_error *err)
{
    return draw_whole(call, INT64_MAX, err);
}

static tarn_status run_double(invocation *call, tarn_error *err)
{
    double bounds[] = {0, DBL_MAX};
    for (size_t i = 0; i < call->count && i < TARN_COUNT(bounds); i++)
        if (!parse_finite(call->arguments[i].text, &bounds[i]))
            return tarn_fail(err, TARN_INVALID, "\"%.*s\" is not a number",
                             TARN_SHOW(tarn_bytes_of(call->arguments[i].text)));
    if (bounds[0] > bounds[1])
        return refuse_bounds(err);
    /* The bounds' difference may overflow, where their weighted mean does not. */
    double share = tarn_dice_fraction(call->dice), value = fma(bounds[1], share, bounds[0] * (1 - share));
    if (fabs(value) < 0x1p53)
        value = round(value * 1e4) / 1e4 + 0.0; /* Adding 0 turns -0 into 0. */
    return give(call, json_real(fmin(fmax(value, bounds[0]), bounds[1])), err);
}

static tarn_status take_now(const invocation *call, int64_t *out_ms, tarn_error *err)
{
    *out_ms = call->state->now_ms;
    return call->count ? tarn_time_parse_offset(call->arguments[0].text, *out_ms, out_ms, err) : TARN_OK;
}

static tarn_status draw_time(const invocation *call, int64_t *out_ms, tarn_error *err)
{
    int64_t now_ms = call->state->now_ms, bounds[] = {0, now_ms};
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < call->count && i < TARN_COUNT(bounds); i++)
        rc = tarn_time_parse_bound(call->arguments[i].text, now_ms, &bounds[i], err);
    if (rc != TARN_OK)
        return rc;
    if (bounds[0] > bounds[1])
        return refuse_bounds(err);
    *out_ms = tarn_dice_between(call->dice, bounds[0], bounds[1]);
    return TARN_OK;
}

static tarn_status run_now(invocation *call, tarn_error *err)
{
    int64_t time_ms;
    tarn_status rc = take_now(call, &time_ms, err);
    if (rc == TARN_OK)
        tarn_time_text_local(time_ms, &call->text);
    return rc;
}

static tarn_status run_now_timestamp(invocation *call, tarn_error *err)
{
    int64_t time_ms;
    tarn_status rc = take_now(call, &time_ms, err);
    return rc == TARN_OK ? give(call, json_integer(time_ms), err) : rc;
}

static tarn_status run_date(invocation *call, tarn_error *err)
{
    int64_t time_ms;
    tarn_status rc = draw_time(call, &time_ms, err);
    if (rc == TARN_OK)
        tarn_time_text_local(time_ms, &call->text);
    return rc;
}

static tarn_status run_timestamp(invocation *call, tarn_error *err)
{
    int64_t time_ms;
    tarn_status rc = draw_time(call, &time_ms, err);
    return rc == TARN_OK ? give(call, json_integer(time_ms), err) : rc;
}

static json_t *literal(const tarn_argument *argument)
{
    const char *text = argument->text;
    int64_t whole;
    double real;
    if (argument->quoted)
        return json_string(text);
    if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)
        return json_boolean(strcasecmp(text, "true") == 0);
    if (tarn_parse_integer(tarn_bytes_of(text), &whole))
        return json_integer(whole);
    return strchr(text, '.') && parse_finite(text, &real) ? json_real(real) : json_string(text);
}

static tarn_status run_random(invocation *call, tarn_error *err)
{
    return give(call, literal(&call->arguments[tarn_dice_below(call->dice, call->count)]), err);
}

/* Gives `first` for a new name, and after that `step` more than the last time. */
static tarn_status step_on(invocation *call, json_t **latest, int64_t first, int64_t step, tarn_error *err)
{
    const char *name = call->arguments[0].text;
    const json_t *last = json_object_get(*latest, name);
    int64_t value = first;
    if (last && __builtin_add_overflow(json_integer_value(last), step, &value))
        return tarn_fail(err, TARN_INVALID, "it has outgrown a long");
    if (!*latest)
        *latest = json_object();
    call->result = json_integer(value);
    return tarn_allocated(json_object_set(*latest, name, call->result) == 0, err);
}

static tarn_status run_counter(invocation *call, tarn_error *err)
{
    return step_on(call, &call->state->counters, 0, 1, err);
}

static tarn_status run_random_increment(invocation *call, tarn_error *err)
{
    int64_t base = 0, least = 0, most = 0;
    tarn_status rc = take_whole(call, 1, INT64_MIN, INT64_MAX, &base, err);
    if (rc == TARN_OK)
        rc = take_whole(call, 2, INT64_MIN, INT64_MAX, &least, err);
    if (rc == TARN_OK)
        rc = take_whole(call, 3, least, INT64_MAX, &most, err);
    if (rc != TARN_OK)
        return rc;
    return step_on(call, &call->state->increments, base, tarn_dice_between(call->dice, least, most), err);
}

static const tarn_function functions[] = {
    {"alpha", "length", 1, 1, run_alpha},
    {"alphaNumeric", "length", 1, 1, run_alpha_numeric},
    {"boolean", "", 0, 0, run_boolean},
    {"counter", "name", 1, 1, run_counter},
    {"date", "[min[, max]]", 0, 2, run_date},
    {"double", "[min[, max]]", 0, 2, run_double},
    {"firstName", "", 0, 0, run_first_name},
    {"integer", "[min[, max]]", 0, 2, run_integer},
    {"lastName", "", 0, 0, run_last_name},
    {"long", "[min[, max]]", 0, 2, run_long},
    {"now", "[offset]", 0, 1, run_now},
    {"nowTimestamp", "[offset]", 0, 1, run_now_timestamp},
    {"random", "a, b, ...", 1, SIZE_MAX, run_random},
    {"randomIncrementLong", "name, base, minStep, maxStep", 4, 4, run_random_increment},
    {"stringMerge", "separator, a, b, ...", 1, SIZE_MAX, run_string_merge},
    {"timestamp", "[min[, max]]", 0, 2, run_timestamp},
    {"uuid", "", 0, 0, run_uuid},
};

bool tarn_function_leads(const char *text)
{
    tarn_bytes name = tarn_bytes_over(text, strcspn(text, "("));
    for (size_t i = 0; i < TARN_COUNT(functions); i++)
        if (tarn_bytes_is(name, functions[i].name))
            return strchr(text + name.size, ')') != NULL;
    return false;
}

tarn_status tarn_function_find(const tarn_call *call, const tarn_function **out, tarn_error *err)
{
    for (size_t i = 0; i < TARN_COUNT(functions); i++) {
        const tarn_function *function = *out = &functions[i];
        if (strcmp(call->name, function->name) != 0)
            continue;
        if (call->count < function->least || call->count > function->most)
            return tarn_fail(err, TARN_INVALID, "write %s(%s)", function->name, function->usage);
        return TARN_OK;
    }
    tarn_buf known = {0};
    for (size_t i = 0; i < TARN_COUNT(functions); i++)
        tarn_buf_printf(&known, "%s%s", i ? ", " : "", functions[i].name);
    tarn_error_set(err, TARN_INVALID, "unknown function %.80s; the functions are %s", call->name,
                   tarn_buf_string(&known));
    tarn_buf_dispose(&known);
    return TARN_INVALID;
}

tarn_status tarn_function_run(const tarn_function *function, const tarn_call *call,
                              tarn_function_state *state, json_t **out, tarn_error *err)
{
    invocation run = {
        .arguments = call->arguments, .count = call->count, .state = state, .dice = &state->dice};
    tarn_status rc = function->run(&run, err);
    if (rc == TARN_OK && !run.result) {
        const char *text = tarn_buf_string(&run.text);
        rc = give(&run, run.text.failed ? NULL : json_string(text), err);
    }
    tarn_buf_dispose(&run.text);
    if (rc != TARN_OK)
        json_decref(run.result);
    *out = rc == TARN_OK ? run.result : NULL;
    return rc;
}

void tarn_function_state_dispose(tarn_function_state *state)
{
    json_decref(state->counters);
    json_decref(state->increments);
    *state = (tarn_function_state){0};
}
