#include "fuzz/warehouse.h"

#include <fnmatch.h>

#include "avro/container.h"
#include "catalog/hadoop.h"
#include "fuzz/rows.h"
#include "fuzz/store.h"
#include "hudi/avro_schema.h"
#include "hudi/hudi.h"
#include "iceberg/iceberg.h"

enum {
    COMMIT_ROWS = 4,
    MAX_NAME_BYTES = 200,
};

fuzz_warehouse fuzz_warehouse_open(void)
{
    fuzz_warehouse place;
    FUZZ_OK(tarn_hadoop_catalog_new(&fuzz_storage, FUZZ_WAREHOUSE, &place.catalog, &err));
    FUZZ_OK(tarn_iceberg_new(&fuzz_storage, place.catalog, &place.iceberg, &err));
    FUZZ_OK(tarn_hudi_new(&fuzz_storage, FUZZ_WAREHOUSE, true, &place.hudi, &err));
    return place;
}

void fuzz_warehouse_close(fuzz_warehouse *place)
{
    tarn_format_free(place->hudi);
    tarn_format_free(place->iceberg);
    tarn_catalog_free(place->catalog);
}

static tarn_table *create_table(tarn_format *format, const char *text, const char *partitions,
                                tarn_write_mode mode)
{
    tarn_table_name name;
    tarn_partition_spec unbound = {0}, spec = {0};
    tarn_table *table;
    FUZZ_OK(tarn_table_name_parse(text, &name, &err));
    FUZZ_OK(tarn_partition_spec_parse(partitions, &unbound, &err));
    FUZZ_OK(tarn_partition_spec_bind(&unbound, fuzz_schema(), &spec, &err));
    FUZZ_OK(tarn_format_create(format, &name, &(tarn_table_definition){fuzz_schema(), &spec}, mode, &table,
                               &err));
    tarn_partition_spec_dispose(&unbound);
    tarn_partition_spec_dispose(&spec);
    return table;
}

static void fill_and_free(tarn_table *table)
{
    tarn_locator locators[COMMIT_ROWS];
    for (int i = 0; i < 2; i++) {
        tarn_column batch;
        if (i > 0)
            FUZZ_OK(tarn_table_remove(table, locators[1], &err));
        fuzz_rows(i * COMMIT_ROWS, COMMIT_ROWS, &batch);
        tarn_slice rows = tarn_slice_all(&batch);
        FUZZ_OK(tarn_table_write(table, &rows, 1, locators, &err));
        FUZZ_OK(tarn_table_commit(table, NULL, &(tarn_commit_report){0}, &err));
        tarn_column_dispose(&batch);
    }
    tarn_table_free(table);
}

void fuzz_make_iceberg_tables(void)
{
    static const struct {
        const char *name, *partitions;
        tarn_write_mode mode;
    } tables[] = {
        {"v1", "n", TARN_COPY_ON_WRITE},
        {"v2", "truncate(1, name), day(at)", TARN_MERGE_ON_READ},
        {"v3", "bucket(2, n)", TARN_MERGE_ON_READ},
    };
    fuzz_warehouse place = fuzz_warehouse_open();
    for (size_t i = 0; i < TARN_COUNT(tables); i++) {
        tarn_table *table = create_table(place.iceberg, tables[i].name, tables[i].partitions, tables[i].mode);
        FUZZ_OK(tarn_table_set_property(table, "format-version", tables[i].name + 1, &err));
        fill_and_free(table);
    }
    fuzz_warehouse_close(&place);
    fuzz_store_settle();
}

static void fill_hudi_table(tarn_table *table)
{
    FUZZ_OK(tarn_table_identify(table, &(tarn_identity){{1}, .key_count = 1}, &err));
    fill_and_free(table);
}

void fuzz_make_hudi_tables(void)
{
    /* tarn makes no table of version 8, but continues one. */
    static const char settings[] = "hoodie.table.name=mor8\n"
                                   "hoodie.table.version=8\n"
                                   "hoodie.table.type=MERGE_ON_READ\n"
                                   "hoodie.timeline.layout.version=2\n"
                                   "hoodie.table.recordkey.fields=id\n"
                                   "hoodie.table.keygenerator.type=NON_PARTITION\n"
                                   "hoodie.record.merge.mode=COMMIT_TIME_ORDERING\n"
                                   "hoodie.table.create.schema=";
    tarn_buf properties = {0};
    fuzz_warehouse place = fuzz_warehouse_open();
    tarn_table_name name;
    tarn_table *table;
    fill_hudi_table(create_table(place.hudi, "cow", "n", TARN_COPY_ON_WRITE));
    fill_hudi_table(create_table(place.hudi, "mor", "n", TARN_MERGE_ON_READ));
    tarn_buf_text(&properties, settings);
    tarn_hudi_spell_avro(&fuzz_schema()->root, "hoodie", "mor8", &properties);
    FUZZ_OK(tarn_storage_create(&fuzz_storage, FUZZ_DATABASE "/mor8/.hoodie/hoodie.properties",
                                tarn_buf_bytes(&properties), &err));
    tarn_buf_dispose(&properties);
    FUZZ_OK(tarn_table_name_parse("mor8", &name, &err));
    FUZZ_OK(tarn_format_open(place.hudi, &name, TARN_MODE_DEFAULT, &table, &err));
    fill_hudi_table(table);
    fuzz_warehouse_close(&place);
    fuzz_store_settle();
}

