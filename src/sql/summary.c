#include "sql/summary.h"

#include "base/runtime.h"
#include "sql/aggregate.h"
#include "sql/function.h"
#include "sql/packing.h"

static bool needs_sqlite(const tarn_term *term)
{
    bool needs = term->is_distinct || term->kind == TARN_TERM_WINDOW || term->kind == TARN_TERM_SUBQUERY;
    for (size_t i = 0; !needs && i < term->count; i++)
        needs = needs_sqlite(term->args[i]);
    return needs;
}

static void take_aggregates(tarn_query *q, tarn_summary *summary, tarn_term *term)
{
    for (size_t i = 0; term->kind == TARN_TERM_CALL && i < term->count; i++)
        take_aggregates(q, summary, term->args[i]);
    if (term->kind != TARN_TERM_AGGREGATE)
        return;
    tarn_term *other = tarn_term_new(&q->t, TARN_TERM_CONSTANT, term->type);
    TARN_SWAP(tarn_term, *other, *term);
    tarn_terms_add(&q->t, &summary->aggregates, other);
    tarn_terms_add(&q->t, &summary->results, term);
}

bool tarn_summary_take_over(tarn_query *q, tarn_input *input, tarn_term *condition, tarn_outputs columns)
{
    bool can = !condition || !needs_sqlite(condition);
    for (size_t i = 0; can && i < columns.count; i++)
        can = !needs_sqlite(columns.items[i].term);
    tarn_summary *summary =
        can && !q->t.p->failed ? TARN_PARSER_PUSH(q->t.p, q->summaries, q->summary_count) : NULL;
    if (!summary)
        return false;
    *summary = (tarn_summary){.input = input, .condition = condition};
    for (size_t i = 0; i < columns.count; i++)
        take_aggregates(q, summary, columns.items[i].term);
    return true;
}

typedef struct tally {
    tarn_total total;
    tarn_value best; /* Of min or max, once there is a count. */
    tarn_buf best_bytes;
} tally;

typedef struct summing {
    const tarn_sql_session *session;
    const tarn_summary *summary;
    const tarn_predicate *filter;
    tally *tallies;
    const tarn_column *batch;
    uint32_t *rows;
    size_t count, capacity;
    tarn_arena scratch;
    tarn_evaluation e;
} summing;

static void load_columns(summing *self, tarn_term *term, size_t row)
{
    if (term->kind == TARN_TERM_COLUMN)
        term->value =
            tarn_cell_read(&self->e, term->type, tarn_column_child(self->batch, term->type->id), row);
    for (size_t i = 0; i < term->count; i++)
        load_columns(self, term->args[i], row);
}

/* Valid until the next call. */
static tarn_value value_in(summing *self, tarn_term *term, size_t row)
{
    if (self->scratch.newest)
        tarn_arena_dispose(&self->scratch);
    load_columns(self, term, row);
    return tarn_evaluate(&self->e, term);
}

static void keep_matches(summing *self)
{
    size_t kept = 0;
    for (size_t i = 0; i < self->count && !self->e.failed; i++) {
        tarn_value holds = value_in(self, self->summary->condition, self->rows[i]);
        self->rows[kept] = self->rows[i];
        kept += !holds.null && holds.integer;
    }
    self->count = kept;
}

TARN_INLINE void tally_value(tally *self, tarn_aggregation aggregation, const tarn_value *value)
{
    if (aggregation >= TARN_SUM)
        tarn_total_add(&self->total, value, 1);
    if (aggregation >= TARN_SUM || value->null)
        return;
    bool is_first = self->total.count++ == 0;
    if (aggregation == TARN_COUNT_OF ||
        (!is_first && tarn_sql_compare(value, &self->best) * (aggregation == TARN_LEAST ? -1 : 1) <= 0))
        return;
    self->best = *value;
    if (value->type.kind >= TARN_STRING) {
        self->best_bytes.size = 0;
        tarn_buf_add(&self->best_bytes, value->bytes);
        self->best.bytes = tarn_buf_bytes(&self->best_bytes);
    }
}

