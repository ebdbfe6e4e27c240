#include "ingest/inherit.h"

#include "ingest/admit.h"

static tarn_status copy_rows(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                             tarn_error *err)
{
    (void)locators;
    *stop = false;
    return rows.count > 0 ? tarn_table_stow(context, &rows, 1, NULL, err) : TARN_OK;
}

/* The old table may have had no row in this run, so its key comes from what it remembers. */
static tarn_status copy_key(tarn_sink *sink, const tarn_sink *old, tarn_error *err)
{
    tarn_buf names = {0};
    for (void *at = json_object_iter(old->key_ids); at; at = json_object_iter_next(old->key_ids, at))
        tarn_buf_append(&names, json_object_iter_key(at), strlen(json_object_iter_key(at)) + 1);
    tarn_status rc =
        tarn_allocated(!names.failed && json_object_update(sink->key_ids, old->key_ids) == 0, err);
    if (rc == TARN_OK)
        rc = tarn_shape_bind(&sink->shape, tarn_buf_bytes(&names), sink->rules.order_by, err);
    tarn_buf_dispose(&names);
    return rc == TARN_OK ? tarn_table_identify(sink->table, &sink->shape.identity, err) : rc;
}

tarn_status tarn_sink_inherit(tarn_sink *sink, tarn_sink *old, tarn_error *err)
{
    tarn_state fields = {0};
    tarn_status rc = tarn_sink_flush(old, err);
    if (rc == TARN_OK)
        rc = tarn_state_derive(&old->state, &old->shape, &old->rules, &fields, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_rules_recall_renames(&sink->rules, fields.renames) &&
                                json_object_update(sink->history.dropped, old->history.dropped) == 0,
                            err);
    if (rc == TARN_OK)
        rc = tarn_sink_create(sink, &old->shape.schema, err);
    if (rc == TARN_OK)
        rc = tarn_sink_copy_schema(sink, &fields, err);
    tarn_state_dispose(&fields);
    if (rc == TARN_OK)
        rc = copy_key(sink, old, err);
    sink->commits_first = true;
    tarn_scan scan = {.columns = &sink->shape.schema.root, .visit = copy_rows, .context = sink->table};
    return rc == TARN_OK ? tarn_table_scan(old->table, &scan, err) : rc;
}
