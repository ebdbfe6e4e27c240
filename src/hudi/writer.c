/* The operations of a table that is open for writing. */
#include "hudi/writer.h"

#include "base/runtime.h"
#include "hudi/claims.h"
#include "hudi/commit.h"
#include "hudi/compaction.h"
#include "hudi/description.h"
#include "hudi/drafts.h"
#include "hudi/export.h"
#include "hudi/groups.h"
#include "hudi/layout.h"
#include "hudi/mapping.h"
#include "hudi/opening.h"
#include "hudi/settle.h"
#include "hudi/upkeep.h"

static tarn_hudi_writer *writer_of(tarn_table *self)
{
    return (tarn_hudi_writer *)self;
}

static bool reads_open_file(const tarn_hudi_writer *writer, const tarn_scan *scan)
{
    for (size_t i = 0; i < writer->group_count; i++) {
        const tarn_hudi_live_group *group = writer->groups[i];
        if (tarn_hudi_group_takes_rows(group) &&
            (scan->view == TARN_VIEW_LOCATED ? tarn_hudi_segment_has(group->segments, scan->located)
                                             : !group->segments->is_claimed))
            return true;
    }
    return false;
}

static tarn_status table_scan(tarn_table *self, const tarn_scan *scan, tarn_error *err)
{
    tarn_hudi_writer *writer = writer_of(self);
    tarn_field columns = {0};
    tarn_scan_report unwanted = {0}, *report = scan->report ? scan->report : &unwanted;
    tarn_arena arena = {0};
    tarn_sieve sieve;
    const tarn_hudi_group_scan named = {&columns,
                                        scan->visit,
                                        scan->context,
                                        .sieve = scan->filter || scan->report ? &sieve : NULL,
                                        .tally = &report->parquet,
                                        .of_unclaimed = scan->view == TARN_VIEW_UNCLAIMED,
                                        .located = scan->view == TARN_VIEW_LOCATED ? &scan->located : NULL};
    bool with_staged = scan->view == TARN_VIEW_STAGED || named.of_unclaimed || named.located, stop = false;

    tarn_status rc = (named.of_unclaimed || named.located ? reads_open_file(writer, scan) : with_staged)
                         ? tarn_hudi_finish_files(writer, err)
                         : TARN_OK;
    if (rc == TARN_OK)
        rc = tarn_hudi_groups_load(writer, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_hudi_stored_names(scan->columns, &writer->stored, &columns) &&
                                tarn_sieve_init(&sieve, scan->filter, scan->columns, &arena),
                            err);
    writer->has_given_locators = true;
    report->read_data |= !scan->plan_only;
    for (size_t i = 0; rc == TARN_OK && !stop && i < writer->group_count; i++) {
        if (!with_staged && tarn_hudi_group_is_new(writer->groups[i]))
            continue;
        report->files++;
        if (!scan->plan_only)
            rc = tarn_hudi_scan_group(writer, writer->groups[i], &named, &stop, err);
        for (tarn_hudi_segment *segment = writer->groups[i]->segments; segment; segment = segment->next)
            segment->is_claimed |= named.of_unclaimed;
    }
    tarn_arena_dispose(&arena);
    tarn_field_dispose(&columns);
    return rc;
}

static const char *table_property(const tarn_table *self, const char *key)
{
    return tarn_json_member_text(tarn_hudi_writer_properties((const tarn_hudi_writer *)self), key);
}

static tarn_status table_set_property(tarn_table *self, const char *key, const char *value, tarn_error *err)
{
    tarn_hudi_writer *writer = writer_of(self);
    json_t *properties = tarn_hudi_writer_properties(writer);
    tarn_status rc = tarn_hudi_check_property(key, value, err);
    if (rc != TARN_OK || tarn_json_member_is(properties, key, value))
        return rc;
    return json_object_set_new(properties, key, json_string(value)) == 0
               ? tarn_hudi_follow_settings(writer, err)
               : tarn_nomem(err);
}

