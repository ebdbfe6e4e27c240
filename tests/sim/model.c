#include "model.h"

#include <inttypes.h>
#include <stdio.h>

#include "catalog/json.h"

typedef struct key {
    char text[24];
} key;

static json_t *tables;
static json_t *versions; /* As `tables`, with the last "v" of each key, live or not. */

const json_t *sim_model(void)
{
    return tables;
}

void sim_model_begin(void)
{
    tables = json_object();
    versions = json_object();
}

void sim_model_end(void)
{
    json_decref(tables);
    json_decref(versions);
}

static json_t *part_of(json_t *all, const char *table)
{
    if (!json_object_get(all, table))
        json_object_set_new(all, table, json_object());
    return json_object_get(all, table);
}

static key key_of(int64_t id)
{
    key out;
    snprintf(out.text, sizeof out.text, "%" PRId64, id);
    return out;
}

void sim_model_append(const char *table, json_t *row)
{
    json_t *rows = part_of(tables, table);
    json_object_set_new(rows, key_of((int64_t)json_object_size(rows)).text, row);
}

static void change(const char *table, json_t *row, bool is_ordered, bool deletes)
{
    key name = key_of(tarn_json_integer(row, "id", 0));
    json_t *rows = part_of(tables, table), *known = part_of(versions, table);
    if (!is_ordered || tarn_json_integer(row, "v", 0) >= tarn_json_integer(known, name.text, INT64_MIN)) {
        json_object_set(known, name.text, json_object_get(row, "v"));
        if (deletes)
            json_object_del(rows, name.text);
        else
            json_object_set(rows, name.text, row);
    }
    json_decref(row);
}

void sim_model_upsert(const char *table, json_t *row, bool is_ordered)
{
    change(table, row, is_ordered, false);
}

void sim_model_delete(const char *table, json_t *row, bool is_ordered)
{
    change(table, row, is_ordered, true);
}

void sim_model_truncate(const char *table)
{
    json_object_clear(part_of(tables, table));
    json_object_clear(part_of(versions, table));
}

json_t *sim_model_find(const char *table, int64_t id)
{
    return json_object_get(json_object_get(tables, table), key_of(id).text);
}
