#include "hudi/schema.h"

enum {
    FIRST_META_ID = 2147483001,
    LONGEST_FIXED = 1 << 20,
    /* A named type may be used many times, so a short text can mean many. */
    MOST_FIELDS = 10 * TARN_MAX_FIELDS,
};

static tarn_field meta_columns[TARN_HUDI_META_COUNT] = {
    {FIRST_META_ID, "_hoodie_commit_time", .type.kind = TARN_STRING},
    {FIRST_META_ID + 1, "_hoodie_commit_seqno", .type.kind = TARN_STRING},
    {FIRST_META_ID + 2, "_hoodie_record_key", .type.kind = TARN_STRING},
    {FIRST_META_ID + 3, "_hoodie_partition_path", .type.kind = TARN_STRING},
    {FIRST_META_ID + 4, "_hoodie_file_name", .type.kind = TARN_STRING},
};

const tarn_field tarn_hudi_meta_fields = {
    .type.kind = TARN_STRUCT, .children = meta_columns, .child_count = TARN_HUDI_META_COUNT};

typedef struct time_type {
    const char *logical;
    tarn_avro_kind stored;
    tarn_kind kind;
    int64_t multiplier, divisor;
} time_type;

static const time_type *time_type_of(const tarn_avro_type *avro)
{
    static const time_type types[] = {
        {"timestamp-micros", TARN_AVRO_LONG, TARN_TIMESTAMPTZ, 1, 1},
        {"date", TARN_AVRO_INT, TARN_DATE, 1, 1},
        {"timestamp-millis", TARN_AVRO_LONG, TARN_TIMESTAMPTZ, 1000, 1},
        {"timestamp-nanos", TARN_AVRO_LONG, TARN_TIMESTAMPTZ, 1, 1000},
        {"local-timestamp-micros", TARN_AVRO_LONG, TARN_TIMESTAMP, 1, 1},
        {"local-timestamp-millis", TARN_AVRO_LONG, TARN_TIMESTAMP, 1000, 1},
        {"local-timestamp-nanos", TARN_AVRO_LONG, TARN_TIMESTAMP, 1, 1000},
        {"time-micros", TARN_AVRO_LONG, TARN_TIME, 1, 1},
        {"time-millis", TARN_AVRO_INT, TARN_TIME, 1000, 1},
    };
    for (size_t i = 0; avro->logical && i < TARN_COUNT(types); i++)
        if (avro->kind == types[i].stored && strcmp(avro->logical, types[i].logical) == 0)
            return &types[i];
    return NULL;
}

bool tarn_hudi_rescale_time(const tarn_avro_type *avro, int64_t *value)
{
    const time_type *time = time_type_of(avro);
    return !time || !__builtin_mul_overflow(tarn_floor_div(*value, time->divisor), time->multiplier, value);
}

static bool is_decimal(const tarn_avro_type *avro)
{
    return (avro->kind == TARN_AVRO_BYTES || avro->kind == TARN_AVRO_FIXED) && avro->logical &&
           strcmp(avro->logical, "decimal") == 0 && avro->precision >= 1 &&
           avro->precision <= TARN_MAX_PRECISION && avro->scale >= 0 && avro->scale <= avro->precision;
}

tarn_type tarn_hudi_type_of(const tarn_avro_type *avro)
{
    static const tarn_kind kinds[TARN_AVRO_UNION + 1] = {
        [TARN_AVRO_BOOLEAN] = TARN_BOOLEAN, [TARN_AVRO_INT] = TARN_INT,       [TARN_AVRO_LONG] = TARN_LONG,
        [TARN_AVRO_FLOAT] = TARN_FLOAT,     [TARN_AVRO_DOUBLE] = TARN_DOUBLE, [TARN_AVRO_BYTES] = TARN_BINARY,
        [TARN_AVRO_STRING] = TARN_STRING,   [TARN_AVRO_FIXED] = TARN_BINARY,  [TARN_AVRO_ENUM] = TARN_STRING,
        [TARN_AVRO_RECORD] = TARN_STRUCT,   [TARN_AVRO_ARRAY] = TARN_LIST,    [TARN_AVRO_MAP] = TARN_MAP,
    };
    const time_type *time = time_type_of(avro);
    if (is_decimal(avro))
        return (tarn_type){TARN_DECIMAL, (int32_t)avro->precision, (int32_t)avro->scale};
    if (avro->kind == TARN_AVRO_FIXED && avro->size >= 1 && avro->size <= LONGEST_FIXED)
        return (tarn_type){TARN_FIXED, (int32_t)avro->size, 0};
    return tarn_type_of(time ? time->kind : kinds[avro->kind]);
}

static const tarn_avro_type string_type = {.kind = TARN_AVRO_STRING};

/* The one type that `avro` may be besides null, or NULL if there are several. Only nulls pass for text. */
static const tarn_avro_type *sole_branch(const tarn_avro_type *avro, bool *required)
{
    const tarn_avro_type *found = &string_type;
    bool is_union = avro->kind == TARN_AVRO_UNION;
    *required = true;
    for (size_t i = 0; i < (is_union ? avro->member_count : 1); i++) {
        const tarn_avro_type *branch = is_union ? avro->members[i].type : avro;
        if (branch->kind == TARN_AVRO_NULL)
            *required = false;
        else if (found != &string_type || branch->kind == TARN_AVRO_UNION)
            return NULL;
        else
            found = branch;
    }
    return found;
}

static tarn_status add_field(tarn_schema *schema, tarn_field *parent, const char *name,
                             const tarn_avro_type *avro, int depth, tarn_error *err)
{
    bool required;
    if (!(avro = sole_branch(avro, &required)))
        return tarn_fail(err, TARN_UNSUPPORTED, "%.80s is a union of several types, which is not supported",
                         name);
    if (depth > TARN_MAX_DEPTH || schema->last_id >= MOST_FIELDS)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "%.80s is in a type that is recursive or too large: over %d levels or %d fields",
                         name, TARN_MAX_DEPTH, MOST_FIELDS);
    tarn_field *field =
        tarn_field_add(parent, ++schema->last_id, tarn_bytes_of(name), tarn_hudi_type_of(avro));
    if (!field)
        return tarn_nomem(err);
    field->required = required;
    tarn_status rc =
        avro->kind == TARN_AVRO_MAP ? add_field(schema, field, "key", &string_type, depth + 1, err) : TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < avro->member_count; i++) {
        const char *child = avro->kind == TARN_AVRO_RECORD ? avro->members[i].name
                            : avro->kind == TARN_AVRO_MAP  ? "value"
                                                           : "element";
        rc = add_field(schema, field, child, avro->members[i].type, depth + 1, err);
    }
    return rc;
}

tarn_status tarn_hudi_schema_parse(tarn_bytes json, tarn_schema *out, tarn_error *err)
{
    tarn_arena arena = {0};
    const tarn_avro_type *record = NULL;
    *out = TARN_EMPTY_SCHEMA;
    tarn_status rc = tarn_avro_schema_parse(json, &arena, &record, err);
    if (rc == TARN_OK && record->kind != TARN_AVRO_RECORD)
        rc = tarn_fail(err, TARN_CORRUPT, "the Avro schema is not that of a record");
    for (size_t i = 0; rc == TARN_OK && i < record->member_count; i++)
        if (!tarn_field_child(&tarn_hudi_meta_fields, tarn_bytes_of(record->members[i].name)))
            rc = add_field(out, &out->root, record->members[i].name, record->members[i].type, 1, err);
    tarn_arena_dispose(&arena);
    return rc;
}