static tarn_status table_identify(tarn_table *self, const tarn_identity *identity, tarn_error *err)
{
    tarn_hudi_writer *writer = writer_of(self);
    const tarn_hudi_columns *key = &writer->keying.key;
    bool is_open =
        !writer->is_keyed &&
        (!self->exists || (writer->version < TARN_HUDI_DESCRIBED_VERSION && key->names.count == 0));
    writer->must_rewrite |= writer->rows_added > 0;
    writer->is_upserted = identity->key_count > 0;
    if (is_open)
        return tarn_hudi_describe_key(&writer->properties, &writer->stored, identity->key_ids,
                                      identity->key_count, identity->order_id)
                   ? tarn_hudi_follow_settings(writer, err)
                   : tarn_nomem(err);
    bool same = identity->key_count == key->names.count;
    for (size_t i = 0; same && i < identity->key_count; i++)
        same = tarn_hudi_columns_have(key, identity->key_ids[i]);
    if (same || identity->key_count == 0 || key->names.count == 0)
        return TARN_OK;
    return tarn_fail(err, TARN_MISUSE,
                     "the table's record key is %.200s, and a Hudi table's cannot change; give it as --key",
                     tarn_hudi_properties_get(&writer->properties, TARN_HUDI_KEY_FIELDS));
}

/* hoodie.properties names these columns for good, so a rename leaves them stored as they were. */
static bool is_described(const void *properties, const char *name)
{
    static const char *const keys[] = {TARN_HUDI_KEY_FIELDS, TARN_HUDI_PARTITION_FIELDS, TARN_HUDI_PRECOMBINE,
                                       "hoodie.table.ordering.fields"};
    for (size_t i = 0; i < TARN_COUNT(keys); i++) {
        const char *list = tarn_hudi_properties_text(properties, keys[i]);
        for (const char *at = list; *(at += strspn(at, ", ")); at += strcspn(at, ", "))
            if (tarn_bytes_is(tarn_bytes_over(at, strcspn(at, ", .")), name))
                return true;
    }
    return false;
}

static bool only_adds_columns(const tarn_field *before, const tarn_field *next)
{
    for (size_t i = 0; i < before->child_count; i++)
        if (i == next->child_count || !tarn_field_equal(&before->children[i], &next->children[i]))
            return false;
    return true;
}

