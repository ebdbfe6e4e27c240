/* Under both locks, the timeline is checked before any committed group is written again, so that losing to
 * another writer costs nothing that is staged. Only one that ignores the locks can come in after that. */
#include "hudi/commit.h"

#include <stdlib.h>

#include "base/runtime.h"
#include "hudi/avro_schema.h"
#include "hudi/description.h"
#include "hudi/drafts.h"
#include "hudi/groups.h"
#include "hudi/instants.h"
#include "hudi/ledger.h"
#include "hudi/mapping.h"
#include "hudi/rollback.h"
#include "hudi/settle.h"
#include "storage/uri.h"

/* In the ledger, since archival may leave fewer than that on the timeline. */
#define DELTAS "commits-since-compaction"

enum {
    MOST_RETIMINGS = 3
};

static tarn_status check_timeline(const tarn_hudi_writer *writer, tarn_error *err)
{
    tarn_status rc = tarn_hudi_pending_check(&writer->pending, err);
    if (rc == TARN_OK && tarn_hudi_commits_differ(&writer->commits, &writer->pending.commits))
        return tarn_fail(err, TARN_CONFLICT, "another writer has committed");
    return rc;
}

/* Readers order a group's files by their times. So a write that a later one has overtaken takes a new time,
 * under which its files, all of new groups, are written again. */
