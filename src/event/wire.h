/* What a change stream says about its columns: the type of each, and how its values are spelled in JSON. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "model/schema.h"
#include "model/type.h"

typedef enum tarn_spelling {
    TARN_SPELT_PLAINLY, /* As a JSON number, boolean, container or the usual text. */
    /* Canal. */
    TARN_SPELT_LATIN1,        /* One character for each byte. */
    TARN_SPELT_MYSQL_SPATIAL, /* The same, of an SRID and then WKB. */
    TARN_SPELT_ENUM,          /* The position of a label, from 1. */
    TARN_SPELT_SET,           /* A mask of labels. */
    TARN_SPELT_SERIAL,        /* An unsigned long, written as if it were signed. */
    TARN_SPELT_DIGITS,        /* A decimal too wide for a column, perhaps without its trailing zeros. */
    /* Debezium. */
    TARN_SPELT_BASE64,
    TARN_SPELT_UNSCALED,         /* A decimal, as big-endian bytes in base64. */
    TARN_SPELT_VARIABLE_DECIMAL, /* The same, in an object beside its scale. */
    TARN_SPELT_BITS,             /* A number, as little-endian bytes in base64. */
    TARN_SPELT_SPATIAL,          /* An object that holds WKB. */
    TARN_SPELT_ISO_DATE,         /* With a Z after it. */
    TARN_SPELT_DAYS,
    TARN_SPELT_MILLISECONDS,
    TARN_SPELT_MICROSECONDS,
    TARN_SPELT_NANOSECONDS,
} tarn_spelling;

/* A whole row is a struct with no name. All of it lives in one arena. */
typedef struct tarn_wire {
    tarn_bytes name;
    tarn_type type;
    tarn_spelling spelling;
    int32_t scale;           /* Of a decimal, even one that is stored as a string. */
    tarn_bytes default_json; /* The column's default as a message would spell it, or empty. */
    tarn_bytes *labels;
    size_t label_count;
    struct tarn_wire *children;
    size_t child_count;
} tarn_wire;

/* Reads Canal's `mysqlType` object. */
TARN_NODISCARD tarn_status tarn_wire_from_mysql(tarn_bytes json, tarn_arena *arena, tarn_wire *out,
                                                tarn_error *err);
/* Reads the row's fields from the `schema` of a Debezium envelope. */
TARN_NODISCARD tarn_status tarn_wire_from_connect(tarn_bytes json, tarn_arena *arena, tarn_wire *out,
                                                  tarn_error *err);

/* Reads them from the schema of a message that is itself the row. */
TARN_NODISCARD tarn_status tarn_wire_from_connect_row(tarn_bytes json, tarn_arena *arena, tarn_wire *out,
                                                      tarn_error *err);

/* The child whose name differs at most in case, or NULL. `parent` may be NULL. */
const tarn_wire *tarn_wire_child(const tarn_wire *parent, tarn_bytes name);
/* The child that feeds the field, under any of the field's names. */
const tarn_wire *tarn_wire_for(const tarn_wire *parent, const tarn_field *field);
/* Makes `wire` a decimal, or a string if no decimal column is that wide. */
void tarn_wire_set_decimal(tarn_wire *wire, int32_t precision, int32_t scale);
/* Makes `wire` the type that holds MySQL's BIT(`count`), for 2 bits or more. */
void tarn_wire_set_bits(tarn_wire *wire, int32_t count);
