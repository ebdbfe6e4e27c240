/* A commit goes from the leaves to the root: data and delete files, manifests, the manifest list, and last
 * the catalog. Each file is durable before the next names it, and none is removed while a version may name
 * it. */
#include "iceberg/commit.h"

#include "base/runtime.h"
#include "catalog/updates.h"
#include "iceberg/amend.h"
#include "iceberg/append.h"
#include "iceberg/change.h"
#include "iceberg/schema.h"
#include "iceberg/snapshot.h"
#include "iceberg/version.h"

typedef struct attempt {
    tarn_iceberg_plan plan;
    tarn_new_snapshot snapshot;
    json_t *schema;
    tarn_change change;
    tarn_catalog_entry result;
} attempt;

static tarn_status prepare(tarn_iceberg_table *table, const char *state, attempt *self, tarn_error *err)
{
    tarn_status rc = state ? TARN_OK : tarn_iceberg_metadata_state(&table->metadata, &state, err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_check_mode(table, err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_plan_make(table, &self->plan, err);
    if (rc == TARN_OK)
        rc = tarn_allocated((self->schema = tarn_iceberg_next_schema(table)), err);
    if (rc == TARN_OK)
        rc = tarn_new_snapshot_write(table, &self->plan, self->schema, &self->snapshot, err);
    if (rc != TARN_OK)
        return rc;
    json_t *snapshot = tarn_new_snapshot_json(&self->snapshot, table, self->schema, state);
    bool ok = tarn_iceberg_change_init(&self->change, table, self->schema, state) &&
              tarn_iceberg_change_add_snapshot(&self->change, table, snapshot);
    json_decref(snapshot);
    return tarn_allocated(ok, err);
}

/* Whether a commit of unknown outcome is in the table. If others have followed it, the result is still the
 * version that it made, since that is what the handle's locators describe. */
static bool has_landed(const tarn_iceberg_table *table, attempt *self)
{
    tarn_catalog_entry *result = &self->result;
    tarn_error ignored;
    int64_t id = self->snapshot.header.id;
    if (tarn_catalog_load(table->format->catalog, &table->name, result, &ignored) != TARN_OK ||
        !tarn_iceberg_find_snapshot(result->metadata, id))
        return false;
    if (tarn_json_integer(result->metadata, "current-snapshot-id", TARN_NO_SNAPSHOT) == id &&
        tarn_json_integer(result->metadata, "current-schema-id", -1) ==
            tarn_json_integer(self->schema, "schema-id", 0) &&
        tarn_json_integer(result->metadata, "default-spec-id", -1) == table->metadata.default_spec->id)
        return true;
    json_t *newest = result->metadata, *ours = NULL;
    bool ok = tarn_updates_apply(self->change.base, self->change.updates, &ours, &ignored) == TARN_OK;
    result->metadata = ours;
    json_decref(newest);
    return ok;
}

static tarn_commit_report report_of(const attempt *self, bool truncated)
{
    const tarn_file_tally *added = &self->snapshot.added, *removed = &self->snapshot.removed;
    int64_t truncated_rows = truncated ? removed->rows[TARN_DATA] - removed->rows[TARN_POSITION_DELETES] : 0;
    return (tarn_commit_report){
        .version = self->snapshot.header.id,
        .rows_added = self->plan.rows_written,
        .rows_removed = self->plan.rows_removed + TARN_MAX(truncated_rows, 0),
        .files_added = added->files[TARN_DATA] + added->files[TARN_POSITION_DELETES],
        .bytes_added = added->size_bytes,
    };
}

static tarn_status move_on(tarn_iceberg_table *table, attempt *self, tarn_error *err)
{
    tarn_iceberg_metadata next;
    tarn_iceberg_amendments_clear(table);
    json_object_clear(table->staged_properties);
    table->truncated = false;
    table->base.exists = true;
    if (tarn_iceberg_metadata_init(&next, &self->result, err) != TARN_OK ||
        tarn_iceberg_table_adopt(table, &next, err) != TARN_OK)
        return tarn_fail(err, TARN_COMMIT_UNKNOWN, "the commit landed, but then: %s", err->message);
    return TARN_OK;
}

static void attempt_dispose(attempt *self)
{
    tarn_catalog_entry_dispose(&self->result);
    tarn_iceberg_change_dispose(&self->change);
    json_decref(self->schema);
    tarn_new_snapshot_dispose(&self->snapshot);
    tarn_iceberg_plan_dispose(&self->plan);
}

/* Leaves the handle on the old version. */
static tarn_status publish(tarn_iceberg_table *table, const char *state, attempt *self, tarn_error *err)
{
    tarn_status rc = tarn_iceberg_allow_for_expiry(table, prepare(table, state, self, err), err);
    if (rc == TARN_OK)
        rc = tarn_catalog_commit(table->format->catalog, &self->change, &self->result, err);
    if (rc == TARN_COMMIT_UNKNOWN && has_landed(table, self))
        rc = TARN_OK;
    if (rc != TARN_OK && rc != TARN_COMMIT_UNKNOWN) {
        tarn_new_snapshot_discard(&self->snapshot, table->base.storage);
        tarn_iceberg_plan_discard(&self->plan, table);
    }
    return rc;
}

tarn_status tarn_iceberg_commit(tarn_iceberg_table *table, const char *state, tarn_commit_report *report,
                                tarn_error *err)
{
    attempt self = {0};
    tarn_status rc = tarn_append_finish(table, err);
    if (rc == TARN_OK)
        rc = publish(table, state, &self, err);
    table->in_doubt |= rc == TARN_COMMIT_UNKNOWN;
    if (rc == TARN_OK) {
        if (report)
            *report = report_of(&self, table->truncated);
        tarn_iceberg_plan_apply(&self.plan, table, self.snapshot.header.sequence);
        rc = move_on(table, &self, err);
    }
    attempt_dispose(&self);
    return rc;
}

tarn_status tarn_iceberg_commit_replacement(tarn_iceberg_table *table, tarn_replacement *replacement,
                                            tarn_compaction_report *report, tarn_error *err)
{
    attempt self = {.plan.replacement = replacement};
    const tarn_file_tally *added = &self.snapshot.added, *removed = &self.snapshot.removed;
    tarn_status rc = publish(table, NULL, &self, err);
    if ((replacement->has_landed = rc == TARN_OK)) {
        report->version = self.snapshot.header.id;
        report->data_files_removed = removed->files[TARN_DATA];
        report->data_files_added = added->files[TARN_DATA];
        report->change_files_removed = tarn_file_tally_deletes(removed);
        report->change_files_added = tarn_file_tally_deletes(added);
        report->bytes_removed = removed->size_bytes;
        report->bytes_added = added->size_bytes;
        tarn_iceberg_plan_apply(&self.plan, table, self.snapshot.header.sequence);
        rc = move_on(table, &self, err);
    }
    attempt_dispose(&self);
    return rc;
}

tarn_status tarn_iceberg_commit_metadata(tarn_table *base, tarn_error *err)
{
    tarn_iceberg_table *table = (tarn_iceberg_table *)base;
    attempt self = {0};
    if (table->truncated || tarn_iceberg_schema_retypes(&table->metadata.schema.root, &base->schema.root))
        return tarn_fail(err, TARN_UNSUPPORTED, "what is staged cannot be committed without a snapshot");
    tarn_status rc = tarn_iceberg_check_alterable(table, err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_check_mode(table, err);
    if (rc == TARN_OK)
        rc = tarn_allocated((self.schema = tarn_iceberg_next_schema(table)) &&
                                tarn_iceberg_change_init(&self.change, table, self.schema, NULL),
                            err);
    if (rc == TARN_OK)
        rc = tarn_catalog_commit(table->format->catalog, &self.change, &self.result, err);
    if (rc == TARN_OK)
        rc = move_on(table, &self, err);
    attempt_dispose(&self);
    return rc;
}
