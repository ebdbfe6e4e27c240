/* The numbers of parquet.thrift (apache/parquet-format) that both the reader and the writer use.
 * Names with "pq" in them are private to this folder. */
#pragma once

#include "base/core.h"

#define TARN_PQ_MAGIC "PAR1"
#define TARN_PQ_CREATOR "tarn version "

enum {
    TARN_PQ_MAGIC_SIZE = 4
};

typedef enum tarn_pq_physical {
    TARN_PQ_GROUP = -1, /* A schema element without a type. */
    TARN_PQ_BOOLEAN = 0,
    TARN_PQ_INT32 = 1,
    TARN_PQ_INT64 = 2,
    TARN_PQ_INT96 = 3,
    TARN_PQ_FLOAT = 4,
    TARN_PQ_DOUBLE = 5,
    TARN_PQ_BYTE_ARRAY = 6,
    TARN_PQ_FIXED_LEN_BYTE_ARRAY = 7,
} tarn_pq_physical;

typedef enum tarn_pq_repetition {
    TARN_PQ_REQUIRED = 0,
    TARN_PQ_OPTIONAL = 1,
    TARN_PQ_REPEATED = 2,
} tarn_pq_repetition;

typedef enum tarn_pq_encoding {
    TARN_PQ_PLAIN = 0,
    TARN_PQ_PLAIN_DICTIONARY = 2,
    TARN_PQ_RLE = 3,
    TARN_PQ_BIT_PACKED = 4,
    TARN_PQ_DELTA_BINARY_PACKED = 5,
    TARN_PQ_DELTA_LENGTH_BYTE_ARRAY = 6,
    TARN_PQ_DELTA_BYTE_ARRAY = 7,
    TARN_PQ_RLE_DICTIONARY = 8,
    TARN_PQ_BYTE_STREAM_SPLIT = 9,
} tarn_pq_encoding;

typedef enum tarn_pq_compression {
    TARN_PQ_UNCOMPRESSED = 0,
    TARN_PQ_SNAPPY = 1,
    TARN_PQ_GZIP = 2,
    TARN_PQ_LZO = 3,
    TARN_PQ_BROTLI = 4,
    TARN_PQ_LZ4 = 5,
    TARN_PQ_ZSTD = 6,
    TARN_PQ_LZ4_RAW = 7,
} tarn_pq_compression;

typedef enum tarn_pq_page_type {
    TARN_PQ_DATA_PAGE = 0,
    TARN_PQ_DICTIONARY_PAGE = 2,
    TARN_PQ_DATA_PAGE_V2 = 3,
} tarn_pq_page_type;

/* The members of the union LogicalType. */
typedef enum tarn_pq_logical {
    TARN_PQ_UNANNOTATED = 0,
    TARN_PQ_STRING = 1,
    TARN_PQ_MAP = 2,
    TARN_PQ_LIST = 3,
    TARN_PQ_ENUM = 4,
    TARN_PQ_DECIMAL = 5,
    TARN_PQ_DATE = 6,
    TARN_PQ_TIME = 7,
    TARN_PQ_TIMESTAMP = 8,
    TARN_PQ_INTERVAL = 9,
    TARN_PQ_INTEGER = 10,
    TARN_PQ_JSON = 12,
    TARN_PQ_UUID = 14,
    TARN_PQ_FLOAT16 = 15,
    TARN_PQ_VARIANT = 16,
} tarn_pq_logical;

/* The members of the union TimeUnit. */
typedef enum tarn_pq_unit {
    TARN_PQ_MILLIS = 1,
    TARN_PQ_MICROS = 2,
    TARN_PQ_NANOS = 3,
} tarn_pq_unit;

/* A logical type with its parameters. */
typedef struct tarn_pq_annotation {
    tarn_pq_logical logical;
    tarn_pq_unit unit;
    bool utc, is_unsigned;
    int32_t precision, scale; /* An integer's precision is in bits. */
} tarn_pq_annotation;

/* How a leaf's values are stored. */
typedef struct tarn_pq_form {
    tarn_pq_physical physical;
    size_t width; /* The bytes of one value: 1 for a boolean, and 0 for a BYTE_ARRAY. */
    tarn_pq_annotation annotation;
} tarn_pq_form;

/* The width of a type, where `type_length` is that of a FIXED_LEN_BYTE_ARRAY. */
size_t tarn_pq_width(tarn_pq_physical physical, size_t type_length);
/* What a ConvertedType, the older kind of annotation, means. It does not hold a decimal's digits. */
tarn_pq_annotation tarn_pq_from_converted(int32_t converted);
/* The ConvertedType that stands for an annotation, if there is one. */
bool tarn_pq_to_converted(const tarn_pq_annotation *annotation, int32_t *out);

static inline bool tarn_pq_is_integer(const tarn_pq_form *form)
{
    return form->physical == TARN_PQ_INT32 || form->physical == TARN_PQ_INT64;
}

/* The bits that hold every number up to `largest`. */
static inline unsigned tarn_pq_bit_width(uint32_t largest)
{
    return largest ? 32 - (unsigned)__builtin_clz(largest) : 0;
}

/* Values in pages have no alignment. */
TARN_INLINE uint32_t tarn_pq_load32(const uint8_t *at)
{
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

TARN_INLINE uint64_t tarn_pq_load64(const uint8_t *at)
{
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

/* An INT32 or INT64, by its width. */
TARN_INLINE int64_t tarn_pq_load_integer(const uint8_t *at, size_t width)
{
    return width == 4 ? (int32_t)tarn_pq_load32(at) : (int64_t)tarn_pq_load64(at);
}
