#include "iceberg/metrics.h"

#include "avro/datum.h"
#include "base/runtime.h"
#include "iceberg/bound.h"
#include "iceberg/lineage.h"
#include "iceberg/properties.h"

enum {
    DEFAULT_BOUND_LENGTH = 16,
};

/* The maps of a manifest entry, in their order. */
typedef enum metric {
    SIZES,
    VALUES,
    NULLS,
    NANS,
    LOWER_BOUNDS,
    UPPER_BOUNDS,
} metric;

/* Appends the column's value for one map, if it has one. Counts within lists and maps would mislead readers,
 * which take them to be counts of rows. */
static bool put_value(const tarn_parquet_metrics *column, tarn_metrics_mode mode, metric which,
                      tarn_buf *scratch, tarn_buf *out)
{
    const int64_t counts[] = {column->size_bytes, column->value_count, column->null_count, column->nan_count};
    const tarn_value *bound = which == UPPER_BOUNDS ? &column->upper : &column->lower;
    bool real = bound->type.kind == TARN_FLOAT || bound->type.kind == TARN_DOUBLE;
    if (!mode.counts || (column->repeated && which != SIZES) || (which <= NANS && counts[which] < 0) ||
        (which == NANS && !real && !column->nan_count))
        return false;
    if (which <= NANS) {
        tarn_buf_zigzag(out, counts[which]);
        return true;
    }
    scratch->size = 0;
    if (bound->null || mode.bound_length == 0 ||
        !tarn_bound_truncate(bound, mode.bound_length, which == UPPER_BOUNDS, scratch))
        return false;
    tarn_avro_put_bytes(out, tarn_buf_bytes(scratch));
    return true;
}

static void put_maps(const tarn_parquet_summary *summary, const tarn_metrics_mode *modes, tarn_buf *out)
{
    tarn_buf items = {0}, scratch = {0};
    for (metric which = SIZES; which <= UPPER_BOUNDS; which++) {
        size_t count = 0;
        items.size = 0;
        for (size_t i = 0; i < summary->column_count; i++) {
            size_t start = items.size;
            tarn_buf_zigzag(&items, summary->columns[i].id);
            if (put_value(&summary->columns[i], modes[i], which, &scratch, &items))
                count++;
            else
                items.size = start;
        }
        tarn_avro_put_optional(out, true);
        tarn_buf_zigzag(out, (int64_t)count);
        tarn_buf_add(out, tarn_buf_bytes(&items));
        tarn_avro_end_array(out, count);
    }
    out->failed |= items.failed || scratch.failed;
    tarn_buf_dispose(&items);
    tarn_buf_dispose(&scratch);
}

static void encode(const tarn_parquet_summary *summary, const tarn_metrics_mode *modes,
                   const tarn_value *referenced_file, tarn_buf *out)
{
    put_maps(summary, modes, out);
    tarn_avro_put_optional(out, false); /* key_metadata */
    if (tarn_avro_put_optional(out, summary->row_group_count > 0)) {
        tarn_buf_zigzag(out, (int64_t)summary->row_group_count);
        for (size_t i = 0; i < summary->row_group_count; i++)
            tarn_buf_zigzag(out, summary->row_group_offsets[i]);
        tarn_avro_end_array(out, summary->row_group_count);
    }
    tarn_avro_put_optional(out, false); /* equality_ids */
    tarn_avro_put_optional(out, false); /* sort_order_id */
    tarn_avro_put_optional(out, referenced_file != NULL);
    if (referenced_file)
        tarn_avro_put_bytes(out, referenced_file->bytes);
}

static void choose_modes(const tarn_parquet_summary *summary, const tarn_field *root,
                         const json_t *properties, tarn_metrics_mode *modes)
{
    tarn_metrics_mode usual = {true, DEFAULT_BOUND_LENGTH};
    int64_t measured =
        tarn_metrics_mode_parse(tarn_json_member_text(properties, TARN_METRICS_PROPERTY), &usual)
            ? INT64_MAX
            : tarn_iceberg_settings_of(properties).measured_columns;
    for (size_t i = 0; i < summary->column_count && (int64_t)i < measured; i++)
        if (summary->columns[i].id < TARN_LAST_UPDATED_ID) /* Their nulls stand for inherited values. */
            modes[i] = usual;

    const size_t prefix_size = strlen(TARN_COLUMN_METRICS_PREFIX);
    json_t *object = (json_t *)properties;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *key = json_object_iter_key(at);
        const tarn_field *field = strncmp(key, TARN_COLUMN_METRICS_PREFIX, prefix_size) == 0
                                      ? tarn_field_resolve(root, tarn_bytes_of(key + prefix_size))
                                      : NULL;
        for (size_t i = 0; field && i < summary->column_count; i++)
            if (summary->columns[i].id == field->id)
                tarn_metrics_mode_parse(json_string_value(json_object_iter_value(at)), &modes[i]);
    }
}

void tarn_metrics_encode_data(const tarn_parquet_summary *summary, const tarn_field *root,
                              const json_t *properties, tarn_buf *out)
{
    tarn_metrics_mode *modes = tarn_alloc(summary->column_count, sizeof *modes);
    if (!modes) {
        out->failed = true;
        return;
    }
    choose_modes(summary, root, properties, modes);
    encode(summary, modes, NULL, out);
    tarn_free(modes);
}

void tarn_metrics_set_order(tarn_buf *details, int32_t order_id)
{
    details->size -= 2; /* The nulls of sort_order_id and referenced_data_file. */
    tarn_avro_put_optional(details, true);
    tarn_buf_zigzag(details, order_id);
    tarn_avro_put_optional(details, false);
}

void tarn_metrics_encode_deletes(const tarn_parquet_summary *summary, tarn_buf *out)
{
    static const tarn_metrics_mode modes[] = {{true, SIZE_MAX}, {true, SIZE_MAX}};
    TARN_ASSERT(summary->column_count == TARN_COUNT(modes));
    const tarn_parquet_metrics *paths = &summary->columns[0];
    bool one_file =
        !paths->lower.null && !paths->upper.null && tarn_bytes_equal(paths->lower.bytes, paths->upper.bytes);
    encode(summary, modes, one_file ? &paths->lower : NULL, out);
}

void tarn_metrics_encode_vector(const char *data_path, tarn_buf *out)
{
    tarn_buf_fill(out, 0, TARN_DETAIL_COUNT - 1);
    tarn_avro_put_optional(out, true);
    tarn_avro_put_bytes(out, tarn_bytes_of(data_path));
}
