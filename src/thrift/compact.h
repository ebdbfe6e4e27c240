/* The wire types of Thrift's compact protocol (apache/thrift, doc/specs/thrift-compact-protocol.md). */
#pragma once

enum {
    TARN_THRIFT_MAX_DEPTH = 32 /* Of structs and collections within each other. */
};

typedef enum tarn_thrift_type {
    TARN_THRIFT_STOP = 0,
    TARN_THRIFT_TRUE = 1, /* A boolean field has its value in its type. */
    TARN_THRIFT_FALSE = 2,
    TARN_THRIFT_I8 = 3,
    TARN_THRIFT_I16 = 4,
    TARN_THRIFT_I32 = 5,
    TARN_THRIFT_I64 = 6,
    TARN_THRIFT_DOUBLE = 7,
    TARN_THRIFT_BINARY = 8,
    TARN_THRIFT_LIST = 9,
    TARN_THRIFT_SET = 10,
    TARN_THRIFT_MAP = 11,
    TARN_THRIFT_STRUCT = 12,
    TARN_THRIFT_UUID = 13,
} tarn_thrift_type;
