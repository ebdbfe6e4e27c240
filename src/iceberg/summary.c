#include "iceberg/summary.h"

#include <inttypes.h>

#include "model/number.h"

/* Wraps around rather than overflows, since the counts of other writers' files are not to be trusted. */
static int64_t sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

void tarn_file_tally_add(tarn_file_tally *tally, const tarn_content_file *file)
{
    bool is_vector = tarn_content_file_is_vector(file);
    tally->files[file->content]++;
    tally->vectors += is_vector;
    tally->rows[file->content] = sum(tally->rows[file->content], file->record_count);
    tally->size_bytes = sum(tally->size_bytes, tarn_content_file_size(file));
}

int64_t tarn_file_tally_deletes(const tarn_file_tally *tally)
{
    return tally->files[TARN_POSITION_DELETES] + tally->files[TARN_EQUALITY_DELETES];
}

/* Java looks for deletes that conflict with its own commits only in "overwrite" and "delete" snapshots. */
static const char *operation(const tarn_file_tally *added, const tarn_file_tally *removed)
{
    if (removed->files[TARN_DATA] + tarn_file_tally_deletes(removed) + tarn_file_tally_deletes(added) == 0)
        return "append";
    return added->files[TARN_DATA] > 0 ? "overwrite" : "delete";
}

static bool set_count(json_t *summary, const char *key, int64_t count)
{
    return json_object_set_new(summary, key, json_sprintf("%" PRId64, count)) == 0;
}

typedef struct counter {
    const char *added_key, *removed_key, *total_key;
    int64_t added, removed;
} counter;

/* A total that the parent lacks stays unknown. */
static bool set_counter(json_t *summary, const counter *at, const json_t *parent)
{
    if ((at->added > 0 && !set_count(summary, at->added_key, at->added)) ||
        (at->removed > 0 && !set_count(summary, at->removed_key, at->removed)))
        return false;
    if (!at->total_key)
        return true;
    if (!parent)
        return set_count(summary, at->total_key, at->added);
    const char *text = tarn_json_member_text(json_object_get(parent, "summary"), at->total_key);
    int64_t total;
    if (!text || !tarn_parse_integer(tarn_bytes_of(text), &total) || at->removed < 0 || total < at->removed)
        return true;
    return set_count(summary, at->total_key, sum(total - at->removed, at->added));
}

json_t *tarn_snapshot_summary(const tarn_file_tally *added, const tarn_file_tally *removed, bool is_replace,
                              const json_t *parent, const char *state)
{
    const counter counters[] = {
        {"added-data-files", "deleted-data-files", "total-data-files", added->files[TARN_DATA],
         removed->files[TARN_DATA]},
        {"added-records", "deleted-records", "total-records", added->rows[TARN_DATA],
         removed->rows[TARN_DATA]},
        {"added-files-size", "removed-files-size", "total-files-size", added->size_bytes,
         removed->size_bytes},
        {"added-delete-files", "removed-delete-files", "total-delete-files", tarn_file_tally_deletes(added),
         tarn_file_tally_deletes(removed)},
        {"added-position-delete-files", "removed-position-delete-files", NULL,
         added->files[TARN_POSITION_DELETES] - added->vectors,
         removed->files[TARN_POSITION_DELETES] - removed->vectors},
        {"added-dvs", "removed-dvs", NULL, added->vectors, removed->vectors},
        {"added-position-deletes", "removed-position-deletes", "total-position-deletes",
         added->rows[TARN_POSITION_DELETES], removed->rows[TARN_POSITION_DELETES]},
        {"added-equality-deletes", "removed-equality-deletes", "total-equality-deletes",
         added->rows[TARN_EQUALITY_DELETES], removed->rows[TARN_EQUALITY_DELETES]},
    };
    json_t *summary = json_pack("{ss ss ss}", "operation", is_replace ? "replace" : operation(added, removed),
                                "engine-name", "tarn", "engine-version", TARN_VERSION);
    bool ok = !state || json_object_set_new(summary, TARN_STATE_PROPERTY, json_string(state)) == 0;
    for (size_t i = 0; ok && i < TARN_COUNT(counters); i++)
        ok = set_counter(summary, &counters[i], parent);
    if (ok)
        return summary;
    json_decref(summary);
    return NULL;
}
