#include "check.h"

#include "catalog/json.h"
#include "model.h"
#include "options.h"
#include "scheduler.h"
#include "table/table.h"
#include "world.h"

static bool keep(void *text, const void *data, size_t size)
{
    return tarn_buf_append(text, data, size);
}

static json_t *parse_row(const char *line, size_t size)
{
    json_t *row = json_loadb(line, size, 0, NULL), *value;
    const char *column;
    void *next;
    json_object_foreach_safe(row, next, column, value)
    {
        if (json_is_null(value))
            json_object_del(row, column);
    }
    return row;
}

static void complain(const char *table, const char *format, const char *what, const json_t *row)
{
    tarn_buf text = {0};
    tarn_json_dump(row, &text);
    sim_fail("%s, read as %s, %s %s", table, format, what, tarn_buf_string(&text));
    tarn_buf_dispose(&text);
}

static bool cross_off(json_t *wanted, const json_t *row)
{
    const char *name;
    json_t *candidate;
    json_object_foreach(wanted, name, candidate)
    {
        if (json_equal(candidate, row))
            return json_object_del(wanted, name) == 0;
    }
    return false;
}

static void compare(const char *table, const char *format, const char *lines, json_t *rows)
{
    json_t *wanted = rows ? json_copy(rows) : json_object();
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        json_t *row = parse_row(lines, (size_t)(end - lines));
        if (!cross_off(wanted, row))
            complain(table, format, "has a row too many:", row);
        json_decref(row);
    }
    if (json_object_size(wanted) > 0)
        complain(table, format, "lacks the row", json_object_iter_value(json_object_iter(wanted)));
    json_decref(wanted);
}

static void check_table(const char *table, const char *format)
{
    json_t *rows = json_object_get(sim_model(), table);
    tarn_options *options =
        sim_scan_options(format, strcmp(table, TARN_REJECTS_TABLE) == 0 ? "source,partition,offset" : NULL);
    tarn_buf lines = {0};
    tarn_error err;
    tarn_status rc = tarn_run_scan(options, table, keep, &lines, &err);
    if (rc == TARN_OK || (rc == TARN_NOT_FOUND && !rows))
        compare(table, format, tarn_buf_string(&lines), rows);
    else
        sim_fail("%s cannot be read as %s: %s", table, format, err.message);
    tarn_buf_dispose(&lines);
    tarn_options_free(options);
}

static void check_formats(const char *table)
{
    if (sim.scenario->format != SIM_HUDI)
        check_table(table, "iceberg");
    if (sim.scenario->format != SIM_ICEBERG)
        check_table(table, "hudi");
}

static void check_all(void *unused)
{
    const char *table;
    json_t *rows;
    (void)unused;
    json_object_foreach((json_t *)sim_model(), table, rows)
    {
        check_formats(table);
    }
    if (!json_object_get(sim_model(), TARN_REJECTS_TABLE))
        check_formats(TARN_REJECTS_TABLE);
}

void sim_check_tables(void)
{
    sim_process reader = {.is_spared = true};
    sim_join(sim_spawn(&reader, check_all, NULL), SIM_FOR_EVER);
}