static tarn_status table_alter(tarn_table *self, const tarn_schema *schema, tarn_error *err)
{
    tarn_hudi_writer *writer = writer_of(self);
    tarn_schema other = {0};
    tarn_field other_stored = {0};
    const tarn_hudi_former former = {&self->schema.root, &writer->stored, is_described, &writer->properties,
                                     &writer->derived};

    tarn_status rc = tarn_hudi_finish_files(writer, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_map_fields(&schema->root, former, &other_stored, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_schema_copy(schema, &other), err);
    bool converts = rc == TARN_OK && tarn_hudi_needs_rewrite(&writer->stored, &other_stored);
    if (converts && (rc = tarn_hudi_begin(writer, err)) == TARN_OK)
        rc = tarn_hudi_groups_load(writer, err);
    if (rc == TARN_OK) {
        /* hudi-rs cannot read a log of an older schema, unless whole columns are all that it lacks. */
        writer->must_rewrite |= !only_adds_columns(&writer->stored, &other_stored);
        other.last_id = TARN_MAX(other.last_id, self->schema.last_id);
        TARN_SWAP(tarn_schema, self->schema, other);
        TARN_SWAP(tarn_field, writer->stored, other_stored);
        for (size_t i = 0; i < writer->group_count; i++)
            writer->groups[i]->is_outdated = writer->groups[i]->is_scratch;
        rc = converts ? tarn_hudi_convert_groups(writer, &other.root, &other_stored, err) : TARN_OK;
    }
    tarn_schema_dispose(&other);
    tarn_field_dispose(&other_stored);
    return rc;
}

static tarn_status table_write(tarn_table *self, const tarn_slice *slices, size_t count,
                               tarn_locator *locators, tarn_error *err)
{
    writer_of(self)->has_given_locators |= locators != NULL;
    return tarn_hudi_append(writer_of(self), slices, count, locators, err);
}

static tarn_status table_remove(tarn_table *self, tarn_locator row, tarn_error *err)
{
    return tarn_hudi_groups_remove_row(writer_of(self), row, err);
}

/* A committed group ends as a file with no rows, which later rows are packed into. */
static tarn_status table_truncate(tarn_table *self, tarn_error *err)
{
    tarn_hudi_writer *writer = writer_of(self);
    tarn_status rc = tarn_hudi_finish_files(writer, err);
    for (size_t i = 0; rc == TARN_OK && i < writer->group_count; i++) {
        writer->groups[i]->is_truncated = true;
        if (tarn_hudi_group_is_new(writer->groups[i]))
            rc = tarn_hudi_withdraw_file(writer, writer->groups[i], err);
    }
    tarn_hudi_groups_drop(writer, tarn_hudi_group_is_new);
    writer->is_truncated = true;
    writer->rows_added = 0;
    return rc;
}

static tarn_status table_commit(tarn_table *self, const char *state, tarn_commit_report *report,
                                tarn_error *err)
{
    return tarn_hudi_commit(writer_of(self), state, report, err);
}

static tarn_status table_refresh(tarn_table *self, bool *rows_changed, tarn_error *err)
{
    return tarn_hudi_refresh(writer_of(self), rows_changed, err);
}

static tarn_status table_size(tarn_table *self, int64_t *out, tarn_error *err)
{
    tarn_hudi_writer *writer = writer_of(self);
    tarn_status rc = tarn_hudi_groups_load(writer, err);
    *out = 0;
    for (size_t i = 0; i < writer->group_count; i++) {
        const tarn_hudi_live_group *group = writer->groups[i];
        *out += (int64_t)group->pile.bytes;
        *out += group->open           ? tarn_hudi_file_size(group->open)
                : group->is_truncated ? 0
                                      : group->size_bytes + group->log_bytes;
    }
    return rc;
}

static tarn_status table_state(tarn_table *self, const char **out, tarn_error *err)
{
    (void)err;
    *out = tarn_json_member_text(writer_of(self)->ledger, "state");
    return TARN_OK;
}

static void table_destroy(tarn_table *self)
{
    tarn_hudi_writer *writer = writer_of(self);
    tarn_hudi_drafts_discard(writer);
    tarn_hudi_groups_forget(writer);
    tarn_hudi_pending_end(&writer->pending);
    tarn_free(writer->groups);
    tarn_numbering_dispose(&writer->segments);
    tarn_hudi_keying_dispose(&writer->keying);
    tarn_free(writer->record_name);
    tarn_free(writer->record_space);
    tarn_field_dispose(&writer->stored);
    tarn_field_dispose(&writer->committed_stored);
    tarn_field_dispose(&writer->derived);
    tarn_buf_dispose(&writer->commits);
    json_decref(writer->replaced);
    json_decref(writer->ledger);
    tarn_hudi_properties_dispose(&writer->properties);
    tarn_free(writer->location);
    tarn_partition_spec_dispose(&self->spec);
    tarn_schema_dispose(&self->schema);
    tarn_free(self->state_folder);
    tarn_free(writer);
}

tarn_hudi_writer *tarn_hudi_writer_new(tarn_storage *storage, const char *location)
{
    static const tarn_table_ops ops = {
        .scan = table_scan,
        .property = table_property,
        .set_property = table_set_property,
        .identify = table_identify,
        .alter = table_alter,
        .write = table_write,
        .remove = table_remove,
        .is_live = tarn_hudi_is_live,
        .save_claims = tarn_hudi_save_claims,
        .reclaim = tarn_hudi_reclaim,
        .truncate = table_truncate,
        .commit = table_commit,
        .refresh = table_refresh,
        .size = table_size,
        .state = table_state,
        .list = tarn_hudi_export,
        .destroy = table_destroy,
        .clean = tarn_hudi_clean,
        .survey = tarn_hudi_survey,
        .plan_compaction = tarn_hudi_plan_compaction,
        .land = tarn_hudi_land,
    };
    tarn_hudi_writer *writer = tarn_alloc(1, sizeof *writer);
    if (!writer)
        return NULL;
    writer->base = (tarn_table){&ops, storage, .state_folder = tarn_sprintf("%s/.hoodie/tarn", location)};
    writer->cleaned_ms = tarn_monotonic_ms();
    if ((writer->location = tarn_strdup(location)) && writer->base.state_folder)
        return writer;
    table_destroy(&writer->base);
    return NULL;
}
