#include "fuzz/warehouse.h"

#include "avro/container.h"
#include "catalog/hadoop.h"
#include "fuzz/rows.h"
#include "fuzz/store.h"
#include "hudi/avro_schema.h"
#include "hudi/hudi.h"
#include "iceberg/iceberg.h"

enum {
    COMMIT_ROWS = 4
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

void fuzz_add_plain(tarn_bytes contents, tarn_buf *out)
{
    if (tarn_bytes_starts(contents, tarn_bytes_of("Obj\1")))
        add_inflated(contents, out);
    else
        tarn_buf_add(out, contents);
}

void fuzz_seed_files(const char *pattern, fuzz_seed_fn seed)
{
    tarn_buf input = {0};
    for (size_t i = 0; i < fuzz_stored.count; i++)
        if (fuzz_file_matches(&fuzz_stored.items[i], pattern)) {
            tarn_buf_clear(&input);
            fuzz_add_plain(tarn_buf_bytes(&fuzz_stored.items[i].contents), &input);
            seed(tarn_buf_bytes(&input));
        }
    TARN_ASSERT(input.size > 0);
    tarn_buf_dispose(&input);
}
