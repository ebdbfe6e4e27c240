/* Avro schemas (Avro specification, "Schema Declaration"), reduced to what decoding needs. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum {
    TARN_AVRO_MAX_DEPTH = 200, /* Levels of nesting, unions included. */
    TARN_AVRO_NO_ID = -1,
};

typedef enum tarn_avro_kind {
    TARN_AVRO_NULL,
    TARN_AVRO_BOOLEAN,
    TARN_AVRO_INT,
    TARN_AVRO_LONG,
    TARN_AVRO_FLOAT,
    TARN_AVRO_DOUBLE,
    TARN_AVRO_BYTES,
    TARN_AVRO_STRING,
    TARN_AVRO_FIXED,
    TARN_AVRO_ENUM,
    TARN_AVRO_RECORD,
    TARN_AVRO_ARRAY,
    TARN_AVRO_MAP,
    TARN_AVRO_UNION,
} tarn_avro_kind;

typedef struct tarn_avro_type tarn_avro_type;

typedef struct tarn_avro_member {
    const char *name; /* Of a record's field; otherwise NULL. */
    int32_t id;       /* Its "field-id", or TARN_AVRO_NO_ID. */
    const tarn_avro_type *type;
} tarn_avro_member;

/* Named types are shared, and may contain themselves. */
struct tarn_avro_type {
    tarn_avro_kind kind;
    size_t size;               /* The bytes of a fixed, or the symbols of an enum. */
    tarn_avro_member *members; /* A record's fields, a union's branches, or an array's or map's one item. */
    size_t member_count;
    const char **symbols;     /* Of an enum. */
    const char *logical;      /* Its "logicalType", or NULL. */
    int64_t precision, scale; /* Of a decimal, unchecked. */
    /* What Kafka Connect's converters add, or NULL. The last two are JSON. */
    const char *connect_name, *connect_parameters, *connect_default;
};

/* The types live in `arena`. */
TARN_NODISCARD tarn_status tarn_avro_schema_parse(tarn_bytes json, tarn_arena *arena,
                                                  const tarn_avro_type **out, tarn_error *err);