static tarn_status retime(tarn_hudi_writer *writer, tarn_error *err)
{
    tarn_hudi_pending *pending = &writer->pending;
    const tarn_hudi_instant former = pending->instant;
    bool may_get_files = pending->may_get_late_files;
    tarn_status rc = tarn_hudi_pending_next(pending, former.action, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_retime_new_groups(writer, err);
    return rc == TARN_OK ? tarn_hudi_roll_back(writer->location, &pending->config, &pending->timeline,
                                               &former, may_get_files, err)
                         : rc;
}

/* To learn the committed groups takes a listing of the table and a read of each commit. An append needs them
 * only to pack its rows into, which it leaves to compaction while others want the lock. */
static bool needs_groups(const tarn_hudi_writer *writer)
{
    return !writer->pending.has_waited || !tarn_hudi_only_appends(writer) || writer->has_given_locators ||
           writer->is_truncated || writer->keying.bucket_count > 0 ||
           !tarn_field_equal(&writer->stored, &writer->committed_stored);
}

tarn_status tarn_hudi_take_turn(tarn_hudi_writer *writer, tarn_error *err)
{
    tarn_status rc = tarn_hudi_announce(writer, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_finish_files(writer, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_pending_exclude(&writer->pending, err);
    if (rc == TARN_OK)
        rc = check_timeline(writer, err);
    if (rc == TARN_OK && tarn_hudi_time_compare(&writer->newest, &writer->pending.instant.time) >= 0)
        rc = retime(writer, err);
    /* Settling may remove a file, which a late request would bring back as a part of the commit. */
    for (int tries = 0; rc == TARN_OK && writer->pending.may_get_late_files &&
                        tarn_uri_is_remote(writer->location) && tries < MOST_RETIMINGS;
         tries++)
        rc = retime(writer, err);
    writer->pending.may_get_late_files |= rc == TARN_OK; /* Logs are not watched. */
    return rc == TARN_OK && needs_groups(writer) ? tarn_hudi_groups_load(writer, err) : rc;
}

static json_t *describe_file(const tarn_hudi_writer *writer, const tarn_hudi_live_group *group,
                             const char *log)
{
    /* A compaction has written both, and the counts are the log's. */
    bool is_under_log = !log && group->new_log;
    bool is_first = tarn_hudi_group_is_new(group) ||
                    (!log && tarn_hudi_time_compare(&group->committed, &writer->pending.instant.time) == 0);
    json_int_t size = log ? group->new_log_bytes : group->size_bytes,
               rows = is_under_log ? (json_int_t)group->segments->count : group->row_count,
               inserts = is_under_log ? rows : group->inserts;
    json_t *stat = json_pack("{ss ss ss ss sI sI sI sI sI si sI}", "fileId", group->file_id, "path",
                             log ? log : group->path, "prevCommit", is_first ? "null" : group->committed.text,
                             "partitionPath", group->partition, "numWrites", rows, "numDeletes",
                             (json_int_t)(is_under_log ? 0 : group->deletes), "numUpdateWrites",
                             log ? rows - inserts : 0, "numInserts", inserts, "totalWriteBytes", size,
                             "totalWriteErrors", 0, "fileSizeInBytes", size);
    if (log && json_object_update_new(stat, json_pack("{sI si ss s[s]}", "logVersion",
                                                      (json_int_t)group->log_version, "logOffset", 0,
                                                      "baseFile", tarn_hudi_last_name(group->path),
                                                      "logFiles", tarn_hudi_last_name(log))) != 0) {
        json_decref(stat);
        return NULL;
    }
    return stat;
}

static json_t *describe_commit(const tarn_hudi_writer *writer, const char *operation, const char *avro,
                               const char *ledger)
{
    json_t *by_partition = json_object();
    bool ok = true;
    for (size_t i = 0; ok && i < writer->group_count; i++) {
        const tarn_hudi_live_group *group = writer->groups[i];
        if (group->is_written)
            ok = tarn_json_push(tarn_hudi_partition_list(by_partition, group->partition),
                                describe_file(writer, group, NULL));
        if (ok && group->new_log)
            ok = tarn_json_push(tarn_hudi_partition_list(by_partition, group->partition),
                                describe_file(writer, group, group->new_log));
    }
    json_t *metadata =
        json_pack("{sO sb s{ss ss} si ss sO*}", "partitionToWriteStats", ok ? by_partition : NULL,
                  "compacted", false, "extraMetadata", "schema", avro, TARN_HUDI_LEDGER_KEY, ledger,
                  "version", 1, "operationType", operation, "partitionToReplaceFileIds", writer->replaced);
    json_decref(by_partition);
    return metadata;
}

static tarn_status publish(tarn_hudi_writer *writer, const char *operation, tarn_error *err)
{
    tarn_storage *storage = writer->base.storage;
    tarn_field root = tarn_hudi_join_columns(0, &writer->stored, &writer->derived);
    tarn_buf schema = {0}, ledger = {0};
    bool ok = root.children && tarn_hudi_ledger_record(writer->ledger, &writer->base.schema, &writer->stored);
    tarn_json_dump(ok ? writer->ledger : NULL, &ledger);
    tarn_hudi_spell_avro(&root, writer->record_space, writer->record_name, &schema);
    json_t *metadata = describe_commit(writer, operation, tarn_buf_string(&schema), tarn_buf_string(&ledger));

    tarn_status rc = metadata && !schema.failed && !ledger.failed
                         ? tarn_hudi_pending_reload(&writer->pending, err)
                         : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = check_timeline(writer, err);
    /* Nothing may fail once it has landed. */
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_buf_reserve(&writer->pending.commits, sizeof writer->newest), err);
    if (rc == TARN_OK && writer->replaced)
        rc = tarn_hudi_pending_replace(&writer->pending, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_ledger_announce(storage, writer->location, &writer->pending.instant.time, err);
    if (rc == TARN_OK && !writer->base.exists)
        rc = tarn_hudi_store_description(storage, writer->location, &writer->properties, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_pending_complete(&writer->pending, metadata, err);
    json_decref(metadata);
    tarn_buf_dispose(&schema);
    tarn_buf_dispose(&ledger);
    tarn_free(root.children);
    return rc;
}

static tarn_commit_report move_on(tarn_hudi_writer *writer)
{
    writer->has_committed_groups |= !writer->newest.text[0];
    writer->newest = writer->pending.instant.time;
    writer->commit_count++;
    TARN_SWAP(tarn_buf, writer->commits, writer->pending.commits);
    tarn_buf_append(&writer->commits, &writer->newest, sizeof writer->newest);
    tarn_commit_report report = {.version = strtoll(writer->newest.text, NULL, 10),
                                 .rows_added = writer->rows_added,
                                 .rows_removed = writer->rows_removed};
    for (size_t i = 0; i < writer->group_count; i++) {
        tarn_hudi_live_group *group = writer->groups[i];
        report.files_added += group->is_written || group->new_log;
        report.bytes_added += group->is_written ? group->size_bytes : group->new_log_bytes;
        if (group->is_written) {
            group->committed = writer->newest;
            report.rows_moved |= tarn_hudi_group_renumber(writer, group);
        }
        for (tarn_hudi_segment *segment = group->segments; group->new_log && segment; segment = segment->next)
            tarn_bitset_dispose(&segment->staged);
        tarn_free(group->new_log);
        group->new_log = NULL;
        group->is_written = false;
        group->inserts = group->deletes = group->new_log_bytes = 0;
    }
    json_decref(writer->replaced);
    writer->replaced = NULL;
    if (!writer->has_committed_groups) /* They are loaded with the rest. */
        tarn_hudi_groups_forget(writer);
    writer->base.exists = true;
    writer->is_truncated = writer->is_rewritten = writer->must_rewrite = false;
    writer->rows_added = writer->rows_removed = 0;
    return report;
}

static tarn_status copy_ledger(tarn_hudi_writer *writer, tarn_error *err)
{
    return tarn_hudi_ledger_copy(writer->base.storage, writer->location, &writer->newest, writer->ledger,
                                 err);
}

/* Hudi's readers know a change of files that changes no row as clustering. */
tarn_status tarn_hudi_commit_clustering(tarn_hudi_writer *writer, tarn_commit_report *report, tarn_error *err)
{
    tarn_status rc = !writer->merges_on_read || tarn_json_set_integer(writer->ledger, DELTAS, 0)
                         ? publish(writer, "CLUSTER", err)
                         : tarn_nomem(err);
    if (rc != TARN_OK)
        return rc;
    *report = move_on(writer);
    return copy_ledger(writer, err);
}

static tarn_status compact(tarn_hudi_writer *writer, bool *rows_moved, tarn_error *err)
{
    tarn_commit_report done = {0};
    tarn_status rc = tarn_json_set_integer(writer->ledger, DELTAS, 0) ? tarn_hudi_groups_load(writer, err)
                                                                      : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = tarn_hudi_compact_groups(writer, err);
    if (rc == TARN_OK && writer->replaced)
        rc = tarn_hudi_commit_clustering(writer, &done, err);
    *rows_moved |= done.rows_moved;
    return rc;
}

static tarn_status follow_up(tarn_hudi_writer *writer, bool *rows_moved, tarn_error *err)
{
    tarn_hudi_settings settings = tarn_hudi_writer_settings(writer);
    tarn_field_dispose(&writer->committed_stored);
    tarn_status rc = tarn_field_copy(&writer->stored, &writer->committed_stored) ? copy_ledger(writer, err)
                                                                                 : tarn_nomem(err);
    if (rc == TARN_OK && settings.most_deltas > 0 &&
        tarn_json_integer(writer->ledger, DELTAS, 0) >= settings.most_deltas)
        rc = compact(writer, rows_moved, err);
    return rc;
}

static bool update_ledger(tarn_hudi_writer *writer, const char *state)
{
    int64_t deltas =
        writer->replaced ? 0 : TARN_MIN(tarn_json_integer(writer->ledger, DELTAS, 0), INT32_MAX) + 1;
    return (!state || json_object_set_new(writer->ledger, "state", json_string(state)) == 0) &&
           (!writer->merges_on_read || tarn_json_set_integer(writer->ledger, DELTAS, deltas));
}

tarn_status tarn_hudi_commit(tarn_hudi_writer *writer, const char *state, tarn_commit_report *report,
                             tarn_error *err)
{
    tarn_status rc = tarn_hudi_begin(writer, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_take_turn(writer, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_settle_groups(writer, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(update_ledger(writer, state), err);
    if (rc == TARN_OK)
        rc = publish(writer, writer->rows_removed > 0 || writer->is_rewritten ? "UPSERT" : "INSERT", err);
    if (rc != TARN_OK)
        return rc;
    tarn_commit_report done = move_on(writer);
    rc = follow_up(writer, &done.rows_moved, err);
    if (report)
        *report = done;
    if (rc != TARN_OK)
        return tarn_fail(err, TARN_COMMIT_UNKNOWN, "the commit landed, but then: %s", err->message);
    tarn_hudi_pending_end(&writer->pending);
    return TARN_OK;
}
