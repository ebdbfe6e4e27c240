/* Decides when to clean, and commits the expiry of snapshots. That commit adds no snapshot, and the catalog
 * puts the handle's next one on top of it, so the handle need not know of it. */
#include "iceberg/clean.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/runtime.h"
#include "catalog/updates.h"
#include "iceberg/retention.h"
#include "iceberg/sweep.h"
#include "table/retry.h"

enum {
    /* An ingest expires snapshots in batches, when they have grown by a tenth or by so many. */
    LEAST_BATCH = 5,
    LONGEST_WAIT_MS = 10 * 60 * 1000,
};

/* What the sweep needs to find the files of the snapshots once the table has lost them. */
static json_t *note_of(const tarn_iceberg_metadata *metadata, const json_t *expired)
{
    json_t *snapshots = json_array(), *note = json_pack("{so}", "snapshots", snapshots);
    bool ok = note != NULL;
    for (size_t i = 0; ok && i < json_array_size(expired); i++) {
        const json_t *snapshot = json_array_get(expired, i);
        // clang-format off
        ok = tarn_json_push(snapshots, json_pack("{sO* sO* sO* sO*}",
            "snapshot-id", json_object_get(snapshot, "snapshot-id"),
            "sequence-number", json_object_get(snapshot, "sequence-number"),
            "manifest-list", json_object_get(snapshot, "manifest-list"),
            "manifests", json_object_get(snapshot, "manifests")));
        // clang-format on
    }
    for (size_t m = 0; ok && m < TARN_COUNT(tarn_statistics_members); m++) {
        const json_t *all = tarn_iceberg_member(metadata, tarn_statistics_members[m]);
        json_t *files = json_array();
        ok = json_object_set_new(note, tarn_statistics_members[m], files) == 0;
        for (size_t i = 0; ok && i < json_array_size(all); i++)
            if (tarn_json_item(expired, "snapshot-id", tarn_snapshot_id(json_array_get(all, i))))
                ok = json_array_append(files, json_array_get(all, i)) == 0;
    }
    if (ok)
        return note;
    json_decref(note);
    return NULL;
}

static void report(const tarn_cleaning *cleaning, const tarn_retention *plan)
{
    for (size_t i = 0; i < json_array_size(plan->refs); i++)
        tarn_cleaning_note(cleaning, (tarn_litter){TARN_LITTER_REF,
                                                   .name = json_string_value(json_array_get(plan->refs, i))});
    for (size_t i = 0; i < json_array_size(plan->snapshots); i++) {
        char id[24];
        snprintf(id, sizeof id, "%" PRId64, tarn_snapshot_id(json_array_get(plan->snapshots, i)));
        tarn_cleaning_note(cleaning, (tarn_litter){TARN_LITTER_VERSION, .name = id});
    }
}

/* Moves the sweep onto the version that the plan would make. */
static tarn_status imagine(tarn_iceberg_sweep *sweep, const tarn_retention *plan, tarn_error *err)
{
    tarn_catalog_entry next = {.metadata_location = tarn_strdup(sweep->metadata.entry.metadata_location)};
    tarn_status rc = next.metadata_location
                         ? tarn_updates_apply(&sweep->metadata.entry, plan->updates, &next.metadata, err)
                         : tarn_nomem(err);
    if (rc == TARN_OK) {
        tarn_iceberg_metadata_dispose(&sweep->metadata);
        rc = tarn_iceberg_metadata_init(&sweep->metadata, &next, err);
    }
    tarn_catalog_entry_dispose(&next);
    return rc;
}

static tarn_status carry_out(tarn_iceberg_sweep *sweep, const tarn_retention *plan, tarn_error *err)
{
    const tarn_change change = {&sweep->name, &sweep->metadata.entry, plan->requirements, plan->updates};
    tarn_catalog_entry result = {0};
    json_t *note = note_of(&sweep->metadata, plan->snapshots);
    tarn_status rc = tarn_allocated(note, err);
    if (rc == TARN_OK && json_array_size(plan->snapshots) > 0)
        rc = tarn_sweep_write_note(sweep, TARN_NOTE_EXPIRING, note, err);
    if (rc == TARN_OK)
        rc = sweep->cleaning.is_dry_run ? imagine(sweep, plan, err)
                                        : tarn_catalog_commit(sweep->catalog, &change, &result, err);
    if (rc == TARN_OK)
        report(&sweep->cleaning, plan);
    tarn_catalog_entry_dispose(&result);
    json_decref(note);
    return rc;
}

