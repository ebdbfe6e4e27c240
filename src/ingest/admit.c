#include "ingest/admit.h"

#include "base/runtime.h"
#include "event/evolve.h"
#include "ingest/advice.h"
#include "ingest/alter.h"
#include "ingest/hiding.h"
#include "ingest/lane.h"
#include "ingest/outside.h"
#include "ingest/retype.h"
#include "ingest/sample.h"
#include "ingest/tap.h"
#include "table/retry.h"

bool tarn_sink_takes_origin(const tarn_sink *sink, tarn_bytes origin)
{
    return origin.size == 0 || sink->is_shared ||
           (sink->origin &&
            (tarn_bytes_is(origin, sink->origin) || strcmp(sink->origin, TARN_ANY_ORIGIN) == 0));
}

tarn_status tarn_sink_check_origin(const tarn_sink *sink, const tarn_event *event, tarn_error *err)
{
    if (!sink->origin || tarn_sink_takes_origin(sink, event->origin))
        return TARN_OK;
    return tarn_fail(
        err, TARN_INVALID,
        "it holds the rows of \"%s\", and this message comes from \"%.*s\"; give each source its own "
        "warehouse, or let them share the table with --set tarn.origin=" TARN_ANY_ORIGIN,
        sink->origin, TARN_SHOW(event->origin));
}

tarn_status tarn_sink_meet_stream(tarn_sink *sink, uint32_t number, tarn_error *err)
{
    const tarn_stream *stream = sink->run->streams.items[number];
    tarn_status rc =
        tarn_cursors_meet(&sink->cursors, &sink->state.positions, &sink->run->streams, number, err);
    if (rc == TARN_OK && stream->kind == TARN_STREAM_FILE && sink->cursors.items[number].skip_below == 0 &&
        tarn_positions_find(&sink->state.positions, stream->id, stream->partition))
        tarn_warn(&sink->run->warnings,
                  "%s: %s starts like a file that was ingested before, but is shorter or differs later on, "
                  "so all of it is taken as new",
                  sink->name.text, stream->name);
    tarn_tap *tap = sink->run->tap;
    return rc == TARN_OK && tap && tap->meet ? tap->meet(tap, sink, number, err) : rc;
}

bool tarn_sink_knows_layout(const tarn_sink *sink, const tarn_layout *layout)
{
    uint64_t hash = tarn_hash(layout->text);
    size_t unused;
    return tarn_map_get(&sink->layouts, tarn_bytes_over(&hash, sizeof hash), &unused);
}

/* A time transform says that its column is a time, which JSON has no way to say. */
static bool type_partition_sources(const tarn_partition_spec *spec, tarn_bytes image, tarn_schema *schema)
{
    for (size_t i = 0; i < spec->count; i++) {
        tarn_bytes name = tarn_bytes_of(spec->fields[i].name);
        tarn_field *field = tarn_field_resolve(&schema->root, name);
        tarn_json_token null;
        if (!tarn_transform_is_temporal(spec->fields[i].transform))
            continue;
        if (!field && tarn_json_find(image, spec->fields[i].name, &null) &&
            !tarn_schema_graft(schema, &schema->root,
                               &(tarn_field){.name = spec->fields[i].name, .type.kind = TARN_TIMESTAMPTZ}))
            return false;
        if (field && field->typing == TARN_INFERRED &&
            (field->type.kind == TARN_STRING || field->type.kind == TARN_LONG)) {
            field->type = tarn_type_of(TARN_TIMESTAMPTZ);
            field->typing = TARN_DECLARED;
        }
    }
    return true;
}

/* TARN_INVALID is the row's fault. */
static tarn_status draft_schema(const tarn_sink *sink, const tarn_event *event, tarn_bytes image,
                                tarn_draft *draft, tarn_error *err)
{
    bool is_fixed = sink->rules.schema_policy == TARN_SCHEMA_FIXED;
    tarn_status rc = tarn_allocated(tarn_schema_copy(&sink->shape.schema, &draft->schema), err);
    if (rc == TARN_OK && !sink->is_ready && sink->rules.sample.size > 0)
        rc = tarn_follow_sample(draft, sink->rules.sample, sink->run->settings, sink, err);
    if (rc == TARN_OK && !is_fixed && !draft->as_text && event->layout)
        rc = (sink->run->settings->backfill_dialect == TARN_PLAIN_JSON
                  ? tarn_follow_wire
                  : tarn_add_from_wire)(draft, &event->layout->row, err);
    if (rc == TARN_OK && !is_fixed)
        rc = tarn_infer_fields(draft, image, err);
    if (rc == TARN_OK && !sink->is_ready)
        rc = tarn_declare_fields(draft, err);
    if (rc == TARN_OK && is_fixed && draft->schema.root.child_count == 0)
        return tarn_fail(err, TARN_MISUSE,
                         "--schema fixed needs the new table's columns from --column or --sample");
    if (rc == TARN_OK && !sink->table)
        rc = tarn_allocated(type_partition_sources(&sink->rules.partitioning, image, &draft->schema), err);
    return rc;
}

