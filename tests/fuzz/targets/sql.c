/* Text as a script of SQL on small tables, and as the values of --where, --column and --partition-by. */
#include "fuzz/rows.h"
#include "fuzz/store.h"
#include "fuzz/warehouse.h"
#include "model/declaration.h"
#include "sql/session.h"

enum {
    MAX_POLLS = 50 /* A short query can be a very long job, which is cancelled. */
};

typedef struct run {
    fuzz_warehouse place;
    int polls;
} run;

static fuzz_seed_fn give_seed;

static void seed_lines(tarn_bytes lines)
{
    while (lines.size > 0)
        give_seed(fuzz_cut(&lines, '\n'));
}

static void start(fuzz_seed_fn seed)
{
    give_seed = seed;
    fuzz_make_iceberg_tables();
    TARN_ASSERT(fuzz_each_file("tests/fuzz/seeds/*.sql", seed_lines) > 0);
}

static tarn_status begin_result(tarn_sql_sink *self, const tarn_field *columns, tarn_error *err)
{
    (void)self;
    (void)err;
    TARN_ASSERT(columns->type.kind == TARN_STRUCT);
    return TARN_OK;
}

static tarn_status check_rows(tarn_sql_sink *self, const tarn_column *batch, bool *stop, tarn_error *err)
{
    (void)self;
    (void)err;
    *stop = false;
    for (size_t i = 0; i < batch->child_count; i++)
        fuzz_check_column(&batch->children[i]);
    return TARN_OK;
}

static tarn_status end_result(tarn_sql_sink *self, tarn_error *err)
{
    (void)self;
    (void)err;
    return TARN_OK;
}

static tarn_status open_table(void *context, const tarn_table_name *name, const char *path, tarn_table **out,
                              tarn_error *err)
{
    tarn_format *format = ((run *)context)->place.iceberg;
    return name ? tarn_format_open(format, name, TARN_MODE_DEFAULT, out, err)
                : tarn_format_open_path(format, path, out, err);
}

static bool is_cancelled(void *context)
{
    return ++((run *)context)->polls > MAX_POLLS;
}

static void take_as_script(tarn_bytes text)
{
    run self = {.place = fuzz_warehouse_open()};
    tarn_sql_sink sink = {begin_result, check_rows, end_result};
    tarn_error err = {0};
    tarn_sql_session session = {
        .iceberg = self.place.iceberg,
        .hudi = self.place.hudi,
        .catalog = self.place.catalog,
        .storage = &fuzz_storage,
        .sink = &sink,
        .context = &self,
        .open = open_table,
        .is_cancelled = is_cancelled,
        .database = "default",
    };
    fuzz_worked(tarn_sql_session_run(&session, text, &err), &err);
    fuzz_warehouse_close(&self.place);
    fuzz_store_reset();
}

static void take_as_options(const char *text)
{
    tarn_arena arena = {0};
    tarn_schema declared = TARN_EMPTY_SCHEMA;
    tarn_partition_spec spec = {0};
    tarn_error err = {0};
    fuzz_worked(tarn_predicate_parse(text, &fuzz_schema()->root, &arena, &(tarn_predicate){0}, &err), &err);
    fuzz_worked(tarn_declaration_parse(text, &declared.root, &err), &err);
    fuzz_worked(tarn_partition_spec_parse(text, &spec, &err), &err);
    tarn_partition_spec_dispose(&spec);
    tarn_schema_dispose(&declared);
    tarn_arena_dispose(&arena);
}

static void take(tarn_bytes input)
{
    char *text = tarn_copy_text(input);
    TARN_ASSERT(text);
    take_as_script(input);
    take_as_options(text);
    tarn_free(text);
}

const fuzz_target fuzz_sql = {"sql", start, take, .mutations = 200};
