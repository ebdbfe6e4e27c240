#include "sql/store.h"

#include "sql/coercion.h"
#include "sql/engine.h"
#include "sql/function.h"
#include "table/retry.h"

enum {
    WRITTEN_BATCH_ROWS = 1 << 18
};

static bool names_agree(const tarn_field *from, const tarn_field *to)
{
    bool agree = true;
    for (size_t i = 0; agree && i < from->child_count; i++)
        agree = (from->type.kind != TARN_STRUCT ||
                 tarn_same_name(from->children[i].name, to->children[i].name)) &&
                names_agree(&from->children[i], &to->children[i]);
    return agree;
}

tarn_term *tarn_assign(tarn_query *q, tarn_term *term, const tarn_field *field, bool by_name)
{
    if (!tarn_can_cast(term->type, field, TARN_ASSIGN))
        tarn_parser_fail(q->t.p, q->t.place, "%.80s is %s, and cannot take %s without a CAST", field->name,
                         tarn_type_text_of(&q->t, field), tarn_type_text_of(&q->t, term->type));
    else if (by_name && !names_agree(term->type, field))
        tarn_parser_fail(q->t.p, q->t.place,
                         "%.80s is %s, so its value needs those fields in that order, not %s", field->name,
                         tarn_type_text_of(&q->t, field), tarn_type_text_of(&q->t, term->type));
    return tarn_cast(&q->t, term, field, TARN_ASSIGN);
}

static tarn_value transform(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    (void)e;
    (void)call;
    return tarn_transform_apply(
        (tarn_transform){(tarn_transform_kind)args[1].integer, (int32_t)args[2].integer}, &args[0]);
}

/* `term` is of `field`'s type. NULL if the key's source is not within it. */
static tarn_term *sort_key(tarn_query *q, tarn_term *term, const tarn_field *field,
                           const tarn_sort_field *key)
{
    static const tarn_builtin function = {"transform!", "aii", transform, .nulls = TARN_STRICT};
    for (size_t i = 0; field->type.kind == TARN_STRUCT && i < field->child_count; i++) {
        const tarn_field *child = &field->children[i];
        if (child->id == key->source_id || tarn_field_find(child, key->source_id))
            return sort_key(q, tarn_term_member(q, term, child->name), child, key);
    }
    if (field->id != key->source_id || !tarn_transform_accepts(key->transform, field->type))
        return NULL;
    tarn_term *args[] = {
        term, tarn_term_constant(&q->t, NULL, tarn_value_integer(TARN_INT, key->transform.kind)),
        tarn_term_constant(&q->t, NULL, tarn_value_integer(TARN_INT, key->transform.argument))};
    tarn_term *call = tarn_term_call(&q->t, &function, args, TARN_COUNT(args));
    call->type = tarn_sized_type(&q->t, tarn_transform_result(key->transform, field->type));
    return call;
}

static const char *render_order(tarn_query *q, const tarn_table *table, const tarn_field *shape,
                                tarn_outputs columns)
{
    tarn_buf list = {0};
    for (size_t k = 0; k < table->order.count; k++)
        for (size_t i = 0; i < shape->child_count && i < columns.count; i++) {
            const tarn_sort_field *by = &table->order.fields[k];
            tarn_term *key = sort_key(q, columns.items[i].term, &shape->children[i], by);
            if (key)
                tarn_render_ordering(q, &list, key, by->descending, by->nulls_first);
        }
    return tarn_query_keep(q, &list);
}

static tarn_status write_batch(void *context, const tarn_column *batch, bool *stop, tarn_error *err)
{
    tarn_slice rows = tarn_slice_all(batch);
    *stop = false;
    return tarn_table_write(context, &rows, 1, NULL, err);
}

/* The table may be one that the query reads. So an update finishes its scans before it writes, and nothing is
 * removed until the query has ended. */
tarn_status tarn_store(tarn_query *q, tarn_table *table, const tarn_new_rows *rows, size_t *count)
{
    tarn_buf locators = {0};
    tarn_outputs columns = {0};
    const char *select = tarn_render_select(q, rows->values, false, rows->from);
    tarn_relation unsorted = {tarn_query_hoist(q, select, rows->replaces && rows->shape->child_count > 0),
                              .columns = rows->values};
    const char *from = tarn_relation_read(q, &unsorted, &columns);
    const char *rest = tarn_query_text(q, " FROM %s%s", from, render_order(q, table, rows->shape, columns));
    tarn_relation sorted = tarn_relation_of(q, tarn_render_select(q, columns, false, rest), columns, NULL);
    const tarn_destination writer = {rows->shape, WRITTEN_BATCH_ROWS, write_batch, table,
                                     rows->replaces ? &locators : NULL};

    tarn_status rc = tarn_query_run(q, &sorted, &writer);
    *count = locators.size / sizeof(tarn_locator);
    for (size_t i = 0; rc == TARN_OK && i < *count; i++)
        rc = tarn_table_remove(table, ((const tarn_locator *)(const void *)locators.data)[i], q->t.p->err);
    tarn_buf_dispose(&locators);
    tarn_parser_check(q->t.p, rc);
    return rc;
}

tarn_status tarn_sql_commit(tarn_table *table, bool reads_rows, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (int lost = 1; rc == TARN_OK; lost++) {
        bool rows_changed = false;
        if ((rc = tarn_table_commit(table, NULL, NULL, err)) != TARN_CONFLICT)
            return rc;
        if ((rc = tarn_pause_before_try(lost, err)) == TARN_OK)
            rc = tarn_table_refresh(table, &rows_changed, err);
        if (rc == TARN_OK && reads_rows && rows_changed)
            rc = tarn_fail(err, TARN_CONFLICT, "another writer changed the rows meanwhile");
    }
    return rc;
}

tarn_status tarn_sql_retry(tarn_sql_session *session, tarn_parser *p, tarn_attempt_fn attempt)
{
    const tarn_parser start = *p;
    tarn_status rc = TARN_OK;
    for (int lost = 1; rc == TARN_OK; lost++) {
        tarn_arena arena = {0};
        *p = start;
        p->arena = &arena;
        rc = attempt(session, p);
        p->arena = start.arena;
        tarn_arena_dispose(&arena);
        if (rc != TARN_CONFLICT)
            return rc;
        if ((rc = tarn_sql_check_cancelled(session, p->err)) == TARN_OK)
            rc = tarn_pause_before_try(lost, p->err);
    }
    return rc;
}
