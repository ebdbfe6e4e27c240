/* Arithmetic and the functions of numbers. Dividing by zero gives null. */
#include <math.h>

#include "model/number.h"
#include "sql/coercion.h"
#include "sql/decimal.h"
#include "sql/function.h"

enum {
    WHOLE_QUOTIENT = 'q',
    POSITIVE_REMAINDER = 'p'
};

static tarn_value real_result(const tarn_term *call, double real)
{
    return (tarn_value){.real = tarn_term_kind_of(call) == TARN_FLOAT ? (float)real : real};
}

static bool is_integer(const tarn_term *term)
{
    return tarn_kind_is_integer(tarn_term_kind_of(term));
}

/* A string counts as a double, and a bare NULL as what stands beside it. */
static bool make_numbers(tarn_typist *t, tarn_term *call)
{
    for (size_t i = 0; i < 2; i++) {
        const tarn_field *other = call->args[1 - i]->type;
        if (tarn_term_kind_of(call->args[i]) == TARN_STRING)
            call->args[i] =
                tarn_cast(t, call->args[i],
                          tarn_is_void(call->args[i]->type) && tarn_kind_is_number(other->type.kind)
                              ? other
                              : tarn_plain_type(TARN_DOUBLE),
                          TARN_IMPLICIT);
    }
    return tarn_kind_is_number(tarn_term_kind_of(call->args[0])) &&
           tarn_kind_is_number(tarn_term_kind_of(call->args[1]));
}

static tarn_term *resolve_arithmetic(tarn_typist *t, tarn_term *call)
{
    tarn_term **args = call->args;
    int operation = call->function->variant;
    if (operation == '+' && tarn_term_kind_of(args[1]) == TARN_DATE)
        TARN_SWAP(tarn_term *, args[0], args[1]);
    if ((operation == '+' || operation == '-') && tarn_term_kind_of(args[0]) == TARN_DATE &&
        tarn_term_kind_of(args[1]) == TARN_INT)
        return tarn_apply(t, operation == '+' ? "date_add" : "date_sub", args, 2);
    if (!make_numbers(t, call))
        return tarn_refuse_arguments(t, call);
    tarn_kind kind = tarn_wider_type(t, args[0]->type, args[1]->type, false)->type.kind;
    if (operation == WHOLE_QUOTIENT && !tarn_kind_is_integer(kind))
        return tarn_refuse_arguments(t, call);
    kind = operation == WHOLE_QUOTIENT                ? TARN_LONG
           : operation == '/' && kind != TARN_DECIMAL ? TARN_DOUBLE
                                                      : kind;
    for (size_t i = 0; i < 2; i++) {
        tarn_type type = kind == TARN_DECIMAL ? tarn_decimal_type_of(args[i]) : tarn_type_of(kind);
        args[i] = tarn_cast(t, args[i], tarn_sized_type(t, type), TARN_EXPLICIT);
    }
    call->type = args[0]->type;
    if (kind == TARN_DECIMAL && operation == POSITIVE_REMAINDER)
        return tarn_refuse_arguments(t, call);
    if (kind == TARN_DECIMAL)
        call->type = tarn_sized_type(
            t, tarn_decimal_result(args[0]->type->type, (char)operation, args[1]->type->type));
    return call;
}

static tarn_int128 compute_integers(tarn_int128 a, int operation, tarn_int128 b)
{
    switch (operation) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case WHOLE_QUOTIENT:
        return a / b;
    default:
        return operation == POSITIVE_REMAINDER && a % b < 0 ? (a % b + b) % b : a % b;
    }
}

static double compute_reals(const tarn_term *call, double a, double b)
{
    switch (call->function->variant) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '/':
        return a / b;
    default:
        a = fmod(a, b);
        return call->function->variant == POSITIVE_REMAINDER && a < 0 ? fmod(real_result(call, a + b).real, b)
                                                                      : a;
    }
}

