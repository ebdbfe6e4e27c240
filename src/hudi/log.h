/* Log files, held in memory: their blocks, and the rows and deletes in those. All that comes out of a file
 * borrows from it. */
#pragma once

#include "base/cursor.h"
#include "model/column.h"

#define TARN_HUDI_LOG_MAGIC "#HUDI#"

enum {
    TARN_HUDI_LOG_VERSION = 1,
    TARN_HUDI_AVRO_DELETES_VERSION = 3,
};

typedef enum tarn_hudi_block_type {
    TARN_HUDI_COMMAND_BLOCK,
    TARN_HUDI_DELETE_BLOCK,
    TARN_HUDI_CORRUPT_BLOCK, /* Also stands for bytes that are no block, as a failed write leaves. */
    TARN_HUDI_AVRO_BLOCK,
    TARN_HUDI_HFILE_BLOCK,
    TARN_HUDI_PARQUET_BLOCK,
    TARN_HUDI_CDC_BLOCK,
} tarn_hudi_block_type;

typedef enum tarn_hudi_header_key {
    TARN_HUDI_HEADER_INSTANT,
    TARN_HUDI_HEADER_TARGET,
    TARN_HUDI_HEADER_SCHEMA,
    TARN_HUDI_HEADER_COMMAND,
    TARN_HUDI_HEADER_COMPACTED,
    TARN_HUDI_HEADER_POSITIONS,
    TARN_HUDI_HEADER_IDENTIFIER,
    TARN_HUDI_HEADER_PARTIAL,
    TARN_HUDI_HEADER_COUNT,
} tarn_hudi_header_key;

typedef struct tarn_hudi_block {
    size_t offset, size;                       /* In the file. */
    uint32_t type;                             /* A tarn_hudi_block_type, or a later one. */
    tarn_bytes header[TARN_HUDI_HEADER_COUNT]; /* Empty where it lacks the key. */
    tarn_bytes content;
} tarn_hudi_block;

/* The block at `offset`, which is within the file. A corrupt one reaches up to the next magic. */
tarn_hudi_block tarn_hudi_block_at(tarn_bytes file, size_t offset);

/* The callee may take the batch over, and leave a zeroed one in its place. */
typedef tarn_status (*tarn_hudi_batch_fn)(void *context, tarn_column *batch, tarn_error *err);
/* `ordering` is as the block has it: null or the int 0 mean that the key is deleted whatever its row has. */
typedef tarn_status (*tarn_hudi_delete_fn)(void *context, tarn_bytes key, tarn_value ordering,
                                           tarn_error *err);

/* Visits the rows of a block that is neither a command nor a delete, as batches of the struct `wanted`.
 * TARN_UNSUPPORTED names a kind of block that tarn does not read. */
TARN_NODISCARD tarn_status tarn_hudi_block_rows(const tarn_hudi_block *block, const tarn_field *wanted,
                                                tarn_hudi_batch_fn visit, void *context, tarn_error *err);
TARN_NODISCARD tarn_status tarn_hudi_block_deletes(const tarn_hudi_block *block, tarn_hudi_delete_fn visit,
                                                   void *context, tarn_error *err);
