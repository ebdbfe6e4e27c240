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

static json_t *describe_commit(const tarn_hudi_writer *writer, const char *avro, const char *state)
{
    json_t *by_partition = json_object();
    bool ok = true;
    for (size_t i = 0; ok && i < writer->group_count; i++)
        ok = !writer->groups[i]->is_written || add_statistics(by_partition, writer->groups[i]);
    json_t *metadata =
        json_pack("{sO sb s{ss ss*} si ss}", "partitionToWriteStats", ok ? by_partition : NULL, "compacted",
                  false, "extraMetadata", "schema", avro, TARN_HUDI_STATE_KEY, state, "version", 1,
                  "operationType", writer->rows_removed > 0 || writer->is_truncated ? "UPSERT" : "INSERT");
    json_decref(by_partition);
    return metadata;
}

/* The ledger comes first: what it says of fields that never land does no harm. */
static tarn_status prepare_table(tarn_hudi_writer *writer, const char *avro, tarn_error *err)
{
    tarn_storage *storage = writer->base.storage;
    tarn_status rc = TARN_OK;
    if (writer->has_new_ledger)
        rc = tarn_hudi_ledger_record(writer->ledger, &writer->base.schema, &writer->stored)
                 ? tarn_hudi_ledger_store(storage, writer->location, writer->ledger, err)
                 : tarn_nomem(err);
    if (rc != TARN_OK || writer->base.exists)
        return rc;
    return tarn_hudi_properties_set(&writer->properties, "hoodie.table.create.schema", avro)
               ? tarn_hudi_store_description(storage, writer->location, &writer->properties, err)
               : tarn_nomem(err);
}

static tarn_status publish(tarn_hudi_writer *writer, const char *state, tarn_error *err)
{
    tarn_buf schema = {0};
    tarn_hudi_spell_avro(&writer->stored, writer->record_space, writer->record_name, &schema);
    const char *avro = tarn_buf_string(&schema);
    json_t *metadata = describe_commit(writer, avro, state);
    tarn_status rc = metadata && !schema.failed ? check_timeline(writer, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = prepare_table(writer, avro, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_pending_complete(&writer->pending, metadata, err);
    json_decref(metadata);
    tarn_buf_dispose(&schema);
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
    writer->has_new_ledger = writer->is_truncated = writer->is_rewritten = false;
    writer->rows_added = writer->rows_removed = 0;
    return report;
}

static tarn_status follow_up(tarn_hudi_writer *writer, const char *state, tarn_error *err)
{
    tarn_hudi_settings settings = tarn_hudi_writer_settings(writer);
    char *copy = state ? tarn_strdup(state) : NULL;
    tarn_free(writer->state);
    writer->state = copy;
    tarn_field_dispose(&writer->committed_stored);
    tarn_status rc =
        tarn_allocated((copy || !state) && tarn_field_copy(&writer->stored, &writer->committed_stored), err);
    if (rc == TARN_OK && copy)
        rc = json_object_update_new(
                 writer->ledger, json_pack("{ss ss}", "state", copy, "state-time", writer->newest.text)) == 0
                 ? tarn_hudi_ledger_store(writer->base.storage, writer->location, writer->ledger, err)
                 : tarn_nomem(err);
    return rc == TARN_OK ? tarn_hudi_keep_up(&writer->pending, &settings, err) : rc;
}

tarn_status tarn_hudi_commit(tarn_hudi_writer *writer, const char *state, tarn_commit_report *report,
                             tarn_error *err)
{
    state = state ? state : writer->state;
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
    if (follow_up(writer, state, err) != TARN_OK)
        return tarn_fail(err, TARN_COMMIT_UNKNOWN, "the commit landed, but then: %s", err->message);
    tarn_hudi_pending_end(&writer->pending);
    return TARN_OK;
}
