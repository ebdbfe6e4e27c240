#include "fuzz/damage.h"

#include "fuzz/reshape.h"
#include "fuzz/rows.h"
#include "fuzz/script.h"
#include "fuzz/store.h"
#include "maintain/compact.h"

enum {
    MAX_NAME_BYTES = 200
};

static bool is_iceberg(const tarn_table_name *name)
{
    return name->table[0] == 'v';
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

static void read_rows(tarn_table *table)
{
    tarn_error err = {0};
    if (scan(table, TARN_VIEW_STAGED, "n = 1 or id > 5 or name < 'b' or price = 1 or at is null") &&
        scan(table, TARN_VIEW_STAGED, NULL) &&
        fuzz_worked(tarn_table_travel(table, (tarn_version){true, .id_or_ms = tarn_now_ms()}, &err), &err))
        scan(table, TARN_VIEW_PAST, "id = 1");
}

static tarn_status keep_first(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                              tarn_error *err)
{
    (void)err;
    *stop = false;
    if (rows.count > 0 && tarn_buf_bytes(context).size == 0)
        tarn_buf_append(context, locators, sizeof *locators);
    return TARN_OK;
}

/* As an ingest does. */
static void remove_row(tarn_table *table)
{
    tarn_buf first = {0};
    tarn_error err = {0};
    const tarn_scan request = {TARN_VIEW_UNCLAIMED, &table->schema.root, keep_first, .context = &first};
    const char *state;
    tarn_status rc = tarn_table_state(table, &state, &err);
    if (rc == TARN_OK)
        rc = tarn_table_scan(table, &request, &err);
    if (rc == TARN_OK && first.size > 0)
        rc = tarn_table_remove(table, *(tarn_locator *)first.data, &err);
    if (rc == TARN_OK)
        rc = tarn_table_commit(table, NULL, &(tarn_commit_report){0}, &err);
    fuzz_worked(rc, &err);
    tarn_buf_dispose(&first);
}

static void compact(tarn_table *table)
{
    tarn_error err = {0};
    fuzz_worked(tarn_compact_table(table, &(tarn_compact_request){0}, &(tarn_compaction_report){0}, &err),
                &err);
}

static void clean(tarn_table *table)
{
    const tarn_cleaning all = {TARN_CLEAN_ALL, .expires = true, .removes_orphans = true, .keep_versions = 1};
    tarn_error err = {0};
    fuzz_worked(tarn_table_clean(table, &all, NULL, &err), &err);
}

/* Each has a function, or else SQL that is only for Iceberg, in which ? stands for the table. */
static const struct use {
    void (*run)(tarn_table *table);
    const char *script;
} uses[] = {
    {.run = read_rows},
    {.run = inspect},
    {.run = remove_row},
    {.run = compact},
    {.run = clean},
    {.script = "insert into ? (id, name, at) values (9, 'z', timestamp '2024-05-06 07:08:09')"},
    {.script =
         "show create table ?; alter table ? add column y int; alter table ? add partition field year(d)"},
    {.script = "alter table ? rename to moved"},
};

static void run_script(const char *script, const tarn_table_name *name)
{
    tarn_buf text = {0};
    tarn_error err = {0};
    for (; *script; script++)
        tarn_buf_add(&text, *script == '?' ? tarn_bytes_of(name->table) : tarn_bytes_over(script, 1));
    fuzz_worked(fuzz_run_script(tarn_buf_bytes(&text), &err), &err);
    tarn_buf_dispose(&text);
}

static void use_table(const struct use *use, const tarn_table_name *name)
{
    fuzz_warehouse place = fuzz_warehouse_open();
    tarn_format *format = is_iceberg(name) ? place.iceberg : place.hudi;
    tarn_table *table = NULL;
    tarn_error err = {0};
    if (use->script)
        run_script(use->script, name);
    else if (fuzz_worked(tarn_format_open(format, name, TARN_MODE_DEFAULT, &table, &err), &err))
        use->run(table);
    tarn_table_free(table);
    fuzz_warehouse_close(&place);
}

static bool name_table(tarn_bytes path, tarn_table_name *out)
{
    return path.size <= MAX_NAME_BYTES &&
           tarn_table_name_init(out, tarn_bytes_of("default"), fuzz_cut(&path, '/'), &(tarn_error){0}) ==
               TARN_OK;
}

void fuzz_seed_damage(const char *name, tarn_bytes contents, fuzz_seed_fn seed)
{
    tarn_buf input = {0};
    tarn_table_name table;
    TARN_ASSERT(name_table(tarn_bytes_of(name), &table) && tarn_buf_printf(&input, "0%s\n", name));
    fuzz_add_plain(contents, &input);
    for (size_t i = 0; i < TARN_COUNT(uses) && (uses[i].run || is_iceberg(&table)); i++, input.data[0]++)
        seed(tarn_buf_bytes(&input));
    tarn_buf_dispose(&input);
}

void fuzz_seed_damaged_files(const char *pattern, fuzz_seed_fn seed)
{
    TARN_ASSERT(fuzz_store_match(pattern));
    for (size_t i = 0; i < fuzz_stored.count; i++) {
        const fuzz_file *file = &fuzz_stored.items[i];
        if (fuzz_file_matches(file, pattern))
            fuzz_seed_damage(file->uri + sizeof FUZZ_DATABASE, tarn_buf_bytes(&file->contents), seed);
    }
}

void fuzz_damage_table(tarn_bytes input)
{
    if (input.size == 0)
        return;
    const struct use *use = &uses[(uint8_t)(input.data[0] - '0') % TARN_COUNT(uses)];
    tarn_bytes contents = tarn_bytes_after(input, 1), path = fuzz_cut(&contents, '\n');
    tarn_table_name name;
    if (!name_table(path, &name))
        return;
    char *uri = tarn_sprintf(FUZZ_DATABASE "/%.*s", (int)path.size, (const char *)path.data);
    TARN_ASSERT(uri);
    const fuzz_file *file = fuzz_store_match(uri);
    FUZZ_OK(tarn_storage_replace(&fuzz_storage, file ? file->uri : uri, contents, &err));
    use_table(use, &name);
    fuzz_store_reset();
    tarn_free(uri);
}

bool fuzz_reshape_damage(tarn_bytes input, tarn_buf *out)
{
    tarn_bytes contents = input;
    fuzz_cut(&contents, '\n');
    if (!tarn_buf_append(out, input.data, input.size - contents.size) || contents.size == 0)
        return false;
    if (fuzz_below(4) == 0)
        out->data[0] = (uint8_t)('0' + fuzz_below(TARN_COUNT(uses)));
    return fuzz_reshape_avro(contents, out) || fuzz_reshape_json(contents, out);
}
