/* How a file's schema becomes fields (LogicalTypes.md, "Nested Types", with its rules for older layouts). */
#pragma once

#include "base/arena.h"
#include "model/schema.h"
#include "parquet/format.h"

/* A SchemaElement as the file has it, unchecked. */
typedef struct tarn_pq_element {
    tarn_bytes name;
    int32_t physical, type_length, repetition, child_count, id;
    bool has_id;
    tarn_pq_annotation annotation;
} tarn_pq_element;

/* The levels that tell where a field has a value. */
typedef struct tarn_pq_levels {
    uint32_t repetition; /* The lists and maps around it. An entry with a higher one continues a value. */
    uint32_t presence;   /* Below this definition level, the nearest of them has no item. */
    uint32_t definition; /* Below this one, the field is null. */
} tarn_pq_levels;

/* A field with what it takes to read it. */
typedef struct tarn_pq_node {
    const tarn_field *field;
    struct tarn_pq_node *children; /* As many as the field has. */
    tarn_pq_levels levels;
    /* Of a leaf. */
    tarn_pq_form form;
    size_t chunk_index;
} tarn_pq_node;

/* If the file has ids, a field that lacks one gets a negative one. It must stay where it was built. */
typedef struct tarn_pq_tree {
    tarn_field fields;
    tarn_pq_node root;
    size_t leaf_count;
    bool has_ids;
    tarn_arena arena;
} tarn_pq_tree;

/* `tree` starts zeroed. Dispose it even after a failure. */
TARN_NODISCARD tarn_status tarn_pq_tree_build(tarn_pq_tree *tree, const tarn_pq_element *elements,
                                              size_t count, tarn_error *err);
void tarn_pq_tree_dispose(tarn_pq_tree *tree);
