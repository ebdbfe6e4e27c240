/* The names and contents of Hudi's instants, in JSON and Avro, its archived timeline, its properties, and
 * logs within their tables. fuzz/damage.h describes an input. */
#include "fuzz/damage.h"
#include "fuzz/store.h"
#include "hudi/history.h"
#include "hudi/properties.h"

static tarn_table *open_table(const fuzz_warehouse *place, const char *text)
{
    tarn_table_name name;
    tarn_table *table;
    FUZZ_OK(tarn_table_name_parse(text, &name, &err));
    FUZZ_OK(tarn_format_open(place->hudi, &name, TARN_MODE_DEFAULT, &table, &err));
    return table;
}

/* Leaves a replacecommit, and enough commits for a cleaning to add to the history. */
static void compact_logs(const fuzz_warehouse *place)
{
    static const char *const settings[][2] = {{"hoodie.compact.inline.max.delta.commits", "1"},
                                              {"hoodie.cleaner.commits.retained", "1"},
                                              {"hoodie.keep.min.commits", "2"},
                                              {"hoodie.keep.max.commits", "2"}};
    tarn_table *table = open_table(place, "mor8");
    for (size_t i = 0; i < TARN_COUNT(settings); i++)
        FUZZ_OK(tarn_table_set_property(table, settings[i][0], settings[i][1], &err));
    for (int i = 0; i < 2; i++)
        FUZZ_OK(tarn_table_commit(table, NULL, &(tarn_commit_report){0}, &err));
    tarn_table_free(table);
}

/* As a compaction by Spark would. Readers then look in the history for when the older log was completed. */
static void copy_base_file(const tarn_hudi_time *from, const tarn_hudi_time *to)
{
    char *pattern = tarn_sprintf("*/mor8/*_%s.parquet", from->text);
    const fuzz_file *file = fuzz_store_match(pattern);
    char *uri =
        tarn_sprintf("%.*s_%s.parquet", (int)(strrchr(file->uri, '_') - file->uri), file->uri, to->text);
    FUZZ_OK(tarn_storage_create(&fuzz_storage, uri, tarn_buf_bytes(&file->contents), &err));
    tarn_free(uri);
    tarn_free(pattern);
}

static void archive_first_commits(void)
{
    static const char location[] = FUZZ_DATABASE "/mor8";
    tarn_hudi_properties properties = {0};
    tarn_hudi_config config;
    tarn_hudi_timeline timeline;
    FUZZ_OK(tarn_hudi_properties_load(&fuzz_storage, location, &properties, &err));
    FUZZ_OK(tarn_hudi_config_init(&config, &properties, &err));
    FUZZ_OK(tarn_hudi_timeline_load(&fuzz_storage, location, &config, &timeline, &err));
    copy_base_file(&timeline.instants[0].time, &timeline.instants[1].completion);
    FUZZ_OK(tarn_hudi_archive(&timeline, &config, 2, &err));
    tarn_hudi_timeline_dispose(&timeline);
    tarn_hudi_properties_dispose(&properties);
}

static void truncate_and_clean(const fuzz_warehouse *place)
{
    tarn_table *table = open_table(place, "cow");
    FUZZ_OK(tarn_table_truncate(table, &err));
    FUZZ_OK(tarn_table_commit(table, NULL, &(tarn_commit_report){0}, &err));
    FUZZ_OK(tarn_table_clean(table, &(tarn_cleaning){TARN_CLEAN_ALL, .expires = true, .keep_versions = 1},
                             NULL, &err));
    tarn_table_free(table);
}

static void start(fuzz_seed_fn seed)
{
    fuzz_make_hudi_tables();
    fuzz_warehouse place = fuzz_warehouse_open();
    compact_logs(&place);
    archive_first_commits();
    truncate_and_clean(&place);
    fuzz_warehouse_close(&place);
    fuzz_store_settle();
    fuzz_seed_damaged_files("*/.hoodie/*", seed);
    fuzz_seed_damaged_files("*.log.*", seed);
    fuzz_seed_damage("mor/.hoodie/20231114221320900.deltacommit.inflight", tarn_bytes_of("{}"), seed);
    fuzz_seed_damage("cow/.hoodie/20231114221320900.replacecommit.requested",
                     tarn_bytes_of("{\"operationType\":\"CLUSTER\"}"), seed);
}

const fuzz_target fuzz_hudi_timeline = {"hudi_timeline", start, fuzz_damage_table, .mutations = 150,
                                        fuzz_reshape_damage};
