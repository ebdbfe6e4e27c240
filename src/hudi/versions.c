#include "hudi/versions.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/runtime.h"
#include "hudi/schema.h"

/* A table service may have begun before a write that changed the schema, and states the one it began with. */
static bool is_service(const json_t *metadata)
{
    static const char *const operations[] = {"COMPACT", "CLUSTER", "LOG_COMPACT"};
    for (size_t i = 0; i < TARN_COUNT(operations); i++)
        if (tarn_json_member_is(metadata, "operationType", operations[i]))
            return true;
    return false;
}

/* Sets `*text` to the commit's schema, if it has a better one. `*settled` once no older commit can. */
static tarn_status consider_commit(const json_t *metadata, char **text, bool *settled, tarn_error *err)
{
    const json_t *extra = json_object_get(metadata, "extraMetadata");
    const char *schema = tarn_json_member_text(extra, "schema"),
               *evolved = tarn_json_member_text(extra, "latest_schema");
    if (evolved && evolved[0])
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "schema-on-read (hoodie.schema.on.read.enable) is not supported");
    /* A commit that only deletes may have no schema, or that of a null. */
    if (!schema || !strchr(schema, '{') || (*text && is_service(metadata)))
        return TARN_OK;
    tarn_free(*text);
    *settled = !is_service(metadata);
    return tarn_allocated((*text = tarn_strdup(schema)) != NULL, err);
}

tarn_status tarn_hudi_schema_at(const tarn_hudi_timeline *timeline, const tarn_hudi_properties *properties,
                                tarn_hudi_time as_of, tarn_schema *out, char **avro, tarn_error *err)
{
    const char *created = tarn_hudi_properties_get(properties, "hoodie.table.create.schema");
    char *text = NULL;
    bool settled = false;
    tarn_status rc = TARN_OK;
    *out = TARN_EMPTY_SCHEMA;
    for (size_t i = timeline->count; rc == TARN_OK && !settled && i-- > 0;) {
        const tarn_hudi_instant *instant = &timeline->instants[i];
        json_t *metadata = NULL;
        if (tarn_hudi_is_commit(instant) && !tarn_hudi_time_exceeds(&instant->time, &as_of) &&
            (rc = tarn_hudi_timeline_read(timeline, instant, TARN_HUDI_COMPLETED, &metadata, err)) == TARN_OK)
            rc = consider_commit(metadata, &text, &settled, err);
        json_decref(metadata);
    }
    if (rc == TARN_OK && !text && created)
        rc = tarn_allocated((text = tarn_strdup(created)) != NULL, err);
    if (rc == TARN_OK && !text && timeline->start.text[0])
        rc = tarn_fail(err, TARN_CORRUPT, "no commit in %s has a schema", timeline->folder);
    if (rc == TARN_OK && text && tarn_hudi_schema_parse(tarn_bytes_of(text), out, err) != TARN_OK)
        rc = tarn_wrap(err, "read the table's schema");
    if (rc == TARN_OK && avro)
        *avro = text;
    else
        tarn_free(text);
    return rc;
}

tarn_status tarn_hudi_instant_parse(const char *text, tarn_hudi_time *out, tarn_error *err)
{
    tarn_bytes digits = tarn_bytes_of(text);
    if ((digits.size != strlen("yyyyMMddHHmmss") && digits.size != strlen("yyyyMMddHHmmssSSS")) ||
        !tarn_hudi_time_parse(digits, out))
        return tarn_fail(err, TARN_MISUSE, "\"%.80s\" is no Hudi instant, such as 20240506070809000", text);
    return TARN_OK;
}

/* A clean that keeps a number of versions of each file names no commit, so only its own time is safe. */
static tarn_status check_retained(const tarn_hudi_timeline *timeline, const tarn_hudi_instant *clean,
                                  const tarn_hudi_time *commit, const tarn_hudi_time *next, tarn_error *err)
{
    json_t *metadata = NULL;
    tarn_status rc = tarn_hudi_timeline_read(timeline, clean, TARN_HUDI_COMPLETED, &metadata, err);
    const char *earliest = tarn_json_member_text(metadata, "earliestCommitToRetain");
    if (!earliest || !earliest[0])
        earliest = clean->time.text;
    if (rc == TARN_OK && tarn_json_integer(metadata, "totalFilesDeleted", 0) > 0 &&
        strcmp(next->text, earliest) <= 0)
        rc = tarn_fail(
            err, TARN_NOT_FOUND,
            "the files of the commit %s have been cleaned; the table can be read as of %.20s or later",
            commit->text, earliest);
    json_decref(metadata);
    return rc;
}

tarn_status tarn_hudi_find_version(const tarn_hudi_timeline *timeline, const tarn_hudi_config *config,
                                   tarn_version version, tarn_hudi_time *out, tarn_error *err)
{
    char digits[24];
    tarn_hudi_time limit;
    snprintf(digits, sizeof digits, "%" PRId64, version.id_or_ms);
    if (version.by_time)
        limit = tarn_hudi_time_at(version.id_or_ms, config->utc);
    else if (tarn_hudi_instant_parse(digits, &limit, err) != TARN_OK)
        return TARN_MISUSE;

    const tarn_hudi_instant *found = NULL, *next = NULL;
    for (size_t i = 0; !next && i < timeline->count; i++)
        if (tarn_hudi_is_commit(&timeline->instants[i]))
            *(tarn_hudi_time_exceeds(&timeline->instants[i].time, &limit) ? &next : &found) =
                &timeline->instants[i];
    if (!found)
        return tarn_fail(err, TARN_NOT_FOUND, "the table has no commit as old as %s; %s%s", limit.text,
                         next ? "its timeline starts at " : "it has none", next ? next->time.text : "");
    *out = found->time;
    tarn_status rc = TARN_OK;
    for (size_t i = timeline->count; rc == TARN_OK && next && &timeline->instants[--i] != next;)
        if (timeline->instants[i].action == TARN_HUDI_CLEAN &&
            timeline->instants[i].state == TARN_HUDI_COMPLETED)
            rc = check_retained(timeline, &timeline->instants[i], &found->time, &next->time, err);
    return rc;
}
