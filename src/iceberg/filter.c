#include "iceberg/filter.h"

#include "iceberg/bound.h"
#include "iceberg/schema.h"
#include "model/number.h"

/* Lists as the children of `out`, which has room, the tested fields that `root` has. */
static void list_tested(const tarn_sieve *sieve, const tarn_field *root, tarn_field *out)
{
    for (size_t i = 0; i < sieve->field_count; i++)
        if (tarn_field_find(root, sieve->fields[i].id))
            out->children[out->child_count++] =
                (tarn_field){.id = sieve->fields[i].id, .type = sieve->fields[i].type};
}

static void drop_retyped(tarn_field *tested, const tarn_field *root)
{
    for (size_t i = tested->child_count; i-- > 0;) {
        const tarn_field *field = tarn_field_find(root, tested->children[i].id);
        if (field && !tarn_type_promotes(field->type, tested->children[i].type))
            tested->children[i] = tested->children[--tested->child_count];
    }
}

/* A bound in a manifest does not say what its type is. After a rollback, files from before a column was
 * retyped are live again, so such a column's bounds cannot be read. */
static tarn_status drop_ever_retyped(const tarn_iceberg_metadata *metadata, tarn_field *tested,
                                     tarn_error *err)
{
    const json_t *schemas = tarn_iceberg_member(metadata, "schemas");
    drop_retyped(tested, &metadata->schema.root);
    for (size_t i = 0; tested->child_count > 0 && i < json_array_size(schemas); i++) {
        const json_t *json = json_array_get(schemas, i);
        tarn_schema other;
        if (tarn_json_integer(json, "schema-id", -1) == metadata->schema_id)
            continue;
        tarn_status rc = tarn_iceberg_schema_parse(json, &other, err);
        if (rc == TARN_OK)
            drop_retyped(tested, &other.root);
        tarn_schema_dispose(&other);
        if (rc == TARN_NOMEM)
            return rc;
        if (rc != TARN_OK) /* It has a type that tarn lacks, which a tested field may have been. */
            tested->child_count = 0;
    }
    return TARN_OK;
}

static bool make_manifest_sieves(tarn_iceberg_filter *self, const tarn_predicate *predicate,
                                 const tarn_field *tested)
{
    const tarn_iceberg_metadata *metadata = self->metadata;
    const tarn_field *root = &metadata->schema.root;
    bool ok =
        tarn_sieve_init(&self->metrics, predicate, tested, &self->arena) &&
        (self->is_column = tarn_arena_alloc(&self->arena, self->metrics.field_count, sizeof(bool))) &&
        (self->partitions = tarn_arena_alloc(&self->arena, metadata->spec_count, sizeof *self->partitions));
    self->summary_count = self->metrics.field_count;
    for (size_t i = 0; ok && i < self->metrics.field_count; i++)
        for (size_t c = 0; c < root->child_count; c++)
            self->is_column[i] |= root->children[c].id == self->metrics.fields[i].id;
    for (size_t i = 0; ok && i < metadata->spec_count; i++) {
        ok = tarn_sieve_project(&self->metrics, &metadata->specs[i].spec, &self->arena, &self->partitions[i]);
        self->summary_count = TARN_MAX(self->summary_count, metadata->specs[i].spec.count);
    }
    return ok;
}

tarn_status tarn_iceberg_filter_init(tarn_iceberg_filter *out, const tarn_iceberg_metadata *metadata,
                                     const tarn_scan *scan, tarn_error *err)
{
    *out = (tarn_iceberg_filter){.metadata = metadata};
    tarn_field tested = TARN_EMPTY_SCHEMA.root;
    tarn_sieve all;
    if (!tarn_sieve_init(&all, scan->filter, scan->columns, &out->arena) ||
        !(tested.children = tarn_arena_alloc(&out->arena, all.field_count, sizeof *tested.children)))
        return tarn_nomem(err);
    /* That leaves out the hidden columns, whose values are mostly not in the files. */
    list_tested(&all, &metadata->schema.root, &tested);
    if (!tarn_sieve_init(&out->rows, scan->filter, &tested, &out->arena))
        return tarn_nomem(err);
    tarn_status rc = drop_ever_retyped(metadata, &tested, err);
    return rc == TARN_OK ? tarn_allocated(make_manifest_sieves(out, scan->filter, &tested), err) : rc;
}

void tarn_iceberg_filter_dispose(tarn_iceberg_filter *filter)
{
    tarn_arena_dispose(&filter->arena);
    *filter = (tarn_iceberg_filter){0};
}

/* Reads a boolean, or the index of a union with null, which says whether a value follows. */
static bool read_flag(tarn_cursor *in)
{
    int64_t branch = 0;
    return tarn_cursor_zigzag(in, &branch) && branch != 0;
}

