/* A Hudi log file: its blocks, and their rows and deletes. */
#include <endian.h>

#include "fuzz/rows.h"
#include "fuzz/warehouse.h"
#include "hudi/log.h"

static void put_number(tarn_buf *out, size_t width, uint64_t number)
{
    uint64_t swapped = htobe64(number);
    tarn_buf_append(out, (uint8_t *)&swapped + sizeof swapped - width, width);
}

static void put_sized(tarn_buf *out, size_t width, tarn_bytes bytes)
{
    put_number(out, width, bytes.size);
    tarn_buf_add(out, bytes);
}

/* tarn reads such blocks, but writes none. */
static void seed_avro_block(fuzz_seed_fn seed)
{
    static const char schema[] =
        "{\"type\":\"record\",\"name\":\"r\",\"fields\":[{\"name\":\"id\",\"type\":\"int\"},"
        "{\"name\":\"name\",\"type\":[\"null\",\"string\"]},"
        "{\"name\":\"price\",\"type\":{\"type\":\"bytes\",\"logicalType\":\"decimal\",\"precision\":9,"
        "\"scale\":2}},"
        "{\"name\":\"at\",\"type\":{\"type\":\"long\",\"logicalType\":\"timestamp-millis\"}},"
        "{\"name\":\"l\",\"type\":{\"type\":\"array\",\"items\":\"string\"}}]}";
    static const char record[] = "\2\2\2x\2\7\10\2\2y";
    tarn_buf content = {0}, body = {0}, file = {0};
    put_number(&content, 4, 3);
    put_number(&content, 4, 1);
    put_sized(&content, 4, tarn_bytes_over(record, sizeof record)); /* The NUL ends the array. */
    put_number(&body, 4, TARN_HUDI_LOG_VERSION);
    put_number(&body, 4, TARN_HUDI_AVRO_BLOCK);
    put_number(&body, 4, 1);
    put_number(&body, 4, TARN_HUDI_HEADER_SCHEMA);
    put_sized(&body, 4, tarn_bytes_of(schema));
    put_sized(&body, 8, tarn_buf_bytes(&content));
    put_number(&body, 4, 0);
    put_number(&body, 8, body.size + 8 + strlen(TARN_HUDI_LOG_MAGIC));
    tarn_buf_text(&file, TARN_HUDI_LOG_MAGIC);
    put_sized(&file, 8, tarn_buf_bytes(&body));
    TARN_ASSERT(tarn_hudi_block_at(tarn_buf_bytes(&file), 0).type == TARN_HUDI_AVRO_BLOCK);
    seed(tarn_buf_bytes(&file));
    tarn_buf_dispose(&content);
    tarn_buf_dispose(&body);
    tarn_buf_dispose(&file);
}

static void start(fuzz_seed_fn seed)
{
    fuzz_make_hudi_tables();
    fuzz_seed_files("*.log.*", seed);
    seed_avro_block(seed);
}

static tarn_status check_batch(void *context, tarn_column *batch, tarn_error *err)
{
    (void)context;
    (void)err;
    fuzz_check_column(batch);
    return TARN_OK;
}

static tarn_status copy_key(void *context, tarn_bytes key, tarn_value ordering, tarn_error *err)
{
    tarn_value_encode(&ordering, context);
    return tarn_allocated(tarn_buf_add(context, key), err);
}

static void take(tarn_bytes file)
{
    tarn_buf keys = {0};
    for (size_t offset = 0; offset < file.size;) {
        tarn_hudi_block block = tarn_hudi_block_at(file, offset);
        tarn_error err = {0};
        TARN_ASSERT(block.size > 0 && block.size <= file.size - offset);
        if (block.type == TARN_HUDI_DELETE_BLOCK)
            fuzz_worked(tarn_hudi_block_deletes(&block, copy_key, &keys, &err), &err);
        else if (block.type > TARN_HUDI_CORRUPT_BLOCK)
            fuzz_worked(tarn_hudi_block_rows(&block, &fuzz_schema()->root, check_batch, NULL, &err), &err);
        offset += block.size;
    }
    tarn_buf_dispose(&keys);
}

const fuzz_target fuzz_hudi_log = {"hudi_log", start, take, .mutations = 400};