/* A commit of unknown outcome is simply planned again. */
static tarn_status expire(tarn_iceberg_sweep *sweep, size_t *kept, bool *has_expired, tarn_error *err)
{
    const tarn_iceberg_metadata *metadata = &sweep->metadata;
    tarn_status rc = TARN_CONFLICT;
    for (int tries = 0; rc == TARN_CONFLICT || (rc == TARN_COMMIT_UNKNOWN && tries == 1); tries++) {
        tarn_retention plan = {0};
        if ((rc = tarn_pause_before_try(tries, err)) != TARN_OK)
            break;
        if ((rc = tarn_sweep_reload(sweep, err)) == TARN_OK)
            rc = tarn_retention_plan(&sweep->name, metadata, &sweep->cleaning, &plan, err);
        *kept = json_array_size(tarn_iceberg_member(metadata, "snapshots")) - json_array_size(plan.snapshots);
        if (rc == TARN_OK && json_array_size(plan.updates) > 0 &&
            !tarn_iceberg_shares_files(metadata->entry.metadata) &&
            !json_object_get(tarn_iceberg_member(metadata, "properties"), TARN_RENAME_PROPERTY)) {
            *has_expired = true;
            rc = carry_out(sweep, &plan, err);
        }
        tarn_retention_dispose(&plan);
    }
    /* A sweep may wait long for its turn, and then loads the table again anyway. */
    if (!sweep->cleaning.is_dry_run)
        tarn_iceberg_metadata_dispose(&sweep->metadata);
    return rc == TARN_OK || rc == TARN_NOT_FOUND ? TARN_OK : tarn_wrap(err, "expire snapshots");
}

static bool is_overdue(const tarn_cleaning_record *record)
{
    return !record->has_swept || tarn_monotonic_ms() - record->swept_ms >= LONGEST_WAIT_MS;
}

/* Counts a commit, if there was one since the last call. */
static bool has_grown(tarn_cleaning_record *record, int64_t snapshot_id)
{
    record->commits += snapshot_id != record->snapshot_id;
    record->snapshot_id = snapshot_id;
    return record->commits >= TARN_MAX(record->kept / 10, LEAST_BATCH);
}

static void record_sweep(tarn_cleaning_record *record, tarn_cleaning *cleaning)
{
    record->swept_ms = tarn_monotonic_ms();
    if (!record->has_swept || record->swept_ms - record->orphans_sought_ms >= TARN_DAY_MS)
        record->orphans_sought_ms = record->swept_ms;
    else if (cleaning->pace != TARN_CLEAN_ALL)
        cleaning->removes_orphans = false;
    record->has_swept = true;
}

tarn_status tarn_iceberg_clean(tarn_table *base, const tarn_cleaning *cleaning, tarn_sweep **rest,
                               tarn_error *err)
{
    tarn_iceberg_table *table = (tarn_iceberg_table *)base;
    tarn_cleaning_record *record = &table->cleaned;
    bool is_pressing = cleaning->pace != TARN_CLEAN_ROUTINE || is_overdue(record), has_expired = false;
    if (tarn_iceberg_shares_files(table->metadata.entry.metadata)) {
        tarn_cleaning_note(cleaning, (tarn_litter){TARN_LITTER_ORPHAN, table->metadata.folder, 0,
                                                   "gc.enabled is false, so nothing expires or is removed"});
        return TARN_OK;
    }
    if (!has_grown(record, tarn_snapshot_id(table->metadata.snapshot)) && !is_pressing)
        return TARN_OK;
    record->commits = 0;
    tarn_iceberg_sweep *sweep = tarn_iceberg_sweep_new(table, cleaning);
    if (!sweep)
        return tarn_nomem(err);
    sweep->is_hasty = is_pressing;
    tarn_status rc = tarn_iceberg_check_alterable(table, err);
    if (rc == TARN_OK && cleaning->expires)
        rc = expire(sweep, &record->kept, &has_expired, err);
    if (rc == TARN_OK && (is_pressing || has_expired)) {
        record_sweep(record, &sweep->cleaning);
        *rest = &sweep->base;
    } else {
        tarn_sweep_free(&sweep->base);
    }
    return rc;
}
