#include "hudi/drafts.h"

#include "base/runtime.h"
#include "hudi/groups.h"
#include "hudi/instants.h"
#include "hudi/settle.h"

/* A draft lacks it, so that a search for the table's Parquet files does not find rows twice. */
#define SUFFIX ".parquet"

enum {
    SALT_RANGE = 1000 * 1000 * 1000
};

/* In a merge-on-read table a key goes back to the group that has held it. */
bool tarn_hudi_only_appends(const tarn_hudi_writer *writer)
{
    return !writer->is_upserted && !(writer->merges_on_read && writer->keying.key.names.count > 0);
}

tarn_status tarn_hudi_drafts_begin(tarn_hudi_writer *writer, tarn_error *err)
{
    tarn_hudi_config config;
    tarn_hudi_instant newest = {.time = writer->newest};
    if (writer->draft_time.text[0])
        return TARN_OK;
    tarn_status rc = tarn_hudi_config_init(&config, &writer->properties, err);
    if (rc != TARN_OK)
        return rc;
    writer->draft_time = tarn_hudi_next_time(&(tarn_hudi_timeline){.instants = &newest, .count = 1}, &config);
    tarn_random(&writer->draft_salt, sizeof writer->draft_salt);
    writer->draft_salt %= SALT_RANGE;
    return TARN_OK;
}

char *tarn_hudi_draft_path(const char *path)
{
    const char *name = tarn_hudi_last_name(path);
    return tarn_sprintf(TARN_HUDI_DRAFTS "/%.*s", (int)(strlen(name) - strlen(SUFFIX)), name);
}

static bool is_draft(const tarn_hudi_live_group *group)
{
    return group->path && tarn_hudi_group_is_new(group) &&
           tarn_bytes_starts(tarn_bytes_of(group->path), tarn_bytes_of(TARN_HUDI_DRAFTS "/"));
}

static void discard(const tarn_hudi_writer *writer, const char *path)
{
    char *uri = tarn_sprintf("%s/%s", writer->location, path);
    if (uri)
        tarn_storage_discard(writer->base.storage, uri);
    tarn_free(uri);
}

static tarn_status give_name(void *context, size_t index, tarn_error *err)
{
    tarn_hudi_writer *writer = context;
    tarn_hudi_live_group *group = writer->groups[index];
    if (!is_draft(group))
        return TARN_OK;
    char *path = tarn_sprintf("%s%s%s" SUFFIX, group->partition, group->partition[0] ? "/" : "",
                              tarn_hudi_last_name(group->path));
    tarn_status rc =
        path ? tarn_hudi_place_file(writer, group->partition, group->path, path, err) : tarn_nomem(err);
    if (rc == TARN_OK) {
        discard(writer, group->path);
        TARN_SWAP(char *, group->path, path);
    }
    tarn_free(path);
    return rc;
}

tarn_status tarn_hudi_drafts_adopt(tarn_hudi_writer *writer, tarn_error *err)
{
    const tarn_hudi_time time = writer->draft_time;
    if (!time.text[0])
        return TARN_OK;
    writer->draft_time = (tarn_hudi_time){0};
    tarn_status rc = tarn_hudi_time_compare(&time, &writer->pending.instant.time) == 0
                         ? tarn_storage_parallel(writer->location, writer->group_count, TARN_WRITER_BYTES,
                                                 give_name, writer, err)
                         : tarn_hudi_retime_new_groups(writer, err);
    if (rc == TARN_NOT_FOUND)
        return tarn_fail(err, TARN_CONFLICT, "a cleaning has removed a file that waited for this commit");
    return rc;
}

void tarn_hudi_drafts_discard(const tarn_hudi_writer *writer)
{
    for (size_t i = 0; i < writer->group_count; i++)
        if (is_draft(writer->groups[i]))
            discard(writer, writer->groups[i]->path);
}