static bool read_optional_bytes(tarn_cursor *in, tarn_bytes *out)
{
    int64_t size = 0;
    return read_flag(in) && tarn_cursor_zigzag(in, &size) && tarn_cursor_bytes(in, (size_t)size, out);
}

/* One item of a tarn_manifest_file's `partitions`. */
static tarn_value_summary read_field_summary(tarn_cursor *in, tarn_type type)
{
    tarn_value_summary summary = {0};
    tarn_bytes lower = {0}, upper = {0};
    bool has_null = read_flag(in), knows_nan = read_flag(in), has_nan = knows_nan && read_flag(in);
    bool has_lower = read_optional_bytes(in, &lower), has_upper = read_optional_bytes(in, &upper);
    summary.no_nulls = !has_null;
    summary.no_nans = knows_nan && !has_nan;
    summary.no_values = !has_lower && !has_upper && (has_null || has_nan);
    summary.has_lower = has_lower && tarn_bound_deserialize(type, lower, &summary.lower);
    summary.has_upper = has_upper && tarn_bound_deserialize(type, upper, &summary.upper);
    return summary;
}

static const tarn_sieve *partition_sieve(const tarn_iceberg_filter *filter,
                                         const tarn_partitioning *partitioning)
{
    return &filter->partitions[partitioning - filter->metadata->specs];
}

bool tarn_iceberg_filter_passes(const tarn_iceberg_filter *filter, const tarn_partitioning *partitioning,
                                const tarn_manifest_file *manifest, tarn_value_summary *room)
{
    const tarn_sieve *sieve = partition_sieve(filter, partitioning);
    tarn_cursor in = tarn_cursor_over(manifest->partitions.data, manifest->partitions.size);
    int64_t count = 0;
    if (!sieve->root)
        return true;
    bool is_summarized =
        read_flag(&in) && tarn_cursor_zigzag(&in, &count) && (size_t)count == sieve->field_count;
    for (size_t i = 0; i < sieve->field_count; i++)
        room[i] = is_summarized ? read_field_summary(&in, sieve->fields[i].type) : (tarn_value_summary){0};
    return tarn_sieve_passes(sieve, room);
}

static int64_t count_of(const tarn_manifest_entry *entry, tarn_metric metric, int32_t id)
{
    tarn_avro_datum count;
    return tarn_manifest_entry_metric(entry, metric, id, &count) ? count.integer : -1;
}

static bool bound_of(const tarn_manifest_entry *entry, tarn_metric metric, const tarn_sieve_field *field,
                     tarn_value *out)
{
    tarn_avro_datum bound;
    return tarn_manifest_entry_metric(entry, metric, field->id, &bound) &&
           tarn_bound_deserialize(field->type, bound.bytes, out);
}

static void summarize(const tarn_manifest_entry *entry, const tarn_sieve_field *field, bool is_column,
                      tarn_value_summary *out)
{
    int64_t nulls = count_of(entry, TARN_NULL_COUNTS, field->id),
            nans = count_of(entry, TARN_NAN_COUNTS, field->id);
    /* Writers differ on whether a field counts as null where its struct is. */
    out->no_nulls = nulls == 0 && is_column;
    out->no_nans = nans == 0 || nulls == entry->file->record_count;
    out->has_lower = bound_of(entry, TARN_LOWER_BOUNDS, field, &out->lower);
    out->has_upper = bound_of(entry, TARN_UPPER_BOUNDS, field, &out->upper);
    out->no_values = TARN_MAX(nulls, 0) == entry->file->record_count - TARN_MAX(nans, 0);
}

tarn_verdict tarn_iceberg_filter_judge(const tarn_iceberg_filter *filter,
                                       const tarn_partitioning *partitioning,
                                       const tarn_manifest_entry *entry, tarn_value_summary *room)
{
    const tarn_sieve *sieve = partition_sieve(filter, partitioning);
    for (size_t i = 0; sieve->root && i < sieve->field_count; i++)
        room[i] = tarn_value_summary_of(&entry->file->tuple[i]);
    if (!tarn_sieve_passes(sieve, room))
        return TARN_DROPPED_BY_PARTITION;
    if (!filter->metrics.root || entry->file->content != TARN_DATA)
        return TARN_KEPT;
    for (size_t i = 0; i < filter->metrics.field_count; i++)
        summarize(entry, &filter->metrics.fields[i], filter->is_column[i], &room[i]);
    return tarn_sieve_passes(&filter->metrics, room) ? TARN_KEPT : TARN_DROPPED_BY_METRICS;
}
