/* A row has a key "id", a number "v", a partition column "p", and the texts "c0" and on that have come so
 * far. All changes of one key go to one partition, so the order between partitions does not matter. */
#include "workload.h"

#include <inttypes.h>
#include <stdio.h>

#include "broker.h"
#include "catalog/json.h"
#include "model.h"
#include "table/table.h"
#include "world.h"

enum {
    MOST_COLUMNS = 5,
    KEYS_PER_PARTITION = 4,
};

typedef struct table {
    char name[32];
    size_t topic, columns;
    bool has_key;
    int64_t next_id; /* Without a key. */
} table;

typedef struct message {
    table *table;
    sim_partition *partition;
    int64_t serial;
} message;

typedef struct column {
    char name[24];
} column;

static column column_at(size_t index)
{
    column out;
    snprintf(out.name, sizeof out.name, "c%zu", index);
    return out;
}

static bool is_odd_one(size_t in)
{
    return !sim.scenario->is_plain && sim_one_in(in);
}

static json_t *make_row(const message *self, int64_t id)
{
    bool is_late = sim.scenario->stream == SIM_ORDERED_CHANGES && sim_one_in(2);
    json_t *row = json_pack("{sI sI ss}", "id", (json_int_t)id, "v",
                            (json_int_t)(is_late ? sim_between(0, self->serial) : self->serial), "p",
                            sim_one_in(2) ? "a" : "b");
    for (size_t i = 0; i < self->table->columns; i++)
        if (sim_one_in(2))
            json_object_set_new(row, column_at(i).name, json_sprintf("text %" PRId64, self->serial));
    return row;
}

/* Takes over `json`. */
static void send(const message *self, json_t *json)
{
    tarn_buf text = {0};
    tarn_json_dump(json, &text);
    sim_broker_add(self->partition, tarn_buf_bytes(&text));
    tarn_buf_dispose(&text);
    json_decref(json);
}

/* Of the message that is about to be sent. */
static void expect_letter(const message *self)
{
    sim_model_append(TARN_REJECTS_TABLE,
                     json_pack("{ss si sI}", "source", self->partition->topic, "partition",
                               self->partition->number, "offset", (json_int_t)self->partition->count));
}

static void send_event(const message *self)
{
    json_t *row = make_row(self, self->serial);
    if (is_odd_one(30)) {
        json_object_set_new(row, "v", json_string("no number"));
        expect_letter(self);
    } else {
        sim_model_append(SIM_LOG_TABLE, json_incref(row));
    }
    send(self, row);
}

/* Canal sends every column, as text. */
static json_t *spell_row(const table *of, const json_t *row)
{
    json_t *out =
        json_pack("{so so sO}", "id", json_sprintf("%" PRId64, tarn_json_integer(row, "id", 0)), "v",
                  json_sprintf("%" PRId64, tarn_json_integer(row, "v", 0)), "p", json_object_get(row, "p"));
    for (size_t i = 0; i < of->columns; i++) {
        json_t *value = json_object_get(row, column_at(i).name);
        json_object_set(out, column_at(i).name, value ? value : json_null());
    }
    return out;
}

/* Takes over `data` and `old`. */
static void send_canal(const message *self, const char *type, json_t *data, json_t *old)
{
    const table *of = self->table;
    json_t *types = json_pack("{ss ss ss}", "id", "bigint", "v", "bigint", "p", "varchar(8)");
    for (size_t i = 0; i < of->columns; i++)
        json_object_set_new(types, column_at(i).name, json_string("varchar(32)"));
    const char *name = of->name + strlen("db.");
    json_int_t time_ms = sim_wall_us() / SIM_MS + self->serial;
    send(self, json_pack("{ss ss ss so? so? so sb so? so sI sI}", "type", type, "database", "db", "table",
                         name, "data", data, "old", old, "sql",
                         data ? json_string("") : json_sprintf("TRUNCATE TABLE %s", name), "isDdl", !data,
                         "pkNames", of->has_key ? json_pack("[s]", "id") : NULL, "mysqlType", types, "es",
                         time_ms, "ts", time_ms));
}

