#include "model/type.h"

#include <stdio.h>
#include <stdlib.h>

static const struct {
    const char *name;
    size_t width;
} kinds[] = {
    [TARN_BOOLEAN] = {"boolean", 1},
    [TARN_INT] = {"int", 4},
    [TARN_LONG] = {"long", 8},
    [TARN_FLOAT] = {"float", 4},
    [TARN_DOUBLE] = {"double", 8},
    [TARN_DECIMAL] = {"decimal", 16},
    [TARN_DATE] = {"date", 4},
    [TARN_TIME] = {"time", 8},
    [TARN_TIMESTAMP] = {"timestamp", 8},
    [TARN_TIMESTAMPTZ] = {"timestamptz", 8},
    [TARN_STRING] = {"string", 0},
    [TARN_UUID] = {"uuid", 16},
    [TARN_FIXED] = {"fixed", 0},
    [TARN_BINARY] = {"binary", 0},
    [TARN_STRUCT] = {"struct", 0},
    [TARN_LIST] = {"list", 0},
    [TARN_MAP] = {"map", 0},
};

size_t tarn_type_width(tarn_type type)
{
    return type.kind == TARN_FIXED ? (size_t)type.precision : kinds[type.kind].width;
}

tarn_type_text tarn_type_name(tarn_type type)
{
    tarn_type_text name;
    if (type.kind == TARN_DECIMAL)
        snprintf(name.text, sizeof name.text, "decimal(%d, %d)", type.precision, type.scale);
    else if (type.kind == TARN_FIXED)
        snprintf(name.text, sizeof name.text, "fixed[%d]", type.precision);
    else
        snprintf(name.text, sizeof name.text, "%s", kinds[type.kind].name);
    return name;
}

bool tarn_type_parse(const char *text, tarn_type *out)
{
    enum {
        MAX_FIXED_BYTES = 1 << 20
    };
    char first[8], second[8];
    int end = 0;
    if (sscanf(text, "decimal( %7[0-9] , %7[0-9] )%n", first, second, &end) == 2 && end && !text[end]) {
        *out = (tarn_type){TARN_DECIMAL, (int32_t)strtol(first, NULL, 10), (int32_t)strtol(second, NULL, 10)};
        return out->precision >= 1 && out->precision <= TARN_MAX_PRECISION && out->scale <= out->precision;
    }
    if (sscanf(text, "fixed[ %7[0-9] ]%n", first, &end) == 1 && end && !text[end]) {
        *out = (tarn_type){TARN_FIXED, (int32_t)strtol(first, NULL, 10), 0};
        return out->precision >= 1 && out->precision <= MAX_FIXED_BYTES;
    }
    for (tarn_kind kind = TARN_BOOLEAN; kind < TARN_STRUCT; kind++) {
        if (kind != TARN_DECIMAL && kind != TARN_FIXED && strcmp(text, kinds[kind].name) == 0) {
            *out = tarn_type_of(kind);
            return true;
        }
    }
    return false;
}

bool tarn_type_promotes(tarn_type from, tarn_type to)
{
    if (from.kind == TARN_DECIMAL && to.kind == TARN_DECIMAL)
        return from.scale == to.scale && from.precision <= to.precision;
    return tarn_type_equal(from, to) || (from.kind == TARN_INT && to.kind == TARN_LONG) ||
           (from.kind == TARN_FLOAT && to.kind == TARN_DOUBLE);
}

/* The digits that an exact number type may have before the point, or -1 for any other type. */
static int32_t whole_digits(tarn_type type)
{
    switch (type.kind) {
    case TARN_BOOLEAN:
        return 1;
    case TARN_INT:
        return 10;
    case TARN_LONG:
        return 19;
    case TARN_DECIMAL:
        return type.precision - type.scale;
    default:
        return -1;
    }
}

bool tarn_type_union(tarn_type a, tarn_type b, tarn_type *out)
{
    if (a.kind > b.kind)
        return tarn_type_union(b, a, out);
    if (tarn_type_is_nested(b))
        return false;
    int32_t whole = TARN_MAX(whole_digits(a), whole_digits(b)), scale = TARN_MAX(a.scale, b.scale);
    if (tarn_type_promotes(a, b) || b.kind <= TARN_LONG || (a.kind == TARN_DATE && b.kind == TARN_TIMESTAMP))
        *out = b;
    else if (a.kind == TARN_INT && (b.kind == TARN_FLOAT || b.kind == TARN_DOUBLE))
        *out = tarn_type_of(TARN_DOUBLE);
    else if (b.kind == TARN_DECIMAL && whole_digits(a) >= 0 && whole + scale <= TARN_MAX_PRECISION)
        *out = (tarn_type){TARN_DECIMAL, whole + scale, scale};
    else if (b.kind == TARN_FIXED || b.kind == TARN_BINARY) {
        *out = tarn_type_of(TARN_BINARY);
        return a.kind == TARN_STRING || a.kind == TARN_FIXED;
    } else
        *out = tarn_type_of(TARN_STRING);
    return true;
}
