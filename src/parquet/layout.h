/* How a table's fields become a Parquet schema (Iceberg spec, Appendix A, "Parquet"). */
#pragma once

#include "base/arena.h"
#include "model/schema.h"
#include "parquet/format.h"
#include "thrift/writer.h"

/* One field on the way from the root to a leaf. */
typedef struct tarn_pq_step {
    const tarn_field *field;
    size_t position; /* Among its parent's children. */
    bool optional;
    uint16_t definition; /* The level of a value that is not null here. */
    uint16_t repetition; /* The lists and maps around it. */
} tarn_pq_step;

/* A primitive field, and so one chunk of each row group. */
typedef struct tarn_pq_leaf {
    const tarn_pq_step *path;
    size_t depth;
    const tarn_pq_step *self; /* The last of `path`. */
    tarn_pq_form form;
} tarn_pq_leaf;

typedef struct tarn_pq_layout {
    tarn_field root;
    tarn_pq_leaf *leaves;
    size_t leaf_count;
    bool fixed_decimals;
    tarn_arena arena;
} tarn_pq_layout;

/* Copies `root`. Dispose `layout` even after a failure. */
TARN_NODISCARD tarn_status tarn_pq_layout_init(tarn_pq_layout *layout, const tarn_field *root,
                                               bool fixed_decimals, tarn_error *err);
void tarn_pq_layout_dispose(tarn_pq_layout *layout);

/* Write the list of SchemaElement, and a leaf's path_in_schema, as field `id`. */
void tarn_pq_put_schema(tarn_thrift_writer *out, int16_t id, const tarn_pq_layout *layout);
void tarn_pq_put_path(tarn_thrift_writer *out, int16_t id, const tarn_pq_leaf *leaf);
