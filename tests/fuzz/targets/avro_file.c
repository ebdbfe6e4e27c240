/* An Avro container file, with its schema and its codec. */
#include "avro/container.h"
#include "avro/json.h"
#include "fuzz/store.h"
#include "fuzz/warehouse.h"

static void start(fuzz_seed_fn seed)
{
    fuzz_make_iceberg_tables();
    fuzz_seed_files("*/v3/*.avro", seed);
    seed(tarn_buf_bytes(&fuzz_store_match("*.avro")->contents));
    TARN_ASSERT(fuzz_each_file("tests/fuzz/seeds/*.avro", seed) > 0);
}

static tarn_status convert(void *context, const tarn_avro_datum *record, tarn_error *err)
{
    json_t *json = NULL;
    (void)context;
    tarn_status rc = tarn_avro_to_json(record, &json, err);
    json_decref(json);
    return rc;
}

static void take(tarn_bytes file)
{
    tarn_error err = {0};
    fuzz_worked(tarn_avro_read(file, convert, NULL, &err), &err);
}

const fuzz_target fuzz_avro_file = {"avro_file", start, take, .mutations = 300};