static int64_t draw_key(const message *self)
{
    return sim_between(0, KEYS_PER_PARTITION - 1) * SIM_MOST_PARTITIONS + self->partition->number;
}

/* A bad row spares its neighbours. */
static void send_inserts(const message *self)
{
    table *into = self->table;
    json_t *data = json_array();
    for (int64_t left = sim_between(1, 3); left > 0; left--) {
        json_t *row = make_row(self, into->has_key ? draw_key(self) : into->next_id++),
               *spelled = spell_row(into, row);
        json_array_append_new(data, spelled);
        if (is_odd_one(30)) {
            json_object_set_new(spelled, "v", json_string("no number"));
            expect_letter(self);
            json_decref(row);
        } else if (into->has_key) {
            sim_model_upsert(into->name, row, sim.scenario->stream == SIM_ORDERED_CHANGES);
        } else {
            sim_model_append(into->name, row);
        }
    }
    send_canal(self, "INSERT", data, NULL);
}

static void send_change(const message *self)
{
    const table *of = self->table;
    bool is_ordered = sim.scenario->stream == SIM_ORDERED_CHANGES;
    int64_t id = draw_key(self);
    json_t *stored = of->has_key ? sim_model_find(of->name, id) : NULL;
    if (!stored) {
        send_inserts(self);
    } else if (sim.scenario->partitions_each == 1 && !is_ordered && sim_one_in(12)) {
        send_canal(self, "TRUNCATE", NULL, NULL);
        sim_model_truncate(of->name);
    } else if (sim_one_in(3)) {
        json_t *row = make_row(self, id);
        send_canal(self, "DELETE", json_pack("[o]", spell_row(of, row)), NULL);
        sim_model_delete(of->name, row, is_ordered);
    } else {
        int64_t new_id = !is_ordered && sim_one_in(5) ? draw_key(self) : id;
        json_t *row = make_row(self, new_id);
        send_canal(self, "UPDATE", json_pack("[o]", spell_row(of, row)),
                   json_pack("[o]", spell_row(of, stored)));
        if (new_id != id)
            sim_model_delete(of->name, json_incref(stored), false);
        sim_model_upsert(of->name, row, is_ordered);
    }
}

static sim_partition *draw_partition(const table *of, size_t serial)
{
    const sim_scenario *scenario = sim.scenario;
    if (scenario->is_plain)
        return sim_partition_at(serial % sim_partition_count());
    size_t topic = scenario->stream == SIM_LOG ? tarn_dice_below(&sim.dice, scenario->topics) : of->topic;
    return sim_partition_at(topic * scenario->partitions_each +
                            tarn_dice_below(&sim.dice, scenario->partitions_each));
}

void sim_workload_make(void)
{
    const sim_scenario *scenario = sim.scenario;
    table tables[SIM_MOST_TABLES] = {0};
    for (size_t i = 0; i < scenario->tables; i++) {
        tables[i] =
            (table){.topic = i % scenario->topics, .has_key = i < 2 || scenario->stream != SIM_CHANGES};
        snprintf(tables[i].name, sizeof tables[i].name, "db.t%zu", i);
    }
    for (size_t i = 0; i < scenario->messages; i++) {
        size_t begun = TARN_MIN(scenario->tables, 1 + 4 * i / scenario->messages);
        table *of = &tables[tarn_dice_below(&sim.dice, begun)];
        const message next = {of, draw_partition(of, i), (int64_t)i};
        of->columns += of->columns < MOST_COLUMNS && is_odd_one(scenario->messages / 3);
        if (is_odd_one(30)) {
            expect_letter(&next);
            sim_broker_add(next.partition, tarn_bytes_of("{\"cut\": "));
        } else if (scenario->stream == SIM_LOG) {
            send_event(&next);
        } else {
            send_change(&next);
        }
    }
}