static tarn_status bind_shape(const tarn_sink *sink, tarn_shape *shape, tarn_bytes key_names, tarn_error *err)
{
    const tarn_rules *rules = &sink->rules;
    bool appends = rules->change_policy == TARN_CHANGES_APPEND;
    tarn_status rc = tarn_shape_bind(shape, key_names, appends ? NULL : rules->order_by, err);
    if (appends)
        TARN_SWAP(tarn_identity, shape->identity, shape->label);
    for (size_t i = 0; rc == TARN_OK && i < rules->derivation_count; i++) {
        const tarn_derivation *derivation = rules->derivations[i];
        rc = tarn_shape_derive(shape, derivation, tarn_rules_current_name(rules, derivation->name),
                               derivation->source ? tarn_rules_current_name(rules, derivation->source) : NULL,
                               err);
    }
    const tarn_partition_spec *spec = sink->table ? &sink->table->spec : &rules->partitioning;
    if (!tarn_sink_is_iceberg(sink))
        tarn_shape_note_folders(shape, spec);
    if (rc == TARN_OK && sink->has_keys_per_partition)
        rc = tarn_shape_scope_key(shape, spec, err);
    return rc;
}

/* TARN_INVALID is the row's fault. */
static tarn_status try_row(const tarn_sink *sink, tarn_shape *shape, const tarn_event *event, size_t row,
                           tarn_bytes key_names, tarn_error *err)
{
    tarn_converter converter = {.zone = &sink->run->zone,
                                .from_database = tarn_reads_database(sink->run->settings)};
    tarn_error unbound;
    bool outgrown;

    /* Without a key, an insert is still tried: what is wrong with its text says more than a missing column.
     */
    if (bind_shape(sink, shape, key_names, &unbound) == TARN_OK)
        unbound.status = TARN_OK;
    else
        *shape = (tarn_shape){.schema = shape->schema};
    shape->schema_policy = sink->rules.schema_policy;
    shape->change_policy = sink->rules.change_policy;
    tarn_lane *lane = tarn_lane_new(shape, &converter, &sink->run->batch_wall_us);
    tarn_status rc = !lane ? tarn_nomem(err)
                     : unbound.status == TARN_OK || event->kind == TARN_EVENT_INSERT
                         ? tarn_lane_add(lane, event, row, 0, &outgrown, err)
                         : TARN_OK;
    tarn_lane_free(lane);
    tarn_converter_dispose(&converter);
    if (rc == TARN_OK && unbound.status != TARN_OK)
        return tarn_fail(err, TARN_INVALID, "%s", unbound.message);
    if (rc == TARN_OK && shape->schema.root.child_count == 0)
        return tarn_fail(err, TARN_INVALID,
                         "no field of the row has a value, so the new table has no column");
    return rc;
}

static tarn_status create_table(tarn_sink *sink, const tarn_schema *schema, tarn_error *err)
{
    tarn_partition_spec spec;
    tarn_advise_on_new_table(sink);
    tarn_status rc = tarn_partition_spec_bind(&sink->rules.partitioning, schema, &spec, err);
    if (rc == TARN_OK)
        rc = tarn_format_create(sink->run->warehouse->format, &sink->name,
                                &(tarn_table_definition){schema, &spec}, sink->rules.mode, &sink->table, err);
    tarn_partition_spec_dispose(&spec);
    return rc;
}

