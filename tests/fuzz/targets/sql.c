/* Text as a script of SQL on small tables, and as the values of --where, --column and --partition-by. */
#include "fuzz/rows.h"
#include "fuzz/script.h"
#include "fuzz/store.h"
#include "fuzz/warehouse.h"
#include "model/declaration.h"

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
    tarn_error err = {0};
    TARN_ASSERT(text);
    fuzz_worked(fuzz_run_script(input, &err), &err);
    fuzz_store_reset();
    take_as_options(text);
    tarn_free(text);
}

const fuzz_target fuzz_sql = {"sql", start, take, .mutations = 200};
