/* Every operation is (a * b * 10^i + c * 10^j) / (d * 10^k), or that division's remainder. It is tried in 128
 * bits, and else done in OpenSSL's big numbers. */
#include "sql/decimal.h"

#include <openssl/bn.h>

#include "model/number.h"

typedef struct product {
    tarn_int128 first, second;
    int32_t exponent;
} product;

typedef struct fraction {
    product left, right, divisor;
    bool wants_remainder;
} fraction;

static tarn_uint128 magnitude(tarn_int128 number)
{
    return number < 0 ? 0 - (tarn_uint128)number : (tarn_uint128)number;
}

int32_t tarn_decimal_digits(tarn_int128 unscaled)
{
    int32_t digits = 1;
    while (digits <= TARN_MAX_PRECISION && magnitude(unscaled) >= (tarn_uint128)tarn_power_of_ten(digits))
        digits++;
    return digits;
}

static bool multiply_narrow(product factors, tarn_int128 *out)
{
    return factors.exponent <= TARN_MAX_PRECISION &&
           !__builtin_mul_overflow(factors.first, factors.second, out) &&
           (factors.exponent == 0 || !__builtin_mul_overflow(*out, tarn_power_of_ten(factors.exponent), out));
}

static bool divide_narrow(const fraction *f, tarn_int128 *out)
{
    tarn_int128 left, right, sum, divisor;
    if (!multiply_narrow(f->left, &left) || !multiply_narrow(f->right, &right) ||
        !multiply_narrow(f->divisor, &divisor) || __builtin_add_overflow(left, right, &sum) ||
        magnitude(sum) >> 127)
        return false;
    tarn_int128 remainder = divisor == 1 ? 0 : sum % divisor;
    bool rounds_away = magnitude(remainder) >= magnitude(divisor) - magnitude(remainder);
    *out = f->wants_remainder ? remainder
           : divisor == 1     ? sum
                              : sum / divisor + (!rounds_away                 ? 0
                                                 : (sum < 0) == (divisor < 0) ? 1
                                                                              : -1);
    return true;
}

static bool load(tarn_int128 number, BIGNUM *out)
{
    tarn_uint128 bytes = magnitude(number);
    if (!out || !BN_lebin2bn((const unsigned char *)&bytes, sizeof bytes, out))
        return false;
    BN_set_negative(out, number < 0);
    return true;
}

static BIGNUM *multiply_wide(product factors, BN_CTX *pool)
{
    BIGNUM *result = BN_CTX_get(pool), *second = BN_CTX_get(pool);
    bool ok =
        load(factors.first, result) && load(factors.second, second) && BN_mul(result, result, second, pool);
    for (int32_t i = 0; ok && i < factors.exponent; i++)
        ok = BN_mul_word(result, 10);
    return ok ? result : NULL;
}

static bool divide_in(const fraction *f, BN_CTX *pool, tarn_int128 *out)
{
    BIGNUM *sum = multiply_wide(f->left, pool), *right = multiply_wide(f->right, pool);
    BIGNUM *divisor = multiply_wide(f->divisor, pool), *quotient = BN_CTX_get(pool), *rest = BN_CTX_get(pool);
    if (!sum || !right || !divisor || !rest || !BN_add(sum, sum, right) ||
        !BN_div(quotient, rest, sum, divisor, pool) || !BN_lshift1(right, rest))
        return false;
    const BIGNUM *result = f->wants_remainder ? rest : quotient;
    tarn_uint128 bytes;
    if (BN_num_bits(result) > 127 || BN_bn2lebinpad(result, (unsigned char *)&bytes, sizeof bytes) < 0)
        return false;
    bytes += !f->wants_remainder && BN_ucmp(right, divisor) >= 0;
    bool is_negative = BN_is_negative(sum) != (!f->wants_remainder && BN_is_negative(divisor));
    *out = (tarn_int128)(is_negative ? 0 - bytes : bytes);
    return true;
}

static bool divide_wide(const fraction *f, tarn_int128 *out)
{
    BN_CTX *pool = BN_CTX_new();
    if (!pool)
        return false;
    BN_CTX_start(pool);
    bool ok = divide_in(f, pool, out);
    BN_CTX_end(pool);
    BN_CTX_free(pool);
    return ok;
}

bool tarn_decimal_compute(tarn_decimal a, char operation, tarn_decimal b, tarn_type type, tarn_int128 *out)
{
    int32_t scale = TARN_MAX(a.scale, b.scale);
    fraction f = {{a.unscaled, 1, scale - a.scale}, {0, 0, 0}, {1, 1, 0}, operation == '%'};
    if (operation == '*' || operation == '/') {
        scale = operation == '*' ? a.scale + b.scale : a.scale - b.scale;
        f.left.exponent = 0;
        *(operation == '*' ? &f.left.second : &f.divisor.second) = b.unscaled;
    } else {
        *(operation == '%' ? &f.divisor : &f.right) =
            (product){b.unscaled, operation == '-' ? -1 : 1, scale - b.scale};
    }
    if (operation != '%') {
        f.left.exponent += TARN_MAX(type.scale - scale, 0);
        f.right.exponent += TARN_MAX(type.scale - scale, 0);
        f.divisor.exponent += TARN_MAX(scale - type.scale, 0);
    }
    return (divide_narrow(&f, out) || divide_wide(&f, out)) &&
           magnitude(*out) < (tarn_uint128)tarn_power_of_ten(type.precision);
}

bool tarn_decimal_round(tarn_decimal a, tarn_type type, tarn_int128 *out)
{
    return tarn_decimal_compute(a, '*', (tarn_decimal){1, 0}, type, out);
}

tarn_type tarn_decimal_result(tarn_type a, char operation, tarn_type b)
{
    enum {
        FEWEST_PLACES = 6
    };
    int32_t whole_a = a.precision - a.scale, whole_b = b.precision - b.scale;
    int32_t scale = operation == '*'   ? a.scale + b.scale
                    : operation == '/' ? TARN_MAX(FEWEST_PLACES, a.scale + b.precision + 1)
                                       : TARN_MAX(a.scale, b.scale);
    int32_t whole = operation == '*'   ? whole_a + whole_b + 1
                    : operation == '/' ? whole_a + b.scale
                    : operation == '%' ? TARN_MIN(whole_a, whole_b)
                                       : TARN_MAX(whole_a, whole_b) + 1;
    if (whole + scale <= TARN_MAX_PRECISION)
        return (tarn_type){TARN_DECIMAL, whole + scale, scale};
    return (tarn_type){TARN_DECIMAL, TARN_MAX_PRECISION,
                       TARN_MAX(TARN_MAX_PRECISION - whole, TARN_MIN(scale, FEWEST_PLACES))};
}