static tarn_status set_properties(tarn_sink *sink, tarn_bytes origin, tarn_error *err)
{
    const tarn_strings *keys = &sink->rules.property_keys;
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && !sink->is_ready && i < keys->count; i++)
        rc = tarn_table_set_property(sink->table, keys->items[i], sink->rules.property_values.items[i], err);
    if (rc == TARN_OK && !sink->is_ready)
        rc = tarn_hiding_record(sink, err);
    if (rc == TARN_OK && !sink->is_ready && sink->run->warehouse->folds_names &&
        sink->run->settings->dialect != TARN_PLAIN_JSON && tarn_sink_is_iceberg(sink))
        rc = tarn_table_set_property(sink->table, TARN_SPELLING_PROPERTY, sink->name.text, err);
    if (rc != TARN_OK || sink->origin || origin.size == 0)
        return rc;
    if (!(sink->origin = tarn_copy_text(origin)))
        return tarn_nomem(err);
    return tarn_table_set_property(sink->table, "tarn.origin", sink->origin, err);
}

tarn_status tarn_sink_create(tarn_sink *sink, const tarn_schema *schema, tarn_error *err)
{
    tarn_status rc = create_table(sink, schema, err);
    return rc == TARN_OK ? set_properties(sink, (tarn_bytes){0}, err) : rc;
}

/* Drops the index if the new shape encodes keys otherwise. It is loaded again when it is next needed. */
static tarn_status follow_key(tarn_sink *sink, const tarn_shape *shape, bool *changed, tarn_error *err)
{
    tarn_buf before = {0}, after = {0};
    tarn_shape_signature(&sink->shape, &before);
    tarn_shape_signature(shape, &after);
    *changed = !tarn_bytes_equal(tarn_buf_bytes(&before), tarn_buf_bytes(&after));
    tarn_status rc = tarn_allocated(!before.failed && !after.failed, err);
    tarn_buf_dispose(&before);
    tarn_buf_dispose(&after);
    if (rc != TARN_OK || !*changed || !sink->knows_keys)
        return rc;
    if (sink->upserts.deleted.size > 0 && sink->state.graves.count == 0)
        tarn_sink_warn_of_lost_graves(sink);
    rc = tarn_sink_flush(sink, err);
    tarn_upserts_dispose(&sink->upserts);
    sink->knows_keys = false;
    sink->lost_keys |= sink->has_changes;
    return rc;
}

static bool same_typings(const tarn_field *a, const tarn_field *b)
{
    for (size_t i = 0; i < a->child_count; i++)
        if (!same_typings(&a->children[i], &b->children[i]))
            return false;
    return a->typing == b->typing;
}

static bool same_keys(const tarn_identity *a, const tarn_identity *b)
{
    return a->key_count == b->key_count &&
           memcmp(a->key_ids, b->key_ids, a->key_count * sizeof *a->key_ids) == 0;
}

tarn_status tarn_sink_adopt(tarn_sink *sink, tarn_shape *shape, bool *is_stale, tarn_error *err)
{
    const tarn_field *before = &sink->shape.schema.root, *after = &shape->schema.root;
    if (sink->table && !tarn_sink_avoid_partition_names(sink, &shape->schema.root))
        return tarn_nomem(err);
    bool same_fields = tarn_field_equal(before, after), key_changed = false;

    tarn_status rc = follow_key(sink, shape, &key_changed, err);
    /* A change of schema may rewrite files, without the replaced rows whose values are still wanted. */
    if (rc == TARN_OK && !same_fields && tarn_heirs_are_waiting(&sink->heirs))
        rc = tarn_sink_flush(sink, err);
    if (rc == TARN_OK && !same_fields)
        rc = sink->table ? tarn_table_alter(sink->table, &shape->schema, err)
                         : create_table(sink, &shape->schema, err);
    if (rc == TARN_OK && !same_fields)
        rc = tarn_sink_claim_schema(sink, is_stale, err);
    if (is_stale && *is_stale)
        return rc;
    if (rc == TARN_OK && key_changed)
        rc = tarn_table_identify(sink->table, &shape->identity, err);
    if (rc != TARN_OK || (sink->is_ready && same_fields && !key_changed && same_typings(before, after) &&
                          same_keys(&sink->shape.label, &shape->label)))
        return rc;
    TARN_SWAP(tarn_shape, sink->shape, *shape);
    sink->null_row_bytes = tarn_field_null_bytes(&sink->shape.schema.root);
    sink->generation++;
    return TARN_OK;
}

static bool keeps_partitioning(const tarn_sink *sink)
{
    const tarn_partition_spec *given = &sink->rules.partitioning, *own = &sink->table->spec;
    bool same = given->count == own->count;
    for (size_t i = 0; same && i < own->count; i++) {
        const tarn_field *source =
            tarn_field_resolve(&sink->shape.schema.root, tarn_bytes_of(given->fields[i].name));
        same = source && source->id == own->fields[i].source_id &&
               given->fields[i].transform.kind == own->fields[i].transform.kind &&
               given->fields[i].transform.argument == own->fields[i].transform.argument;
    }
    return same || given->count == 0;
}