static tarn_value compute(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    int operation = call->function->variant;
    bool divides = operation != '+' && operation != '-' && operation != '*';
    tarn_value result = {0};
    if (is_integer(call))
        return divides && args[1].integer == 0
                   ? TARN_NULL
                   : tarn_checked_result(e, call,
                                         compute_integers(args[0].integer, operation, args[1].integer));
    if (tarn_term_kind_of(call) != TARN_DECIMAL)
        return divides && args[1].real == 0
                   ? TARN_NULL
                   : real_result(call, compute_reals(call, args[0].real, args[1].real));
    if (divides && args[1].decimal == 0)
        return TARN_NULL;
    return tarn_decimal_compute(tarn_decimal_of(&args[0]), (char)operation, tarn_decimal_of(&args[1]),
                                call->type->type, &result.decimal)
               ? result
               : tarn_overflow(e, call);
}

static tarn_term *resolve_as_first(tarn_typist *t, tarn_term *call)
{
    call->type = tarn_sized_type(t, call->args[0]->type->type);
    return call;
}

/* The variant is the sign to apply, or 0 for the magnitude. */
static tarn_value apply_sign(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    int sign = call->function->variant;
    if (tarn_kind_is_real(tarn_term_kind_of(call)))
        return real_result(call, sign ? sign * args[0].real : fabs(args[0].real));
    tarn_int128 number = is_integer(call) ? args[0].integer : args[0].decimal;
    number *= sign ? sign : number < 0 ? -1 : 1;
    return is_integer(call) ? tarn_checked_result(e, call, number) : (tarn_value){.decimal = number};
}

static tarn_term *resolve_bits(tarn_typist *t, tarn_term *call)
{
    call->type = tarn_unify(t, call->args, call->count, 1, false);
    return is_integer(call) ? call : tarn_refuse_arguments(t, call);
}

static tarn_value combine_bits(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    int operation = call->function->variant;
    int64_t a = args[0].integer, b = operation == '~' ? -1 : args[1].integer;
    (void)e;
    return tarn_integer_result(operation == '&' ? a & b : operation == '|' ? a | b : a ^ b);
}

static tarn_term *resolve_round(tarn_typist *t, tarn_term *call)
{
    tarn_value places = call->count > 1 ? tarn_term_value(t, call->args[1], "round's second argument")
                                        : tarn_integer_result(0);
    tarn_type type = call->args[0]->type->type;
    int32_t scale = places.null ? 0 : (int32_t)places.integer, whole = type.precision - type.scale + 1;
    if (scale < -18 || scale > TARN_MAX_PRECISION)
        tarn_parser_fail(t->p, t->place, "round takes from -18 to %d places", TARN_MAX_PRECISION);
    else if (type.kind == TARN_DECIMAL) {
        type.scale = TARN_MAX(TARN_MIN(type.scale, scale), 0);
        type.precision =
            TARN_MIN(scale < 0 ? TARN_MAX(whole, 1 - scale) : whole + type.scale, TARN_MAX_PRECISION);
    }
    call->type = tarn_sized_type(t, type);
    return call;
}

/* Java rounds the shortest digits of a double, not its exact value. */
static tarn_value round_real(tarn_evaluation *e, const tarn_term *call, double real, int32_t places)
{
    if (!(fabs(real) * pow(10, places) < 1e18))
        return real_result(call, real);
    const tarn_field rounded = {.type = {TARN_DECIMAL, TARN_MAX_PRECISION, places}};
    tarn_value value = {.type.kind = TARN_DOUBLE, .real = real};
    value = tarn_coerce(e, tarn_plain_type(TARN_DOUBLE), value, &rounded, TARN_EXPLICIT);
    const tarn_field plain = {.type = {TARN_DECIMAL, TARN_MAX_PRECISION, TARN_MAX(places, 0)}};
    value.type = plain.type;
    value.decimal *= tarn_power_of_ten(TARN_MAX(-places, 0));
    return tarn_coerce(e, &plain, value, call->type, TARN_EXPLICIT);
}

static tarn_value round_half_up(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    int32_t places = call->count > 1 ? (int32_t)args[1].integer : 0;
    if (tarn_kind_is_real(tarn_term_kind_of(call)))
        return round_real(e, call, args[0].real, places);
    tarn_decimal number = tarn_decimal_of(&args[0]);
    tarn_type rounded = {TARN_DECIMAL, TARN_MAX_PRECISION, TARN_MIN(places, number.scale)};
    tarn_value result = {0};
    if (!tarn_decimal_round(number, rounded, &number.unscaled) ||
        !tarn_decimal_round((tarn_decimal){number.unscaled, rounded.scale},
                            (tarn_type){TARN_DECIMAL, TARN_MAX_PRECISION, call->type->type.scale},
                            &result.decimal))
        return tarn_overflow(e, call);
    return is_integer(call) ? tarn_checked_result(e, call, result.decimal) : result;
}

