#include "sql/bridge.h"

#include <math.h>
#include <stdio.h>

#include "sql/aggregate.h"
#include "sql/packing.h"

typedef struct registration {
    tarn_bridge *bridge;
    const tarn_program *program;
} registration;

tarn_value tarn_bridge_import(sqlite3_value *value, const tarn_field *type)
{
    tarn_kind kind = type->type.kind;
    int held = sqlite3_value_type(value);
    tarn_value out = {.type = type->type, .null = held == SQLITE_NULL};
    if (out.null)
        return out;
    if (tarn_kind_is_real(kind)) {
        out.real = held == SQLITE_TEXT ? NAN : sqlite3_value_double(value);
    } else if (kind == TARN_DECIMAL) {
        out.decimal = tarn_decimal_unpack(sqlite3_value_blob(value));
    } else if (kind >= TARN_STRING) {
        const void *bytes = sqlite3_value_blob(value);
        out.bytes = tarn_bytes_over(bytes, (size_t)sqlite3_value_bytes(value));
    } else {
        out.integer = sqlite3_value_int64(value);
    }
    return out;
}

void tarn_bridge_return(tarn_bridge *bridge, sqlite3_context *call, const tarn_field *type,
                        const tarn_value *value)
{
    tarn_kind kind = type->type.kind;
    uint8_t packed[TARN_PACKED_DECIMAL_SIZE];
    if (bridge->e.failed) {
        sqlite3_result_error_code(call, SQLITE_ERROR);
    } else if (value->null) {
        sqlite3_result_null(call);
    } else if (kind == TARN_STRING) {
        sqlite3_result_text64(call, value->bytes.size ? (const char *)value->bytes.data : "",
                              value->bytes.size, SQLITE_TRANSIENT, SQLITE_UTF8);
    } else if (kind > TARN_STRING) {
        sqlite3_result_blob64(call, value->bytes.size ? (const void *)value->bytes.data : "",
                              value->bytes.size, SQLITE_TRANSIENT);
    } else if (kind == TARN_DECIMAL) {
        tarn_decimal_pack(value->decimal, packed);
        sqlite3_result_blob(call, packed, sizeof packed, SQLITE_TRANSIENT);
    } else if (!tarn_kind_is_real(kind)) {
        sqlite3_result_int64(call, value->integer);
    } else if (isnan(value->real)) {
        sqlite3_result_text(call, "NaN", -1, SQLITE_STATIC);
    } else {
        sqlite3_result_double(call, value->real);
    }
    if (bridge->scratch.newest)
        tarn_arena_dispose(&bridge->scratch);
}

static void evaluate(sqlite3_context *call, int count, sqlite3_value **args)
{
    const registration *self = sqlite3_user_data(call);
    const tarn_program *program = self->program;
    for (int i = 0; i < count; i++)
        program->leaves.items[i]->value = tarn_bridge_import(args[i], program->leaves.items[i]->type);
    tarn_value value = tarn_evaluate(&self->bridge->e, program->term);
    tarn_bridge_return(self->bridge, call, program->term->type, &value);
}

/* SQLite aligns its memory to 8 bytes only, so a total is copied in and out. */
static void change_total(sqlite3_context *call, sqlite3_value *arg, int sign)
{
    const registration *self = sqlite3_user_data(call);
    void *kept = sqlite3_aggregate_context(call, sizeof(tarn_total));
    tarn_value value = tarn_bridge_import(arg, self->program->term->args[0]->type);
    tarn_total total;
    if (!kept) {
        sqlite3_result_error_nomem(call);
        return;
    }
    memcpy(&total, kept, sizeof total);
    tarn_total_add(&total, &value, sign);
    memcpy(kept, &total, sizeof total);
}

static void add_row(sqlite3_context *call, int count, sqlite3_value **args)
{
    (void)count;
    change_total(call, args[0], 1);
}

static void remove_row(sqlite3_context *call, int count, sqlite3_value **args)
{
    (void)count;
    change_total(call, args[0], -1);
}

static void give_total(sqlite3_context *call)
{
    const registration *self = sqlite3_user_data(call);
    const void *kept = sqlite3_aggregate_context(call, 0);
    tarn_total total = {0};
    if (kept)
        memcpy(&total, kept, sizeof total);
    tarn_value value = tarn_total_value(&self->bridge->e, self->program->term, &total);
    tarn_bridge_return(self->bridge, call, self->program->term->type, &value);
}

int tarn_bridge_add_functions(tarn_bridge *bridge)
{
    const tarn_query *q = bridge->query;
    registration *all = tarn_arena_alloc(q->t.p->arena, q->program_count, sizeof *all);
    int code = all ? SQLITE_OK : SQLITE_NOMEM;
    for (size_t i = 0; code == SQLITE_OK && i < q->program_count; i++) {
        /* SQLite 3.40 ends a whole query at a constant ON that is false, even before a RIGHT JOIN. */
        int flags = SQLITE_UTF8 | (q->programs[i].leaves.count > 0 ? SQLITE_DETERMINISTIC : 0);
        char name[32];
        snprintf(name, sizeof name, "f%zu", i);
        all[i] = (registration){bridge, &q->programs[i]};
        code = q->programs[i].term->kind == TARN_TERM_AGGREGATE
                   ? sqlite3_create_window_function(bridge->db, name, 1, flags, &all[i], add_row, give_total,
                                                    give_total, remove_row, NULL)
                   : sqlite3_create_function(bridge->db, name, (int)q->programs[i].leaves.count, flags,
                                             &all[i], evaluate, NULL, NULL);
    }
    return code;
}
