/* A table's properties, with those that Spark makes up from the rest of its metadata. */
#include <inttypes.h>

#include "iceberg/inspect.h"

static void put_order(const tarn_table *table, tarn_buf *out)
{
    static const char *const names[] = {
        [TARN_BUCKET] = "bucket", [TARN_TRUNCATE] = "truncate", [TARN_YEAR] = "years",
        [TARN_MONTH] = "months",  [TARN_DAY] = "days",          [TARN_HOUR] = "hours",
        [TARN_VOID] = "void"};
    for (size_t i = 0; i < table->order.count; i++) {
        const tarn_sort_field *field = &table->order.fields[i];
        const char *name = names[field->transform.kind];
        tarn_buf_printf(out, "%s%s%s", i ? ", " : "", name ? name : "", name ? "(" : "");
        if (field->transform.kind == TARN_BUCKET)
            tarn_buf_printf(out, "%d, ", field->transform.argument);
        tarn_field_path(&table->schema.root, field->source_id, out);
        if (field->transform.kind == TARN_TRUNCATE)
            tarn_buf_printf(out, ", %d", field->transform.argument);
        tarn_buf_printf(out, "%s %s NULLS %s", name ? ")" : "", field->descending ? "DESC" : "ASC",
                        field->nulls_first ? "FIRST" : "LAST");
    }
}

/* Empties `value`. */
static bool add_made_up(tarn_description *out, const char *key, tarn_buf *value)
{
    bool ok = value->size == 0 || tarn_description_add(out, key, tarn_buf_string(value));
    value->size = 0;
    return ok && !value->failed;
}

tarn_status tarn_iceberg_describe(tarn_table *base, tarn_description *out, tarn_error *err)
{
    const tarn_iceberg_table *table = (tarn_iceberg_table *)base;
    const char *key, *format = tarn_json_member_text(table->properties, "write.format.default");
    json_t *value;
    tarn_buf text = {0};
    bool ok = true;

    out->format = table->format->base.name;
    out->location = table->metadata.folder;
    out->version = tarn_snapshot_id(table->metadata.snapshot);
    json_object_foreach(table->properties, key, value)
    {
        if (json_is_string(value) && strcmp(key, "format") != 0 && strcmp(key, "sort-order") != 0)
            ok = ok && tarn_description_add(out, key, json_string_value(value));
    }
    if (table->metadata.snapshot)
        tarn_buf_printf(&text, "%" PRId64, out->version);
    else
        tarn_buf_text(&text, "none");
    ok = ok && add_made_up(out, "current-snapshot-id", &text);
    tarn_buf_printf(&text, "iceberg/%s", format ? format : "parquet");
    ok = ok && add_made_up(out, "format", &text);
    tarn_buf_printf(&text, "%" PRId64, table->metadata.format_version);
    ok = ok && add_made_up(out, "format-version", &text);
    put_order(base, &text);
    ok = ok && add_made_up(out, "sort-order", &text);
    tarn_buf_dispose(&text);
    return tarn_allocated(ok, err);
}
