#include "iceberg/sort_order.h"

#include "base/runtime.h"

const json_t *tarn_iceberg_order_fields(const tarn_iceberg_metadata *metadata)
{
    int64_t id = tarn_json_integer(metadata->entry.metadata, "default-sort-order-id", 0);
    return json_object_get(tarn_json_item(tarn_iceberg_member(metadata, "sort-orders"), "order-id", id),
                           "fields");
}

bool tarn_iceberg_order_load(const tarn_iceberg_metadata *metadata, tarn_sort_order *out)
{
    const json_t *fields = tarn_iceberg_order_fields(metadata);
    size_t count = json_array_size(fields);
    tarn_free(out->fields);
    *out = (tarn_sort_order){0};
    if (count > 0 && !(out->fields = tarn_alloc(count, sizeof *out->fields)))
        return false;
    for (; out->count < count; out->count++) {
        const json_t *item = json_array_get(fields, out->count);
        const char *transform = tarn_json_member_text(item, "transform");
        tarn_sort_field *field = &out->fields[out->count];
        field->source_id = (int32_t)tarn_json_integer(item, "source-id", -1);
        field->descending = tarn_json_member_is(item, "direction", "desc");
        field->nulls_first = tarn_json_member_is(item, "null-order", "nulls-first");
        const tarn_field *source = tarn_field_find(&metadata->schema.root, field->source_id);
        if (!source || !transform || !tarn_transform_parse(transform, &field->transform) ||
            !tarn_transform_accepts(field->transform, source->type))
            break;
    }
    return true;
}

bool tarn_iceberg_order_set(const tarn_iceberg_metadata *metadata, tarn_sort_order order, json_t *updates)
{
    const json_t *orders = tarn_iceberg_member(metadata, "sort-orders");
    json_t *fields = json_array();
    bool ok = fields != NULL;
    for (size_t i = 0; ok && i < order.count; i++) {
        const tarn_sort_field *field = &order.fields[i];
        ok = tarn_json_push(
            fields, json_pack("{ss si ss ss}", "transform", tarn_transform_name(field->transform).text,
                              "source-id", field->source_id, "direction", field->descending ? "desc" : "asc",
                              "null-order", field->nulls_first ? "nulls-first" : "nulls-last"));
    }
    /* The id 0 is kept for no order. */
    json_int_t id = order.count ? (int32_t)tarn_json_greatest(orders, "order-id", 0) + INT64_C(1) : 0;
    for (size_t i = 0; i < json_array_size(orders); i++)
        if (json_equal(json_object_get(json_array_get(orders, i), "fields"), fields))
            id = tarn_json_integer(json_array_get(orders, i), "order-id", id);
    ok = ok &&
         (tarn_json_item(orders, "order-id", id) ||
          tarn_json_push(updates, json_pack("{ss s{sI sO}}", "action", "add-sort-order", "sort-order",
                                            "order-id", id, "fields", fields))) &&
         tarn_json_push(updates,
                        json_pack("{ss sI}", "action", "set-default-sort-order", "sort-order-id", id));
    json_decref(fields);
    return ok;
}