static void warn_of_flags(const tarn_sink *sink)
{
    const tarn_identity *identity = &sink->shape.identity;
    const tarn_warnings *warnings = &sink->run->warnings;
    const char *name = sink->name.text;
    if (!keeps_partitioning(sink))
        tarn_warn(warnings, "%s keeps its own partitioning; --partition-by is for new tables", name);
    if (sink->rules.change_policy == TARN_CHANGES_APPEND)
        return;
    if (identity->key_count == 0 && sink->state.has_key)
        tarn_warn(warnings, "%s was last written with a key, and without --key its rows are now appended",
                  name);
    else if (identity->key_count == 0 && sink->rules.order_by)
        tarn_warn(warnings, "%s has no key, so --order-by does nothing; name one with --key", name);
    else if (!identity->order_id && sink->state.has_order)
        tarn_warn(warnings, "%s was last written with --order-by, and without it the later message now wins",
                  name);
}

static tarn_status become_ready(tarn_sink *sink, const tarn_event *event, tarn_bytes key_names,
                                tarn_error *err)
{
    uint64_t hash = event->layout ? tarn_hash(event->layout->text) : 0;
    if (!sink->is_ready)
        warn_of_flags(sink);
    tarn_status rc = set_properties(sink, event->origin, err);
    if (rc == TARN_OK && event->layout && event->omissions == TARN_OMITS_UNCHANGED)
        rc = tarn_allocated(tarn_heirs_note_layout(sink, &event->layout->row), err);
    sink->is_ready = true;
    sink->key_names.size = 0;
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_buf_add(&sink->key_names, key_names) &&
                                tarn_map_put(&sink->layouts, tarn_bytes_over(&hash, sizeof hash), 0),
                            err);
    return rc;
}

static tarn_status try_admission(tarn_sink *sink, const tarn_event *event, size_t row, tarn_bytes key_names,
                                 bool *is_stale, tarn_error *rejection, tarn_error *err)
{
    tarn_draft draft = {.declared = &sink->rules.columns,
                        .as_text = sink->rules.schema_policy == TARN_SCHEMA_TEXT};
    const char *refusal = NULL;

    rejection->status = TARN_OK;
    tarn_status rc = draft_schema(sink, event, event->rows[row].image, &draft, err);
    tarn_shape shape = {.schema = draft.schema};
    bool is_bad_row = rc == TARN_INVALID;
    if (rc == TARN_OK)
        rc = tarn_vet_types(sink, &shape.schema, key_names, &refusal, err);
    /* An export's types are expected to differ from the stream's, which the table must keep. */
    if (rc == TARN_OK && event->layout && !refusal &&
        sink->run->settings->backfill_dialect == TARN_PLAIN_JSON)
        rc = tarn_vet_kept_types(sink, &shape.schema, &event->layout->row, &refusal, err);
    if (rc == TARN_OK)
        is_bad_row = (rc = try_row(sink, &shape, event, row, key_names, err)) == TARN_INVALID;
    if (rc == TARN_OK)
        rc = tarn_sink_check_key(sink, &shape, key_names, err);
    if (rc == TARN_OK)
        rc = tarn_sink_adopt(sink, &shape, is_stale, err);
    if (rc == TARN_OK && !*is_stale)
        rc = become_ready(sink, event, key_names, err);
    if (rc == TARN_OK && !*is_stale && event->rows[row].unchanged.size > 0 &&
        !sink->heirs.repeats.is_watching) {
        sink->heirs.repeats.is_watching = true;
        sink->generation++;
    }
    tarn_schema_dispose(&shape.schema);
    if (!is_bad_row)
        return rc;
    tarn_error_set(rejection, TARN_INVALID, "%s%s%s", err->message, refusal ? "; " : "",
                   refusal ? refusal : "");
    return TARN_OK;
}

tarn_status tarn_sink_admit(tarn_sink *sink, const tarn_event *event, size_t row, tarn_bytes key_names,
                            tarn_error *rejection, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    bool is_stale = true;
    for (int tries = 0; rc == TARN_OK && is_stale; tries++) {
        is_stale = false;
        if ((rc = tarn_pause_before_try(tries, err)) == TARN_OK)
            rc = try_admission(sink, event, row, key_names, &is_stale, rejection, err);
    }
    return rc;
}
