#include "hudi/delta.h"

#include <inttypes.h>

#include "base/map.h"
#include "base/runtime.h"
#include "hudi/avro_schema.h"
#include "hudi/instants.h"
#include "hudi/log_writer.h"
#include "hudi/schema.h"
#include "hudi/vacancies.h"
#include "storage/uri.h"

enum {
    PARQUET_BLOCK_VERSION = 4, /* The first table version whose readers know such blocks. */
    AVRO_DELETE_VERSION = 6,
};

bool tarn_hudi_may_log(const tarn_hudi_writer *writer)
{
    return writer->merges_on_read && writer->version >= PARQUET_BLOCK_VERSION && !writer->is_truncated &&
           !writer->is_rewritten && !writer->must_rewrite &&
           (writer->is_upserted || writer->keying.bucket_count == 0);
}

static bool needs_log(const tarn_hudi_live_group *group)
{
    return !tarn_hudi_group_is_new(group) && (group->has_removals || group->scratches);
}

static bool needs_delete(const tarn_hudi_vacancy *vacancy)
{
    return !vacancy->is_logged && !vacancy->is_filled;
}

typedef struct checking {
    const tarn_hudi_writer *writer;
    tarn_hudi_key_reader reader;
    _Atomic bool is_safe;
} checking;

typedef struct group_check {
    checking *all;
    tarn_hudi_live_group *group;
    tarn_map vacancies; /* From a key to its index. */
} group_check;

static tarn_status check_row(void *context, tarn_bytes key, tarn_bytes rank, tarn_error *err)
{
    group_check *self = context;
    bool is_ordered = self->all->reader.ordering.names.count > 0;
    bool is_safe =
        !tarn_hudi_key_is_ambiguous(&self->all->writer->keying, key) && (!is_ordered || rank.size > 0);
    size_t index;
    (void)err;
    if (tarn_map_get(&self->vacancies, key, &index)) {
        tarn_hudi_vacancy *vacancy = &self->group->vacancies.items[index];
        is_safe &= !vacancy->is_filled &&
                   (!is_ordered || (vacancy->rank.size > 0 && tarn_bytes_compare(rank, vacancy->rank) >= 0));
        vacancy->is_filled = true;
    } else {
        /* Only the bucket index finds a key that no base file has. */
        is_safe &= self->group->bucket != TARN_HUDI_NO_BUCKET;
    }
    if (!is_safe)
        self->all->is_safe = false;
    return TARN_OK;
}

static tarn_status check_group(void *context, size_t index, tarn_error *err)
{
    checking *all = context;
    group_check self = {all, all->writer->groups[index], {0}};
    const tarn_hudi_vacancies *vacancies = &self.group->vacancies;
    tarn_status rc = TARN_OK;
    if (!needs_log(self.group) || !all->is_safe)
        return TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < vacancies->count; i++)
        rc = tarn_allocated(tarn_map_put(&self.vacancies, vacancies->items[i].key, i), err);
    for (const tarn_hudi_live_group *from = self.group->scratches; rc == TARN_OK && from; from = from->packed)
        rc = tarn_hudi_read_keys(&all->reader, all->writer, from, check_row, &self, err);
    bool is_safe = self.vacancies.count == vacancies->count;
    for (size_t i = 0; i < vacancies->count; i++)
        if (needs_delete(&vacancies->items[i]))
            is_safe &= all->writer->version >= AVRO_DELETE_VERSION &&
                       !tarn_hudi_key_is_ambiguous(&all->writer->keying, vacancies->items[i].key);
    if (!is_safe)
        all->is_safe = false;
    tarn_map_dispose(&self.vacancies);
    return rc;
}

