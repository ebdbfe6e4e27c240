/* Iceberg's metadata files and version hints. fuzz/damage.h describes an input. */
#include "catalog/json.h"
#include "fuzz/damage.h"
#include "fuzz/script.h"
#include "fuzz/store.h"

static const char changes[] =
    "alter table v2 create tag g retain 3 days; alter table v2 create branch b with snapshot retention 2 "
    "snapshots;"
    "alter table v2 add partition field month(d); alter table v2 write ordered by id desc, bucket(3, name);"
    "alter table v2 set tblproperties ('history.expire.min-snapshots-to-keep' = '1',"
    "  'write.target-file-size-bytes' = '1000000', 'write.metadata.previous-versions-max' = '2',"
    "  'write.metadata.metrics.default' = 'truncate(2)', 'commit.manifest.min-count-to-merge' = '2');"
    "alter table v3 add column z decimal(9, 2)";

/* What only other writers add. */
static void seed_foreign(fuzz_seed_fn seed)
{
    const fuzz_file *file = fuzz_store_match("*/v3/*.metadata.json");
    json_t *metadata;
    tarn_buf text = {0};
    FUZZ_OK(tarn_json_load(tarn_buf_bytes(&file->contents), &metadata, &err));
    json_t *statistics =
        json_pack("[{sO ss si}]", "snapshot-id", json_object_get(metadata, "current-snapshot-id"),
                  "statistics-path", FUZZ_DATABASE "/v3/metadata/a.stats", "file-size-in-bytes", 9);
    json_object_set(metadata, "statistics", statistics);
    json_object_set_new(metadata, "partition-statistics", statistics);
    json_object_set_new(
        json_object_get(metadata, "properties"), "schema.name-mapping.default",
        json_string("[{\"field-id\":1,\"names\":[\"id\",\"k\"]},{\"field-id\":11,\"names\":[\"s\"],"
                    "\"fields\":[{\"field-id\":12,\"names\":[\"a\"]}]}]"));
    json_t *fields = json_object_get(json_array_get(json_object_get(metadata, "schemas"), 1), "fields");
    TARN_ASSERT(json_object_update_new(
                    json_array_get(fields, json_array_size(fields) - 1),
                    json_pack("{ss ss}", "initial-default", "1.50", "write-default", "2.50")) == 0);
    tarn_json_dump(metadata, &text);
    fuzz_seed_damage("v3/*.metadata.json", tarn_buf_bytes(&text), seed);
    tarn_buf_dispose(&text);
    json_decref(metadata);
}

static void start(fuzz_seed_fn seed)
{
    fuzz_make_iceberg_tables();
    FUZZ_OK(fuzz_run_script(tarn_bytes_of(changes), &err));
    fuzz_store_settle();
    seed_foreign(seed);
    fuzz_seed_damaged_files(fuzz_store_match("*/v2/*.metadata.json")->uri, seed);
    fuzz_seed_damaged_files(fuzz_store_match("*/v1/*.metadata.json")->uri, seed);
    fuzz_seed_damaged_files("*/v2/*/version-hint.text", seed);
}

const fuzz_target fuzz_iceberg_metadata = {"iceberg_metadata", start, fuzz_damage_table, .mutations = 200,
                                           fuzz_reshape_damage};
