/* Partition transforms (Iceberg spec, "Partition Transforms" and Appendix B), and the specs made of them. */
#pragma once

#include "model/schema.h"
#include "model/value.h"

typedef enum tarn_transform_kind {
    TARN_IDENTITY,
    TARN_BUCKET,
    TARN_TRUNCATE,
    TARN_YEAR,
    TARN_MONTH,
    TARN_DAY,
    TARN_HOUR,
    TARN_VOID,
} tarn_transform_kind;

typedef struct tarn_transform {
    tarn_transform_kind kind;
    int32_t argument; /* The number of buckets, or the width. */
} tarn_transform;

static inline bool tarn_transform_is_temporal(tarn_transform transform)
{
    return transform.kind >= TARN_YEAR && transform.kind <= TARN_HOUR;
}

/* In Iceberg's spelling: "day", "bucket[16]". */
tarn_type_text tarn_transform_name(tarn_transform transform);
bool tarn_transform_parse(const char *text, tarn_transform *out);
bool tarn_transform_accepts(tarn_transform transform, tarn_type source);
/* `day` gives a date; the other time transforms and `bucket` give an int. */
tarn_type tarn_transform_result(tarn_transform transform, tarn_type source);
/* Null gives null. The result may borrow the value's bytes. */
tarn_value tarn_transform_apply(tarn_transform transform, const tarn_value *value);

typedef struct tarn_partition_field {
    tarn_transform transform;
    int32_t source_id; /* 0 until the spec is bound. */
    int32_t id;        /* From 1000. */
    char *name;        /* Owned. Until the spec is bound, the source column's name as it was typed. */
} tarn_partition_field;

/* A zeroed spec is unpartitioned. */
typedef struct tarn_partition_spec {
    tarn_partition_field *fields;
    size_t count;
} tarn_partition_spec;

void tarn_partition_spec_dispose(tarn_partition_spec *spec);
/* Whether it puts all rows into one partition: it has no fields, or only void ones. */
bool tarn_partition_spec_is_void(const tarn_partition_spec *spec);
/* Appends a field with a copy of `name`. */
TARN_NODISCARD bool tarn_partition_spec_add(tarn_partition_spec *spec, tarn_partition_field field,
                                            tarn_bytes name);
/* Reads "month(ts), bucket(16, id), city" into an unbound spec. TARN_MISUSE says what is wrong. */
TARN_NODISCARD tarn_status tarn_partition_spec_parse(const char *text, tarn_partition_spec *out,
                                                     tarn_error *err);
/* Makes the spec of a new table: finds the source columns, checks their types, and gives out ids and names.
 */
TARN_NODISCARD tarn_status tarn_partition_spec_bind(const tarn_partition_spec *unbound,
                                                    const tarn_schema *schema, tarn_partition_spec *out,
                                                    tarn_error *err);