tarn_status tarn_hudi_check_logs(tarn_hudi_writer *writer, bool *out, tarn_error *err)
{
    bool is_needed = false;
    *out = tarn_hudi_may_log(writer);
    for (size_t i = 0; i < writer->group_count; i++) {
        const tarn_hudi_live_group *group = writer->groups[i];
        if (!needs_log(group))
            continue;
        is_needed = true;
        *out &= group->takes_logs && !tarn_hudi_path_is_ambiguous(&writer->keying, group->partition);
    }
    if (!*out || !is_needed)
        return TARN_OK;
    checking self = {writer, .is_safe = true};
    tarn_status rc = tarn_hudi_key_reader_init(&self.reader, writer, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_note_vacancies(writer, err);
    self.is_safe = tarn_hudi_may_log(writer);
    if (rc == TARN_OK)
        rc = tarn_storage_parallel(writer->location, writer->group_count, TARN_WRITER_BYTES, check_group,
                                   &self, err);
    tarn_hudi_key_reader_dispose(&self.reader);
    *out = self.is_safe;
    return rc;
}

typedef struct logging {
    tarn_hudi_writer *writer;
    tarn_buf schema;
} logging;

static tarn_status name_log(tarn_hudi_writer *writer, tarn_hudi_live_group *group, tarn_error *err)
{
    tarn_hudi_pending *pending = &writer->pending;
    bool is_by_commit = writer->version >= TARN_HUDI_COMPLETION_VERSION;
    group->log_version = is_by_commit ? 1 : group->log_version + 1;
    /* A writer that has lost its lease may reach the same version, and must not replace this log. */
    const char *own = !is_by_commit && tarn_uri_is_remote(writer->location)
                          ? pending->instant.time.text + strlen("yyyyMMdd")
                          : "0";
    group->new_log =
        tarn_sprintf("%s%s.%s_%s.log.%" PRId64 "_0-%s-%zu", group->partition, group->partition[0] ? "/" : "",
                     group->file_id, is_by_commit ? pending->instant.time.text : group->committed.text,
                     group->log_version, own, writer->file_serial++);
    return group->new_log ? tarn_hudi_pending_mark(pending, group->partition, group->new_log,
                                                   is_by_commit ? TARN_HUDI_CREATE : TARN_HUDI_APPEND, err)
                          : tarn_nomem(err);
}

/* The scratch group's segments become the group's last. */
static tarn_status add_rows(const tarn_hudi_writer *writer, tarn_hudi_live_group *group,
                            tarn_hudi_log_writer *log, tarn_error *err)
{
    tarn_hudi_live_group *scratch = group->scratches;
    tarn_hudi_block_place *place = &scratch->segments->block;
    char *uri = tarn_sprintf("%s/%s", writer->location, scratch->path);
    tarn_status rc = TARN_OK;
    if (scratch->row_count > 0) {
        *place = (tarn_hudi_block_place){tarn_strdup(group->new_log), 0, (uint64_t)scratch->size_bytes};
        rc = uri && place->path ? tarn_hudi_log_add_rows(log, uri, &place->offset, err) : tarn_nomem(err);
    }
    tarn_free(uri);
    group->inserts = group->row_count = scratch->row_count;
    group->scratches = NULL;
    tarn_hudi_group_join(group, scratch);
    return rc;
}

static void count_changes(tarn_hudi_live_group *group, tarn_buf *deletes)
{
    for (size_t i = 0; i < group->vacancies.count; i++) {
        const tarn_hudi_vacancy *vacancy = &group->vacancies.items[i];
        group->inserts -= vacancy->is_filled && !vacancy->is_logged;
        if (needs_delete(vacancy)) {
            tarn_hudi_encode_delete(vacancy->key, group->partition, deletes);
            group->deletes++;
        }
    }
}

static tarn_status write_log(void *context, size_t index, tarn_error *err)
{
    const logging *self = context;
    tarn_hudi_writer *writer = self->writer;
    tarn_hudi_live_group *group = writer->groups[index];
    if (!needs_log(group))
        return TARN_OK;
    tarn_hudi_log_writer log = {writer->base.storage, writer->pending.instant.time,
                                tarn_buf_bytes(&self->schema), .uri = NULL};
    tarn_buf deletes = {0};

    group->row_count = 0;
    tarn_status rc = name_log(writer, group, err);
    if (rc == TARN_OK)
        rc = tarn_allocated((log.uri = tarn_sprintf("%s/%s", writer->location, group->new_log)) != NULL, err);
    if (rc == TARN_OK && group->scratches)
        rc = add_rows(writer, group, &log, err);
    count_changes(group, &deletes);
    if (rc == TARN_OK && group->deletes > 0)
        rc = deletes.failed
                 ? tarn_nomem(err)
                 : tarn_hudi_log_add_deletes(&log, tarn_buf_bytes(&deletes), (size_t)group->deletes, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_log_finish(&log, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_hudi_vacancies_logged(&group->vacancies), err);
    group->log_bytes += group->new_log_bytes = (int64_t)log.size;
    group->has_logs |= log.size > 0;
    group->log_count += log.size > 0;
    group->has_removals = false;
    if (log.size == 0) {
        tarn_free(group->new_log);
        group->new_log = NULL;
    }
    tarn_hudi_log_writer_dispose(&log);
    tarn_buf_dispose(&deletes);
    return rc;
}

tarn_status tarn_hudi_write_logs(tarn_hudi_writer *writer, tarn_error *err)
{
    logging self = {writer, {0}};
    tarn_field root = tarn_hudi_join_columns(TARN_HUDI_META_COUNT, &writer->stored, &writer->derived);
    for (size_t i = 0; i < writer->group_count; i++)
        writer->is_rewritten |= needs_log(writer->groups[i]);
    if (root.children)
        tarn_hudi_spell_avro(&root, writer->record_space, writer->record_name, &self.schema);
    tarn_status rc = root.children && !self.schema.failed
                         ? tarn_storage_parallel(writer->location, writer->group_count, TARN_WRITER_BYTES,
                                                 write_log, &self, err)
                         : tarn_nomem(err);
    tarn_hudi_groups_sweep(writer);
    tarn_buf_dispose(&self.schema);
    tarn_free(root.children);
    return rc;
}
