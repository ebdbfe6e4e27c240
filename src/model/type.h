/* Column types: those of Iceberg format version 2 (spec, "Schemas and Data Types"). */
#pragma once

#include "base/core.h"

enum {
    TARN_MAX_PRECISION = 38
};

typedef enum tarn_kind {
    TARN_BOOLEAN,
    TARN_INT,
    TARN_LONG,
    TARN_FLOAT,
    TARN_DOUBLE,
    TARN_DECIMAL,
    TARN_DATE,        /* Days since 1970. */
    TARN_TIME,        /* Microseconds since midnight. */
    TARN_TIMESTAMP,   /* Microseconds since 1970 on a wall clock. */
    TARN_TIMESTAMPTZ, /* Microseconds since 1970, UTC. */
    TARN_STRING,      /* Always valid UTF-8. */
    TARN_UUID,
    TARN_FIXED,
    TARN_BINARY,
    TARN_STRUCT,
    TARN_LIST, /* One child, "element". */
    TARN_MAP,  /* Two children, "key" and "value". */
} tarn_kind;

/* A nested type's children belong to its tarn_field or tarn_column. */
typedef struct tarn_type {
    tarn_kind kind;
    int32_t precision; /* A decimal's digits, or the bytes of a fixed. Otherwise 0. */
    int32_t scale;
} tarn_type;

/* Big enough to pass straight to printf: tarn_type_name(type).text. */
typedef struct tarn_type_text {
    char text[40];
} tarn_type_text;

static inline tarn_type tarn_type_of(tarn_kind kind)
{
    return (tarn_type){kind, 0, 0};
}

static inline bool tarn_type_equal(tarn_type a, tarn_type b)
{
    return a.kind == b.kind && a.precision == b.precision && a.scale == b.scale;
}

static inline bool tarn_type_is_nested(tarn_type type)
{
    return type.kind >= TARN_STRUCT;
}

/* The bytes of one value in a column; 0 for strings, binaries and nested types. */
size_t tarn_type_width(tarn_type type);
/* As Iceberg spells it: "long", "decimal(12, 2)", "fixed[16]". A nested type gives only its kind. */
tarn_type_text tarn_type_name(tarn_type type);
/* Reads a primitive type in Iceberg's spelling. */
bool tarn_type_parse(const char *text, tarn_type *out);
/* Whether stored values of `from` read as `to` with no rewrite (spec, "Schema Evolution"). True if equal. */
bool tarn_type_promotes(tarn_type from, tarn_type to);
/* The narrowest primitive type that holds every value of both, if there is one. */
bool tarn_type_union(tarn_type a, tarn_type b, tarn_type *out);
