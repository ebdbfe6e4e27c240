/* Under the lock, the timeline is checked before any committed group is written again, so that losing to
 * another tarn costs nothing that is staged. Only a writer that ignores the lock can come in after that. */
#include "hudi/commit.h"

#include <stdlib.h>

#include "base/runtime.h"
#include "hudi/avro_schema.h"
#include "hudi/description.h"
#include "hudi/groups.h"
#include "hudi/instants.h"
#include "hudi/ledger.h"
#include "hudi/mapping.h"
#include "hudi/upkeep.h"

static tarn_status check_timeline(tarn_hudi_writer *writer, tarn_error *err)
{
    tarn_status rc = tarn_hudi_pending_check(&writer->pending, err);
    tarn_hudi_time newest = tarn_hudi_newest_commit(&writer->pending.timeline);
    if (rc == TARN_OK && tarn_hudi_time_compare(&newest, &writer->newest) != 0)
        return tarn_fail(err, TARN_CONFLICT, "another writer has committed");
    return rc;
}

static bool add_statistics(json_t *by_partition, const tarn_hudi_live_group *group)
{
    json_t *list = json_object_get(by_partition, group->partition);
    if (!list && json_object_set_new(by_partition, group->partition, list = json_array()) != 0)
        return false;
    return tarn_json_push(
        list, json_pack("{ss ss ss ss sI sI si sI sI si sI}", "fileId", group->file_id, "path", group->path,
                        "prevCommit", tarn_hudi_group_is_new(group) ? "null" : group->committed.text,
                        "partitionPath", group->partition, "numWrites", (json_int_t)group->row_count,
                        "numDeletes", (json_int_t)group->deletes, "numUpdateWrites", 0, "numInserts",
                        (json_int_t)group->inserts, "totalWriteBytes", (json_int_t)group->size_bytes,
                        "totalWriteErrors", 0, "fileSizeInBytes", (json_int_t)group->size_bytes));
}

static json_t *describe_commit(const tarn_hudi_writer *writer, const char *avro, const char *ledger)
{
    json_t *by_partition = json_object();
    bool ok = true;
    for (size_t i = 0; ok && i < writer->group_count; i++)
        ok = !writer->groups[i]->is_written || add_statistics(by_partition, writer->groups[i]);
    json_t *metadata =
        json_pack("{sO sb s{ss ss} si ss}", "partitionToWriteStats", ok ? by_partition : NULL, "compacted",
                  false, "extraMetadata", "schema", avro, TARN_HUDI_LEDGER_KEY, ledger, "version", 1,
                  "operationType", writer->rows_removed > 0 || writer->is_truncated ? "UPSERT" : "INSERT");
    json_decref(by_partition);
    return metadata;
}

static tarn_status publish(tarn_hudi_writer *writer, const char *state, tarn_error *err)
{
    tarn_storage *storage = writer->base.storage;
    tarn_buf schema = {0}, ledger = {0};
    bool ok = tarn_hudi_ledger_record(writer->ledger, &writer->base.schema, &writer->stored) &&
              (!state || json_object_set_new(writer->ledger, "state", json_string(state)) == 0);
    tarn_json_dump(ok ? writer->ledger : NULL, &ledger);
    tarn_hudi_spell_avro(&writer->stored, writer->record_space, writer->record_name, &schema);
    json_t *metadata = describe_commit(writer, tarn_buf_string(&schema), tarn_buf_string(&ledger));

    tarn_status rc =
        metadata && !schema.failed && !ledger.failed ? check_timeline(writer, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = tarn_hudi_ledger_announce(storage, writer->location, &writer->pending.instant.time, err);
    if (rc == TARN_OK && !writer->base.exists)
        rc = tarn_hudi_store_description(storage, writer->location, &writer->properties, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_pending_complete(&writer->pending, metadata, err);
    json_decref(metadata);
    tarn_buf_dispose(&schema);
    tarn_buf_dispose(&ledger);
    return rc;
}

static tarn_commit_report move_on(tarn_hudi_writer *writer)
{
    writer->newest = writer->pending.instant.time;
    tarn_commit_report report = {
        .version = strtoll(writer->newest.text, NULL, 10), writer->rows_added, writer->rows_removed};
    for (size_t i = 0; i < writer->group_count; i++) {
        tarn_hudi_live_group *group = writer->groups[i];
        if (!group->is_written)
            continue;
        report.files_added++;
        report.bytes_added += group->size_bytes;
        group->committed = writer->newest;
        group->is_written = false;
        group->inserts = group->deletes = 0;
    }
    writer->base.exists = writer->has_committed_groups = true;
    writer->is_truncated = writer->is_rewritten = false;
    writer->rows_added = writer->rows_removed = 0;
    return report;
}

static tarn_status follow_up(tarn_hudi_writer *writer, tarn_error *err)
{
    tarn_hudi_settings settings = tarn_hudi_writer_settings(writer);
    tarn_field_dispose(&writer->committed_stored);
    tarn_status rc = tarn_field_copy(&writer->stored, &writer->committed_stored)
                         ? tarn_hudi_ledger_copy(writer->base.storage, writer->location, &writer->newest,
                                                 writer->ledger, err)
                         : tarn_nomem(err);
    return rc == TARN_OK ? tarn_hudi_keep_up(&writer->pending, &settings, err) : rc;
}

tarn_status tarn_hudi_commit(tarn_hudi_writer *writer, const char *state, tarn_commit_report *report,
                             tarn_error *err)
{
    tarn_status rc = tarn_hudi_begin(writer, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_finish_files(writer, err);
    if (rc == TARN_OK)
        rc = check_timeline(writer, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_groups_load(writer, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_settle_groups(writer, err);
    if (rc == TARN_OK)
        rc = publish(writer, state, err);
    if (rc != TARN_OK)
        return rc;
    tarn_commit_report done = move_on(writer);
    if (report)
        *report = done;
    if (follow_up(writer, err) != TARN_OK)
        return tarn_fail(err, TARN_COMMIT_UNKNOWN, "the commit landed, but then: %s", err->message);
    tarn_hudi_pending_end(&writer->pending);
    return TARN_OK;
}
