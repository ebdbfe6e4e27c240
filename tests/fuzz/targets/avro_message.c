/* An Avro schema on one line, and then a value: as a registry and a message give them, or a Hudi log. */
#include "event/avro_json.h"
#include "fuzz/rows.h"
#include "hudi/records.h"
#include "hudi/schema.h"

static void start(fuzz_seed_fn seed)
{
    TARN_ASSERT(fuzz_each_file("tests/fuzz/seeds/*.message", seed) > 0);
}

static void take_as_message(tarn_bytes schema, tarn_bytes value)
{
    tarn_arena arena = {0};
    tarn_buf connect = {0}, row = {0};
    tarn_cursor in = tarn_cursor_over(value.data, value.size);
    tarn_schema table = TARN_EMPTY_SCHEMA;
    tarn_error err = {0};
    const tarn_avro_type *type;
    tarn_wire wire = {0};
    if (fuzz_worked(tarn_avro_schema_parse(schema, &arena, &type, &err), &err) &&
        fuzz_worked(tarn_connect_schema_of(type, &connect, &err), &err) &&
        fuzz_worked(tarn_connect_value_of(type, &in, &row, &err), &err)) {
        if (row.data[0] == '{' &&
            fuzz_worked(tarn_wire_from_connect_row(tarn_buf_bytes(&connect), &arena, &wire, &err), &err))
            fuzz_ingest_row(&table, &wire, tarn_buf_bytes(&row));
    }
    tarn_schema_dispose(&table);
    tarn_buf_dispose(&connect);
    tarn_buf_dispose(&row);
    tarn_arena_dispose(&arena);
}

static void take_as_hudi_record(tarn_bytes schema, tarn_bytes value)
{
    tarn_schema table = TARN_EMPTY_SCHEMA;
    tarn_hudi_records records = {0};
    tarn_column batch = {0};
    tarn_error err = {0};
    if (fuzz_worked(tarn_hudi_schema_parse(schema, &table, &err), &err) &&
        fuzz_worked(tarn_hudi_records_init(&records, schema, &table.root, &err), &err) &&
        tarn_column_init(&batch, &table.root) &&
        fuzz_worked(tarn_hudi_records_add(&records, value, &batch, &err), &err))
        fuzz_check_column(&batch);
    tarn_column_dispose(&batch);
    tarn_hudi_records_dispose(&records);
    tarn_schema_dispose(&table);
}

static void take(tarn_bytes input)
{
    tarn_bytes schema = fuzz_cut(&input, '\n');
    take_as_message(schema, input);
    take_as_hudi_record(schema, input);
}

const fuzz_target fuzz_avro_message = {"avro_message", start, take, .mutations = 1000};