static tarn_term *resolve_whole(tarn_typist *t, tarn_term *call)
{
    tarn_type type = call->args[0]->type->type;
    int32_t digits = TARN_MIN(type.precision - type.scale + (type.scale > 0), TARN_MAX_PRECISION);
    if (type.kind == TARN_DECIMAL)
        call->type = tarn_sized_type(t, (tarn_type){TARN_DECIMAL, digits, 0});
    return call;
}

/* The variant is the direction. */
static tarn_value round_toward(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    int direction = call->function->variant;
    tarn_value value = args[0];
    if (value.type.kind == TARN_DECIMAL) {
        tarn_int128 unit = tarn_power_of_ten(value.type.scale);
        return (tarn_value){.decimal = value.decimal / unit +
                                       (value.decimal % unit * direction > 0 ? direction : 0)};
    }
    if (tarn_kind_is_real(value.type.kind))
        value.real = direction < 0 ? floor(value.real) : ceil(value.real);
    return tarn_coerce(e, call->args[0]->type, value, call->type, TARN_EXPLICIT);
}

static tarn_value square_root(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    (void)e;
    return real_result(call, sqrt(args[0].real));
}

static tarn_value signum(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    double real = args[0].real;
    (void)e;
    return real_result(call, real > 0 ? 1 : real < 0 ? -1 : real);
}

/* Java and C agree only where nothing is rounded. */
static tarn_value power(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    double base = args[0].real, exponent = args[1].real, result = pow(base, exponent);
    (void)call;
    if (exponent == 2)
        return (tarn_value){.real = base * base};
    return base == trunc(base) && exponent == trunc(exponent) && exponent >= 0 && fabs(result) <= 0x1p53
               ? (tarn_value){.real = result}
               : tarn_evaluation_fail(
                     e, "power takes only a square, or whole numbers with a whole result up to 2^53");
}

static tarn_value is_nan(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    (void)e;
    (void)call;
    return tarn_integer_result(!args[0].null && isnan(args[0].real));
}

const tarn_builtin tarn_number_functions[] = {
    {"+", "aa", compute, .resolve = resolve_arithmetic, .variant = '+'},
    {"-", "aa", compute, .resolve = resolve_arithmetic, .variant = '-'},
    {"*", "aa", compute, .resolve = resolve_arithmetic, .variant = '*'},
    {"/", "aa", compute, .resolve = resolve_arithmetic, .variant = '/'},
    {"% mod", "aa", compute, .resolve = resolve_arithmetic, .variant = '%'},
    {"div", "aa", compute, .resolve = resolve_arithmetic, .variant = WHOLE_QUOTIENT},
    {"pmod", "aa", compute, .resolve = resolve_arithmetic, .variant = POSITIVE_REMAINDER},
    {"negative", "n", apply_sign, .resolve = resolve_as_first, .variant = -1},
    {"positive", "n", apply_sign, .resolve = resolve_as_first, .variant = 1},
    {"abs", "n", apply_sign, .resolve = resolve_as_first},
    {"&", "aa", combine_bits, .resolve = resolve_bits, .variant = '&'},
    {"|", "aa", combine_bits, .resolve = resolve_bits, .variant = '|'},
    {"^", "aa", combine_bits, .resolve = resolve_bits, .variant = '^'},
    {"~", "a", combine_bits, .resolve = resolve_bits, .variant = '~'},
    {"round", "n|i", round_half_up, .resolve = resolve_round},
    {"floor", "n", round_toward, TARN_LONG, resolve_whole, .variant = -1},
    {"ceil ceiling", "n", round_toward, TARN_LONG, resolve_whole, .variant = 1},
    {"sqrt", "d", square_root, .result = TARN_DOUBLE},
    {"power pow", "dd", power, .result = TARN_DOUBLE},
    {"sign signum", "d", signum, .result = TARN_DOUBLE},
    {"isnan", "d", is_nan, TARN_BOOLEAN, .nulls = TARN_TAKES_NULLS},
    {0},
};