/* A null's slot holds 0. */
static void add_integers(const summing *self, const tarn_column *column, tarn_total *total)
{
    const void *values = column->values.data;
    tarn_int128 sum = 0;
    size_t nulls = 0;
    for (size_t i = 0; i < self->count; i++)
        sum += column->type.kind == TARN_INT ? ((const int32_t *)values)[self->rows[i]]
                                             : ((const int64_t *)values)[self->rows[i]];
    for (size_t i = 0; column->validity.size > 0 && i < self->count; i++)
        nulls += tarn_column_is_null(column, self->rows[i]);
    total->exact += sum;
    total->count += (int64_t)(self->count - nulls);
}

static void tally_batch(summing *self, const tarn_term *aggregate, tally *to)
{
    tarn_aggregation aggregation = (tarn_aggregation)aggregate->function->variant;
    tarn_term *arg = aggregate->args[0];
    tarn_kind kind = tarn_term_kind_of(arg);
    const tarn_column *column = arg->kind == TARN_TERM_COLUMN && kind < TARN_STRUCT
                                    ? tarn_column_child(self->batch, arg->type->id)
                                    : NULL;
    if (aggregation == TARN_COUNT_OF &&
        (column ? column->validity.size == 0 : arg->kind == TARN_TERM_CONSTANT && !arg->value.null)) {
        to->total.count += (int64_t)self->count;
    } else if (aggregation >= TARN_SUM && column && tarn_kind_is_integer(kind)) {
        add_integers(self, column, &to->total);
    } else {
        for (size_t i = 0; i < self->count && !self->e.failed; i++) {
            tarn_value value =
                column ? tarn_column_value(column, self->rows[i]) : value_in(self, arg, self->rows[i]);
            tally_value(to, aggregation, &value);
        }
    }
}

static tarn_status add_batch(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                             tarn_error *err)
{
    summing *self = context;
    const tarn_summary *summary = self->summary;
    (void)locators;
    tarn_status rc = tarn_sql_check_cancelled(self->session, err);
    if (rc != TARN_OK)
        return rc;
    if (!TARN_RESERVE(self->rows, self->capacity, rows.count))
        return tarn_nomem(err);
    self->batch = rows.batch;
    self->count = tarn_predicate_filter(self->filter, rows, self->rows);
    if (summary->condition)
        keep_matches(self);
    for (size_t i = 0; i < summary->aggregates.count; i++)
        tally_batch(self, summary->aggregates.items[i], &self->tallies[i]);
    *stop = self->e.failed;
    return TARN_OK;
}

static tarn_value result_of(summing *self, tarn_parser *p, const tarn_term *aggregate, const tally *done)
{
    tarn_value value = done->best;
    if (aggregate->function->variant >= TARN_SUM)
        value = tarn_total_value(&self->e, aggregate, &done->total);
    else if (aggregate->function->variant == TARN_COUNT_OF)
        value = tarn_integer_result(done->total.count);
    else if (!(value.null = done->total.count == 0) && value.type.kind >= TARN_STRING)
        value.bytes = tarn_parser_keep(p, &done->best_bytes);
    value.type = aggregate->type->type;
    return value;
}

tarn_status tarn_summary_compute(tarn_query *q, const tarn_summary *summary)
{
    tarn_parser *p = q->t.p;
    tarn_scan scan = tarn_input_scan(p, summary->input);
    summing self = {q->session, summary, scan.filter ? scan.filter : &(tarn_predicate){.op = TARN_AND},
                    tarn_parser_alloc(p, summary->aggregates.count, sizeof(tally)),
                    .e = {.arena = &self.scratch, .err = p->err}};
    if (!self.tallies || p->failed)
        return tarn_parser_status(p);
    scan.visit = add_batch;
    scan.context = &self;
    if (!tarn_parser_check(p, tarn_table_scan(summary->input->table, &scan, p->err)))
        tarn_error_prefix(p->err, "%s", summary->input->label);
    for (size_t i = 0; i < summary->aggregates.count; i++) {
        if (!p->failed && !self.e.failed)
            summary->results.items[i]->value =
                result_of(&self, p, summary->aggregates.items[i], &self.tallies[i]);
        tarn_buf_dispose(&self.tallies[i].best_bytes);
    }
    tarn_parser_check(p, self.e.failed ? tarn_error_status(p->err) : TARN_OK);
    tarn_free(self.rows);
    tarn_arena_dispose(&self.scratch);
    tarn_buf_dispose(&self.e.text);
    return tarn_parser_status(p);
}