static tarn_status put_block(void *context, const tarn_avro_datum *record, tarn_error *err)
{
    tarn_avro_writer *writer = context;
    tarn_buf_zigzag(&writer->file, 1);
    tarn_avro_put_bytes(&writer->file, record->encoded);
    tarn_buf_append(&writer->file, writer->sync, sizeof writer->sync);
    return tarn_buf_status(&writer->file, err);
}

static void add_inflated(tarn_bytes file, tarn_buf *out)
{
    tarn_avro_writer writer;
    FUZZ_OK(tarn_avro_writer_init_like(&writer, file, &err));
    /* The header ends with the codec's name after its size, the end of the map, and the marker. */
    writer.file.size -= 1 + strlen("deflate") + 1 + sizeof writer.sync;
    tarn_avro_put_bytes(&writer.file, tarn_bytes_of("null"));
    tarn_avro_end_array(&writer.file, 1);
    tarn_buf_append(&writer.file, writer.sync, sizeof writer.sync);
    FUZZ_OK(tarn_avro_read(file, put_block, &writer, &err));
    tarn_buf_add(out, tarn_buf_bytes(&writer.file));
    tarn_avro_writer_dispose(&writer);
}

void fuzz_seed_files(const char *pattern, bool is_named, fuzz_seed_fn seed)
{
    tarn_buf input = {0};
    for (size_t i = 0; i < fuzz_stored.count; i++) {
        const fuzz_file *file = &fuzz_stored.items[i];
        tarn_bytes contents = tarn_buf_bytes(&file->contents);
        if (file->is_hidden || contents.size == 0 || fnmatch(pattern, file->uri, 0) != 0)
            continue;
        tarn_buf_clear(&input);
        if (is_named)
            tarn_buf_printf(&input, "%s\n", file->uri + sizeof FUZZ_DATABASE);
        if (tarn_bytes_starts(contents, tarn_bytes_of("Obj\1")))
            add_inflated(contents, &input);
        else
            tarn_buf_add(&input, contents);
        seed(tarn_buf_bytes(&input));
    }
    TARN_ASSERT(input.size > 0);
    tarn_buf_dispose(&input);
}

static tarn_status check_rows(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                              tarn_error *err)
{
    (void)context;
    (void)locators;
    (void)err;
    *stop = false;
    fuzz_check_column(rows.batch);
    return TARN_OK;
}

static bool scan(tarn_table *table, tarn_scan_view view, const char *condition)
{
    tarn_arena arena = {0};
    tarn_predicate filter;
    tarn_error err = {0};
    tarn_scan request = {view, &table->schema.root, .visit = check_rows};
    if (condition && tarn_predicate_parse(condition, &table->schema.root, &arena, &filter, &err) == TARN_OK) {
        request.filter = &filter;
        request.plan_only = true;
    }
    bool worked = fuzz_worked(tarn_table_scan(table, &request, &err), &err);
    tarn_arena_dispose(&arena);
    return worked;
}

static void inspect(tarn_table *table)
{
    static const char *const kinds[] = {"snapshots", "history", "refs", "manifests", "partitions", "files"};
    tarn_description description;
    tarn_error err = {0};
    fuzz_worked(tarn_table_describe(table, &description, &err), &err);
    tarn_description_dispose(&description);
    fuzz_worked(tarn_table_measure(table, &(tarn_health){0}, &err), &err);
    for (size_t i = 0; i < TARN_COUNT(kinds); i++) {
        tarn_table *view = NULL;
        if (fuzz_worked(tarn_table_inspect(table, kinds[i], &view, &err), &err))
            scan(view, TARN_VIEW_STAGED, NULL);
        tarn_table_free(view);
    }
}

static void use_table(tarn_format *format, const tarn_table_name *name)
{
    tarn_table *table = NULL;
    tarn_error err = {0};
    if (fuzz_worked(tarn_format_open(format, name, TARN_MODE_DEFAULT, &table, &err), &err) &&
        scan(table, TARN_VIEW_STAGED, "n = 1 or id > 5 or name < 'b' or price = 1 or at is null") &&
        scan(table, TARN_VIEW_STAGED, NULL)) {
        inspect(table);
        if (fuzz_worked(tarn_table_commit(table, NULL, &(tarn_commit_report){0}, &err), &err) &&
            fuzz_worked(tarn_table_travel(table, (tarn_version){true, .id_or_ms = tarn_now_ms()}, &err),
                        &err))
            scan(table, TARN_VIEW_PAST, "id = 1");
    }
    tarn_table_free(table);
}

void fuzz_damage_table(tarn_bytes input)
{
    tarn_bytes path = fuzz_cut(&input, '\n'), rest = path;
    tarn_table_name name;
    if (path.size > MAX_NAME_BYTES || tarn_table_name_init(&name, tarn_bytes_of("default"),
                                                           fuzz_cut(&rest, '/'), &(tarn_error){0}) != TARN_OK)
        return;
    char *uri = tarn_sprintf(FUZZ_DATABASE "/%.*s", (int)path.size, (const char *)path.data);
    TARN_ASSERT(uri);
    const fuzz_file *file = fuzz_store_match(uri);
    FUZZ_OK(tarn_storage_replace(&fuzz_storage, file ? file->uri : uri, input, &err));
    fuzz_warehouse place = fuzz_warehouse_open();
    use_table(name.table[0] == 'v' ? place.iceberg : place.hudi, &name);
    fuzz_warehouse_close(&place);
    fuzz_store_reset();
    tarn_free(uri);
}
